"""The Flows page: the library, the editor and the inspector."""

import re
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from app.common.background import Background, side_by_side
from app.common.flow_files import flow_source
from app.pages.flows.editor import FlowEditor
from app.pages.flows.feature_list import FEATURES
from app.pages.flows.features.adding import Adding
from app.pages.flows.features.fixing import Fixing
from app.pages.flows.features.past_runs import PastRuns
from app.pages.flows.host import FlowsHost
from app.pages.flows.inspector import FlowInspector
from app.pages.flows.library_pane import LibraryPane
from app.pages.flows.palette import palette_items
from app.pages.flows.session import Session
from app.shell.window import MainWindow
from engine.api import flows, nodes
from engine.api.flows import OpenedFlow
from engine.errors import InvalidInput, explain
from engine.flow.catalog import NodeCatalog
from widgets.canvas.view import NODE_MIME
from widgets.item_list import ItemList
from widgets.list_width import fit_to_names
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import column, frame
from widgets.theme import Space


class FlowsPage(FlowsHost):
    editor: FlowEditor
    inspector: FlowInspector
    library: LibraryPane

    def __init__(self, shell: MainWindow) -> None:
        super().__init__(shell)
        self.writer = Background(self, self.complain, threads=1)
        self.sessions = {}
        self.review = None
        self._covering: QWidget | None = None
        self._wanted = ""
        """The flow that was asked for last. An earlier one that arrives late is not shown."""
        self._awaits_first = False
        self.editor = FlowEditor(self, FEATURES)
        self.inspector = FlowInspector(self.editor)
        self.library = LibraryPane(self)
        self.node_palette = ItemList("nodes", row_height=44, drag_type=NODE_MIME)
        self.node_palette.activated.connect(self.editor.feature(Adding).add)
        self._build()
        self._list_timer = QTimer(self, singleShot=True, interval=150)
        self._list_timer.timeout.connect(self.library.redraw)
        self.subscriptions.listen(self.api, nodes.CatalogChanged, lambda _: self._load_catalog())
        self.subscriptions.listen(self.api, flows.FlowsChanged, self._flows_changed)
        self.editor.session_changed.connect(self.inspector.refresh)
        self.commands.refresh()
        if self.api.is_remote:
            self._load_catalog_and_first_flow()
        else:
            self._load_catalog()
        self.library.reload(self.open_any)
        self.library.offer_import()

    def _build(self) -> None:
        self.tabs = QTabWidget()
        self.tabs.setMinimumWidth(210)
        for pane, title in ((self.library.list, "Flows"), (self.node_palette, "Nodes")):
            pane.setContentsMargins(0, Space.S, 0, 0)
            self.tabs.addTab(pane, title)
        self.tabs.currentChanged.connect(self._fill_palette)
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
        panes = Panes("flows", (self.tabs, 240), (frame(middle), 0), (self.inspector, 340))
        fit_to_names(panes, self.library.list)
        self._faces.addWidget(panes)
        self.setLayout(column(self._faces))
        self.inspector.hide()
        self.setFocusProxy(self.editor)

    def show_target(self, target: str) -> None:
        """Open a run by its id, or a flow by name or id. A file from outside is copied in, unless it was before."""
        if re.fullmatch(r"r_[0-9a-f]{10}", target):
            self.editor.feature(PastRuns).open_run(target)
            return
        self.show_review(None)
        self._wanted = target
        self.library.add(lambda: flows.import_once(self.api, flow_source(target)))

    def show_review(self, review: QWidget | None) -> None:
        if self.review:
            self._faces.removeWidget(self.review)
            self.review.deleteLater()
        self.review = review
        if review:
            self._faces.addWidget(review)
        else:
            self.editor.feature(Fixing).refresh()
        self._show_face()
        self.commands.refresh()
        self.setFocus()

    def cover(self, widget: QWidget | None) -> None:
        if self._covering:
            self._faces.removeWidget(self._covering)
        self._covering = widget
        if widget:
            self._faces.addWidget(widget)
        self._show_face()

    def _show_face(self) -> None:
        face = self.review or self._covering
        self._faces.setCurrentIndex(self._faces.indexOf(face) if face else 0)
        self.setFocusProxy(face or self.editor)

    def open_any(self) -> None:
        ids = [entry.id for entry in self.library.entries if not entry.problem]
        if ids and self.editor.session is None and not self._wanted and not self._awaits_first:
            last = str(QSettings().value("flows/last", ""))
            self.open_flow(last if last in ids else ids[0], focus=True)

    def open_flow(
        self,
        flow_id: str,
        focus: bool = False,
        then: Callable[[], object] | None = None,
        fetched: OpenedFlow | None = None,
    ) -> None:
        self._wanted = flow_id

        def show(opened: OpenedFlow | None) -> None:
            if opened and flow_id not in self.sessions:
                self._start_session(opened)
            if self._wanted != flow_id:
                return
            self.banners.dismiss("error")
            self._show(self.sessions[flow_id])
            if opened and opened.draft_problem:
                text = f"Your unsaved changes from last time can't be brought back. {opened.draft_problem}"
                self.editor.banners.post("draft", text, "warn")
            elif opened and opened.draft and self.sessions[flow_id].dirty:
                self.editor.banners.post("draft", "Your unsaved changes from last time are back.", "accent")
            if focus and not self.review:
                self.editor.setFocus()
            if then:
                then()

        def refuse(error: Exception) -> None:
            if self._wanted == flow_id:
                self.library.list.select(self.editor.session.flow.id if self.editor.session else "")
                remedies = self.library.remedies(flow_id) if isinstance(error, InvalidInput) else {}
                self.banners.post("error", explain(error), "bad", remedies)

        if flow_id in self.sessions:
            show(None)
        elif fetched:
            show(fetched)
        else:
            self.writer.run(partial(flows.open_for_editing, self.api.revealing(), flow_id), show, refuse)

    def close_flow(self, flow_id: str) -> None:
        if session := self.sessions.pop(flow_id, None):
            session.flush()
            session.run.stop()
            session.run.shut_down()
            self._show(None)
        self._wanted = ""

    def unfinished_work(self) -> str:
        at_risk = ", ".join(session.flow.name for session in self.sessions.values() if session.at_risk)
        return f"Your changes to {at_risk} could not be kept: export them first." if at_risk else ""

    def shut_down(self) -> None:
        for session in self.sessions.values():
            session.flush()
            session.run.shut_down()
        self.writer.drain()

    def _start_session(self, opened: OpenedFlow) -> None:
        session = Session(self, self.api, self.catalog, self.writer, opened.stored, opened.draft)
        self.sessions[opened.stored.id] = session
        session.changed.connect(self.inspector.refresh)
        for signal in (session.changed, session.save_state_changed, session.run.advanced):
            signal.connect(self._list_is_stale)
        session.history.indexChanged.connect(self._refresh_commands)

    def _show(self, session: Session | None) -> None:
        self._middle.setCurrentIndex(1 if session else 0)
        if session is None:
            self.tabs.show()
        if session is not self.editor.session:
            self.editor.show_session(session)
        self.library.list.select(session.flow.id if session else "")
        if session:
            QSettings().setValue("flows/last", session.flow.id)

    def _refresh_commands(self) -> None:
        self.commands.refresh()

    def _list_is_stale(self) -> None:
        if not self._list_timer.isActive():
            self._list_timer.start()

    def _flows_changed(self, _: flows.FlowsChanged) -> None:
        for session in self.sessions.values():
            session.check_file()
        self.library.reload(self.open_any)

    def _fill_palette(self) -> None:
        """Not as each node is added, which would move the rows under the pointer."""
        if hasattr(self, "catalog"):
            self.node_palette.set_items(palette_items(self.catalog.offered))

    def _load_catalog(self) -> None:
        self.writer.run(partial(nodes.catalog, self.api), self.use_catalog)

    def _load_catalog_and_first_flow(self) -> None:
        """Over a link, one after the other would take two round trips."""

        def show(found: tuple[NodeCatalog, OpenedFlow | None]) -> None:
            self._awaits_first = False
            catalog, first = found
            self.use_catalog(catalog)
            if first and not self._wanted:
                self.open_flow(first.stored.id, focus=True, fetched=first)
            self.open_any()

        def failed(error: Exception) -> None:
            self._awaits_first = False
            self.writer.report(error)

        self._awaits_first = True
        first = partial(flows.open_first, self.api.revealing(), str(QSettings().value("flows/last", "")))
        self.writer.run(partial(side_by_side, partial(nodes.catalog, self.api), first), show, failed)

    def use_catalog(self, catalog: NodeCatalog) -> None:
        if catalog != getattr(self, "catalog", None):
            self.catalog = catalog
            self._fill_palette()
            for session in self.sessions.values():
                session.use_catalog(catalog)
