"""The monitor: every run of the profile and the health of its crons, in type that grows with the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QMenu, QStackedLayout, QToolButton

from app.common.actions import Actions, action
from app.common.background import Background
from app.monitor.cron_feed import CronFeed
from app.monitor.notice_banners import NoticeBanners
from app.monitor.placement import Placement
from app.monitor.run_feed import RunFeed
from app.monitor.run_panel import RunPanel
from app.monitor.sidebar import Sidebar, origin_of, status_of
from app.runs.ask_again import AskAgainFinder
from app.runs.control import RunControl
from app.runs.questions import run_in_words
from app.text.on_screen import OnScreen
from app.text.words import duration, relative
from engine.api import Api
from engine.api.profiles import ProfileInfo
from engine.api.runs import Overview, Waiting
from engine.records.steps import ACTIVE, RESUMABLE
from engine.records.view import RunView
from widgets.focus import move_focus
from widgets.notices import Banners, EmptyState
from widgets.parts import ElidedLabel, Glyph, action_button, button, caption, column, frame, row
from widgets.theme import Space, colour, follow_theme, status_look, themes
from widgets.theme.icons import allow_large_icon

# Body type is this share of the window: 28 px when it fills a screen of 1920 by 1080.
_WIDTHS_PER_EM, _HEIGHTS_PER_EM, _SMALLEST_EM = 68, 38, 13
_HOLD_MS = 30_000
_STYLE = """
#monitor Lines, #monitor QLabel[role="strong"], #notices QLabel {{ font-size: {em}px; }}
#monitor QLabel[role="title"] {{ font-size: {title}px; }}
#monitor QLabel[role="muted"] {{ font-size: {em}px; }}
#monitor QLabel[role="section"], #monitor QLabel[role="note"], #monitor QPushButton {{ font-size: {small}px; }}
#monitor QLabel[role="note"] {{ color: {muted}; }}
#monitor Sidebar {{ border-left: 1px solid {border}; }}
"""


class MonitorWindow(QFrame):
    fix_requested = Signal(OnScreen)

    def __init__(
        self, api: Api, profile: ProfileInfo, runs: RunFeed, crons: CronFeed, go: Callable[[str, str], object]
    ) -> None:
        """`go` shows a page and a target on it in the main window."""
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
        self._notices = NoticeBanners(self.banners, self.background)
        self.panel, self.sidebar = RunPanel(api, runs), Sidebar(runs, crons)
        self.panel.failed.connect(self.complain)
        self._em = 0
        self._control = RunControl(self, api, self.background.report)
        self._ask_again = AskAgainFinder(self, api)
        self._asked: tuple[str, str] | None = None
        """The id and the text of the question on the banner."""
        self._build()
        self.panel.question_picked.connect(self._answer_node)
        self.sidebar.run_picked.connect(self.pin)
        self.sidebar.job_picked.connect(partial(go, "crons"))
        for signal in (runs.listed, runs.opened, self.panel.ticked, self._control.busy_changed, self._ask_again.found):
            signal.connect(self._refresh)
        self.sidebar.ageing.timeout.connect(self._refresh)
        themes.changed.connect(self._restyle)
        # A pointer that was merely left there must not keep the monitor on an old run.
        self._let_go = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._let_go.timeout.connect(lambda: self._feed.hold(False))
        for widget in (self._stop, self._resume, self._ask_again_button, self._fix):
            widget.installEventFilter(self)
        self.sidebar.runs.setFocus()
        self._refresh()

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
            action_button(self.commands[f"monitor.{name}"]) for name in ("screen", "on_top", "full_screen")
        ]
        for widget in self._buttons.values():
            allow_large_icon(widget)
        for tool in self._tools:
            allow_large_icon(tool.defaultAction())
        header = row(self._glyph, *self._buttons.values(), *self._tools, margins=(Space.L, Space.S))
        header.insertLayout(1, column(self.heading, self.facts, spacing=0), 1)
        self._faces = QStackedLayout()
        text = "Runs appear here as they start, from the window, a terminal, a chat, a schedule or a routine."
        self._faces.addWidget(EmptyState("monitor-play", "No runs yet", text, {"Open Flows": self.open_run}))
        self._faces.addWidget(self.panel)
        middle = row(spacing=0)
        left = column(self.banners, self._faces, spacing=0)
        left.setStretch(1, 1)
        middle.addLayout(left, 7)
        middle.addWidget(self.sidebar, 3)
        layout = column(frame(header, "bar"), middle, spacing=0)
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
        run = self._feed.view and self._feed.view.header
        is_stalled = run and (run.status in RESUMABLE or run.undelivered) and not run.is_of_routine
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
            self._go("routines", run.flow_id)
        else:
            self._go("flows", run.id if run else "")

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

    def hideEvent(self, event: QHideEvent) -> None:
        self._feed.set_watched(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        em = max(_SMALLEST_EM, min(self.width() // _WIDTHS_PER_EM, self.height() // _HEIGHTS_PER_EM))
        if em != self._em:
            self._em = em
            self._restyle()

    def _restyle(self) -> None:
        em = self._em or _SMALLEST_EM
        tones = {tone: colour(tone).name() for tone in ("muted", "border")}
        self._content.setStyleSheet(_STYLE.format(em=em, title=em * 3 // 2, small=max(12, em * 4 // 5), **tones))
        self._glyph.setFixedSize(em * 5 // 2, em * 5 // 2)
        self.sidebar.glyph.setFixedSize(em * 6 // 5, em * 6 // 5)
        for widget in self._buttons.values():
            widget.setIconSize(QSize(1, 1) * max(16, em * 4 // 5))
        for tool in self._tools:
            tool.setIconSize(QSize(1, 1) * max(20, em))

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
            self.facts.setText(" · ".join(filter(None, [words, *_facts_of(view)])))
        else:
            self.heading.setText("Monitor")
            self.facts.setText(f"{self._profile.place} · profile {self._profile.name}")
        self.banners.keep("store", self._feed.problem)
        self.banners.keep("cause", self._cause())
        self._notices.show(self._api, overview)
        self._show_question()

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
        notice = " ".join(filter(None, lines))
        return f"{title} failed. {notice}" if title and notice else notice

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

    def _show_question(self) -> None:
        waiting, overview = self._next_question(), self._feed.overview or Overview()
        if waiting is None:
            self.banners.dismiss("question")
            return
        run, others = waiting.run, len(overview.waiting) + overview.more_waiting - 1
        where = "This run" if self._feed.view and self._feed.view.header.id == run.id else "Another run"
        more = f" ({others:,} more waiting)" if others > 0 else ""
        question = " ".join(waiting.question.text[:3000].split())[:160]
        text = f"{where} asks{more}: {question}\n{run_in_words(run)}"
        # A new banner for the same question would lose a click.
        if (asked := (waiting.question.id, text)) != self._asked or "question" not in self.banners.shown:
            self._asked = asked
            choices = {} if self._api.actor.read_only else {"Answer…": partial(self._answer, waiting)}
            self.banners.post("question", text, "warn", choices, closable=False)

    def _answer_node(self, node_id: str) -> None:
        if view := self._feed.view:
            self._answer(Waiting(view.header, view.questions(node_id)[0]))

    def _answer(self, waiting: Waiting) -> None:
        if not self._api.actor.read_only:
            self._control.ask(waiting.run, waiting.question)
        self._refresh()


def _facts_of(view: RunView) -> list[str]:
    """How far a run is or how long it took, and where it came from. Some may be empty."""
    run = view.header
    if view.running:
        ended, total = view.progress()
        whole_seconds = duration(max(1, int(run.elapsed_s()))).replace(".0", "")
        return [f"{ended:,} of {total:,} nodes", whole_seconds, origin_of(run)]
    return [duration(run.ms / 1000) if run.ms else "", origin_of(run), relative(run.started)]
