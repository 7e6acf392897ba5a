"""What CSV files and spreadsheets share: finding the header, naming columns, and rows to and from objects."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from itertools import chain, repeat, zip_longest
from operator import setitem
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.values import RESERVED_KEYS, media_of, sample, to_text
from engine.nodes.file_data.numbers import is_number
from engine.nodes.file_data.options import FileOptions

MAX_CELLS = 20_000_000
MAX_COLUMNS = 16_384
SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_BLOCK_ROWS = 500
_YEAR = re.compile(r"(?:19|20)\d\d")


class Table(Struct):
    """Values on their way into a file."""

    names: list[str] | None
    """None where the rows were lists, which go in by position."""
    columns: list[list[Any]]


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def filled_width(row: Sequence[str]) -> int:
    """How many cells it has, up to the last that is filled."""
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell.strip()), 0)


def header_index(rows: list[list[str]]) -> int:
    """Which of a table's first rows is its header. Those before it are blank, or titles. One must be filled."""
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    widths = Counter(filled_width(rows[index]) for index in filled)
    width = max(widths, key=lambda width: (width > 1, widths[width], width))
    for position, index in enumerate(filled[:_MOST_TITLE_ROWS]):
        row, below = rows[index], [rows[later] for later in filled[position + 1 : position + 4]]
        if not _may_be_title(row, width, below):
            titles = [rows[earlier] for earlier in filled[:position]]
            stands_out = all(_filled_cells(title) == 1 for title in titles) or is_blank(rows[index - 1])
            is_header = holds_names(row) and (stands_out or _heads_digits(row, below))
            return index if is_header else filled[0]
    return filled[0]


def holds_names(row: Sequence[str]) -> bool:
    """Years may head columns; other numbers and dates are data."""
    cells = [cell.strip() for cell in row if cell.strip() and not _YEAR.fullmatch(cell.strip())]
    return bool(cells) and not any(is_number(cell) or re.fullmatch(r"[\d.,:/ T-]+", cell) for cell in cells)


def refuse_data_as_header(header: Sequence[str], options: FileOptions) -> None:
    """Whole numbers may head columns beside a name, as months do. Taking data for the header would lose that row."""
    numbers = [cell for cell in map(str.strip, header) if is_number(cell) and not _YEAR.fullmatch(cell)]
    is_data = len(numbers) == _filled_cells(header) or not all(map(str.isdecimal, numbers))
    if numbers and is_data and options.header_line is None:
        raise InvalidInput(
            f"{options.name} seems to have no header: its first row holds {numbers[0]}. "
            "Set the Header line to 0 if so, and otherwise to the header's line."
        )


def column_names(header: Sequence[str]) -> list[str]:
    """A name for each column, no two alike: a second `name` is `name_2`, and a blank third one `column_3`."""
    given = [f"_{name}" if name in RESERVED_KEYS else name for name in map(str.strip, header)]
    taken, names, repeats = set(given), dict[str, None](), Counter[str]()
    for number, name in enumerate(given, 1):
        unique = base = name or f"column_{number}"
        while unique in names or (unique != name and unique in taken):
            repeats[base] += 1
            unique = f"{base}_{repeats[base] + 1}"
        names[unique] = None
    return list(names)


def as_objects(header: Sequence[str], names: list[str], columns: list[list[Any]], options: FileOptions) -> list[Any]:
    """The rows. A column with neither a name nor a value is left out."""
    if unknown := [name for name in options.text_columns if name not in names]:
        raise InvalidInput(f"{options.name} has no column {unknown[0]!r}. It has: {', '.join(names)}.")
    used = [index for index, title in enumerate(header) if title.strip() or set(columns[index]) - {"", None}]
    # Copying a dictionary and filling it takes half as long as building one.
    rows = list(map(dict.copy, repeat(dict.fromkeys(names[index] for index in used), len(columns[0]) if used else 0)))
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        for index in used:
            deque(map(setitem, block, repeat(names[index]), columns[index][start : start + _BLOCK_ROWS]), maxlen=0)
    return rows


def check_table_size(rows: int, columns: int, name: str) -> None:
    if columns > MAX_COLUMNS:
        raise InvalidInput(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise InvalidInput(f"{name} has more than {MAX_CELLS:,} cells, the limit for a table.")


def note_titles(rows: list[list[str]], options: FileOptions) -> None:
    if titles := [" ".join(row).strip() for row in rows if not is_blank(row)]:
        options.notes.append(f"Left out above the header: {', '.join(map(sample, titles[:3]))}.")


def table_of(value: Any, name: str) -> Table:
    """An object is one row. Rows with differing keys give every column, in the order first seen."""
    rows = value if isinstance(value, list) else [] if value is None else [value]
    kinds = set(map(type, rows))
    if kinds <= {dict}:
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        check_table_size(len(rows), len(names), name)
        return Table(names, [list(map(dict.get, rows, repeat(key))) for key in names])
    if kinds == {list}:
        check_table_size(len(rows), max(map(len, rows)), name)
        return Table(None, list(map(list, zip_longest(*rows))))
    if kinds.isdisjoint((dict, list)):
        return Table(["value"], [rows])
    number, odd = next((number, row) for number, row in enumerate(rows, 1) if type(row) is not type(rows[0]))
    raise InvalidInput(f"The rows for {name} must be all objects or all lists, but item {number} is {sample(odd)}.")


def in_columns_of(table: Table, names: list[str], name: str) -> list[list[Any]]:
    """The table's columns in the order of a file's own, to be appended there."""
    own = table.names
    if own is None or (own == ["value"] and len(names) == 1):
        if len(table.columns) > len(names):
            raise InvalidInput(f"A row has {len(table.columns)} cells, but {name} has {len(names)} columns.")
        own = names[: len(table.columns)]
    by_folded = {key.casefold(): key for key in names}
    placed: dict[str, list[Any]] = {}
    for key, column in zip(own, table.columns, strict=True):
        place = key if key in names else by_folded.get(key.strip().casefold())
        if place is None or (place != key and (place in own or place in placed)):
            raise InvalidInput(
                f"{name} has no column {key!r}, so nothing was appended. It has: {', '.join(names)}. "
                "Add the column to the file, or leave the field out."
            )
        placed[place] = column
    return [placed.get(key) or [None] * len(table.columns[0]) for key in names]


def cell_text(value: Any) -> str:
    is_nested = isinstance(value, list | dict) and not media_of(value)
    return msgspec.json.encode(value).decode() if is_nested else to_text(value)


def _filled_cells(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _may_be_title(row: list[str], width: int, below: list[list[str]]) -> bool:
    if filled_width(row) < width or (_filled_cells(row) == 1 and row[0].strip() and width > 1):
        return True
    # A row of headings that each span several columns.
    has_gaps = bool(below) and _filled_cells(row) < _filled_cells(below[0])
    if has_gaps and holds_names(below[0]) and _heads_digits(below[0], below[1:]):
        return True
    # "Sales, March" is a phrase if the next row has no space after its commas.
    is_phrase = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
    return is_phrase and bool(below) and not any(cell.startswith(" ") for cell in below[0])


def _heads_digits(row: list[str], below: list[list[str]]) -> bool:
    """Some cell has no digit, and those under it all have."""
    has_digit = re.compile(r"\d").search
    return bool(below) and any(
        not has_digit(cell) and all(map(has_digit, under)) for cell, *under in zip(row, *below, strict=False)
    )
