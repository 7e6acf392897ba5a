"""A field that shows one value in several ways, such as rows and raw JSON. Changing the view never changes it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from widgets.forms.code_field import CodeField
from widgets.forms.field import FieldEditor, as_data
from widgets.parts import ToolButton, column, tooltip


class FieldView(Protocol):
    """A widget that edits the values of one shape."""

    edited: Any

    def can_show(self, data: Any) -> bool:
        """Whether it would lose nothing of this value."""

    def show_data(self, data: Any) -> None: ...

    def read(self) -> Any: ...


class SeveralViews(QWidget):
    edited = Signal()

    def __init__(self, views: Mapping[str, FieldView], raw_title: str, raw: CodeField) -> None:
        super().__init__()
        self._views, self._raw_title, self._raw = views, raw_title, raw
        self._value: Any = None
        self._current = ""
        self._faces: dict[str, Any] = {**views, raw_title: raw}
        self._tabs: dict[str, QToolButton] = {}
        group = QButtonGroup(self)
        for title, face in self._faces.items():
            tab = self._tabs[title] = ToolButton()
            tab.setText(title)
            tab.setCheckable(True)
            tab.setProperty("role", "view")
            tab.clicked.connect(partial(self._chosen, title))
            group.addButton(tab)
            face.edited.connect(partial(self._take, title))
        self.setLayout(column(*self._faces.values(), spacing=0))

    def editor(self) -> FieldEditor:
        tools = (self._raw.enlarge, *self._tabs.values())
        return FieldEditor(self, lambda: self._value, self._show, self.edited, tools, self._raw.show_fault)

    def _show(self, value: Any) -> None:
        self._value = value
        fitting = self._offer_views()
        self._turn_to(self._current if self._current in fitting else fitting[0])

    def _take(self, title: str) -> None:
        if title == self._current:
            self._value = self._faces[title].read()
            self._offer_views()
            self.edited.emit()

    def _offer_views(self) -> list[str]:
        data = as_data(self._value)
        fitting = [title for title, view in self._views.items() if view.can_show(data)]
        for title in self._views:
            self._tabs[title].setEnabled(title in fitting)
            self._tabs[title].setToolTip("" if title in fitting else tooltip(f"{title} can't show what is here now."))
        return [*fitting, self._raw_title]

    def _chosen(self, title: str, *_: object) -> None:
        self._turn_to(title)

    def _turn_to(self, title: str) -> None:
        self._current = ""
        if title == self._raw_title:
            self._raw.show_value(self._value or None)
        else:
            self._views[title].show_data(as_data(self._value))
        self._current = title
        self._tabs[title].setChecked(True)
        for other, face in self._faces.items():
            face.setVisible(other == title)
        self._raw.enlarge.setEnabled(title == self._raw_title)
        self._raw.enlarge.setFixedWidth(self._raw.enlarge.sizeHint().width() if title == self._raw_title else 0)
        self.setFocusProxy(self._faces[title])
