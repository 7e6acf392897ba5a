"""The cards and wires in a scene. It mirrors what it is given, and changes only what differs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from widgets.canvas.card import CardItem
from widgets.canvas.card_painter import outline_tone
from widgets.canvas.data import Card, GroupFrame, Wire
from widgets.canvas.frames import Frames, collapsed_card, collapsed_state
from widgets.canvas.router import Router
from widgets.canvas.wire import WireItem
from widgets.theme import colour, status_look

_BY_BOUNDS = Qt.ItemSelectionMode.IntersectsItemBoundingRect


class Board:
    def __init__(self, scene: QGraphicsScene, movable: bool) -> None:
        self._scene = scene
        self._movable = movable
        self._overview: tuple[dict[str, list[QRectF]], list[QLineF]] | None = None
        self._router = Router(self._cards_in)
        self._routed: tuple[QRectF, int] = (QRectF(), -1)
        """An area whose wires all have their paths, as of a count of `moves`."""
        self.changes = self.moves = 0
        """These count up whenever the picture may have changed, and whenever a card's place or size may have."""
        self.cards: dict[str, CardItem] = {}
        """Also those that a collapsed group hides."""
        self.wires: dict[str, WireItem] = {}
        self.stacks: dict[str, CardItem] = {}
        """The cards that stand for collapsed groups, by group."""
        self.stack_of: dict[str, CardItem] = {}
        """The same, by hidden card."""
        self._members: dict[CardItem, list[str]] = {}
        self.frames = Frames(self.cards, self.stack_of)

    @property
    def shown(self) -> list[CardItem]:
        return [*(item for key, item in self.cards.items() if key not in self.stack_of), *self.stacks.values()]

    def item_for(self, card_id: str) -> CardItem:
        """The card, or the one that stands for it."""
        return self.stack_of.get(card_id) or self.cards[card_id]

    def ids_of(self, item: CardItem) -> list[str]:
        """The cards that an item stands for."""
        return self._members.get(item) or [item.card.id]

    def mirror(self, cards: Sequence[Card], wires: Sequence[Wire], frames: Sequence[GroupFrame] = ()) -> None:
        wanted_cards = {card.id: card for card in cards}
        wires = [wire for wire in wires if wire.source in wanted_cards and wire.target in wanted_cards]
        outlines = dict(self.frames.areas())
        self.frames.all = frames
        stirred: list[QRectF] = []
        changed = self._mirror_cards(self.cards, wanted_cards, stirred)
        changed += self._mirror_stacks([frame for frame in frames if frame.collapsed], wires, stirred)
        self._mirror_wires(wires)
        self.follow(changed)
        for frame, area in self.frames.areas():
            if (before := outlines.pop(frame, QRectF())) != area:
                stirred += (before, area)
        self._router.ask_near([*stirred, *outlines.values()])

    def _mirror_cards(
        self, items: dict[str, CardItem], wanted: dict[str, Card], stirred: list[QRectF]
    ) -> list[CardItem]:
        """Gives those that changed. `stirred` gets the areas that cards came to or left."""
        for key in items.keys() - wanted.keys():
            stirred.append(items[key].area)
            self._scene.removeItem(items.pop(key))
        changed = []
        for key, card in wanted.items():
            if (item := items.get(key)) is None:
                item = items[key] = CardItem(card)
                if not self._movable:
                    item.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsMovable, False)
                self._scene.addItem(item)
                stirred.append(item.area)
            elif item.card != card:
                before = QRectF(item.area)
                item.set_card(card)
                changed.append(item)
                stirred += (before, item.area) if item.area != before else ()
        return changed

    def _mirror_stacks(self, frames: list[GroupFrame], wires: Sequence[Wire], stirred: list[QRectF]) -> list[CardItem]:
        group_of = {key: frame.id for frame in frames for key in frame.cards if key in self.cards}
        ends = [(group_of.get(wire.source), group_of.get(wire.target)) for wire in wires if group_of]
        feeding, fed = ({pair[end] for pair in ends if pair[0] != pair[1]} for end in (0, 1))
        members = {frame.id: [key for key in frame.cards if key in self.cards] for frame in frames}
        wanted = {
            frame.id: collapsed_card(frame, inside, frame.id in fed, frame.id in feeding)
            for frame in frames
            if (inside := [self.cards[key].card for key in members[frame.id]])
        }
        changed = self._mirror_cards(self.stacks, wanted, stirred)
        for key in (self.stack_of.keys() | group_of.keys()) & self.cards.keys():
            if self.cards[key].isVisible() == (key in group_of):
                self.cards[key].setVisible(key not in group_of)
                stirred.append(self.cards[key].area)
        self.stack_of.clear()
        self.stack_of.update({key: self.stacks[group] for key, group in group_of.items()})
        self._members = {item: members[group] for group, item in self.stacks.items()}
        self.restate_stacks(self.stack_of)
        return changed

    def _mirror_wires(self, wires: Sequence[Wire]) -> None:
        items = self.cards | self.stack_of
        # A wire inside a collapsed group is not drawn.
        wanted = {w.id: w for w in wires if w.source not in self.stack_of or items[w.source] is not items[w.target]}
        for key, item in list(self.wires.items()):
            wire = item.wire
            if wanted.get(key) != wire or (item.source, item.target) != (items[wire.source], items[wire.target]):
                item.detach()
                self._router.forget(item)
                self._scene.removeItem(self.wires.pop(key))
        for key, wire in wanted.items():
            if key not in self.wires:
                item = self.wires[key] = WireItem(wire, items[wire.source], items[wire.target])
                self._scene.addItem(item)
                self._router.ask(item)

    def restate_stacks(self, card_ids: Iterable[str]) -> None:
        """These cards have new states."""
        for stack in {self.stack_of[key] for key in card_ids if key in self.stack_of}:
            if (state := collapsed_state([self.cards[key] for key in self._members[stack]])) != stack.state:
                stack.set_state(state)

    def follow(self, moved: Iterable[CardItem]) -> None:
        """Bring the wires along with cards that moved or changed."""
        wires = set()
        for item in moved:
            item.follow_drag()
            wires |= item.wires
        for wire in wires:
            if wire.follow() or wire in self._router.waiting:
                self._router.ask(wire)
        self.frames.forget_areas()
        self.moves += 1
        self.touch()

    def route(self, area: QRectF, seconds: float = math.inf) -> bool:
        """Give the wires in an area their paths. False if the time was too short for all."""
        if self._routed[1] != self.moves or not self._routed[0].contains(area):
            if not self._router.route(area, (at for _, at in self.frames.areas()), seconds):
                return False
            self._routed = (area, self.moves)
        return True

    def count_on(self, item: WireItem) -> int | None:
        """How many items a wire carried."""
        state = self.cards[item.wire.source].state
        return state.carried.get(item.wire.source_port) if state else None

    def touch(self) -> None:
        self._overview = None
        self.changes += 1

    def frame_areas(self) -> list[tuple[GroupFrame, QRectF]]:
        return self.frames.areas()

    def bounds(self, ids: Iterable[str] | None = None) -> QRectF:
        united = QRectF()
        for item in self.shown if ids is None else map(self.item_for, ids):
            united = united.united(item.area)
        return united

    def card_at(self, point: QPointF) -> CardItem | None:
        return next((item for item in self._scene.items(point, _BY_BOUNDS) if isinstance(item, CardItem)), None)

    def _cards_in(self, area: QRectF) -> list[CardItem]:
        return [item for item in self._scene.items(area, _BY_BOUNDS) if isinstance(item, CardItem)]

    def wires_in(self, area: QRectF) -> list[WireItem]:
        self.route(area, 0.004)
        return [item for item in self._scene.items(area, _BY_BOUNDS) if isinstance(item, WireItem)]

    def wire_at(self, point: QPointF, reach: float) -> WireItem | None:
        near = self.wires_in(QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach))
        return next((item for item in near if item.outline(reach).contains(point)), None)

    def paint_overview(self, painter: QPainter, with_paths: bool = False) -> None:
        """The whole graph in a few calls: boxes, and straight lines unless the wires are to take their paths."""
        if self._overview is None:
            boxes = defaultdict(list)
            for item in self.shown:
                tone = outline_tone(item) or (status_look(item.state.status)[1] if item.state else item.card.tone)
                boxes["" if item.isSelected() else tone].append(item.area)
            self._overview = boxes, [wire.line for wire in self.wires.values()]
        painter.setPen(QPen(colour("wire"), 0))
        if with_paths:
            for wire in self.wires.values():
                painter.strokePath(wire.path(), painter.pen())
        else:
            painter.drawLines(self._overview[1])
        painter.setPen(Qt.PenStyle.NoPen)
        for tone, areas in self._overview[0].items():
            painter.setBrush(colour(tone or "accent", 215 if tone else 255))
            painter.drawRects(areas)
