"""Picks a file or a folder of the engine's machine, which the system's own dialog may not be able to see."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QLineEdit, QWidget

from app.common.background import Background
from engine.api import Api, browsing
from engine.api.browsing import FolderEntry, FolderListing
from widgets.dialogs import Dialog
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.parts import button, column, frame, icon_button, label, named, row
from widgets.theme import Space

_PLACE_ICONS = {"Home": "house"}


class PathDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        api: Api,
        flow_id: str,
        typed: str,
        is_folder: bool,
        on_path: Callable[[str], object],
        is_absolute: bool = False,
    ) -> None:
        """`typed` is the setting's text, near which it opens. A path in the flow's own folder is given as a relative
        one, unless `is_absolute`.
        """
        # A name may look like a secret, and is saved as it is shown.
        self._list_folder = partial(browsing.folder, api.revealing(), flow_id)
        self._is_folder, self._on_path, self._is_absolute = is_folder, on_path, is_absolute
        self.listing: FolderListing | None = None
        self._places = row(spacing=Space.XS)
        self._up = icon_button("arrow-up", "Up", lambda: self._go(self.listing.parent if self.listing else ""))
        self._address = named("Folder", QLineEdit())
        self.entries = ItemList("this folder", EmptyState("folder-open", "Nothing here yet", ""), row_height=32)
        self.entries.setMinimumHeight(300)
        self._name = named("File name", QLineEdit(placeholderText="Pick a file above, or type a name"))
        self._note = label(role="bad", wrap=True)
        listed = frame(column(self.entries, margins=(0, Space.S)), "inset")
        parts = (
            row(self._places, None),
            row(self._up, self._address, spacing=Space.XS),
            listed,
            self._note,
            self._name,
        )
        title, verb = ("Choose a folder", "Choose this folder") if is_folder else ("Choose a file", "Choose")
        super().__init__(parent, title, *parts, verb=verb, width=620)
        self._background = Background(self, self._say, threads=1)
        self.submit = self._choose
        self._name.setHidden(is_folder)
        self._address.returnPressed.connect(lambda: self._go(self._address.text(), is_typed=True))
        self._name.returnPressed.connect(self._choose)
        self._name.textChanged.connect(self._allow)
        self.entries.chosen.connect(self._point_at)
        self.entries.activated.connect(self._open)
        self._say("")
        self._allow()
        self._background.run(partial(self._list_folder, typed), self._show, lambda error: self._go(""), key="folder")
        self.entries.search.setFocus()

    def _go(self, path: str, is_typed: bool = False) -> None:
        def show(listing: FolderListing) -> None:
            self._show(listing)
            if is_typed and listing.rest and (self._is_folder or self._name.text() != listing.rest):
                self._say(f"There is no folder {listing.rest} here.")
            (self._name if is_typed and self._name.text() else self.entries.search).setFocus()

        self._background.run(partial(self._list_folder, path), show, key="folder")

    def _show(self, listing: FolderListing) -> None:
        if self.listing is None:
            for title, path in listing.places.items():
                icon = _PLACE_ICONS.get(title, "folder-simple")
                self._places.addWidget(button(title, partial(self._go, path), "quiet", icon))
        self.listing = listing
        self._address.setText(listing.path)
        self._up.setEnabled(bool(listing.parent))
        self.entries.search.clear()
        self.entries.set_items([_item_of(entry) for entry in listing.entries])
        self.entries.select(listing.rest)
        self.entries.view.scrollTo(self.entries.view.currentIndex())
        if listing.rest and not self._is_folder:
            self._name.setText(listing.rest)
        self._say(f"Only {len(listing.entries):,} are listed. Type the path of another." if listing.is_cut else "")
        self._allow()

    def _is_a_folder(self, name: str) -> bool:
        return self.listing is not None and any(each.is_folder and each.name == name for each in self.listing.entries)

    def _point_at(self, name: str) -> None:
        if not self._is_folder and not self._is_a_folder(name):
            self._name.setText(name)
        self._allow()

    def _open(self, name: str) -> None:
        if self.listing and self._is_a_folder(name):
            self._go(f"{self.listing.path}/{name}")
        elif not self._is_folder:
            self._name.setText(name)
            self._choose()

    def _choose(self) -> None:
        if self.listing is None or not self.verb.isEnabled():
            return
        name = self._name.text().strip()
        prefix = f"{self.listing.path.rstrip('/')}/" if self._is_absolute else self.listing.prefix
        if self._is_folder:
            inner = self.entries.current if self._is_a_folder(self.entries.current) else ""
            path = prefix + inner if inner else self.listing.path if prefix else "."
        elif self._is_a_folder(name):
            self._name.clear()
            self._open(name)
            return
        else:
            path = name if name.startswith(("/", "~")) else prefix + name
        self.accept()
        self._on_path(path)

    def _allow(self) -> None:
        self.verb.setEnabled(self.listing is not None and (self._is_folder or bool(self._name.text().strip())))
        if self._is_folder:
            self.verb.setText("Choose" if self._is_a_folder(self.entries.current) else "Choose this folder")

    def _say(self, text: str) -> None:
        self._note.setText(text)
        self._note.setVisible(bool(text))


def _item_of(entry: FolderEntry) -> ListItem:
    if entry.is_folder:
        return ListItem(entry.name, entry.name, icon="folder-fill", tone="accent")
    size = QLocale.c().formattedDataSize(entry.size, 0, QLocale.DataSizeFormat.DataSizeSIFormat)
    return ListItem(entry.name, entry.name, icon="file", badge=size)
