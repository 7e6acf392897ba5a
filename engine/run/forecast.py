"""How many tool and model calls a run will make, and how many of them it has paid for before."""

from collections import Counter
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, Refused
from engine.flow.changes import changes_between
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.flow.wording import count
from engine.nodes.services import Services
from engine.records.options import RunOptions
from engine.records.steps import outer_id
from engine.records.store import RunSetup, RunStore
from engine.run.cache import Cache
from engine.run.last_calls import LastCalls, last_calls
from engine.run.pins import holds_result_of
from engine.run.plan import make_plan
from engine.run.rehearsal import Rehearsal
from engine.run.reuse import ResultFinder
from engine.run.runner import Run
from engine.run.selection import choose, is_pinned
from engine.run.tasks import all_tasks

MAX_REPEATS_UNASKED = 20
_RUNS_CONSULTED = 5
_BUDGET_S = 10
_BUILDING = RunOptions()


class Forecast(Struct, frozen=True):
    """What the next run of a flow will call."""

    calls: int = 0
    """Tool and model calls, with each loop item, and without what the cache will serve."""
    at_least: bool = False
    """There may be more: a list or a branch depends on a call that is still to be made."""
    likely_calls: int = 0
    """How many there will be if those calls give what they gave last time."""
    repeats: int = 0
    """Of the likely calls, those that take the place of a result that the flow already has."""
    calls_by_node: dict[str, int] = {}
    """For each node that will or may make calls, itself or in the flow that it runs."""
    stale: list[str] = []
    """Nodes whose last result no longer follows from the flow as it is now."""
    problem: str | None = None
    """A failure that is certain already."""

    @property
    def in_words(self) -> str:
        if self.at_least and not self.calls:
            return "may make calls"
        return f"{'at least ' if self.at_least else ''}{count(self.calls, 'call')}"


class RepeatsPaidCalls(Refused):
    """A person is to be asked before the run starts."""

    code = "repeats_paid_calls"

    def __init__(self, foreseen: Forecast) -> None:
        number = f"{'about ' if foreseen.at_least else ''}{foreseen.repeats:,}"
        super().__init__(f"This run repeats {number} calls that you have paid for.")


def forecast_flow(services: Services, store: RunStore, cache: Cache, graph: Graph) -> Forecast:
    """Of a plain Run. It makes no call, starts no Hermes and writes nothing."""
    try:
        plan = make_plan(graph, _BUILDING, services)
    except InvalidInput as error:
        return Forecast(stale=_stale_nodes(store, graph, None), problem=str(error))
    return _forecast(Run(plan, services, store, cache), graph)


def refuse_costly_repeat(run: Run) -> None:
    """For a front end with a person to ask. Raises if edits would repeat more than `MAX_REPEATS_UNASKED` calls."""
    if not run.plan.top.paid or run.setup.options.unattended:
        return
    last = last_calls(run.store, run.plan, _RUNS_CONSULTED)
    if run.earlier.calls or sum(last.results.values()) > MAX_REPEATS_UNASKED:
        foreseen = _forecast(run, run.services.catalog.graph(run.setup.flow), last)
        if foreseen.repeats > MAX_REPEATS_UNASKED:
            raise RepeatsPaidCalls(foreseen)


def _forecast(run: Run, graph: Graph, last: LastCalls | None = None) -> Forecast:
    stale = _stale_nodes(run.store, graph, run.setup)
    if not run.plan.top.paid:
        return Forecast(stale=stale)
    last = last or last_calls(run.store, run.plan, _RUNS_CONSULTED)
    likely = certain = Rehearsal(run, guesses=last)
    likely.play(_BUDGET_S)
    if likely.guessed:
        certain = Rehearsal(run, expected=likely.calls)
        certain.play(_BUDGET_S)
    by_node = Counter(outer_id(node_id) for node_id, _ in certain.calls)
    calling = by_node.keys() | map(outer_id, certain.may_call)
    return Forecast(
        calls=len(certain.calls),
        at_least=bool(certain.may_call),
        likely_calls=max(len(likely.calls), len(certain.calls)),
        repeats=_repeats(run, likely, last, set(stale)),
        calls_by_node={key: by_node[key] for key in graph.order if key in calling},
        stale=stale,
        problem=certain.first_error or None,
    )


def _repeats(run: Run, likely: Rehearsal, last: LastCalls, stale: set[str]) -> int:
    """Leaves out what every run makes again, and what the user asked to have made again."""
    finder, repeats = ResultFinder(run.cache, run.plan), 0
    calls = Counter(node_id for node_id, _ in likely.calls)
    for task in all_tasks(run.plan.top):
        if task.node_id not in calls or not task.kind.perform:
            continue
        if run.header.attempt > 1:
            items = run.earlier.calls.get(task.node_id, {}).values()
            had = sum(any(call.succeeded for call in item.values()) for item in items)
        else:
            lasts = task.kind.reuse == "always" or outer_id(task.node_id) in stale
            had = last.results.get(task.node_id, 0) if lasts and finder.may_serve(task) else 0
        repeats += max(0, min(calls[task.node_id], had - likely.served[task.node_id]))
    return repeats


def _stale_nodes(store: RunStore, graph: Graph, planned: RunSetup | None) -> list[str]:
    """Judged from the last run. `planned` has the sub-flows as they are now."""
    with suppress(ClewError):
        for header in store.recent(graph.flow.id, 1):
            before = store.setup(header.id)
            edited = _edited(before.flow, graph.flow)
            subflows = planned.inner if planned else {}
            for key, inner in subflows.items():
                if key in before.inner and any(map(_edited, before.inner[key].flows(), inner.flows())):
                    edited.add(key)
            pinned = {key for key, vertex in graph.vertices.items() if is_pinned(vertex, _BUILDING)}
            if edited & pinned:
                view = store.view(header.id)
                edited -= {key for key in pinned if holds_result_of(graph.flow.nodes[key].pin or {}, view, key)}
            return _spread(graph, edited, pinned)
    return []


def _spread(graph: Graph, edited: set[str], pinned: set[str]) -> list[str]:
    chosen, _ = choose(graph, _BUILDING)
    stale: dict[str, None] = {}
    for key in graph.order:
        vertex = graph.vertices[key]
        follows = key not in pinned and any(edge.source in stale for edge in vertex.incoming)
        if key in chosen and vertex.spec.role != "note" and (key in edited or follows):
            stale[key] = None
    return list(stale)


def _edited(before: Flow, after: Flow) -> set[str]:
    changes = changes_between(_untitled(before), _untitled(after))
    return {*changes.added, *changes.changed}


def _untitled(flow: Flow) -> Flow:
    return replace(flow, nodes={key: replace(node, title="") for key, node in flow.nodes.items()})
