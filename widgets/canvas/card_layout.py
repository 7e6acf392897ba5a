"""Where each part of a card goes. Painting and hit testing both read this."""

import math
from functools import lru_cache

from msgspec import Struct
from PySide6.QtCore import QRectF
from PySide6.QtGui import QTextLayout, QTextOption

from widgets.canvas.data import Card, CardState, Row
from widgets.theme import Size, font
from widgets.theme.text import elide, metrics

WIDTH = 236
HEADER = 48
PORT_ROW = 22
LINE = 16
PAD = 12
STATUS_ROW = 26
RESULT_ROW = 18
BUTTON_ROW = 32
TEXT_SIZE = Size.SMALL + 1
TITLE_PORT = -1.5
"""For `port_y`: the place beside the title."""
PLAY, SEEK = "play:", "seek:"
"""Before a row's key, these are the keys of its clip's button and bar."""
_BODY_PADDING, _LEAST_PICTURE, _CLIP_BAR, _MORE_WIDTH = 14, 36, 22, 48


class CardBlock(Struct, frozen=True):
    kind: str
    """body, hint, problem, status, caption, message, row, image, play, seek, more or button."""
    area: QRectF
    lines: tuple[str, ...] = ()
    row: Row | None = None
    key: str = ""
    """What a click on it means."""


def port_y(index: float) -> float:
    return HEADER + PORT_ROW * (index + 0.5) - 2


def lay_out(card: Card, state: CardState | None, width: float) -> tuple[list[CardBlock], float]:
    """The blocks under the ports, and the card's height."""
    pins = max(len(card.inputs), len(card.outputs))
    top = HEADER + pins * PORT_ROW + (2 if pins else 0)
    foot = STATUS_ROW if card.height and (state or card.idle) else 0
    pane = _Pane(width - 2 * PAD, card.height - top - foot - 4 if card.height else math.inf)
    # Room is given out by importance, and the parts are then set in reading order.
    is_asking = bool(state and state.buttons)
    buttons = pane.buttons(state.buttons if state and is_asking else card.buttons)
    problem = pane.text("problem", "" if is_asking else card.problem, 2 if state and state.message else 4, 20)
    said, message, results = _Strip(), _Strip(), _Strip()
    if state:
        message = pane.text("message", state.message, 8, key="message")
        if state.rows and pane.room >= LINE + 2 * RESULT_ROW:
            said = pane.text("caption", state.caption, 1)
        results = pane.results(state.rows, state.more)
        if not said.blocks:
            said = pane.text("caption", state.caption, 6)
    repeats = state and state.rows and state.rows[0].text.split() == card.body.split()
    most = 20 if card.height else card.body_lines
    body = pane.text("body", "" if repeats else card.body, most, 16, _BODY_PADDING + (0 if card.height else 4))
    strips = [body, problem, said, message, results]
    if not any(strip.blocks for strip in strips):
        strips = [pane.text("hint", card.hint, 4)]
    blocks: list[CardBlock] = []
    bottom: float = top
    for strip in (*strips, buttons):
        bottom += pane.room if strip is buttons and card.height else 0
        for block in strip.blocks:
            block.area.translate(PAD, bottom)
        blocks += strip.blocks
        bottom += strip.height + (6 if strip is problem and strip.blocks and not card.height else 0)
    if foot:
        blocks.append(CardBlock("status", QRectF(PAD, card.height - foot, pane.width, foot)))
    return blocks, card.height or bottom + 4


class _Strip(Struct, frozen=True):
    """Blocks that go together, placed from the strip's own corner."""

    height: float = 0
    blocks: list[CardBlock] = []


