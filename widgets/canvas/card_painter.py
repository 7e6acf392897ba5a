"""Paints a card: in full when it can be read, and in a few large words from further away."""

import time
from typing import Protocol

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QGraphicsProxyWidget

from widgets.canvas.card_layout import HEADER, LINE, PAD, TEXT_SIZE, TITLE_PORT, CardBlock, port_y, text_width, wrap
from widgets.canvas.data import Card, CardState, Pin, Row
from widgets.theme import Size, colour, draw_icon, font, status_look
from widgets.theme.text import elide
from widgets.theme.tokens import PORT_TONES

DISTANT_ZOOM = 0.6
_RADIUS = 11
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_RIGHT = _LEFT | Qt.AlignmentFlag.AlignRight
_CENTRE = _LEFT | Qt.AlignmentFlag.AlignHCenter
_OUTLINED = ("running", "waiting", "error", "interrupted")


class PaintedCard(Protocol):
    """What the painter reads of a CardItem."""

    card: Card
    state: CardState | None
    area: QRectF
    blocks: list[CardBlock]
    panel: QGraphicsProxyWidget | None
    lit: set[tuple[str, bool]] | None
    hovered: str

    def isSelected(self) -> bool: ...


def outline_tone(item: PaintedCard) -> str | None:
    if item.state and item.state.status in _OUTLINED:
        return status_look(item.state.status)[1]
    return item.card.problem_tone if item.card.problem else item.card.mark_tone if item.card.mark else None


