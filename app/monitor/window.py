"""The monitor: a profile's runs, its day and what needs a look, in type that grows with the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QSizePolicy, QStackedLayout, QToolButton

from app.common.actions import Actions, action
from app.common.background import Background
from app.monitor.cron_feed import CronFeed
from app.monitor.day_feed import DayFeed
from app.monitor.day_sections import CronsSection, SpendingSection, TodaySection
from app.monitor.notice_banners import NoticeBanners
from app.monitor.placement import Placement
from app.monitor.run_feed import RunFeed
from app.monitor.run_panel import RunPanel
from app.monitor.run_words import joined, origin_of, status_of, time_so_far
from app.monitor.sidebar import FailuresSection, QuestionsSection, RunsSection
from app.runs.ask_again import AskAgainFinder
from app.runs.control import RunControl
from app.shell import destination
from app.shell.destination import Destination
from app.text.on_screen import OnScreen
from app.text.words import duration, relative
from engine.api import Api
from engine.api.monitor import OpenFailure, TimelineLane, TimelineRun
from engine.api.profiles import ProfileInfo
from engine.api.runs import Waiting
from engine.records.steps import ACTIVE
from engine.records.view import RunView
from widgets.focus import move_focus
from widgets.notices import Banners, EmptyState
from widgets.parts import ElidedLabel, Glyph, action_button, button, caption, column, frame, row
from widgets.theme import Space, colour, follow_theme, status_look, themes
from widgets.theme.icons import allow_large_icon

# Body type is this share of the window: 21 px when it fills a screen of 1920 by 1080.
_WIDTHS_PER_EM, _HEIGHTS_PER_EM, _SMALLEST_EM = 91, 51, 13
_HOLD_MS = 30_000
_AGEING_MS = 20_000
_STYLE = """
#monitor StatusLines, #monitor DayTimeline, #notices QLabel {{ font-size: {em}px; }}
#monitor QLabel[role="muted"], #monitor QLabel[role="strong"] {{ font-size: {em}px; }}
#monitor QLabel[role="title"] {{ font-size: {title}px; }}
#monitor QLabel[role="figure"] {{ font-size: {figure}px; font-weight: 600; }}
#monitor QLabel[role="section"], #monitor QLabel[role="note"], #monitor QPushButton {{ font-size: {small}px; }}
#monitor QLabel[role="note"] {{ color: {muted}; }}
#monitor Section QPushButton {{ padding: 1px 8px; min-height: 0; }}
"""


class MonitorWindow(QFrame):
    fix_requested = Signal(OnScreen)

    def __init__(
        self, api: Api, profile: ProfileInfo, runs: RunFeed, crons: CronFeed, go: Callable[[Destination], object]
    ) -> None:
        """`go` shows a thing in the main window."""
        super().__init__()
        follow_theme(self)
        self._api, self._profile, self._feed, self._go = api, profile, runs, go
        self.setProperty("role", "page")
        self.setWindowTitle(f"Monitor ({profile.name}) — {profile.place} — Clew")
        self.setMinimumSize(800, 480)
        self.placement = Placement(self)
        self.commands = Actions(self)
        self.commands.bind(self)
        self.banners = Banners()
        self.background = Background(self, self.complain)
        self._notices = NoticeBanners(self.banners, self.background, go)
        self.panel, self.days = RunPanel(api, runs), DayFeed(self, api, runs)
        self.runs = RunsSection(runs, self.days)
        self.questions = QuestionsSection(runs, None if api.actor.read_only else self.answer_first)
        self.failures = FailuresSection(api, runs, self.days, self.background)
        self.today, self.spending, self.crons = TodaySection(self.days), SpendingSection(self.days), CronsSection(crons)
        self.panel.failed.connect(self.complain)
        self._em = 0
        self._control = RunControl(self, api, self.background.report)
        self._ask_again = AskAgainFinder(self, api)
        self._wanted_question: tuple[str, str] | None = None
        """The ids of a run and of its question, to be put to the user once the runs are listed."""
        self._build()
        self.panel.question_picked.connect(self._answer_node)
        self.runs.run_picked.connect(self.pin)
        self.runs.job_picked.connect(lambda job_id: go(destination.cron_job(job_id)))
        self.questions.picked.connect(self._answer)
        self.failures.picked.connect(self._open_failure)
        self.today.timeline.picked.connect(self._open_from_timeline)
        self.spending.opened.connect(go)
        self.crons.opened.connect(go)
        self.days.changed.connect(self._refresh)
        for signal in (runs.listed, runs.opened, self.panel.ticked, self._control.busy_changed, self._ask_again.found):
            signal.connect(self._refresh)
        self._ageing = QTimer(self, interval=_AGEING_MS)
        self._ageing.timeout.connect(self._age)
        themes.changed.connect(self._restyle)
        # A pointer that was merely left there must not keep the monitor on an old run.
        self._let_go = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._let_go.timeout.connect(lambda: self._feed.hold(False))
        for widget in (self._stop, self._resume, self._ask_again_button, self._fix):
            widget.installEventFilter(self)
        self.runs.list.setFocus()
        self._age()

    def _build(self) -> None:
        self._glyph, self.heading, self.facts = Glyph("monitor"), ElidedLabel(role="title"), ElidedLabel(role="muted")
        self._pin = button("Pin", self.toggle_pin, icon="push-pin")
        self._stop = button("Stop", self.stop_run, "danger", "stop-fill")
        self._resume = button("Resume", self.resume, "primary", "play-fill")
        self._ask_again_button = button("Ask again", self.ask_again, icon="arrows-clockwise")
        self._fix = button("Fix with Hermes", self.fix, icon="sparkle")
        self._open = button("Open", self.open_run, icon="arrow-square-out")
        self._buttons = {
            "stop": self._stop,
            "fix": self._fix,
            "ask_again": self._ask_again_button,
            "resume": self._resume,
            "open": self._open,
            "pin": self._pin,
        }
        for name, widget in self._buttons.items():
            widget.setToolTip(self.commands[f"monitor.{name}"].toolTip())
        for name, on in (("on_top", self.placement.on_top), ("full_screen", self.placement.full_screen)):
            self.commands[f"monitor.{name}"].setCheckable(True)
            self.commands[f"monitor.{name}"].setChecked(on)
        self._tools: list[QToolButton] = [
            action_button(self.commands[f"monitor.{name}"]) for name in ("screen", "on_top", "full_screen", "lists")
        ]
        for widget in self._buttons.values():
            allow_large_icon(widget)
        for tool in self._tools:
            allow_large_icon(tool.defaultAction())
        header = row(
            self._glyph, *self._buttons.values(), self._tools[-1], *self._tools[:-1], margins=(Space.L, Space.S)
        )
        header.insertLayout(1, column(self.heading, self.facts, spacing=0), 1)
        self._faces = QStackedLayout()
        text = "Runs appear here as they start, from the window, a terminal, a chat, a schedule or a routine."
        self._faces.addWidget(EmptyState("monitor-play", "No flow has run yet", text, {"Open Flows": self.open_run}))
        self._faces.addWidget(self.panel)
        run = column(self.banners, self._faces, spacing=0, margins=Space.XS)
        run.setStretch(1, 1)
        side, foot = column(self.runs, self.questions, self.failures), row(self.today, self.spending)
        side.setStretchFactor(self.runs, 1)
        side.setStretchFactor(self.failures, 1)
        foot.setStretchFactor(self.today, 10)
        foot.setStretchFactor(self.spending, 3)
        board = QGridLayout()
        board.setContentsMargins(Space.S, Space.S, Space.S, Space.S)
        board.setSpacing(Space.S)
        board.addWidget(shown := frame(run, "panel"), 0, 0)
        board.addLayout(side, 0, 1)
        board.addLayout(foot, 1, 0)
        board.addWidget(self.crons, 1, 1)
        for place, (across, down) in enumerate(((73, 71), (27, 29))):
            board.setColumnStretch(place, across)
            board.setRowStretch(place, down)
        # Their shares of the window must not follow what is in them.
        for part in (shown, self.runs, self.failures, self.today, self.spending, self.crons):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.questions.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        layout = column(frame(header, "bar"), frame(board, "dashboard"), spacing=0)
        layout.setStretch(1, 1)
        self._content = frame(layout)
        self._content.setObjectName("monitor")
        self.setLayout(column(self._content))

    @property
    def can_stop(self) -> bool:
        view = self._feed.view
        return bool(view and view.header.status in ACTIVE and not self._api.actor.read_only)

    @property
    def can_resume(self) -> bool:
        """A routine has its own way to carry on, on its page."""
        view = self._feed.view
        is_stalled = view and (view.can_be_resumed or view.header.undelivered) and not view.header.is_of_routine
        return bool(is_stalled) and self._may_start

    @property
    def can_ask_again(self) -> bool:
        return self._may_start and self._ask_again.offer_for(self._feed.view) is not None

    @property
    def can_fix(self) -> bool:
        view = self._feed.view
        return bool(view and view.header.status == "error") and not self._api.actor.read_only

    @property
    def _may_start(self) -> bool:
        return not self._api.actor.read_only and not self._control.busy

    def complain(self, message: str) -> None:
        self.banners.post("error", message)

    def pin(self, run_id: str) -> None:
        self._feed.pin(run_id)
        self._refresh()

    def ask(self, run_id: str, question_id: str) -> None:
        """Show a run, and put its question to the user if that still waits."""
        self._wanted_question = (run_id, question_id)
        self.pin(run_id)

    @action("monitor.pin", "Pin this run, or follow the newest", "P", icon="push-pin")
    def toggle_pin(self) -> None:
        self.pin(self._feed.view.header.id if self._feed.view and not self._feed.pinned else "")

    @action("monitor.stop", "Stop this run", "Ctrl+.", icon="stop-fill", when="can_stop")
    def stop_run(self) -> None:
        if view := self._feed.view:
            self._control.stop(view.header.id)

    @action("monitor.resume", "Resume this run as the flow is saved now, or deliver it", "Ctrl+R", when="can_resume")
    def resume(self) -> None:
        view = self._feed.view
        self.banners.dismiss("error")
        if view and view.header.undelivered:
            self._control.deliver(view.header.id)
        elif view:
            self._control.resume(view.header.id, as_saved=True)

    @action(
        "monitor.ask_again",
        "Resume, and make again the calls that led to the failure",
        "Ctrl+Shift+R",
        when="can_ask_again",
    )
    def ask_again(self) -> None:
        if offer := self._ask_again.offer_for(self._feed.view):
            self.banners.dismiss("error")
            self._control.resume(offer.run_id, as_saved=True, redo=offer.redo)

    @action("monitor.open", "Open this run in the main window", "Ctrl+O", icon="arrow-square-out")
    def open_run(self) -> None:
        run = self._feed.view.header if self._feed.view else None
        if run and run.is_of_routine:
            self._go(Destination("routines", run.flow_id))
        else:
            self._go(destination.flow(run.id if run else ""))

    @action("monitor.fix", "Fix with Hermes", "F", icon="sparkle", when="can_fix")
    def fix(self) -> None:
        if view := self._feed.view:
            run, (node_id, title) = view.header, self._failed_node(view)
            kind = "routine" if run.is_of_routine else "flow"
            self.open_run()
            self.fix_requested.emit(
                OnScreen(kind, run.flow_name, run.flow_id, title, node_id, run=run.id, error=run.error)
            )

    @action("monitor.answer", "Answer this run's question, or else the one that has waited longest", "A")
    def answer_first(self) -> None:
        if waiting := self._next_question():
            self._answer(waiting)

    @action("monitor.fit", "Keep the run in view", "Ctrl+0")
    def fit(self) -> None:
        self.panel.fit()

    @action("monitor.lists", "Show or hide the run's nodes and results", "L", icon="rows")
    def toggle_lists(self) -> None:
        self.panel.toggle_lists()

    @action("monitor.screen", "Move to another screen", "M", "Ctrl+M", icon="monitor")
    def choose_screen(self) -> None:
        menu = QMenu(self)
        menu.aboutToHide.connect(menu.deleteLater)
        for number, screen in enumerate(QGuiApplication.screens(), 1):
            size = screen.size()
            entry = menu.addAction(f"&{number}  {caption(screen.name())}  ({size.width()} × {size.height()})")
            entry.setCheckable(True)
            entry.setChecked(screen is self.screen())
            entry.triggered.connect(partial(self.placement.move_to, screen.name()))
        menu.popup(self._tools[0].mapToGlobal(self._tools[0].rect().bottomLeft()))

    @action("monitor.on_top", "Stay on top", "Ctrl+T", icon="stack")
    def toggle_on_top(self) -> None:
        self.placement.set_on_top(not self.placement.on_top)

    @action("monitor.full_screen", "Full screen", "F11", icon="corners-out")
    def toggle_full_screen(self) -> None:
        self.placement.set_full_screen(not self.placement.full_screen)

    @action("monitor.leave_full_screen", "Leave full screen", "Esc")
    def leave_full_screen(self) -> None:
        if self.placement.full_screen:
            self.commands["monitor.full_screen"].trigger()

    @action("monitor.close", "Close the monitor", "Ctrl+W")
    def close_window(self) -> None:
        self.close()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # A run that starts just before a click on Stop or Resume must not be the one that gets it.
        if event.type() in (QEvent.Type.Enter, QEvent.Type.Leave, QEvent.Type.Hide):
            self._feed.hold(event.type() == QEvent.Type.Enter)
            self._let_go.start()
        return False

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def showEvent(self, event: QShowEvent) -> None:
        self._feed.set_watched(True)
        self.days.set_watched(True)
        self._ageing.start()
        self._age()

    def hideEvent(self, event: QHideEvent) -> None:
        self._feed.set_watched(False)
        self.days.set_watched(False)
        self._ageing.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        em = max(_SMALLEST_EM, min(self.width() // _WIDTHS_PER_EM, self.height() // _HEIGHTS_PER_EM))
        if em != self._em:
            self._em = em
            self._restyle()

    def _restyle(self) -> None:
        em = self._em or _SMALLEST_EM
        sizes = {"em": em, "title": em * 3 // 2, "figure": em * 2, "small": max(12, em * 7 // 8)}
        self._content.setStyleSheet(_STYLE.format(muted=colour("muted").name(), **sizes))
        self.questions.refresh()
        self._glyph.setFixedSize(em * 5 // 2, em * 5 // 2)
        self.crons.glyph.setFixedSize(em, em)
        for widget in self._buttons.values():
            widget.setIconSize(QSize(1, 1) * max(16, em * 4 // 5))
        for tool in self._tools:
            tool.setIconSize(QSize(1, 1) * max(20, em))

    def _age(self) -> None:
        """Times such as "3 min ago" grow old with nothing else changing."""
        for section in (self.runs, self.questions, self.failures, self.crons):
            section.refresh()
        self.today.timeline.viewport().update()
        self._refresh()

    def _refresh(self) -> None:
        view, overview = self._feed.view, self._feed.overview
        self._faces.setCurrentIndex(bool(view or overview is None or overview.runs))
        self._pin.setText("Follow newest" if self._feed.pinned else "Pin")
        self._pin.setVisible(bool(view or self._feed.pinned))
        self._open.setVisible(bool(view))
        self._stop.setVisible(self.can_stop)
        self._fix.setVisible(self.can_fix)
        self._resume.setVisible(self.can_resume)
        self._resume.setText("Deliver again" if view and view.header.undelivered else "Resume")
        self._ask_again_button.setVisible(self.can_ask_again)
        if offer := self._ask_again.offer_for(view):
            self._ask_again_button.setText(offer.verb)
        self.commands.refresh()
        if view:
            status, words = status_of(view.header, overview)
            self._glyph.set(*status_look(status))
            self.heading.setText(view.header.flow_name)
            self.facts.setText(joined(words, *_facts_of(view)))
        else:
            self.heading.setText("Monitor")
            self.facts.setText(f"{self._profile.place} · profile {self._profile.name}")
        self.banners.keep("store", self._feed.problem)
        self.banners.keep("cause", self._cause(), "accent" if view and self._failed_node(view)[0] else "bad")
        # The section of the crons says why their file can't be read.
        notes = [note for note in self.days.day.notes if note != self.crons.problem] if self.days.day else []
        self.banners.keep("day", "" if self._feed.problem else self.days.problem or " ".join(notes[:2]), "warn")
        self._notices.show(self._api, overview)
        if overview and (wanted := self._wanted_question):
            self._wanted_question = None
            for waiting in overview.waiting:
                if (waiting.run.id, waiting.question.id) == wanted:
                    self._answer(waiting)

    def _cause(self) -> str:
        view = self._feed.view
        if not (view and view.header.error):
            return ""
        _, title = self._failed_node(view)
        # A node's own error is with that node.
        cause = "" if title else " ".join(view.header.error[:3000].split())
        lines = [cause if len(cause) <= 200 else f"{cause[:200]}…"]
        if offer := self._ask_again.offer_for(view):
            lines.append(offer.cause)
        if self.can_resume and not view.header.undelivered and (targets := view.setup.options.deliver):
            lines.append(f"Resume also delivers the result to {', '.join(targets)}.")
        return " ".join(filter(None, lines))

    def _failed_node(self, view: RunView) -> tuple[str, str]:
        """The id and the title of the node whose error is the run's. Empty if the run failed for another cause."""
        for key, vertex in self._feed.graph.vertices.items() if self._feed.graph else ():
            is_named = view.header.error.startswith((f"{vertex.title}: ", f"{vertex.title} (item "))
            if is_named and key in view.nodes and view.status(key) == "error":
                return key, vertex.title
        return "", ""

    def _next_question(self) -> Waiting | None:
        """That of the run on screen, or else the one that has waited longest."""
        view, overview = self._feed.view, self._feed.overview
        if view and (own := view.questions()):
            return Waiting(view.header, own[0])
        return overview.waiting[0] if overview and overview.waiting else None

    def _open_failure(self, failure: OpenFailure) -> None:
        if failure.run_id:
            self.pin(failure.run_id)
        else:
            self._go(destination.cron_job(failure.id))

    def _open_from_timeline(self, lane: TimelineLane, run: TimelineRun) -> None:
        if run.run_id:
            self.pin(run.run_id)
        else:
            self._go(destination.cron_job(lane.id, run.started))

    def _answer_node(self, node_id: str) -> None:
        if view := self._feed.view:
            self._answer(Waiting(view.header, view.questions(node_id)[0]))

    def _answer(self, waiting: Waiting) -> None:
        if self._api.actor.read_only:
            self.pin(waiting.run.id)
        else:
            self._control.ask(waiting.run, waiting.question)


def _facts_of(view: RunView) -> list[str]:
    """How far a run is or how long it took, and where it came from. Some may be empty."""
    run = view.header
    if view.running:
        ended, total = view.progress()
        return [
            f"{ended:,} of {total:,} nodes",
            time_so_far(run),
            origin_of(run),
        ]
    return [duration(run.ms / 1000) if run.ms else "", origin_of(run), relative(run.started)]
