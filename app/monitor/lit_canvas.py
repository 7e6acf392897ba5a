"""A canvas whose cards glow in the colour of their status, which can be seen from where their text can't be read."""

from collections.abc import Mapping

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QPainter

from widgets.canvas import Canvas, CardState
from widgets.painting import contained
from widgets.theme import colour, status_look

_REACH, _RADIUS = 7, 17
_STRENGTHS = {"running": 170, "waiting": 190, "error": 190, "interrupted": 190, "done": 70, "cached": 70}


class LitCanvas(Canvas):
    # It paints while other threads read runs.
    routing_s = 0.002

    def show_states(self, states: Mapping[str, CardState | None]) -> None:
        super().show_states(states)
        self.viewport().update()

    @contained
    def drawBackground(self, painter: QPainter, area: QRectF | QRect) -> None:
        super().drawBackground(painter, area)
        reached = QRectF(area).adjusted(-_REACH, -_REACH, _REACH, _REACH)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for card in self.board.shown:
            if card.state and card.state.status in _STRENGTHS and card.area.intersects(reached):
                painter.setBrush(colour(status_look(card.state.status)[1], _STRENGTHS[card.state.status]))
                painter.drawRoundedRect(card.area.adjusted(-_REACH, -_REACH, _REACH, _REACH), _RADIUS, _RADIUS)
        painter.restore()
