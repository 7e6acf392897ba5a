"""The base class of the panels in an open card in which some fields of a job or a route are edited."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from app.common.background import Background
from app.editing.placing import show_whole
from app.pipeline.fields import ChangedFields
from app.pipeline.page import PipelinePage
from engine.errors import Conflict
from widgets.canvas import Canvas
from widgets.code.keys import KEY_EVENTS, take_key
from widgets.dialogs import confirm
from widgets.parts import button, column, frame, label, row, scrolled
from widgets.theme import Space

_AROUND_THE_PANEL = 110


class StoredFields(Protocol):
    """What the API's form of a job or a route gives."""

    @property
    def fields(self) -> list[Any]: ...
    @property
    def values(self) -> dict[str, Any]: ...
    @property
    def revision(self) -> str: ...


class FieldsPanel(QFrame):
    saved = Signal()
    closed = Signal()
    noun = ""

    def __init__(
        self, page: PipelinePage, card_id: str, revision: str, first: str, on_saved: Callable[[Any], object]
    ) -> None:
        """`first` is the field that gets the focus. A subclass then calls `hold`."""
        super().__init__()
        self._page, self._card_id, self._revision = page, card_id, revision
        self._first, self._on_saved = first, on_saved
        self._writing = False

    def write(self, changes: dict[str, Any], revision: str) -> object:
        """Save. It runs off the GUI thread, and its result goes to `on_saved`."""
        raise NotImplementedError

    def read_again(self) -> StoredFields:
        """It runs off the GUI thread."""
        raise NotImplementedError

    def hold(self, fields: ChangedFields, room_to_grow: int, width: int = 420) -> None:
        """`room_to_grow` is for a list that gets more entries, or for the folded fields."""
        page, self.fields = self._page, fields
        self.fields.setEnabled(not page.read_only)
        self.fault = label(role="bad", wrap=True)
        self._note = label("This profile is open read-only." if page.read_only else "", "small")
        self._background = Background(self, self._say, threads=1)
        self._save = button("Save", self.save, "primary")
        content = frame(column(self.fields, None, margins=(Space.XS, 0)))
        footer = row(self._note, None, button("Cancel", self.fold), self._save)
        self.setLayout(column(scrolled(content), self.fault, footer, margins=Space.XS))
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self.fields.edited.connect(lambda: self._say(""))
        self._say("")
        # With no wrapped text in it, a form has no height for a width.
        needed = fields.heightForWidth(width - Space.XL) if fields.hasHeightForWidth() else fields.sizeHint().height()
        wanted = needed + 90 + room_to_grow
        self.setFixedSize(width, min(wanted, max(200, page.canvas.height() - _AROUND_THE_PANEL)))

    @property
    def dirty(self) -> bool:
        return bool(self.fields.changes())

    def open_in(self, canvas: Canvas, card_id: str) -> None:
        canvas.expand(card_id, self)
        show_whole(canvas, card_id)
        canvas.setFocus()
        self.setFocus()
        self.fields.focus(self._first)

    def leave(self, then: Callable[[], object]) -> None:
        if self.dirty and not self._writing:
            confirm(self._page, "Discard your changes?", "They are not saved.", "Discard", then, danger=True)
        else:
            then()

    def fold(self) -> None:
        if self._page.panel is self:
            self._page.canvas.expand(self._card_id, None)
            self.closed.emit()

    def save(self) -> None:
        if self._save.isEnabled():
            self._writing = True
            self._save.setEnabled(False)
            self._note.setText("Saving…")
            write = partial(self.write, self.fields.changes(), self._revision)
            # On the page's threads: the outcome must be told even if the card has been left meanwhile.
            self._page.background.run(write, self._saved, self._not_saved)

    def event(self, event: QEvent) -> bool:
        if event.type() in KEY_EVENTS:
            typing = {"Return": self.save} if isinstance(self.focusWidget(), QLineEdit) else {}
            if take_key(event, {"Esc": partial(self.leave, self.fold), "Ctrl+Return": self.save, **typing}):
                return True
        return super().event(event)

    def place_of(self, editor: QWidget) -> tuple[QWidget, QPoint]:
        canvas, below = self._page.canvas, editor.mapTo(self, QPoint(0, editor.height() + Space.XS))
        proxy = self.graphicsProxyWidget()
        assert proxy
        return canvas, canvas.mapFromScene(proxy.mapToScene(QPointF(below)))

    def _saved(self, result: object) -> None:
        self.fold()
        self._on_saved(result)

    def _not_saved(self, error: Exception) -> None:
        if self._page.panel is not self:
            self._page.background.report(error)
            return
        self._writing = False
        self._note.clear()
        if isinstance(error, Conflict):
            self._background.run(self.read_again, self._changed_meanwhile)
        else:
            self._background.report(error)

    def _changed_meanwhile(self, form: StoredFields) -> None:
        self._revision = form.revision
        theirs = [
            f"{field.title}: {form.values.get(field.name) or 'none'}."
            for field in form.fields
            if self._sets(field.name)
        ]
        self._say(
            " ".join(
                [f"The {self.noun} was changed meanwhile, so nothing was saved.", *theirs, "Save again to go ahead."]
            )
        )

    def _sets(self, name: str) -> bool:
        return name in self.fields.changes()

    def _say(self, fault: str) -> None:
        self.fault.setText(fault[:400])
        self.fault.setVisible(bool(fault))
        self._save.setEnabled(self.dirty and not self._writing)
