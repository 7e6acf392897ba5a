"""The dialog that names an SSH host, a container or a folder to connect to."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from app.common.background import Background
from app.shell.connections.places import Workplace, place_at
from engine.errors import InvalidInput
from widgets.dialogs import Dialog
from widgets.item_list import ItemList, ListItem
from widgets.parts import button, column, label, named, row
from widgets.theme import Space

_WORDS = {
    "ssh": ("Connect to an SSH host", "Host", "[USER@]HOST[:PORT]", "From your SSH config"),
    "docker": ("Connect to a container", "Container", "[USER@]NAME", "Running now"),
}


class ServerDialog(Dialog):
    def __init__(
        self, parent: QWidget, scheme: Literal["ssh", "docker"], chosen: Callable[[Workplace], object]
    ) -> None:
        from engine.remote import known_places

        title, noun, self._form, self._heading = _WORDS[scheme]
        self._scheme, self._chosen = scheme, chosen
        self._target = named(noun, QLineEdit(placeholderText=self._form))
        self._home = named("Hermes home there", QLineEdit(placeholderText="The usual one"))
        self.offered, self._about = (
            ItemList("hosts" if scheme == "ssh" else "containers", row_height=34),
            label("Looking…", "small", wrap=True),
        )
        self.offered.search.hide()
        self.offered.setFixedHeight(150)
        self.fault = label(role="bad", wrap=True)
        super().__init__(
            parent,
            title,
            column(label(noun, "strong"), self._target, self._about, self.offered, spacing=Space.XS),
            column(label("Hermes home there", "strong"), self._home, spacing=Space.XS),
            self.fault,
            verb="Connect",
        )
        self.submit = self._connect
        self.verb.setDefault(True)
        self.offered.chosen.connect(self._target.setText)
        self.offered.activated.connect(self._connect)
        self._target.setFocus()
        find = known_places.ssh_hosts if scheme == "ssh" else known_places.containers
        Background(self, self._about.setText).run(find, self._offer)

    def _offer(self, names: list[str]) -> None:
        self._about.setText(self._heading if names else f"{self._heading}: none")
        icon = Workplace(f"{self._scheme}://").icon
        self.offered.set_items([ListItem(name, name, icon=icon) for name in names])

    def _connect(self) -> None:
        typed = self._target.text().strip().removeprefix(f"{self._scheme}://").removeprefix("ssh ")
        try:
            place = place_at(f"{self._scheme}://{typed}", self._home.text().strip())
        except InvalidInput:
            self.fault.setText(f"Type it as {self._form}, with no password or folder in it.")
            return
        self.accept()
        self._chosen(place)


def choose_folder(parent: QWidget, chosen: Callable[[Workplace], object]) -> Dialog:
    field = named("Folder", QLineEdit(placeholderText="~/.hermes"))

    def browse() -> None:
        browser = QFileDialog(dialog, "Choose a Hermes home", field.text())
        browser.setFileMode(QFileDialog.FileMode.Directory)
        browser.fileSelected.connect(field.setText)
        browser.finished.connect(browser.deleteLater)
        browser.open()

    hint = label("The folder that holds its config.yaml, on this machine.", "small", wrap=True)
    dialog = Dialog(parent, "Open another Hermes home", row(field, button("Browse…", browse)), hint, verb="Open")
    dialog.verb.setDefault(True)
    dialog.verb.setEnabled(False)
    field.textChanged.connect(lambda text: dialog.verb.setEnabled(bool(text.strip())))
    dialog.accepted.connect(lambda: chosen(place_at(None, field.text().strip())))
    field.setFocus()
    return dialog
