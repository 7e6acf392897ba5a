"""Paints a card: in full from close by, and in a few words from further away."""

import math
import time
from typing import Protocol

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsProxyWidget

from widgets.canvas.card_far import SMALL_PIXELS, FarLayout, lay_out_far, line_height
from widgets.canvas.card_layout import LINE, PAD, TEXT_SIZE, TITLE_PORT, CardBlock, port_y, text_width, wrap
from widgets.canvas.data import Card, CardState, Pin, Playback, Row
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
    panel: QGraphicsProxyWidget | None
    lit: set[tuple[str, bool]] | None
    hovered: str
    playback: Playback | None

    @property
    def blocks(self) -> list[CardBlock]: ...

    @property
    def shown_state(self) -> CardState | None: ...

    def isSelected(self) -> bool: ...


def outline_tone(item: PaintedCard) -> str | None:
    if item.state and item.state.status in _OUTLINED:
        return status_look(item.state.status)[1]
    return item.card.problem_tone if item.card.problem else item.card.mark_tone if item.card.mark else None


def status_of(item: PaintedCard) -> tuple[str, str, str] | None:
    """Its icon, tone and words. A fault in the card outranks a run that is over."""
    card, state = item.card, item.state
    if card.problem and (state is None or (card.problem_tone == "bad" and state.status not in _OUTLINED)):
        return "warning-fill", card.problem_tone, "Needs a fix" if card.problem_tone == "bad" else "Check it"
    if state:
        return *status_look(state.status), state.label
    return ("circle-dashed", "muted", card.idle) if card.idle else None


def far_layout_of(item: PaintedCard, zoom: float) -> FarLayout:
    return lay_out_far(item.card.title, item.area.width() * zoom, item.area.height() * zoom, bool(status_of(item)))


def track_of(bar: QRectF) -> QRectF:
    """The part of a clip's bar that stands for its length."""
    return QRectF(bar.left() + 8, bar.center().y() - 2, bar.width() - 52, 4)


