"""The Routines page: routines and past chats on the left, and the one that is chosen beside them."""

from typing import TYPE_CHECKING

from msgspec import Struct
from PySide6.QtWidgets import QStackedWidget, QTabWidget

from app.common.actions import action
from app.common.background import Background
from app.common.watching import HomeWatcher
from app.pages.routines.chat_list import ChatList
from app.pages.routines.chat_view import ChatView
from app.pages.routines.routine_view import RoutineView
from app.shell.page import Page
from app.text.words import count, relative
from engine.errors import ClewError
from engine.importers.taskreel import ImportedRoutine, import_routines, taskreel_file, was_imported
from engine.nodes.steps.permission import waiting_steps
from engine.nodes.steps.routine import Routine
from engine.nodes.steps.store import RoutineListing, TrashedRoutine
from engine.routines.service import RoutineService
from engine.routines.wiring import traced
from engine.storage.redact import redact
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import action_button, column, frame
from widgets.picker import Picker
from widgets.theme import Space

if TYPE_CHECKING:
    from app.shell.window import MainWindow

CHAT_TARGET = "chat:"


class Listing(Struct, frozen=True):
    shelf: RoutineListing = RoutineListing([], [])
    waiting: dict[str, list[int]] = {}
    """By routine: the blocked steps that nobody has allowed."""
    statuses: dict[str, str] = {}
    has_taskreel: bool = False


