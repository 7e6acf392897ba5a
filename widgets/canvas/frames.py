"""The outlines of groups and loops, and the card that stands for a collapsed group."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen

from widgets.canvas.card import CardItem
from widgets.canvas.card_layout import text_width
from widgets.canvas.data import Card, CardState, GroupFrame, Pin
from widgets.theme import Size, colour, draw_icon, font
from widgets.theme.text import elide

FRAME_TITLE = 44
EXPAND = "expand"
_BUTTON = 40
_COLLAPSED_HEIGHT = 174
_GRAVEST_FIRST = ("waiting", "running", "error", "interrupted", "queued", "cancelled", "done", "cached")


class Frames:
    def __init__(self, cards: Mapping[str, CardItem], collapsed: Mapping[str, CardItem]) -> None:
        """`collapsed` has, for each hidden card, the one that stands for it."""
        self._cards, self._collapsed = cards, collapsed
        self.all: Sequence[GroupFrame] = ()
        self._areas: list[tuple[GroupFrame, QRectF]] | None = None
        self._outlines: dict[str, QPainterPath] = {}

    def forget_areas(self) -> None:
        self._areas, self._outlines = None, {}

    def areas(self) -> list[tuple[GroupFrame, QRectF]]:
        """The innermost first. Each goes round those that lie wholly in it."""
        if self._areas is None:
            self._areas = []
            around: dict[str, list[tuple[set[str], QRectF]]] = {}
            for frame in sorted(self.all, key=lambda frame: (len(frame.cards), not frame.is_loop)):
                members = {key for key in frame.cards if key in self._cards}
                items = {self._collapsed.get(key) or self._cards[key] for key in members}
                if frame.collapsed or not items or (frame.is_loop and len(items) == 1):
                    continue
                area = QRectF()
                inner = {id(pair): pair for key in members for pair in around.get(key, ())}.values()
                for part in (*(item.area for item in items), *(at for keys, at in inner if keys <= members)):
                    area = area.united(part)
                area.adjust(*((-16, -18, 16, 24) if frame.is_loop else (-34, -FRAME_TITLE - 10, 34, 24)))
                self._areas.append((frame, area))
                pair = (members, area)
                for key in members:
                    around.setdefault(key, []).append(pair)
        return self._areas

    def title_at(self, point: QPointF) -> tuple[GroupFrame, str] | None:
        """The group whose title bar is there, with `collapse` or `menu` if one of its buttons is."""
        for frame, area in self.areas():
            if not frame.is_loop and area.contains(point) and point.y() < area.top() + FRAME_TITLE:
                from_right = int((area.right() - 8 - point.x()) // _BUTTON)
                return frame, {0: "menu", 1: "collapse"}.get(from_right, "")
        return None

    def paint(self, painter: QPainter, exposed: QRectF, zoom: float = 1, has_buttons: bool = False) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for frame, area in reversed(self.areas()):
            if area.adjusted(-4, -4, 4, 20).intersects(exposed):
                pen = QPen(colour(frame.tone, 255 if frame.is_loop else 190), max(1.4, 1.1 / zoom))
                pen.setStyle(Qt.PenStyle.DashLine if frame.is_loop and zoom > 0.2 else Qt.PenStyle.SolidLine)
                painter.setPen(pen)
                painter.setBrush(colour(frame.tone, 10 if frame.is_loop else 24))
                painter.drawPath(self._outline(frame, area))
                if frame.is_loop:
                    _paint_loop_tag(painter, frame, area, zoom)
                else:
                    _paint_title(painter, frame, area, zoom, has_buttons)

    def _outline(self, frame: GroupFrame, area: QRectF) -> QPainterPath:
        """A loop's leaves out each card that stands among its own but does not repeat."""
        if frame.id not in self._outlines:
            outline, members = QPainterPath(), set(frame.cards)
            outline.addRoundedRect(area, 16, 16)
            for key, item in self._cards.items() if frame.is_loop else ():
                if item.area.intersects(area) and key not in members and key not in self._collapsed:
                    hole = QPainterPath()
                    hole.addRoundedRect(item.area.adjusted(-20, -20, 20, 26), 16, 16)
                    outline = outline.subtracted(hole)
            self._outlines[frame.id] = outline
        return self._outlines[frame.id]


