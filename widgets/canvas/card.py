"""One card on the canvas: a single painted item, with no child for its ports or its text."""

from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsProxyWidget, QWidget

from widgets.canvas.card_layout import PAD, WIDTH, CardBlock, lay_out, port_y
from widgets.canvas.card_painter import CardPainter
from widgets.canvas.data import Card, CardState, Playback, PortRef
from widgets.canvas.nodegraph import AbstractNodeItem
from widgets.painting import contained
from widgets.theme import follow_theme

PORT_REACH = 12


class CardItem(AbstractNodeItem):
    state: CardState | None = None
    panel: QGraphicsProxyWidget | None = None
    lit: set[tuple[str, bool]] | None = None
    """While a wire is dragged: the ports that would take it, as (name, is_output)."""
    hovered = ""
    playback: Playback | None = None
    is_explained = False
    """A pane beside the canvas shows its state's message, so the card leaves that out."""
    is_problem_explained = False
    """The same for its problem. Its outline and its status still say that it has one."""
    _blocks: list[CardBlock] | None = None

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.id = card.id
        self.wires: set[Any] = set()
        self._bounds = QRectF()
        self.card = card
        self.setPos(card.x, card.y)
        self._lay_out()

    @property
    def blocks(self) -> list[CardBlock]:
        """Laid out when first needed: most cards of a large flow are never seen close."""
        if self._blocks is None:
            card = replace(self.card, problem="") if self.is_problem_explained else self.card
            self._blocks = lay_out(card, self.shown_state, self.area.width())[0]
        return self._blocks

    @property
    def shown_state(self) -> CardState | None:
        return replace(self.state, message="") if self.state and self.is_explained else self.state

    def set_card(self, card: Card) -> None:
        has_only_moved = replace(self.card, x=card.x, y=card.y) == card
        self.card = card
        self.setPos(card.x, card.y)
        # A panel may have changed its size meanwhile.
        if has_only_moved and not self.panel:
            self.follow_drag()
        else:
            self._lay_out()

    def set_state(self, state: CardState | None) -> None:
        self.state, self._blocks = state, None
        self.update()

    def set_panel(self, widget: QWidget | None) -> None:
        """Expand the card around a widget, at the size that the widget has."""
        if self.panel:
            self.panel.hide()
            self.panel.deleteLater()
        self.panel = QGraphicsProxyWidget(self) if widget else None
        if self.panel and widget:
            follow_theme(widget)
            self.panel.setWidget(widget)
        self.setZValue(2 if widget else 1)
        self._lay_out()

    def follow_drag(self) -> None:
        self.area.moveTopLeft(self.pos())

    def port_position(self, name: str, is_output: bool) -> QPointF:
        pins = self.card.outputs if is_output else self.card.inputs
        index = next((index for index, pin in enumerate(pins) if pin.name == name or self.card.stacked), -1.5)
        return QPointF(self.area.right() if is_output else self.area.left(), self.area.top() + port_y(index))

    def port_at(self, point: QPointF) -> PortRef | None:
        if self.card.stacked:
            return None
        local = point - self.area.topLeft()
        for pins, x, is_output in ((self.card.inputs, 0, False), (self.card.outputs, self.area.width(), True)):
            for index, pin in enumerate(pins):
                if abs(local.x() - x) <= PORT_REACH and abs(local.y() - port_y(index)) <= PORT_REACH - 1:
                    return PortRef(self.card.id, pin.name, is_output)
        return None

    def block_at(self, point: QPointF) -> CardBlock | None:
        """The result or button under a scene point."""
        local = point - self.area.topLeft()
        return next((block for block in reversed(self.blocks) if block.key and block.area.contains(local)), None)

    def position_of(self, key: str) -> QPointF:
        return self.area.topLeft() + next(block for block in self.blocks if block.key == key).area.center()

    def shows_whole(self, message: str) -> bool:
        shown = "".join(line for block in self.blocks if block.kind == "message" for line in block.lines)
        return shown.replace(" ", "") == "".join(message.split())

    def boundingRect(self) -> QRectF:
        return self._bounds

    @contained
    def paint(self, painter: QPainter, option: Any, widget: QWidget | None = None) -> None:
        CardPainter(painter, self).paint(
            self.scene().viewer().zoom if self.cacheMode() != self.CacheMode.NoCache else 1
        )

    def _lay_out(self) -> None:
        width = max(WIDTH, self.panel.size().width() + 2 * PAD) if self.panel else WIDTH
        self._blocks, height = (None, self.card.height) if self.card.height else lay_out(self.card, None, width)
        if self.panel:
            self.panel.setPos(PAD, height)
            height += self.panel.size().height() + PAD
        self.area = QRectF(self.x(), self.y(), width, height)
        """The card itself, in scene coordinates."""
        bounds = QRectF(-PORT_REACH, -18, width + 2 * PORT_REACH, height + 32)
        if bounds != self._bounds:
            self.prepareGeometryChange()
            self._bounds = bounds
        self.update()
