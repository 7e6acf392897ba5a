"""Beside a past run: its totals, or one node's inputs and outputs, item by item."""

import itertools
import time
from typing import Any

from PySide6.QtWidgets import QFrame, QWidget

from app.text.words import brief, count, duration
from engine.records.steps import Step, item_number
from engine.records.view import RunView
from engine.storage.redact import redact
from widgets.item_list import ItemList, ListItem
from widgets.parts import ElidedLabel, LayoutPart, column, frame, icon_button, label, row, scrolled
from widgets.theme import Space


def spending(spent: dict[str, Any]) -> dict[str, str]:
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
        "Took": header.ms and duration(header.ms / 1000),
        "Revision": header.flow_revision,
        "Resumed": header.attempt > 1 and count(header.attempt - 1, "time"),
        **spending(view.spent()),
    }
    fault = [label(redact(header.error[:2000]), "bad", True)] if header.error else []
    hint = label("Select a card to see what went in and what came out.", "small", True)
    return scrolled(frame(column(label("This run", "title"), *fault, *_facts(facts), hint, None, margins=Space.L)))


class NodeDetails(QFrame):
    def __init__(self, view: RunView, node_id: str, title: str) -> None:
        super().__init__()
        self._view, self._node_id, self._title = view, node_id, title
        self._steps = {item_number(item): step for item, step in sorted(view.nodes[node_id].steps.items())}
        self._area = scrolled(QWidget())
        layout = column(row(ElidedLabel(title, "title"), margins=(Space.L, 0)), margins=(0, Space.L))
        first = next((key for key, step in self._steps.items() if step[2] == "error"), next(iter(self._steps), None))
        if view.setup.loops[node_id] and first is not None:
            self.items = ItemList("items", row_height=30)
            self.items.set_items(
                [ListItem(key, f"Item {key}", status=step[2], badge=step[2]) for key, step in self._steps.items()]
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

    def _parts(self, step: Step) -> list[Any]:
        _, item, status, started, ended, outputs, info = step
        info = info or {}
        facts = {
            "Status": status + (", before the resume" if info.get("reused") else ""),
            "Started after": duration(started),
            "Took": duration(ended - started),
            "Attempt": info.get("attempt"),
            "Model": info.get("model"),
            **spending(info),
        }
        notes = (
            label(redact(str(info[name])[:2000]), role, True)
            for name, role in (("error", "bad"), ("reason", "muted"), ("note", "muted"))
            if name in info
        )
        inputs = self._values("Inputs", self._view.inputs(self._node_id, item))
        return [*notes, *_facts(facts), *inputs, *self._values("Outputs", outputs or {})]

    def _values(self, heading: str, values: dict[str, Any]) -> list[QWidget]:
        def card(port: str, value: Any) -> QWidget:
            def enlarge() -> None:
                from app.viewer.window import ValueWindow

                ValueWindow(self.window(), f"{self._title} · {port}", lambda: value)

            top = row(ElidedLabel(port, "strong"), None, icon_button("arrow-square-out", f"Open {port}", enlarge))
            return frame(
                column(top, label(brief(value) or "(empty)", wrap=True), spacing=0, margins=(Space.M, Space.S)), "card"
            )

        return [label(heading, "section"), *itertools.starmap(card, values.items())] if values else []
