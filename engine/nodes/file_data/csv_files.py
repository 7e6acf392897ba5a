"""Reads and writes CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice, repeat
from operator import itemgetter
from typing import Any

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.values import sample
from engine.nodes.file_data.csv_layout import NO_DELIMITER, CsvLayout, blocks_of, csv_reader, layout_of
from engine.nodes.file_data.numbers import TextColumn, decimal_mark_of, is_number, typed_columns
from engine.nodes.file_data.options import FileOptions
from engine.nodes.file_data.tables import (
    as_objects,
    cell_text,
    check_table_size,
    column_names,
    filled_width,
    in_columns_of,
    is_blank,
    note_titles,
    refuse_data_as_header,
    table_of,
)

_CHUNK_ROWS = 1000
_MOST_SHARED_CELLS = 5000
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)


class CsvStyle(Struct, frozen=True):
    """What rows must be like to be appended to a file."""

    names: list[str]
    delimiter: str
    decimal: str


class _GrowingTable:
    """Columns that gain a block of rows at a time. Equal cells become one object, which halves the memory."""

    def __init__(self, width: int, options: FileOptions) -> None:
        self.columns: list[list[str]] = [[] for _ in range(width)]
        self._seen: list[dict[str, str]] = [{} for _ in range(width)]
        self._options = options

    def add(self, block: Iterable[Sequence[str]]) -> None:
        self._options.heed_stop()
        for column, seen, cells in zip(self.columns, self._seen, block, strict=False):
            column += map(seen.setdefault, cells, cells) if len(seen) < _MOST_SHARED_CELLS else cells
        check_table_size(len(self.columns[0]), len(self.columns), self._options.name)


def read_csv(text: str, options: FileOptions) -> list[Any]:
    for _ in range(options.footer_lines):
        text = text.rstrip(",;\t \r\n").rpartition("\n")[0]
    layout = layout_of(text, options)
    if layout is None:
        return []
    note_titles([row for row in layout.rows[: layout.header_index] if not _is_sep_line(row)], options)
    header = _unguarded(layout.header)
    refuse_data_as_header(header, options)
    names, cells = column_names(header), _columns(text, layout, options)
    if "'" in text:
        cells = list(map(_unguarded, cells))
    return as_objects(header, names, typed_columns(names, cells, layout.delimiter, options), options)


def csv_text(value: Any, options: FileOptions) -> str:
    """A whole file. Text that is CSV already stays as it is, unless a cell would be taken for a formula."""
    delimiter = options.delimiter or _usual_delimiter(options)
    if isinstance(value, str):
        delimiter, rows = _rows_in(value, options)
        if all(_guarded(cell) == cell for row in rows for cell in row):
            return value
        value = rows
    table = table_of(value, options.name)
    header = _lines([[name] for name in table.names or []], delimiter, ".")
    return header + _lines(table.columns, delimiter, options.decimal)


def style_of(text: str, options: FileOptions) -> CsvStyle | None:
    """None if the file has no header yet."""
    if (layout := layout_of(text, options)) is None:
        return None
    names = column_names(_unguarded(layout.header))
    try:
        cells = _columns(text, layout, options)
    except InvalidInput:
        # A bad row further up is no reason to lose new ones.
        cells = list(map(list, zip(*layout.body, strict=False)))
    columns = [TextColumn("", column) for column in cells]
    delimiter = _usual_delimiter(options) if layout.delimiter == NO_DELIMITER else layout.delimiter
    return CsvStyle(names, delimiter, options.decimal or decimal_mark_of(columns))


def appended_rows(value: Any, style: CsvStyle, options: FileOptions) -> str:
    if isinstance(value, str):
        rows = [row for row in csv_reader(value, style.delimiter, strict=False) if row]
        value = rows[1:] if rows and column_names(rows[0]) == style.names else rows
    table = table_of(value, options.name)
    columns = in_columns_of(table, style.names, options.name) if table.columns else []
    return _lines(columns, style.delimiter, style.decimal)


def _usual_delimiter(options: FileOptions) -> str:
    return "\t" if options.format == "tsv" else ";" if options.decimal == "," else ","


def _is_sep_line(row: list[str]) -> bool:
    return bool(row) and row[0].lower().startswith("sep=")


def _rows_in(text: str, options: FileOptions) -> tuple[str, list[list[str]]]:
    layout = layout_of(text, options)
    delimiter = layout.delimiter if layout and layout.delimiter != NO_DELIMITER else _usual_delimiter(options)
    return delimiter, list(csv_reader(text, delimiter, strict=False))


def _columns(text: str, layout: CsvLayout, options: FileOptions) -> list[list[str]]:
    width = len(layout.header)
    check_table_size(1, width, options.name)
    if plain := _plain_columns(text, layout, options):
        return plain
    table = _GrowingTable(width, options)
    reader, done = csv_reader(text, layout.delimiter, layout.has_spaces), layout.body_start
    try:
        for _ in range(layout.body_start):
            next(reader)
        while rows := list(islice(reader, _CHUNK_ROWS)):
            count = len(rows)
            # Before short rows are filled up.
            check_table_size(count, width, options.name)
            if set(map(len, rows)) != {width} or not all(map(str.strip, map(itemgetter(0), rows))):
                rows = _evened(rows, done, text, layout, options)
            table.add(zip(*rows, strict=True))
            done += count
    except csv.Error:
        raise InvalidInput(
            f"{options.name}, line {_line_of(None, text, layout)}: a cell begins with a quote, and that is not closed "
            'at its end. A quote within a cell is written twice: "5"" disk".'
        ) from None
    return table.columns


def _plain_columns(text: str, layout: CsvLayout, options: FileOptions) -> list[list[str]] | None:
    """The quick way, for a table with no quotes, and no blank or uneven row."""
    width, delimiter, above = len(layout.header), layout.delimiter, layout.body_start
    if layout.has_spaces or '"' in text or "\r" in text:
        return None
    table = _GrowingTable(width, options)
    for block in blocks_of(text):
        lines, above = block.rstrip("\n").split("\n")[above:], 0
        if set(map(str.count, lines, repeat(delimiter))) != {width - 1}:
            return None
        cells = delimiter.join(lines).split(delimiter)
        if not all(map(str.strip, cells[::width])):
            return None
        table.add([cells[index::width] for index in range(width)])
    return table.columns


def _evened(rows: list[list[str]], first: int, text: str, layout: CsvLayout, options: FileOptions) -> list[list[str]]:
    """Without blank rows, and each as wide as the header. Nothing tells which cell a short row lacks."""
    width, named, kept = len(layout.header), filled_width(layout.header), []
    for index, row in enumerate(rows, first):
        if is_blank(row):
            continue
        if len(row) > width and filled_width(row) > width:
            raise InvalidInput(
                f"{options.name}, line {_line_of(index, text, layout)}: the row has {filled_width(row)} cells, but the "
                f"header has {width}. Put quotes round a cell that holds {layout.delimiter!r}, or set the Header line."
            )
        if len(row) == 1 and width > 2:
            raise InvalidInput(
                f"{options.name}, line {_line_of(index, text, layout)}: {sample(row[0])} is one cell, but the header "
                f"has {width}. If it is a remark under the table, set the Footer lines."
            )
        if len(row) < named and not any(note.startswith("Rows with fewer") for note in options.notes):
            line = _line_of(index, text, layout)
            if not options.allow_short_rows:
                raise InvalidInput(
                    f"{options.name}, line {line}: the row has {len(row)} of the header's {named} cells, so one is "
                    "missing or the file was cut off. If only empty cells are left out, turn on “Rows may be short”."
                )
            options.notes.append(f"Rows with fewer cells than the header end in empty ones, first on line {line}.")
        kept.append(row if len(row) == width else [*row[:width], *[""] * (width - len(row))])
    return kept


def _line_of(index: int | None, text: str, layout: CsvLayout) -> int:
    """The line on which a row starts. With no index, the first row that can't be read."""
    reader, line = csv_reader(text, layout.delimiter, layout.has_spaces), 1
    try:
        for _ in islice(reader, index):
            line = reader.line_num + 1
    except csv.Error:
        pass
    return line


