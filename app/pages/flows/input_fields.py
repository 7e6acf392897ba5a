"""A flow's inputs as a form, for one run or for a schedule. The flow itself is not changed."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit, QWidget

from app.common.background import Background
from app.pages.flows.host import FlowsHost
from engine.api.masking import redact, secret_spans
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import FILE
from engine.flow.titled_secrets import names_secret_input
from widgets.dialogs import choose_file
from widgets.forms import Field, FieldEditor, Form
from widgets.forms.code_field import CodeField
from widgets.forms.editors import GrowingText, make_editor, text_editor
from widgets.forms.picking import typed_or_picked


def inputs_of(graph: Graph) -> list[Vertex]:
    """As they stand on the canvas, from the top. A trigger is none: it brings its own value."""
    found = (vertex for vertex in graph.vertices.values() if vertex.node.type.startswith("input."))
    found = (vertex for vertex in found if vertex.spec.role == "input")
    return sorted(found, key=lambda vertex: (vertex.node.y, vertex.node.x))


class InputFields(Form):
    """Each starts with the flow's own value."""

    def __init__(self, page: FlowsHost, graph: Graph, inputs: list[Vertex]) -> None:
        self._page = page
        self._inputs = {vertex.node.id: vertex for vertex in inputs}
        self._titles = Counter(vertex.title.casefold() for vertex in inputs_of(graph))
        self.uploading = 0
        """How many files are still being copied in."""
        own = {key: vertex.node.params.get(vertex.spec.settings[0].name) for key, vertex in self._inputs.items()}
        super().__init__([_field_of(vertex) for vertex in inputs], own, self._editor_for)
        self._own = self.values()
        self._background = Background(self, page.complain, threads=1)
        self.edited.connect(self.check)

    def fill_in(self, typed: Mapping[str, Any]) -> None:
        """By node. The other fields get the flow's own values."""
        self.show_values({key: typed.get(key, own) for key, own in self._own.items()})
        if typed:
            self.check()
        else:
            self.show_faults({})

    def changed(self) -> dict[str, Any]:
        """The values that differ from the flow's own, by node."""
        return {key: value for key, value in self.values().items() if value != self._own[key]}

    def given(self, all_pinned: bool = False) -> dict[str, Any]:
        """The values that differ from the flow's own, by title, or by id where two have one title.

        `all_pinned` adds those of pinned inputs, whose pins would else stand in for what the form shows.
        """
        return {
            self.name_of(key): "" if value is None else value
            for key, value in self.values().items()
            if value != self._own[key] or (all_pinned and self._inputs[key].node.pin is not None)
        }

    def check(self) -> bool:
        """Show each fault beside its field. True if there is none."""
        faults = {}
        for key, value in self.values().items():
            vertex = self._inputs[key]
            setting = vertex.spec.settings[0]
            if found := vertex.spec.read(vertex.node.params | {setting.name: value}).faults:
                faults[key] = redact(next(iter(found.values()))).removeprefix(f"{setting.title}: ")
        self.show_faults(faults)
        return not faults

    def name_of(self, key: str) -> str:
        title = self._inputs[key].title
        return title if self._titles[title.casefold()] == 1 and title not in self._inputs else key

    def _editor_for(self, field: Field) -> FieldEditor:
        vertex = self._inputs[field.name]
        if vertex.node.type == FILE:
            return typed_or_picked(field, "folder-open", f"Choose {field.title}", self._choose_file)
        if field.kind == "json":
            return CodeField(field, "json", secret_spans).editor()
        if names_secret_input(vertex.node):
            hidden = make_editor(replace(field, kind="line"))
            assert isinstance(hidden.widget, QLineEdit)
            hidden.widget.setEchoMode(QLineEdit.EchoMode.Password)
            return hidden
        return text_editor(field, GrowingText(1, 10)) if field.kind == "text" else make_editor(field)

    def _choose_file(self, anchor: QWidget, value: Any, take: Callable[[str], object]) -> None:
        """The file is copied in, so it needs no grant, and works where Hermes is on another machine."""
        from app.common.uploads import upload_file

        def ended(outcome: str | Exception) -> None:
            self.uploading -= 1
            if isinstance(outcome, str):
                take(outcome)
            else:
                self._background.report(outcome)

        def picked(path: str) -> None:
            self.uploading += 1
            self._background.run(partial(upload_file, self._page.api, path), ended, ended)

        choose_file(anchor, "Choose a file", picked)


def _field_of(vertex: Vertex) -> Field:
    setting, example = vertex.spec.settings[0], "Choose a file" if vertex.node.type == FILE else ""
    return Field(vertex.node.id, setting.kind, redact(vertex.title), setting.default, example=example)
