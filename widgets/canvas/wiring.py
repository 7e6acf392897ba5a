"""The gesture of dragging a wire from a port."""

from collections import defaultdict

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QGraphicsScene

from widgets.canvas.board import Board
from widgets.canvas.card import PORT_REACH
from widgets.canvas.data import PortRef
from widgets.canvas.wire import WireItem, curve, wire_pen


class WireDrag:
    def __init__(
        self, scene: QGraphicsScene, board: Board, start: PortRef, takers: set[PortRef], lifted: WireItem | None
    ) -> None:
        """`lifted` is a wire that was picked up by its input end."""
        self._scene = scene
        self._board = board
        self._takers = takers
        self.start = start
        self.lifted = lifted
        self._anchor = board.item_for(start.card).port_position(start.port, start.is_output)
        self._line = scene.addPath(curve(self._anchor, self._anchor), wire_pen("any", dashed=True, selected=True))
        self._line.setZValue(5)
        if lifted:
            lifted.hide()
        lit = defaultdict(set)
        for port in (start, *takers):
            lit[port.card].add((port.port, port.is_output))
        for key, item in board.cards.items():
            item.lit = lit[key]
            item.update()

    def target_at(self, point: QPointF) -> PortRef | None:
        """The port under the pointer or, anywhere else on a card, its first port that fits."""
        item = self._board.card_at(point)
        if item is None or item.card.stacked:
            return None
        if port := item.port_at(point):
            return port
        pins = item.card.inputs if self.start.is_output else item.card.outputs
        fitting = [
            port for pin in pins if (port := PortRef(item.card.id, pin.name, not self.start.is_output)) in self._takers
        ]
        wired = {wire.wire.target_port for wire in item.wires if wire.target is item and wire is not self.lifted}
        if self.start.is_output and (by_title := item.card.title_input):
            distance = point - item.port_position(by_title.name, False)
            if not fitting or max(abs(distance.x()), abs(distance.y())) <= PORT_REACH:
                return PortRef(item.card.id, by_title.name, False)
        return min(fitting, key=lambda port: not port.is_output and port.port in wired, default=None)

    def move(self, point: QPointF) -> None:
        if (target := self.target_at(point)) and target in self._takers:
            point = self._board.cards[target.card].port_position(target.port, target.is_output)
        self._line.setPath(curve(self._anchor, point) if self.start.is_output else curve(point, self._anchor))

    def end(self) -> None:
        self._scene.removeItem(self._line)
        if self.lifted:
            self.lifted.show()
        for item in self._board.cards.values():
            item.lit = None
            item.update()
