"""The cards and wires in a scene. It mirrors what it is given, and changes only what differs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from widgets.canvas.card import CardItem
from widgets.canvas.card_painter import outline_tone
from widgets.canvas.data import Card, GroupFrame, Wire
from widgets.canvas.wire import WireItem
from widgets.theme import Size, colour, font, status_look
from widgets.theme.text import elide

_FRAME_TITLE = 40
_BY_BOUNDS = Qt.ItemSelectionMode.IntersectsItemBoundingRect


class Board:
    def __init__(self, scene: QGraphicsScene, movable: bool) -> None:
        self._scene = scene
        self._movable = movable
        self._overview: tuple[dict[str, list[QRectF]], list[QLineF]] | None = None
        self.frames: Sequence[GroupFrame] = ()
        self._frame_areas: list[tuple[GroupFrame, QRectF]] | None = None
        self.changes = 0
        """Counts up whenever the picture may have changed."""
        self.cards: dict[str, CardItem] = {}
        self.wires: dict[str, WireItem] = {}

    def mirror(self, cards: Sequence[Card], wires: Sequence[Wire]) -> None:
        wanted_cards = {card.id: card for card in cards}
        wanted_wires = {w.id: w for w in wires if w.source in wanted_cards and w.target in wanted_cards}
        for key in [key for key, item in self.wires.items() if wanted_wires.get(key) != item.wire]:
            self.wires[key].detach()
            self._scene.removeItem(self.wires.pop(key))
        for key in self.cards.keys() - wanted_cards.keys():
            self._scene.removeItem(self.cards.pop(key))
        changed = []
        for card in cards:
            if (item := self.cards.get(card.id)) is None:
                item = self.cards[card.id] = CardItem(card)
                if not self._movable:
                    item.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsMovable, False)
                self._scene.addItem(item)
            elif item.card != card:
                item.set_card(card)
                changed.append(item)
        self.follow(changed)
        for key, wire in wanted_wires.items():
            if key not in self.wires:
                self.wires[key] = WireItem(wire, self.cards[wire.source], self.cards[wire.target])
                self._scene.addItem(self.wires[key])

    def follow(self, moved: Iterable[CardItem]) -> None:
        """Bring the wires along with cards that moved or changed."""
        wires = set()
        for item in moved:
            item.follow_drag()
            wires |= item.wires
        for wire in wires:
            wire.follow()
        self.touch()

    def touch(self) -> None:
        self._overview = self._frame_areas = None
        self.changes += 1

    def frame_areas(self) -> list[tuple[GroupFrame, QRectF]]:
        if self._frame_areas is None:
            bounds = ((frame, self.bounds(key for key in frame.cards if key in self.cards)) for frame in self.frames)
            self._frame_areas = [
                (frame, area.adjusted(-24, -_FRAME_TITLE - 14, 24, 24)) for frame, area in bounds if area.isValid()
            ]
        return self._frame_areas

    def frame_title_at(self, point: QPointF) -> GroupFrame | None:
        return next(
            (
                frame
                for frame, area in self.frame_areas()
                if area.contains(point) and point.y() < area.top() + _FRAME_TITLE
            ),
            None,
        )

    def paint_frames(self, painter: QPainter, exposed: QRectF) -> None:
        for frame, area in self.frame_areas():
            if area.intersects(exposed):
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(colour("accent", 90), 1.2))
                painter.setBrush(colour("accent", 16))
                painter.drawRoundedRect(area, 16, 16)
                painter.setPen(colour("accent"))
                painter.setFont(font(Size.LARGE, bold=True))
                painter.drawText(
                    area.topLeft() + QPointF(24, 31), elide(frame.title, area.width() - 48, Size.LARGE, True)
                )

    def bounds(self, ids: Iterable[str] | None = None) -> QRectF:
        united = QRectF()
        for key in self.cards if ids is None else ids:
            united = united.united(self.cards[key].area)
        return united

    def card_at(self, point: QPointF) -> CardItem | None:
        return next((item for item in self._scene.items(point, _BY_BOUNDS) if isinstance(item, CardItem)), None)

    def wires_in(self, area: QRectF) -> list[WireItem]:
        return [item for item in self._scene.items(area, _BY_BOUNDS) if isinstance(item, WireItem)]

    def wire_at(self, point: QPointF, reach: float) -> WireItem | None:
        near = self.wires_in(QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach))
        return next((item for item in near if item.outline(reach).contains(point)), None)

    def paint_overview(self, painter: QPainter) -> None:
        """The whole graph in a few calls: boxes and straight lines."""
        if self._overview is None:
            boxes = defaultdict(list)
            for item in self.cards.values():
                tone = outline_tone(item) or (status_look(item.state.status)[1] if item.state else item.card.tone)
                boxes["" if item.isSelected() else tone].append(item.area)
            self._overview = boxes, [wire.line for wire in self.wires.values()]
        painter.setPen(QPen(colour("wire"), 0))
        painter.drawLines(self._overview[1])
        painter.setPen(Qt.PenStyle.NoPen)
        for tone, areas in self._overview[0].items():
            painter.setBrush(colour(tone or "accent", 130 if tone else 255))
            painter.drawRects(areas)
