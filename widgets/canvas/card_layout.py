"""Where each part of a card goes. Painting and hit testing both read this."""

from functools import lru_cache

from msgspec import Struct
from PySide6.QtGui import QTextLayout, QTextOption

from widgets.canvas.data import Card, CardState, Row
from widgets.theme import Size, font
from widgets.theme.text import elide, metrics

WIDTH = 236
HEADER = 48
PORT_ROW = 22
LINE = 16
PAD = 12
STATUS_ROW = 28
RESULT_ROW = 22
IMAGE_ROW = 124
BUTTON_ROW = 34
TEXT_SIZE = Size.SMALL + 1
TITLE_PORT = -1.5
"""For `port_y`: the place beside the title."""


class CardBlock(Struct, frozen=True):
    kind: str
    """body, problem, status, caption, message, row, images, more or buttons."""
    top: float
    height: float
    lines: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()
    buttons: tuple[tuple[str, str], ...] = ()

    @property
    def keys(self) -> list[str]:
        """What a click means, for equal parts from left to right."""
        fixed = [self.kind] if self.kind in ("more", "message") else []
        return fixed or [row.key for row in self.rows] or [key for key, _ in self.buttons]


def port_y(index: float) -> float:
    return HEADER + PORT_ROW * (index + 0.5) - 2


def lay_out(card: Card, state: CardState | None, width: float) -> tuple[list[CardBlock], float]:
    """The blocks under the ports, and the card's height."""
    blocks: list[CardBlock] = []
    pins = max(len(card.inputs), len(card.outputs))
    top: float = HEADER + pins * PORT_ROW + (2 if pins else 0)
    inner = width - 2 * PAD

    def add(kind: str, height: float, **content: tuple) -> None:  # type: ignore[type-arg]
        nonlocal top
        blocks.append(CardBlock(kind, top, height, **content))
        top += height

    def add_text(kind: str, text: str, room: float, most: int, padding: float) -> None:
        if text:
            lines = wrap(text[:2000], room, most, TEXT_SIZE)
            add(kind, len(lines) * LINE + padding, lines=lines)

    add_text("body", card.body, inner - 16, card.body_lines, 18)
    add_text("problem", card.problem, inner - 20, 4, 8)
    if card.buttons:
        add("buttons", BUTTON_ROW, buttons=card.buttons)
    if state:
        add("status", STATUS_ROW)
        add_text("caption", state.caption, inner, 3, 4)
        add_text("message", state.message, inner, 5, 6)
        if images := tuple(row for row in state.rows if row.image is not None):
            add("images", IMAGE_ROW if len(images) == 1 else inner / len(images) + 6, rows=images)
        for row in state.rows:
            if row.image is None:
                lines = wrap(row.text, inner - 8, 4, TEXT_SIZE) if not row.label else ()
                add("row", max(RESULT_ROW, len(lines) * LINE + 6), rows=(row,), lines=lines)
        if state.more:
            add("more", RESULT_ROW, lines=(f"+{state.more:,}",))
        if state.buttons:
            add("buttons", BUTTON_ROW, buttons=state.buttons)
    return blocks, top + (0 if blocks and blocks[-1].kind == "status" else 4)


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
