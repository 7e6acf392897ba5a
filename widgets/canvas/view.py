"""The `Canvas` widget, with its mouse and key handling. It changes nothing itself: it asks, through signals.

Clicking, box select, dragging, panning and the slicer are NodeGraphQt's. Wiring is Clew's own.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QDropEvent, QFocusEvent, QKeyEvent, QMouseEvent, QPainterPath, QWheelEvent
from PySide6.QtWidgets import QGraphicsView, QToolTip

from widgets.canvas.card import CardItem
from widgets.canvas.card_layout import PLAY, SEEK
from widgets.canvas.card_painter import DISTANT_ZOOM, far_layout_of, track_of
from widgets.canvas.data import PortRef
from widgets.canvas.frames import EXPAND
from widgets.canvas.surface import OVERVIEW_ZOOM, Surface
from widgets.canvas.wire import INSERT_RADIUS, WireItem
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
    insert_requested = Signal(str)
    """The wire whose button was clicked."""
    play_requested = Signal(str, str, object)
    """A card, one of its clips, and the share of it to go to; None to play or pause."""
    frame_activated = Signal(str)
    frame_toggled = Signal(str)
    """A group is to be collapsed or expanded."""
    frame_menu_requested = Signal(str, QPoint)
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
        self._on_click: Callable[[], object] | None = None
        """The button that was pressed, of a wire or a group."""
        self.pipe_slicing = editable
        self.setAcceptDrops(editable)
        self.setMouseTracking(True)
        self._drag: WireDrag | None = None
        self._pressed_at = QPoint()
        self._hovered: CardItem | None = None
        self._in_panel = self._space_held = self._panning = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        self._on_click = None
        point = self.mapToScene(self._pressed_at)
        self._in_panel = self._panel_at(point)
        if self._in_panel:
            QGraphicsView.mousePressEvent(self, event)
            return
        self.scene().clearFocus()
        self._chosen = set()
        item = self.board.card_at(point)
        if event.button() == _LEFT and not self._space_held:
            self._on_click = self._button_at(point, item)
            if self._on_click:
                return
        self._panning = self._space_held or event.button() == Qt.MouseButton.MiddleButton or not (self.editable or item)
        self._read_modifiers(event)
        if event.button() == _LEFT and self.editable and not self.ALT_state:
            if item and self.zoom >= OVERVIEW_ZOOM and (port := item.port_at(point)):
                self._start_wire(item, port)
                return
            if not item and (title := self.board.frames.title_at(point)):
                self.select(title[0].cards)
                self._frame_grip = point
                return
            if not item and (wire := self.board.wire_at(point, 7 / self.zoom)):
                self.select([], wire.wire.id)
                return
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        if self._on_click:
            return
        if self._drag:
            self._drag.move(point)
        elif self._frame_grip is not None:
            for card in self.scene().selectedItems():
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
        act, self._on_click = self._on_click, None
        if act:
            if is_click:
                act()
        elif self._drag:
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
                self._click(item, point)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover_wire("")
        super().leaveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        item = self.board.card_at(point)
        if self._panel_at(point):
            QGraphicsView.mouseDoubleClickEvent(self, event)
        elif event.button() != _LEFT or (item and self._key_at(item, point)):
            return
        elif named := self.callout_at(point):
            self.look_at(named.area.center(), 1)
        elif self._button_at(point, item):
            return
        elif item:
            (self.frame_toggled if item.card.stacked else self.activated).emit(item.card.id)
        elif self.editable and (title := self.board.frames.title_at(point)):
            self.frame_activated.emit(title[0].id)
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
            item = item or self.callout_at(point)
            title = None if item else self.board.frames.title_at(point)
            if self.editable and (group := title[0].id if title else item and item.card.stacked and item.card.id):
                self.frame_menu_requested.emit(group, event.globalPos())
                return
            if item is None or not item.isSelected():
                self.select(self.board.ids_of(item) if item else [], wire.wire.id if wire and not item else "")
        else:
            point = (self.card_area(self.selection[-1]) if self.selection else self.visible_area()).center()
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
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and len(chosen := self.scene().selectedItems()) == 1:
            (self.frame_toggled if chosen[0].card.stacked else self.activated).emit(chosen[0].card.id)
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
            texts = (
                item.card.title,
                item.card.problem,
                *((item.state.caption, item.state.message) if item.state else ()),
            )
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
            return block.key if (block := item.block_at(point)) else ""
        if self.zoom < OVERVIEW_ZOOM or not (item.state and item.state.rows):
            return ""
        # From afar a click selects, unless it is on a picture or a clip.
        result, first = far_layout_of(item, self.zoom).result, item.state.rows[0]
        if result.height() < 14 or not result.contains((point - item.area.topLeft()) * self.zoom):
            return ""
        return PLAY + first.key if first.clip else "" if first.image is None else first.key

    def _click(self, item: CardItem, point: QPointF) -> None:
        key = self._key_at(item, point)
        if item.card.stacked:
            if key == EXPAND:
                self.frame_toggled.emit(item.card.id)
        elif item.state and key.startswith((PLAY, SEEK)):
            clip, share = next(row.clip for row in item.state.rows if row.key == key.partition(":")[2]), None
            if key.startswith(SEEK) and (bar := item.block_at(point)):
                track = track_of(bar.area.translated(item.area.topLeft()))
                share = min(1, max(0, (point.x() - track.left()) / track.width()))
            self.play_requested.emit(item.card.id, clip, share)
        else:
            self.clicked.emit(item.card.id, key)

    def _button_at(self, point: QPointF, item: CardItem | None) -> Callable[[], object] | None:
        """What a click does on a wire's button, a group's, or a label beside a card."""
        if named := self.callout_at(point):
            return partial(self.select, self.board.ids_of(named))
        for wire in self.wires_offering():
            if QLineF(wire.middle, point).length() * self.zoom <= INSERT_RADIUS:
                return partial(self.insert_requested.emit, wire.wire.id)
        if item or not self.editable or self.zoom < OVERVIEW_ZOOM or not (title := self.board.frames.title_at(point)):
            return None
        if title[1] == "menu":
            where = self.viewport().mapToGlobal(self.mapFromScene(point))
            return partial(self.frame_menu_requested.emit, title[0].id, where)
        return partial(self.frame_toggled.emit, title[0].id) if title[1] else None

    def _hover_wire(self, wire_id: str) -> None:
        if wire_id != self.hovered_wire:
            self.hovered_wire = wire_id
            self.viewport().update()

    def _hover(self, point: QPointF) -> None:
        item = self.board.card_at(point)
        key = self._key_at(item, point) if item else ""
        for card, hovered in ((self._hovered, ""), (item, key)):
            if card and card.hovered != hovered and (card is not item or hovered == key):
                card.hovered = hovered
                card.update()
        self._hovered = item
        if self.editable and self.zoom >= OVERVIEW_ZOOM and not self._button_at(point, item):
            wire = None if item else self.board.wire_at(point, 12 / self.zoom)
            self._hover_wire(wire.wire.id if wire else "")
        is_clickable = key or self._button_at(point, item)
        on_port = self.editable and item and item.port_at(point)
        shape = Qt.CursorShape
        if not self._panel_at(point):
            self.viewport().setCursor(
                shape.CrossCursor if on_port else shape.PointingHandCursor if is_clickable else shape.ArrowCursor
            )

    def _dragged(self) -> None:
        items = self.scene().selectedItems()
        self.board.follow(items)
        if len(items) == 1:
            # A wire that gets its path only while the view is painted has it painted twice.
            self.route_wires_in_sight()
        # Outlines and labels are no items, so the scene does not know that they moved.
        if self.board.frames.all or self._has_callouts:
            self.viewport().update()
        loose = items[0] if len(items) == 1 and not items[0].wires and not items[0].card.stacked else None
        crossed = (w for w in self.board.wires_in(loose.area) if w.outline(1).intersects(loose.area)) if loose else ()
        self._offer_splice(next((wire for wire in crossed if self.can_splice(items[0].card.id, wire.wire.id)), None))

    def _offer_splice(self, wire: WireItem | None) -> None:
        if wire is not self._splice_into:
            for item in filter(None, (self._splice_into, wire)):
                item.restyle(item is wire)
            self._splice_into = wire

    def _report_moves(self, is_click: bool) -> None:
        items = [item for item in self.scene().selectedItems() if (item.x(), item.y()) != (item.card.x, item.card.y)]
        places = {
            card.id: (round(card.x + item.x() - item.card.x), round(card.y + item.y() - item.card.y))
            for item in items
            for card in (self.board.cards[key].card for key in self.board.ids_of(item))
        }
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
        cards = {self.board.ids_of(item)[0]: item for item in self.board.shown}
        origin = self.card_area(self.selection[-1]).topLeft() if self.selection else None

        def distance(key: str) -> float:
            if origin is None:
                return cards[key].area.left() + cards[key].area.top()
            offset = cards[key].area.topLeft() - origin
            ahead, aside = offset.x() * right + offset.y() * down, abs(offset.x() * down + offset.y() * right)
            return ahead + 2 * aside if ahead > 0 else float("inf")

        if cards and distance(nearest := min(cards, key=distance)) < float("inf"):
            self.select(self.board.ids_of(cards[nearest]))
            self.reveal(nearest)
