"""The large viewer: text, JSON, images, clips and models, one at a time. Text is masked until the user asks."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSize, Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication, QImage, QKeyEvent
from PySide6.QtWidgets import QDialog, QWidget

from app.common.actions import Actions, action
from app.common.background import Background
from app.viewer.files import SAVED_MODE, save_png
from app.viewer.pages import Content, OwnFolder, Pages, PageSource, ProfileValues, read_page
from app.viewer.values.browser import ValueBrowser
from app.viewer.values.held import HeldValue, ShownValue
from engine.api import results
from engine.api.masking import MASK, redact
from engine.api.own_files import write_atomic
from engine.errors import explain
from engine.flow.values import media_of
from widgets.dialogs import choose_file
from widgets.focus import move_focus
from widgets.notices import Banners, EmptyState, Toast
from widgets.parts import ElidedLabel, action_button, button, column, frame, label, row
from widgets.theme import Space, follow_theme
from widgets.viewers.files import warm_up
from widgets.viewers.media_view import MediaView

_SLOW_MS = 200
_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class ValueWindow(QDialog):
    def __init__(self, parent: QWidget | None, title: str, source: PageSource) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        if parent is None:
            follow_theme(self)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._title = redact(title)
        self._source = source
        self._pages: Sequence[Any] = []
        self.index = 0
        self.problem = ""
        self._value: ShownValue | None = None
        """The page on show, if it is text or data."""
        self.view: QWidget | None = None
        self._size = ""
        self.commands = Actions(self)
        self.commands.bind(self)
        self._build()
        self._background = Background(self, partial(self.banners.post, "error"), threads=2)
        self._slow = QTimer(self, singleShot=True, interval=_SLOW_MS)
        self._slow.timeout.connect(lambda: self._put(EmptyState("hourglass-medium", "Opening…", "")))
        self._background.run(self._source.pages, self._begin, self._fail)
        self._slow.start()
        self._name_page()
        self.setMinimumSize(620, 360)
        self.resize(QSize(980, 720).boundedTo(self.screen().availableSize() * 0.9))
        # Left to Qt, a dialog this tall has its title bar above the top of a small screen.
        self.move(self.screen().availableGeometry().center() - self.rect().center())
        self.show()

    def _build(self) -> None:
        self._heading, self.facts = ElidedLabel(role="title"), ElidedLabel(role="small")
        self._counter = label(role="muted")
        steps = [action_button(self.commands[key]) for key in ("viewer.previous", "viewer.next")]
        self._stepper = frame(row(steps[0], self._counter, steps[1], spacing=Space.XS))
        self._reveal = button("Reveal secrets", self._reveal_secrets, "quiet", "eye")
        self._copy = button("Copy", self._copy_all, icon="copy")
        self._folder = button("Show in folder", self.show_in_folder, icon="folder-open")
        save = button("Save as", self.save_as, icon="download-simple")
        names = column(self._heading, self.facts, spacing=0)
        bar = row(names, self._stepper, self._reveal, self._copy, self._folder, save, margins=(Space.L, Space.S))
        bar.setStretch(0, 1)
        self.banners = Banners()
        self._body = column()
        layout = column(frame(bar, "bar"), self.banners, self._body, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self._toast = Toast(self)
        self._reveal.hide()

    @property
    def media(self) -> dict[str, Any] | None:
        return media_of(self._pages[self.index]) if self._pages else None

    @property
    def has_previous(self) -> bool:
        return self.index > 0

    @property
    def has_next(self) -> bool:
        return self.index < len(self._pages) - 1

    @action("viewer.previous", "Previous", "PgUp", icon="caret-left", when="has_previous")
    def previous(self) -> None:
        self.go(self.index - 1)

    @action("viewer.next", "Next", "PgDown", icon="caret-right", when="has_next")
    def next(self) -> None:
        self.go(self.index + 1)

    @action("viewer.save", "Save as", "Ctrl+S", icon="download-simple")
    def save_as(self) -> None:
        if not self._pages:
            return
        media, page, is_masked = self.media, self._pages[self.index], self._is_masked

        def write(target: Path) -> None:
            if media:
                data = self._source.local_path(media).read_bytes()
            else:
                # The screen also masks by guesswork, which must not reach a file.
                data = replace(page, api=page.api.masked_as("result" if is_masked else "none")).text().encode()
            write_atomic(target, data, SAVED_MODE)

        self._save(Path(media["file"]).name if media else "result.txt", write)

    @property
    def has_folder(self) -> bool:
        """A server's file is here only as a temporary copy."""
        return bool(self.media) and not (isinstance(self._source, ProfileValues) and self._source.api.is_remote)

    @action("viewer.folder", "Show in folder", "Ctrl+E", icon="folder-open", when="has_folder")
    def show_in_folder(self) -> None:
        def show(path: Path) -> None:
            if not QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent)):
                self.banners.post("error", f"No file manager answered. The folder is {path.parent}", "warn")

        self._background.run(partial(self._source.local_path, self.media or {}), show)

    def go(self, index: int) -> None:
        if 0 <= index < len(self._pages):
            self.index, self._value, self.problem, self._size = index, None, "", ""
            self.banners.dismiss(*self.banners.shown)
            self._name_page()
            self._load()
            warm_up((self.media or {}).get("kind", ""))

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Step through the pages with the arrows, where the view has no use for them."""
        if step := _STEPS.get(Qt.Key(event.key())):
            self.go(self.index + step)
        else:
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        self._slow.stop()
        self._put(None)
        super().done(result)

    def _begin(self, pages: Pages) -> None:
        self._pages = pages.values
        self.go(pages.first)

    def _name_page(self) -> None:
        name = redact(self.media["file"]) if self.media else self._title
        self.setWindowTitle(f"{name} — Clew")
        self._heading.setText(name)
        self._describe("")
        self._counter.setText(f"{self.index + 1:,} of {len(self._pages):,}")
        self._stepper.setVisible(len(self._pages) > 1)
        self._folder.setVisible(self.has_folder)
        self._copy.setVisible(bool(self._pages) and not self.media)
        self.commands.refresh()

    def _describe(self, facts: str) -> None:
        origin = self.media.get("made_by", self._title) if self.media else ""
        self.facts.setText(" · ".join(filter(None, (origin, facts, self._size))))
        self.facts.setVisible(bool(self.media))

    @property
    def _is_masked(self) -> bool:
        shown = self.view.value if isinstance(self.view, ValueBrowser) and self._value else None
        return shown is None or shown.is_masked

    def _reveal_secrets(self) -> None:
        if isinstance(self.view, ValueBrowser):
            self.view.reveal()

    def _copy_all(self) -> None:
        if value := self._value:
            read = (value if self._is_masked else value.revealed()).text
            self._background.run(read, QGuiApplication.clipboard().setText)

    def _load(self) -> None:
        self._slow.start()
        read = partial(read_page, self._source, self._pages[self.index])
        self._background.run(read, self._show, self._fail, key="page")

    def _show(self, content: Content) -> None:
        self._value, self._size = content.value, content.size
        self._describe("")
        if content.opened:
            view = content.opened.make_view()
            view.described.connect(self._describe)
            view.failed.connect(self._complain, Qt.ConnectionType.QueuedConnection)
            view.snapshot_taken.connect(self._save_snapshot)
            if content.opened.notes:
                self.banners.post("notes", redact(" ".join(content.opened.notes)), "warn")
            self._put(view)
            view.start()
        elif content.value is None:
            self._put(EmptyState("file", "No viewer for this file", "Save it, and open it in another program."))
        else:
            browser = ValueBrowser("Value", open_held)
            browser.heading.addStretch()
            browser.said.connect(self._toast.say)
            browser.show_value(content.value, content.outline, "", None)
            browser.went_to.connect(lambda: self._reveal.setVisible(self._reveal.isVisible() and self._is_masked))
            self._put(browser)
            self._copy.show()
            # For a mask on a later page of the value, the browser's menu has it too.
            self._reveal.setVisible(content.value.is_masked and MASK in repr(content.outline))

    def _fail(self, error: Exception) -> None:
        self._complain(explain(error))

    def _complain(self, problem: str) -> None:
        self.problem = redact(problem)
        self._put(EmptyState("file-x", "Nothing to show", self.problem))

    def _put(self, view: QWidget | None) -> None:
        self._slow.stop()
        self._reveal.hide()
        if old := self.view:
            if isinstance(old, MediaView):
                old.stop()
            old.hide()
            old.deleteLater()
        self.view = view
        if view:
            self._body.addWidget(view)
            # The layout would show it later. A window that is activated meanwhile takes the focus from a hidden view.
            view.show()
            view.setFocus()

    def _save_snapshot(self, image: QImage) -> None:
        self._save(f"{Path((self.media or {})['file']).stem}.png", partial(save_png, image))

    def _save(self, name: str, write: Callable[[Path], None]) -> None:
        def chosen(path: str) -> None:
            self._background.run(partial(write, Path(path)), lambda _: self._toast.say(f"Saved {path}"))

        choose_file(self, "Save as", chosen, save_as=name)


def open_held(parent: QWidget, title: str, value: HeldValue, first: int) -> ValueWindow:
    def fetch() -> results.ResultPages:
        return replace(results.of_value(value.api, value.handle, value.path), first=first)

    return ValueWindow(parent, title, ProfileValues(value.api, fetch))


def open_file(path: Path, kind: str) -> ValueWindow:
    return ValueWindow(None, "", OwnFolder(path, kind))
