"""The Overview page: what needs attention, what things cost and what is to come, over all profiles and connections."""

from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout

from app.common.actions import action
from app.pages.overview.acting import OverviewActs
from app.pages.overview.attention import AttentionPanel
from app.pages.overview.combined import Combined
from app.pages.overview.homes import HomeFeed, HomeFeeds
from app.pages.overview.questions import QuestionsPanel
from app.pages.overview.savings import SavingsPanel
from app.pages.overview.spending import SpendingPanel
from app.pages.overview.status_line import StatusLine
from app.pages.overview.week import WeekPanel
from app.shell.page import Page
from app.shell.window import MainWindow
from app.text.on_screen import OnScreen
from widgets.parts import column, frame, scrolled
from widgets.theme import Space

_THREE_COLUMNS, _TWO_COLUMNS = 1120, 760
_PANEL_HEIGHT, _WEEK_HEIGHT = 380, 170
_CAUSES_TOLD = 20


class OverviewPage(Page):
    def __init__(self, shell: MainWindow) -> None:
        super().__init__(shell)
        self.setProperty("role", "dashboard")
        self.feeds = HomeFeeds(self, shell.connections.place, self.api)
        self.homes = Combined(())
        self.loaded = False
        self._wanted_run = ""
        self._columns = 0
        self.commands.bind(self)
        acts = self._acts = OverviewActs(self, self._redraw)
        self.status = StatusLine(acts, self.commands["overview.refresh"])
        self.attention, self.questions = AttentionPanel(acts, self.fix_with_hermes), QuestionsPanel(acts)
        self.spending = SpendingPanel(acts, self.commands["overview.budget"])
        self.savings, self.week = SavingsPanel(acts), WeekPanel(acts)
        side = column(self.questions, self.savings, spacing=Space.M)
        side.setStretchFactor(self.savings, 1)
        self._side = frame(side)
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(Space.M)
        self._panels = frame(self._grid)
        self._panels.hide()
        self._content = column(self.status, self._panels, None, spacing=Space.S + 2, margins=(Space.L, Space.M))
        self._content.setStretchFactor(self._panels, 1)
        self.setLayout(column(self.banners, scrolled(frame(self._content)), spacing=0))
        self.feeds.changed.connect(self._redraw)
        self.commands.refresh()

    @property
    def is_filling(self) -> bool:
        return not self.loaded

    @property
    def can_change(self) -> bool:
        return bool(self.homes.reports) and not self.read_only

    @property
    def can_start(self) -> bool:
        return self.can_change and bool(self.status.down)

    @property
    def can_answer(self) -> bool:
        return self.can_change and bool(self.questions.list.rows)

    @action("overview.refresh", "Look again", "F5", icon="arrows-clockwise")
    def refresh(self) -> None:
        self.feeds.refresh()

    @action("overview.answer", "Answer the oldest question", icon="hand-palm", when="can_answer")
    def answer(self) -> None:
        waiting = self.homes.each(lambda report: report.questions)
        self._acts.answer(*min(waiting, key=lambda found: found.item.waiting.run.started))

    @action("overview.start", "Start the gateway", icon="play", when="can_start")
    def start_gateway(self) -> None:
        self.status.start_gateway()

    @action("overview.log", "Show the gateway's log", icon="article", when="loaded")
    def show_log(self) -> None:
        self.status.show_log()

    @action("overview.watch", "Set up the watch…", icon="bell", when="can_change")
    def set_up_watch(self) -> None:
        self.status.set_up_watch()

    @action("overview.budget", "Set a budget…", icon="plus", when="can_change")
    def set_budget(self) -> None:
        self.spending.offer_budget()

    def show_target(self, target: str) -> None:
        """Put the question of the run with this id to the user."""
        self._wanted_run = target
        self.feeds.own.refresh()

    def unfinished_work(self) -> str:
        names = [job.name for _, job in self._acts.running]
        names += [name for feed in self.feeds.all for name in feed.flows_going_on()]
        return f"This stops the run of {', '.join(names)}." if names else ""

    def shut_down(self) -> None:
        self._acts.stop()
        self.feeds.close()

    def showEvent(self, event: QShowEvent) -> None:
        self.feeds.set_wanted(True)
        if self.loaded:
            self.feeds.ask_others()

    def hideEvent(self, event: QHideEvent) -> None:
        self.feeds.set_wanted(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        columns = 3 if self.width() >= _THREE_COLUMNS else 2 if self.width() >= _TWO_COLUMNS else 1
        if columns != self._columns:
            self._columns = columns
            self._arrange(columns)

    def _arrange(self, columns: int) -> None:
        """With fewer than three columns, the page scrolls."""
        # Each panel's row, column, and how many columns it spans.
        places = {
            3: ((0, 0, 1), (0, 1, 1), (0, 2, 1), (1, 0, 3)),
            2: ((0, 0, 2), (1, 0, 1), (1, 1, 1), (2, 0, 2)),
            1: ((0, 0, 1), (2, 0, 1), (1, 0, 1), (3, 0, 1)),
        }[columns]
        for line in range(4):
            self._grid.setRowStretch(line, 0)
            self._grid.setColumnStretch(line, (48, 38, 38)[line] if columns == 3 > line else int(line < columns))
        for panel, (line, place, span) in zip(
            (self.attention, self.spending, self._side, self.week), places, strict=True
        ):
            self._grid.removeWidget(panel)
            self._grid.addWidget(panel, line, place, 1, span)
            self._grid.setRowStretch(line, 1 if panel is self.week else 3)
            panel.setMinimumHeight(_WEEK_HEIGHT if panel is self.week else _PANEL_HEIGHT)
        self.status.set_narrow(columns < 3)

    def _redraw(self) -> None:
        own, feeds = self.feeds.own, self.feeds.all
        if not (own.report or own.problem):
            return
        # Made-up figures must not be added to real ones.
        homes = self.homes = Combined([own] if self.shell.profile.is_demo else feeds)
        apart = [feed for feed in feeds if feed.problem or feed not in homes.reports]
        self.status.show_homes(homes, apart)
        self.attention.show_homes(homes, apart)
        for panel in (self.questions, self.spending, self.savings, self.week):
            panel.show_homes(homes)
        if not self.loaded:
            self.loaded = True
            self._panels.show()
            self.feeds.ask_others()
        self.commands.refresh()
        self._tell_chat()
        if self._wanted_run and not own.is_behind:
            self._ask_wanted(own)

    def _ask_wanted(self, home: HomeFeed) -> None:
        run_id, self._wanted_run = self._wanted_run, ""
        waiting = [each for each in home.report.questions if each.waiting.run.id == run_id] if home.report else []
        if waiting:
            self._acts.answer(home, waiting[0])
        else:
            self.shell.toast("That question is no longer waiting.")

    def _tell_chat(self) -> None:
        faults = [
            f"{self.homes.name_of(home, concern.subject)} [{concern.subject.id}]: {concern.message[:300]}"
            for cause in self.attention.causes[:_CAUSES_TOLD]
            for home, concern in cause.members[:3]
        ]
        sums = (self.spending.month, self.spending.forecast)
        facts = [self.status.verdict.text(), self.status.gateway.text, *(each.accessibleName() for each in sums)]
        self.set_on_screen(OnScreen("overview", "Overview", summary=". ".join(facts), error="\n".join(faults)))
