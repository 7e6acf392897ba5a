"""The Flows page: the library, the editor and the inspector."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QSettings, QTimer
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from app.common.background import Background
from app.common.flow_files import flow_source
from app.pages.flows.editor import FlowEditor
from app.pages.flows.features.adding import Adding, palette_items
from app.pages.flows.features.past_runs import PastRuns
from app.pages.flows.inspector import FlowInspector
from app.pages.flows.library_pane import LibraryPane
from app.pages.flows.session import Session
from app.shell.page import Page
from engine.api import flows
from engine.errors import ClewError, InvalidInput, explain
from engine.flow.interface import RUN_FLOW
from engine.flow.library import Draft
from engine.flow.model import Flow
from engine.storage.redact import redact
from widgets.canvas.view import NODE_MIME
from widgets.item_list import ItemList
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import column, frame
from widgets.theme import Space

if TYPE_CHECKING:
    from app.shell.window import MainWindow


class FlowsPage(Page):
    def __init__(self, shell: "MainWindow") -> None:
        super().__init__(shell)
        self.writer = Background(self, self.complain, threads=1)
        """Everything that touches flow files goes through here, in order."""
        self.sessions: dict[str, Session] = {}
        self.review: QWidget | None = None
        self._wanted = ""
        self._catalog: object = None
        self.editor = FlowEditor(self)
        self.inspector = FlowInspector(self.editor)
        self.library = LibraryPane(self)
        self.node_palette = ItemList("nodes", row_height=44, drag_type=NODE_MIME)
        self.node_palette.activated.connect(self.editor.feature(Adding).add)
        self._build()
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=60)
        self._settle.timeout.connect(self._files_changed)
        self._watcher.directoryChanged.connect(self._file_touched)
        self._watcher.fileChanged.connect(self._file_touched)
        self._list_timer = QTimer(self, singleShot=True, interval=150)
        self._list_timer.timeout.connect(self.library.redraw)
        shell.catalog_changed.connect(self._catalog_changed)
        self.editor.session_changed.connect(self.inspector.refresh)
        self.commands.refresh()
        self.writer.run(lambda: self.workspace.catalog.offered, lambda _: self._catalog_changed())
        self.library.reload(self.open_any)
        self.library.offer_import()

    def _build(self) -> None:
        self.tabs = QTabWidget()
        self.tabs.setMinimumWidth(210)
        for pane, title in ((self.library.list, "Flows"), (self.node_palette, "Nodes")):
            pane.setContentsMargins(0, Space.S, 0, 0)
            self.tabs.addTab(pane, title)
        choices = (
            {}
            if self.read_only
            else {
                "Start from a template": self.library.from_template,
                "New empty flow": self.library.new,
                "Describe it to Hermes": self.commands["flow.build_new"].trigger,
            }
        )
        text = "Wire tools, models and data together, then run it from here, a terminal, a chat or a schedule."
        self._middle = QStackedWidget()
        self._middle.addWidget(EmptyState("flow-arrow", "Build a flow", text, choices))
        self._middle.addWidget(self.editor)
        middle = column(self.banners, self._middle, spacing=0)
        middle.setStretch(1, 1)
        self._faces = QStackedWidget()
        self._faces.addWidget(Panes("flows", (self.tabs, 240), (frame(middle), 0), (self.inspector, 300)))
        self.setLayout(column(self._faces))
        self.inspector.hide()
        self.setFocusProxy(self.editor)

    def show_target(self, target: str) -> None:
        """A run's id, or a flow's name or id. A file from outside is copied in, unless that was done before."""
        if re.fullmatch(r"r_[0-9a-f]{10}", target):
            self.editor.feature(PastRuns).open_run(target)
            return
        self.show_review(None)
        self._wanted = target
        self.library.add(lambda: flows.import_once(self.api, flow_source(target)))

    def show_review(self, review: QWidget | None) -> None:
        """Cover the editor with a look at past runs or versions. None goes back."""
        if self.review:
            self._faces.removeWidget(self.review)
            self.review.deleteLater()
        self.review = review
        self._faces.setCurrentIndex(self._faces.addWidget(review) if review else 0)
        self.commands.refresh()
        self.setFocusProxy(review or self.editor)
        self.setFocus()

    def open_any(self) -> None:
        self._watch()
        ids = [entry.id for entry in self.library.entries if not entry.problem]
        if ids and self.editor.session is None and not self._wanted:
            last = str(QSettings().value("flows/last", ""))
            self.open_flow(last if last in ids else ids[0], focus=True)

    def open_flow(self, flow_id: str, focus: bool = False, then: Callable[[], object] | None = None) -> None:
        self._wanted = flow_id
        library = self.workspace.library

        def load() -> tuple[Flow, Draft | None, str]:
            stored = library.get(flow_id)
            try:
                return stored, None if self.read_only else library.claim_draft(flow_id), ""
            except (ClewError, OSError) as error:
                return stored, None, f"Your unsaved changes from last time can't be brought back. {explain(error)}"

        def show(loaded: tuple[Flow, Draft | None, str] | None) -> None:
            stored, draft, fault = loaded or (None, None, "")
            if stored and flow_id not in self.sessions:
                self._start_session(stored, draft)
            if self._wanted != flow_id:
                return
            self.banners.dismiss("error")
            self._show(self.sessions[flow_id])
            if fault:
                self.editor.banners.post("draft", redact(fault), "warn")
            elif draft and self.sessions[flow_id].dirty:
                self.editor.banners.post("draft", "Your unsaved changes from last time are back.", "accent")
            if focus and not self.review:
                self.editor.setFocus()
            if then:
                then()

        def refuse(error: Exception) -> None:
            if self._wanted == flow_id:
                self.library.list.select(self.editor.session.flow.id if self.editor.session else "")
                remedies = self.library.remedies(flow_id) if isinstance(error, InvalidInput) else {}
                self.banners.post("error", redact(explain(error)), "bad", remedies)

        if flow_id in self.sessions:
            show(None)
        else:
            self.writer.run(load, show, refuse)

    def close_flow(self, flow_id: str) -> None:
        if session := self.sessions.pop(flow_id, None):
            session.flush()
            session.run.stop()
            self._show(None)
        self._wanted = ""

    def unfinished_work(self) -> str:
        running = [session.flow.name for session in self.sessions.values() if session.run.active]
        at_risk = [session.flow.name for session in self.sessions.values() if session.at_risk]
        losses = (
            ("This stops the run of {}.", running),
            ("Your changes to {} could not be kept: export them first.", at_risk),
        )
        return " ".join(text.format(", ".join(names)) for text, names in losses if names)

    def shut_down(self) -> None:
        self._settle.stop()
        self._watcher.blockSignals(True)
        for session in self.sessions.values():
            session.flush()
            session.run.shut_down()
        self.writer.drain()

    def _start_session(self, stored: Flow, draft: Draft | None) -> None:
        session = self.sessions[stored.id] = Session(self, self.workspace, self.writer, stored, draft)
        session.changed.connect(self.inspector.refresh)
        for signal in (session.changed, session.standing_changed, session.run.advanced):
            signal.connect(self._list_is_stale)
        session.history.indexChanged.connect(self._refresh_commands)

    def _show(self, session: Session | None) -> None:
        self._middle.setCurrentIndex(1 if session else 0)
        self.inspector.setVisible(session is not None)
        if session is None:
            self.tabs.show()
        if session is not self.editor.session:
            self.editor.show_session(session)
        self.library.list.select(session.flow.id if session else "")
        if session:
            QSettings().setValue("flows/last", session.flow.id)
            self._watch()

    def _refresh_commands(self) -> None:
        self.commands.refresh()

    def _list_is_stale(self) -> None:
        if not self._list_timer.isActive():
            self._list_timer.start()

    def _watch(self) -> None:
        """Before the first flow there is no folder, so its nearest parent is watched."""
        library = self.workspace.library
        folder = next(path for path in (library.folder, *library.folder.parents) if path.is_dir())
        wanted = {str(path) for path in (folder, *map(library.path, self.sessions)) if path.exists()}
        watched = {*self._watcher.files(), *self._watcher.directories()}
        for change, paths in (
            (self._watcher.removePaths, watched - wanted),
            (self._watcher.addPaths, wanted - watched),
        ):
            if paths:
                change(list(paths))

    def _file_touched(self) -> None:
        if not self._settle.isActive():
            self._settle.start()

    def _files_changed(self) -> None:
        self._watch()
        for session in self.sessions.values():
            session.check_file()
            if any(node.type == RUN_FLOW for node in session.flow.nodes.values()):
                session.recheck()
        self.library.reload(self.open_any)

    def _catalog_changed(self) -> None:
        if self._catalog is not self.workspace.catalog:
            self._catalog = self.workspace.catalog
            self.node_palette.set_items(palette_items(self.workspace.catalog.offered))
            for session in self.sessions.values():
                session.recheck()