class CardPainter:
    def __init__(self, painter: QPainter, item: PaintedCard) -> None:
        self._painter = painter
        self._item = item
        self._zoom = 1.0
        self._card = item.card
        self._width = item.area.width()
        self._inner = self._width - 2 * PAD

    def paint(self, zoom: float) -> None:
        painter, state = self._painter, self._item.state
        self._zoom = zoom
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._frame()
        if self._card.dimmed or (state and state.status == "skipped"):
            painter.setOpacity(0.7)
        if zoom < DISTANT_ZOOM and not self._item.panel:
            self._from_afar(self._item.shown_state)
        else:
            self._header()
            self._port_labels()
            for block in self._item.blocks:
                getattr(self, f"_{block.kind}")(block, block.area)
        painter.setOpacity(1)
        self._ports()
        self._mark()

    def _legible(self, size: int, pixels: float) -> int:
        """A type size that is at least so many pixels on screen."""
        return max(size, math.ceil(pixels / self._zoom))

    def _frame(self) -> None:
        area, tone, selected = (
            QRectF(0, 0, self._width, self._item.area.height()),
            outline_tone(self._item),
            self._item.isSelected(),
        )
        painter, pixel = self._painter, max(1, 1 / self._zoom)
        if selected:
            self._box(area.adjusted(-5, -5, 5, 5), "accent", 70, _RADIUS + 5)
        painter.setBrush(colour("raised"))
        edge = "accent" if selected else tone or (self._card.tone if self._card.stacked else "card_edge")
        painter.setPen(QPen(colour(edge), pixel))
        for depth in (10, 5) if self._card.stacked else ():
            painter.drawRoundedRect(area.adjusted(depth * 1.5, depth, -depth * 1.5, depth), _RADIUS, _RADIUS)
        painter.setPen(QPen(colour(edge), pixel * (2 if selected or tone else 1)))
        # On whole pixels: a line that straddles two has half the contrast.
        on_screen = QRectF(painter.transform().mapRect(area).toRect())
        if not (selected or tone):
            on_screen.adjust(0.5, 0.5, -0.5, -0.5)
        painter.drawRoundedRect(painter.transform().inverted()[0].mapRect(on_screen), _RADIUS, _RADIUS)

    def _mark(self) -> None:
        size = min(26, self._legible(Size.SMALL, 9.5))
        if mark := elide(self._card.mark, self._inner - size, size, True):
            width, height = text_width(mark, size, True) + size + 3, size + 6
            tag = QRectF(self._width - width - PAD, max(-17, 8 - height), width, height)
            self._box(tag, self._card.mark_tone, 255, height / 2)
            self._text(tag, mark, "surface", size, True, _CENTRE)

    def _header(self) -> None:
        card, tile, room = self._card, QRectF(10, 10, 28, 28), self._width - 54
        self._box(tile, card.tone, 36, 8)
        draw_icon(self._painter, tile, card.icon, colour(card.tone), 17)
        size = Size.BODY if self._item.panel else self._legible(Size.BODY, 10.5)
        # On a card that runs, a long title takes the subtitle's line.
        lines = wrap(card.title[:300], room, 2, size, True)
        subtitle = card.subtitle if len(lines) == 1 or not card.height else ""
        lines = (card.title,) if subtitle else lines
        top = 24 - (len(lines) * (size + 3) + (15 if subtitle else 0)) / 2
        for line in lines:
            self._text(QRectF(46, top, room + 1, size + 4), line, "text", size, True)
            top += size + 3
        self._text(QRectF(46, top + 1, room, 15), subtitle, "muted", Size.SMALL)

    def _from_afar(self, state: CardState | None) -> None:
        """In pixels, so that the type is as crisp as anywhere else in the window."""
        painter, card, far = self._painter, self._card, far_layout_of(self._item, self._zoom)
        painter.save()
        painter.scale(1 / self._zoom, 1 / self._zoom)
        if far.icon:
            draw_icon(painter, far.icon, card.icon, colour(card.tone), 15)
        self._far_lines(far.title, far.title_area, "text", far.size, True)
        if status := status_of(self._item):
            self._far_status(far.status, *status)
        rows, room = state.rows if state else (), far.result
        text = card.problem or (state and (state.message or ", ".join(row.text for row in rows))) or card.body
        text = text or card.subtitle
        if rows and rows[0].image is not None and room.height() >= 14:
            self._picture(rows[0], room)
        elif text.strip() and (most := int(room.height() // line_height(SMALL_PIXELS))) and room.width() > 76:
            room = room.adjusted(20 if rows and rows[0].clip else 0, 0, 0, 0)
            self._far_lines(wrap(text[:400], room.width() - 1, most, SMALL_PIXELS), room, "muted", SMALL_PIXELS)
        if rows and rows[0].clip and room.height() >= 14:
            side = min(18, room.height())
            self._play_button(rows[0], QRectF(far.result.left(), room.top(), side, side))
        painter.restore()

    def _far_lines(self, lines: tuple[str, ...], area: QRectF, tone: str, size: int, bold: bool = False) -> None:
        step = line_height(size)
        for index, line in enumerate(lines):
            place = QRectF(area.left(), area.top() + index * step - 1, area.width(), step + 2)
            self._text(place, line, tone, size, bold)

    def _far_status(self, area: QRectF, name: str, tone: str, words: str) -> None:
        outline, radius = QPainterPath(), _RADIUS * self._zoom
        outline.addRoundedRect(area.adjusted(1, -2 * radius, -1, -1), radius, radius)
        self._painter.save()
        self._painter.setClipRect(area)
        self._painter.fillPath(outline, colour(tone, 22))
        self._painter.restore()
        area = area.adjusted(5 if area.width() > 90 else 3, 0, -2, -1)
        size = SMALL_PIXELS if text_width(words, SMALL_PIXELS) + 15 <= area.width() else SMALL_PIXELS - 1
        if text_width(words, size) + 14 <= area.width():
            draw_icon(self._painter, QRectF(area.left(), area.top(), 12, area.height()), name, colour(tone), 12)
            area.adjust(14, 0, 0, 0)
        self._text(area, words, tone, size)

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
        box = area.adjusted(0, 0, 0, -4 if self._card.height else -8)
        self._box(box, "sunken", 255, 7)
        self._lines(block, box.adjusted(8, 5, -6, 0), "muted")

    def _hint(self, block: CardBlock, area: QRectF) -> None:
        self._lines(block, area.adjusted(0, 2, 2, 0), "muted")

    def _problem(self, block: CardBlock, area: QRectF) -> None:
        draw_icon(self._painter, QRectF(PAD, area.top(), 16, LINE), "warning-fill", colour(self._card.problem_tone), 13)
        self._lines(block, area.adjusted(20, 0, 2, 0), self._card.problem_tone)

    def _status(self, block: CardBlock, area: QRectF) -> None:
        state, status, size = self._item.state, status_of(self._item), self._legible(TEXT_SIZE, 10)
        assert status
        name, tone, words = status
        self._painter.setPen(colour("border_strong"))
        self._painter.drawLine(QLineF(1, area.top(), self._width - 1, area.top()))
        draw_icon(self._painter, QRectF(PAD, area.top(), 16, area.height()), name, colour(tone), size + 3)
        self._text(area.adjusted(21, 0, 0, 0), words, tone, size, state is not None)
        if state and state.label == words:
            clock = "" if state.since is None else f"  {max(0, time.time() - state.since):.1f} s"
            taken = min(text_width(words, size, True) + 30, self._inner)
            self._text(area.adjusted(taken, 0, 0, 0), state.detail + clock, "muted", Size.SMALL, False, _RIGHT)

    def _caption(self, block: CardBlock, area: QRectF) -> None:
        self._lines(block, area.adjusted(0, 0, 2, 0), "muted")

    def _message(self, block: CardBlock, area: QRectF) -> None:
        assert self._item.state
        self._lines(block, area.adjusted(0, 0, 2, 0), "bad" if self._item.state.status == "error" else "text")

    def _row(self, block: CardBlock, area: QRectF) -> None:
        assert block.row
        row = block.row
        if self._item.hovered == row.key:
            self._box(area.adjusted(-5, 0, 5, 0), "hover", 255, 6)
        if block.lines:
            self._lines(block, area.adjusted(0, 1, 2, 0), "text")
            return
        width = min(text_width(row.label, Size.SMALL) + 8, 86) if row.label else 0
        self._text(QRectF(area.left(), area.top(), width - 6, area.height()), row.label, "muted", Size.SMALL)
        self._text(area.adjusted(width, 0, 0, 0), row.text, "text", TEXT_SIZE)

    def _image(self, block: CardBlock, area: QRectF) -> None:
        assert block.row
        self._picture(block.row, area)

    def _more(self, block: CardBlock, area: QRectF) -> None:
        self._box(area.adjusted(2, 1, 0, -1), "accent_soft", 255, 8)
        self._text(area.adjusted(2, 0, 0, 0), block.lines[0], "accent", Size.SMALL, True, _CENTRE)

    def _button(self, block: CardBlock, area: QRectF) -> None:
        self._box(area, "accent", 75 if self._item.hovered == block.key else 40, 7)
        self._text(area, block.lines[0], "accent", TEXT_SIZE, True, _CENTRE)

    def _play(self, block: CardBlock, area: QRectF) -> None:
        assert block.row
        self._play_button(block.row, area)

    def _seek(self, block: CardBlock, area: QRectF) -> None:
        assert block.row
        playback = self._playback_of(block.row)
        self._box(area.adjusted(0, 1, 0, -1), "sunken", 230, 10)
        track = track_of(area)
        self._box(track, "card_edge", 160, 2)
        if playback and playback.duration:
            track.setWidth(track.width() * playback.position / playback.duration)
            self._box(track, "accent", 255, 2)
        clock = "{}:{:02}".format(*divmod(playback.position // 1000 if playback else 0, 60))
        self._text(area.adjusted(0, 0, -8, 0), clock, "muted", Size.SMALL, False, _RIGHT)

    def _play_button(self, row: Row, area: QRectF) -> None:
        playback = self._playback_of(row)
        self._box(area.adjusted(1, 1, -1, -1), "action", 255, area.height() / 2)
        name = "pause-fill" if playback and playback.is_playing else "play-fill"
        draw_icon(self._painter, area, name, colour("on_action"), round(area.height() / 2))

    def _playback_of(self, row: Row) -> Playback | None:
        playback = self._item.playback
        return playback if playback and playback.clip == row.clip else None

    def _picture(self, row: Row, cell: QRectF) -> None:
        playback = self._playback_of(row)
        image = playback.frame if playback and playback.frame is not None else row.image
        assert image is not None
        self._painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self._box(cell, "sunken", 255, 6)
        target = QRectF(QPointF(), image.size().toSizeF().scaled(cell.size(), Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(cell.center())
        self._painter.drawImage(target, image)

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
