"""Finds how a CSV text is laid out: its delimiter, and where its header is."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.values import sample
from engine.nodes.file_data.numbers import is_number
from engine.nodes.file_data.options import FileOptions
from engine.nodes.file_data.tables import SAMPLE_ROWS, filled_width, header_index, is_blank

DELIMITERS = "\t;,|"
NO_DELIMITER = "\0"
"""For a table of one column. No text that is read has this character."""
_SEP_LINE = re.compile(r'"?sep=(.)"?[;,\t]* *(?:\r?\n|$)', re.IGNORECASE)
_BLOCK = 1 << 16
# The module has one limit for the process, of 128 KiB a cell. The file's size is the limit here.
csv.field_size_limit(2**31 - 1)


class CsvLayout(Struct, frozen=True):
    delimiter: str
    rows: list[list[str]]
    """The first rows."""
    header_index: int
    """How many rows come before the header, or before the data where there is none."""
    has_header: bool = True
    has_spaces: bool = False
    """A space follows each delimiter."""

    @property
    def header(self) -> list[str]:
        if self.has_header:
            return self.rows[self.header_index]
        return [""] * max(map(len, self.body))

    @property
    def body_start(self) -> int:
        return self.header_index + self.has_header

    @property
    def body(self) -> list[list[str]]:
        return [row for row in self.rows[self.body_start :] if not is_blank(row)]


def csv_reader(text: str, delimiter: str, has_spaces: bool = False, strict: bool = True) -> Any:
    # Not `splitlines`, which also splits at characters that are no line ends in CSV.
    lines = chain.from_iterable(io.StringIO(block, newline="") for block in blocks_of(text))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=has_spaces, strict=strict)


def layout_of(text: str, options: FileOptions) -> CsvLayout | None:
    """None if it has no filled cell."""
    stated = _SEP_LINE.match(text)
    if delimiter := options.delimiter or (stated[1] if stated else ""):
        return _layout_with(text, delimiter, options, bool(stated))
    usual = "\t" if options.format == "tsv" else ","
    tried = [_layout_with(text, one, options) for one in DELIMITERS if one in text]
    if None in tried:
        return None
    fits = sorted((layout for layout in tried if layout and _is_table(layout)), key=_merit, reverse=True)
    if options.format == "tsv" and (not fits or fits[0].header_index or "\t" in text):
        fits = [layout for layout in fits if layout.delimiter == usual]
    if not fits:
        return _one_column(text, usual, options)
    best, *rivals = [layout for layout in fits if _merit(layout) == _merit(fits[0])]
    # The commas of decimals are no delimiters.
    rivals = [rival for rival in rivals if rival.delimiter != "," or not _has_only_decimal_commas(best)]
    if rivals:
        raise InvalidInput(
            f"{options.name} may be divided by {best.delimiter!r} or by {rivals[0].delimiter!r}. Set the Delimiter."
        )
    if best.header_index and best.has_spaces and not is_blank(best.rows[best.header_index - 1]):
        raise InvalidInput(
            f"{options.name} may be one column, or a table under the title {sample(best.rows[0][0])}. "
            "Set the Header line."
        )
    return best


def _layout_with(text: str, delimiter: str, options: FileOptions, has_sep_line: bool = False) -> CsvLayout | None:
    rows, ends = _first_rows(text, delimiter, False, options)
    if has_sep_line:
        rows[0] = []
    if all(map(is_blank, rows)):
        if re.search(r'[^\s",;|]', text.partition("\n")[2] if has_sep_line else text):
            raise InvalidInput(f"{options.name} has no header in its first {len(rows)} rows. Set the Header line.")
        return None
    if options.header_line == 0:
        return CsvLayout(delimiter, rows, int(has_sep_line), has_header=False)
    if options.header_line is None:
        index = header_index(rows)
    else:
        index = next((index for index, end in enumerate(ends) if end >= options.header_line), len(rows))
        if index == len(rows) or is_blank(rows[index]):
            raise InvalidInput(f"{options.name} has no header on line {options.header_line}.")
    has_spaces = len(rows[index]) > 1 and all(cell.startswith(" ") for cell in rows[index][1:])
    if has_spaces:
        rows, _ = _first_rows(text, delimiter, True, options)
    return CsvLayout(delimiter, rows, index, has_spaces=has_spaces)


def _first_rows(text: str, delimiter: str, has_spaces: bool, options: FileOptions) -> tuple[list[list[str]], list[int]]:
    """And the line on which each ends."""
    reader, rows, ends = csv_reader(text, delimiter, has_spaces, strict=False), [], []
    # Reading the whole table names the fault.
    with suppress(csv.Error):
        for row in islice(reader, SAMPLE_ROWS + (options.header_line or 0)):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _is_table(layout: CsvLayout) -> bool:
    if len(layout.header) < 2:
        return False
    has_titles = not all(map(is_blank, layout.rows[: layout.header_index]))
    return (
        not has_titles
        or (2 * sum(len(row) > 1 for row in layout.body) >= max(len(layout.body), 1))
        or _is_lone_header(layout)
    )


def _is_lone_header(layout: CsvLayout) -> bool:
    """For a header under a title, with no rows: it is no mere cell with a comma in it."""
    return not layout.body and (len(layout.header) > 2 or is_blank(layout.rows[layout.header_index - 1]))


def _merit(layout: CsvLayout) -> tuple[float, int, int]:
    """The share of rows that are as wide as the header; then, the earlier and the wider that is."""
    width, body = len(layout.header), layout.body
    even = sum(len(row) == width or filled_width(row) == width for row in body)
    return round((even + 1) / (len(body) + 1), 1), -layout.header_index, width


def _has_only_decimal_commas(layout: CsvLayout) -> bool:
    return all(is_number(cell) for row in layout.body for cell in row if "," in cell)


def _one_column(text: str, usual: str, options: FileOptions) -> CsvLayout | None:
    """Its cells may hold commas without quotes. If nearly all do, and are no numbers, it is a table gone wrong."""
    layout = _layout_with(text, NO_DELIMITER, options)
    cells = [row[0] for row in layout.body] if layout else []
    for delimiter in dict.fromkeys(usual + DELIMITERS):
        counts = [cell.count(delimiter) for cell in cells if not is_number(cell) and f"{delimiter} " not in cell]
        if len(cells) > 1 and sum(map(bool, counts)) > 0.9 * len(cells):
            return _layout_with(text, delimiter, options)
    return layout


def blocks_of(text: str) -> Iterator[str]:
    """Whole lines, few enough to stay in the processor's cache."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end
