"""The right pane: the settings of the selected node, or of the flow."""

from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QHideEvent, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QWidget

from app.common.forms import fields_of
from app.pages.flows.editor import FlowEditor
from app.pages.flows.settings.controls import SettingControls
from app.pages.flows.wiring import connect_op, takers
from app.runs.flow_cards import tone_of
from app.text.words import count
from engine.api.masking import redact
from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.interface import RUN_FLOW
from engine.flow.ports import AFTER
from engine.flow.setting import ON_ERROR, RETRIES, RETRY_WAIT, Setting
from engine.flow.spec import checked_setting
from widgets.canvas import PortRef
from widgets.forms import Field, Form
from widgets.item_list import ListItem
from widgets.parts import ElidedLabel, Glyph, LayoutPart, button, caption, column, frame, label, row, scrolled
from widgets.picker import Picker
from widgets.theme import Space

# The space keeps it apart from any setting called "title".
_TITLE = " title"
_FLOW_FIELDS = (Field("name", "line", "Name", ""), Field("description", "text", "Description", ""))


class FlowInspector(QFrame):
    def __init__(self, editor: FlowEditor) -> None:
        super().__init__()
        self.setProperty("role", "pane")
        self.setMinimumWidth(290)
        self._editor = editor
        self._area = scrolled(QWidget())
        self._subject: object = ()
        self._wiring: object = None
        self.form: Form | None = None
        self._layout = column(self._area)
        self.setLayout(self._layout)
        editor.canvas.selection_changed.connect(self.refresh)
        editor.canvas.activated.connect(self.focus_form)

    @property
    def vertex(self) -> Vertex | None:
        session, selection = self._editor.session, self._editor.canvas.selection
        return session.graph.vertices.get(selection[0]) if session and len(selection) == 1 else None

    def refresh(self) -> None:
        """The form is rebuilt only for another subject, so that typing keeps its cursor."""
        session, vertex = self._editor.session, self.vertex
        subject = (session, vertex and (vertex.node.id, vertex.spec.settings, vertex.subject))
        if subject != self._subject:
            self._subject = subject
            self._build(vertex)
        self._show_faults_once()
        if session is None or self.form is None:
            return
        faults = _faults_of(vertex) if vertex else {}
        self.form.show_faults(_without_titles(faults, self.form))
        if vertex:
            # A choice that is not stored may follow from another setting.
            choices = {
                each.name: vertex.params.get(each.name) for each in vertex.spec.settings if each.kind == "choice"
            }
            self.form.show_values(choices | vertex.node.params | {_TITLE: vertex.node.title})
            self.form.hide_fields([each.name for each in vertex.spec.settings if not each.counts(vertex.params)])
            own = [issue for issue in session.graph.issues if issue.node == vertex.node.id]
            of_inputs = [issue for issue in own if issue.port in vertex.inputs]
            self._show_wiring(vertex, {issue.port: redact(issue.message) for issue in of_inputs})
            issues = [issue for issue in own if issue not in of_inputs and issue.message not in faults.values()]
            problems = [issue.message for issue in issues[:6]]
        else:
            self.form.show_values({"name": session.flow.name, "description": session.flow.description})
            issues = session.graph.issues
            problems = [session.graph.describe(issue) for issue in issues[:6]]
        more = [f"… and {count(len(issues) - 6, 'more problem')}."] if len(issues) > 6 else []
        self._problems.setText(redact("\n\n".join(problems + more)))
        self._problems.setVisible(bool(problems))

    def showEvent(self, event: QShowEvent) -> None:
        self._show_faults_once()

    def hideEvent(self, event: QHideEvent) -> None:
        self._show_faults_once()

    def _show_faults_once(self) -> None:
        """The selected card leaves the words of its faults to the form, while that is in sight."""
        session, vertex = self._editor.session, self.vertex if self.isVisible() else None
        has_faults = session and vertex and any(issue.node == vertex.node.id for issue in session.graph.issues)
        self._editor.canvas.explain_problem(vertex.node.id if vertex and has_faults else "")

    def focus_form(self) -> None:
        if self.form:
            shown = [editor.widget for editor in self.form.editors.values() if editor.widget.isVisibleTo(self.form)]
            shown[min(1, len(shown) - 1)].setFocus()

    def lend_form(self) -> QWidget:
        return self._area

    def take_back_form(self) -> None:
        self._layout.addWidget(self._area)

    def rebuild_sections(self) -> None:
        if self.form is None:
            return
        for holder, leads in ((self._leading, True), (self._sections, False)):
            features = [feature for feature in reversed(self._editor.features) if feature.leads_inspector == leads]
            sections = [section for feature in features if (section := feature.inspect(self.vertex))]
            _fill(holder, sections)
            holder.setVisible(bool(sections))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._editor.canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def _build(self, vertex: Vertex | None) -> None:
        self.form, self._wiring = None, None
        if old := self._area.takeWidget():
            old.deleteLater()
        if (session := self._editor.session) is None:
            return
        heading: list[LayoutPart]
        if vertex:
            spec = vertex.spec
            heading = [
                row(Glyph(spec.icon, tone_of(spec), 20), ElidedLabel(spec.title, "title"), None),
                label(spec.description, "muted", True),
            ]
            title = Field(_TITLE, "line", "Title", "", example=vertex.subject or spec.title)
            controls = SettingControls(self._editor.page, session.flow.id, vertex)
            self.form = Form([title, *fields_of(_settings(vertex), True)], vertex.node.params, controls.make)
        else:
            heading = [label("This flow", "title")]
            self.form = Form(_FLOW_FIELDS, {})
        self.form.setEnabled(not self._editor.page.read_only)
        self.form.edited.connect(partial(self._edited, vertex.node.id if vertex else ""))
        self._problems = label(role="bad", wrap=True)
        self._inputs = frame(column(spacing=Space.XS))
        self._leading, self._sections = frame(column(spacing=Space.M)), frame(column(spacing=Space.M))
        # What comes and goes as a node's settings are typed stands below them, so that no field moves.
        middle = (self._leading, self.form, self._problems) if vertex else (self._problems, self._leading, self.form)
        parts = (*heading, *middle, self._inputs, self._sections, None)
        self._area.setWidget(frame(column(*parts, spacing=Space.M, margins=Space.L)))
        self.rebuild_sections()

    def _edited(self, node_id: str, name: str, value: Any) -> None:
        if node_id:
            change = {"title": value} if name == _TITLE else {"params": {name: value}}
            self._editor.edit("Edit node", [{"op": "update_node", "node": node_id, **change}], f"{node_id}/{name}")
        elif name != "name" or value.strip():
            self._editor.edit("Edit flow", [{"op": "set_meta", name: value}], name)

    def _show_wiring(self, vertex: Vertex, faults: dict[str | None, str]) -> None:
        assert self._editor.session
        vertices = self._editor.session.graph.vertices
        sources = {
            name: ", ".join(
                f"{vertices[e.source].title} · {e.source_port}" for e in vertex.incoming if e.target_port == name
            )
            for name in vertex.inputs
        }
        if (sources, faults) != self._wiring:
            self._wiring = (sources, faults)
            lines: list[QWidget] = [label("Inputs", "section")] if sources else []
            for name, source in sources.items():
                choose = button("", role="field")
                choose.setText(
                    caption(choose.fontMetrics().elidedText(source or "Not wired", Qt.TextElideMode.ElideRight, 140))
                )
                choose.setAccessibleName(f"Source of {name}")
                choose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
                choose.clicked.connect(partial(self._choose_source, PortRef(vertex.node.id, name, False), choose))
                layout = row()
                port = vertex.inputs[name]
                layout.addWidget(ElidedLabel("Runs after" if port == AFTER else port.label or name), 1)
                layout.addWidget(choose, 2)
                lines.append(frame(layout))
                lines += [label(faults[name], "bad", wrap=True)] if name in faults else []
            _fill(self._inputs, lines)
            self._inputs.setVisible(bool(lines))

    def _choose_source(self, target: PortRef, anchor: QPushButton, *_: object) -> None:
        """Wiring without the mouse."""
        assert self._editor.session
        graph = self._editor.session.graph
        offered = sorted(
            takers(graph, target), key=lambda port: (-graph.vertices[port.card].node.x, port.card, port.port)
        )
        items = [
            ListItem(str(index), f"{graph.vertices[p.card].title} · {p.port}", icon=graph.vertices[p.card].spec.icon)
            for index, p in enumerate(offered)
        ]

        def pick(choice: str) -> None:
            unwire = {"op": "disconnect", "to": {"node": target.card, "port": target.port}}
            self._editor.edit("Wire", [unwire if choice == "none" else connect_op(offered[int(choice)], target)])
            self._editor.canvas.setFocus()

        Picker(
            anchor,
            "outputs",
            [*items, ListItem("none", "No wire", icon="link-break")],
            pick,
            QPoint(0, anchor.height()),
        )


