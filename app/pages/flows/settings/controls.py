"""Chooses the control for each setting of a node, by its `editor`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import shiboken6
from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.pages.flows.host import FlowsHost
from app.pages.flows.settings.assistant import SettingAssistant
from app.pages.flows.settings.secret_picker import secret_tool
from app.text.words import count
from engine.api.masking import redact, secret_spans
from engine.errors import explain
from engine.flow.expressions.spelling import kept_as_text
from engine.flow.graph import Vertex
from engine.flow.setting import Setting
from engine.flow.values import to_text
from widgets.forms import Field, FieldEditor
from widgets.forms.code_field import CodeField
from widgets.forms.editors import make_editor
from widgets.forms.picking import PickedMany, PickedOne, typed_or_picked
from widgets.forms.rows import KeyValueRows
from widgets.forms.schema_builder import SchemaFields, SchemaLabels
from widgets.forms.views import SeveralViews
from widgets.item_list import ListItem
from widgets.picker import Picker

if TYPE_CHECKING:
    from engine.api.choices import ChoiceKind, SettingChoices

TakePick = Callable[[str], object]
_ICONS = {"model": "sparkle", "tool": "wrench", "skills": "book-open", "toolsets": "squares-four"}
_ONLY_PICKED = ("schema", "skills", "toolsets", "flow", "job", "schedule")
_NOUNS = {"model": "model", "tool": "tool", "skills": "skill", "toolsets": "toolset"}


class SettingControls:
    """Makes the controls of one node's form."""

    def __init__(self, page: FlowsHost, flow_id: str, vertex: Vertex) -> None:
        self._page, self._flow_id, self._vertex = page, flow_id, vertex
        self._may_need_grant = vertex.spec.may_need_grant
        """A secret is used only under a grant."""
        self._settings = {setting.name: setting for setting in vertex.spec.settings}

    def make(self, field: Field) -> FieldEditor:
        setting = self._settings.get(field.name)
        if setting is None:
            return make_editor(field)
        control = self._control(field, setting)
        if setting.filled_by_node and self._may_need_grant:
            control = replace(control, tools=(secret_tool(self._page, field.title, control.widget), *control.tools))
        if setting.syntax == "plain" or setting.editor in _ONLY_PICKED:
            return control
        return SettingAssistant(self._page, self._vertex, setting, control).editor()

    def _control(self, field: Field, setting: Setting) -> FieldEditor:
        kind = setting.editor
        if kind in ("python", "shell"):
            return CodeField(field, "py" if kind == "python" else "sh", secret_spans).editor()
        if kind == "rows":
            return SeveralViews({"Rows": KeyValueRows()}, "JSON", _json_field(field)).editor()
        if kind == "schema":
            return SeveralViews(
                {"Fields": SchemaFields(), "Labels": SchemaLabels()}, "JSON", _json_field(field)
            ).editor()
        if kind in ("file", "folder"):
            return typed_or_picked(field, "folder-open", f"Choose a {kind}", partial(self._browse, setting))
        if kind == "model" or kind == "tool":
            return typed_or_picked(field, "list-bullets", f"Choose a {kind}", partial(self._offer_choices, kind))
        if kind == "skills" or kind == "toolsets":
            return PickedMany(_ICONS[kind], f"Add a {_NOUNS[kind]}", partial(self._offer_choices, kind)).editor()
        if kind == "flow":
            return PickedOne("Choose a flow…", self._offer_flows, self._flow_name).editor()
        if kind == "job":
            return self._job_picker()
        if kind == "schedule":
            return self._schedule(field)
        return _json_field(field).editor() if field.kind == "json" else make_editor(field)

    def _browse(self, setting: Setting, anchor: QWidget, value: Any, take: TakePick) -> None:
        from app.editing.path_dialog import PathDialog

        before_expressions = to_text(value).partition("{{")[0]

        def take_as_text(path: str) -> None:
            take(kept_as_text(path) if setting.syntax == "template" else path)

        PathDialog(anchor, self._page.api, self._flow_id, before_expressions, setting.editor == "folder", take_as_text)

    def _offer_choices(self, kind: "ChoiceKind", anchor: QWidget, value: Any, take: TakePick) -> None:
        from engine.api import choices

        def show(found: "SettingChoices") -> None:
            taken = value if isinstance(value, list) else ()
            items = [
                ListItem(
                    one.value, one.value, one.detail, _ICONS[kind], badge="needs a grant" if one.needs_grant else ""
                )
                for one in found.choices
                if one.value not in taken
            ]
            if shiboken6.isValid(picker):
                picker.fill(items, found.problem)

        picker = _open_picker(anchor, f"{_NOUNS[kind]}s", None, take, takes_typed=True)
        fetch = partial(choices.offered, self._page.api.revealing(), kind)
        self._page.background.run(fetch, show, lambda error: show(choices.SettingChoices([], redact(explain(error)))))

    def _flow_name(self, reference: str) -> str:
        return self._page.catalog.target("flow", reference).name or reference

    def _offer_flows(self, anchor: QWidget, value: Any, take: TakePick) -> None:
        others = [entry for entry in self._page.library.entries if entry.id != self._flow_id and not entry.problem]
        items = [ListItem(entry.id, entry.name, count(entry.nodes, "node"), "flow-arrow") for entry in others]
        _open_picker(anchor, "flows", items, take)

    def _job_picker(self) -> FieldEditor:
        from engine.api import crons

        jobs: dict[str, ListItem] = {}

        def fetch(then: Callable[[], object]) -> None:
            def keep(listing: crons.JobListing) -> None:
                jobs.clear()
                jobs.update((job.id, ListItem(job.id, job.name, job.schedule_words, "clock")) for job in listing.jobs)
                then()

            background.run(partial(crons.listing, self._page.api), keep)

        def offer(anchor: QWidget, value: Any, take: TakePick) -> None:
            fetch(lambda: _open_picker(anchor, "cron jobs", list(jobs.values()), take))

        field = PickedOne("Choose a cron job…", offer, lambda job_id: jobs[job_id].title if job_id in jobs else job_id)
        background = Background(field, self._page.complain, threads=1)
        fetch(field.show_name)
        return field.editor()

    def _schedule(self, field: Field) -> FieldEditor:
        from app.editing.schedule_field import ScheduleField

        schedule = ScheduleField(self._page.api, for_trigger=True)
        line = schedule.field
        return FieldEditor(schedule, line.text, lambda value: line.setText(to_text(value)), line.textChanged)


def _json_field(field: Field) -> CodeField:
    return CodeField(field, "json", secret_spans)


def _open_picker(
    anchor: QWidget, name: str, items: Sequence[ListItem] | None, take: TakePick, takes_typed: bool = False
) -> Picker:
    def pick(value: str) -> None:
        if shiboken6.isValid(anchor):
            take(value)

    return Picker(anchor, name, items, pick, QPoint(0, anchor.height() + 4), takes_typed)