class _Pane:
    """The room between a card's ports and its status. Each method takes what it needs, or what is left."""

    def __init__(self, width: float, room: float) -> None:
        self.width, self.room = width, room

    def text(self, kind: str, text: str, most: int, indent: float = 0, padding: float = 0, key: str = "") -> _Strip:
        most = int(min(most, (self.room - padding) / LINE))
        if not text.strip() or most < 1:
            return _Strip()
        lines = wrap(text[:2000], self.width - indent, most, TEXT_SIZE)
        height = len(lines) * LINE + padding
        return self._take(height, [CardBlock(kind, QRectF(0, 0, self.width, height), lines, key=key)])

    def buttons(self, buttons: tuple[tuple[str, str], ...]) -> _Strip:
        step = (self.width + 6) / max(1, len(buttons))
        faces = [
            CardBlock("button", QRectF(index * step, 3, step - 6, 26), (title,), key=key)
            for index, (key, title) in enumerate(buttons)
        ]
        return self._take(BUTTON_ROW if faces else 0, faces)

    def results(self, rows: tuple[Row, ...], more: int) -> _Strip:
        if self.room < RESULT_ROW:
            return _Strip()
        pictures = [row for row in rows if row.image is not None] if self.room >= _LEAST_PICTURE else []
        texts = [row for row in rows if row.image is None or not pictures]
        texts = texts[: int((self.room - (_LEAST_PICTURE if pictures else 0)) // RESULT_ROW)]
        more += len(rows) - len(pictures) - len(texts)
        top = self.room - len(texts) * RESULT_ROW if pictures else 0
        blocks, step = [], (self.width + 4) / max(1, len(pictures))
        for index, row in enumerate(pictures):
            cell = QRectF(index * step, 0, step - 4, top - 2)
            blocks.append(CardBlock("image", cell, row=row, key=row.key))
            blocks += _clip_controls(row, cell.adjusted(0, cell.height() - _CLIP_BAR, 0, 0))
        for row in texts:
            width = self.width - (_MORE_WIDTH if more and row is texts[-1] else 0)
            is_alone = len(texts) == 1 and not pictures and not more
            is_prose = is_alone and not row.label and not row.clip
            lines = wrap(row.text, width, int((self.room - 2) // LINE), TEXT_SIZE) if is_prose else ()
            area = QRectF(0, top, width, max(RESULT_ROW, len(lines) * LINE + 2))
            top = area.bottom()
            if row.clip and is_alone and self.room >= RESULT_ROW + _CLIP_BAR:
                blocks += _clip_controls(row, QRectF(0, top, width, _CLIP_BAR))
                top += _CLIP_BAR
            elif row.clip:
                blocks += _clip_controls(row, QRectF(0, area.top(), RESULT_ROW, RESULT_ROW))
                area.setLeft(RESULT_ROW + 6)
            blocks.append(CardBlock("row", area, lines, row, row.key))
        if more:
            corner = QRectF(self.width - _MORE_WIDTH, top - RESULT_ROW if texts else 2, _MORE_WIDTH, RESULT_ROW)
            blocks.append(CardBlock("more", corner, (f"+{short_number(more)}",), key="more"))
        return self._take(top, blocks)

    def _take(self, height: float, blocks: list[CardBlock]) -> _Strip:
        self.room -= height
        return _Strip(height, blocks)


def _clip_controls(row: Row, bar: QRectF) -> list[CardBlock]:
    if not row.clip:
        return []
    button = CardBlock("play", QRectF(bar.left(), bar.top(), bar.height(), bar.height()), row=row, key=PLAY + row.key)
    rest = bar.adjusted(bar.height() + 2, 0, 0, 0)
    return [button, CardBlock("seek", rest, row=row, key=SEEK + row.key)] if rest.width() > 70 else [button]


def short_number(number: int) -> str:
    """Exact below 10,000."""
    return f"{number:,}" if number < 10_000 else f"{number // 1000}k" if number < 10**6 else f"{number / 10**6:.1f}M"


@lru_cache(maxsize=8192)
def text_width(text: str, size: int, bold: bool = False) -> float:
    return metrics(size, bold).horizontalAdvance(text)


@lru_cache(maxsize=8192)
def wrap(text: str, width: float, most: int, size: int, bold: bool = False) -> tuple[str, ...]:
    """At most `most` lines; the last is elided if there is more."""
    text = "\u2028".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    if "\u2028" not in text and text_width(text, size, bold) <= width:
        return (text,)
    layout = QTextLayout(text, font(size, bold))
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    starts: list[int] = []
    layout.beginLayout()
    while len(starts) < most and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        starts.append(2 * line.textStart())
    layout.endLayout()
    # Qt counts in UTF-16.
    units = text.encode("utf-16-le", "replace")
    lines = [
        units[start:end].decode("utf-16-le").strip() for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]
    return (*lines[:-1], elide(lines[-1], width, size, bold))
