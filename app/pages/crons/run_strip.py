"""The latest outcomes of a job in one line, the newest last."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.api.crons import CronRun
from widgets.parts import tooltip
from widgets.theme import colour, draw_icon, status_look

_STEP, _HEIGHT = 17, 24
_MARKS = {
    "ok": "check-bold",
    "error": "x-bold",
    "running": "dots-three-bold",
    "undelivered": "warning-bold",
    "suspect": "question-bold",
}


def run_look(run: CronRun) -> tuple[str, str]:
    """Its icon and its tone."""
    return ("bell-slash", "muted") if run.status == "silent" else status_look(run.status)


class RunStrip(QWidget):
    picked = Signal(int)
    """A run's place, the newest being 0."""

    def __init__(self, runs: Sequence[CronRun]) -> None:
        super().__init__()
        self._runs = runs
        self.setAccessibleName(f"Recent runs, newest first: {', '.join(run.status for run in runs[:10])}")
        self.setFixedHeight(_HEIGHT)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, run in enumerate(reversed(self._runs[: self._shown()])):
                cell, (_, tone) = QRectF(index * _STEP, 0, _STEP - 3, _HEIGHT), run_look(run)
                quiet = run.status in ("ok", "silent")
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour(tone, 50 if quiet else 255))
                painter.drawRoundedRect(cell, 4, 4)
                draw_icon(painter, cell, _MARKS.get(run.status, "minus-bold"), colour(tone if quiet else "surface"), 10)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place(event)
        run = self._runs[place] if place >= 0 else None
        self.setToolTip(tooltip(f"{run.status}, {run.started.words}\n{run.evidence}".strip() if run else ""))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.picked.emit(max(0, self._place(event)))

    def _shown(self) -> int:
        return min(len(self._runs), (self.width() + 3) // _STEP)

    def _place(self, event: QMouseEvent) -> int:
        return self._shown() - 1 - max(0, int(event.position().x() // _STEP))
