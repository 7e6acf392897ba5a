"""The Edit menu and its actions, which open a job's fields on its cards, and make, copy and delete jobs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from app.common.actions import action
from app.pages.crons.changing import JobChanges
from app.pages.crons.field_groups import AGENT, FAILURES, LIMIT, MONITOR, SCRIPT, SKILLS, SOURCES, group_of
from app.pipeline.edit_button import add_edit_button
from app.pipeline.fields import FieldGroup
from app.pipeline.page import PipelinePage
from engine.api import job_forms
from engine.api.crons import JobView
from engine.api.job_forms import JobForm

_MENU = (
    *("crons.schedule", "crons.limit", "-"),
    *("crons.sources", "crons.monitor", "crons.script", "crons.prompt", "crons.skills", "crons.agent", "-"),
    *("crons.deliver", "crons.failures", "-"),
    *("crons.pause_why", "crons.rename", "crons.duplicate", "crons.delete", "crons.restore"),
)


class JobEditing(QObject):
    def __init__(self, page: PipelinePage, changes: JobChanges, redraw: Callable[[], object]) -> None:
        """`redraw` shows the job's cards again, since `group` has changed."""
        super().__init__(page)
        self._page, self._changes, self._redraw = page, changes, redraw
        self._view: JobView | None = None
        self.group: FieldGroup | None = None
        """The one whose card is open."""
        page.commands.bind(self)
        add_edit_button(page, "Edit the job", _MENU)

    @property
    def is_writable(self) -> bool:
        return not self._page.read_only

    @property
    def can_edit(self) -> bool:
        return self._view is not None and self.is_writable

    @property
    def can_edit_work(self) -> bool:
        """What a flow's job does is edited in the flow."""
        return bool(self.can_edit and self._view and (self._view.conversion or not self._view.flow))

    @property
    def can_edit_agent(self) -> bool:
        return bool(self.can_edit and self._view and not self._view.no_agent)

    def show_job(self, view: JobView | None) -> None:
        self._view = view

    @action("crons.new", "New job", "Ctrl+N", icon="plus", when="is_writable")
    def new_job(self) -> None:
        self._changes.create()

    @action("crons.rename", "Rename the job…", "F2", icon="text-aa", when="can_edit")
    def rename(self) -> None:
        if self._view:
            self._changes.rename(self._view.job)

    @action("crons.duplicate", "Duplicate the job", "Ctrl+D", icon="copy-simple", when="can_edit")
    def duplicate(self) -> None:
        if self._view:
            self._changes.duplicate(self._view.job)

    @action("crons.delete", "Delete the job", icon="trash", when="can_edit")
    def delete(self) -> None:
        if self._view:
            self._page.after_leaving(partial(self._changes.delete, [self._view.job]))

    @action("crons.restore", "Restore a deleted job…", icon="arrow-counter-clockwise", when="is_writable")
    def restore(self) -> None:
        self._changes.offer_deleted()

    @action("crons.limit", "Limit the number of runs", icon=LIMIT.icon, when="can_edit")
    def edit_limit(self) -> None:
        self.open_group(LIMIT)

    @action("crons.sources", "Take the output of jobs", icon=SOURCES.icon, when="can_edit_agent")
    def edit_sources(self) -> None:
        self.open_group(SOURCES)

    @action("crons.monitor", "Watch a page or a script", icon=MONITOR.icon, when="can_edit_agent")
    def edit_monitor(self) -> None:
        self.open_group(MONITOR)

    @action("crons.script", "Choose the script", icon=SCRIPT.icon, when="can_edit_work")
    def edit_script(self) -> None:
        self.open_group(SCRIPT)

    @action("crons.skills", "Choose skills", icon=SKILLS.icon, when="can_edit_agent")
    def edit_skills(self) -> None:
        self.open_group(SKILLS)

    @action("crons.agent", "Change the model and tools", icon=AGENT.icon, when="can_edit_agent")
    def edit_agent(self) -> None:
        self.open_group(AGENT)

    @action("crons.failures", "Set up failures and replies", icon=FAILURES.icon, when="can_edit")
    def edit_failures(self) -> None:
        self.open_group(FAILURES)

    def open_field(self, name: str) -> None:
        if self._view:
            self.open_group(group_of(name, not self._view.no_agent), name)

    def open_group(self, group: FieldGroup, first: str = "") -> None:
        page = self._page
        if self._view and group != self.group:
            job_id = self._view.job.id

            def arrived(form: JobForm) -> None:
                if not any(field.name in group.fields for field in form.fields):
                    page.shell.toast(f"This Hermes has no {group.title.lower()}. Upgrade Hermes to use one.")
                elif page.current == job_id:
                    page.after_leaving(partial(self._open, job_id, form, group, first))

            page.background.run(partial(job_forms.form, page.api, job_id), arrived, key="form")

    def _open(self, job_id: str, form: JobForm, group: FieldGroup, first: str) -> None:
        from app.pages.crons.fields_panel import JobFieldsPanel

        def make() -> JobFieldsPanel:
            return JobFieldsPanel(self._page, job_id, form, group, first, self._changes.tell_saved)

        self._show_group(group)
        self._page.open_panel(group.card_id, make)
        if self._page.panel:
            self._page.panel.closed.connect(partial(self._show_group, None))
        else:
            self._show_group(None)

    def _show_group(self, group: FieldGroup | None) -> None:
        self.group = group
        self._redraw()
