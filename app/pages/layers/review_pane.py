"""Reviewing a candidate: its whole tree, its conflicts, and Publish."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton

from app.common.text_views import new_editor, new_three_way_pane
from app.pages.layers.files_pane import FilesPane, item_of
from app.text.words import count
from engine.home.skills.model import SKILL_FILE
from engine.layers.candidates import Take
from engine.layers.review import CandidateReview
from engine.layers.text_merge import TextConflict
from engine.layers.trees import MAX_FILE_BYTES
from engine.storage.files import read_bytes
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.dialogs import choose_file, confirm
from widgets.merge import ConflictSides
from widgets.notices import Banners
from widgets.parts import button, named, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.layers.page import LayersPage

_TAKES: dict[str, Take] = {"yours": "local", "theirs": "source", "both": "both", "edit": "replacement", "undo": "undo"}
_TAKEN = {take: word for word, take in _TAKES.items()} | {"delete": "edit"}
_DECIDED = {"local": "Took yours", "source": "Took theirs", "delete": "Deleted by you", "replacement": "Replaced"}


class ReviewPane(FilesPane):
    def __init__(self, page: "LayersPage") -> None:
        super().__init__("layers-review")
        self._page = page
        self.review: CandidateReview | None = None
        self._in_three_way = ("", "")
        self.banners = Banners()
        self.three_way = new_three_way_pane()
        self.three_way.decided.connect(self._decide)
        self.editor = new_editor("The file's new text")
        self.faces.addWidget(self.three_way)
        self.faces.addWidget(self.editor)
        self.view = named("View", QComboBox())
        self.view.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.view.activated.connect(self._view_chosen)
        self._against_theirs, self._asked_for = False, ""
        self._menu = QMenu(self)
        self.whole = button("Whole file", role="quiet", icon="caret-down")
        self.whole.setMenu(self._menu)
        self._finishers = (button("Cancel", self._redraw), button("Use this text", self._apply, "primary"))
        for control in (self.view, self.whole, *self._finishers):
            self.bar.addWidget(control)
        self.bar.setSpacing(Space.S)
        self.body.insertLayout(1, row(self.banners))

    @property
    def dirty(self) -> bool:
        face = self.faces.currentWidget()
        return (
            self.three_way.dirty if face is self.three_way else face is self.editor and self.editor.text() != self._text
        )

    @property
    def editing(self) -> bool:
        face = self.faces.currentWidget()
        return face is self.editor or (face is self.three_way and self.three_way.editing)

    @property
    def _text(self) -> str | None:
        file = self.files[self.path].new
        return file.text if file else ""

    @property
    def _locked(self) -> bool:
        return not self._page.can_change or self.review is None or bool(self.review.stale and not self.editing)

    def show_review(self, review: CandidateReview) -> None:
        before, self.review = self.review, review
        candidate = review.candidate
        if before is None or before.candidate.id != candidate.id:
            self.path, self._against_theirs = "", False
        elif before.candidate.revision == candidate.revision:
            self.update_controls()
            return
        elif self.path in before.candidate.conflicts and self.path not in candidate.conflicts:
            self.path = next(iter(candidate.conflicts), self.path)
        self.path = self.path or next(iter(candidate.conflicts), "")
        self._redraw()

    def leave(self, then: Callable[[], object]) -> None:
        """Go on at once, or after the user agrees to drop what they typed."""

        def drop() -> None:
            if self.editing:
                self._redraw()
            then()

        if self.dirty:
            text = f"What you typed in {self.path} has not been used."
            confirm(self, "Drop your text?", text, "Drop it", drop, danger=True)
        else:
            drop()

    def choose(self, path: str) -> None:
        self.list.select(self.path)
        self.leave(partial(self.show_file, path))

    def take_focus(self) -> None:
        """Where the keys for the next conflict, or the next change, work."""
        face = self.faces.currentWidget()
        (face if face in (self.three_way, self.diff) else self.list.view).setFocus()

    def event(self, event: QEvent) -> bool:
        if event.type() in KEY_EVENTS and self.faces.currentWidget() is self.editor:
            keys: Keys = {"Ctrl+Return": self._finishers[1].click, "Esc": partial(self.leave, self.take_focus)}
            if take_key(event, keys):
                return True
        return super().event(event)

    def update_controls(self) -> None:
        in_editor = self.faces.currentWidget() is self.editor
        self.three_way.set_locked(self._locked)
        for control in (*self.banners.findChildren(QPushButton), self.whole, self._finishers[1]):
            control.setEnabled(not self._locked)
        self.whole.setVisible(not in_editor)
        self.view.setVisible(not in_editor and self.view.count() > 1)
        for finisher in self._finishers:
            finisher.setVisible(in_editor)

    def _redraw(self) -> None:
        assert self.review
        review, candidate = self.review, self.review.candidate
        files = review.files(review.sides.theirs if self._against_theirs else None)
        marks = {}
        for file in files:
            if file.path in candidate.conflicts:
                marks[file.path] = item_of(file, count(candidate.open_conflicts(file.path), "conflict"), "warning")
            elif file.path in candidate.decided or candidate.choices.get(file.path):
                marks[file.path] = item_of(file, _DECIDED.get(candidate.decided.get(file.path, ""), "Resolved"), "done")
        yours = {"derive": review.layer.source_name, "move": f"{review.layer.source_name}, edited"}
        old = "The source now" if self._against_theirs else yours.get(candidate.kind, review.layer.preferred)
        self.show_files(files, old, candidate.name, marks)

    def show_content(self) -> None:
        assert self.review
        candidate, path = self.review.candidate, self.path
        kind = candidate.conflicts.get(path)
        self.view.clear()
        if kind or (path in candidate.clashes and path not in candidate.decided):
            self.view.addItem("Conflicts", "conflicts")
        self.view.addItem("Against yours", "yours")
        if candidate.kind in ("refresh", "move"):
            self.view.addItem("Against theirs", "theirs")
        view = self._asked_for or ("conflicts" if kind else "theirs" if self._against_theirs else "yours")
        self.view.setCurrentIndex(self.view.findData(view))
        if view != "conflicts":
            super().show_content()
        elif kind in (None, "text", "add_add"):
            self._show_conflicts()
        else:
            self.show_diff(*self.review.at_odds(path))
        choices = self._choices()
        self._menu.clear()
        for title, act in choices.items():
            self._menu.addAction(title, partial(self.leave, act))
        self.banners.dismiss("conflict")
        if kind and kind not in ("text", "add_add"):
            offered = ("Take yours", "Take theirs", "Delete it" * (kind == "delete_modify"))
            quick = {title: choices[title] for title in offered if title in choices}
            if kind == "collision":
                whose = "yours" if path in self.review.sides.yours else "theirs"
                quick = {f"Delete {whose}": partial(self._resolve, "delete")} if path != SKILL_FILE else {}
            self.banners.post("conflict", self.review.explain(path), "warn", quick, closable=False)
        self.update_controls()

    def _choices(self) -> dict[str, Callable[[], object]]:
        assert self.review
        candidate, sides, path = self.review.candidate, self.review.sides, self.path
        choices: dict[str, tuple[bool, Callable[[], object]]] = {
            "Take yours": (path in sides.yours and candidate.kind != "derive", partial(self._resolve, "local")),
            "Take theirs": (path in sides.theirs and candidate.kind != "derive", partial(self._resolve, "source")),
            "Edit it": (self._text is not None, self._edit),
            "Replace it with a file…": (True, partial(choose_file, self, f"Replace {path}", self._replace)),
            "Delete it": (path != SKILL_FILE, partial(self._resolve, "delete")),
            "Undo my decisions": (
                path in candidate.decided or bool(candidate.choices.get(path)),
                partial(self._resolve, "undo"),
            ),
        }
        return {title: act for title, (offered, act) in choices.items() if offered}

    def _show_conflicts(self) -> None:
        assert self.review
        chosen = self.review.candidate.choices.get(self.path, {})

        def conflict(number: int, clash: TextConflict) -> ConflictSides:
            choice = chosen.get(number)
            base, yours, theirs = (side.decode() for side in (clash.base, clash.yours, clash.theirs))
            result = (choice.text if choice else clash.both).decode()
            return ConflictSides(base, yours, theirs, taken=_TAKEN[choice.take] if choice else "", result=result)

        pieces = [
            conflict(index // 2 + 1, piece) if isinstance(piece, TextConflict) else piece.decode()
            for index, piece in enumerate(self.review.pieces(self.path))
        ]
        shown = (self.review.candidate.id, self.path)
        self.note.setText(self.files[self.path].note)
        self.faces.setCurrentWidget(self.three_way)
        self.three_way.show_file(self.path, pieces, keep_place=shown == self._in_three_way)
        self._in_three_way = shown

    def _view_chosen(self) -> None:
        view = self.view.currentData()

        def show() -> None:
            self._against_theirs, self._asked_for = view == "theirs", view
            self._redraw()
            self._asked_for = ""

        self.leave(show)

    def _edit(self) -> None:
        self.editor.set_text(self._text or "", self.path)
        self.faces.setCurrentWidget(self.editor)
        self.update_controls()
        self.editor.setFocus()

    def _apply(self) -> None:
        self._resolve("replacement", self.editor.text().encode)

    def _replace(self, location: str) -> None:
        self._resolve("replacement", partial(read_bytes, Path(location), MAX_FILE_BYTES))

    def _decide(self, index: int, take: str, text: str) -> None:
        self._resolve(_TAKES[take], text.encode, index + 1)

    def _resolve(self, take: Take, content: Callable[[], bytes] = bytes, number: int | None = None) -> None:
        assert self.review
        candidate, path, layers = self.review.candidate, self.path, self._page.layers
        self._page.change(
            lambda: layers.resolve(candidate.id, candidate.revision, path, take, content(), number),
            lambda _: self.take_focus(),
        )
