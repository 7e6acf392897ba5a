"""The main window: the rail, the header, and one page at a time."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QSettings, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QPaintEvent, QShortcut
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from app.common.actions import Actions, action
from app.common.background import Background, drained_work
from app.common.revealing import SecretFetcher
from app.shell.connections.header_menu import ConnectionMenu
from app.shell.connections.places import Workplace, remember
from app.shell.destination import Destination
from app.shell.hermes_status import HermesStatus
from app.shell.page_frame import PageFrame
from app.shell.rail import Rail
from app.text.words import use_clock
from engine.api import Api, profiles, settings
from engine.api.profiles import ProfileInfo
from widgets.dialogs import confirm
from widgets.focus import focus_in_sight, move_focus
from widgets.item_list import ListItem
from widgets.notices import Banners, Toast
from widgets.parts import ElidedLabel, action_button, button, caption, column, frame, row
from widgets.picker import Picker
from widgets.theme import Space, apply_theme, current, follow_theme

_WINDOW_FRAME = QSize(8, 40)
_LAST_CALLS_S = 2
# The first page gets what it shows before Hermes and the extensions start.
_REST_AFTER_MS = 300


class PageEntry(Struct, frozen=True):
    """A page on the rail."""

    id: str
    title: str
    icon: str
    make: Callable[["MainWindow"], PageFrame]
    """Called when it is first shown."""


class MainWindow(QMainWindow):
    profile_changed = Signal()
    catalog_changed = Signal()
    """The settings or Hermes' tools changed, and with them the node types."""
    page_changed = Signal(str)
    draft_requested = Signal(str)
    extension_installed = Signal(str)
    """A page offers a message for the agent. Nothing is sent until the user sends it."""
    closing = Signal()

    def __init__(
        self,
        api: Api,
        place: Workplace,
        pages: Sequence[PageEntry],
        extensions: Mapping[str, Callable[["MainWindow"], object]],
    ) -> None:
        """`extensions` make the parts that are no page. They are called after the first paint.

        On another machine the pages ask for what they show at once, and the link brings it when it is up.
        """
        super().__init__()
        follow_theme(self)
        self.api = api
        unknown = ProfileInfo("", False, "", "", place.address)
        self.profile = place.naming(unknown if api.is_remote else profiles.current(api))
        """Its key is empty until a link has first come up."""
        self._working_in = self.profile.name
        self._reached: list[Api] = []
        """Profiles that were opened to switch to. One that the user stayed out of would keep the link open."""
        self._extension_makers = extensions
        self._started = self._has_rest = self._may_close = self._is_leaving = False
        self.entries = {entry.id: entry for entry in pages}
        self.pages: dict[str, PageFrame] = {}
        self.page_id = ""
        self.extensions: dict[str, Any] = {}
        """Those that have been made, by name."""
        self.commands = Actions(self)
        self.commands.bind(self)
        self.banners = Banners()
        self.background = Background(self, self.complain)
        self.hermes = HermesStatus(self.background, self.banners, self.catalog_changed.emit)
        self.connections = ConnectionMenu(self, self.banners, self.open_place)
        self.commands.bind(self.connections)
        SecretFetcher(self, lambda: self.api)
        self._build()
        self._follow_link(place)
        if api.is_remote:
            self._stack.setEnabled(False)
            self.background.run(partial(profiles.current, api), self._meet_profile)
        else:
            remember(place)
        self._toast = Toast(self)
        # At a text size of 150%, this still fits a screen of 1366 by 768.
        self.setMinimumSize(900, 480)
        self.resize((self.screen().availableSize() - _WINDOW_FRAME).boundedTo(QSize(1480, 900)))
        if geometry := QSettings().value("geometry"):
            self.restoreGeometry(geometry)

    def _build(self) -> None:
        self.rail = Rail([(entry.id, entry.title, entry.icon) for entry in self.entries.values()])
        self.rail.picked.connect(self.go)
        self.rail.foot.addWidget(action_button(self.commands["settings"]), 0, Qt.AlignmentFlag.AlignHCenter)
        for number, page_id in enumerate(self.entries, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self).activated.connect(partial(self.go, page_id))
        self._heading = ElidedLabel(role="title")
        self._profile_button = button("", self.choose_profile, "quiet", "user-circle")
        self._profile_button.setAccessibleName("Profile")
        search = button("Commands   Ctrl+K", self.command_palette, "quiet", "command")
        where = (self.hermes.pill, self.connections.button, self._profile_button)
        self.header = row(self._heading, None, search, *where, margins=(Space.L, 6))
        self._stack = QStackedWidget()
        body = column(frame(self.header, "bar"), self.banners, self._stack, spacing=0)
        body.setStretch(2, 1)
        self.setCentralWidget(frame(row(self.rail, body, spacing=0)))
        self._name_profile()

    @property
    def read_only(self) -> bool:
        return self.api.actor.read_only

    @property
    def page(self) -> PageFrame:
        return self.pages[self.page_id]

    def go(self, page_id: str, target: str = "") -> PageFrame:
        if is_new := page_id not in self.pages:
            self.pages[page_id] = self.entries[page_id].make(self)
            self._stack.addWidget(self.pages[page_id])
        self.page_id = page_id
        self._stack.setCurrentWidget(self.page)
        self.rail.buttons[page_id].setChecked(True)
        self._heading.setText(self.entries[page_id].title)
        self.setWindowTitle(f"{self.entries[page_id].title} — {self.profile.place} — Clew")
        if is_new:
            # It has yet to show its list.
            self.page.setFocus()
        else:
            focus_in_sight(self.page)
        if target:
            self.page.show_target(target)
        self.page_changed.emit(page_id)
        return self.page

    def open(self, destination: Destination) -> None:
        """Show a thing, and go to its connection and its profile first if need be."""
        profile = destination.profile or self.profile.name
        if destination.place and destination.place != self.connections.place:
            self.open_place(destination.place, destination)
        elif profile != self.profile.name or (destination.to_change and self.read_only):
            self._reach_profile(profile, profile != self._working_in and not destination.to_change, destination)
        else:
            page = self.go(destination.page, destination.target)
            if destination.part:
                page.show_part(destination.target, destination.part)

    def open_target(self, target: str | None) -> None:
        """A page's name, or else a flow. With none, the first page."""
        if not target:
            self.go(next(iter(self.entries)))
        elif target.lower() in self.entries:
            self.go(target.lower())
        else:
            self.go("flows", target)

    def toast(self, text: str) -> None:
        self._toast.say(text)

    def complain(self, message: str) -> None:
        self.banners.post("error", message)

    @action("palette", "Show all commands", "Ctrl+K", icon="command")
    def command_palette(self) -> None:
        runs: dict[str, Any] = {}
        items = []
        for spec, qaction in self.page.commands.available() + self.commands.available():
            runs[spec.id] = qaction.trigger
            keys = qaction.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            items.append(ListItem(spec.id, spec.title, icon=spec.icon or "caret-right", badge=keys))
        for number, entry in enumerate(self.entries.values(), 1):
            runs[f"go.{entry.id}"] = partial(self.go, entry.id)
            items.append(ListItem(f"go.{entry.id}", f"Go to {entry.title}", icon=entry.icon, badge=f"Ctrl+{number}"))
        Picker(self, "commands", [item for item in items if item.id != "palette"], lambda key: runs[key]())

    @action("settings", "Settings", "Ctrl+,", icon="gear-six")
    def open_settings(self) -> None:
        from app.shell.settings_dialog import open_settings

        api, restart = self.api, partial(self.hermes.start_hermes, restart=True)
        self.background.run(
            lambda: settings.read(api.revealing()),
            lambda stored: open_settings(self, api, stored, self.set_theme, restart),
            key="settings",
        )

    @action("hermes", "Show the state of Hermes", icon="info")
    def show_hermes_state(self) -> None:
        self.banners.post("hermes", self.hermes.in_words, "accent")

    @action("theme", "Switch between light and dark", icon="circle-half")
    def switch_theme(self) -> None:
        self.set_theme("light" if current() == "dark" else "dark")

    def set_theme(self, choice: str) -> None:
        QSettings().setValue("theme", choice)
        apply_theme(choice)

    @action("profile", "Look at another profile", icon="user-circle")
    def choose_profile(self) -> None:
        def offer(names: list[str]) -> None:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for name in names:
                entry = menu.addAction(caption(name), partial(self.open_profile, name, name != self._working_in))
                entry.setCheckable(True)
                entry.setChecked(name == self.profile.name)
            menu.popup(self._profile_button.mapToGlobal(self._profile_button.rect().bottomLeft()))

        self.background.run(partial(profiles.names, self.api), offer)

    @action("quit", "Quit", "Ctrl+Q", icon="sign-out")
    def quit(self) -> None:
        self.close()

    def open_profile(self, name: str, read_only: bool) -> None:
        if (name, read_only) != (self.profile.name, self.read_only):
            self._reach_profile(name, read_only)

    def open_place(self, place: Workplace, onward: Destination | None = None) -> None:
        """Work on another home. The window stays on this one until that one has answered."""
        from app.shell.connections.connecting import ConnectDialog

        if place != self.connections.place or self.profile.is_demo:
            connect = partial(ConnectDialog, self, place, partial(self._switch, place, onward=onward))
            self._when_free(f"Leave {self.profile.place}?", "Leave", connect)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._started:
            self._started = True
            is_filling = bool(self.pages) and self.page.is_filling and not self.api.is_remote
            QTimer.singleShot(_REST_AFTER_MS if is_filling else 50, self, self._start_rest)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and (self._has_worked_remotely or self._unfinished()):
            event.ignore()
            self._when_free("Quit Clew?", "Quit", self.close_now)
            return
        QSettings().setValue("geometry", self.saveGeometry())
        QSettings().sync()
        self.hide()
        self.closing.emit()
        self._shut_down()()

    def close_now(self) -> None:
        self._may_close = True
        self.close()

    def _start_rest(self) -> None:
        if self.isVisible() and self.profile.key and not self._has_rest:
            self._has_rest = True
            self.hermes.follow(self.api)
            for name in self._extension_makers:
                # One at a time, so that the window keeps answering, and one that fails spares the rest.
                QTimer.singleShot(0, self, partial(self._install, name))

    def _install(self, name: str) -> None:
        if self.isVisible():
            self.extensions[name] = self._extension_makers[name](self)
            self.extension_installed.emit(name)

    def _unfinished(self) -> str:
        """What closing the profile would stop or lose."""
        from engine.api import runs

        losses = [page.unfinished_work() for page in self.pages.values()]
        # A server's runs outlive the window.
        going_on = [] if self.api.is_remote else runs.going_on_here(self.api)
        if running := sorted({header.flow_name for header in going_on}):
            losses.append(f"This stops the run of {', '.join(running)}.")
        return " ".join(filter(None, losses))

    def _when_free(self, question: str, verb: str, proceed: Callable[[], object]) -> None:
        from app.shell.connections.leaving import ArrivalCheck, ask_while_offline

        def ask(has_arrived: bool) -> None:
            self._is_leaving = False
            if not has_arrived:
                ask_while_offline(self, question, verb, self.profile.place, self._unfinished(), proceed)
            elif unfinished := self._unfinished():
                confirm(self, question, unfinished, verb, proceed, danger=True)
            else:
                proceed()

        if not self._has_worked_remotely or self.connections.link.state.status != "online":
            ask(not self._has_worked_remotely)
        elif not self._is_leaving:
            self._is_leaving = True
            ArrivalCheck(self, self.api, ask)

    @property
    def _has_worked_remotely(self) -> bool:
        return self.api.is_remote and bool(self.profile.key)

    def _follow_link(self, place: Workplace) -> None:
        use_clock(self.api.now)
        self.connections.follow(self.api, place)

    def _meet_profile(self, profile: ProfileInfo) -> None:
        if not self.profile.key:
            self._take_profile(profile)
            self._working_in = profile.name
            if self.pages:
                self.page.setFocus()
            QTimer.singleShot(_REST_AFTER_MS, self, self._start_rest)

    def _take_profile(self, profile: ProfileInfo) -> None:
        self.profile = self.connections.place.naming(profile)
        remember(self.connections.place)
        self._stack.setEnabled(True)
        self._name_profile()

    def _reach_profile(self, name: str, read_only: bool, onward: Destination | None = None) -> None:
        api, place = self.api, self.connections.place

        def reach() -> tuple[Api, ProfileInfo]:
            opened = api.in_profile(name, read_only)
            return opened, profiles.current(opened)

        def arrive(reached: tuple[Api, ProfileInfo]) -> None:
            self._reached.append(reached[0])
            leave(partial(self._switch, place, *reached, onward))

        leave = partial(self._when_free, "Leave this profile?", "Leave")
        if api.is_remote:
            # It asks once the server has answered, since more may be typed until then.
            self.background.run(reach, arrive, key="profile")
        else:
            leave(lambda: self._switch(place, *reach(), onward))

    def _switch(self, place: Workplace, api: Api, profile: ProfileInfo, onward: Destination | None = None) -> None:
        self._reached = [other for other in self._reached if other is not api]
        name, read_only, close = profile.name, api.actor.read_only, self._shut_down()
        if self.api.is_remote:
            threading.Thread(target=close, name="closing", daemon=True).start()
        else:
            close()
        for page in self.pages.values():
            self._stack.removeWidget(page)
            page.deleteLater()
        self.pages, self.api = {}, api
        self.banners.dismiss("profile", "error", "settings", "hermes")
        self._follow_link(place)
        self._take_profile(profile)
        if read_only:
            choices = {"Work in it": partial(self.open_profile, name, False)}
            self.banners.post(
                "profile", f"You are looking at the profile {name}, read-only.", "accent", choices, closable=False
            )
        else:
            self._working_in = name
        self.go(onward.page if onward else self.page_id)
        if self._has_rest:
            self.hermes.follow(self.api)
        self._start_rest()
        self.profile_changed.emit()
        if onward:
            self.open(onward)

    def _name_profile(self) -> None:
        name = self.profile.name
        self._profile_button.setVisible(bool(name))
        self._profile_button.setText(caption(f"Demo · {name}" if self.profile.is_demo else name))

    def _shut_down(self) -> Callable[[], None]:
        """Gives what closes the connection, once the pages' last calls have ended. That blocks."""
        for page in self.pages.values():
            page.subscriptions.close()
            page.shut_down()
        self.hermes.stop()
        api, last_calls, is_online = self.api, drained_work(), self.connections.link.state.status == "online"
        unused, self._reached = self._reached, []

        def close() -> None:
            if is_online:
                wait(last_calls, _LAST_CALLS_S if api.is_remote else None)
            for each in (*unused, api):
                each.close()

        return close
