"""The form for any of a job's fields, with a fitting editor for each."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import shiboken6
from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from app.editing.path_dialog import PathDialog
from app.pipeline.fields import ChangedFields, PlaceOf, under
from app.shell.page import Page
from engine.api import job_forms
from engine.api.choices import SettingChoices
from engine.api.crons import REASONING_EFFORTS, JobField
from engine.api.job_forms import JobChoiceKind, JobForm
from engine.api.masking import redact
from engine.errors import explain
from widgets.dialogs import ask_text
from widgets.forms import Field, FieldEditor, Form
from widgets.forms.editors import make_editor
from widgets.forms.picking import PickedMany, typed_or_picked
from widgets.item_list import ListItem
from widgets.parts import column
from widgets.picker import Picker
from widgets.theme import Space

_TakePick = Callable[[str], object]

_NEW_SCRIPT = "\0new"
_PICKED: dict[str, tuple[JobChoiceKind, str, str]] = {
    "model": ("model", "model", "sparkle"),
    "provider": ("provider", "provider", "cloud"),
    "script": ("script", "script", "code"),
    "monitor_script": ("script", "script", "code"),
    "deliver": ("deliver", "target", "paper-plane-tilt"),
    "failure_deliver": ("deliver", "target", "paper-plane-tilt"),
    "skills": ("skills", "skill", "book-open"),
    "enabled_toolsets": ("enabled_toolsets", "toolset", "squares-four"),
    "context_from": ("context_from", "job", "clock"),
}
"""By field: what its picker lists, the word for one of those, and their icon."""
_WHILE_EMPTY = {
    "repeat": "No limit",
    "deliver": "local: only saved",
    "failure_deliver": "The usual targets",
    "origin": "telegram:123",
    "monitor_url": "https://",
    "interpreter": "Hermes' own",
    "script": "None",
    "monitor_script": "None",
    "workdir": "None",
}


class JobFields(ChangedFields):
    def __init__(
        self, page: Page, form: JobForm, names: Sequence[str], folded: Sequence[str] = (), place_of: PlaceOf = under
    ) -> None:
        """Of the fields with these names, it shows those that Hermes has. The `folded` ones are under More options."""
        super().__init__()
        self._page, self._default, self._place_of = page, form.default_model, place_of
        self._job_names = {"self": "Its own last output", **form.source_names}
        known = {field.name: field for field in form.fields}
        fields = [self._field(known[name], name in folded) for name in (*names, *folded) if name in known]
        self.hold(Form(fields, form.values | {"origin": _chat_text(form.values.get("origin"))}, self._editor))

    def _field(self, field: JobField, is_folded: bool) -> Field:
        name = field.name
        plain = Field(
            name, "line", field.title, help=field.help, advanced=is_folded, example=_WHILE_EMPTY.get(name, "")
        )
        if name in ("model", "provider"):
            default = self._default.name if name == "model" else self._default.provider
            return replace(plain, example=f"{default}, Hermes' default" if default else "Hermes' default")
        if name == "reasoning_effort":
            return replace(plain, kind="choice", choices=REASONING_EFFORTS, unset="Hermes' default")
        if field.kind == "boolean":
            return replace(
                plain, kind="boolean", default=False if name == "no_agent" else None, unset="Hermes' default"
            )
        return replace(plain, kind={"text": "text", "count": "integer"}.get(field.kind, "line"))

    def _editor(self, field: Field) -> FieldEditor:
        name = field.name
        if name == "workdir":
            return typed_or_picked(field, "folder-open", "Choose a folder", partial(self._browse, True))
        if name == "interpreter":
            return typed_or_picked(field, "folder-open", "Choose a Python", partial(self._browse, False))
        if name not in _PICKED:
            return make_editor(field)
        _, noun, icon = _PICKED[name]
        offer = partial(self._offer, name)
        if name not in ("skills", "enabled_toolsets", "context_from"):
            return typed_or_picked(field, "list-bullets", f"Choose a {noun}", offer)
        many = PickedMany(icon, f"Add a {noun}", offer, lambda entry: self._name_of(name, entry)).editor()
        return _UsualOrThese(many).editor() if name == "enabled_toolsets" else many

    def _name_of(self, field: str, entry: str) -> str:
        return self._job_names.get(entry, entry) if field == "context_from" else entry

    def _browse(self, is_folder: bool, editor: QWidget, value: Any, take: _TakePick) -> None:
        PathDialog(self._place_of(editor)[0], self._page.api, "", value or "", is_folder, take, is_absolute=True)

    def _offer(self, name: str, editor: QWidget, value: Any, take: _TakePick) -> None:
        (kind, noun, icon), (anchor, point) = _PICKED[name], self._place_of(editor)

        def pick(picked: str) -> None:
            if not shiboken6.isValid(editor):
                return
            if picked == _NEW_SCRIPT:
                ask_text(anchor, "Name of the new script", "Create", partial(self._add_script, pick), "script.py")
            elif kind == "deliver":
                kept = [target for part in (value or "").split(",") if (target := part.strip()) not in ("", "local")]
                take(picked if picked == "local" else ",".join(dict.fromkeys((*kept, picked))))
            else:
                take(picked)

        def show(found: SettingChoices) -> None:
            rows = [one for one in found.choices if not (isinstance(value, list) and one.value in value)]
            if kind == "context_from":
                self._job_names |= {one.value: one.detail for one in rows}
                items = [ListItem(one.value, one.detail, icon=icon, keywords=one.value) for one in rows]
            else:
                items = [ListItem(one.value, one.value, one.detail, icon) for one in rows]
            if shiboken6.isValid(picker):
                new = [ListItem(_NEW_SCRIPT, "New script…", icon="plus")] if kind == "script" else []
                picker.fill([*items, *new], found.problem)

        picker = Picker(anchor, f"{noun}s", None, pick, point, takes_typed=True)
        provider = self.form.values().get("provider") or ""
        fetch = partial(job_forms.choices, self._page.api, kind, provider)
        self._page.background.run(fetch, show, lambda error: show(SettingChoices([], redact(explain(error)))))

    def _add_script(self, take: _TakePick, name: str) -> None:
        self._page.background.run(partial(job_forms.new_script, self._page.api, name), take)


class _UsualOrThese(QWidget):
    """A job's toolsets. To name none is not the same as to leave them to Hermes."""

    edited = Signal()

    def __init__(self, these: FieldEditor) -> None:
        super().__init__()
        self._these, self._usual = these, QCheckBox("Hermes' usual ones for jobs")
        self.setLayout(column(self._usual, these.widget, spacing=Space.XS))
        self.setFocusProxy(self._usual)
        self._usual.toggled.connect(these.widget.setHidden)
        self._usual.toggled.connect(self.edited)
        these.edited.connect(self.edited)

    def editor(self) -> FieldEditor:
        return FieldEditor(
            self, lambda: None if self._usual.isChecked() else self._these.read(), self._show, self.edited
        )

    def _show(self, value: Any) -> None:
        self._these.show(value)
        self._usual.setChecked(value is None)


def _chat_text(origin: dict[str, str] | None) -> str | None:
    return ":".join(filter(None, map(origin.get, ("platform", "chat_id", "thread_id")))) if origin else None
