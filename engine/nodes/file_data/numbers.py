"""Decides which columns of a text table are numbers, and by which decimal mark."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.flow.values import sample
from engine.nodes.file_data.options import FileOptions

MAX_DIGITS = 15
"""A longer run of digits is an id, which a spreadsheet or a JSON reader would round."""
_THOUSANDS = " \u00a0\u202f'\u2019"


def _number_with(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"0|[1-9][0-9]{{0,{MAX_DIGITS - 1}}}|[1-9][0-9]{{0,2}}([{thousands}])[0-9]{{3}}(?:\1[0-9]{{3}}){{0,3}}"
    return re.compile(rf"[-\u2212]?(?:{whole})(?:[{decimal}][0-9]+)?(?:[eE][-+][0-2]?[0-9]{{1,2}})?")


_NUMBER = {".": _number_with(".", "," + _THOUSANDS), ",": _number_with(",", "." + _THOUSANDS)}
_AS_JSON = {
    mark: str.maketrans(dict.fromkeys(_THOUSANDS + other) | {mark: ".", "\u2212": "-"}) for mark, other in (".,", ",.")
}
_NOT_PLAIN = re.compile(r"[^0-9.,-]")
_WITHOUT_NUMBERS = str.maketrans("", "", "0.")
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9, "-")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in _NUMBER.values())


class TextColumn:
    """One column's cells, and the decimal marks with which every filled one is a number."""

    def __init__(self, name: str, cells: list[str]) -> None:
        self.name, self.cells = name, cells
        self._plain = _plain_numbers(cells)
        self._joined = "".join(cells) if self._plain or any(map(is_number, islice(self._filled(), 1))) else ""
        self.marks = {mark for mark in _NUMBER if self._joined and self._fits(mark)}
        if not self._joined.strip() or (not self._plain and self._holds_codes()):
            self.marks = set()

    @property
    def depends_on_mark(self) -> bool:
        return "." in self._joined or "," in self._joined

    def values(self, mark: str) -> list[Any]:
        if mark not in self.marks:
            return self.cells
        if self._plain and (mark == "." or not self.depends_on_mark):
            return self._plain
        spelled = ",".join([cell.strip().translate(_AS_JSON[mark]) or "null" for cell in self.cells])
        return msgspec.json.decode(f"[{spelled}]")

    def _filled(self) -> Iterable[str]:
        return filter(None, map(str.strip, self.cells))

    def _fits(self, mark: str) -> bool:
        if self._plain and (mark == "." or "." not in self._joined):
            return True
        return all(map(_NUMBER[mark].fullmatch, self._filled()))

    def _holds_codes(self) -> bool:
        """Such as 123 456 789 and 192.168.100.200: groups of three, with no decimals, all of one length."""
        shapes = {re.sub("[0-9]", "0", cell) for cell in self._filled()} if self.marks else set()
        return len(shapes) == 1 and bool(re.fullmatch(r"0{1,3}(?: 000){2,}|0{1,3}(?:\.000){3,}", shapes.pop()))


def decimal_mark_of(columns: list[TextColumn]) -> str:
    """The mark that some column shows beyond doubt, and none contradicts. Empty if there is none."""
    shown = {mark for column in columns if len(column.marks) == 1 for mark in column.marks}
    return shown.pop() if len(shown) == 1 else ""


def typed_columns(names: list[str], cells: list[list[str]], delimiter: str, options: FileOptions) -> list[list[Any]]:
    """The columns, those of numbers as numbers and with None for an empty cell."""
    columns = [
        TextColumn(name, column) for name, column in zip(names, cells, strict=True) if name not in options.text_columns
    ]
    mark = options.decimal or decimal_mark_of(columns)
    typed = {column.name: column.values(mark or _own_mark(column, delimiter, options)) for column in columns}
    options.notes += [note for column in columns if not column.marks and (note := _why_text(column))]
    return [typed.get(name, column) for name, column in zip(names, cells, strict=True)]


def _why_text(column: TextColumn) -> str:
    """For a column that begins like one of numbers."""
    first = [cell for cell in column.cells[:20] if cell.strip()]
    if 3 * sum(map(is_number, first)) < 2 * len(first):
        return ""
    odd = next((cell for cell in column.cells if cell.strip() and not is_number(cell)), "")
    return f"The column {column.name} is text, as it holds {sample(odd)}." if odd and not odd.isdecimal() else ""


def _own_mark(column: TextColumn, delimiter: str, options: FileOptions) -> str:
    if column.marks == {","}:
        # Between commas, and beside decimal points, "1,2" is more likely a list than a number.
        return "." if delimiter == "," else ","
    if len(column.marks) < 2 or not column.depends_on_mark:
        return "."
    cell = next(cell for cell in column.cells if "." in cell or "," in cell).strip()
    if "." in cell and delimiter != ";":
        return "."
    raise InvalidInput(
        f"{options.name}: in the column {column.name}, {cell} may be {re.sub('[.,]', '', cell)} or a number with three "
        "decimals. Set the Decimal mark to point or comma, or list the column under Text columns."
    )


def _plain_numbers(cells: list[str]) -> list[Any] | None:
    """The quick way, for the usual column: JSON's grammar of numbers is the plain one."""
    if not cells or _NOT_PLAIN.search(cells[0]):
        return None
    joined = ",".join(cells)
    shape = f",{joined}".translate(_DIGITS_AS_ZERO)
    if shape.translate(_WITHOUT_NUMBERS) != "," * len(cells) or "," + "0" * (MAX_DIGITS + 1) in shape:
        return None
    if not all(cells):
        joined = ",".join([cell or "null" for cell in cells])
    try:
        return msgspec.json.decode(f"[{joined}]")
    except msgspec.DecodeError:
        return None
