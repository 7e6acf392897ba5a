"""Draws flows and their runs as cards. The editor, past runs, the monitor and routines share this."""

import itertools
import time
from collections import Counter, defaultdict
from typing import Any

from app.text.clock import clock_time
from app.text.words import brief, count, duration, engine_time
from engine.api.masking import redact
from engine.flow.card_size import CARD_WIDTH, CardPlace, card_height, heights_in_place
from engine.flow.graph import Graph, Issue, Vertex
from engine.flow.groups import GROUP_COLOURS, groups_of
from engine.flow.layout import arrange, loop_bodies
from engine.flow.making_room import places_expanded, places_of
from engine.flow.model import Edge
from engine.flow.ports import AFTER, Port
from engine.flow.setting import Setting
from engine.flow.spec import ERROR_PORT, NodeSpec, Specs
from engine.flow.tools import TOOL_PREFIX
from engine.flow.values import is_empty, to_json
from engine.records.card_results import results_of
from engine.records.steps import Question
from engine.records.view import RunView
from widgets.canvas import Card, CardState, GroupFrame, Pin, Row, Wire
from widgets.prose import with_quotes

_CATEGORY_TONES = {
    "Inputs": "green",
    "Triggers": "green",
    "Text": "blue",
    "Lists": "teal",
    "JSON": "orange",
    "Logic": "warn",
    "Models": "purple",
    "Web": "blue",
    "Media": "pink",
    "Files": "orange",
    "Memory": "pink",
    "Output": "accent",
    "Unknown": "bad",
}
_GROUP_TONES = {"violet": "accent", "yellow": "warn", "grey": "muted"}
"""For the colours of groups that are not tones themselves."""
_READABLE_ZOOM = 0.4
_MOST_REARRANGED = 60
_LABELS = {"error": "Failed", "cancelled": "Stopped", "waiting": "Waits for you"}
ENDINGS = {
    "done": "Done",
    "error": "Failed",
    "cancelled": "Stopped",
    "interrupted": "Interrupted",
    "waiting": "Waiting",
}
_LABELS_BY_FACT = {
    "pinned": "Pinned",
    "bypassed": "Bypassed",
    "routed": "Error, routed",
    "would": "Dry run",
    "limit": "At the limit",
}


def tone_of(spec: NodeSpec) -> str:
    return _CATEGORY_TONES.get(spec.category, "teal")


def tone_of_colour(colour: str) -> str:
    return _GROUP_TONES.get(colour, colour) if colour in GROUP_COLOURS else "accent"


def cards_of(graph: Graph, collapsing: bool = False, room: tuple[float, float] | None = None) -> list[Card]:
    """A card for each node. The editor holds its flow unmasked, so their texts are masked here.

    Without `collapsing` they stand as with every group expanded. A flow that could not be read in a view of the size
    `room` is laid out for it.
    """
    issues = defaultdict(list)
    for issue in graph.issues:
        issues[issue.node].append(issue)
    collapsed = [group for group in groups_of(graph.flow) if group.collapsed]
    places = places_of(graph) if collapsing else places_expanded(graph, collapsed)
    if room and len(places) <= _MOST_REARRANGED and (zoom := _zoom_to_fit(graph, places, room)) < _READABLE_ZOOM:
        arranged = arrange(graph, room, collapsing)
        places = arranged if _zoom_to_fit(graph, arranged, room) > zoom * 1.05 else places
    hidden = {key for group in collapsed for key in group.nodes} if collapsing else set()
    heights = heights_in_place(graph.vertices, {key: at for key, at in places.items() if key not in hidden})
    return [
        _card(vertex, issues.get(key, []), graph.specs, places[key], heights.get(key) or card_height(vertex))
        for key, vertex in graph.vertices.items()
    ]


def _zoom_to_fit(graph: Graph, places: dict[str, CardPlace], room: tuple[float, float]) -> float:
    if not places:
        return 1
    xs, ys = zip(*places.values(), strict=True)
    bottom = max(y + card_height(graph.vertices[key]) for key, (_, y) in places.items())
    return min(room[0] / (max(xs) + CARD_WIDTH - min(xs)), room[1] / (bottom - min(ys)))


