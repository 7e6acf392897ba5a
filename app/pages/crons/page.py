"""The Crons page: the health bar, the list of jobs, and one job's pipeline, runs and details."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QPoint

from app.common.actions import action
from app.editing import EditPanel, EditTarget
from app.pages.crons.controls import JobControls
from app.pages.crons.health_bar import HealthBar
from app.pages.crons.job_cards import FLOW_CARD, list_items, own_problems, remedies, stages, status_of
from app.pages.crons.job_texts import text_of_card
from app.pages.crons.repeats import RepeatsSection
from app.pages.crons.runs_tab import RunsTab
from app.pages.crons.schedule_panel import SchedulePanel
from app.pages.crons.sections import SectionSlot, incidents_section, runs_section
from app.pipeline.inspector import InspectorSection
from app.pipeline.page import PipelinePage
from app.shell.window import MainWindow
from app.text.cron_words import cause, incident_in_words, job_facts
from app.text.on_screen import OnScreen
from engine.api import crons
from engine.api.cron_health import CronHealth
from engine.api.crons import JobView
from engine.errors import ClewError
from widgets.item_list import ListItem
from widgets.notices import EmptyState

_EMPTY = "Jobs that Hermes runs on a schedule appear here. Ask Hermes for one, or schedule a flow."
_FIRST_JOB = "Create a cron job that, every weekday at 9:00, "
_MENU = (
    *("crons.prompt", "crons.schedule", "crons.deliver", "-"),
    *("crons.run", "crons.pause", "crons.resume", "crons.flow", "crons.runs"),
)


class _JobList(Struct, frozen=True):
    """The listing, made ready off the GUI thread."""

    items: list[ListItem]
    tags: dict[str, frozenset[str]]
    """By job."""
    counts: Counter[str]
    notes: tuple[str, ...]
    scheduler: str


class CronsPage(PipelinePage):
    kind = "cron job"

    def __init__(self, shell: MainWindow) -> None:
        first = {} if shell.read_only else {"Ask Hermes for a job": lambda: shell.draft_requested.emit(_FIRST_JOB)}
        super().__init__(shell, "jobs", EmptyState("clock", "No cron jobs", _EMPTY, first))
        self.view: JobView | None = None
        """The chosen job, once it has been fetched."""
        self._listed = _JobList([], {}, Counter(), (), "")
        self._platforms: tuple[str, ...] = ()
        self.health = HealthBar()
        self.health.hide()
        self.health.picked.connect(self._filtered)
        self.stack.insertWidget(1, self.health)
        self.commands.bind(self)
        self._controls = JobControls(self)
        self._runs_tab = RunsTab(self)
        self._repeats, self._runs, self._incidents = RepeatsSection(self), SectionSlot(), SectionSlot()
        for section in (self._repeats, self._runs, self._incidents, InspectorSection("Configuration", self.facts)):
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
        self.list.search.setFocus()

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
            self.shell.go("flows", self.view.flow.reference)

    @action("crons.runs", "Show the job's runs", icon="clock-counter-clockwise", when="has_job")
    def show_runs(self) -> None:
        self._runs_tab.bring_up()

    def read(self) -> _JobList:
        listing = crons.listing(self.api, with_prompts=True)
        tags = {job.id: job.tags for job in listing.jobs}
        counts = Counter(tag for job in listing.jobs for tag in job.tags)
        return _JobList(list_items(listing.jobs), tags, counts, listing.notes, listing.scheduler)

    def take(self, found: _JobList) -> None:
        if found.scheduler != self._listed.scheduler:
            self.banners.dismiss("scheduler")
            if found.scheduler:
                self.banners.post("scheduler", found.scheduler, "warn")
        self._listed = found
        self.health.show_counts({"": len(found.items), **found.counts})
        self.show_items(found.items, found.notes)
        if self.current not in found.tags:
            self._set_view(None)

    def passes(self, item_id: str) -> bool:
        return not self.health.tag or self.health.tag in self._listed.tags.get(item_id, ())

    def clear_filters(self) -> None:
        super().clear_filters()
        self.health.pick("")

    def show_current(self) -> None:
        if self.view and self.view.job.id != self.current:
            # Its actions must not reach the job that was chosen before.
            self._set_view(None)
        self.background.run(partial(crons.show, self.api, self.current), self._show, key="job")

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
        if kind == "skill":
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
            if self.view:
                self._draw(self.view)

        if card_id == "deliver" and not self.read_only:
            self.background.run(ask_hermes, offer, key="platforms")

    def unfinished_work(self) -> str:
        return " ".join(filter(None, (super().unfinished_work(), self._controls.unfinished_work())))

    def shut_down(self) -> None:
        super().shut_down()
        self._controls.stop_runs()

    def _set_view(self, view: JobView | None) -> None:
        self.view = view
        self._controls.show_job(view)

    def _show(self, view: JobView) -> None:
        if view.job.id != self.current:
            return
        self._set_view(view)
        self.problems.set(own_problems(view.job), {} if self.read_only else remedies(view))
        self.facts.set(job_facts(view))
        self._draw(view)
        self._repeats.show_job(view)
        self._runs.fill(view.history, lambda: runs_section(view.history, self._runs_tab.show_run))
        self._incidents.fill((view.incidents, view.detail_notes), lambda: incidents_section(view))
        self._runs_tab.show_job(view)

    def _draw(self, view: JobView) -> None:
        status, words = status_of(view.job), "Running" if view.job.running else view.status_words
        if status == "warning":
            words += f" · {cause(view.job)}"
        self.show_pipeline(view.job.name, status, words, stages(view))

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
            self.open_card(card_id)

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
