"""Lists of runs, and what one run or one of its nodes did."""

from typing import Any

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.runs.attempts import attempts_of
from engine.errors import NotFound
from engine.flow.operations import find_node
from engine.flow.values import to_text
from engine.records.compare import NodeComparison, compare_runs
from engine.records.header import RunHeader
from engine.records.json_record import items_record, run_record
from engine.records.masking import record_for_program
from engine.records.view import RunView, WithheldStep
from engine.run.redo import UnusableResults, unusable_results
from engine.storage.redact import redact_value, without_secrets


class NodeReport(Struct, frozen=True):
    """How one node of a run ended."""

    title: str
    status: str
    ms: float
    error: str
    note: str
    model: str
    printed: str = ""


class RunResult(Struct, frozen=True):
    """One of the results that a run reached, as text."""

    title: str
    text: str


class RunReport(Struct, frozen=True):
    """A run for people to read."""

    header: RunHeader
    nodes: list[NodeReport]
    results: list[RunResult]
    unusable: UnusableResults | None
    a_node_failed: bool
    withheld: list[WithheldStep] = []
    """What a dry run would have done."""
    asks: bool = False
    """It waits for an answer."""


@query()
def listed(context: Context, flow_id: str | None = None) -> list[RunHeader]:
    """The recent runs, and every other that runs, waits, can be resumed or is undelivered. Newest first."""
    return context.workspace.runs.listed(flow_id)


@query()
def recent(context: Context, flow_id: str, limit: int) -> list[RunHeader]:
    """A flow's or a routine's latest runs, newest first."""
    return context.workspace.runs.recent(flow_id, limit)


@query()
def header(context: Context, run_id: str) -> RunHeader:
    """A run's status and times."""
    return attempts_of(context).header(run_id)


@query(masks_itself=True)
def record(context: Context, run_id: str) -> dict[str, Any]:
    """A run as one JSON document, with each node's outputs."""
    view = attempts_of(context).view(run_id)
    document = run_record(view)
    if view.has_failures and (found := unusable_results(view)):
        document |= {"redo": found.redo, "advice": found.advice(run_id)}
    is_for_program = context.actor.masking_in_force == "result"
    return record_for_program(document) if is_for_program else masked(document, context.actor)


@query(masks_itself=True)
def report(context: Context, run_id: str, every_node: bool = False) -> RunReport:
    """A run's results, and its nodes: all, or those that failed or left a note."""
    view, actor = attempts_of(context).view(run_id), context.actor
    nodes = [_node_report(view, key) for key, node in view.nodes.items() if every_node or node.has_facts]
    if not every_node:
        nodes = [node for node in nodes if node.status == "error" or node.note or node.printed]
    results = [
        RunResult(masked(view.setup.title(node_id), actor), _result_text(context, view, node_id))
        for node_id in view.result_nodes()
    ]
    return RunReport(
        masked(view.header, actor),
        masked(nodes, actor),
        results,
        masked(unusable_results(view), actor) if view.has_failures else None,
        any(node.first_error for node in view.nodes.values()),
        masked(view.withheld(), actor),
        bool(view.questions()),
    )


@query(masks_itself=True)
def inspect(context: Context, run_id: str, node: str) -> list[dict[str, Any]]:
    """One node of a run as JSON: its inputs, outputs and timing, for each loop item."""
    view = attempts_of(context).view(run_id)
    found = find_node(view.setup.flow.nodes, node)
    if found.id not in view.nodes:
        raise NotFound(f"{node} was not part of that run.")
    # Beside its title, the values of a node that is titled Password are masked however short they are.
    items = masked([item | {"title": found.title} for item in items_record(view, found.id)], context.actor)
    return [{name: value for name, value in item.items() if name != "title"} for item in items]


@query(masks_itself=True)
def compare(context: Context, before: str, after: str) -> list[NodeComparison]:
    """Two runs, node by node. Always masked."""
    attempts = attempts_of(context)
    return compare_runs(attempts.view(before), attempts.view(after))


@query()
def unusable(context: Context, run_id: str) -> UnusableResults | None:
    """The finished calls whose results led to the run's failures, for `resume` to redo."""
    return unusable_results(attempts_of(context).view(run_id))


def _node_report(view: RunView, node_id: str) -> NodeReport:
    node, facts = view.nodes[node_id], view.facts(node_id)
    texts = (str(facts.get(name) or "") for name in ("error", "note", "model", "printed"))
    return NodeReport(view.setup.title(node_id), view.status(node_id), (node.last - node.first) * 1000, *texts)


def _result_text(context: Context, view: RunView, node_id: str) -> str:
    outputs, masking = view.outputs(node_id), context.actor.masking_in_force
    if masking == "screen":
        outputs = redact_value({"title": view.setup.flow.nodes[node_id].title, "outputs": outputs})["outputs"]
    text = to_text(outputs["text"] if "text" in outputs else next(iter(outputs.values()), None))
    return without_secrets(text) if masking == "result" else text
