"""The form for any of a route's fields, alone and as the panel of an open card."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import shiboken6
from PySide6.QtWidgets import QLineEdit, QWidget

from app.pages.webhooks.field_groups import COMMENT, DELIVERY, MODE, RECIPIENT, SKILLS, TRIGGER
from app.pages.webhooks.filter_rows import FilterRows
from app.pipeline.fields import ChangedFields, FieldGroup, PlaceOf, under
from app.pipeline.fields_panel import FieldsPanel
from app.pipeline.page import PipelinePage
from engine.api import route_changes
from engine.api.choices import SettingChoices
from engine.api.masking import redact, secret_spans
from engine.api.route_changes import RouteField, RouteForm, SavedRoute
from engine.errors import explain
from widgets.dialogs import ask_text
from widgets.forms import Field, FieldEditor, Form
from widgets.forms.code_field import CodeField
from widgets.forms.editors import make_editor
from widgets.forms.picking import PickedMany, PickedOne, typed_or_picked
from widgets.forms.views import SeveralViews
from widgets.item_list import ListItem
from widgets.picker import Picker

_NEW_SCRIPT = "\0new"
_MODES = {"agent": "Starts the agent", "message": "Sends the prompt as a message", "job": "Runs a job"}
_PICKED = {
    "script": ("script", "code"),
    "skills": ("skill", "book-open"),
    "toolsets": ("toolset", "squares-four"),
    "cron_job": ("job", "clock"),
    "deliver": ("target", "paper-plane-tilt"),
}
"""By field: the word for one thing in its picker, and their icon."""
_WHILE_EMPTY = {
    "events": "Any event",
    "secret": "As it is",
    "script": "None",
    "prompt": "Review {pull_request.title} in {repository.full_name}.",
    "filters": '{"any": [{"field": "action", "equals": "opened"}]}',
    "deliver": "log: only the gateway's log",
    "deliver_extra.chat_id": "The home channel",
    "deliver_extra.thread_id": "None",
    "deliver_extra.repo": "{repository.full_name}",
    "deliver_extra.pr_number": "{number}",
    "coalesce.key": "pull_request.number",
    "coalesce.window_seconds": "30",
    "coalesce.max_wait_seconds": "300",
}
_FULLEST_DELIVERY = 280
"""The height of that form with a chat's fields, which come and go with the platform."""
_KINDS = {"text": "text", "json": "json", "switch": "boolean", "seconds": "number"}


