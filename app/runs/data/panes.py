"""The two sides of a node: what it is given, and what it gave."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from app.runs.data.at_hand import DataAtHand
from app.runs.results import open_in_window
from app.runs.step_notes import step_notes
from app.text.words import duration
from app.viewer.values.browser import ValueBrowser, view_tab
from app.viewer.values.fields import FieldRef
from app.viewer.values.held import HeldValue
from engine.api.masking import redact
from engine.api.node_data import NodeData, PortData
from engine.flow.graph import Vertex
from engine.flow.ports import AFTER
from engine.flow.spec import ERROR_PORT
from widgets.forms.editors import ChoiceBox
from widgets.parts import ElidedLabel, LayoutPart, column, frame, label, named, row, scrolled, tooltip
from widgets.theme import Space

_ORIGINS = {"pin": "pinned", "try": "tried"}
_LONGEST_ERROR = 3000
_ARROW_WIDTH = 36


class _Choice(Struct, frozen=True):
    """An entry of a pane's list of values."""

    key: tuple[str, str]
    """The node and the port."""
    title: str
    name: str
    """What an expression calls it."""
    data: PortData | None
    absence: str = ""


class _Chooser(ChoiceBox):
    """It has no frame, and elides its text."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "flat")
        self.setMinimumContentsLength(4)
        self.setMinimumWidth(_ARROW_WIDTH)

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        room = self.width() - _ARROW_WIDTH
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class _PortPane(ValueBrowser):
    def __init__(self, title: str, at_hand: DataAtHand) -> None:
        super().__init__(title, open_in_window)
        self.at_hand = at_hand
        self.chooser = named(f"Which {title.lower()}", _Chooser())
        self.chooser.activated.connect(self._chosen)
        self._only = ElidedLabel(role="small")
        for part, stretch in ((label(title, "section"), 0), (self.chooser, 1), (self._only, 1)):
            self.heading.addWidget(part, stretch)
        self._choices: list[_Choice] = []
        self._wanted: tuple[str, tuple[str, str]] | None = None
        """For which node the user chose what."""

    def choose(self, node_id: str, key: tuple[str, str]) -> None:
        self._wanted = (node_id, key)

    def refresh(self) -> None:
        raise NotImplementedError

    def _offer(self, node_id: str, choices: list[_Choice]) -> _Choice | None:
        if [one.title for one in choices] != [one.title for one in self._choices]:
            self.chooser.clear()
            self.chooser.addItems([one.title for one in choices])
            self.chooser.view().setMinimumWidth(self.chooser.view().sizeHintForColumn(0) + Space.XL)
        self._choices = choices
        index = next((index for index, one in enumerate(choices) if (node_id, one.key) == self._wanted), 0)
        self.chooser.setCurrentIndex(index)
        self.chooser.setToolTip(tooltip(self.chooser.currentText()))
        self.chooser.setVisible(len(choices) > 1)
        self._only.setVisible(len(choices) <= 1)
        self._only.setText(choices[0].title if choices else "")
        return choices[index] if choices else None

    def _chosen(self, index: int) -> None:
        if self.at_hand.subject:
            self.choose(self.at_hand.subject.node_id, self._choices[index].key)
            self.refresh()


class InputPane(_PortPane):
    """A node's wired inputs and, in the editor, the outputs of the other nodes that could feed it."""

    def __init__(self, at_hand: DataAtHand) -> None:
        super().__init__("Input", at_hand)
        self.stale: set[str] = set()
        """The nodes that have changed since they ran."""

    def refresh(self) -> None:
        subject, data = self.at_hand.subject, self.at_hand.data
        if subject is None or data is None:
            self._offer("", [])
            self.say("")
            return
        vertex, vertices = subject.vertex, subject.graph.vertices
        unwired = {(one.node, one.port): one for one in data.earlier if one.node in vertices}
        found, choices = dict(unwired), []
        for edge in vertex.incoming:
            if vertex.inputs[edge.target_port] != AFTER:
                key, source = (edge.source, edge.source_port), redact(vertices[edge.source].title)
                unwired.pop(key, None)
                title = f"{edge.target_port} ← {source}{self._origin_words(found.get(key))}"
                absence = f"Nothing came from {source}."
                if not subject.run and not any(node_id == edge.source for node_id, _ in found):
                    absence = f"{source} has no result yet. Run the flow up to here, or try or pin that node."
                choices.append(
                    _Choice(key, title, _name_in(vertex, edge.target_port, edge.id), found.get(key), absence)
                )
        choices.sort(key=lambda one: one.data is None)
        for key, one in unwired.items():
            title = f"{redact(vertices[one.node].title)} · {one.port}{self._origin_words(one)}, not wired"
            choices.append(_Choice(key, title, _as_name(one.port), one))
        if (choice := self._offer(data.node, choices)) is None:
            self.say("Nothing is wired to it." if vertex.inputs else "It takes no input.")
        elif choice.data is None:
            self.say("Its input is private." if data.facts.get("private") else choice.absence)
        else:
            field = None if subject.run else FieldRef(*choice.key)
            self.show_value(HeldValue(self.at_hand.api, choice.data.handle), choice.data.outline, choice.name, field)

    def _origin_words(self, data: PortData | None) -> str:
        if data and data.origin == "run" and data.node in self.stale:
            return " (out of date)"
        return f" ({_ORIGINS[data.origin]})" if data and data.origin in _ORIGINS else ""