def _settings(vertex: Vertex) -> list[Setting]:
    spec = vertex.spec
    unused = (RETRIES, RETRY_WAIT) if spec.acts_once else ()
    can_route = spec.role in ("step", "collect") and all(setting.name != ON_ERROR.name for setting in spec.settings)
    # A flow is picked from a list and shown by name, so its id is no field.
    picked = "flow" if spec.id == RUN_FLOW else ""
    settings = [setting for setting in spec.settings if setting not in unused and setting.name != picked]
    return [*settings, ON_ERROR] if can_route else settings


def _faults_of(vertex: Vertex) -> dict[str, str]:
    """By setting: why it can't be read, or else what a check of that one setting says."""
    read = vertex.spec.read(vertex.node.params, vertex.node)
    faults = dict(read.faults)
    for rule in vertex.spec.checks if "" in faults else ():
        try:
            rule.check(read.params)
        except InvalidInput as error:
            faults[checked_setting(rule)] = str(error)
            break
    shown = (setting.name for setting in _settings(vertex) if setting.counts(read.params))
    return {name: faults[name] for name in shown if name in faults}


def _without_titles(faults: dict[str, str], form: Form) -> dict[str, str]:
    """Beside its field, a fault need not name it, nor repeat the example that it shows."""
    shown = {}
    for field in (field for field in form.fields if field.name in faults):
        cause = redact(faults[field.name]).removeprefix(f"{field.title}: ")
        cause = cause.removesuffix(f" Type one, such as {field.example}")
        shown[field.name] = f"I{cause[1:]}" if cause.startswith("it ") else cause
    return shown


def _fill(holder: QFrame, widgets: list[QWidget]) -> None:
    layout = holder.layout()
    assert layout
    while (item := layout.takeAt(0)) and (old := item.widget()):
        old.hide()
        old.deleteLater()
    for widget in widgets:
        layout.addWidget(widget)
