"""Arachne Flow's triggers. In Clew they never fire: each gives its value, or while you build a sample."""

import time
from collections.abc import Callable
from typing import Any

from engine.flow.checks import (
    SizeCheck,
)
from engine.flow.model import Params
from engine.flow.ports import Port
from engine.flow.spec import NodeSpec, Setting
from engine.flow.values import to_json, to_text
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType, Values

_INVENTS_A_SAMPLE = ("rss", "folder", "flow")
_FEED_ITEM = {
    "id": "sample",
    "title": "Sample item",
    "link": "https://example.org/sample",
    "summary": "A sample.",
    "published": "",
}

# What each gives for a value, which is `--input` or else the sample.
_TRIGGERS: dict[str, tuple[str, dict[str, str], Callable[[Any], Values]]] = {
    "schedule": ("Schedule", {"time": "text"}, lambda given: {"time": given or time.strftime("%Y-%m-%dT%H:%M:%S%z")}),
    "webhook": (
        "Webhook",
        {"body": "json", "text": "text"},
        lambda given: {"body": to_json(given or "{}"), "text": given or "{}"},
    ),
    "rss": (
        "Feed",
        {"item": "json", "title": "text", "link": "text", "summary": "text"},
        lambda given: {
            "item": (item := _FEED_ITEM | _object(given)),
            **{key: to_text(item[key]) for key in ("title", "link", "summary")},
        },
    ),
    "folder": (
        "Folder",
        {"file": "any", "path": "text", "name": "text", "change": "text"},
        lambda given: {
            "file": None,
            "path": given or "sample.txt",
            "name": (given or "sample.txt").rpartition("/")[2],
            "change": "new",
        },
    ),
    "flow": (
        "Flow",
        {"result": "json", "status": "text", "run": "json"},
        lambda given: {"result": _object(given), "status": "done", "run": {}},
    ),
}


def _only_a_sample(params: Params) -> str:
    if params["value"].strip():
        return ""
    return "It would give only a sample, since Clew does not fire Arachne's triggers. Give it a value, or replace it."


def _object(text: str) -> dict[str, Any]:
    value = to_json(text)
    return value if isinstance(value, dict) else {}


def _trigger(name: str, title: str, ports: dict[str, str], give: Callable[[Any], Values]) -> NodeType:
    return NodeType(
        NodeSpec(
            id=f"trigger.{name}",
            title=f"{title} trigger",
            category="Inputs",
            description="An Arachne Flow trigger. It gives its value, or a sample.",
            icon="lightning",
            role="input",
            hidden=True,
            unavailable="Clew does not fire Arachne's triggers, so a run gets a sample. Use Schedule instead.",
            outputs=tuple(Port(port, kind) for port, kind in ports.items()),
            settings=(Setting("value", "text", "", help="Used in place of the sample."),),
            checks=(SizeCheck("value"),),
        ),
        # The clock is read as a call, so that a resumed run keeps its time.
        compute=None if name == "schedule" else lambda params, inputs: give(params["value"]),
        perform=(lambda call: give(call.params["value"])) if name == "schedule" else None,
        unattended_fault=_only_a_sample if name in _INVENTS_A_SAMPLE else None,
        effects="none",
    )


def node_types(catalog: Catalog) -> list[NodeType]:
    return [_trigger(name, *definition) for name, definition in _TRIGGERS.items()]
