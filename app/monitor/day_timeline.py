"""Today's runs on a line of hours, with a lane for each job and flow."""

import math
from collections import defaultdict

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from app.monitor.lines import SMALL, write
from app.monitor.run_words import joined, status_in_words
from app.text.clock import clock_time, time_of_day
from app.text.words import duration, engine_time
from engine.api.monitor import MonitorDay, TimelineLane, TimelineRun
from widgets.painting import contained
from widgets.parts import tooltip
from widgets.theme import colour, draw_icon, status_look

# In units of the type's size.
_AXIS, _LANE, _WIDEST_NAME, _COUNT, _HOUR_LABEL = 1.2, 1.33, 13, 2.4, 3.2
_PLAIN_TONES = {"ok": "good", "done": "good", "silent": "faint", "skipped": "faint", "running": "blue"}
"""Any other status is drawn as its icon."""
_HOUR_S = 3600
_Place = tuple[int, int]
"""A lane's number, and that of a run in it."""


class DayTimeline(QAbstractScrollArea):
    picked = Signal(TimelineLane, TimelineRun)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Today's runs")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumSize(1, 1)
        self.viewport().setMouseTracking(True)
        self.viewport().setAutoFillBackground(False)
        self.lanes: list[TimelineLane] = []
        self._start, self._end = 0.0, 1.0
        self._pointed: _Place | None = None

    def show_day(self, day: MonitorDay) -> None:
        """Under the pointer or the keyboard, lanes keep their places."""
        places = {lane.id: place for place, lane in enumerate(self.lanes)} if self._pointed else {}
        self.lanes = sorted(day.lanes, key=lambda lane: places.get(lane.id, len(places)))
        self._start, self._end = day.start, day.end
        if self._pointed:
            lane, run = self._pointed
            self._pointed = self._pointed if lane < len(self.lanes) and run < len(self.lanes[lane].runs) else None
        self._fit_scroll_bar()
        self.viewport().update()

    def point_of(self, lane: int, run: int) -> QPointF:
        """In the viewport."""
        return QPointF(self._x(self.lanes[lane].runs[run].started), self._row(lane).center().y())

    @property
    def _unit(self) -> int:
        return self.font().pixelSize()

    @property
    def _track(self) -> QRectF:
        room, unit = QRectF(self.viewport().rect()), self._unit
        return room.adjusted(min(_WIDEST_NAME * unit, room.width() * 0.28), _AXIS * unit, -_COUNT * unit, 0)

    @property
    def _lanes_in_sight(self) -> int:
        return max(1, int(self._track.height() / (_LANE * self._unit)))

    def _row(self, lane: int) -> QRectF:
        top = (_AXIS + (lane - self.verticalScrollBar().value()) * _LANE) * self._unit
        return QRectF(0, top, self.viewport().width(), _LANE * self._unit)

    def _x(self, moment: float, track: QRectF | None = None) -> float:
        track = track or self._track
        return track.left() + track.width() * min(1, max(0, (moment - self._start) / (self._end - self._start)))

    def _fit_scroll_bar(self) -> None:
        self.verticalScrollBar().setRange(0, max(0, len(self.lanes) - self._lanes_in_sight))
        self.verticalScrollBar().setPageStep(self._lanes_in_sight)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()

    @contained
    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._start:
            return
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            track, now, unit = self._track, engine_time(), self._unit
            self._paint_hours(painter, track, now)
            first = self.verticalScrollBar().value()
            for lane in range(first, min(len(self.lanes), first + self._lanes_in_sight)):
                self._paint_lane(painter, lane, track, now)
            if not self.lanes:
                write(painter, self._row(0).adjusted(unit / 2, 0, 0, 0), "No runs today yet.", "muted", unit * SMALL)

    def _paint_hours(self, painter: QPainter, track: QRectF, now: float) -> None:
        unit, hours = self._unit, round((self._end - self._start) / _HOUR_S)
        step = next((step for step in (1, 2, 3, 6) if track.width() * step / hours >= _HOUR_LABEL * unit), 12)
        now_x = self._x(now, track)
        painter.fillRect(QRectF(QPointF(now_x, track.top()), track.bottomRight()), colour("sunken"))
        for hour in range(0, hours + 1, step):
            x = round(self._x(moment := self._start + hour * _HOUR_S, track))
            painter.fillRect(QRectF(x, track.top(), 1, track.height()), colour("border"))
            if hour < hours and abs(x - now_x) > _HOUR_LABEL * unit * 0.8:
                self._label(painter, x, time_of_day(moment), "muted")
        painter.fillRect(QRectF(now_x - 0.75, track.top(), 1.5, track.height()), colour("accent"))
        self._label(painter, now_x, time_of_day(now), "accent", bold=True)

    def _label(self, painter: QPainter, x: float, text: str, tone: str, bold: bool = False) -> None:
        unit = self._unit
        area = QRectF(x - unit * 2, 0, unit * 4, unit * _AXIS)
        write(painter, area, text, tone, unit * 0.75, bold, Qt.AlignmentFlag.AlignHCenter)

    def _paint_lane(self, painter: QPainter, number: int, track: QRectF, now: float) -> None:
        lane, row, unit = self.lanes[number], self._row(number), self._unit
        middle, is_pointed = row.center().y(), self._pointed and self._pointed[0] == number
        painter.setPen(Qt.PenStyle.NoPen)
        if is_pointed:
            painter.setBrush(colour("accent", 22))
            painter.drawRoundedRect(row, 6, 6)
        icon = "clock" if lane.kind == "job" else "flow-arrow"
        draw_icon(painter, QRectF(0, row.top(), unit * 2, row.height()), icon, colour("muted"), unit)
        write(
            painter, QRectF(unit * 2, row.top(), track.left() - unit * 2.7, row.height()), lane.name, "text", unit * 0.9
        )
        write(
            painter,
            row.adjusted(0, 0, -unit / 3, 0),
            f"{lane.total:,}",
            "muted",
            unit * SMALL,
            False,
            Qt.AlignmentFlag.AlignRight,
        )
        ticks: defaultdict[str, list[QLineF]] = defaultdict(list)
        icons: list[tuple[float, str]] = []
        last_x, last_status = -math.inf, ""
        thickness = min(unit / 3, track.width() / 190)
        for run in lane.runs:
            left, right = self._x(run.started, track), self._x(run.ended or now, track)
            tone = _PLAIN_TONES.get(run.status) or status_look(run.status)[1]
            reach = unit * (0.08 if run.status == "silent" else 0.28)
            if right - left > thickness or run.ended is None:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour(tone))
                bar = QRectF(left - thickness, middle - unit * 0.4, right - left + thickness * 2, unit * 0.8)
                painter.drawRoundedRect(bar, 3, 3)
            else:
                ticks[tone].append(QLineF(left, middle - reach, left, middle + reach))
            if run.status not in _PLAIN_TONES:
                # Like runs that are too close for an icon each have one, at the first.
                if run.status != last_status or left - last_x > unit * 1.2:
                    icons.append((left, run.status))
                last_x, last_status = left, run.status
        for tone, lines in ticks.items():
            painter.setPen(QPen(colour(tone), thickness, c=Qt.PenCapStyle.RoundCap))
            painter.drawLines(lines)
        for x, status in icons:
            name, tone = status_look(status)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("surface"))
            painter.drawEllipse(QPointF(x, middle), unit * 0.55, unit * 0.55)
            draw_icon(painter, QRectF(x - unit, row.top(), unit * 2, row.height()), name, colour(tone), unit * 11 // 10)
        if self._pointed and is_pointed:
            painter.setPen(QPen(colour("accent"), 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(self.point_of(*self._pointed), unit * 0.62, unit * 0.62)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._place_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pick(self._place_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if self.lanes and event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            first = self.verticalScrollBar().value()
            self._point_at((first, len(self.lanes[first].runs) - 1))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (lane, run) = event.key(), self._pointed or (0, 0)
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._pick(self._pointed)
        elif self.lanes and key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            run += 1 if key == Qt.Key.Key_Right else -1
            self._point_at((lane, max(0, min(run, len(self.lanes[lane].runs) - 1))))
        elif self.lanes and key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            lane = max(0, min(lane + (1 if key == Qt.Key.Key_Down else -1), len(self.lanes) - 1))
            bar = self.verticalScrollBar()
            bar.setValue(min(lane, max(bar.value(), lane - self._lanes_in_sight + 1)))
            self._point_at((lane, len(self.lanes[lane].runs) - 1))
        else:
            super().keyPressEvent(event)

    def _place_at(self, point: QPointF) -> _Place | None:
        """The nearest run of the lane, or over its name the latest."""
        row, track = math.floor((point.y() / self._unit - _AXIS) / _LANE), self._track
        lane = row + self.verticalScrollBar().value()
        if not (0 <= row < self._lanes_in_sight and lane < len(self.lanes)):
            return None
        runs, x = self.lanes[lane].runs, point.x() if point.x() > track.left() - self._unit else track.right()

        def distance(place: int) -> float:
            run = runs[place]
            return max(0, self._x(run.started, track) - x, x - self._x(run.ended or engine_time(), track))

        return lane, min(range(len(runs)), key=distance)

    def _point_at(self, place: _Place | None) -> None:
        if place != self._pointed:
            self._pointed = place
            self.viewport().update()
            text = run_in_a_lane(self.lanes[place[0]], place[1]) if place else ""
            self.setAccessibleDescription(text)
            if place:
                QToolTip.showText(self.viewport().mapToGlobal(self.point_of(*place)).toPoint(), tooltip(text), self)
            else:
                QToolTip.hideText()

    def _pick(self, place: _Place | None) -> None:
        if place:
            self.picked.emit(self.lanes[place[0]], self.lanes[place[0]].runs[place[1]])


def run_in_a_lane(lane: TimelineLane, place: int) -> str:
    run = lane.runs[place]
    took = duration(run.ended - run.started) if run.ended and run.ended > run.started else ""
    others = f"and {run.others:,} more about then" if run.others else ""
    status = "Waiting" if run.status == "waiting" else status_in_words(run.status)
    return f"{lane.name}\n{joined(status, clock_time(run.started), took, others)}\n{run.evidence[:600]}".strip()
