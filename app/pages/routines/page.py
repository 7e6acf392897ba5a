"""The Routines page: routines and past chats on the left, and the one that is chosen beside them."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QTabWidget

from app.common.actions import action
from app.common.background import Background, side_by_side
from app.pages.routines.chat_list import ChatList
from app.pages.routines.chat_view import ChatView
from app.pages.routines.open_routine import OpenRoutine
from app.pages.routines.routine_view import RoutineView
from app.shell.page import Page
from app.shell.window import MainWindow
from app.text.words import count, relative
from engine.api import routines
from engine.api.past_chats import PastChatsChanged
from engine.api.routines import (
    DeletedRoutine,
    ImportedRoutine,
    RoutineDetails,
    RoutinesChanged,
    RoutinesOverview,
    RoutineSummary,
)
from engine.api.runs import RunsChanged
from engine.errors import NotFound
from widgets.item_list import ItemList, ListItem
from widgets.list_width import fit_to_names
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import action_button, column, frame
from widgets.picker import Picker
from widgets.theme import Space

CHAT_TARGET = "chat:"
# A short replay begins and ends within this, so that the lists are drawn once for it.
_GATHER_RUN_CHANGES_MS = 100
_BADGES = {"flagged": "Flagged", "blocked": "To review", "ready": ""}


class RoutinesPage(Page):
    def __init__(self, shell: MainWindow) -> None:
        super().__init__(shell)
        self.writer = Background(self, self.complain, threads=1)
        """Reads and writes of routines go through here, in order."""
        self.overview = RoutinesOverview()
        self._offered_import = False
        self.commands.bind(self)
        self.list = ItemList("routines", EmptyState("repeat", "No routines yet", "Saved routines appear here."))
        self.chats = ChatList(self)
        self.current = OpenRoutine(self, self.writer)
        self.routine_view, self.chat_view = RoutineView(self.current), ChatView(self, self.writer)
        self._run_changes = QTimer(self, singleShot=True, interval=_GATHER_RUN_CHANGES_MS)
        self._run_changes.timeout.connect(self._runs_changed)
        self._build()
        self.list.chosen.connect(self.open_routine)
        self.list.activated.connect(self.routine_view.enter)
        self.list.menu_requested.connect(lambda _, at: self.commands.menu(*RoutineView.MENU).popup(at))
        self.chats.picked.connect(self.chat_view.open)
        self.chats.activated.connect(self.chat_view.setFocus)
        self.tabs.currentChanged.connect(self._tab_changed)
        self.current.changed.connect(self.reload)
        self.chat_view.opened.connect(self._chat_opened)
        self.chat_view.saved.connect(self.show_target)
        self.subscriptions.listen(self.api, RoutinesChanged, lambda _: self.reload())
        self.subscriptions.listen(self.api, PastChatsChanged, lambda _: self._reload_chats())
        self.subscriptions.listen(self.api, RunsChanged, lambda _: self._gather_run_changes())
        shell.catalog_changed.connect(self.reload)
        if self.api.is_remote:
            calls = partial(routines.overview, self.api), partial(routines.open_first, self.api.revealing())
            self.writer.run(partial(side_by_side, *calls), lambda found: self._open_with(*found))
        else:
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
        panes = Panes("routines", (self.tabs, 260), (frame(middle), 0))
        fit_to_names(panes, self.list)
        self.setLayout(column(panes))
        self.setFocusProxy(self.list.view)

    @property
    def on_chats(self) -> bool:
        return self.tabs.currentWidget() is self.chats

    @property
    def can_import(self) -> bool:
        return self.overview.has_taskreel and not self.read_only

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
            self.banners.post("import", text, "warn" if notes else "good")
            self.reload()

        self.writer.run(partial(routines.import_taskreel, self.api), tell)

    @property
    def can_restore(self) -> bool:
        return not self.read_only

    @action("routine.restore", "Restore a deleted routine…", icon="arrow-counter-clockwise", when="can_restore")
    def restore(self) -> None:
        def bring_back(trash_id: str) -> None:
            self.writer.run(
                partial(routines.restore, self.api, trash_id), lambda restored: self.show_target(restored.routine.id)
            )

        def offer(deleted: list[DeletedRoutine]) -> None:
            items = [
                ListItem(
                    each.id, each.name, f"{count(each.steps, 'step')} · removed {relative(each.deleted_at)}", "repeat"
                )
                for each in deleted
            ]
            if items:
                Picker(self, "the trash", items, bring_back)
            else:
                self.shell.toast("The trash is empty.")

        self.writer.run(partial(routines.trash, self.api), offer)

    def show_target(self, target: str) -> None:
        """A routine's name or id, or `chat:` and a chat's id."""
        if target.startswith(CHAT_TARGET):
            self.tabs.setCurrentWidget(self.chats)
            self.chat_view.open(target.removeprefix(CHAT_TARGET), naming=True)
        else:
            self.writer.run(partial(routines.open_to_edit, self.api.revealing(), target), self._arrive)

    def open_routine(self, routine_id: str) -> None:
        def show(details: RoutineDetails) -> None:
            if routine_id == self.list.current:
                self._show_routine(details)

        def failed(error: Exception) -> None:
            # One that was deleted meanwhile is about to leave the list too.
            if not isinstance(error, NotFound):
                self.background.report(error)

        self.list.select(routine_id)
        self.writer.run(partial(routines.open_to_edit, self.api.revealing(), routine_id), show, failed, key="routine")

    def reload(self) -> None:
        self._reload_list()
        self._reload_chats()
        if self.list.current:
            self.open_routine(self.list.current)

    def show_face(self) -> None:
        if self.on_chats:
            self._faces.setCurrentWidget(self.chat_view if self.chat_view.shown else self._no_chat)
        else:
            self._faces.setCurrentWidget(self.routine_view if self.current.details else self._no_routine)
        self.routine_view.tell_chat()
        self.commands.refresh()

    def unfinished_work(self) -> str:
        return self.routine_view.unfinished_work()

    def shut_down(self) -> None:
        self._run_changes.stop()
        self.routine_view.replays.shut_down()
        self.writer.drain()

    def _open_with(self, overview: RoutinesOverview, first: RoutineDetails | None) -> None:
        if first:
            self.list.select(first.routine.id)
            self._show_routine(first)
        self._show_overview(overview)

    def _reload_list(self) -> None:
        self.writer.run(partial(routines.overview, self.api), self._show_overview, key="routines")

    def _reload_chats(self) -> None:
        if self.on_chats:
            self.chats.reload()

    def _gather_run_changes(self) -> None:
        if not self._run_changes.isActive():
            self._run_changes.start()

    def _runs_changed(self) -> None:
        def show(statuses: dict[str, str]) -> None:
            self.overview = replace(self.overview, last_statuses=statuses)
            self.list.set_items([self._item(summary) for summary in self.overview.routines])

        # The whole overview says why the runs can't be read, and stops saying so once they can.
        if self.overview.problems:
            self._reload_list()
        else:
            self.writer.run(partial(routines.last_statuses, self.api), show, lambda _: self._reload_list(), "statuses")
        self.routine_view.replays.read_history()

    def _chat_opened(self) -> None:
        if self.chat_view.shown:
            self.chats.select(self.chat_view.shown.chat.id)
        self.show_face()

    def _show_routine(self, details: RoutineDetails | None) -> None:
        self.routine_view.show_routine(details)
        self.show_face()

    def _arrive(self, details: RoutineDetails) -> None:
        self.list.search.clear()
        self.list.select(details.routine.id)
        self._show_routine(details)
        if self.on_chats:
            self.tabs.setCurrentWidget(self.list)
        elif details.routine.id not in (summary.id for summary in self.overview.routines):
            self._reload_list()
        self.routine_view.enter()

    def _show_overview(self, overview: RoutinesOverview) -> None:
        before, self.overview = self.overview, overview
        ids = [summary.id for summary in overview.routines]
        self.list.set_items([self._item(summary) for summary in overview.routines])
        self.routine_view.inspector.drop_forms_of_deleted(ids)
        self.routine_view.inspector.show_schedules(overview.jobs)
        if overview.problems != before.problems:
            self.banners.dismiss("unreadable")
            if overview.problems:
                self.banners.post("unreadable", "\n".join(overview.problems[:3]), "warn")
        if self.can_import and not self._offered_import and not overview.imported_before:
            self._offered_import = True
            text = "This home has routines of Taskreel. Importing copies them, and leaves Taskreel's own as they are."
            self.banners.post("import", text, "accent", {"Import": self.import_taskreel})
        if not ids:
            self.list.select("")
            self._show_routine(None)
        elif self.list.current not in ids:
            self.open_routine(ids[0])
        self.commands.refresh()

    def _item(self, summary: RoutineSummary) -> ListItem:
        return ListItem(
            summary.id,
            summary.name,
            f"{count(summary.steps, 'step')} · {relative(summary.updated_at)}",
            "repeat",
            status=self.overview.last_statuses.get(summary.id, ""),
            badge=_BADGES[summary.status],
            keywords=" ".join(summary.tools).lower(),
        )

    def _tab_changed(self) -> None:
        self.current.is_in_front, self.chat_view.is_in_front = not self.on_chats, self.on_chats
        self.setFocusProxy(self.chats.search if self.on_chats else self.list.view)
        self.banners.dismiss("error")
        self.reload()
        self.show_face()