def _guarded(cell: str) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe as text, and never runs it."""
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def _unguarded(cells: list[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell for cell in cells]


def _lines(columns: list[list[Any]], delimiter: str, decimal: str) -> str:
    spelled = [_spelled(column, delimiter, decimal) for column in columns]
    lines = list(map(delimiter.join, zip(*spelled, strict=True)))
    return "\n".join(lines) + "\n" if lines else ""


def _spelled(column: list[Any], delimiter: str, decimal: str) -> list[str]:
    """One column's cells. Each rule is first tried on the whole of it, which seldom needs any."""
    kinds = set(map(type, column))
    if kinds == {int}:
        return list(map(str, column))
    if kinds != {str}:
        column = [_number_text(cell, decimal) if type(cell) is float else cell_text(cell) for cell in column]
    joined = "\0" + "\0".join(column)
    if re.search(r"\0['=+\-@\t\r]", joined):
        column = list(map(_guarded, column))
    # Other delimiters too, so that a reader finds the right one in a file of one column or of few rows.
    others = ";|\t" if decimal == "," else ",;|\t"
    needs_quotes = re.compile(f'["\r\n{others}{re.escape(delimiter)}]').search
    if needs_quotes(joined):
        column = ['"{}"'.format(cell.replace('"', '""')) if needs_quotes(cell) else cell for cell in column]
    return column


def _number_text(number: float, decimal: str) -> str:
    text = repr(number).removesuffix(".0")
    return text.replace(".", ",") if decimal == "," else text