class OutputPane(_PortPane):
    """What a node gave, or why it gave nothing. Details has all else that its step recorded."""

    def __init__(self, at_hand: DataAtHand) -> None:
        super().__init__("Output", at_hand)
        self.details_tab = view_tab("Details", "Details of the step")
        self.details_tab.clicked.connect(self.refresh)
        self.tools.addWidget(self.details_tab)
        self.details = scrolled(QWidget())
        self.remedies = row(None, margins=(Space.M, 0))
        """For buttons that go with a failure. It is at the foot of the details."""
        self._details_face = frame(column(self.details, self.remedies, spacing=0, margins=(0, Space.S)))
        self._detailed: object = None
        self.refusal = ""
        """Why the node could not be tried."""

    def refresh(self) -> None:
        subject, data = self.at_hand.subject, self.at_hand.data
        outputs = sorted(data.outputs, key=lambda one: _rank(one, data)) if data else []
        choices = [_Choice((one.node, one.port), one.port, _as_name(one.port), one) for one in outputs]
        choice = self._offer(data.node if data else "", choices)
        has_details = bool(data and data.run)
        self.details_tab.setVisible(has_details and choice is not None)
        if data and has_details:
            has_notes = not data.facts.keys().isdisjoint(
                ("printed", "stderr", "transcript", "prompt", "warning", "replaced")
            )
            self.details_tab.setText("Details •" if has_notes else "Details")
        if subject is None or data is None or self.refusal:
            self.say(self.refusal or self.at_hand.problem)
        elif has_details and (choice is None or self.details_tab.isChecked()):
            self._show_details(data)
        elif choice and choice.data:
            self.show_value(HeldValue(self.at_hand.api, choice.data.handle), choice.data.outline, choice.name, None)
        else:
            self.say(
                "It was not part of this run." if subject.run else "No result yet. Try this node, or run the flow."
            )

    def _show_details(self, data: NodeData) -> None:
        if (shown := (data.node, data.item, data.status, data.run and data.run.id, data.facts)) != self._detailed:
            self._detailed = shown
            self.details.setWidget(frame(column(*self._detail_parts(data), None, margins=(Space.M, 0))))
        self.show_instead(self._details_face)

    def _detail_parts(self, data: NodeData) -> list[LayoutPart]:
        assert data.run
        facts = data.facts
        if data.origin == "try" and "replaced" in facts:
            kept = f"It replaced {facts['replaced']['path']}. The old file is kept as {facts['replaced']['copy']}."
            facts = {name: fact for name, fact in facts.items() if name != "replaced"} | {"note": kept}
        roles = {"error": "muted" if data.status == "skipped" else "bad", "reason": "muted", "progress": "muted"}
        said = [
            label(str(facts[name])[:_LONGEST_ERROR], role, wrap=True)
            for name, role in (roles | {"note": "muted"}).items()
            if facts.get(name)
        ]
        if not said and data.status == "running":
            said = [label("Its output appears here when it ends.", "muted", wrap=True)]
        figures = {
            "Took": data.status in ("done", "error") and duration(data.seconds),
            "Made": facts.get("reused") and "before the resume",
            "Attempt": facts.get("attempt"),
            "Model": facts.get("model"),
            **spending_of(facts),
        }
        return [*said, *step_notes(self.at_hand.api, data.run.id, facts), *figure_rows(figures)]


def spending_of(spent: Mapping[str, Any]) -> dict[str, str]:
    if not spent.keys() & {"input_tokens", "output_tokens", "cost_usd"}:
        return {}
    tokens = f"{spent.get('input_tokens', 0):,.0f} in, {spent.get('output_tokens', 0):,.0f} out"
    return {"Tokens": tokens, "Known cost": f"${spent['cost_usd']:.4f}" if "cost_usd" in spent else "unknown"}


def figure_rows(figures: Mapping[str, Any]) -> list[LayoutPart]:
    return [row(label(name, "muted"), None, ElidedLabel(str(value))) for name, value in figures.items() if value]


def _rank(output: PortData, data: NodeData) -> int:
    """Files and a routed error come first, and what is null last."""
    outline = output.outline
    if (outline and outline.files) or (output.port == ERROR_PORT.name and data.status == "error"):
        return 0
    return 2 if outline and outline.kind == "null" else 1


def _name_in(vertex: Vertex, port: str, edge_id: str) -> str:
    """The values on a port that takes several wires are a list."""
    if not vertex.inputs[port].multi:
        return port
    return f"{port}[{[edge.id for edge in vertex.incoming if edge.target_port == port].index(edge_id)}]"


def _as_name(port: str) -> str:
    return re.sub(r"\W", "_", port)
