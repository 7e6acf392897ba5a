"""A flow's saved versions, with the difference between two of them on the canvas."""

from functools import partial

from msgspec.structs import replace

from app.pages.flows.host import FlowsHost
from app.pages.flows.review.frame import ReviewFrame
from app.pages.flows.session import Session
from app.runs.flow_cards import cards_of, frames_of, wires_of
from app.text.words import count, relative
from engine.api import grants, versions
from engine.api.flows import FlowDocument
from engine.api.versions import FlowVersion, VersionPair
from engine.flow.changes import Changes, node_text
from engine.flow.model import Flow
from widgets.canvas import Card
from widgets.canvas.card_layout import WIDTH
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import button, label

_AUTHORS = {"user": ("by you", "user"), "agent": ("by an agent", "robot"), "import": ("imported", "download-simple")}
_TONES = {"added": "good", "removed": "bad", "changed": "warn"}
_CARD_ROOM = 200


def _clear_of(cards: list[Card], removed: Card) -> Card:
    """What replaced a node usually stands in its place."""
    column = (card for card in cards if abs(card.x - removed.x) < WIDTH)
    for card in sorted(column, key=lambda card: card.y):
        if abs(card.y - removed.y) < _CARD_ROOM:
            removed = replace(removed, y=card.y + _CARD_ROOM)
    return removed


class VersionsReview(ReviewFrame):
    def __init__(self, page: FlowsHost, session: Session) -> None:
        super().__init__(
            page, "versions", EmptyState("git-commit", "No versions yet", "Each save of this flow is kept here.")
        )
        self._session = session
        self._revisions: list[int] = []
        self._pair = VersionPair(Flow(), Flow(), Changes([], [], []))
        self._summary = label(role="muted")
        self._restore = button("Restore this version", self.restore, "primary")
        self._restore.setEnabled(False)
        self.status.addWidget(self._summary)
        self.buttons.addWidget(self._restore)
        self.heading.setText(session.flow.name)
        self.show_side(None)
        self.list.chosen.connect(self._choose)
        self.other.activated.connect(self._load)
        self.canvas.selection_changed.connect(self._show_diff)
        self.background.run(partial(versions.kept, page.api, session.flow.id), self._listed)

    def restore(self) -> None:
        """Restore the chosen version as one undoable edit, and save it. Grants don't come back with it."""
        session, page = self._session, self.page
        page.writer.run(partial(grants.revoke, page.api, FlowDocument(session.flow)))
        session.replace("Restore version", replace(self._pair.after, id=session.flow.id))
        session.save()
        page.shell.toast(f"Restored revision {self._pair.after.revision}. Undo takes it back.")
        page.show_review(None)

    def _listed(self, kept: list[FlowVersion]) -> None:
        self._revisions = [version.revision for version in kept]
        items = []
        for version in kept:
            who, icon = _AUTHORS.get(version.author, (version.author, "user"))
            items.append(
                ListItem(
                    str(version.revision), f"Revision {version.revision}", f"{relative(version.saved_at)} · {who}", icon
                )
            )
        self.list.set_items(items)
        self.other.addItems([item.title for item in items] + ["Nothing"])
        if items:
            self.list.select(items[0].id)
            self._choose(items[0].id)

    def _choose(self, revision: str) -> None:
        self.other.setCurrentIndex(self._revisions.index(int(revision)) + 1)
        self._load()

    def _load(self) -> None:
        revision = int(self.list.current)
        other = [*self._revisions, revision][self.other.currentIndex()]
        # A version may be restored, so it must not come masked.
        compare = partial(versions.compare, self.page.api.revealing(), self._session.flow.id, other, revision)
        self.background.run(compare, self._draw, key="pair")

    def _draw(self, pair: VersionPair) -> None:
        self._pair, changes = pair, pair.changes
        marks = {key: kind for kind in _TONES for key in getattr(changes, kind)}
        old, new = self.page.catalog.graph(pair.before), self.page.catalog.graph(pair.after)
        cards = cards_of(new)
        added = [card for card in cards if marks.get(card.id) == "added"]
        cards += [_clear_of(added, card) for card in cards_of(old) if marks.get(card.id) == "removed"]
        wires = wires_of(new)
        kept = {(wire.source, wire.source_port, wire.target, wire.target_port) for wire in wires}
        wires += [
            replace(w, id=f"gone {w.id}", dashed=True)
            for w in wires_of(old)
            if (w.source, w.source_port, w.target, w.target_port) not in kept
        ]
        self.canvas.show_graph(
            [
                replace(c, mark=marks[c.id], mark_tone=_TONES[marks[c.id]], dimmed=marks[c.id] == "removed")
                if c.id in marks
                else c
                for c in cards
            ],
            wires,
            frames_of(new),
        )
        self.canvas.fit()
        counts = [f"{count(number, 'node')} {kind}" for kind in _TONES if (number := len(getattr(changes, kind)))]
        self._summary.setText(", ".join(counts) or "No node differs")
        self._restore.setEnabled(not self.page.read_only and not pair.after.same_content(self._session.flow))
        self._show_diff()

    def _show_diff(self) -> None:
        selection, compared = self.canvas.selection, (self._pair.before, self._pair.after)
        keys = [key for key in self._pair.changes.node_ids if key in selection or not selection]
        self.diff.setVisible(bool(keys))
        if keys:
            old, new = (node_text(flow, keys) for flow in compared)
            self.diff.show_texts(old, new, "", *(f"Revision {flow.revision}" for flow in compared))