class RouteFields(ChangedFields):
    def __init__(self, page: PipelinePage, form: RouteForm, names: Sequence[str], place_of: PlaceOf = under) -> None:
        """Of the fields with these names, it shows those that can be set."""
        super().__init__()
        self._page, self._place_of, values = page, place_of, form.values
        self._job_names = {values["cron_job"]: form.job_name}
        known = {field.name: _field(field) for field in form.fields}
        if "deliver_only" in known:
            modes = {key: words for key, words in _MODES.items() if key != "job" or "cron_job" in known}
            known[MODE] = Field(
                MODE, "choice", "Each event", "agent", "", tuple(modes), choice_labels=(*modes.values(),)
            )
        mode = "job" if values["cron_job"] else "message" if values["deliver_only"] else "agent"
        shown = values | {MODE: mode, "events": ", ".join(values["events"])}
        shown["deliver"] = "" if values["deliver"] == "log" else values["deliver"]
        self.hold(Form([known[name] for name in names if name in known], shown, self._editor))
        self.edited.connect(self._hide_unused)
        self._hide_unused()

    def changes(self) -> dict[str, Any]:
        changes, values = super().changes(), self.form.values()
        if "deliver" in changes:
            # What the form shows beside a new platform is meant for it.
            changes |= {name: values[name] for name in RECIPIENT if values[name]}
        changes = {name: value for name, value in changes.items() if name not in self._unused()}
        if mode := changes.pop(MODE, ""):
            changes["deliver_only"] = mode == "message"
            if mode != "job" and "cron_job" in values:
                changes["cron_job"] = ""
        return changes

    @property
    def lacks_job(self) -> bool:
        values = self.form.values()
        return values.get(MODE) == "job" and not values["cron_job"]

    def _unused(self) -> set[str]:
        values = self.form.values()
        if MODE not in values:
            return set()
        if values[MODE] == "job":
            return set(DELIVERY.fields) - {MODE, "cron_job"}
        platform = (values["deliver"] or "log").strip().lower()
        chat = (*RECIPIENT, "mirror_to_session")
        return {"cron_job", *{"log": (*chat, *COMMENT), "github_comment": chat}.get(platform, COMMENT)}

    def _hide_unused(self) -> None:
        self.form.hide_fields(self._unused())

    def _editor(self, field: Field) -> FieldEditor:
        name = field.name
        if name == "filters":
            return SeveralViews({"Rows": FilterRows()}, "JSON", CodeField(field, "json", secret_spans)).editor()
        if name not in _PICKED:
            editor = make_editor(field)
            if name == "secret" and isinstance(editor.widget, QLineEdit):
                editor.widget.setEchoMode(QLineEdit.EchoMode.Password)
            return editor
        (noun, icon), offer = _PICKED[name], partial(self._offer, name)
        if name == "cron_job":
            return PickedOne("Choose a job", offer, lambda job: self._job_names.get(job) or job).editor()
        if name in SKILLS.fields:
            return PickedMany(icon, f"Add a {noun}", offer).editor()
        return typed_or_picked(field, "list-bullets", f"Choose a {noun}", offer)

    def _offer(self, name: str, editor: QWidget, value: Any, take: Callable[[str], object]) -> None:
        (noun, icon), (anchor, point), page = _PICKED[name], self._place_of(editor), self._page

        def add_script(file_name: str) -> None:
            page.background.run(partial(route_changes.new_script, page.api, file_name), pick)

        def pick(picked: str) -> None:
            if picked == _NEW_SCRIPT:
                ask_text(anchor, "Name of the new script", "Create", add_script, "prepare.py")
            elif shiboken6.isValid(editor):
                take(picked)

        def show(found: SettingChoices) -> None:
            rows = [one for one in found.choices if not (isinstance(value, list) and one.value in value)]
            items = [ListItem(one.value, one.value, one.detail, icon) for one in rows]
            if name == "cron_job":
                self._job_names |= {one.value: one.detail for one in rows}
                items = [ListItem(one.value, one.detail, icon=icon) for one in rows]
            elif name == "script":
                items.append(ListItem(_NEW_SCRIPT, "New script…", icon="plus"))
            if shiboken6.isValid(picker):
                picker.fill(items, found.problem)

        picker = Picker(anchor, f"{noun}s", None, pick, point, takes_typed=True)
        fetch = partial(route_changes.choices, page.api, name)
        page.background.run(fetch, show, lambda error: show(SettingChoices([], redact(explain(error)))))


class RouteFieldsPanel(FieldsPanel):
    noun = "route"

    def __init__(
        self,
        page: PipelinePage,
        route_id: str,
        form: RouteForm,
        group: FieldGroup,
        on_saved: Callable[[SavedRoute], object],
    ) -> None:
        super().__init__(page, group.card_id, form.revision, "", on_saved)
        self._api, self._route_id = page.api, route_id
        self._fields = RouteFields(page, form, group.fields, self.place_of)
        room = 110 if group in (TRIGGER, SKILLS) else 0
        if group == DELIVERY:
            room = max(0, _FULLEST_DELIVERY - self._fields.sizeHint().height())
        self.hold(self._fields, room, 540 if group == TRIGGER else 420)

    def save(self) -> None:
        self._fields.form.show_faults({"cron_job": "Choose the job."} if self._fields.lacks_job else {})
        if not self._fields.lacks_job:
            super().save()

    def write(self, changes: dict[str, Any], revision: str) -> SavedRoute:
        return route_changes.edit(self._api, self._route_id, changes, revision)

    def read_again(self) -> RouteForm:
        return route_changes.form(self._api, self._route_id)


def _field(field: RouteField) -> Field:
    kind, example = _KINDS.get(field.kind, "line"), _WHILE_EMPTY.get(field.name, "")
    return Field(field.name, kind, field.title, False if kind == "boolean" else None, field.help, example=example)
