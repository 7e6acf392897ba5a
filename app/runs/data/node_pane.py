"""Opens and closes the pane under a canvas, so that nothing moves under the pointer."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from widgets.canvas import Canvas
from widgets.pane_under import PaneUnder
from widgets.theme import Space

_HEIGHT = 270
_WHILE_PRESSED_MS = 15


class NodePane(QObject):
    """It never comes while a button is held, nor between two clicks on a card that it would cover."""

    def __init__(self, key: str, canvas: Canvas, content: QWidget) -> None:
        super().__init__(canvas)
        self._canvas, self._content = canvas, content
        self.panes = PaneUnder(key, canvas, content, _HEIGHT)
        self.panes.notices.kept_clear = canvas.selected_rect
        for signal in (canvas.selection_changed, canvas.view_changed):
            signal.connect(self.panes.notices.give_way)
        self._is_wanted = self._has_waited = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._place)

    def want(self, is_wanted: bool, at_once: bool = False) -> None:
        self._is_wanted, self._has_waited = is_wanted, at_once
        if at_once:
            self._place()
        else:
            self._timer.start(0)

    def after_release(self, act: Callable[[], object]) -> None:
        """The canvas must see a button go up before it is hidden."""
        QTimer.singleShot(_WHILE_PRESSED_MS, self, lambda: self.after_release(act) if _is_pressed() else act())

    def _place(self) -> None:
        if self._content.parent() is not self.panes or self._is_wanted != self._content.isHidden():
            return
        if _is_pressed():
            self._timer.start(_WHILE_PRESSED_MS)
            return
        covered = self._covered_height() if self._is_wanted else 0
        if covered and self._canvas.underMouse() and not self._has_waited:
            self._has_waited = True
            self._timer.start(QApplication.doubleClickInterval())
            return
        if self._is_wanted:
            # Panning also ends a fit, which would else follow the canvas' new size.
            self._canvas.pan_by(0, covered)
        self.panes.show_pane(self._is_wanted)

    def _covered_height(self) -> int:
        """How much of the selected card the pane would hide."""
        canvas = self._canvas
        card = canvas.mapFromScene(canvas.board.bounds(canvas.selection)).boundingRect()
        return max(0, min(card.bottom() + Space.M - (canvas.height() - self.panes.wanted_height), card.top()))


def _is_pressed() -> bool:
    return QApplication.mouseButtons() != Qt.MouseButton.NoButton