class RoutinesPage(Page):
    def __init__(self, shell: "MainWindow") -> None:
        super().__init__(shell)
        self.keeper = RoutineService(self.workspace)
        self.writer = Background(self, self.complain, threads=1)
        """Reads and writes of routines go through here, in order."""
        self.listing = Listing()
        self._offered_import = False
        self.commands.bind(self)
        self.list = ItemList("routines", EmptyState("repeat", "No routines yet", "Saved routines appear here."))
        self.chats = ChatList(self)
        self.routine_view, self.chat_view = RoutineView(self), ChatView(self)
        self._build()
        self.list.chosen.connect(self.open_routine)
        self.list.activated.connect(self.routine_view.enter)
        self.list.menu_requested.connect(lambda _, at: self.commands.menu(*RoutineView.MENU).popup(at))
        self.chats.picked.connect(self.chat_view.open)
        self.chats.activated.connect(self.chat_view.setFocus)
        self.tabs.currentChanged.connect(self._tab_changed)
        self._watcher = HomeWatcher(self)
        self._watcher.changed.connect(self.reload)
        databases = (self.workspace.runs.path, self.workspace.home.path / "state.db")
        logs = (path.with_name(f"{path.name}-wal") for path in databases)
        self._watcher.watch([self.keeper.store.folder, *databases, *logs])
        shell.catalog_changed.connect(self.reload)
        self.reload()

    def _build(self) -> None:
        self.list.search_row.addWidget(action_button(self.commands["routine.new"]))
        self.tabs = QTabWidget()
        self.tabs.setMinimumWidth(220)
        for pane, title in ((self.list, "Routines"), (self.chats, "Past chats")):
            pane.setContentsMargins(0, Space.S, 0, 0)
            self.tabs.addTab(pane, title)
        text = "Do a task once with the agent. Then keep its tool calls, and replay them with no model."
        self._no_routine = EmptyState("repeat", "Make a routine", text, {"Pick a past chat": self.new})
        text = "Tick the tool calls to keep, and save them under a name. Nothing had to be recording."
        self._no_chat = EmptyState("chats", "Pick a chat or a cron run", text)
        self._faces = QStackedWidget()
        for face in (self._no_routine, self._no_chat, self.routine_view, self.chat_view):
            self._faces.addWidget(face)
        middle = column(self.banners, self._faces, spacing=0)
        middle.setStretch(1, 1)
        self.setLayout(column(Panes("routines", (self.tabs, 260), (frame(middle), 0))))
        self.setFocusProxy(self.list.view)

    @property
    def on_chats(self) -> bool:
        return self.tabs.currentWidget() is self.chats

    @property
    def can_import(self) -> bool:
        return self.listing.has_taskreel and not self.read_only

    @action("routine.new", "New routine from a past chat", "Ctrl+N", icon="plus")
    def new(self) -> None:
        self.tabs.setCurrentWidget(self.chats)
        self.chats.search.setFocus()

    @action("routine.import", "Import Taskreel's routines", icon="download-simple", when="can_import")
    def import_taskreel(self) -> None:
        def tell(reports: list[ImportedRoutine]) -> None:
            new = sum(report.status in ("imported", "flagged") for report in reports)
            notes = [f"{report.name}: {note}" for report in reports for note in report.notes]
            text = "\n".join([f"Imported {count(new, 'routine')} from Taskreel.", *notes[:5]])
            self.banners.post("import", redact(text), "warn" if notes else "good")
            self.reload()

        self.writer.run(lambda: import_routines(self.workspace.home, self.keeper.store), tell)

    @property
    def can_restore(self) -> bool:
        return not self.read_only

    @action("routine.restore", "Restore a deleted routine…", icon="arrow-counter-clockwise", when="can_restore")
    def restore(self) -> None:
        def bring_back(trash_id: str) -> None:
            self.writer.run(lambda: (self.keeper.restore(trash_id).id, self._read()), self._arrive)

        def offer(trashed: list[TrashedRoutine]) -> None:
            items = [
                ListItem(
                    each.id,
                    each.routine.name,
                    f"{count(len(each.routine.steps), 'step')} · removed {relative(each.deleted_at)}",
                    "repeat",
                )
                for each in trashed
            ]
            if items:
                Picker(self, "the trash", items, bring_back)
            else:
                self.shell.toast("The trash is empty.")

        self.writer.run(self.keeper.store.trashed, offer)

    def show_target(self, target: str) -> None:
        """A routine's name or id, or `chat:` and a chat's id."""
        if target.startswith(CHAT_TARGET):
            self.tabs.setCurrentWidget(self.chats)
            self.chat_view.open(target.removeprefix(CHAT_TARGET), naming=True)
        else:
            self.writer.run(lambda: (self.keeper.store.find(target).id, self._read()), self._arrive)

    def open_routine(self, routine_id: str) -> None:
        self.list.select(routine_id)
        self.routine_view.show_routine(self.routine(routine_id))
        self.show_face()

    def routine(self, routine_id: str) -> Routine | None:
        return next((routine for routine in self.listing.shelf.routines if routine.id == routine_id), None)

    def reload(self) -> None:
        self.writer.run(self._read, self._take, key="routines")
        if self.on_chats:
            self.chats.reload()

    def show_face(self) -> None:
        if self.on_chats:
            self._faces.setCurrentWidget(self.chat_view if self.chat_view.shown else self._no_chat)
        else:
            self._faces.setCurrentWidget(self.routine_view if self.routine_view.shown else self._no_routine)
        self.commands.refresh()

    def unfinished_work(self) -> str:
        return self.routine_view.unfinished_work()

    def shut_down(self) -> None:
        self._watcher.stop()
        self.routine_view.replays.shut_down()
        self.writer.drain()

    def _read(self) -> Listing:
        shelf, workspace = self.keeper.store.shelf(), self.workspace
        shelf.routines[:] = [
            traced(workspace.home, self.keeper.store, routine, keep=not self.read_only) for routine in shelf.routines
        ]
        waiting = {routine.id: waiting_steps(workspace, routine) for routine in shelf.routines}
        statuses = {}
        try:
            statuses = workspace.runs.latest_statuses()
        except ClewError as error:
            shelf.problems.append(f"{error} Routines can't be replayed until that is fixed.")
        return Listing(shelf, waiting, statuses, taskreel_file(workspace.home).is_file())

    def _arrive(self, found: tuple[str, Listing]) -> None:
        self.list.search.clear()
        self.list.current = found[0]
        self._take(found[1])
        self.tabs.setCurrentWidget(self.list)
        self.routine_view.enter()

    def _take(self, listing: Listing) -> None:
        before, self.listing = self.listing, listing
        routines = listing.shelf.routines
        self.list.set_items([self._item(routine) for routine in routines])
        if listing.shelf.problems != before.shelf.problems:
            self.banners.dismiss("unreadable")
            if listing.shelf.problems:
                self.banners.post("unreadable", redact("\n".join(listing.shelf.problems[:3])), "warn")
        if self.can_import and not self._offered_import and not any(map(was_imported, routines)):
            self._offered_import = True
            text = "This home has routines of Taskreel. Importing copies them, and leaves Taskreel's own as they are."
            self.banners.post("import", text, "accent", {"Import": self.import_taskreel})
        self.open_routine(self.list.current if self.routine(self.list.current) or not routines else routines[0].id)

    def _item(self, routine: Routine) -> ListItem:
        flagged = any(step.flaw for step in routine.steps)
        return ListItem(
            routine.id,
            routine.name,
            f"{count(len(routine.steps), 'step')} · {relative(routine.updated_at)}",
            "repeat",
            status=self.listing.statuses.get(routine.id, ""),
            badge="flagged" if flagged else "to review" if self.listing.waiting[routine.id] else "",
            keywords=" ".join({step.tool.lower() for step in routine.steps}),
        )

    def _tab_changed(self) -> None:
        self.setFocusProxy(self.chats.search if self.on_chats else self.list.view)
        self.banners.dismiss("error")
        self.reload()
        self.show_face()
