"""The left pane's list of flows, and what can be done to a flow as a whole."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint

from app.common.actions import action
from app.common.flow_files import read_flow_file, write_flow_file
from app.pages.flows.host import FlowsHost
from app.text.words import count, relative
from engine.api import flows, templates
from engine.api.flows import TRASH_DAYS, FlowDocument, FlowEntry, ImportReport, LibraryOverview, NamedFlow
from engine.flow.model import Flow
from widgets.dialogs import ask_text, choose_file
from widgets.item_list import ItemList, ListItem
from widgets.notices import BannerActions, EmptyState
from widgets.parts import icon_button
from widgets.picker import Picker

_FILES = "Flows (*.json)"


class LibraryPane:
    MENU = ("flow.rename", "flow.duplicate", "flow.export", "flow.template", "-", "flow.delete")
    _NEW = ("flow.new", "flow.gallery", "flow.build_new", "-", "flow.import", "flow.arachne", "flow.restore")

    def __init__(self, page: FlowsHost) -> None:
        self._page = page
        self._api = page.api
        self.entries: list[FlowEntry] = []
        self._statuses: dict[str, str] = {}
        self._drafts: set[str] = set()
        self._has_asked = self._has_read = False
        self.list = ItemList(
            "flows", EmptyState("flow-arrow", "No flows yet", "The flows that you make or import are listed here.")
        )
        self.list.chosen.connect(page.open_flow)
        self.list.activated.connect(lambda flow_id: page.open_flow(flow_id, focus=True))
        self.list.menu_requested.connect(self._show_menu)
        self.add_button = icon_button("plus", "New flow", self._show_new_menu)
        self.list.search_row.addWidget(self.add_button)
        page.commands.bind(self)

    @property
    def writable(self) -> bool:
        return not self._page.read_only

    @property
    def has_flow(self) -> bool:
        return self.writable and self._page.editor.session is not None and self._page.review is None

    @property
    def _flow(self) -> Flow:
        assert self._page.editor.session
        return self._page.editor.session.flow

    def reload(self, then: Callable[[], object] | None = None) -> None:
        is_first, self._has_asked = not self._has_asked, True

        def show(found: LibraryOverview) -> None:
            if is_first and self._has_read:
                return
            self._has_read = True
            self.entries, self._drafts, self._statuses = found.entries, found.with_drafts, found.statuses
            if found.runs_problem:
                text = f"{found.runs_problem} Flows can't run until that is fixed. `clew doctor` has the remedy."
                self._page.banners.post("runs", text, "warn")
            else:
                self._page.banners.dismiss("runs")
            self.redraw()
            if then:
                then()

        # The first follows no write, so it need not wait a round trip for the node types.
        worker = self._page.background if is_first and self._api.is_remote else self._page.writer
        worker.run(partial(flows.overview, self._api), show)

    def redraw(self) -> None:
        self.list.set_items(
            [self._item(entry) for entry in sorted(self.entries, key=lambda entry: entry.name.casefold())]
        )

    def offer_import(self) -> None:
        def offer(worth_it: bool) -> None:
            if worth_it:
                text = "Copy in your Arachne flows, templates and settings? The originals stay as they are."
                choices = {
                    "Import": self.import_arachne,
                    "No, thanks": lambda: self._page.writer.run(partial(flows.decline_arachne, self._api)),
                }
                self._page.banners.post("arachne", text, "accent", choices)

        if self.writable:
            self._page.background.run(partial(flows.is_arachne_worth_offering, self._api), offer)

    def add(self, make: Callable[[], Flow | NamedFlow]) -> None:
        self.list.search.clear()
        self._page.writer.run(make, lambda flow: self.reload(lambda: self._page.open_flow(flow.id, focus=True)))

    def remedies(self, flow_id: str) -> BannerActions:
        """The banner's buttons for a flow whose file can't be read."""
        if not self.writable:
            return {}
        return {
            "Restore the last save": lambda: self.add(partial(flows.mend, self._api, flow_id)),
            "Move to the trash": lambda: self._trash(flow_id, "The file"),
        }

    @action("flow.new", "New flow", "Ctrl+N", icon="file-plus", when="writable")
    def new(self) -> None:
        self.add(partial(flows.create, self._api))

    @action("flow.gallery", "New flow from a template", "Ctrl+Shift+N", icon="squares-four", when="writable")
    def from_template(self) -> None:
        from app.pages.flows.gallery import open_gallery

        open_gallery(self._page, lambda key: self.add(partial(flows.create, self._api, template=key)))

    @action("flow.find", "Search flows", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self._page.tabs.show()
        self._page.tabs.setCurrentIndex(0)
        self.list.search.setFocus()
        self.list.search.selectAll()

    @action("flow.rename", "Rename flow", "F2", icon="pencil-simple", when="has_flow")
    def rename(self) -> None:
        editor = self._page.editor

        def apply(name: str) -> None:
            was_saved = editor.session and not editor.session.dirty
            if editor.edit("Rename", [{"op": "set_meta", "name": name}]) and editor.session and was_saved:
                editor.session.save()

        ask_text(self._page, "Rename the flow", "Rename", apply, self._flow.name)

    @action("flow.duplicate", "Duplicate flow", icon="copy", when="has_flow")
    def duplicate(self) -> None:
        self.add(partial(flows.duplicate, self._api, FlowDocument(self._flow)))

    @action("flow.export", "Export flow", icon="export", when="has_flow")
    def export(self) -> None:
        flow = self._flow

        def tell(path: str, note: str) -> None:
            if note:
                self._page.banners.post("export", f"Exported to {path}. {note}", "warn")
            else:
                self._page.shell.toast(f"Exported to {path}")

        def export_to(path: str) -> None:
            def write() -> str:
                shared = flows.export(self._api, FlowDocument(flow))
                write_flow_file(Path(path), shared.flow)
                return shared.note

            self._page.writer.run(write, lambda note: tell(path, note))

        choose_file(
            self._page, "Export the flow", export_to, _FILES, re.sub(r"\W+", "-", flow.name).strip("-") + ".json"
        )

    @action("flow.template", "Save as a template", icon="bookmark-simple", when="has_flow")
    def save_template(self) -> None:
        flow = self._flow

        def save(name: str) -> None:
            self._page.writer.run(
                partial(templates.save, self._api, FlowDocument(flow), name.strip() or None),
                lambda saved: self._page.shell.toast(f"Saved the template {saved.name}."),
            )

        ask_text(self._page, "Name the template", "Save", save, flow.name)

    @action("flow.delete", "Move flow to the trash", icon="trash", when="has_flow")
    def delete(self) -> None:
        self._trash(self._flow.id, self._flow.name)

    def _trash(self, flow_id: str, name: str) -> None:
        def deleted(_: NamedFlow) -> None:
            text = f"{name} is in the trash for {TRASH_DAYS} days."
            self._page.banners.post(
                "trash", text, "accent", {"Undo": lambda: self.add(partial(flows.restore, self._api, flow_id))}
            )
            self.reload(self._page.open_any)

        self._page.close_flow(flow_id)
        self._page.writer.run(partial(flows.delete, self._api, flow_id), deleted)

    @action("flow.restore", "Restore a flow from the trash", icon="arrow-counter-clockwise", when="writable")
    def restore(self) -> None:
        def offer(entries: list[FlowEntry]) -> None:
            items = [
                ListItem(e.id, e.name, f"{count(e.nodes, 'node')} · deleted {relative(e.updated_at)}", "trash")
                for e in entries
            ]
            if items:
                Picker(self._page, "the trash", items, lambda key: self.add(partial(flows.restore, self._api, key)))
            else:
                self._page.shell.toast("The trash is empty.")

        self._page.writer.run(partial(flows.trashed, self._api), offer)

    @action("flow.import", "Import a flow file", "Ctrl+O", icon="download-simple", when="writable")
    def import_(self) -> None:
        def import_from(path: str) -> None:
            self.add(lambda: flows.import_file(self._api, read_flow_file(Path(path))))

        choose_file(self._page, "Import a flow", import_from, _FILES)

    @action("flow.arachne", "Import from Arachne Flow", icon="download-simple", when="writable")
    def import_arachne(self) -> None:
        def done(report: ImportReport) -> None:
            counts = (
                count(len(report.flows), "flow"),
                count(len(report.templates), "template"),
                count(len(report.settings), "setting"),
            )
            text = " ".join([f"Imported {', '.join(counts)}.", *report.problems])
            self._page.banners.post("arachne", text, "warn" if report.problems else "good")
            self.reload(self._page.open_any)

        self._page.writer.run(partial(flows.import_arachne, self._api), done)

    def _show_menu(self, flow_id: str, where: QPoint) -> None:
        """The commands act on the open flow, which must be the one that was clicked."""
        self._page.open_flow(flow_id, then=lambda: self._page.commands.menu(*self.MENU).popup(where))

    def _show_new_menu(self) -> None:
        self._page.commands.menu(*self._NEW).popup(self.add_button.mapToGlobal(QPoint(0, self.add_button.height())))

    def _item(self, entry: FlowEntry) -> ListItem:
        if entry.problem:
            return ListItem(entry.id, entry.name, "Can't be read", status="error", keywords=entry.keywords)
        session = self._page.sessions.get(entry.id)
        view = (session.run.unfinished or session.run.view) if session else None
        status = view.header.status if view and not view.header.dry_run else self._statuses.get(entry.id, "")
        return ListItem(
            entry.id,
            session.flow.name if session else entry.name,
            f"{count(len(session.flow.nodes) if session else entry.nodes, 'node')} · {relative(entry.updated_at)}",
            "flow-arrow",
            status=status,
            badge="unsaved"
            if (session.dirty if session else entry.id in self._drafts)
            else "active"
            if entry.active
            else "",
            keywords=entry.keywords,
        )
