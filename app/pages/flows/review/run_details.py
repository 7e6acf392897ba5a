"""Beside a past run: its totals, or one node's inputs and outputs, item by item."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFrame, QWidget

from app.runs.results import inner_view, open_value
from app.runs.step_notes import step_notes
from app.text.clock import clock_time
from app.text.words import brief, count, duration
from engine.api import Api
from engine.records.steps import Step, item_number
from engine.records.view import RunView
from widgets.item_list import ItemList, ListItem
from widgets.parts import ElidedLabel, LayoutPart, column, frame, icon_button, label, row, scrolled
from widgets.theme import Space


def _spending(spent: Mapping[str, Any]) -> dict[str, str]:
    if not spent.keys() & {"input_tokens", "output_tokens", "cost_usd"}:
        return {}
    tokens = f"{spent.get('input_tokens', 0):,.0f} in, {spent.get('output_tokens', 0):,.0f} out"
    return {"Tokens": tokens, "Known cost": f"${spent['cost_usd']:.4f}" if "cost_usd" in spent else "unknown"}


def _facts(pairs: dict[str, Any]) -> list[LayoutPart]:
    return [row(label(name, "muted"), None, ElidedLabel(str(value))) for name, value in pairs.items() if value]


def run_summary(view: RunView) -> QWidget:
    header = view.header
    facts = {
        "Run": header.id,
        "Started": time.strftime("%a %d %b %Y, %H:%M:%S", time.localtime(header.started)),
        "From": header.origin,
        "Dry run": header.dry_run and "Nothing was written or sent",
        "Waits until": header.status == "waiting" and header.wakes_at and clock_time(header.wakes_at),
        "Took": header.ms and duration(header.ms / 1000),
        "Revision": header.flow_revision,
        "Resumed": header.attempt > 1 and count(header.attempt - 1, "time"),
        **_spending(view.spent()),
    }
    fault = [label(header.error[:2000], "bad", True)] if header.error else []
    fault += [label(header.warning[:2000], "warn", True)] if header.warning else []
    hint = label("Select a card to see what went in and what came out.", "small", True)
    return scrolled(frame(column(label("This run", "title"), *fault, *_facts(facts), hint, None, margins=Space.L)))


class NodeDetails(QFrame):
    def __init__(self, api: Api, run: RunView, path: Sequence[str], node_id: str, title: str) -> None:
        """`path` leads to the sub-flow that has the node."""
        super().__init__()
        self._api, self._run, self._path, self._node_id, self._title = api, run, path, node_id, title
        view = inner_view(run, path)
        self._steps = {item_number(item): step for item, step in sorted(view.nodes[node_id].steps.items())}
        self._area = scrolled(QWidget())
        layout = column(row(ElidedLabel(title, "title"), margins=(Space.L, 0)), margins=(0, Space.L))
        failed = (key for key, step in self._steps.items() if step.status == "error")
        first = next(failed, next(iter(self._steps), None))
        if view.setup.loops[node_id] and first is not None:
            self.items = ItemList("items", row_height=30)
            self.items.set_items(
                [
                    ListItem(key, f"Item {key}", status=step.status, badge=step.status)
                    for key, step in self._steps.items()
                ]
            )
            self.items.setFixedHeight(min(220, 44 + 30 * len(self._steps)))
            self.items.chosen.connect(self._show)
            self.items.select(first)
            layout.addWidget(self.items)
        layout.addWidget(self._area, 1)
        self.setLayout(layout)
        self._show(first)

    def _show(self, key: str | None) -> None:
        parts = [label("This node did not run.", "muted")] if key is None else self._parts(self._steps[key])
        self._area.setWidget(frame(column(*parts, None, margins=(Space.L, 0))))

    def _parts(self, step: Step) -> list[LayoutPart]:
        recorded: Mapping[str, Any] = step.facts or {}
        facts = {
            "Status": f"{step.status}, before the resume" if recorded.get("reused") else step.status,
            "Started after": duration(step.started),
            "Took": duration(step.ended - step.started),
            "Attempt": recorded.get("attempt"),
            "Model": recorded.get("model"),
            **_spending(recorded),
        }
        notes = (
            label(str(recorded[name])[:2000], role, True)
            for name, role in (("error", "bad"), ("reason", "muted"), ("note", "muted"))
            if name in recorded
        )
        inputs = self._values("Inputs", lambda view: view.inputs(self._node_id, step.item))
        outputs = self._values("Outputs", lambda view: view.nodes[self._node_id].steps[step.item].outputs or {})
        return [*notes, *_facts(facts), *step_notes(self._api, self._run.header.id, recorded), *inputs, *outputs]

    def _values(self, heading: str, by_port: Callable[[RunView], dict[str, Any]]) -> list[QWidget]:
        def enlarge(port: str) -> None:
            title = f"{self._title} · {port}"
            open_value(self, title, self._api, self._run, lambda run: by_port(inner_view(run, self._path)).get(port))

        def card(port: str, value: Any) -> QWidget:
            opener = icon_button("arrow-square-out", f"Open {port}", partial(enlarge, port))
            top, text = row(ElidedLabel(port, "strong"), None, opener), label(brief(value) or "(empty)", wrap=True)
            return frame(column(top, text, spacing=0, margins=(Space.M, Space.S)), "card")

        cards = [card(port, value) for port, value in by_port(inner_view(self._run, self._path)).items()]
        return [label(heading, "section"), *cards] if cards else []
