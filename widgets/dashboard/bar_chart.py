"""A bar for each day, with a strip below for what has another unit."""

import math
from collections.abc import Callable, Sequence

from msgspec import Struct
from PySide6.QtCore import QEvent, QLineF, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from widgets.painting import contained
from widgets.theme import Size, colour, font
from widgets.theme.text import elide, metrics

_LINE, _STRIP = 18, 20
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_LEFT, _RIGHT = _MIDDLE | Qt.AlignmentFlag.AlignLeft, _MIDDLE | Qt.AlignmentFlag.AlignRight


class Bar(Struct, frozen=True):
    name: str
    parts: tuple[float, ...]
    """One for each series, from the foot up."""
    apart: float
    """Drawn in the strip."""
    words: str
    """Its figures, shown while it is pointed at."""


class BarChart(QWidget):
    def __init__(self, name: str, series: Sequence[tuple[str, str]], apart: str) -> None:
        """Each series is its name and its tone. `apart` names the strip."""
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.setMinimumHeight(120)
        self._series, self._apart = series, apart
        self._axis_words: Callable[[float], str] = str
        self._pointed: int | None = None
        self.bars: Sequence[Bar] = ()

    def show_bars(self, bars: Sequence[Bar], axis_words: Callable[[float], str]) -> None:
        self.bars, self._axis_words = bars, axis_words
        self._point_at(self._pointed)

    @property
    def readout(self) -> str:
        return "" if self._pointed is None else f"{self.bars[self._pointed].name}: {self.bars[self._pointed].words}"

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        plot = self._plot()
        self._point_at(int((event.position().x() - plot.left()) / plot.width() * len(self.bars)))

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._point_at(len(self.bars))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._point_at((self._pointed or 0) + (1 if event.key() == Qt.Key.Key_Right else -1))
        else:
            super().keyPressEvent(event)

    @contained
    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font(Size.SMALL))
            self._paint_axes(painter)
            self._paint_bars(painter)
            self._paint_key(painter)

    def _point_at(self, place: int | None) -> None:
        self._pointed = None if place is None or not self.bars else max(0, min(place, len(self.bars) - 1))
        self.setAccessibleDescription(self.readout)
        self.update()

    @property
    def _top(self) -> float:
        """The first round number that no bar passes."""
        highest = max((sum(bar.parts) for bar in self.bars), default=0) or 1
        unit = 10.0 ** math.floor(math.log10(highest))
        return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * unit >= highest)

    def _plot(self) -> QRectF:
        marks = (self._axis_words(self._top), self._axis_words(self._top / 2))
        left = max(map(metrics(Size.SMALL, False).horizontalAdvance, marks)) + 8
        strip = _STRIP if any(bar.apart for bar in self.bars) else 0
        return QRectF(self.rect()).adjusted(left, _LINE + 10, 0, -_LINE - strip)

    def _paint_axes(self, painter: QPainter) -> None:
        plot = self._plot()
        for share in (0, 0.5, 1):
            height = round(plot.bottom() - share * plot.height()) + 0.5
            painter.setPen(colour("border" if share else "border_strong"))
            painter.drawLine(QLineF(plot.left(), height, plot.right(), height))
            painter.setPen(colour("muted"))
            if share:
                mark = QRectF(0, height - _LINE / 2, plot.left() - 6, _LINE)
                painter.drawText(mark, _RIGHT, self._axis_words(self._top * share))
        foot = QRectF(plot.left(), self.height() - _LINE, plot.width(), _LINE)
        painter.drawText(foot, _LEFT, self.bars[0].name)
        painter.drawText(foot, Qt.AlignmentFlag.AlignCenter, self.bars[len(self.bars) // 2].name)
        painter.drawText(foot, _RIGHT, self.bars[-1].name)

    def _paint_bars(self, painter: QPainter) -> None:
        plot, top, most_apart = self._plot(), self._top, max(bar.apart for bar in self.bars)
        step = plot.width() / len(self.bars)
        painter.setPen(Qt.PenStyle.NoPen)
        for place, bar in enumerate(self.bars):
            left, width, foot = plot.left() + (place + 0.16) * step, step * 0.68, plot.bottom()
            alpha = 255 if self._pointed in (None, place) else 110
            for value, (_, tone) in zip(bar.parts, self._series, strict=True):
                if value > 0:
                    height = max(1.5, value / top * plot.height())
                    painter.setBrush(colour(tone, alpha))
                    painter.drawRoundedRect(QRectF(left, foot - height, width, height), 1.5, 1.5)
                    foot -= height
            if bar.apart:
                painter.setBrush(colour("faint", alpha))
                height = max(1.5, bar.apart / most_apart * (_STRIP - 6))
                painter.drawRoundedRect(QRectF(left, plot.bottom() + 4, width, height), 1.5, 1.5)

    def _paint_key(self, painter: QPainter) -> None:
        if self.readout:
            painter.setPen(colour("text"))
            painter.drawText(QRectF(2, 0, self.width(), _LINE), _LEFT, elide(self.readout, self.width(), Size.SMALL))
            return
        drawn = [series for place, series in enumerate(self._series) if any(bar.parts[place] for bar in self.bars)]
        left = 0.0
        for name, tone in drawn + ([(self._apart, "faint")] if any(bar.apart for bar in self.bars) else []):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(tone))
            painter.drawRoundedRect(QRectF(left, 5, 8, 8), 2, 2)
            painter.setPen(colour("muted"))
            painter.drawText(QRectF(left + 13, 0, self.width(), _LINE), _LEFT, name)
            left += metrics(Size.SMALL, False).horizontalAdvance(name) + 27
