"""A pop-up that asks for one item of a list, by typing or clicking."""

from collections.abc import Callable, Sequence

import shiboken6
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.parts import column, label
from widgets.theme import Space


class Picker(QFrame):
    """Drawn inside the window, so it needs no window manager and runs no event loop of its own."""

    def __init__(
        self,
        anchor: QWidget,
        name: str,
        items: Sequence[ListItem] | None,
        on_pick: Callable[[str], object],
        at: QPoint | None = None,
        takes_typed: bool = False,
    ) -> None:
        """`at` is in the anchor's coordinates. Without it, the picker is at the top of the window.

        With no `items` yet, it waits for `fill`. `takes_typed` lets Enter pick a text that matches nothing.
        """
        super().__init__(anchor.window())
        self.setProperty("role", "popup")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._on_pick = on_pick
        for other in anchor.window().findChildren(Picker):
            # It hands the focus back, so that this one does not remember a widget that is about to go.
            if other is not self and other.isVisible():
                other._leave()
        self._had_focus = QApplication.focusWidget() or anchor
        two_lines = items is None or any(item.subtitle for item in items)
        self._empty = EmptyState("tray", "Looking…" if items is None else "Nothing fits here", "")
        self._problem = label(role="muted", wrap=True)
        self._problem.setContentsMargins(Space.M, 0, Space.M, 0)
        self.list = ItemList(name, self._empty, 44 if two_lines else 34)
        self.list.set_items(items or ())
        if takes_typed:
            self.list.no_match.text.setText("Enter takes it as you typed it.")
            self.list.typed.connect(self._pick)
        self.list.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.search.textChanged.connect(self._select_first)
        self.list.activated.connect(self._pick)
        self.list.view.clicked.connect(self.list.activate)
        self.setLayout(column(self.list, self._problem, margins=(0, Space.S + 2)))
        self._problem.hide()
        self._select_first()
        room = anchor.window().rect()
        self.resize(360 if at else 520, min(420, room.height() - 40))
        corner = anchor.mapTo(anchor.window(), at) if at else QPoint((room.width() - self.width()) // 2, 56)
        self.move(
            max(8, min(corner.x(), room.width() - self.width() - 8)),
            max(8, min(corner.y(), room.height() - self.height() - 8)),
        )
        self.show()
        self.list.search.setFocus()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._focus_moved)

    def fill(self, items: Sequence[ListItem], problem: str = "") -> None:
        self._empty.title.setText("Nothing to choose from")
        self._empty.text.setText(problem)
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem and items))
        self.list.set_items(items)
        self._select_first()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._leave()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab would close it, and leave the focus somewhere behind it."""
        return True

    def _select_first(self) -> None:
        items = self.list.visible_items
        self.list.select(items[0].id if items else "")
        self.list.view.scrollToTop()

    def _pick(self, item_id: str) -> None:
        if self.isVisible():
            self._leave()
            self._on_pick(item_id)

    def _leave(self) -> None:
        self.hide()
        self.deleteLater()
        if shiboken6.isValid(self._had_focus):
            self._had_focus.setFocus()

    def _focus_moved(self, old: QWidget | None, new: QWidget | None) -> None:
        if self.isVisible() and new is not None and new is not self and not self.isAncestorOf(new):
            self.hide()
            self.deleteLater()
