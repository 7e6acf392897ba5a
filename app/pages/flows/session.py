"""One open flow: its edits, its undo history, its draft, and how it compares with the stored file."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack
from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.common.unsaved import UnsavedCopy, UnsavedWork
from app.runs.live_run import LiveRun
from engine.api import Api, flows
from engine.api.flows import Draft, FlowDocument, StaleRevision
from engine.errors import ClewError, Conflict, explain
from engine.flow.catalog import NodeCatalog
from engine.flow.document import flow_to_bytes
from engine.flow.merge import merge_flows
from engine.flow.model import Flow
from engine.flow.operations import Applied, Op, apply_ops

_TYPING_PAUSE_S = 1.5
_DRAFT_DELAY_MS = 400


class _Series(Struct, frozen=True):
    """Edits that follow one another in one field."""

    name: str
    start: Flow
    latest: Flow


class _Edit(QUndoCommand):
    def __init__(self, session: "Session", title: str, after: Flow, series: str) -> None:
        super().__init__(title)
        self._session, self._before, self._after = session, session.flow, after
        self._series, self._at = series, time.monotonic()

    def redo(self) -> None:
        self._session.show(self._after)

    def undo(self) -> None:
        self._session.show(self._before)

    def id(self) -> int:
        return 1 if self._series else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        """Typing in one field without a pause is one step."""
        if not isinstance(other, _Edit) or other._series != self._series or other._at - self._at > _TYPING_PAUSE_S:
            return False
        self._after, self._at = other._after, other._at
        return True


class Session(QObject):
    changed = Signal()
    save_state_changed = Signal()
    """It was saved, or a conflict began or ended."""
    changed_elsewhere = Signal(object)
    """Another process' edit was taken in. Gives the ids of the nodes that it added or changed."""

    def __init__(
        self, parent: QWidget, api: Api, catalog: NodeCatalog, writer: Background, stored: Flow, draft: Draft | None
    ) -> None:
        """`writer` has one thread, so reads and writes of the file keep their order."""
        super().__init__(parent)
        # The flow is edited and saved again, so it must not come masked.
        self._api = api.revealing()
        self._catalog = catalog
        self._writer = writer
        self.base = draft.base if draft else stored
        """The stored flow that the edits started from."""
        self.flow = draft.flow if draft else stored
        self.graph = catalog.graph(self.flow)
        self.conflict: StaleRevision | None = None
        self.history = QUndoStack(self, undoLimit=500)
        self.run = LiveRun(parent, api, stored.id, writer.report)
        self._series = _Series("", self.flow, self.flow)
        self._saving = self._save_again = self._draft_failed = False
        self._after_save: list[Callable[[], object]] = []
        self._draft_timer = QTimer(self, singleShot=True, interval=_DRAFT_DELAY_MS)
        self._draft_timer.timeout.connect(self.keep_draft)
        UnsavedWork(self, self._unsaved_copy, self.flush)
        self._take_in(stored)

    @property
    def dirty(self) -> bool:
        return not self.flow.same_content(self.base)

    @property
    def at_risk(self) -> bool:
        """Whether its edits are neither saved nor kept as a draft."""
        return self._draft_failed and self.dirty

    def edit(self, title: str, ops: Sequence[Op], series: str = "") -> Applied:
        """Apply operations as an undoable edit.

        Edits of one `series` all start from the flow before its first, so a half-typed {{name}} loses no wire.
        """
        goes_on = series and series == self._series.name and self._series.latest.same_content(self.flow)
        start = self._series.start if goes_on else self.flow
        applied = apply_ops(start, ops, self._catalog)
        self.replace(title, applied.flow, series)
        self._series = _Series(series, start, self.flow)
        return applied

    def replace(self, title: str, flow: Flow, series: str = "") -> None:
        if not flow.same_content(self.flow):
            self.history.push(_Edit(self, title, flow, series))

    def take_edit(self, title: str, start: Flow, edited: Flow) -> None:
        """An edit that the engine made from `start`, as one undoable step. What the user did meanwhile is kept."""
        try:
            self.replace(title, edited if self.flow.same_content(start) else merge_flows(start, edited, self.flow))
        except Conflict:
            raise Conflict("The flow changed meanwhile, in the same places. Try again.") from None

    def use_catalog(self, catalog: NodeCatalog) -> None:
        self._catalog = catalog
        self.recheck()

    def show(self, flow: Flow) -> None:
        self.flow = replace(flow, revision=self.base.revision)
        self.recheck()
        if not self._draft_timer.isActive():
            self._draft_timer.start()

    def recheck(self) -> None:
        self.graph = self._catalog.graph(self.flow)
        self.changed.emit()

    def keep_draft(self) -> None:
        self._draft_timer.stop()
        if self._api.actor.read_only:
            return
        if self.dirty:
            write = partial(flows.keep_draft, self._api, Draft(self.base, self.flow))
        else:
            write = partial(flows.drop_draft, self._api, self.flow.id)
        self._writer.run(write, self._drafted, self._drafted, key=f"draft of {self.flow.id}")

    def _drafted(self, error: Exception | None) -> None:
        self._draft_failed = error is not None
        if error and self.dirty:
            self._writer.report(ClewError(f"Your unsaved changes are only in this window. {explain(error)}"))

    def _unsaved_copy(self) -> UnsavedCopy | None:
        return UnsavedCopy(self.flow.name, ".json", flow_to_bytes(self.flow).decode()) if self.dirty else None

    def flush(self) -> None:
        if self._draft_timer.isActive():
            self.keep_draft()

    def save(self, then: Callable[[], object] | None = None) -> None:
        """Save the flow. `then` is called once the file holds these edits, and never if the save is refused."""
        self._after_save += [then] if then else []
        if self._saving:
            self._save_again = True
        elif self.dirty:
            self._saving, flow, base = True, self.flow, self.base
            self._writer.run(partial(flows.save, self._api, flow, base), partial(self._saved, flow), self._not_saved)
        else:
            self._call_back()

    def _call_back(self) -> None:
        while self._after_save:
            self._after_save.pop(0)()

    def check_file(self) -> None:
        """Take in what another process has saved, or note the conflict."""
        base, flow_id = self.base, self.flow.id

        def compare(stored: Flow | None) -> None:
            if base is self.base and not self._saving:
                self._take_in(stored)

        self._writer.run(partial(flows.stored, self._api, flow_id), compare)

    def keep_mine(self) -> None:
        """Save this version. The other one becomes a flow of its own."""
        self._saving = True
        write = partial(flows.save_over, self._api, self.flow, self._theirs)
        self._writer.run(write, partial(self._saved, self.flow), self._not_saved)

    def take_theirs(self) -> None:
        """Show the stored version. This one becomes a flow of its own."""
        if theirs := self._theirs:
            copy = partial(flows.duplicate, self._api, FlowDocument(self.flow), "my version")
            self._writer.run(copy, lambda _: self._rebase(theirs, theirs))

    @property
    def _theirs(self) -> Flow | None:
        return self.conflict.stored if self.conflict else None

    def _saved(self, sent: Flow, saved: Flow) -> None:
        if not saved.same_content(sent):
            # The library stored ids where nodes named the flows that they run.
            with suppress(Conflict):
                self.flow = merge_flows(sent, self.flow, saved)
                self.recheck()
        self.base, self.conflict, self._saving = saved, None, False
        self.flow = replace(self.flow, revision=saved.revision)
        self.keep_draft()
        self.save_state_changed.emit()
        if self._save_again:
            self._save_again = False
            self.save()
        else:
            self._call_back()

    def _not_saved(self, error: Exception) -> None:
        self._saving = self._save_again = False
        self._after_save.clear()
        if isinstance(error, StaleRevision):
            self.conflict = error
            self.save_state_changed.emit()
        else:
            self._writer.report(ClewError(f"{self.flow.name} was not saved. {explain(error)}"))

    def _take_in(self, stored: Flow | None) -> None:
        if stored == self.base:
            if self.conflict:
                self.conflict = None
                self.save_state_changed.emit()
            return
        try:
            if stored is None:
                raise Conflict("deleted")
            self._rebase(stored, merge_flows(self.base, self.flow, stored))
        except Conflict:
            self.conflict = StaleRevision(stored)
            self.save_state_changed.emit()

    def _rebase(self, stored: Flow, flow: Flow) -> None:
        touched = [key for key, node in flow.nodes.items() if self.flow.nodes.get(key) != node]
        self.base, self.conflict = stored, None
        self.replace("Change from elsewhere", flow)
        self._draft_timer.start()
        self.save_state_changed.emit()
        self.changed_elsewhere.emit(touched)