def frames_of(graph: Graph, collapsing: bool = False) -> list[GroupFrame]:
    """The outlines of its groups and its loops."""
    groups = [
        GroupFrame(each.id, redact(each.name), each.nodes, tone_of_colour(each.colour), collapsing and each.collapsed)
        for each in groups_of(graph.flow)
    ]
    return groups + [
        GroupFrame(f"loop {key}", "For each item", tuple(body), tone_of(graph.vertices[key].spec), is_loop=True)
        for key, body in loop_bodies(graph).items()
    ]


def wires_of(graph: Graph) -> list[Wire]:
    def wire(vertex: Vertex, edge: Edge) -> Wire:
        is_order = graph.vertices[edge.target].inputs[edge.target_port] == AFTER
        return Wire(
            edge.id,
            edge.source,
            edge.source_port,
            edge.target,
            edge.target_port,
            "any" if is_order else vertex.outputs[edge.source_port].type,
            is_order or vertex.outputs[edge.source_port] is ERROR_PORT,
        )

    return [wire(vertex, edge) for vertex in graph.vertices.values() for edge in vertex.outgoing]


def _card(vertex: Vertex, issues: list[Issue], specs: Specs, place: CardPlace, height: float) -> Card:
    node, spec = vertex.node, vertex.spec
    worst = min(issues, key=lambda issue: issue.level, default=None)
    faulty = {issue.port for issue in issues}

    def pins(ports: dict[str, Port], faulty: set[str | None]) -> tuple[Pin, ...]:
        rows = (port for port in ports.values() if port != AFTER)
        return tuple(Pin(p.name, p.type, p.label or None, p.multi, p.name in faulty) for p in rows)

    after = None
    if vertex.inputs.get(AFTER.name) == AFTER:
        after = Pin(AFTER.name, hidden=all(edge.target_port != AFTER.name for edge in vertex.incoming))

    return Card(
        node.id,
        redact(vertex.title) if vertex.node.title else vertex.title,
        *place,
        spec.title if vertex.title != spec.title else "",
        spec.icon,
        tone_of(spec),
        pins(vertex.inputs, faulty),
        pins(vertex.outputs, faulty - vertex.inputs.keys()),
        _summary(vertex, specs),
        problem=with_quotes(redact(worst.message)) if worst else "",
        problem_tone="bad" if worst and worst.level == "error" else "warn",
        mark="bypassed" if node.bypassed else "pinned" if node.pin is not None else "",
        mark_tone="muted" if node.bypassed else "purple",
        dimmed=node.bypassed,
        title_input=after,
        height=height,
        idle="" if spec.role == "note" else "Not run",
        hint=with_quotes(spec.description),
    )


def _summary(vertex: Vertex, specs: Specs) -> str:
    spec, params = vertex.spec, vertex.params
    if "separator" in spec.summary:
        return f"by {params['separator']!r}" if params["separator"] != "\n" else "by line"
    if spec.role == "note":
        return redact(params["text"][:3000])
    if spec.id == "input.json":
        return brief(to_json("" if is_empty(params["value"]) else params["value"]))
    filled = [name for name in spec.summary if not is_empty(params.get(name))]
    if spec.id.startswith(TOOL_PREFIX):
        return "\n".join(f"{name}: {brief(params[name])}" for name in filled)
    settings = {setting.name: setting for setting in spec.settings if setting.counts(params)}
    shown = [settings[name] for name in filled if name in settings]
    # An expression says it all: the choice that only leads to it is left out.
    leading = {one.shown_if[0] for one in shown if one.syntax == "expression" and one.shown_if and one.required}
    words = [_in_words(one, params[one.name]) for one in shown if one.name not in leading and params[one.name] != "*"]
    followed = [params[one.name] for one in settings.values() if one.editor == "flow" and one.name != spec.runs]
    return " ".join([*(specs.target("flow", flow).name for flow in followed), *words]).strip()


