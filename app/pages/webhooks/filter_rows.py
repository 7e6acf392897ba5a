"""A route's plain filters as rows: a field, a comparison and a value."""

import json
from typing import Any

from PySide6.QtWidgets import QLineEdit

from engine.api.route_tests import OPERATOR_WORDS
from widgets.forms.editors import ChoiceBox
from widgets.forms.field import as_data
from widgets.forms.rows import MAX_ROWS, NamedRow, RowList
from widgets.parts import named, row
from widgets.theme import Space

_WITHOUT_VALUE = ("exists", "missing")
_TAKE_TEXT = ("regex", "in_file")
_EXAMPLES = {"in": "opened, reopened", "regex": "^refs/tags/", "in_file": "allowed.txt"}


class FilterRow(NamedRow):
    def __init__(self, field: str = "", operator: str = "equals", operand: Any = "") -> None:
        super().__init__(field, "Field")
        self.operator = named("Comparison", ChoiceBox())
        for key, words in OPERATOR_WORDS.items():
            self.operator.addItem(words, key)
        self.operator.setCurrentIndex(self.operator.findData(operator))
        self.operator.setFixedWidth(self.fontMetrics().horizontalAdvance(OPERATOR_WORDS["in_file"]) + 44)
        self.value = named("Value", QLineEdit(_as_typed(operator, operand), cursorPosition=0))
        layout = row(self.name, self.operator, self.value, self.remove, spacing=Space.XS)
        layout.setStretch(0, 5)
        layout.setStretch(2, 4)
        self.setLayout(layout)
        self.value.textChanged.connect(lambda: self.edited.emit())
        self.operator.currentIndexChanged.connect(self._compared_anew)
        self._compared_anew()

    @property
    def is_blank(self) -> bool:
        return not self.name.text() and not self.value.text()

    def read(self) -> dict[str, Any]:
        operator = self.operator.currentData()
        return {"field": self.name.text(), operator: _operand(operator, self.value.text())}

    def _compared_anew(self) -> None:
        operator = self.operator.currentData()
        self.value.setEnabled(operator not in _WITHOUT_VALUE)
        self.value.setPlaceholderText("" if operator in _WITHOUT_VALUE else _EXAMPLES.get(operator, "Value"))
        self.edited.emit()


class FilterRows(RowList[FilterRow]):
    allows_repeats = True

    def blank_row(self) -> FilterRow:
        return FilterRow()

    def can_show(self, data: Any) -> bool:
        conditions = _conditions(data)
        return len(conditions) <= MAX_ROWS and all(map(_parts, conditions))

    def show_data(self, data: Any) -> None:
        self.show_rows(FilterRow(*parts) for condition in _conditions(data) if (parts := _parts(condition)))

    def read(self) -> list[dict[str, Any]] | None:
        return [line.read() for line in self.rows if not line.is_blank] or None


def _conditions(data: Any) -> list[Any]:
    return data if isinstance(data, list) else [data] if data else []


def _parts(condition: Any) -> tuple[str, str, Any] | None:
    """None for a condition that a row would not give back as it is."""
    if isinstance(condition, dict) and len(condition) == 2 and isinstance(condition.get("field"), str):
        for operator in condition.keys() & OPERATOR_WORDS:
            typed = _as_typed(operator, condition[operator])
            if typed.isprintable() and repr(_operand(operator, typed)) == repr(condition[operator]):
                return condition["field"], operator, condition[operator]
    return None


def _operand(operator: str, typed: str) -> Any:
    """5 and true are a number and a switch. In quotes they are text."""
    if operator in _WITHOUT_VALUE:
        return True
    if operator == "in":
        return [_operand("equals", part) for piece in typed.split(",") if (part := piece.strip())]
    return typed if operator in _TAKE_TEXT or not typed.strip() else as_data(typed)


def _as_typed(operator: str, operand: Any) -> str:
    if operator in _WITHOUT_VALUE:
        return ""
    if operator == "in" and isinstance(operand, list):
        return ", ".join(_as_typed("equals", part) for part in operand)
    is_plain = isinstance(operand, str) and _operand(operator, operand) == operand
    return operand if is_plain else json.dumps(operand, ensure_ascii=False)
