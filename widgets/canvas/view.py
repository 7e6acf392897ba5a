"""The `Canvas` widget, with its mouse and key handling. It changes nothing itself: it asks, through signals.

Clicking, box select, dragging, panning and the slicer are NodeGraphQt's. Wiring is Clew's own.
"""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QDropEvent, QFocusEvent, QKeyEvent, QMouseEvent, QPainterPath, QWheelEvent
from PySide6.QtWidgets import QGraphicsView, QToolTip

from widgets.canvas.card import CardItem
from widgets.canvas.card_painter import DISTANT_ZOOM
from widgets.canvas.data import PortRef
from widgets.canvas.surface import OVERVIEW_ZOOM, Surface
from widgets.canvas.wire import WireItem
from widgets.canvas.wiring import WireDrag
from widgets.parts import tooltip

NODE_MIME = "application/x-clew-node-type"
_CLICK_SLOP = 4
_NUDGE = 20
_LEFT = Qt.MouseButton.LeftButton
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class Canvas(Surface):
    clicked = Signal(str, str)
    """A card, and the key of the result or button that was hit; empty for the card itself."""
    activated = Signal(str)
    """A double click, or Enter."""
    moved = Signal(object)
    """New places, by card."""
    wired = Signal(object, object, str)
    """An output, an input, and the wire that this replaces, if one was picked up."""
    unwired = Signal(object)
    spliced = Signal(str, str, object)
    """A card was dropped on a wire: the card, the wire, and the card's new place, by card."""
    frame_activated = Signal(str)
    add_requested = Signal(QPointF, object)
    """Where, and the port whose wire was dropped there, if any."""
    dropped = Signal(object, QPointF)
    """Mime data of a node type or of files."""
    menu_requested = Signal(QPoint, QPointF)

    def __init__(self, name: str, editable: bool = False) -> None:
        super().__init__(name, editable)
        self.takers: Callable[[PortRef], set[PortRef]] = lambda start: set()
        """The ports that a wire from `start` may end at."""
        self.can_splice: Callable[[str, str], bool] = lambda card, wire: False
        self._splice_into: WireItem | None = None
        self._frame_grip: QPointF | None = None
        self.pipe_slicing = editable
        self.setAcceptDrops(editable)
        self.setMouseTracking(True)
        self._drag: WireDrag | None = None
        self._pressed_at = QPoint()
        self._hovered: CardItem | None = None
        self._in_panel = self._space_held = self._panning = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        point = self.mapToScene(self._pressed_at)
        self._in_panel = self._panel_at(point)
        if self._in_panel:
            QGraphicsView.mousePressEvent(self, event)
            return
        self.scene().clearFocus()
        item = self.board.card_at(point)
        self._panning = self._space_held or event.button() == Qt.MouseButton.MiddleButton or not (self.editable or item)
        self._read_modifiers(event)
        if event.button() == _LEFT and self.editable and not self.ALT_state:
            if item and self.zoom >= OVERVIEW_ZOOM and (port := item.port_at(point)):
                self._start_wire(item, port)
                return
            if not item and (frame := self.board.frame_title_at(point)):
                self.select(frame.cards)
                self._frame_grip = point
                return
            if not item and (wire := self.board.wire_at(point, 7 / self.zoom)):
                self.select([], wire.wire.id)
                return
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        if self._drag:
            self._drag.move(point)
        elif self._frame_grip is not None:
            for key in self.selection:
                card = self.board.cards[key]
                card.setPos(QPointF(card.card.x, card.card.y) + point - self._frame_grip)
            self._dragged()
        elif not event.buttons() or self._in_panel:
            self._hover(point)
            QGraphicsView.mouseMoveEvent(self, event)
        else:
            super().mouseMoveEvent(event)
            if self.editable and self.scene().mouseGrabberItem():
                self._dragged()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        is_click = (event.position().toPoint() - self._pressed_at).manhattanLength() <= _CLICK_SLOP
        if self._drag:
            self._end_wire(point, is_click)
        elif self._frame_grip is not None:
            self._frame_grip = None
            self._report_moves(is_click)
        elif self._in_panel:
            QGraphicsView.mouseReleaseEvent(self, event)
        elif self.LMB_state or event.button() != _LEFT:
            super().mouseReleaseEvent(event)
            self._report_selection()
            self._report_moves(is_click)
            item = self.board.card_at(point)
            if item and is_click and event.button() == _LEFT and not (self.SHIFT_state or self.ALT_state):
                self.clicked.emit(item.card.id, self._key_at(item, point))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        item = self.board.card_at(point)
        if self._panel_at(point):
            QGraphicsView.mouseDoubleClickEvent(self, event)
        elif event.button() != _LEFT or (item and self._key_at(item, point)):
            return
        elif item:
            self.activated.emit(item.card.id)
        elif self.editable and (frame := self.board.frame_title_at(point)):
            self.frame_activated.emit(frame.id)
        elif self.editable:
            self.add_requested.emit(point, None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._panel_at(self.mapToScene(event.position().toPoint())):
            # An editor that has reached its end must not scroll the canvas.
            bars = [(bar, bar.value()) for bar in (self.horizontalScrollBar(), self.verticalScrollBar())]
            QGraphicsView.wheelEvent(self, event)
            for bar, value in bars:
                bar.setValue(value)
        else:
            super().wheelEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.RMB_state = False
        point = self.mapToScene(event.pos())
        if self._panel_at(point):
            QGraphicsView.contextMenuEvent(self, event)
            return
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            item, wire = self.board.card_at(point), self.board.wire_at(point, 7 / self.zoom)
            if item is None or item.card.id not in self.selection:
                self.select([item.card.id] if item else [], wire.wire.id if wire and not item else "")
        else:
            point = (self.board.cards[self.selection[-1]].area if self.selection else self.visible_area()).center()
        self.menu_requested.emit(self.viewport().mapToGlobal(self.mapFromScene(point)), point)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.scene().focusItem():
            QGraphicsView.keyPressEvent(self, event)
        elif key == Qt.Key.Key_Escape and self._drag:
            self._drag.end()
            self._drag = None
        elif key == Qt.Key.Key_Escape and (self.selection or self.selected_wire):
            self.select([])
        elif key == Qt.Key.Key_Space:
            self._space_held = True
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and len(self.selection) == 1:
            self.activated.emit(self.selection[0])
        elif key in _ARROWS and self.editable and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            right, down = (_NUDGE * step for step in _ARROWS[key])
            cards = (self.board.cards[card_id].card for card_id in self.selection)
            self.moved.emit({card.id: (card.x + right, card.y + down) for card in cards})
        elif key in _ARROWS:
            self._step(*_ARROWS[key])
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False
        QGraphicsView.keyReleaseEvent(self, event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        QGraphicsView.focusInEvent(self, event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        QGraphicsView.focusOutEvent(self, event)

    def viewportEvent(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ToolTip and (item := self._hovered) and not item.panel:
            texts = (item.card.title, item.card.problem, item.state.message if item.state else "")
            QToolTip.showText(event.globalPos(), tooltip("\n".join(text for text in texts if text)), self)
            return True
        return super().viewportEvent(event)

    def dragEnterEvent(self, event: QDropEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(NODE_MIME) or event.mimeData().hasUrls())

    dragMoveEvent = dragEnterEvent

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.setFocus()
        self.dropped.emit(event.mimeData(), self.mapToScene(event.position().toPoint()))

    # NodeGraphQt calls these from its own mouse handling.

    def _items_near(self, pos: QPointF, *_: Any) -> list[CardItem]:
        item = self.board.card_at(pos)
        return [item] if item else []

    def sceneMousePressEvent(self, event: Any) -> None:
        pass

    def _on_pipes_sliced(self, path: QPainterPath) -> None:
        near = self.board.wires_in(path.boundingRect().adjusted(-1, -1, 1, 1))
        if cut := [item.wire.id for item in near if item.outline(1).intersects(path)]:
            self.unwired.emit(cut)

    def _read_modifiers(self, event: QMouseEvent) -> None:
        # NodeGraphQt tracks them by key events, and so misses a release in another window.
        held, modifier = event.modifiers(), Qt.KeyboardModifier
        self.ALT_state = bool(held & modifier.AltModifier) or (self._panning and event.button() == _LEFT)
        self.SHIFT_state = bool(held & (modifier.ShiftModifier | modifier.ControlModifier))
        self.CTRL_state = False

    def _panel_at(self, point: QPointF) -> bool:
        item = self.board.card_at(point)
        return bool(item and item.panel and item.panel.sceneBoundingRect().contains(point))

    def _key_at(self, item: CardItem, point: QPointF) -> str:
        if self.zoom >= DISTANT_ZOOM or item.panel:
            return item.key_at(point)
        # From afar a card shows its result as one text, under its title.
        shows_result = self.zoom >= OVERVIEW_ZOOM and item.state and item.state.rows
        return "more" if shows_result and item.area.top() + 62 < point.y() < item.area.bottom() - 38 else ""

    def _hover(self, point: QPointF) -> None:
        item = self.board.card_at(point)
        key = self._key_at(item, point) if item else ""
        for card, hovered in ((self._hovered, ""), (item, key)):
            if card and card.hovered != hovered and (card is not item or hovered == key):
                card.hovered = hovered
                card.update()
        self._hovered = item
        on_port = self.editable and item and item.port_at(point)
        shape = Qt.CursorShape
        if not self._panel_at(point):
            self.viewport().setCursor(
                shape.CrossCursor if on_port else shape.PointingHandCursor if key else shape.ArrowCursor
            )

    def _dragged(self) -> None:
        items = self.scene().selectedItems()
        self.board.follow(items)
        if self.board.frames:
            self.viewport().update()
        loose = items[0] if len(items) == 1 and not items[0].wires else None
        crossed = (w for w in self.board.wires_in(loose.area) if w.outline(1).intersects(loose.area)) if loose else ()
        self._offer_splice(next((wire for wire in crossed if self.can_splice(items[0].card.id, wire.wire.id)), None))

    def _offer_splice(self, wire: WireItem | None) -> None:
        if wire is not self._splice_into:
            for item in filter(None, (self._splice_into, wire)):
                item.restyle(item is wire)
            self._splice_into = wire

    def _report_moves(self, is_click: bool) -> None:
        items = [self.board.cards[key] for key in self.selection]
        items = [item for item in items if (item.x(), item.y()) != (item.card.x, item.card.y)]
        places = {item.card.id: (round(item.x()), round(item.y())) for item in items}
        # The page decides where cards are. They go back, and move when it says so.
        for item in items:
            item.set_card(item.card)
        self.board.follow(items)
        wire = self._splice_into
        self._offer_splice(None)
        if places and not is_click and wire:
            self.spliced.emit(items[0].card.id, wire.wire.id, places)
        elif places and not is_click:
            self.moved.emit(places)

    def _start_wire(self, item: CardItem, port: PortRef) -> None:
        ending_here = [
            w for w in item.wires if w.target is item and w.wire.target_port == port.port and not port.is_output
        ]
        takes_several = any(pin.multi and pin.name == port.port for pin in item.card.inputs)
        lifted = ending_here[0] if ending_here and not takes_several else None
        start = PortRef(lifted.wire.source, lifted.wire.source_port, True) if lifted else port
        self._drag = WireDrag(self.scene(), self.board, start, self.takers(start), lifted)
        self._drag.move(self.mapToScene(self._pressed_at))

    def _end_wire(self, point: QPointF, is_click: bool) -> None:
        drag, self._drag = self._drag, None
        assert drag
        target, lifted = drag.target_at(point), drag.lifted.wire.id if drag.lifted else ""
        drag.end()
        if is_click:
            return
        if target and target.is_output != drag.start.is_output:
            self.wired.emit(*((drag.start, target) if drag.start.is_output else (target, drag.start)), lifted)
        elif lifted and not self.board.card_at(point):
            self.unwired.emit([lifted])
        elif not self.board.card_at(point):
            self.add_requested.emit(point, drag.start)

    def _step(self, right: int, down: int) -> None:
        """Select the nearest card in a direction."""
        cards = self.board.cards
        origin = cards[self.selection[-1]].area.topLeft() if self.selection else None

        def distance(key: str) -> float:
            if origin is None:
                return cards[key].area.left() + cards[key].area.top()
            offset = cards[key].area.topLeft() - origin
            ahead, aside = offset.x() * right + offset.y() * down, abs(offset.x() * down + offset.y() * right)
            return ahead + 2 * aside if ahead > 0 else float("inf")

        if cards and distance(nearest := min(cards, key=distance)) < float("inf"):
            self.select([nearest])
            self.reveal(nearest)