def _paint_title(painter: QPainter, frame: GroupFrame, area: QRectF, zoom: float, has_buttons: bool) -> None:
    size = min(36, max(Size.TITLE + 2, round(12 / zoom)))
    bar = QRectF(area.left() + 34, area.top() + 4, area.width() - 42 - 2 * _BUTTON * has_buttons, FRAME_TITLE)
    painter.setPen(colour(frame.tone))
    painter.setFont(font(size, bold=True))
    painter.drawText(bar, Qt.AlignmentFlag.AlignVCenter, elide(frame.title, bar.width(), size, True))
    for index, name in enumerate(("arrows-in-simple", "dots-three-bold") if has_buttons else ()):
        face = QRectF(bar.right() + index * _BUTTON, bar.top(), _BUTTON, bar.height())
        draw_icon(painter, face, name, colour(frame.tone), size + 2)


def _paint_loop_tag(painter: QPainter, frame: GroupFrame, area: QRectF, zoom: float) -> None:
    size = min(28, max(Size.SMALL, round(10 / zoom)))
    title = elide(frame.title, area.width() - 48 - 2.5 * size, size, True)
    tag = QRectF(area.left() + 24, area.bottom() - size * 0.75, text_width(title, size, True) + 2.5 * size, size * 1.5)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(frame.tone))
    painter.drawRoundedRect(tag, tag.height() / 2, tag.height() / 2)
    draw_icon(painter, QRectF(tag.left(), tag.top(), 2 * size, tag.height()), "repeat-bold", colour("surface"), size)
    painter.setFont(font(size, bold=True))
    painter.drawText(tag.adjusted(1.8 * size, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, title)


def collapsed_card(frame: GroupFrame, members: Sequence[Card], is_fed: bool, feeds: bool) -> Card:
    faulty = min((card for card in members if card.problem), key=lambda card: card.problem_tone, default=None)
    marked = next((card for card in members if card.mark), None)
    return Card(
        frame.id,
        frame.title,
        min(card.x for card in members),
        min(card.y for card in members),
        f"Group of {len(members):,}",
        "stack",
        frame.tone,
        (Pin("in", label="", multi=True),) if is_fed else (),
        (Pin("out", label="", multi=True),) if feeds else (),
        ", ".join(card.title for card in sorted(members, key=lambda card: (card.x, card.y))[:20]),
        problem=f"{faulty.title}: {faulty.problem}" if faulty else "",
        problem_tone=faulty.problem_tone if faulty else "bad",
        buttons=((EXPAND, "Expand"),),
        mark=marked.mark if marked else "",
        mark_tone=marked.mark_tone if marked else "accent",
        height=_COLLAPSED_HEIGHT,
        idle=next((card.idle for card in members if card.idle), ""),
        stacked=True,
    )


def collapsed_state(members: Sequence[CardItem]) -> CardState | None:
    """That of the card which most needs attention."""
    ran = [(item.state, item.card.title) for item in members if item.state]
    if not ran:
        return None
    ranks = {status: rank for rank, status in enumerate(_GRAVEST_FIRST)}
    gravest, title = min(ran, key=lambda pair: ranks.get(pair[0].status, len(ranks)))
    ended = sum(state.status not in ("waiting", "running", "queued", "cancelled") for state, _ in ran)
    return CardState(
        gravest.status,
        gravest.label,
        f"{ended:,} of {len(ran):,}",
        caption=f"{title}: {gravest.message}" if gravest.message else title if gravest.status == "running" else "",
    )
