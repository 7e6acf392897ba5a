"""What the engine holds in memory while a front end shows data: runs, tries, and the values that it pages through."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile
from engine.api.runs.attempts import OwnAttempt, RunAttempts
from engine.errors import ClewError, NotFound
from engine.flow.graph import Graph
from engine.records.paging import PagedValue
from engine.records.steps import ItemPath
from engine.records.view import RunUpdate, RunView
from engine.run.at_hand import FlowData, TriedStep
from engine.storage.files import new_id

_RUNS_CONSULTED = 5
_VIEWS_KEPT = 6
_SHOWINGS_KEPT = 8
_GRAPHS_KEPT = 2
_TRIES_KEPT = 200


class FlowNotHeld(NotFound):
    """The caller is to send the flow again."""


class HeldTry(Struct, frozen=True):
    attempt: OwnAttempt
    items: list[Any]
    after: tuple[str, int] | None
    """The flow's latest run and attempt at the time. A newer one takes the try's place."""


class HeldRuns:
    """The runs that were looked at last, whole and not masked, so that selecting a node reads no file."""

    def __init__(self, profile: OpenProfile) -> None:
        self._profile = profile
        self._attempts = profile.part(RunAttempts)
        self._lock = threading.RLock()
        self._views: dict[str, RunView | RunUpdate] = {}
        self._graphs: dict[str, Graph] = {}
        self._tries: dict[tuple[str, str, ItemPath], HeldTry] = {}

    def offer(self, update: RunUpdate) -> None:
        """Keep a run that has just been read from its beginning."""
        with self._lock:
            self._keep(update.header.id, update)

    @contextmanager
    def run(self, run_id: str) -> Iterator[RunView]:
        """Nothing is folded into the view while it is in use."""
        with self._lock:
            yield self._view(run_id)

    @contextmanager
    def flow_data(self, graph: Graph) -> Iterator[FlowData]:
        """Earlier runs fill in for the parts that later ones left out."""
        workspace, flow_id = self._profile.workspace, graph.flow.id
        headers = workspace.runs.recent(flow_id, _RUNS_CONSULTED)
        with self._lock:
            views: list[RunView] = []
            for header in headers:
                # A damaged record only means that less is at hand.
                with suppress(ClewError):
                    views.append(self._view(header.id))
                if views and not views[-1].setup.options.is_partial:
                    break
            latest = (headers[0].id, headers[0].attempt) if headers else None
            self._tries = {key: one for key, one in self._tries.items() if key[0] != flow_id or one.after == latest}
            tries = {
                (node_id, item): TriedStep(_view_of(one.attempt), one.items)
                for (of_flow, node_id, item), one in self._tries.items()
                if of_flow == flow_id and one.attempt.ended.is_set()
            }
            yield FlowData(graph, workspace.catalog, views, tries)

    def graph(self, edition: str, make: Callable[[], Graph] | None) -> Graph:
        """The flow that a front end sent last, which it need not send again while its edition is the same."""
        if make:
            self._graphs = dict([*self._graphs.items(), (edition, graph := make())][-_GRAPHS_KEPT:])
            return graph
        if (held := self._graphs.get(edition)) is None:
            raise FlowNotHeld("The engine does not hold that flow.")
        return held

    def add_try(self, flow_id: str, node_id: str, item: ItemPath, attempt: OwnAttempt, items: list[Any]) -> None:
        latest = [(header.id, header.attempt) for header in self._profile.workspace.runs.recent(flow_id, 1)]
        with self._lock:
            self._tries.pop((flow_id, node_id, item), None)
            self._tries[flow_id, node_id, item] = HeldTry(attempt, items, latest[0] if latest else None)
            self._tries = dict(list(self._tries.items())[-_TRIES_KEPT:])

    def latest_try(self, flow_id: str, node_id: str) -> RunView | None:
        """Of a node outside loops."""
        tried = self._tries.get((flow_id, node_id, ()))
        return _view_of(tried.attempt) if tried else None

    def forget_tries(self, flow_id: str, node_id: str) -> None:
        with self._lock:
            self._tries = {key: one for key, one in self._tries.items() if key[:2] != (flow_id, node_id)}

    def _view(self, run_id: str) -> RunView:
        held = self._views.get(run_id) or self._attempts.read(run_id)
        view = RunView.of(held) if isinstance(held, RunUpdate) else held
        header = self._attempts.header(run_id)
        if header.status == "running" or header != view.header:
            view.fold(self._attempts.read(run_id, view.cursor))
        self._keep(run_id, view)
        return view

    def _keep(self, run_id: str, held: RunView | RunUpdate) -> None:
        """Only the runs of one flow, and one other."""
        flow_id = held.header.flow_id
        self._views.pop(run_id, None)
        others = [key for key, one in self._views.items() if one.header.flow_id != flow_id]
        for key in others[:-1]:
            del self._views[key]
        self._views = dict([*self._views.items(), (run_id, held)][-_VIEWS_KEPT:])


class HeldValues:
    """The values of the last few things shown, each under a handle."""

    def __init__(self, profile: OpenProfile) -> None:
        self._lock = threading.Lock()
        self._showings: deque[dict[str, tuple[str, PagedValue]]] = deque(maxlen=_SHOWINGS_KEPT)
        self._opened: deque[dict[str, tuple[str, PagedValue]]] = deque(maxlen=2 * _SHOWINGS_KEPT)

    def hold(self, values: list[tuple[Any, str]]) -> list[tuple[str, PagedValue]]:
        """Takes each value with its node's title. One that is held already keeps its handle."""
        with self._lock:
            known = {
                (id(paged.value), title): (handle, paged)
                for showing in self._showings
                for handle, (title, paged) in showing.items()
            }
            held = [
                known.get((id(value), title)) or (new_id("v", 16), PagedValue.of_output(value, title))
                for value, title in values
            ]
            pairs = zip(held, values, strict=True)
            self._showings.append({handle: (title, paged) for (handle, paged), (_, title) in pairs})
        return held

    def hold_open(self, values: list[PagedValue]) -> list[str]:
        """For a window or a form, which stays open while the user selects other things."""
        showing = {new_id("v", 16): ("", paged) for paged in values}
        with self._lock:
            self._opened.append(showing)
        return list(showing)

    def get(self, handle: str) -> PagedValue:
        with self._lock:
            for showings in (self._showings, self._opened):
                for showing in showings:
                    if handle in showing:
                        showings.remove(showing)
                        showings.append(showing)
                        return showing[handle][1]
        raise NotFound("That value is no longer at hand. Select its node, or open it, again.")


def held_runs(context: Context) -> HeldRuns:
    return context.profile.part(HeldRuns)


def held_values(context: Context) -> HeldValues:
    return context.profile.part(HeldValues)


def _view_of(attempt: OwnAttempt) -> RunView:
    steps = [step for batch in attempt.batches for step in batch]
    return RunView.of(RunUpdate(attempt.run.header, attempt.run.setup, steps, 0))
