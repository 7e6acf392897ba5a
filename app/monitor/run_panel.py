"""One run: its graph lighting up, its timeline, and its results as they arrive."""

import itertools
from collections.abc import Iterable

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter

from app.monitor.lines import Line, StatusLines, titled
from app.monitor.lit_canvas import LitCanvas
from app.monitor.run_feed import RunFeed
from app.runs.flow_cards import cards_of, frames_of, state_of, wires_of
from app.runs.results import open_result
from app.text.words import brief, duration, engine_time
from app.viewer.card_clips import CardClips
from app.viewer.thumbnails import Thumbnails
from engine.api import Api
from engine.records.card_results import results_of
from engine.records.timeline import timeline
from engine.records.view import RunView
from widgets.canvas import Card, GroupFrame, Wire
from widgets.parts import frame, row
from widgets.theme import Space

_RESULTS_LISTED = 30
_TICK_MS = 120
_CARDS_AT_A_TIME, _BETWEEN_TURNS_MS = 15, 4
_MOST_ZOOM, _LEAST_READABLE_ZOOM, _MARGIN = 1.7, 0.4, 32
_FEW_NODES, _MOST_SHOWN_WHOLE = 8, 40
# Below these heights, the lists would leave a graph of few nodes, or one of more, too little room.
_LISTS_WITH_FEW, _LISTS_WITH_MORE = 400, 800


