"""The journal of changes to jobs or routes: the list, the chosen one's diff, and Undo."""

from functools import partial

import shiboken6
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QStackedWidget, QWidget

from app.common.background import Background
from app.common.events import Subscriptions
from app.editing.files_pane import FilesPane
from app.pipeline.cards import preview
from app.pipeline.page import PipelinePage
from app.text.journal_words import author_in_words, change_in_words
from app.text.words import relative
from engine.api import journal
from engine.api.journal import KEPT_DAYS, EntryDiff, JournalChanged, JournalEntries, JournalEntry, OwnerKind
from engine.api.skill_changes import FileTexts
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import ElidedLabel, button, column, frame, label, row, tooltip
from widgets.theme import Space

_AT_FIRST = 500
_LOOKS = {
    "created": ("plus-circle", "good"),
    "deleted": ("minus-circle", "bad"),
    "paused": ("pause-circle", "muted"),
    "resumed": ("play-circle", "good"),
    "edited": ("pencil-simple", "blue"),
}


class _EntriesPane(FilesPane):
    def __init__(self, page: PipelinePage, background: Background) -> None:
        super().__init__("journal")
        self._page, self._background = page, background
        self.list.search.setPlaceholderText("Search changes")
        for widget, name in ((self.list.search, "Search changes"), (self.list.view, "Changes")):
            widget.setAccessibleName(name)
        self.list.setMinimumWidth(250)
        self.undo = button("Undo", self._undo, icon="arrow-u-up-left")
        self.undo.setVisible(not page.read_only)
        self.bar.addWidget(self.undo)
        self.obstacle = label(role="small", wrap=True)
        self.obstacle.setContentsMargins(Space.M, Space.S, Space.M, 0)
        self.obstacle.hide()
        self.body.insertWidget(1, self.obstacle)

    def choose(self, path: str) -> None:
        self.path = path
        self.list.select(path)
        self.undo.setEnabled(False)
        self._background.run(partial(journal.diff, self._page.api.revealing(), int(path)), self._show, key="diff")

    def _show(self, found: EntryDiff) -> None:
        entry, who = found.entry, author_in_words(found.entry.author)
        noticed = "" if entry.author.in_clew else "noticed "
        words = f"{noticed}{relative(entry.at)}"
        self.name.setText(who[0].upper() + who[1:])
        self.name.setToolTip(tooltip(f"In the chat {entry.author.chat}" if entry.author.chat else ""))
        self.show_diff(FileTexts(found.filename, "modified", words, found.old, found.new), "Before", "After")
        self.undo.setEnabled(not found.obstacle)
        self.obstacle.setText(found.obstacle)
        self.obstacle.setVisible(bool(found.obstacle) and not self._page.read_only)

    def _undo(self) -> None:
        page = self._page

        def done(entry: JournalEntry) -> None:
            page.shell.toast(f"Took back the change to {preview(entry.name)}.")
            page.reload()
            if shiboken6.isValid(self):
                self.choose(str(entry.id))

        def failed(error: Exception) -> None:
            page.background.report(error)
            if shiboken6.isValid(self):
                self.choose(self.path)

        self.undo.setEnabled(False)
        page.banners.dismiss("error")
        page.background.run(partial(journal.undo, page.api, int(self.path)), done, failed)


class ChangesView(QWidget):
    """It asks for nothing while it is out of sight."""

    def __init__(self, page: PipelinePage, kind: OwnerKind) -> None:
        super().__init__()
        self._page, self._kind = page, kind
        self._of, self._limit = "", _AT_FIRST
        self._background = Background(self, page.complain, threads=1)
        self.pane = _EntriesPane(page, self._background)
        self.of_all = QCheckBox(f"All {kind}s, also deleted ones")
        self.of_all.toggled.connect(self._fetch)
        self._note = ElidedLabel(role="small")
        self._older = button("Show older", self._show_older)
        self._older.hide()
        words = (
            f"What you, Hermes' commands or the agent change from now on stays here for {KEPT_DAYS} days, with Undo."
        )
        self._faces = QStackedWidget()
        for face in (QWidget(), EmptyState("git-diff", "No changes yet", words), self.pane):
            self._faces.addWidget(face)
        bar = row(self.of_all, self._note, self._older, margins=(Space.M, Space.S))
        bar.setStretch(1, 1)
        layout = column(frame(bar, "bar"), spacing=0)
        layout.addWidget(self._faces, 1)
        self.setLayout(layout)
        subscriptions = Subscriptions(page.background)
        subscriptions.listen(page.api, JournalChanged, lambda _: self._fetch())
        self.destroyed.connect(lambda: subscriptions.close())

    def show_changes_of(self, thing: str) -> None:
        if thing != self._of:
            self._of = thing
            if not self.of_all.isChecked():
                self._faces.setCurrentIndex(0)
                self._fetch()

    def showEvent(self, event: QShowEvent) -> None:
        self._fetch()

    def _show_older(self) -> None:
        self._limit *= 4
        self._fetch()

    def _fetch(self) -> None:
        if self.isVisible():
            of = "" if self.of_all.isChecked() else self._of
            work = partial(journal.entries, self._page.api, self._kind, of, self._limit)
            self._background.run(work, partial(self._show, not of), key="entries")

    def _show(self, names_each: bool, found: JournalEntries) -> None:
        items = [_item(entry, names_each) for entry in found.entries]
        self._note.setText(" ".join(found.notes))
        self._older.setVisible(found.has_more)
        self._faces.setCurrentIndex(2 if items else 1)
        self.pane.list.set_items(items)
        if items:
            self.pane.choose(next((item.id for item in items if item.id == self.pane.path), items[0].id))


def _item(entry: JournalEntry, is_named: bool) -> ListItem:
    what, who, when = change_in_words(entry), author_in_words(entry.author), relative(entry.at)
    icon, tone = ("arrow-u-up-left", "muted") if entry.undoes else _LOOKS[entry.action]
    title, subtitle = (preview(entry.name), f"{what} · {when}") if is_named else (what, f"{when} · {who}")
    return ListItem(str(entry.id), title, subtitle, icon, tone, keywords=f"{entry.name} {who}".lower())