class CardPainter:
    def __init__(self, painter: QPainter, item: PaintedCard) -> None:
        self._painter = painter
        self._item = item
        self._card = item.card
        self._width = item.area.width()
        self._inner = self._width - 2 * PAD

    def paint(self, zoom: float) -> None:
        painter, state = self._painter, self._item.state
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._frame()
        if self._card.dimmed or (state and state.status == "skipped"):
            painter.setOpacity(0.55)
        if zoom < DISTANT_ZOOM and not self._item.panel:
            self._from_afar(state)
        else:
            self._header()
            self._port_labels()
            for block in self._item.blocks:
                getattr(self, f"_{block.kind}")(block, QRectF(PAD, block.top, self._inner, block.height))
        painter.setOpacity(1)
        self._ports()

    def _frame(self) -> None:
        area, tone, selected = (
            QRectF(0, 0, self._width, self._item.area.height()),
            outline_tone(self._item),
            self._item.isSelected(),
        )
        if selected:
            self._box(area.adjusted(-4, -4, 4, 4), "accent", 55, _RADIUS + 4)
        else:
            self._box(area.adjusted(-1, 1, 1, 3), "wire", 28, _RADIUS + 1)
        self._painter.setPen(
            QPen(colour("accent" if selected else tone or "border_strong"), 1.6 if selected or tone else 1)
        )
        self._painter.setBrush(colour("raised"))
        self._painter.drawRoundedRect(area, _RADIUS, _RADIUS)
        if mark := elide(self._card.mark, 150, Size.SMALL, True):
            width = text_width(mark, Size.SMALL, True) + 14
            tag = QRectF(self._width - width - PAD, -9, width, 17)
            self._box(tag, self._card.mark_tone, 255, 8)
            self._text(tag, mark, "surface", Size.SMALL, True, _CENTRE)

    def _header(self) -> None:
        card, tile = self._card, QRectF(10, 10, 28, 28)
        self._box(tile, card.tone, 36, 8)
        draw_icon(self._painter, tile, card.icon, colour(card.tone), 17)
        self._text(QRectF(46, 8 if card.subtitle else 15, self._width - 56, 18), card.title, "text", Size.BODY, True)
        self._text(QRectF(46, 25, self._width - 56, 15), card.subtitle, "muted", Size.SMALL)

    def _from_afar(self, state: CardState | None) -> None:
        card, height = self._card, self._item.area.height()
        tile = QRectF(12, 12, 38, 38)
        self._box(tile, card.tone, 40, 10)
        draw_icon(self._painter, tile, card.icon, colour(card.tone), 26)
        titles = wrap(card.title, self._width - 68, 2 if height > 64 else 1, 21, True)
        for index, line in enumerate(titles):
            self._text(
                QRectF(60, (19 if len(titles) == 1 else 7) + 24 * index, self._width - 66, 24), line, "text", 21, True
            )
        bottom = height - 10
        if (state or card.problem) and height >= 96:
            name, tone = status_look(state.status) if state else ("warning-fill", card.problem_tone)
            bottom -= 28
            draw_icon(self._painter, QRectF(16, bottom, 26, 26), name, colour(tone), 24)
            self._text(QRectF(50, bottom, self._width - 60, 26), state.label if state else "Needs attention", tone, 19)
        room = QRectF(16, 62, self._width - 32, bottom - 64)
        images = tuple(row for row in state.rows if row.image is not None) if state else ()
        text = (state and (state.message or ", ".join(row.text for row in state.rows))) or card.problem or card.body
        if images and room.height() > 30:
            self._pictures(images, room)
        elif text and room.height() >= 22:
            for index, line in enumerate(wrap(text[:400], room.width(), int(room.height() // 22), 17)):
                self._text(QRectF(16, 62 + 22 * index, room.width() + 2, 22), line, "muted", 17)

    def _port_labels(self) -> None:
        card = self._card
        for pins, others, align in ((card.inputs, card.outputs, _LEFT), (card.outputs, card.inputs, _RIGHT)):
            for index, pin in enumerate(pins):
                room = self._inner / 2 - 6 if index < len(others) else self._inner - 4
                left = PAD + 2 if align == _LEFT else self._width - PAD - 2 - room
                name = pin.name if pin.label is None else pin.label
                self._text(
                    QRectF(left, port_y(index) - 9, room, 18),
                    name,
                    "bad" if pin.faulty else "muted",
                    TEXT_SIZE,
                    False,
                    align,
                )

    def _shown_pins(self, is_output: bool) -> list[tuple[float, Pin]]:
        """Each with its place, for `port_y`."""
        pins: list[tuple[float, Pin]] = list(enumerate(self._card.outputs if is_output else self._card.inputs))
        pin = self._card.title_input
        if pin and not is_output and (not pin.hidden or (pin.name, False) in (self._item.lit or ())):
            pins.append((TITLE_PORT, pin))
        return pins

    def _ports(self) -> None:
        painter, lit = self._painter, self._item.lit
        for x, is_output in ((0, False), (self._width, True)):
            for index, pin in self._shown_pins(is_output):
                centre, tone = (QPointF(x, port_y(index)), "bad" if pin.faulty else PORT_TONES.get(pin.type, "wire"))
                painter.setPen(Qt.PenStyle.NoPen)
                if lit and (pin.name, is_output) in lit:
                    painter.setBrush(colour("accent", 90))
                    painter.drawEllipse(centre, 11, 11)
                painter.setPen(QPen(colour("raised"), 2))
                painter.setBrush(colour(tone, 70 if lit is not None and (pin.name, is_output) not in lit else 255))
                if pin.multi:
                    painter.drawRoundedRect(QRectF(x - 5.5, centre.y() - 9, 11, 18), 5, 5)
                else:
                    painter.drawEllipse(centre, 6, 6)

    def _body(self, block: CardBlock, area: QRectF) -> None:
        self._box(area.adjusted(0, 0, 0, -8), "canvas", 190, 7)
        self._lines(block, area.adjusted(8, 5, -6, 0), "muted")

    def _problem(self, block: CardBlock, area: QRectF) -> None:
        draw_icon(self._painter, QRectF(PAD, area.top(), 16, LINE), "warning-fill", colour(self._card.problem_tone), 13)
        self._lines(block, area.adjusted(20, 0, 2, 0), self._card.problem_tone)

    def _status(self, block: CardBlock, area: QRectF) -> None:
        state = self._item.state
        assert state
        name, tone = status_look(state.status)
        self._painter.setPen(colour("border"))
        self._painter.drawLine(QLineF(1, max(area.top(), HEADER), self._width - 1, max(area.top(), HEADER)))
        draw_icon(self._painter, QRectF(PAD, area.top(), 16, area.height()), name, colour(tone), 15)
        detail = (
            state.detail
            if state.since is None
            else f"{state.detail}  {max(0, time.time() - state.since):.1f} s".strip()
        )
        taken = min(text_width(state.label, TEXT_SIZE, True) + 24, self._inner)
        self._text(area.adjusted(21, 0, 0, 0), state.label, tone, TEXT_SIZE, True)
        self._text(area.adjusted(taken + 6, 0, 0, 0), detail, "muted", Size.SMALL, False, _RIGHT)

    def _caption(self, block: CardBlock, area: QRectF) -> None:
        self._lines(block, area.adjusted(0, 0, 2, 0), "muted")

    def _message(self, block: CardBlock, area: QRectF) -> None:
        assert self._item.state
        self._lines(block, area.adjusted(0, 0, 2, 0), "bad" if self._item.state.status == "error" else "text")

    def _row(self, block: CardBlock, area: QRectF) -> None:
        row = block.rows[0]
        if self._item.hovered == row.key:
            self._box(area.adjusted(-5, 0, 5, 0), "hover", 255, 6)
        if block.lines:
            self._lines(block, area.adjusted(0, 3, 0, 0), "text")
            return
        width = min(text_width(row.label, Size.SMALL) + 2, 80)
        self._text(QRectF(PAD, area.top(), width, area.height()), row.label, "muted", Size.SMALL)
        self._text(area.adjusted(width + 6, 0, 0, 0), row.text, "text", TEXT_SIZE)

    def _images(self, block: CardBlock, area: QRectF) -> None:
        self._pictures(block.rows, area.adjusted(0, 0, 0, -6))

    def _more(self, block: CardBlock, area: QRectF) -> None:
        self._text(area, block.lines[0], "accent", TEXT_SIZE, True)

    def _buttons(self, block: CardBlock, area: QRectF) -> None:
        width = (area.width() + 6) / len(block.buttons)
        for index, (key, title) in enumerate(block.buttons):
            face = QRectF(PAD + index * width, area.top() + 1, width - 6, 26)
            self._box(face, "accent", 75 if self._item.hovered == key else 40, 7)
            self._text(face, title, "accent", TEXT_SIZE, True, _CENTRE)

    def _pictures(self, rows: tuple[Row, ...], area: QRectF) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        width = (area.width() + 4) / len(rows)
        for index, row in enumerate(rows):
            assert row.image is not None
            cell = QRectF(area.left() + index * width, area.top(), width - 4, area.height())
            self._box(cell, "canvas", 255, 6)
            target = QRectF(
                QPointF(), row.image.size().toSizeF().scaled(cell.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(cell.center())
            self._painter.drawImage(target, row.image)

    def _box(self, area: QRectF, tone: str, alpha: int, radius: float) -> None:
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(colour(tone, alpha))
        self._painter.drawRoundedRect(area, radius, radius)

    def _lines(self, block: CardBlock, area: QRectF, tone: str) -> None:
        for index, line in enumerate(block.lines):
            self._text(QRectF(area.left(), area.top() + index * LINE, area.width(), LINE), line, tone, TEXT_SIZE)

    def _text(self, area: QRectF, text: str, tone: str, size: int, bold: bool = False, align: int = _LEFT) -> None:
        if text:
            self._painter.setFont(font(size, bold))
            self._painter.setPen(colour(tone))
            self._painter.drawText(area, align, elide(text, area.width(), size, bold))
