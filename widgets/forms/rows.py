"""Lists of rows that always end in a blank one, and the keys and values of an object as such a list."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from widgets.forms.editors import ExpressionLine
from widgets.forms.field import as_text, field_tool
from widgets.parts import column, label, named, row, set_role
from widgets.theme import Size, Space, font

MAX_ROWS = 100
"""More are shown as JSON."""


class NamedRow(QFrame):
    """One row of a `RowList`."""

    edited = Signal()

    def __init__(self, name: str, noun: str) -> None:
        super().__init__()
        self.name = named(noun, QLineEdit(name, placeholderText=noun, cursorPosition=0))
        self.name.setFont(font(Size.SMALL + 1, mono=True))
        self.name.textChanged.connect(lambda: self.edited.emit())
        self.remove = field_tool("x", "Remove this row")
        policy = self.remove.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.remove.setSizePolicy(policy)
        self.setFocusProxy(self.name)

    @property
    def is_blank(self) -> bool:
        return not self.name.text()


AnyRow = TypeVar("AnyRow", bound=NamedRow)


class RowList(QWidget, Generic[AnyRow]):
    """Typing in the last row adds another."""

    edited = Signal()
    row_added = Signal(QWidget)
    allows_repeats = False

    def __init__(self, spacing: int = Space.XS) -> None:
        super().__init__()
        self.rows: list[AnyRow] = []
        self._stack = column(spacing=spacing)
        self._fault = label(role="bad", wrap=True)
        self.setLayout(column(self._stack, self._fault, spacing=Space.XS))

    def blank_row(self) -> AnyRow:
        raise NotImplementedError

    @property
    def named_rows(self) -> list[AnyRow]:
        """Of two with one name the first counts, so that typing a longer name never replaces it."""
        by_name: dict[str, AnyRow] = {}
        for line in self.rows:
            if line.name.text():
                by_name.setdefault(line.name.text(), line)
        return list(by_name.values())

    def show_rows(self, rows: Iterable[AnyRow]) -> None:
        for line in list(self.rows):
            self._drop(line)
        for line in rows:
            self._add(line)
        self._tidy()

    def _add(self, line: AnyRow) -> None:
        self.rows.append(line)
        self._stack.addWidget(line)
        line.edited.connect(self._changed)
        line.remove.clicked.connect(partial(self._remove, line))
        self.row_added.emit(line)

    def _drop(self, line: AnyRow) -> None:
        self.rows.remove(line)
        self._stack.removeWidget(line)
        line.hide()
        line.deleteLater()

    def _remove(self, line: AnyRow, *_: object) -> None:
        self.rows[self.rows.index(line) + 1].setFocus()
        self._drop(line)
        self._changed()

    def _changed(self) -> None:
        self._tidy()
        self.edited.emit()

    def _tidy(self) -> None:
        if not self.rows or not self.rows[-1].is_blank:
            self._add(self.blank_row())
        self.setFocusProxy(self.rows[0])
        uses = Counter(line.name.text() for line in self.rows)
        fault = ""
        for line in self.rows:
            name = line.name.text()
            is_faulty = uses[name] > 1 and not self.allows_repeats if name else not line.is_blank
            if is_faulty:
                fault = f"{name} is there twice. Only the first counts." if name else "A row needs a name to count."
            set_role(line.name, "invalid", is_faulty)
            line.remove.setVisible(line is not self.rows[-1])
        self._fault.setText(fault)
        self._fault.setVisible(bool(fault))


class KeyValueRow(NamedRow):
    def __init__(self, key: str = "", value: Any = "") -> None:
        super().__init__(key, "Name")
        self._stored = value
        self.value = named("Value", ExpressionLine())
        self.value.setPlaceholderText("Value")
        self.value.setPlainText(as_text(value))
        self.value.textChanged.connect(self.edited)
        self.name.setFixedHeight(self.value.one_line_height())
        self.name.setMinimumWidth(self.name.fontMetrics().horizontalAdvance("Authorization") + 22)
        layout = row(spacing=Space.XS)
        layout.addWidget(self.name, 2, Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.value, 3, Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.remove)
        self.setLayout(layout)

    @property
    def is_blank(self) -> bool:
        return not self.name.text() and not self.value.exact_text()

    def read(self) -> Any:
        """A value that was not retyped keeps its type."""
        text = self.value.exact_text()
        return self._stored if text == as_text(self._stored) else text


class KeyValueRows(RowList[KeyValueRow]):
    def blank_row(self) -> KeyValueRow:
        return KeyValueRow()

    def can_show(self, data: Any) -> bool:
        if not isinstance(data, dict):
            return data is None
        is_flat = not any(isinstance(value, dict | list) for value in data.values())
        return is_flat and "" not in data and len(data) <= MAX_ROWS

    def name_if_blank(self, line: KeyValueRow, name: str) -> None:
        """Give a row this name, numbered if another has it."""
        taken = {other.name.text() for other in self.rows}
        names = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
        line.name.setText(line.name.text() or next(free for free in names if free not in taken))

    def show_data(self, data: Any) -> None:
        self.show_rows(KeyValueRow(key, value) for key, value in (data or {}).items())

    def read(self) -> dict[str, Any] | None:
        return {line.name.text(): line.read() for line in self.named_rows} or None
