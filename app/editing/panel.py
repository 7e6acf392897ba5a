"""The edit panel: it shows a text, edits it under guard, and lists its history; in a pane or inside a card."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QFrame, QStackedWidget

from app.common.background import Background
from app.common.text_views import new_diff_pane, new_editor
from app.common.unsaved import UnsavedCopy, UnsavedWork
from app.editing.choices import ChoiceList
from app.editing.footer import Footer
from app.editing.history import HistoryView
from app.editing.placing import show_whole
from app.editing.target import EditTarget
from app.shell.page import Page
from engine.api import texts
from engine.api.texts import BadSyntax, ChangedOnDisk, TextVersion
from engine.errors import explain
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.code.languages import prepare_colouring
from widgets.dialogs import confirm
from widgets.diff import DiffPane
from widgets.notices import Banners
from widgets.parts import column, set_role
from widgets.theme import Space

if TYPE_CHECKING:
    from app.editing.ask_box import AskBox
    from widgets.canvas import Canvas

Mode = Literal["view", "edit", "conflict", "history"]
_CARD_WIDTH, _CARD_HEIGHTS, _CARD_MARGIN = 720, (260, 440), 64
_CARD_HEADER, _SHORT_HEIGHT, _LIST_FIELD_HEIGHT = 64, 170, 44


class EditPanel(QFrame):
    saved = Signal()
    closed = Signal()

    def __init__(self, page: Page, target: EditTarget) -> None:
        super().__init__()
        self.setAccessibleName(target.title)
        self._page, self.target = page, target
        self.mode: Mode = "view"
        self._base: str | None = None
        """The stored text that the editor's started from. None until it has been read."""
        self._on_disk = ""
        self._replaced: str | None = None
        """What the last save replaced, until something else changes the text."""
        self._just_saved = False
        self._writing = self._edit_when_read = False
        self._line_when_read = 0
        self._card: tuple[Canvas, str] | None = None
        self._ask_box: AskBox | None = None
        self.banners = Banners()
        self._background = Background(self, self._complain, threads=1)
        self.editor = new_editor(target.title, read_only=True)
        self.choices = ChoiceList(self.editor, self._complain)
        self.choices.picking.connect(self.edit)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.editor)
        self._footer = Footer(
            dict.fromkeys(("back", "resume"), self.escape)
            | dict.fromkeys(("cancel", "discard"), self.cancel)
            | {"ask": self.ask_agent, "history": self.show_history, "edit": self.edit, "revert": self.revert}
            | {"save": self.save, "overwrite": lambda: self._write(self._on_disk), "close": self.fold}
            | {"undo": self.undo_save}
        )
        self.note = self._footer.note
        self._layout = column(self.banners, self.choices, self._stack, self._footer, spacing=0, margins=(1, Space.XS))
        self._layout.setStretchFactor(self.choices, 1)
        self._layout.setStretchFactor(self._stack, 1)
        self.setLayout(self._layout)
        self.setFocusProxy(self.editor)
        # In a card it is no descendant of the window.
        self.destroyed.connect(UnsavedWork(page, self._unsaved_copy).deleteLater)
        self._refresh()
        self.reload()

    @property
    def locked(self) -> str:
        if self._page.read_only:
            return "This profile is open read-only."
        return self.target.locked or ("" if self.target.write else "Read-only.")

    @property
    def dirty(self) -> bool:
        return self.mode in ("edit", "conflict") and self.editor.text() != self._base

    @cached_property
    def diff(self) -> DiffPane:
        return new_diff_pane()

    @cached_property
    def history(self) -> HistoryView:
        view = HistoryView()
        view.chosen.connect(self._refresh)
        return view

    def open_in(self, canvas: "Canvas", card_id: str) -> None:
        self._card = (canvas, card_id)
        self._fill(canvas)
        self.setProperty("role", "inset")
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self._refresh()
        canvas.expand(card_id, self)
        show_whole(canvas, card_id)
        canvas.viewport().installEventFilter(self)
        canvas.setFocus()
        self.setFocus()

    def retarget(self, target: EditTarget) -> None:
        """The same text, as the page now knows it. An open edit stays."""
        self.target = target
        if self._ask_box:
            self._ask_box.subject = target.subject
        self._refresh()
        self.reload()

    def reload(self) -> None:
        target = self.target

        def read() -> str:
            text = target.read()
            prepare_colouring(target.filename, text)
            return text

        self._background.run(read, self._take, self._unreadable, key="read")
        if self.mode == "history":
            self.show_history()

    def edit(self) -> None:
        self._edit_when_read = self._base is None
        if self.mode == "view" and self._base is not None and not self.locked:
            self.banners.dismiss("cancelled")
            self._enter("edit")

    def edit_at(self, line: int) -> None:
        self._line_when_read = line if self._base is None else 0
        self.edit()
        if self._base is not None:
            self.editor.go_to_line(line)
            self.editor.setFocus()

    def save(self) -> None:
        if self.mode != "edit" or self._base is None:
            return
        if self.dirty:
            self._write(self._base)
        else:
            self.cancel()

    def save_and(self, then: Callable[[], object]) -> None:
        """Calls `then` once the edit is stored, and never if it is refused or meets a change on disk."""
        if not self.dirty:
            then()
        elif self.mode == "edit" and self._base is not None:
            self._write(self._base, then)
        else:
            self.banners.post("error", "Choose which text to keep first.")

    def cancel(self) -> None:
        if self._writing:
            return
        if self.dirty:
            typed, base = self.editor.text(), self._base
            self.banners.post(
                "cancelled", "Not saved.", "accent", {"Bring my edit back": lambda: self._resume(typed, base)}
            )
        self.banners.dismiss("error", "changed")
        self._show(self._on_disk)
        self._enter("view")

    def escape(self) -> None:
        {
            "view": self.fold,
            "edit": self.cancel,
            "conflict": lambda: self._enter("edit"),
            "history": lambda: self._enter("view"),
        }[self.mode]()

    def leave(self, then: Callable[[], object]) -> None:
        """Call `then` at once, or when the user has agreed to lose what was typed."""
        if not self.dirty:
            then()
            return

        def discard() -> None:
            self.cancel()
            then()

        text = f"Your changes to {self.target.title} are not saved."
        confirm(self._page, "Discard your changes?", text, "Discard", discard, danger=True)

    def fold(self) -> None:
        if self._card:
            canvas, card_id = self._card
            self._card = None
            canvas.viewport().removeEventFilter(self)
            if card_id in canvas.board.cards:
                canvas.expand(card_id, None)
            self.closed.emit()

    def show_history(self) -> None:
        whole = self.target.whole or self.target

        def show(found: tuple[list[TextVersion], str]) -> None:
            if self.mode in ("view", "history"):
                self.history.show_versions(*found, whole.filename)
            if self.mode == "view":
                self._enter("history")

        if history := whole.history:
            self._background.run(lambda: (history(), whole.read()), show, key="history")

    def revert(self) -> None:
        if version := self.history.version:
            self._put_back(self.target.whole or self.target, self.history.current, version.content)

    def undo_save(self) -> None:
        if self._replaced is not None:
            self._put_back(self.target, self._on_disk, self._replaced)

    def _put_back(self, target: EditTarget, current: str, earlier: str) -> None:
        def done() -> None:
            self._replaced = None
            self._enter("view")
            self._page.shell.toast("Reverted. The text it replaced is in History.")

        def failed(error: Exception) -> None:
            self._background.report(error)
            self.reload()

        if write := target.write:
            self._store(lambda: write(current, earlier), done, failed)

    def ask_agent(self) -> None:
        from app.editing.ask_box import AskBox

        if self._ask_box is None:
            box = self._ask_box = AskBox(self._page.shell, self.target.subject, self.editor.text)
            box.closed.connect(self._close_ask_box)
            self._layout.insertWidget(self._layout.count() - 1, box)
            box.show()
        self._ask_box.setFocus()

    def event(self, event: QEvent) -> bool:
        return (event.type() in KEY_EVENTS and take_key(event, self._keys())) or super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self._card:
            canvas, card_id = self._card
            self._fill(canvas)
            if (item := canvas.board.cards.get(card_id)) and item.panel:
                # The proxy would take the new size only in a later turn.
                item.panel.setMinimumSize(self.size())
                item.panel.setMaximumSize(self.size())
                item.panel.resize(self.size())
                item.set_card(item.card)
        return False

    def _fill(self, canvas: "Canvas") -> None:
        room, (least, most) = canvas.viewport().size(), _CARD_HEIGHTS
        spare = room.height() - _CARD_HEADER - _CARD_MARGIN
        height = _SHORT_HEIGHT if self.target.short else max(least, min(most, spare))
        self.setFixedSize(max(440, min(_CARD_WIDTH, room.width() - _CARD_MARGIN)), height)

    def _keys(self) -> Keys:
        if self.mode == "view":
            starting = {"Return": self.edit, "F2": self.edit} if self.focusWidget() is self.editor.area else {}
            return starting | ({"Esc": self.fold} if self._card else {})
        return {"Esc": self.escape, "Ctrl+Return": self.save, "Ctrl+S": self.save}

    def _take(self, text: str) -> None:
        self.banners.dismiss("read")
        moved, self._on_disk = text != self._on_disk, text
        if self._writing:
            return
        # What is read back after a save may be a tidied form of what was typed.
        if moved and not self._just_saved:
            self._replaced = None
        self._just_saved = False
        if text == self._base or (self.dirty and text == self.editor.text()):
            self._base = text
            self.banners.dismiss("changed")
            if self.mode == "conflict":
                self._enter("edit")
        elif not self.dirty:
            self._show(text)
        elif moved and self.mode == "conflict":
            self._compare()
        elif moved:
            self.banners.post("changed", "This changed on disk while you edit.", "warn", {"Compare": self._compare})
        self._refresh()
        if self._line_when_read:
            self.edit_at(self._line_when_read)
        elif self._edit_when_read:
            self.edit()

    def _unsaved_copy(self) -> UnsavedCopy | None:
        return UnsavedCopy(self.target.title, ".txt", self.editor.text()) if self.dirty else None

    def _complain(self, message: str) -> None:
        self.banners.post("error", message)

    def _unreadable(self, error: Exception) -> None:
        self.banners.post("read", explain(error), closable=False)

    def _show(self, text: str) -> None:
        self.editor.set_text(text, self.target.filename, self.target.first_line, keep_place=self._base is not None)
        self._base = text

    def _resume(self, typed: str, base: str | None) -> None:
        self._enter("edit")
        self.editor.set_text(typed, self.target.filename, self.target.first_line, keep_place=True)
        self._base = base

    def _write(self, expected: str, then: Callable[[], object] = lambda: None, check: bool = True) -> None:
        write, text = self.target.write if check else self.target.write_unchecked, self.editor.text()

        def done() -> None:
            self._base = self._on_disk = text
            self._replaced, self._just_saved = expected, True
            # Whatever was typed while it was being written is still to be saved.
            self._enter("edit" if self.dirty else "view")
            self._page.shell.toast(f"Saved {self.target.title}.")
            then()

        def failed(error: Exception) -> None:
            if isinstance(error, ChangedOnDisk):
                self._on_disk = error.current
                self._compare()
            elif isinstance(error, BadSyntax) and self.target.write_unchecked:
                anyway = partial(self._write, expected, then, check=False)
                self.banners.post("error", explain(error), "bad", {"Save anyway": anyway})
                self.edit_at(error.line)
            else:
                self._background.report(error)

        if write:
            self._store(partial(write, expected, text), done, failed)

    def _store(
        self, write: Callable[[], object], done: Callable[[], None], failed: Callable[[Exception], None]
    ) -> None:
        if self._writing or self.locked:
            return

        def finish(error: Exception | None) -> None:
            self._writing = False
            self._refresh()
            if error:
                failed(error)
            else:
                self.banners.dismiss("changed")
                done()
                self.reload()
                self.saved.emit()

        self._writing = True
        self.banners.dismiss("error")
        self._refresh()
        self._background.run(write, lambda _: finish(None), finish)

    def _compare(self) -> None:
        self.diff.show_texts(self._on_disk, self.editor.text(), self.target.filename, "On disk now", "Yours")
        self._warn_of_conflict({})
        self._enter("conflict")

        def offer(merged: str | None) -> None:
            if merged is not None and self.banners.text("changed"):
                self._warn_of_conflict({"Combine both": self._combine})

        self._with_combined(offer)

    def _warn_of_conflict(self, choices: dict[str, Callable[[], object]]) -> None:
        self.banners.post("changed", "This changed on disk, so nothing was written.", "warn", choices, closable=False)

    def _combine(self) -> None:
        """Combines again, since more may have been typed since it was offered."""

        def take(merged: str | None) -> None:
            if merged is None:
                self._compare()
            else:
                self._resume(merged, self._on_disk)

        self._with_combined(take)

    def _with_combined(self, then: Callable[[str | None], None]) -> None:
        """Gives `then` the edit combined with the change on disk, or None if they clash."""
        base, typed, on_disk = self._base or "", self.editor.text(), self._on_disk

        def done(merged: str | None) -> None:
            if (typed, on_disk) == (self.editor.text(), self._on_disk):
                then(merged)
            elif self.dirty:
                self._with_combined(then)

        work = partial(texts.combine, self._page.api.revealing(), base, typed, on_disk)
        self._background.run(work, done, key="combine")

    def _enter(self, mode: Mode) -> None:
        self.mode, focused = mode, self.focusWidget() or self
        shown = self.diff if mode == "conflict" else self.history if mode == "history" else self.editor
        self._stack.addWidget(shown)
        self._stack.setCurrentWidget(shown)
        self.editor.set_read_only(mode != "edit")
        (focused if mode == "edit" and self.choices.isAncestorOf(focused) else shown).setFocus()
        self._refresh()

    def _refresh(self) -> None:
        target, mode = self.target, self.mode
        offered: dict[str, object] = {
            "ask": target.subject and not self._page.read_only,
            "history": (target.whole or target).history,
            "close": self._card,
            "edit": not self.locked,
            "revert": not self.locked,
            # A part of a file may no longer span what it replaced, so it goes back through History.
            "undo": self._replaced is not None and not (self._just_saved or target.whole),
        }
        without = [name for name, there in offered.items() if not there]
        disabled = ["ask", "edit"] if self._base is None else []
        if mode == "history" and not self.history.revertible:
            disabled.append("revert")
        self._footer.show_mode(mode, without, disabled, self._writing)
        whole = f"Versions of all of {target.whole.title}. " if target.whole and mode == "history" else ""
        note = "" if mode == "view" or (target.choices and mode != "edit") else whole + target.note
        self.note.setText("Saving…" if self._writing else self.locked or note)
        listing = bool(target.choices) and mode in ("view", "edit")
        self.choices.setVisible(listing)
        self.choices.offer(target.choices, bool(self.locked) or self._base is None)
        # A list has no indent, and Tab must reach its boxes.
        self.editor.area.setTabChangesFocus(listing or mode != "edit")
        set_role(self.editor.area, "role", "inset" if listing else "plain")
        self._stack.setMaximumHeight(_LIST_FIELD_HEIGHT if listing else self.maximumHeight())

    def _close_ask_box(self) -> None:
        if self._ask_box:
            (self._stack.currentWidget() or self).setFocus()
            self._ask_box.hide()
            self._ask_box.deleteLater()
            self._ask_box = None
