"""The header's button that names the window's connection, and the menu of the others."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMenu, QWidget

from app.common.actions import action
from app.shell.connections import places
from app.shell.connections.link_banner import LinkBanner
from app.shell.connections.places import Workplace
from engine.api import Api
from widgets.notices import Banners
from widgets.parts import button, caption, tooltip
from widgets.theme import set_icon

_WIDEST_NAME = 200
_STATES = {"connecting": "connecting", "offline": "offline", "failed": "offline"}


class ConnectionMenu(QObject):
    def __init__(self, window: QWidget, banners: Banners, go_to: Callable[[Workplace], object]) -> None:
        super().__init__(window)
        self._window, self._go_to = window, go_to
        self.place = Workplace()
        self.button = button("", self.show_menu, "quiet")
        self.button.setAccessibleName("Connection")
        self.link = LinkBanner(banners)
        self.link.changed.connect(self._redraw)

    def follow(self, api: Api, place: Workplace) -> None:
        self.place = place
        self.link.follow(api, place)

    @action("connections", "Work on another machine or home…", icon="hard-drives")
    def show_menu(self) -> None:
        from app.shell.connections.choosing import ServerDialog, choose_folder

        menu, remembered = QMenu(self._window), places.remembered()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for place in dict.fromkeys((Workplace(), *remembered, self.place)):
            entry = menu.addAction(caption(place.in_full), partial(self._go_to, place))
            entry.setCheckable(True)
            entry.setChecked(place == self.place)
        menu.addSeparator()
        menu.addAction("SSH host…", partial(ServerDialog, self._window, "ssh", self._go_to))
        menu.addAction("Container…", partial(ServerDialog, self._window, "docker", self._go_to))
        menu.addAction("Another folder…", partial(choose_folder, self._window, self._go_to))
        if remembered:
            menu.addSeparator()
            forgetting = menu.addMenu("Forget")
            for place in remembered:
                forgetting.addAction(caption(place.in_full), partial(places.forget, place))
        menu.popup(self.button.mapToGlobal(self.button.rect().bottomLeft()))

    def _redraw(self) -> None:
        state, words = self.link.state, _STATES.get(self.link.state.status)
        name = self.button.fontMetrics().elidedText(self.place.name, Qt.TextElideMode.ElideMiddle, _WIDEST_NAME)
        self.button.setText(caption(f"{name} · {words}" if words else name))
        self.button.setToolTip(tooltip(f"{self.place.in_full}\n{state.detail}".strip()))
        self.button.setAccessibleDescription(self.button.text())
        if words == "offline":
            set_icon(self.button, "cloud-slash", "warn")
        else:
            set_icon(self.button, self.place.icon, "accent" if self.place.address and not words else "muted")