class RunPanel(QSplitter):
    question_picked = Signal(str)
    """The id of a node that waits."""
    ticked = Signal()
    failed = Signal(str)

    def __init__(self, api: Api, feed: RunFeed) -> None:
        super().__init__(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        self._api, self._feed = api, feed
        self.canvas = LitCanvas("Run")
        self.timeline = StatusLines("Nodes", "No node has started yet.")
        self.results = StatusLines("Results", "Results appear here as they arrive.", detailed=True)
        lists = row(margins=(Space.M, Space.S), spacing=Space.L)
        lists.addLayout(titled("Nodes · solid bars are the critical path", self.timeline), 6)
        lists.addLayout(titled("Results", self.results), 5)
        self.addWidget(self.canvas)
        self._lists = frame(lists)
        self.addWidget(self._lists)
        self._wants_lists: bool | None = None
        """None until the user says."""
        self.setSizes([600, 400])
        self._is_divided_by_user = False
        self.splitterMoved.connect(lambda: setattr(self, "_is_divided_by_user", True))
        self._steering = self._user_steers = False
        """Who is moving the view: this panel just now, or the user since the last fit."""
        self._results: dict[str, Line | None] = {}
        self._cards: list[Card] = []
        self._wires: list[Wire] = []
        self._frames: list[GroupFrame] = []
        self._placed = True
        """Every card is on the canvas."""
        self._thumbnails = Thumbnails(self, api)
        CardClips(self.canvas, api, self.failed.emit)
        self._thumbnails.arrived.connect(lambda keys: self._advance(keys & self.canvas.board.cards.keys()))
        self._stale: dict[str, None] = {}
        """The cards whose state is still to be drawn, in order."""
        self._drawing = QTimer(self, singleShot=True, interval=_BETWEEN_TURNS_MS)
        self._drawing.timeout.connect(self._draw_some)
        self._clock = QTimer(self, singleShot=True, interval=_TICK_MS)
        self._clock.timeout.connect(self._tick)
        feed.opened.connect(self._open)
        feed.advanced.connect(self._advance)
        self.canvas.view_changed.connect(self._view_moved)
        self.canvas.clicked.connect(self._clicked)
        self.canvas.activated.connect(self._show_result)
        self.canvas.viewport().installEventFilter(self)
        self.timeline.picked.connect(self._reveal)
        self.results.picked.connect(self._show_result)

    def fit(self) -> None:
        """Show the whole graph, and keep the view on the run, until the user moves it."""
        self._user_steers = False
        self._steer()

    def toggle_lists(self) -> None:
        self._wants_lists = self._lists.isHidden()
        self._fit_lists()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_lists()

    def _fit_lists(self) -> None:
        graph = self._feed.graph
        needed = _LISTS_WITH_MORE if graph and len(graph.vertices) > _FEW_NODES else _LISTS_WITH_FEW
        self._lists.setVisible(self.height() >= needed if self._wants_lists is None else self._wants_lists)
        self.refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._steer()
        return False

    def _open(self) -> None:
        graph, self._results = self._feed.graph, {}
        self._fit_lists()
        if not self._is_divided_by_user:
            self.setSizes([760, 240] if graph and len(graph.vertices) > _FEW_NODES else [650, 350])
        room = (max(self.canvas.width(), 640) - _MARGIN, max(self.canvas.height(), 400) - _MARGIN)
        # The flow's faults today say nothing about a run that has been.
        self._cards = [replace(card, problem="") for card in cards_of(graph, room=room)] if graph else []
        self._wires, self._placed = wires_of(graph) if graph else [], False
        self._frames = frames_of(graph) if graph else []
        self._stale = dict.fromkeys(card.id for card in self._cards)
        self._user_steers &= self.canvas.board.cards.keys() == self._stale.keys()
        self._clock.stop()
        self._drawing.start()

    def _advance(self, changed: Iterable[str]) -> None:
        self._stale |= dict.fromkeys(changed)
        # While a large graph is being drawn, its next turn takes these too.
        if not self._drawing.isActive():
            self._draw_some()

    def _draw_some(self) -> None:
        """A large graph is drawn over several turns of the event loop."""
        view = self._feed.view
        if not self._placed:
            missing = [card.id for card in self._cards if card.id not in self.canvas.board.cards]
            later = set(missing[_CARDS_AT_A_TIME:])
            cards = [card for card in self._cards if card.id not in later]
            self.canvas.show_graph(cards, self._wires, [] if later else self._frames)
            self._placed = not later
            # Painting a part of the graph would route its wires, which the cards still to come undo.
            self.canvas.viewport().setUpdatesEnabled(self._placed or not view)
        if view and self._placed:
            states = {key: state_of(view, key) for key in itertools.islice(self._stale, _CARDS_AT_A_TIME)}
            self.canvas.show_states(self._thumbnails.dress(view, states))
            for key in states:
                del self._stale[key]
                self._results.pop(key, None)
            if not (view.running and self._clock.isActive()) and (view.running or not self._stale):
                self._tick()
        self._steer()
        if view and (self._stale or not self._placed):
            self._drawing.start()

    def _list_results(self, view: RunView) -> None:
        def line(key: str) -> Line | None:
            if key not in self._results:
                self._results[key] = self._result(view, key)
            return self._results[key]

        latest = sorted((key for key, node in view.nodes.items() if node.steps), key=lambda key: view.nodes[key].last)
        self.results.set_lines([found for key in reversed(latest[-_RESULTS_LISTED:]) if (found := line(key))])

    def _result(self, view: RunView, key: str) -> Line | None:
        status, (rows, total) = view.status(key), results_of(view, key, 3)
        # Where a node gives its result both as data and in words, the words read better.
        if worded := [result for result in rows if result.key == "port:text"]:
            rows, total = worded, 1
        text = " · ".join(brief(result.value) for result in rows)
        # A node's error is on its card.
        if not text or status in ("skipped", "error"):
            return None
        return Line(key, status, self._title(key), f"{total:,} results" if total > 1 else "", text)

    def _tick(self) -> None:
        if view := self._feed.view:
            stretches = timeline(view, engine_time() - view.header.attempt_started if view.running else 0)
            whole = max((stretch.end for stretch in stretches), default=0) or 1
            lines = [
                Line(
                    part.node,
                    part.status,
                    self._title(part.node),
                    duration(part.end - part.start),
                    bar=(part.start / whole, part.end / whole),
                    strong=part.critical,
                )
                for part in stretches
            ]
            self.timeline.set_lines(lines, to_end=view.running)
            self._list_results(view)
            if view.running:
                self._clock.start()
            self.ticked.emit()

    def _steer(self) -> None:
        """Show the whole graph as large as fits. If that could not be read, show where the work is."""
        view, board = self._feed.view, self.canvas.board
        if self._user_steers or not view or not board.cards:
            return
        area, room = self.canvas.extent(), self.canvas.viewport().size()
        zoom = min(_MOST_ZOOM, (room.width() - _MARGIN) / area.width(), (room.height() - _MARGIN) / area.height())
        if zoom < _LEAST_READABLE_ZOOM and len(board.cards) > _MOST_SHOWN_WHOLE:
            busy = (key for key, node in view.nodes.items() if node.counts["error"] or (view.running and node.active))
            if (key := next(busy, "")) in board.cards:
                area, zoom = board.cards[key].area, _LEAST_READABLE_ZOOM * 2
        self._steering = True
        self.canvas.look_at(area.center(), zoom)
        self._steering = False

    def _view_moved(self) -> None:
        self._user_steers |= not self._steering

    def _title(self, key: str) -> str:
        graph = self._feed.graph
        return graph.vertices[key].title if graph and key in graph.vertices else key

    def _reveal(self, key: str) -> None:
        if key in self.canvas.board.cards:
            self.canvas.select([key])
            self.canvas.reveal(key)

    def _clicked(self, key: str, part: str) -> None:
        if part:
            self._show_result(key, part)

    def _show_result(self, key: str, part: str = "more") -> None:
        view = self._feed.view
        if view and key in view.nodes:
            if view.questions(key):
                self.question_picked.emit(key)
            else:
                open_result(self.canvas, self._api, view, key, part)
