"""What the Overview's rows and buttons do, in whichever profile and home they are about."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from app.common.background import Background
from app.pages.overview.combined import Found
from app.pages.overview.homes import HomeFeed
from app.shell import destination
from app.shell.destination import Destination
from app.shell.page import Page
from app.text.words import count
from engine.api import Api, crons, gateway
from engine.api.crons import JobRemedy
from engine.api.overview import Concern, Subject, WaitingQuestion
from engine.errors import ClewError, explain
from widgets.dialogs import confirm

if TYPE_CHECKING:
    from widgets.item_list import ListItem

Outcome = TypeVar("Outcome")
_PAGES = {"job": "crons", "flow": "flows", "routine": "routines", "route": "webhooks", "profile": "crons"}
_REFUSALS_SHOWN = 3


class OverviewActs:
    def __init__(self, page: Page, redraw: Callable[[], object]) -> None:
        self._page, self._redraw = page, redraw
        self.allowed = not page.read_only
        self.starting: set[tuple[HomeFeed, str]] = set()
        """The gateways that are being started, by home and profile."""
        self.running: dict[tuple[HomeFeed, Subject], Api] = {}
        """The jobs that were run from here and have not ended, with their tasks."""
        # A run may take an hour, and must not hold up the page's reading.
        self._background = Background(page, page.complain, threads=16)

    def is_at_hand(self, home: HomeFeed, subject: Subject) -> bool:
        """Whether it is in the profile that the window has open, and with it the chat."""
        return home.is_own and subject.profile == self._page.shell.profile.name

    def open(self, home: HomeFeed, subject: Subject, where: Destination | None = None) -> None:
        where = where or Destination(_PAGES[subject.kind], subject.id)
        self._page.shell.open(replace(where, profile=subject.profile, place=home.place, to_change=self.allowed))

    def open_concern(self, home: HomeFeed, concern: Concern) -> None:
        subject, where = concern.subject, None
        if concern.run_id and subject.kind == "flow":
            where = destination.flow(concern.run_id)
        elif concern.kind in ("suspect", "last_error") and subject.kind == "job":
            where = destination.cron_job(subject.id, concern.at)
        self.open(home, subject, where)

    def new_job(self) -> None:
        self._page.shell.go("crons").commands["crons.new"].trigger()

    def connect(self, home: HomeFeed) -> None:
        self._page.shell.open_place(home.place)

    def pick(self, name: str, choices: Mapping["ListItem", Callable[[], object]]) -> None:
        """Offer a list that is too long for the page, to search in."""
        from widgets.picker import Picker

        acts = {item.id: act for item, act in choices.items()}
        Picker(self._page, name, list(choices), lambda key: acts[key]())

    def with_api(self, home: HomeFeed, profile: str, then: Callable[[Api], object]) -> None:
        self._background.run(partial(home.api_of, profile), then)

    def remedy(self, home: HomeFeed, concern: Concern, remedy: JobRemedy) -> None:
        if remedy.action == "set":
            self.mend([(Found(home, concern), remedy)])
        elif remedy.action == "run":
            self.with_api(home, concern.subject.profile, partial(self._ask_to_run, home, concern.subject))
        else:
            self.open(home, concern.subject, destination.job_remedy(concern.subject.id, remedy.words))

    def mend(self, jobs: Sequence[tuple[Found[Concern], JobRemedy]]) -> None:
        """Apply remedies that need no more than a yes. One that is refused does not stop the rest."""

        def write() -> list[str]:
            refusals = []
            for (home, concern), remedy in jobs:
                job = concern.subject
                try:
                    crons.edit(home.api_of(job.profile), job.id, remedy.fields, concern.revision)
                except ClewError as error:
                    refusals.append(f"{job.name}: {explain(error)}")
            return refusals

        def tell(refusals: list[str]) -> None:
            if saved := len(jobs) - len(refusals):
                name = jobs[0][0].item.subject.name if len(jobs) == 1 else count(saved, "job")
                self._page.shell.toast(f"Saved {name}. The job's Changes tab can undo that.")
            if refusals:
                self._page.complain(
                    "\n".join([f"{count(len(refusals), 'job')} not changed.", *refusals[:_REFUSALS_SHOWN]])
                )
            for home in {found.home for found, _ in jobs}:
                home.refresh()

        self._background.run(write, tell)

    def call_fine(self, home: HomeFeed, job: Subject) -> None:
        """Say so of its newest suspect run, which holds for the runs that are like it."""

        def mark() -> None:
            api = home.api_of(job.profile)
            if run := next((run for run in crons.runs(api, job.id).runs if run.status == "suspect"), None):
                crons.mark_run(api, job.id, run.started.at, "fine")

        told = f"Such runs of {job.name} count as fine. Its Runs tab can take that back."
        self._run(home, mark, lambda _: self._page.shell.toast(told), lambda: None)

    def answer(self, home: HomeFeed, question: WaitingQuestion) -> None:
        from app.runs.control import RunControl

        def ask(api: Api) -> None:
            RunControl(self._page, api, self._background.report).ask(question.waiting.run, question.waiting.question)

        self.with_api(home, question.profile, ask)

    def start_gateway(self, home: HomeFeed, profile: str, restart: bool = False) -> None:
        def start(api: Api) -> None:
            self.starting.add((home, profile))
            self._redraw()
            self._run(
                home,
                partial(gateway.start, api, restart=restart),
                lambda status: self._page.shell.toast(f"Hermes' gateway: {status.words.lower()}."),
                partial(self.starting.discard, (home, profile)),
            )

        begin = partial(self.with_api, home, profile, start)
        if (home, profile) in self.starting:
            return
        if restart:
            confirm(
                self._page,
                "Restart the gateway?",
                "Jobs and chats that are under way may be cut off.",
                "Restart",
                begin,
            )
        else:
            begin()

    def show_log(self, home: HomeFeed, profile: str) -> None:
        from app.pages.overview.gateway_log import GatewayLog

        self.with_api(home, profile, partial(GatewayLog, self._page))

    def convert(self, home: HomeFeed, job: Subject, learn_again: bool = False) -> None:
        """For a job that is converted already, the dialog shows how it does."""
        from app.converting.review import open_conversion

        def open_flow(flow_id: str) -> None:
            self.open(home, job, destination.flow(flow_id))

        def review(api: Api) -> None:
            open_conversion(self._page, api, job.id, learn_again, open_flow).finished.connect(home.refresh)

        self.with_api(home, job.profile, review)

    def set_up_watch(self, home: HomeFeed, profile: str) -> None:
        from app.editing.alerts import set_up_watch

        self.with_api(home, profile, lambda api: set_up_watch(self._page, api, home.refresh))

    def edit_budget(self, home: HomeFeed, subject: Subject) -> None:
        from app.editing.alerts import edit_budget

        def edit(api: Api) -> None:
            edit_budget(self._page, api, "job" if subject.kind == "job" else "flow", subject.id, home.refresh)

        self.with_api(home, subject.profile, edit)

    def stop(self) -> None:
        for task in self.running.values():
            task.stop()
        self._background.drain()

    def _ask_to_run(self, home: HomeFeed, job: Subject, api: Api) -> None:
        from app.text.cron_words import what_running_does

        def run() -> None:
            task = self.running[home, job] = api.new_task()
            self._redraw()
            self._run(home, partial(crons.run_now, task, job.id), tell, partial(self.running.pop, (home, job), None))

        def tell(result: crons.RunNowResult) -> None:
            if result.fault or not result.ok:
                self._page.complain(f"{job.name}: {result.fault or 'It failed, and Hermes gave no reason.'}")
            else:
                self._page.shell.toast(f"{job.name} ran.")

        def ask(view: crons.JobView) -> None:
            confirm(self._page, f"Run {job.name[:80]} now?", what_running_does(view), "Run now", run)

        if (home, job) not in self.running:
            self._background.run(partial(crons.show, api, job.id), ask)

    def _run(
        self, home: HomeFeed, work: Callable[[], Outcome], done: Callable[[Outcome], object], over: Callable[[], object]
    ) -> None:
        """`over` is called however the work ends."""

        def end(tell: Callable[[], object]) -> None:
            over()
            tell()
            self._redraw()
            home.refresh()

        self._background.run(
            work,
            lambda outcome: end(partial(done, outcome)),
            lambda error: end(partial(self._background.report, error)),
        )
