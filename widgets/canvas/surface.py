"""The canvas' base class, which holds what is shown and what is selected. `view` adds the mouse and the keys."""

import functools
from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QPointF, QRect, QRectF, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGraphicsView, QWidget

from widgets.canvas.board import Board
from widgets.canvas.callouts import MOST_CALLOUTS, Callout, paint_callouts, place_callouts
from widgets.canvas.camera import MIN_ZOOM, Camera
from widgets.canvas.card import CardItem
from widgets.canvas.card_painter import DISTANT_ZOOM
from widgets.canvas.data import Card, CardState, GroupFrame, Wire
from widgets.canvas.wire import WireItem, paint_count, paint_insert_button
from widgets.painting import contained
from widgets.theme import themes

OVERVIEW_ZOOM = 0.28
"""Of each frame."""
_COUNTS_ZOOM = 0.38


class Surface(Camera):
    selection_changed = Signal()
    routing_s = 0.006
    """How long each painting may spend on routing wires. The rest wait for the next."""

    def __init__(self, name: str, editable: bool) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.editable = editable
        self.board = Board(self.scene(), editable)
        self.selection: list[str] = []
        self.selected_wire = ""
        self.hovered_wire = ""
        self._chosen: set[str] = set()
        """The hidden cards that were selected one by one. Otherwise a collapsed group is selected whole."""
        self._callouts: tuple[object, list[Callout]] = (None, [])
        self._explained = self._problem_explained = ""
        self._ticking: set[str] = set()
        self._has_counts = False
        """Whether any wire has had a count to show."""
        self._routing = QTimer(self, singleShot=True, interval=0)
        self._routing.timeout.connect(self.viewport().update)
        self._clock = QTimer(self, interval=100)
        self._clock.timeout.connect(self._tick)
        self.scene().selectionChanged.connect(self.board.touch)
        themes.changed.connect(self._restyle)

    def show_graph(self, cards: Sequence[Card], wires: Sequence[Wire], frames: Sequence[GroupFrame] = ()) -> None:
        """Show these cards and wires. Cards that stay keep their state, their panel and their selection."""
        hidden = dict(self.board.stack_of)
        self.board.mirror(cards, wires, frames)
        if hidden != self.board.stack_of:
            self.select(self.selection)
        self._report_selection(self.selected_wire if self.selected_wire in self.board.wires else "")
        self.viewport().update()

    def show_states(self, states: Mapping[str, CardState | None]) -> None:
        for key, state in states.items():
            if (item := self.board.cards.get(key)) and item.state != state:
                if self._has_callouts:
                    self.viewport().update()
                elif (item.state and item.state.carried) != (state and state.carried):
                    for wire in self.board.item_for(key).wires:
                        wire.repaint_count()
                item.set_state(state)
                self._has_counts |= bool(state and state.carried)
                self.board.touch()
                (self._ticking.add if state and state.since is not None else self._ticking.discard)(key)
        self.board.restate_stacks(states)
        if self._ticking and not self._clock.isActive():
            self._clock.start()

    def explain(self, card_id: str) -> None:
        """Leave the message out of this card, since a pane shows it. Any other card is whole again."""
        for key in (self._explained, card_id):
            if (item := self.board.cards.get(key)) and item.is_explained != (key == card_id):
                item.is_explained = key == card_id
                item.set_state(item.state)
        self._explained = card_id

    def explain_problem(self, card_id: str) -> None:
        """As `explain`, for the words of a card's problem."""
        for key in (self._problem_explained, card_id):
            if (item := self.board.cards.get(key)) and item.is_problem_explained != (key == card_id):
                item.is_problem_explained = key == card_id
                item.set_state(item.state)
        self._problem_explained = card_id

    def selected_rect(self) -> QRect:
        """Where the one selected card is in the view. Empty for none, and for several."""
        is_one = len(self.selection) == 1 and self.selection[0] in self.board.cards
        return self.mapFromScene(self.card_area(self.selection[0])).boundingRect() if is_one else QRect()

    def expand(self, card_id: str, widget: QWidget | None) -> None:
        """Show a widget inside a card, which then owns it. None folds the card again."""
        self.board.cards[card_id].set_panel(widget)
        self.board.follow([self.board.cards[card_id]])

    def card_area(self, card_id: str) -> QRectF:
        return QRectF(self.board.item_for(card_id).area)

    def select(self, ids: Iterable[str], wire: str = "") -> None:
        with QSignalBlocker(self.scene()):
            self.scene().clearSelection()
            ids = [key for key in ids if key in self.board.cards]
            self._chosen = self.board.stack_of.keys() & ids
            for key in ids:
                self.board.item_for(key).setSelected(True)
        self.board.touch()
        self._report_selection(wire)

    def select_all(self) -> None:
        self.select(self.board.cards)

    def fit(self, ids: Iterable[str] | None = None, readable: bool = False) -> None:
        """Fit these cards, or all, into the view.

        With `readable`, a graph too large to read whole is shown from its start.
        """
        self.frame(self.extent() if ids is None else self.board.bounds(ids), DISTANT_ZOOM if readable else MIN_ZOOM)

    def frame(self, area: QRectF, least_zoom: float = MIN_ZOOM) -> None:
        super().frame(area, least_zoom)
        self._callouts = (None, [])

    def extent(self) -> QRectF:
        return functools.reduce(QRectF.united, (area for _, area in self.board.frame_areas()), self.board.bounds())

    @contained
    def drawBackground(self, painter: QPainter, area: QRectF | QRect) -> None:
        super().drawBackground(painter, area)
        if self.board.frames.all:
            painter.save()
            self.board.frames.paint(painter, QRectF(area), self.zoom, self.editable and self.zoom >= OVERVIEW_ZOOM)
            painter.restore()

    @contained
    def drawForeground(self, painter: QPainter, area: QRectF | QRect) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._has_counts and self.zoom >= _COUNTS_ZOOM:
            reached = QRectF(area).adjusted(-60, -40, 60, 40)
            for wire in self.scene().items(reached, Qt.ItemSelectionMode.IntersectsItemBoundingRect):
                number = self.board.count_on(wire) if isinstance(wire, WireItem) and wire.has_path else None
                if number is not None and not wire.shares_its_count():
                    paint_count(painter, wire.middle, number, self.zoom)
        for wire in self.wires_offering():
            paint_insert_button(painter, wire.middle, self.zoom)
        painter.restore()

    def wires_offering(self) -> list[WireItem]:
        """Those that show the button that inserts a card."""
        keys = {self.hovered_wire, self.selected_wire} if self.editable and self.zoom >= OVERVIEW_ZOOM else set()
        return [wire for key in keys if (wire := self.board.wires.get(key)) and wire.has_path]

    def callouts(self) -> list[Callout]:
        if not self._has_callouts:
            return []
        if self._callouts[0] != (made_for := (self.zoom, self.board.moves)):
            view = self.visible_area().adjusted(0, 0, 0, -self.kept_free_below / self.zoom)
            self._callouts = made_for, place_callouts(self.board.shown, self.zoom, view)
        return self._callouts[1]

    def callout_at(self, point: QPointF) -> CardItem | None:
        return next((item for item, area in self.callouts() if area.contains(point * self.zoom)), None)

    @property
    def _has_callouts(self) -> bool:
        board = self.board
        return self.zoom < OVERVIEW_ZOOM and len(board.cards) - len(board.stack_of) + len(board.stacks) <= MOST_CALLOUTS

    def reveal(self, card_id: str) -> None:
        """Move the view only if the card can't be seen well."""
        area = self.card_area(card_id)
        if not self.visible_area().contains(area) or self.zoom < OVERVIEW_ZOOM:
            self.look_at(area.center(), max(self.zoom, DISTANT_ZOOM))

    def route_wires_in_sight(self) -> None:
        if (self.zoom >= OVERVIEW_ZOOM or self._has_callouts) and not self.board.route(
            self.visible_area(), self.routing_s
        ):
            self._routing.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.route_wires_in_sight()
        if self.zoom >= OVERVIEW_ZOOM:
            QGraphicsView.paintEvent(self, event)
            return
        with QPainter(self.viewport()) as painter:
            painter.setTransform(self.viewportTransform())
            area = self.mapToScene(event.rect().adjusted(-1, -1, 1, 1)).boundingRect()
            self.drawBackground(painter, area)
            self.board.paint_overview(painter, self._has_callouts)
            if callouts := self.callouts():
                paint_callouts(painter, callouts, self.zoom)

    def _report_selection(self, wire: str = "") -> None:
        selection = [key for key, item in self.board.cards.items() if item.isSelected()]
        for stack in self.board.stacks.values():
            members = self.board.ids_of(stack) if stack.isSelected() else []
            selection += [key for key in members if key in self._chosen] or members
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
