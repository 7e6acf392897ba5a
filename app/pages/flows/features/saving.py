"""Saving, and what to do when the file changed elsewhere."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QTimer

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.pages.flows.session import Session
from engine.api import flows
from widgets.canvas import Card
from widgets.parts import button

_HIGHLIGHT_MS = 8000


class Saving(EditorFeature):
    flow_menu = ("flow.save", "flow.revert")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._button = button("Saved", self.commands["flow.save"].trigger)
        editor.main_tools.addWidget(self._button)
        self._highlighted: set[str] = set()
        self._shown_conflict: object = None
        self._watched: Session | None = None
        self._fade = QTimer(self, singleShot=True, interval=_HIGHLIGHT_MS)
        self._fade.timeout.connect(lambda: self._highlight([]))
        editor.session_changed.connect(self._follow)

    @property
    def is_dirty(self) -> bool:
        return self.can_edit and self.session.dirty

    @action("flow.save", "Save", "Ctrl+S", icon="floppy-disk", when="is_dirty")
    def save(self) -> None:
        self.session.save()

    @action("flow.revert", "Discard unsaved changes", icon="arrow-counter-clockwise", when="is_dirty")
    def revert(self) -> None:
        self.page.writer.run(partial(flows.discard_changes, self.api, self.session.flow))
        self.session.replace("Discard changes", self.session.base)

    def refresh(self) -> None:
        session, dirty = self.session, self.commands["flow.save"].isEnabled()
        self._button.setText("Save" if dirty else "Saved")
        self._button.setEnabled(dirty)
        if session.conflict is self._shown_conflict:
            return
        self._shown_conflict = session.conflict
        self.editor.banners.dismiss("clash")
        if session.conflict and session.conflict.stored:
            text = "This flow changed elsewhere while you edited it. The version you don't pick is kept as a copy."
            self.editor.banners.post(
                "clash", text, "warn", {"Keep mine": session.keep_mine, "Take theirs": session.take_theirs}, False
            )
        elif session.conflict:
            self.editor.banners.post(
                "clash", "This flow was deleted elsewhere.", "warn", {"Save it again": session.keep_mine}, False
            )

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        return [replace(card, mark="changed") if card.id in self._highlighted else card for card in cards]

    def _follow(self) -> None:
        if self._watched:
            self._watched.changed_elsewhere.disconnect(self._highlight)
        self._watched, self._shown_conflict, self._highlighted = self.editor.session, None, set()
        if self._watched:
            self._watched.changed_elsewhere.connect(self._highlight)
            self.refresh()

    def _highlight(self, node_ids: list[str]) -> None:
        self._highlighted = set(node_ids)
        self.editor.redraw()
        if node_ids:
            self._fade.start()
            if not self.canvas.visible_area().contains(self.canvas.board.bounds(node_ids)):
                self.canvas.fit()
