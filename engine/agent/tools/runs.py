"""Tools that run flows and read their records. None answers a question or an approval."""

from typing import Annotated, Any

from msgspec.structs import asdict, replace

from engine.agent.tool import Json, about, acts, reads
from engine.agent.tools.flows import FlowName, Offset
from engine.agent.truncate import bounded, page
from engine.api import Api, flows, runs
from engine.api.runs import NodeComparison, RunRequest
from engine.flow.operations import find_node
from engine.flow.values import check_size
from engine.line_diff import unified_diff
from engine.records.json_record import header_record, items_record, node_record
from engine.records.view import RunView

RunId = Annotated[str, about("The run's id.")]
Wait = Annotated[float, about("Seconds to wait for the end. The run goes on either way.", ge=0, le=900)]
_ONE_NODE = (
    "Only this node, by id or title: its params as they were, its inputs and outputs, and each loop item, failed "
    'ones first. "outer > inner" names a node inside a Run flow node.'
)
_REDO = (
    'Finished calls to make again, such as answers that a later node could not use: "NODE", or "NODE:3,7" for loop '
    "items. A failed run's `redo` lists them. They cost again."
)
_NODES_SHOWN = 60
_LINES_COMPARED = 2000
_STOP_WAIT_S = 5
_NEXT = {
    "running": "It is still running. Call flow_status with a wait.",
    "waiting": "It waits for the user, who answers in Clew or with `clew flow answer`. You can't answer for them.",
    **dict.fromkeys(("error", "cancelled", "interrupted"), "Once the cause is fixed, flow_resume finishes it."),
}
_NEXT_REDO = (
    "Earlier answers fed the failure, and flow_resume and flow_run reuse them. Fix the flow and call flow_resume, "
    "or pass it `redo` to ask again for just those."
)


@acts
def flow_run(
    api: Api,
    flow: FlowName,
    inputs: Annotated[
        dict[str, Any] | None, about("Values for input nodes, by title or id. For a file, a path.")
    ] = None,
    target_node: Annotated[str, about("Run only this node and what feeds it.")] = "",
    from_node: Annotated[str, about("Run this node and those after it anew, and reuse what feeds them.")] = "",
    fresh: Annotated[bool, about("Reuse no earlier result.")] = False,
    wait: Wait = 60,
    dry_run: Annotated[bool, about("Write, send, command and remember nothing. Models are still asked.")] = False,
    max_calls: Annotated[int | None, about("A lower limit on model calls than the flow's.")] = None,
) -> Json:
    """Run a saved flow and give its results. Its model and media nodes may cost money."""
    request = RunRequest(flow, check_size(inputs or {}), target_node or None, fresh, from_node or None)
    return _carry_out(api, replace(request, dry_run=dry_run, max_calls=max_calls), wait)


@reads
def flow_status(
    api: Api,
    run: RunId,
    wait: Wait = 0,
    node: Annotated[str, about(_ONE_NODE)] = "",
    offset: Offset = 0,
) -> Json:
    """Read a flow run's status and results. It also gives the state of each node."""
    view = _view_after(api, run, wait)
    if not node:
        return _report(api, view)
    part, node_id = _locate(view, node)
    record = node_record(part, node_id) | {"params": part.setup.flow.nodes[node_id].params}
    if not part.setup.loops[node_id]:
        return _heading(view) | {"nodes": {node_id: record | {"inputs": part.inputs(node_id)}}}
    del record["outputs"]
    items = sorted(items_record(part, node_id), key=lambda item: item["status"] != "error")
    return (
        _heading(view) | {"nodes": {node_id: bounded(record, 4000)}} | page("items", items, offset, lambda item: item)
    )


@acts
def flow_resume(
    api: Api,
    run: RunId,
    wait: Wait = 60,
    redo: Annotated[list[str] | None, about(_REDO)] = None,
) -> Json:
    """Finish a failed, stopped or interrupted run of a flow. It uses the flow as it is saved now, and calls that ended
    are not made again. A schedule's run then delivers its result. If a call's outcome is unknown it is refused: the
    user decides that, with `clew flow resume`."""
    return _carry_out(api, RunRequest(resume=run, redo=redo or []), wait)


