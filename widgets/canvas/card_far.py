"""A card as it is seen from afar: its title and status keep their size on screen, and the rest gives way."""

from msgspec import Struct
from PySide6.QtCore import QRectF

from widgets.canvas.card_layout import text_width, wrap
from widgets.theme.text import elide

_TITLE_PIXELS = (13, 12, 11, 10)
SMALL_PIXELS = 11
_ROOMY_PIXELS = 104


class FarLayout(Struct, frozen=True):
    """In pixels on screen, from the card's corner."""

    size: int
    title: tuple[str, ...]
    title_area: QRectF
    icon: QRectF | None
    result: QRectF
    status: QRectF


def line_height(size: int) -> int:
    return size + 2


def lay_out_far(title: str, width: float, height: float, has_status: bool) -> FarLayout:
    is_roomy = width >= _ROOMY_PIXELS
    pad, foot = (6, 20) if is_roomy else (3, 15)
    status = QRectF(0, height - foot, width, foot) if has_status else QRectF(0, height, width, 0)
    # The largest type that shows the whole title and breaks no word. The icon goes before the type gets small.
    tries = [(size, 20) for size in _TITLE_PIXELS[:2] if is_roomy] + [(size, 0) for size in _TITLE_PIXELS[1:]]
    for size, indent in tries:
        room = width - 2 * pad - indent
        most = max(1, int((status.top() - pad + 1) // line_height(size)))
        lines = wrap(title[:200], room, most, size, True)
        if " ".join(lines).split() == title.split():
            break
    else:
        # A word that is too long for a line reads better cut than broken.
        words = (
            elide(word, room, size, True) if text_width(word, size, True) > room else word for word in title.split()
        )
        lines = wrap(" ".join(words)[:200], room, most, size, True)
    title_area = QRectF(pad + indent, pad + is_roomy, room + 1, len(lines) * line_height(size))
    top = max(title_area.bottom(), pad + 16 * bool(indent)) + 3
    result = QRectF(pad, top, width - 2 * pad, max(0, status.top() - top - 2))
    return FarLayout(size, lines, title_area, QRectF(pad, pad, 16, 16) if indent else None, result, status)
