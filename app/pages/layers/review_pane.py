"""The review of a candidate: the list of its files, and the diff, the conflicts or an editor for the chosen one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QComboBox, QMenu

from app.common.text_views import new_editor, new_three_way_pane
from app.editing.files_pane import FilesPane, item_of
from app.pages.layers.model import LayersModel
from app.text.words import count
from engine.api.layers import changes, survey
from engine.api.layers.changes import MAX_FILE_BYTES, Take
from engine.api.layers.survey import SKILL_FILE, CandidateFile, CandidateFiles, CandidateOverview, ReviewedConflict
from engine.api.own_files import read_bytes
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.dialogs import choose_file, confirm
from widgets.merge import ConflictSides
from widgets.notices import Banners
from widgets.parts import button, named
from widgets.theme import Space

_TAKES: dict[str, Take] = {"yours": "local", "theirs": "source", "both": "both", "edit": "replacement", "undo": "undo"}
_TAKEN: dict[str, str] = {**{take: word for word, take in _TAKES.items()}, "delete": "edit", "": ""}
_DECIDED = {"local": "Took yours", "source": "Took theirs", "delete": "Deleted by you", "replacement": "Replaced"}
_Choices = dict[str, Callable[[], object]]


class ReviewPane(FilesPane):
    def __init__(self, model: LayersModel) -> None:
        super().__init__("layers-review")
        self._model = model
        self.review: CandidateOverview | None = None
        self.is_current_tab = True
        self._files = CandidateFiles([], [], [], [])
        self._fetched: dict[str, CandidateFile] = {}
        """The files of this revision that have been opened, by path."""
        self._in_three_way = ("", "")
        self._against_theirs = False
        self.banners = Banners()
        self.three_way = new_three_way_pane()
        self.three_way.decided.connect(self._decide)
        self.editor = new_editor("The file's new text")
        self.faces.addWidget(self.three_way)
        self.faces.addWidget(self.editor)
        self.view = named("View", QComboBox())
        self.view.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.view.activated.connect(self._view_chosen)
        self._menu = QMenu(self)
        self.whole = button("Whole file", role="quiet", icon="caret-down")
        self.whole.setMenu(self._menu)
        self._cancel, self._use_text = button("Cancel", self._redraw), button("Use this text", self._apply, "primary")
        for control in (self.view, self.whole, self._cancel, self._use_text):
            self.bar.addWidget(control)
        self.bar.setSpacing(Space.S)
        self.body.insertWidget(1, self.banners)

    @property
    def reviewing(self) -> CandidateOverview | None:
        """The revision that is on the screen."""
        return self.review if self.is_current_tab else None

    @property
    def outdated(self) -> bool:
        """Whether the candidate on the screen differs from the one in the store."""
        stored = self._model.detail.review if self._model.detail else None
        return bool(self.reviewing and stored and stored.review_hash != self.reviewing.review_hash)

    @property
    def dirty(self) -> bool:
        if self.review is None:
            return False
        face = self.faces.currentWidget()
        if face is self.editor:
            return self.editor.text() != self._file.text
        return face is self.three_way and self.three_way.dirty

    @property
    def editing(self) -> bool:
        face = self.faces.currentWidget()
        return face is self.editor or (face is self.three_way and self.three_way.editing)

    @property
    def _file(self) -> CandidateFile:
        return self._fetched[self.path]

    @property
    def _locked(self) -> bool:
        return not self._model.can_change or self.review is None or bool(self.review.stale and not self.editing)

    def show_review(self, review: CandidateOverview, files: CandidateFiles) -> None:
        before, self.review = self.review, review
        is_same = before is not None and before.id == review.id
        if before and is_same and before.revision == review.revision:
            self.update_controls()
            return
        had_conflict = is_same and self._file.conflict
        self._files, self._fetched = files, {file.path: file for file in files.opened}
        self._against_theirs = is_same and self._against_theirs
        stays = is_same and self.path in self._fetched
        if not stays or (had_conflict and not self._file.conflict and review.files_in_conflict):
            self.path = files.opened[0].path
        self._redraw()

    def leave(self, then: Callable[[], object]) -> None:
        """Go on at once, or after the user agrees to drop what they typed."""

        def drop() -> None:
            if self.review and self.editing:
                self._redraw()
            then()

        if self.dirty:
            text = f"What you typed in {self.path} has not been used."
            confirm(self, "Drop your text?", text, "Drop it", drop, danger=True)
        else:
            drop()

    def choose(self, path: str) -> None:
        self.list.select(self.path)
        self.leave(partial(self._open, path))

    def take_focus(self) -> None:
        """Focuses where the keys for the next conflict, or the next change, work."""
        face = self.faces.currentWidget()
        (face if face in (self.three_way, self.diff) else self.list.view).setFocus()

    def event(self, event: QEvent) -> bool:
        if event.type() in KEY_EVENTS and self.faces.currentWidget() is self.editor:
            keys: Keys = {"Ctrl+Return": self._use_text.click, "Esc": partial(self.leave, self.take_focus)}
            if take_key(event, keys):
                return True
        return super().event(event)

    def update_controls(self) -> None:
        in_editor = self.faces.currentWidget() is self.editor
        self.three_way.set_locked(self._locked)
        for control in (self.banners, self.whole, self._use_text):
            control.setEnabled(not self._locked)
        self.whole.setVisible(not in_editor)
        self.view.setVisible(not in_editor and self.view.count() > 1)
        self._cancel.setVisible(in_editor)
        self._use_text.setVisible(in_editor)

    def _open(self, path: str) -> None:
        """The file on show stays until the next has arrived, so that a decision is always about what is seen."""
        review = self.review
        assert review

        def arrived(file: CandidateFile) -> None:
            if self.review and self.review.review_hash == review.review_hash:
                self._fetched[path] = file
                if self.list.current == path:
                    self.leave(partial(self._show_file, path))

        self.list.select(path)
        if path in self._fetched:
            self._show_file(path)
        else:
            fetch = partial(survey.candidate_file, self._model.api.revealing(), review.id, review.revision, path)
            self._model.worker.run(fetch, arrived, key="file")

    def _redraw(self, view: str = "") -> None:
        files = self._files.against_theirs if self._against_theirs else self._files.against_yours
        progress = {each.path: each for each in self._files.progress}
        marks = {}
        for file in files:
            if (made := progress.get(file.path)) and made.open_conflicts:
                marks[file.path] = item_of(file, count(made.open_conflicts, "conflict"), "warning")
            elif made:
                marks[file.path] = item_of(file, _DECIDED.get(made.decided, "Resolved"), "done")
        listed = self.list_files(files, marks)
        self._show_file(self.path if self.path in listed else self._files.opened[0].path, view)

    def _show_file(self, path: str, view: str = "") -> None:
        """`view` is conflicts, yours or theirs. Without one, open conflicts come first."""
        assert self.review
        self.path = self._model.open_path = path
        file = self._file
        self.list.select(path)
        self.name.setText(path)
        self.view.clear()
        if file.conflict or file.pieces:
            self.view.addItem("Conflicts", "conflicts")
        self.view.addItem("Against yours", "yours")
        if self.review.kind in ("refresh", "move"):
            self.view.addItem("Against theirs", "theirs")
        view = view or ("conflicts" if file.conflict else "theirs" if self._against_theirs else "yours")
        self.view.setCurrentIndex(self.view.findData(view))
        if view == "theirs":
            self.show_diff(file.against_theirs, "The original now", self.review.name)
        elif view == "yours":
            self.show_diff(file.against_yours, self.review.yours_title, self.review.name)
        elif file.rivals:
            self.show_diff(file.rivals.texts, file.rivals.old_title, file.rivals.new_title)
        else:
            self._show_conflicts()
        self._offer_choices()
        self.update_controls()

    def _offer_choices(self) -> None:
        """All in the menu, and for a conflict over the whole file, the likely ones in a banner."""
        file, choices = self._file, self._choices()
        self._menu.clear()
        for title, act in choices.items():
            self._menu.addAction(title, partial(self.leave, act))
        self.banners.dismiss("conflict")
        if not file.rivals:
            return
        if file.conflict == "collision":
            likely = {"Delete it": "Delete yours" if file.in_yours else "Delete theirs"}
        else:
            likely = {"Take yours": "Take yours", "Take theirs": "Take theirs"}
            if file.conflict == "delete_modify":
                likely["Delete it"] = "Delete it"
        quick = {caption: choices[title] for title, caption in likely.items() if title in choices}
        self.banners.post("conflict", file.rivals.explanation, "warn", quick, closable=False)

    def _choices(self) -> _Choices:
        assert self.review
        file, has_sides = self._file, self.review.kind != "derive"
        choices: _Choices = {}
        if has_sides and file.in_yours:
            choices["Take yours"] = partial(self._resolve, "local")
        if has_sides and file.in_theirs:
            choices["Take theirs"] = partial(self._resolve, "source")
        if file.text is not None:
            choices["Edit it"] = self._edit
        choices["Replace it with a file…"] = partial(choose_file, self, f"Replace {file.path}", self._replace)
        if file.path != SKILL_FILE:
            choices["Delete it"] = partial(self._resolve, "delete")
        if file.has_decisions:
            choices["Undo my decisions"] = partial(self._resolve, "undo")
        return choices

    def _show_conflicts(self) -> None:
        assert self.review
        pieces = [piece if isinstance(piece, str) else _sides_of(piece) for piece in self._file.pieces]
        shown = (self.review.id, self.path)
        self.note.setText(self._file.against_yours.note)
        self.faces.setCurrentWidget(self.three_way)
        self.three_way.show_file(self.path, pieces, keep_place=shown == self._in_three_way)
        self._in_three_way = shown

    def _view_chosen(self) -> None:
        view = self.view.currentData()

        def show() -> None:
            self._against_theirs = view == "theirs"
            self._redraw(view)

        self.leave(show)

    def _edit(self) -> None:
        self.editor.set_text(self._file.text or "", self.path)
        self.faces.setCurrentWidget(self.editor)
        self.update_controls()
        self.editor.setFocus()

    def _apply(self) -> None:
        self._resolve("replacement", self.editor.text().encode)

    def _replace(self, location: str) -> None:
        self._resolve("replacement", partial(read_bytes, Path(location), MAX_FILE_BYTES))

    def _decide(self, index: int, take: str, text: str) -> None:
        self._resolve(_TAKES[take], text.encode, index + 1)

    def _resolve(self, take: Take, content: Callable[[], bytes] = bytes, conflict: int | None = None) -> None:
        assert self.review
        api, review, path = self._model.api.revealing(), self.review, self.path
        self._model.change(
            lambda: changes.resolve(api, review.id, review.revision, path, take, content(), conflict),
            lambda _: self.take_focus(),
        )


def _sides_of(conflict: ReviewedConflict) -> ConflictSides:
    return ConflictSides(conflict.base, conflict.yours, conflict.theirs, _TAKEN[conflict.take], conflict.result)