@acts
def flow_stop(api: Api, run: RunId) -> Json:
    """Stop a flow run that is under way. One that waits for the user's answer is theirs to stop."""
    runs.stop(api, run)
    return _heading(_view_after(api, run, _STOP_WAIT_S))


@reads
def flow_runs(api: Api, flow: Annotated[str, about("Only this flow's, by id or name.")] = "") -> Json:
    """List recent flow runs, newest first. It has those of every origin, and all that wait or can be resumed."""
    flow_id = flows.get(api, flow).id if flow else None
    return page("runs", runs.listed(api, flow_id), 0, header_record)


@reads
def flow_compare(api: Api, before: RunId, after: RunId, offset: Offset = 0) -> Json:
    """Compare two runs of a flow, node by node. Each that differs gets a diff of its status, settings and outputs."""

    def describe(change: NodeComparison) -> Json:
        old, new = (text.splitlines()[:_LINES_COMPARED] for text in (change.before, change.after))
        diff = "\n".join(unified_diff(old, new)) or "They differ in what is not shown."
        return {"node": change.node, "title": change.title, "diff": diff}

    changed = [node for node in runs.compare(api, before, after) if not node.same]
    return page("changed", changed, offset, describe)


def _locate(view: RunView, reference: str) -> tuple[RunView, str]:
    nodes = {key: view.setup.flow.nodes[key] for key in view.nodes}
    outer, _, inner = reference.partition(" > ")
    for key, part in view.inner.items():
        if inner and outer in (key, nodes[key].title):
            return _locate(part, inner)
    return view, find_node(nodes, reference).id


def _carry_out(api: Api, request: RunRequest, wait: float) -> Json:
    return _report(api, _view_after(api, runs.start_detached(api, request).id, wait))


def _view_after(api: Api, run_id: str, seconds: float) -> RunView:
    """The run once it has ended or needs a person, or as it is after that long."""
    runs.wait(api, run_id, seconds)
    return RunView.of(runs.read(api, run_id))


def _heading(view: RunView) -> Json:
    """Without a failure there is no `error` key, since Hermes and Taskreel judge a result by it."""
    heading = header_record(view.header) | view.spent() | {"next": _next_step(view)}
    return {name: value for name, value in heading.items() if value is not None}


def _next_step(view: RunView) -> str | None:
    if view.header.error.startswith(runs.LIMIT_REACHED):
        return "Only the user can let it spend more, with `clew flow resume`. Tell them; do not start it anew."
    if view.header.error.startswith(runs.BUDGET_USED):
        return "Only the user can let it spend more. Tell them; do not start it anew, or a copy of it."
    if view.header.wakes_at and not view.questions():
        return "It waits until `wakes_at`, and then goes on by itself."
    return _NEXT.get(view.header.status)


def _report(api: Api, view: RunView) -> Json:
    """The results get most of the room. Of many nodes, those that failed come first."""
    shown = list(view.nodes)
    if len(shown) > _NODES_SHOWN:
        shown = sorted(shown, key=lambda key: view.status(key) not in ("error", "waiting", "running"))[:_NODES_SHOWN]
    nodes = {}
    for node_id in shown:
        record = {name: fact for name, fact in node_record(view, node_id).items() if fact not in (None, "")}
        nodes[node_id] = record | {"outputs": bounded(record["outputs"], 8000 // len(shown))}
    report = _heading(view) | {"results": bounded(view.results(), 14_000), "nodes": bounded(nodes, 15_000)}
    if view.has_failures and (unusable := runs.unusable(api, view.header.id)) and unusable.are_answers:
        report["redo"] = unusable.redo if sum(map(len, unusable.redo)) < 2000 else unusable.shortcut
        report["next"] = _NEXT_REDO
    if withheld := view.withheld():
        report["would"] = bounded([asdict(step) for step in withheld], 6000)
    if pinned := view.pinned_titles():
        report["pinned_not_run"] = pinned[:10]
    if questions := view.questions():
        report["questions"] = [question.title for question in questions[:10]]
    return report | ({"nodes_left_out": len(view.nodes) - len(shown)} if len(shown) < len(view.nodes) else {})
