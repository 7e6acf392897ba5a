"""The monitor: every run of the profile and the health of its crons, in type that grows with the window."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSize, QTimer
from PySide6.QtGui import QGuiApplication, QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QMenu, QStackedLayout, QToolButton

from app.common.actions import Actions, action
from app.common.background import Background
from app.monitor.news import question_of
from app.monitor.notice_banners import NoticeBanners
from app.monitor.placement import Placement
from app.monitor.run_panel import RunPanel
from app.monitor.sidebar import Sidebar, origin_of, status_of
from app.runs.questions import decide_unknown, review, run_in_words
from app.text.words import duration, relative
from engine.records.steps import ACTIVE
from engine.records.store import RunHeader
from engine.records.unfinished import RESUMABLE
from engine.records.watch import Overview, Waiting
from engine.run.forecast import RepeatsPaidCalls, refuse_costly_repeat
from engine.run.resume import Decision, UnknownOutcomes
from engine.storage.redact import redact
from widgets.dialogs import confirm
from widgets.focus import move_focus
from widgets.notices import Banners, EmptyState
from widgets.parts import ElidedLabel, Glyph, action_button, button, caption, column, frame, row
from widgets.theme import Space, colour, status_look, themes

if TYPE_CHECKING:
    from app.monitor.controller import MonitorController

# Body type is this share of the window: 28 px when it fills a screen of 1920 by 1080.
_WIDTHS_PER_EM, _HEIGHTS_PER_EM, _SMALLEST_EM = 68, 38, 13
_HOLD_MS = 30_000
_STYLE = """
#monitor Lines, #monitor QLabel[role="strong"], #asking QLabel {{ font-size: {em}px; }}
#monitor QLabel[role="title"] {{ font-size: {title}px; }}
#monitor QLabel[role="muted"] {{ font-size: {em}px; }}
#monitor QLabel[role="section"], #monitor QLabel[role="note"], #monitor QPushButton {{ font-size: {small}px; }}
#monitor QLabel[role="note"] {{ color: {muted}; }}
#monitor Sidebar {{ border-left: 1px solid {border}; }}
"""


class MonitorWindow(QFrame):
    def __init__(self, lookout: "MonitorController") -> None:
        super().__init__()
        self._lookout, self._feed = lookout, lookout.runs
        self.setProperty("role", "page")
        self.setWindowTitle(f"Monitor ({lookout.workspace.home.profile}) — Clew")
        self.setMinimumSize(800, 480)
        self.placement = Placement(self)
        self.commands = Actions(self)
        self.commands.bind(self)
        self.banners = Banners()
        self.background = Background(self, self.complain)
        self._notices = NoticeBanners(self.banners, self.background)
        self.panel, self.sidebar = RunPanel(self._feed), Sidebar(self._feed, lookout.crons)
        self._em = 0
        self._resuming = False
        self._asked: tuple[str, str] | None = None
        self._build()
        self.panel.question_picked.connect(self._answer_node)
        self.sidebar.run_picked.connect(self.pin)
        self.sidebar.job_picked.connect(partial(lookout.go, "crons"))
        for signal in (self._feed.listed, self._feed.opened, self.panel.ticked):
            signal.connect(self._refresh)
        self.sidebar.ageing.timeout.connect(self._refresh)
        themes.changed.connect(self._restyle)
        # A pointer that was merely left there must not keep the monitor on an old run.
        self._let_go = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._let_go.timeout.connect(lambda: self._feed.hold(False))
        for widget in (self._stop, self._resume):
            widget.installEventFilter(self)
        self.sidebar.runs.setFocus()
        self._refresh()

    def _build(self) -> None:
        self._glyph, self.heading, self.facts = Glyph("monitor"), ElidedLabel(role="title"), ElidedLabel(role="muted")
        self._pin = button("Pin", self.toggle_pin, icon="push-pin")
        self._stop = button("Stop", self.stop_run, "danger", "stop-fill")
        self._resume = button("Resume", self.resume, "primary", "play-fill")
        self._open = button("Open", self.open_run, icon="arrow-square-out")
        self._buttons = {"stop": self._stop, "resume": self._resume, "open": self._open, "pin": self._pin}
        for name, widget in self._buttons.items():
            widget.setToolTip(self.commands[f"monitor.{name}"].toolTip())
        for name, on in (("on_top", self.placement.on_top), ("full_screen", self.placement.full_screen)):
            self.commands[f"monitor.{name}"].setCheckable(True)
            self.commands[f"monitor.{name}"].setChecked(on)
        self._tools: list[QToolButton] = [
            action_button(self.commands[f"monitor.{name}"]) for name in ("screen", "on_top", "full_screen")
        ]
        header = row(self._glyph, *self._buttons.values(), *self._tools, margins=(Space.L, Space.S))
        header.insertLayout(1, column(self.heading, self.facts, spacing=0), 1)
        self.banners.setObjectName("asking")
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
        return bool(view and view.header.status in ACTIVE and not self._lookout.read_only)

    @property
    def can_resume(self) -> bool:
        """A routine has its own way to carry on, on its page."""
        run = self._feed.view and self._feed.view.header
        stalled = run and (run.status in RESUMABLE or run.undelivered) and not _is_routine(run)
        return bool(stalled and not self._lookout.read_only and not self._resuming)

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
            self.background.run(partial(self._lookout.workspace.runs.signal, view.header.id, "stop"))

    @action("monitor.resume", "Resume this run as the flow is saved now, or deliver it", "Ctrl+R", when="can_resume")
    def resume(self) -> None:
        view = self._feed.view
        if view and view.header.undelivered:
            self._deliver(view.header)
        elif view:
            self._carry_on(view.header, {})

    @action("monitor.open", "Open this run in the main window", "Ctrl+O", icon="arrow-square-out")
    def open_run(self) -> None:
        run = self._feed.view.header if self._feed.view else None
        if run and _is_routine(run):
            self._lookout.go("routines", run.flow_id)
        else:
            self._lookout.go("flows", run.id if run else "")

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
        self._resume.setVisible(self.can_resume)
        self._resume.setText("Deliver again" if view and view.header.undelivered else "Resume")
        self.commands.refresh()
        if view:
            run, (ended, total) = view.header, view.progress()
            status, words = status_of(run, overview)
            took = (
                duration(max(1, int(run.elapsed_s()))).replace(".0", "")
                if view.running
                else duration(run.ms / 1000) * bool(run.ms)
            )
            age = "" if view.running else relative(run.started)
            facts = (words, f"{ended:,} of {total:,} nodes" * view.running, took, origin_of(run), age)
            self._glyph.set(*status_look(status))
            self.heading.setText(redact(run.flow_name))
            self.facts.setText(" · ".join(filter(None, facts)))
        else:
            self.heading.setText("Monitor")
            self.facts.setText(f"Profile {self._lookout.workspace.home.profile}")
        self.banners.keep("store", self._feed.problem)
        self.banners.keep("cause", self._cause())
        self._notices.show(self._lookout.workspace.data_dir, overview)
        self._show_question()

    def _cause(self) -> str:
        view = self._feed.view
        if not (view and view.header.error):
            return ""
        cause = " ".join(redact(view.header.error[:3000]).split())
        targets = ", ".join(view.setup.options.deliver) if self.can_resume and not view.header.undelivered else ""
        return (
            cause[:200] + "…" * (len(cause) > 200) + f"\nResume also delivers the result to {targets}." * bool(targets)
        )

    def _carry_on(self, run: RunHeader, decisions: dict[str, Decision], may_repeat: bool = False) -> None:
        workspace = self._lookout.workspace

        def begin() -> None:
            workspace.reload_settings()
            flow = workspace.library.stored(run.flow_id)
            resumed = workspace.prepare_resume(run.id, flow, decisions, person_present=True)
            if not may_repeat:
                refuse_costly_repeat(resumed)
            threading.Thread(target=resumed.execute, name="resumed run", daemon=True).start()

        def settled(error: Exception | None) -> None:
            self._resuming = False
            self._refresh()
            if isinstance(error, UnknownOutcomes):
                decide_unknown(self, error, partial(self._carry_on, run))
            elif isinstance(error, RepeatsPaidCalls):
                go_on = partial(self._carry_on, run, decisions, may_repeat=True)
                confirm(self, "Pay for these calls again?", str(error), "Resume", go_on)
            elif error:
                self.background.report(error)

        self._resuming = True
        self.banners.dismiss("error")
        self._refresh()
        self.background.run(begin, settled, settled)

    def _deliver(self, run: RunHeader) -> None:
        from engine.run.outbox import deliver_again

        def settled(outcome: object) -> None:
            self._resuming = False
            self._refresh()
            if isinstance(outcome, Exception):
                self.background.report(outcome)

        workspace, self._resuming = self._lookout.workspace, True
        self._refresh()
        self.background.run(lambda: deliver_again(workspace, workspace.runs, run.id), settled, settled)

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
        question = " ".join(question_of(waiting).split())[:160]
        text = f"{where} asks{more}: {question}\n{run_in_words(run)}"
        # A new banner for the same question would lose a click.
        if (asked := (waiting.question["id"], text)) != self._asked or "question" not in self.banners.shown:
            self._asked = asked
            choices = {} if self._lookout.read_only else {"Answer…": partial(self._answer, waiting)}
            self.banners.post("question", text, "warn", choices, closable=False)

    def _answer_node(self, node_id: str) -> None:
        if view := self._feed.view:
            self._answer(Waiting(view.header, view.questions(node_id)[0]))

    def _answer(self, waiting: Waiting) -> None:
        if not self._lookout.read_only:
            review(self, self._lookout.workspace, waiting.run, waiting.question)
        self._refresh()


def _is_routine(run: RunHeader) -> bool:
    return run.flow_id.startswith("rt_")
