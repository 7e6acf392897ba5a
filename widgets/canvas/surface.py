"""The canvas' base class, which holds what is shown and what is selected. `view` adds the mouse and the keys."""

import functools
from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QRect, QRectF, QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGraphicsView, QWidget

from widgets.canvas.board import Board
from widgets.canvas.camera import MIN_ZOOM, Camera
from widgets.canvas.card_painter import DISTANT_ZOOM
from widgets.canvas.data import Card, CardState, GroupFrame, Wire
from widgets.painting import contained
from widgets.theme import themes

OVERVIEW_ZOOM = 0.26


class Surface(Camera):
    selection_changed = Signal()

    def __init__(self, name: str, editable: bool) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.editable = editable
        self.board = Board(self.scene(), editable)
        self.selection: list[str] = []
        self.selected_wire = ""
        self._ticking: set[str] = set()
        self._clock = QTimer(self, interval=100)
        self._clock.timeout.connect(self._tick)
        self.scene().selectionChanged.connect(self.board.touch)
        themes.changed.connect(self._restyle)

    def show_graph(self, cards: Sequence[Card], wires: Sequence[Wire], frames: Sequence[GroupFrame] = ()) -> None:
        """Show these cards and wires. Cards that stay keep their state, their panel and their selection."""
        self.board.frames = frames
        self.board.mirror(cards, wires)
        self._report_selection(self.selected_wire if self.selected_wire in self.board.wires else "")
        self.viewport().update()

    def show_states(self, states: Mapping[str, CardState | None]) -> None:
        for key, state in states.items():
            if (item := self.board.cards.get(key)) and item.state != state:
                item.set_state(state)
                self.board.touch()
                if self.board.frames:
                    self.viewport().update()
                (self._ticking.add if state and state.since is not None else self._ticking.discard)(key)
        if self._ticking and not self._clock.isActive():
            self._clock.start()

    def expand(self, card_id: str, widget: QWidget | None) -> None:
        """Show a widget inside a card, which then owns it. None folds the card again."""
        self.board.cards[card_id].set_panel(widget)
        self.board.follow([self.board.cards[card_id]])

    def card_area(self, card_id: str) -> QRectF:
        return QRectF(self.board.cards[card_id].area)

    def select(self, ids: Iterable[str], wire: str = "") -> None:
        with QSignalBlocker(self.scene()):
            self.scene().clearSelection()
            for key in ids:
                if key in self.board.cards:
                    self.board.cards[key].setSelected(True)
        self.board.touch()
        self._report_selection(wire)

    def select_all(self) -> None:
        self.select(self.board.cards)

    def fit(self, ids: Iterable[str] | None = None, readable: bool = False) -> None:
        """Fit these cards, or all, into the view.

        With `readable`, a graph too large to read whole is shown from its start.
        """
        self.frame(self.extent() if ids is None else self.board.bounds(ids), DISTANT_ZOOM if readable else MIN_ZOOM)

    def extent(self) -> QRectF:
        return functools.reduce(QRectF.united, (area for _, area in self.board.frame_areas()), self.board.bounds())

    @contained
    def drawBackground(self, painter: QPainter, area: QRectF | QRect) -> None:
        super().drawBackground(painter, area)
        if self.board.frames:
            painter.save()
            self.board.paint_frames(painter, QRectF(area))
            painter.restore()

    def reveal(self, card_id: str) -> None:
        """Move the view only if the card can't be seen well."""
        area = self.board.cards[card_id].area
        if not self.visible_area().contains(area) or self.zoom < OVERVIEW_ZOOM:
            self.look_at(area.center(), max(self.zoom, DISTANT_ZOOM))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.zoom >= OVERVIEW_ZOOM:
            QGraphicsView.paintEvent(self, event)
            return
        with QPainter(self.viewport()) as painter:
            painter.setTransform(self.viewportTransform())
            area = self.mapToScene(event.rect().adjusted(-1, -1, 1, 1)).boundingRect()
            self.drawBackground(painter, area)
            self.board.paint_overview(painter)
            self.drawForeground(painter, area)

    def _report_selection(self, wire: str = "") -> None:
        selection = [key for key, item in self.board.cards.items() if item.isSelected()]
        if (selection, wire) != (self.selection, self.selected_wire):
            for key in (self.selected_wire, wire):
                if key in self.board.wires:
                    self.board.wires[key].restyle(key == wire)
            self.selection, self.selected_wire = selection, wire
            self.viewport().update()
            self.selection_changed.emit()

    def _tick(self) -> None:
        self._ticking &= self.board.cards.keys()
        if self.zoom >= DISTANT_ZOOM:
            for key in self._ticking:
                self.board.cards[key].update()
        if not self._ticking:
            self._clock.stop()

    def _restyle(self) -> None:
        for key, wire in self.board.wires.items():
            wire.restyle(key == self.selected_wire)
        for item in self.board.cards.values():
            item.update()
        self.viewport().update()
