"""Dragging a step's card to another place in its procedure."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QGraphicsOpacityEffect, QLabel, QWidget

from app.pipeline.canvas import PipelineCanvas
from widgets.theme import Space, colour

_MARK_WIDTH, _GHOST_OPACITY = 4, 0.75


class StepDragging(QObject):
    dropped = Signal(int, int)
    """The step's place, and its place afterwards."""

    def __init__(self, canvas: PipelineCanvas, movable: Callable[[], Sequence[str]]) -> None:
        """`movable` gives the ids of the cards in order, or none while they can't be moved."""
        super().__init__(canvas)
        self._canvas, self._movable = canvas, movable
        self._held: int | None = None
        self._pressed_at = self._grip = QPoint()
        self._ghost, self._mark = QLabel(canvas), QWidget(canvas)
        self._ghost.setGraphicsEffect(QGraphicsOpacityEffect(self._ghost, opacity=_GHOST_OPACITY))
        for overlay in (self._ghost, self._mark):
            overlay.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            overlay.hide()
        canvas.viewport().installEventFilter(self)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            self._let_go()
        if not isinstance(event, QMouseEvent) or watched is self._canvas:
            return False
        point = event.position().toPoint()
        if event.type() == QEvent.Type.MouseButtonPress and event.button() == Qt.MouseButton.LeftButton:
            self._held = next((place for place, area in enumerate(self._areas()) if area.contains(point)), None)
            self._pressed_at = point
        elif self._held is None:
            return False
        elif self._held >= len(areas := self._areas()):
            self._let_go()
        elif event.type() == QEvent.Type.MouseMove:
            self._follow(areas, areas[self._held], point)
            return True
        elif event.type() == QEvent.Type.MouseButtonRelease:
            index, was_dragged = self._held, self._ghost.isVisible()
            self._let_go()
            gap, _ = _gap_at(areas, point)
            if was_dragged and gap not in (index, index + 1) and self._canvas.rect().contains(point):
                self.dropped.emit(index, gap - 1 if gap > index else gap)
        return False

    def _areas(self) -> list[QRect]:
        return [self._canvas.mapFromScene(self._canvas.card_area(key)).boundingRect() for key in self._movable()]

    def _follow(self, areas: list[QRect], held: QRect, point: QPoint) -> None:
        if not self._ghost.isVisible():
            if (point - self._pressed_at).manhattanLength() < QApplication.startDragDistance():
                return
            self._grip = self._pressed_at - held.topLeft()
            self._ghost.setPixmap(self._canvas.viewport().grab(held))
            self._ghost.resize(held.size())
            self._mark.setStyleSheet(f"background: {colour('accent').name()}; border-radius: 2px")
            self._mark.show()
            self._ghost.show()
        self._ghost.move(point - self._grip)
        self._mark.setGeometry(_gap_at(areas, point)[1])

    def _let_go(self) -> None:
        self._held = None
        self._ghost.hide()
        self._mark.hide()


def _gap_at(areas: list[QRect], point: QPoint) -> tuple[int, QRect]:
    """How many cards come before the gap nearest to the point, and the line that marks it."""
    place = min(range(len(areas)), key=lambda place: (areas[place].center() - point).manhattanLength())
    area = areas[place]
    is_after = point.x() > area.center().x()
    left = area.right() + Space.M if is_after else area.left() - Space.M - _MARK_WIDTH
    return place + 1 if is_after else place, QRect(left, area.top(), _MARK_WIDTH, area.height())
