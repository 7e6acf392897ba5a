"""The Crons page: the health bar, the jobs, and one job's thread and details."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.editing import EditPanel, EditTarget, ListEntries
from app.extensions.cron_alert import show_alert
from app.pages.crons import features
from app.pages.crons.feature import CronFeature
from app.pages.crons.health_bar import HealthBar
from app.pages.crons.pipeline import list_items, own_problems, remedies, stages, status_of
from app.pages.crons.schedule_panel import SchedulePanel
from app.pipeline.cards import concerning, masked, meaning_of, script_target
from app.pipeline.page import PipelinePage
from app.text.cron_words import cause
from engine.api.pipelines import attached_skills
from engine.discovery import modules_of
from engine.errors import ClewError
from engine.home.crons.checkup import CRON_PATHS, Checkup, JobReport, check_jobs
from engine.home.crons.editing import CronEditor, JobText
from engine.home.crons.jobs import Job
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import column, frame

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_EMPTY = "Jobs that Hermes runs on a schedule appear here. Ask Hermes for one, or schedule a flow."
_FIRST_JOB = "Create a cron job that, every weekday at 9:00, "


class CronsPage(PipelinePage):
    def __init__(self, shell: "MainWindow") -> None:
        first = {} if shell.read_only else {"Ask Hermes for a job": lambda: shell.draft_requested.emit(_FIRST_JOB)}
        super().__init__(shell, "jobs", EmptyState("clock", "No cron jobs", _EMPTY, first))
        self.editor = CronEditor(self.home, self.workspace.bridge)
        self.checkup = Checkup()
        self.reports: dict[str, JobReport] = {}
        self.found: dict[CronFeature, Any] = {}
        """What each feature's survey found of the job that is shown."""
        self._surveyed = ""
        self._platforms: list[str] = []
        self._sections: dict[CronFeature, tuple[object, QWidget | None]] = {}
        self.health = HealthBar()
        self.health.hide()
        self.health.picked.connect(self._filtered)
        self.stack.insertWidget(1, self.health)
        self.commands.bind(self)
        kinds = sorted((module.FEATURE for module in modules_of(features.__name__)), key=lambda kind: kind.order)
        self.features: list[CronFeature] = [kind(self) for kind in kinds]
        self._slots = {feature: frame(column()) for feature in self.features}
        for slot in self._slots.values():
            slot.hide()
            self.add_details(slot)
        self.list.menu_requested.connect(self._menu)
        self.canvas.clicked.connect(self._button_clicked)
        self.commands.refresh()
        self._watch()
        self.reload()

    @property
    def has_job(self) -> bool:
        return self.current in self.reports

    @property
    def can_edit(self) -> bool:
        return self.has_job and not self.read_only

    @action("crons.search", "Search jobs", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self.list.search.setFocus()

    @action("crons.trouble", "Show only the jobs in trouble", icon="first-aid-kit")
    def show_trouble(self) -> None:
        self.health.pick("trouble")

    @action("crons.schedule", "Change schedule", icon="calendar-blank", when="can_edit")
    def change_schedule(self) -> None:
        self.open_panel("trigger", lambda: SchedulePanel(self, self.reports[self.current].job))

    @action("crons.prompt", "Edit the prompt", icon="pencil-simple", when="can_edit")
    def edit_prompt(self) -> None:
        self._edit("prompt")

    @action("crons.deliver", "Change delivery", icon="paper-plane-tilt", when="can_edit")
    def change_delivery(self) -> None:
        self._edit("deliver")

    def read(self) -> tuple[Checkup, list[ListItem]]:
        checkup = check_jobs(self.home, remember=not self.read_only)
        return checkup, list_items(checkup.reports)

    def take(self, found: tuple[Checkup, list[ListItem]]) -> None:
        checkup, items = found
        if checkup.scheduler != self.checkup.scheduler:
            self.banners.dismiss("scheduler")
            if checkup.scheduler:
                self.banners.post("scheduler", checkup.scheduler, "warn")
        self.checkup, self.reports = checkup, {report.job.id: report for report in checkup.reports}
        self.health.show_counts({"": len(items), **checkup.counts})
        self.show_items(items, checkup.notes)
        self.commands.refresh()
        self._watch()
        show_alert(self.shell, checkup)

    def id_of(self, reference: str) -> str:
        return self.checkup.find(reference).job.id

    def passes(self, item_id: str) -> bool:
        return not self.health.tag or self.health.tag in self.reports[item_id].tags

    def clear_filters(self) -> None:
        super().clear_filters()
        self.health.pick("")

    def show_current(self) -> None:
        report = self.reports[self.current]
        if self._surveyed != self.current:
            self._surveyed, self.found = self.current, {}
        self.problems.set(
            own_problems(report),
            {} if self.read_only else remedies(report),
        )
        self._draw()
        for feature in self.features:
            self._survey(feature, report.job)
            feature.refresh()

    def target_of(self, card_id: str) -> EditTarget | None:
        if not self.has_job:
            return None
        job = self.reports[self.current].job
        kind, _, script = card_id.partition(":")
        if kind in ("script", "monitor") and script:
            users = (other for other in self.checkup.jobs.jobs if script in (other.script, other.monitor))
            others = [other.name for other in users if other is not job]
            return script_target(self.api, script, f"Also run by {', '.join(others)}." if others else "")
        if kind == "error":
            return EditTarget(
                "Last error", lambda: job.last_error, filename="error.log", subject=_subject("error", job)
            )
        if kind not in ("prompt", "deliver"):
            return None
        text, name = JobText(self.editor, job.id, kind), masked(job.name)
        stored = (text.read, text.write, text.history)
        if kind == "prompt":
            note = "Applies from the next run."
            return EditTarget(f"the prompt of {name}", *stored, note=note, subject=_subject("prompt", job))
        channels, origin = self.checkup.channels.including(self._platforms), job.raw.get("origin")
        offered = (*(target.text for target in channels.choices(origin)), *job.deliver)
        failures = concerning(self.reports[self.current].problems, "delivery_error")
        return EditTarget(
            f"the delivery of {name}",
            *stored,
            filename="deliver.txt",
            note="Tick targets, or type them with commas between.",
            subject=_subject("delivery", job),
            choices=ListEntries(
                offered, lambda entries: [meaning_of(channels.judge([entry], origin)[0]) for entry in entries]
            ),
            warning=failures[0].message if failures else "",
        )

    def open_card(self, card_id: str) -> None:
        kind, _, name = card_id.partition(":")
        if not self.has_job or any(feature.opened(card_id) for feature in self.features):
            return
        if kind == "skill":
            self.go_to_skill(attached_skills({name: self.reports[self.current].skills[name]})[0])
        elif kind == "continuity":
            self.commands["crons.runs"].trigger()
        elif kind == "job":
            self.show_target(name)
        elif kind == "trigger" and self.canvas.open_card != card_id:
            self.change_schedule()
        else:
            super().open_card(card_id)

    def panel_opened(self, card_id: str) -> None:
        def ask_hermes() -> list[str]:
            # Without Hermes, the platforms that the home's files name are still offered.
            with suppress(ClewError):
                return self.editor.platforms()
            return []

        def offer(platforms: list[str]) -> None:
            self._platforms = platforms
            self._draw()

        if card_id == "deliver" and not self.read_only:
            self.background.run(ask_hermes, offer, key="platforms")

    def unfinished_work(self) -> str:
        texts = (super().unfinished_work(), *(feature.unfinished_work() for feature in self.features))
        return " ".join(filter(None, texts))

    def shut_down(self) -> None:
        super().shut_down()
        for feature in self.features:
            feature.shut_down()

    def _watch(self) -> None:
        trees = {*(self.home.path / name for name in ("cron", "scripts", "skills")), *self.checkup.skill_roots}
        self.watcher.watch({self.home.path / name for name in CRON_PATHS} - trees, trees)

    def _draw(self) -> None:
        if report := self.reports.get(self.current):
            surveyed = [(feature, self.found[feature]) for feature in self.features if feature in self.found]
            sources = [card for feature, found in surveyed for card in feature.sources(report.job, found)]
            added = [feature.cards(report.job, found) for feature, found in surveyed]
            status, words = status_of(report), "Running" if report.running else report.status_words
            if status == "warning":
                words += f" · {cause(report)}"
            self.show_pipeline(report.job.name, status, words, stages(report, self.reports, sources, added))

    def _survey(self, feature: CronFeature, job: Job) -> None:
        def has_cards(found: Any) -> bool:
            return bool(feature.cards(job, found) or feature.sources(job, found))

        def show(found: Any) -> None:
            if job.id != self.current:
                return
            had_cards = feature in self.found and has_cards(self.found[feature])
            self.found[feature] = found
            if self._sections.get(feature, (None, None))[0] != (job, found):
                self._place(feature, (job, found), feature.section(job, found))
            if had_cards or has_cards(found):
                self._draw()

        if type(feature).survey is CronFeature.survey:
            show(None)
            return
        if feature not in self.found:
            self._place(feature, None, None)
        self.background.run(lambda: feature.survey(job), show, key=type(feature).__module__)

    def _place(self, feature: CronFeature, made_from: object, section: QWidget | None) -> None:
        old, slot = self._sections.get(feature, (None, None))[1], self._slots[feature]
        if old and old is not section:
            old.hide()
            old.deleteLater()
        if section and (layout := slot.layout()) is not None:
            layout.addWidget(section)
        slot.setVisible(section is not None)
        self._sections[feature] = (made_from, section)

    def _edit(self, card_id: str) -> None:
        def make() -> EditPanel:
            assert target
            panel = EditPanel(self, target)
            panel.edit()
            return panel

        if card_id not in self.canvas.board.cards:
            self.shell.toast("This job runs its script alone, with no prompt.")
        elif card_id == self.canvas.open_card and isinstance(self.panel, EditPanel):
            self.panel.edit()
        elif target := self.target_of(card_id):
            self.open_panel(card_id, make)

    def _filtered(self) -> None:
        self.filter_list()
        if (shown := self.list.visible_items) and not (self.has_job and self.passes(self.current)) and not self.panel:
            self.choose(shown[0].id)

    def _button_clicked(self, card_id: str, key: str) -> None:
        if key:
            self.open_card(card_id)

    def _menu(self, _: str, point: QPoint) -> None:
        ids = [name for feature in self.features for name in feature.menu]
        self.commands.menu("crons.prompt", "crons.schedule", "crons.deliver", "-", *ids, only_enabled=True).popup(point)


def _subject(part: str, job: Job) -> str:
    return f'the {part} of the cron job "{job.name}" ({job.id})'
