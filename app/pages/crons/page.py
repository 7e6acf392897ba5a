"""The Crons page: the health bar, the list of jobs, and one job's pipeline, runs and details."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QBoxLayout, QLineEdit

from app.common.actions import action
from app.editing import EditPanel, EditTarget
from app.editing.budget_section import BudgetSection
from app.pages.crons.changing import JobChanges
from app.pages.crons.controls import JobControls
from app.pages.crons.conversion import ConversionSection
from app.pages.crons.editing import JobEditing
from app.pages.crons.field_groups import GROUPS
from app.pages.crons.health_bar import HealthBar
from app.pages.crons.job_cards import FLOW_CARD, REMEDY, list_items, own_problems, remedies, stages, status_of
from app.pages.crons.job_table import JobTable, table_record
from app.pages.crons.job_texts import text_of_card
from app.pages.crons.runs_tab import RunsTab
from app.pages.crons.schedule_panel import SchedulePanel
from app.pages.crons.sections import SectionSlot, incidents_section, runs_section
from app.pages.crons.trial_tab import TrialTab
from app.pipeline.changes_tab import ChangesTab
from app.pipeline.inspector import InspectorSection
from app.pipeline.page import PipelinePage
from app.shell.destination import FIELD_PART, REMEDY_PART, RUN_PART
from app.shell.window import MainWindow
from app.text.cron_words import cause, incident_in_words, job_facts
from app.text.on_screen import OnScreen
from engine.api import crons
from engine.api.cron_health import CronHealth
from engine.api.crons import JobRemedy, JobRow, JobView
from engine.api.crons.opening import open_jobs
from engine.errors import ClewError
from engine.flow.targets import is_routine_id
from widgets.item_list import ListItem
from widgets.notices import BannerActions, EmptyState
from widgets.parts import action_button, icon_button
from widgets.record_table import TableRecord

_EMPTY = "Jobs that Hermes runs on a schedule appear here. Make one, ask Hermes for one, or schedule a flow."
_FIRST_JOB = "Create a cron job that, every weekday at 9:00, "
_MENU = (
    *("crons.prompt", "crons.schedule", "crons.agent", "crons.deliver", "-"),
    *("crons.run", "crons.pause", "crons.resume", "crons.flow", "crons.runs", "-"),
    *("crons.try_prompt", "crons.try_script", "crons.try_run", "journal.show", "-"),
    *("crons.rename", "crons.duplicate", "crons.delete"),
)


class _JobList(Struct, frozen=True):
    """The listing, made ready off the GUI thread."""

    items: list[ListItem]
    jobs: dict[str, JobRow]
    """By id."""
    counts: Counter[str]
    notes: tuple[str, ...]
    scheduler: str
    records: list[TableRecord]
    """Empty unless the table is shown."""
    first: JobView | None = None
    """Comes with the first listing over a link, where a second call would take a round trip."""


class CronsPage(PipelinePage):
    kind = "cron job"

    def __init__(self, shell: MainWindow) -> None:
        first: BannerActions = {
            "New job": lambda: self.changes.create(),
            "Ask Hermes for a job": lambda: shell.draft_requested.emit(_FIRST_JOB),
            "Deleted jobs": lambda: self.changes.offer_deleted(),
        }
        super().__init__(shell, "jobs", EmptyState("clock", "No cron jobs", _EMPTY, {} if shell.read_only else first))
        self.view: JobView | None = None
        """The chosen job, once it has been fetched."""
        self._listed = _JobList([], {}, Counter(), (), "", [])
        self.changes = JobChanges(self)
        self.table: JobTable | None = None
        """Made when it is first asked for."""
        self._shows_table = False
        self._wanted_part = ("", "")
        """A job's id, and what to go on to once the job has been fetched."""
        self._platforms: tuple[str, ...] = ()
        self.health = HealthBar()
        self.health.hide()
        self.health.picked.connect(self._filtered)
        self.stack.insertWidget(1, self.health)
        self.commands.bind(self)
        self.editing = JobEditing(self, self.changes, self._redraw)
        self._controls = JobControls(self)
        self._add_tools(self.list.search_row, "table", "Show the jobs as a table")
        self._runs_tab, self._trials = RunsTab(self), TrialTab(self)
        self._changes_tab = ChangesTab(self, "job")
        self._conversion, self._runs, self._incidents = ConversionSection(self), SectionSlot(), SectionSlot()
        self.budget = BudgetSection(self, self.api, "job", self.reload)
        configuration = InspectorSection("Configuration", self.facts)
        for section in (self._conversion, self._runs, self._incidents, self.budget, configuration):
            self.add_details(section)
        self.list.menu_requested.connect(self._menu)
        self.canvas.clicked.connect(self._button_clicked)
        self.commands.refresh()
        self.subscriptions.listen(self.api, CronHealth, lambda _: self.reload())
        self.reload()

    @property
    def has_job(self) -> bool:
        return self.view is not None

    @property
    def can_edit(self) -> bool:
        return self.has_job and not self.read_only

    @property
    def has_flow(self) -> bool:
        return bool(self.view and self.view.flow)

    @action("crons.search", "Search jobs", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self._search_box.setFocus()

    @action("crons.table", "Show the jobs as a table, or as a list", "Ctrl+T", icon="table")
    def toggle_table(self) -> None:
        words, self._shows_table = self._search_box.text(), not self._shows_table
        if self.table is None:
            self.table = JobTable(self.changes, self.read_only)
            self._add_tools(self.table.records.search_row, "list-bullets", "Show the jobs as a list")
            self.table.records.chosen.connect(self.choose)
            self.table.records.menu_requested.connect(self._table_menu)
        self.list.search.clear()
        self._search_box.setText(words)
        self.show_wide_list(self.table if self._shows_table else None)
        self._redraw()
        if self._shows_table:
            self.table.records.select([])
            self.reload()

    @action("crons.trouble", "Show only the jobs in trouble", icon="first-aid-kit")
    def show_trouble(self) -> None:
        self.health.pick("trouble")

    @action("crons.schedule", "Change schedule", icon="calendar-blank", when="can_edit")
    def change_schedule(self) -> None:
        if view := self.view:
            self.open_panel("trigger", lambda: SchedulePanel(self, view))

    @action("crons.prompt", "Edit the prompt", icon="pencil-simple", when="can_edit")
    def edit_prompt(self) -> None:
        self._edit("prompt")

    @action("crons.deliver", "Change delivery", icon="paper-plane-tilt", when="can_edit")
    def change_delivery(self) -> None:
        self._edit("deliver")

    @action("crons.flow", "Open the job's flow", icon="flow-arrow", when="has_flow")
    def open_flow(self) -> None:
        if self.view and self.view.flow:
            reference = self.view.flow.reference
            self.shell.go("routines" if is_routine_id(reference) else "flows", reference)

    @action("crons.runs", "Show the job's runs", icon="clock-counter-clockwise", when="has_job")
    def show_runs(self) -> None:
        self._runs_tab.bring_up()

    def read(self) -> _JobList:
        if self.api.is_remote and not self.loaded:
            opening = open_jobs(self.api)
            listing, first = opening.listing, opening.first
        else:
            listing, first = crons.listing(self.api, with_prompts=True), None
        jobs, items = {job.id: job for job in listing.jobs}, list_items(listing.jobs)
        records = [table_record(jobs[item.id], item.keywords) for item in items] if self._shows_table else []
        counts = Counter(tag for job in listing.jobs for tag in job.tags)
        return _JobList(items, jobs, counts, listing.notes, listing.scheduler, records, first)

    def take(self, found: _JobList) -> None:
        if found.scheduler != self._listed.scheduler:
            self.banners.dismiss("scheduler")
            if found.scheduler:
                command = re.search(r"`(hermes [\w ]+)`\.$", found.scheduler)
                remedy = {"Copy the command": partial(self._copy, command[1])} if command else {}
                self.banners.post("scheduler", found.scheduler, "warn", self.gateway_remedy(found.scheduler) | remedy)
        self._listed = found
        self.health.show_counts({"": len(found.items), **found.counts})
        self.show_items(found.items, found.notes)
        if self.current not in found.jobs:
            self._set_view(None)

    def passes(self, item_id: str) -> bool:
        jobs = self._listed.jobs
        return not self.health.tag or (item_id in jobs and self.health.tag in jobs[item_id].tags)

    def filter_list(self) -> None:
        super().filter_list()
        if self.table and self._shows_table:
            had_rows = bool(self.table.records.rows)
            self.table.show_jobs(self._listed.jobs, [each for each in self._listed.records if self.passes(each.id)])
            if not had_rows:
                self._select_in_table()

    def clear_filters(self) -> None:
        super().clear_filters()
        self._search_box.clear()
        self.health.pick("")

    def show_current(self) -> None:
        if self.view and self.view.job.id != self.current:
            # Its actions must not reach the job that was chosen before.
            self._set_view(None)
            self._select_in_table()
        first, self._listed = self._listed.first, replace(self._listed, first=None)
        if first and first.job.id == self.current:
            self.background.run(lambda: first, self._show, key="job")
        else:
            self.background.run(partial(crons.show, self.api, self.current), self._show, key="job")

    def show_part(self, target: str, part: str) -> None:
        self._wanted_part = (target, part)
        if self.current == target:
            self.show_current()

    def describe_current(self) -> OnScreen:
        script = self.view.job.script if self.view else ""
        return replace(super().describe_current(), file=f"scripts/{script}" if script else "")

    def revealed_texts(self) -> Iterator[str]:
        view = crons.show(self.api.masked_as("none"), self.current)
        yield from (problem.message for problem in view.job.problems)
        yield from map(incident_in_words, view.incidents)
        yield from (value for _, value in job_facts(view))

    def target_of(self, card_id: str) -> EditTarget | None:
        return text_of_card(self.api, self.view, card_id, self._platforms) if self.view else None

    def open_card(self, card_id: str) -> None:
        kind, _, name = card_id.partition(":")
        if self.view is None:
            return
        if kind == REMEDY:
            self._apply(self.view, self.view.remedies[int(name)])
        elif card_id in GROUPS and card_id != self.canvas.open_card:
            self.editing.open_group(GROUPS[card_id])
        elif kind == "script" and not name:
            self.editing.open_field("script")
        elif kind == "monitor" and not name:
            self.editing.open_field("monitor_url")
        elif kind == "skill":
            self.go_to_skill(self.view.skills, name)
        elif kind == "continuity":
            self.show_runs()
        elif kind == "job":
            self.show_target(name)
        elif kind == "route":
            self.shell.go("webhooks", name)
        elif kind == FLOW_CARD:
            self.open_flow()
        elif kind == "trigger" and self.canvas.open_card != card_id:
            self.change_schedule()
        else:
            super().open_card(card_id)

    def panel_opened(self, card_id: str) -> None:
        def ask_hermes() -> tuple[str, ...]:
            # Without Hermes, the platforms that the home's files name are still offered.
            with suppress(ClewError):
                return crons.platforms(self.api)
            return ()

        def offer(platforms: tuple[str, ...]) -> None:
            self._platforms = platforms
            self._redraw()

        if card_id == "deliver" and not self.read_only:
            self.background.run(ask_hermes, offer, key="platforms")

    def unfinished_work(self) -> str:
        parts = (super().unfinished_work(), self._controls.unfinished_work(), self._trials.unfinished_work())
        return " ".join(filter(None, parts))

    def shut_down(self) -> None:
        super().shut_down()
        self._controls.stop_runs()
        self._trials.stop_all()

    def _set_view(self, view: JobView | None) -> None:
        self.view = view
        self.editing.show_job(view)
        self._controls.show_job(view)
        self._trials.show_job(view)

    @property
    def _search_box(self) -> QLineEdit:
        return self.table.records.search if self.table and self._shows_table else self.list.search

    def _add_tools(self, search_row: QBoxLayout, icon: str, name: str) -> None:
        search_row.addWidget(icon_button(icon, name, self.toggle_table))
        search_row.addWidget(action_button(self.commands["crons.new"]))

    def _copy(self, command: str) -> None:
        QApplication.clipboard().setText(command)
        self.shell.toast("Copied. Run it in a terminal on Hermes' machine.")

    def _select_in_table(self) -> None:
        """A selection of several is the user's own, and stays."""
        if self.table and self._shows_table and len(selected := self.table.records.selected) < 2:
            self.table.records.select(selected if self.current in selected else [self.current])

    def _apply(self, view: JobView, remedy: JobRemedy) -> None:
        if remedy.action == "set":
            self.changes.mend(view.job, remedy)
        elif remedy.action == "run":
            self.commands["crons.run"].trigger()
        elif remedy.action == "open_skill":
            self.go_to_skill(view.skills, remedy.target)
        elif remedy.action == "open_script":
            self._edit(f"script:{remedy.target}")
            self._runs_tab.go_to_failed_line()
        else:
            self._choose_field(remedy.target)

    def _choose_field(self, field: str) -> None:
        own_cards = {"schedule": self.change_schedule, "prompt": self.edit_prompt, "deliver": self.change_delivery}
        own_cards.get(field, partial(self.editing.open_field, field))()

    def _redraw(self) -> None:
        if self.view:
            if not self.panel:
                # Under a new key, the canvas brings all the cards into view.
                self.canvas.key = None
            self._draw(self.view)

    def _table_menu(self, point: QPoint) -> None:
        if self.table and len(self.table.records.selected) > 1:
            self.table.menu().popup(point)
        else:
            self._menu(self.current, point)

    def _show(self, view: JobView) -> None:
        if view.job.id != self.current:
            return
        self._set_view(view)
        self.problems.set(own_problems(view.job), {} if self.read_only else remedies(view))
        self.facts.set(job_facts(view))
        self._draw(view)
        self._conversion.show_job(view)
        self.budget.show_budget(view.job.id, view.budget)
        self.budget.setVisible(bool(view.budget or view.flow or not view.no_agent))
        self._runs.fill(view.history, lambda: runs_section(view.history, self._runs_tab.show_run))
        self._incidents.fill((view.incidents, view.detail_notes), lambda: incidents_section(view))
        self._runs_tab.show_job(view)
        if self._wanted_part[0] == view.job.id:
            (_, part), self._wanted_part = self._wanted_part, ("", "")
            self._go_on_to(view, part)

    def _go_on_to(self, view: JobView, part: str) -> None:
        if part.startswith(RUN_PART) and (runs := view.history.runs):
            started = float(part.removeprefix(RUN_PART))
            self._runs_tab.show_run(min(range(len(runs)), key=lambda place: abs(runs[place].started.at - started)))
        elif part.startswith(FIELD_PART):
            self._choose_field(part.removeprefix(FIELD_PART))
        elif remedy := next((each for each in view.remedies if REMEDY_PART + each.words == part), None):
            self._apply(view, remedy)

    def _draw(self, view: JobView) -> None:
        status, words = status_of(view.job), "Running" if view.job.running else view.status_words
        if status == "warning":
            words += f" · {cause(view.job)}"
        self.show_pipeline(view.job.name, status, words, stages(view, self.editing.group, not self.read_only))

    def _edit(self, card_id: str) -> None:
        def make(target: EditTarget) -> EditPanel:
            panel = EditPanel(self, target)
            panel.edit()
            return panel

        if card_id not in self.canvas.board.cards:
            self.shell.toast("This job runs its script alone, with no prompt.")
        elif card_id == self.canvas.open_card and isinstance(self.panel, EditPanel):
            self.panel.edit()
        elif target := self.target_of(card_id):
            self.open_panel(card_id, partial(make, target))

    def _filtered(self) -> None:
        self.filter_list()
        if (shown := self.list.visible_items) and not (self.current and self.passes(self.current)) and not self.panel:
            self.choose(shown[0].id)

    def _button_clicked(self, card_id: str, key: str) -> None:
        if key:
            self.open_card(key if key in GROUPS else card_id)

    def _menu(self, _: str, point: QPoint) -> None:
        def pop_up(view: JobView | None = None) -> None:
            if view:
                self._show(view)
            self.commands.menu(*_MENU, only_enabled=True).popup(point)

        if self.view or not self.current:
            pop_up()
        else:
            # The same click has only just chosen the job.
            self.background.run(partial(crons.show, self.api, self.current), pop_up, key="menu")
