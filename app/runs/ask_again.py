"""The offer that goes with Resume: to make again the finished calls whose results led to a run's failures."""

from functools import partial

from msgspec import Struct
from PySide6.QtCore import QObject, Signal

from app.common.background import Background
from app.text.words import count
from engine.api import Api, runs
from engine.records.header import RunHeader
from engine.records.steps import ACTIVE
from engine.records.view import RunView


class AskAgainOffer(Struct, frozen=True):
    run_id: str
    redo: list[str]
    """For `resume`."""
    verb: str
    """Such as "Ask again for 2 answers"."""
    cause: str
    """A sentence on where the failure came from."""


class AskAgainFinder(QObject):
    """Finds out, once for each ending of the run on show, whether there is such an offer."""

    found = Signal()

    def __init__(self, owner: QObject, api: Api) -> None:
        super().__init__(owner)
        self._api = api
        # A record that can't be read says so where it is shown.
        self._background = Background(self, lambda message: None, threads=1)
        self._header: RunHeader | None = None
        self._offer: AskAgainOffer | None = None

    def offer_for(self, view: RunView | None) -> AskAgainOffer | None:
        """None until it is known. `found` says when to ask again."""
        header = view.header if view else None
        if header != self._header:
            self._header, self._offer = header, None
            has_failed = view and view.has_failures and not view.is_taken_over
            if has_failed and header and header.status not in ACTIVE and not header.is_of_routine:
                self._background.run(partial(runs.unusable, self._api, header.id), partial(self._take, header))
        return self._offer

    def _take(self, header: RunHeader, unusable: runs.UnusableResults | None) -> None:
        if unusable and header == self._header:
            self._offer = _offer_of(header.id, unusable)
            self.found.emit()


def _offer_of(run_id: str, unusable: runs.UnusableResults) -> AskAgainOffer:
    what = count(unusable.count, "answer" if unusable.are_answers else "result")
    kept = "reused from before" if unusable.reused else "which Resume would reuse"
    verb = f"Ask again for {what}" if unusable.are_answers else f"Repeat {count(unusable.count, 'call')}"
    return AskAgainOffer(run_id, unusable.redo, verb, f"It came from {what} of {', '.join(unusable.titles)}, {kept}.")