def _in_words(setting: Setting, value: Any) -> str:
    """What would mean nothing by itself, such as a number, has its title. That and a choice start a line."""
    if setting.choice_labels and value in setting.choices:
        return f"\n{setting.choice_labels[setting.choices.index(value)]}"
    if setting.kind == "list" and isinstance(value, list | tuple):
        return "\n".join(map(brief, value[:4]))
    if setting.name == "value" or setting.kind not in ("boolean", "number", "integer"):
        return brief(value)
    return "" if value is False else f"\n{setting.title}" if value is True else f"\n{setting.title}: {brief(value)}"


def _label(status: str, facts: dict[str, Any]) -> str:
    by_status = _LABELS.get(status, status.capitalize())
    if status == "waiting" and "until" in facts:
        return f"Waits until {clock_time(facts['until'])}"
    if facts.get("skip") == "dry_run":
        by_status = "Not run"
    return next((word for fact, word in _LABELS_BY_FACT.items() if fact in facts), by_status)


def _buttons_of(question: Question) -> tuple[tuple[str, str], ...]:
    yes, no = ("Review…", "Reject") if question.kind == "ask" else ("Allow once", "Deny")
    return (f"approve:{question.id}", yes), (f"deny:{question.id}", no)


def state_of(view: RunView, node_id: str) -> CardState | None:
    """What a card shows of a run. None for a node that is not part of it."""
    if node_id not in view.nodes:
        return None
    node, status, facts = view.nodes[node_id], view.status(node_id), view.facts(node_id)
    details = [count(facts["count"], "item")] if "count" in facts else []
    if view.setup.loops[node_id] and node.steps:
        ended, total = view.items(node_id)
        details.append(count(total, "item") if ended == total else f"{ended:,} of {total:,}")
    if "attempt" in facts:
        details.append(f"attempt {facts['attempt']}")
    if status in ("done", "error") and not facts.keys() & {"reused", "pinned", "bypassed"}:
        details.append(duration(node.last - node.first))
    tokens = facts.get("input_tokens", 0) + facts.get("output_tokens", 0)
    usage = " · ".join(filter(None, (facts.get("model"), tokens and count(int(tokens), "token"))))
    failed = facts.get("failed_items") and f"Failed items: {', '.join(facts['failed_items'][:20])}"
    said = (facts.get(name) for name in ("would", "warning", "progress", "note"))
    caption = with_quotes("\n".join(str(text) for text in (failed, *said, usage) if text))
    message = with_quotes(facts.get("error") or "")
    buttons: tuple[tuple[str, str], ...] = ()
    if questions := view.questions(node_id):
        question = questions[0]
        caption, message, buttons = question.description, question.command, _buttons_of(question)
    results, total = results_of(view, node_id)
    return CardState(
        # What a dry run would have done is not dimmed, as a skipped node is.
        "completed" if "would" in facts and status == "skipped" else status,
        "Not run" if status == "cancelled" and not node.steps else _label(status, facts),
        " · ".join(details),
        _on_this_clock(view.header.attempt_started + node.first) if status == "running" else None,
        caption,
        message[:3000],
        tuple(Row(key, label, brief(value) or "(empty)") for key, label, value in results),
        max(0, total - len(results)),
        buttons,
        _carried(view, node_id),
    )


def _on_this_clock(moment: float) -> float:
    """The engine's machine may have another time."""
    return moment + round(time.time() - engine_time(), 1)


def _carried(view: RunView, node_id: str) -> dict[str, int]:
    """By output: the length of a list, or 1. In a loop, the number of items that left by it."""
    node = view.nodes[node_id]
    given = [step.outputs for step in node.steps.values() if step.outputs]
    if node.items_opened and not node.rounds:
        return {port: node.items_opened for outputs in given for port in outputs}
    if view.setup.loops[node_id]:
        return dict(Counter(itertools.chain.from_iterable(given)))
    lengths = {port: view.length(node_id, port) for outputs in given for port in outputs}
    return {port: 1 if length is None else length for port, length in lengths.items()}
