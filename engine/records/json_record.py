"""A run, a node and a node's items as the JSON that the command line and the agent tools give."""

from typing import Any

from msgspec.structs import asdict

from engine.records.header import RunHeader
from engine.records.repeated_values import without_repeats
from engine.records.steps import ItemPath, Question, facts_without, item_number
from engine.records.view import FACTS_NOT_SHOWN, RunView
from engine.storage.files import utc_stamp

_OF_ITEMS_ONLY = ("prompt", "system")


def run_record(view: RunView) -> dict[str, Any]:
    questions = [_question_record(question) for question in view.questions()]
    asking = {"questions": questions} if questions else {}
    nodes = {node_id: node_record(view, node_id) for node_id in view.nodes}
    dry = {"would": [asdict(step) for step in view.withheld()]} if view.setup.options.dry_run else {}
    return header_record(view.header) | view.spent() | asking | dry | {"nodes": nodes}


def node_record(view: RunView, node_id: str) -> dict[str, Any]:
    node, source = view.nodes[node_id], view.setup.flow.nodes[node_id]
    record = {
        "status": view.status(node_id),
        "type": source.type,
        "title": source.title,
        "ms": round((node.last - node.first) * 1000, 4),
        "outputs": view.outputs(node_id),
        "error": None,
    }
    if view.setup.loops[node_id]:
        counts = {name: node.counts[name] for name in ("done", "cached", "skipped", "error")}
        _, total = view.items(node_id)
        record["items"] = {"total": total, **counts}
    if inner := view.inner.get(node_id):
        record["nodes"] = {key: node_record(inner, key) for key in inner.nodes}
    return record | {name: fact for name, fact in view.facts(node_id).items() if name not in _OF_ITEMS_ONLY}


def items_record(view: RunView, node_id: str) -> list[dict[str, Any]]:
    """One node in full: an entry for each loop item, or just one."""
    records: dict[ItemPath, dict[str, Any]] = {
        item: {"item": item_number(item), "status": step.status, "ms": round((step.ended - step.started) * 1000, 4)}
        | {"inputs": view.inputs(node_id, item), "outputs": step.outputs or {}}
        | dict(facts_without(step.facts or {}, FACTS_NOT_SHOWN))
        for item, step in sorted(view.nodes[node_id].steps.items())
    }
    for side in ("inputs", "outputs"):
        for port in {port for record in records.values() for port in record[side]}:
            values = {item: record[side][port] for item, record in records.items() if port in record[side]}
            for item, value in without_repeats(values).items():
                records[item][side] = records[item][side] | {port: value}
    return list(records.values())


def _question_record(question: Question) -> dict[str, Any]:
    record = asdict(question)
    if question.kind != "ask":
        del record["value"]
    if expires_at := record.pop("expires_at"):
        record["expires_at"] = utc_stamp(expires_at)
    return record


def header_record(header: RunHeader) -> dict[str, Any]:
    """The header as the command line and the agent tools give it."""
    fields = {
        name: getattr(header, name)
        for name in ("id", "status", "ms", "flow_id", "flow_name", "flow_revision", "origin", "attempt")
    }
    sometimes = {
        "dry_run": header.dry_run,
        "wakes_at": header.wakes_at and utc_stamp(header.wakes_at),
        "warning": header.warning,
    }
    fields |= {name: value for name, value in sometimes.items() if value}
    return fields | {
        "started_at": utc_stamp(header.started),
        "error": header.error or None,
        "job": header.job or None,
        "undelivered": list(header.unsent),
    }
