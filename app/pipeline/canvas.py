"""A canvas that sets stages of cards in reading order, joined by one line, and makes room for an open card."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from app.editing.placing import show_whole
from widgets.canvas import Canvas, Card
from widgets.canvas.card_layout import HEADER, WIDTH
from widgets.canvas.wire import add_rounded
from widgets.painting import contained
from widgets.theme import colour

_ACROSS, _DOWN, _STACKED = 44, 48, 16
_MARGIN = 72
_READABLE_ZOOM = 0.8


class PipelineCanvas(Canvas):
    opened = Signal(str)
    """A click on a card itself, or Enter."""

    def __init__(self, name: str) -> None:
        self._stages: list[list[Card]] = []
        super().__init__(name)
        self.key: str | None = None
        self._wired = True
        self._joined: list[list[list[QRectF]]] = []
        """The areas that the line runs through."""
        self._line = QPainterPath()
        self._tips = QPainterPath()
        self._just_clicked = self._double_clicking = False
        self.clicked.connect(self._card_clicked)
        self.activated.connect(self._card_activated)

    @property
    def open_card(self) -> str:
        return next((key for key, item in self.board.cards.items() if item.panel), "")

    def show_pipeline(self, key: str, stages: Sequence[Sequence[Card]], wired: bool = True) -> None:
        """Show these cards. Under the same key, the view, the selection and the open card stay."""
        is_new, self.key = key != self.key, key
        if is_new:
            if self.open_card:
                super().expand(self.open_card, None)
            self.select([])
        self._stages, self._wired = [list(stage) for stage in stages if stage], wired
        self._arrange(refit=is_new)

    def expand(self, card_id: str, widget: QWidget | None) -> None:
        super().expand(card_id, widget)
        self._arrange(refit=widget is None)
        if widget is None:
            self.reveal(card_id)
        else:
            self._fitted = None

    def _fit_pipeline(self) -> None:
        self.frame(self.board.bounds().united(self._line.boundingRect()), _READABLE_ZOOM)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._stages:
            self._arrange()
            if self.open_card:
                show_whole(self, self.open_card)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # Its first click has opened the card already. With a key in between, the two are clicks of their own.
        self._double_clicking = self._just_clicked
        super().mouseDoubleClickEvent(event)
        self._double_clicking = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._just_clicked = False
        super().keyPressEvent(event)

    @contained
    def drawBackground(self, painter: QPainter, area: QRectF | QRect) -> None:
        super().drawBackground(painter, area)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        pen = QPen(colour("wire"), 1.8, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
        painter.strokePath(self._line, pen)
        painter.strokePath(self._tips, pen)
        painter.restore()

    def _card_clicked(self, card_id: str, key: str) -> None:
        self._just_clicked = True
        if not key:
            self.opened.emit(card_id)

    def _card_activated(self, card_id: str) -> None:
        if not self._double_clicking:
            self.opened.emit(card_id)

    def _arrange(self, refit: bool = False) -> None:
        cards = {card.id: card for card in itertools.chain(*self._stages)}
        if (open_card := self.open_card) in cards:
            # It shows the whole of what these only begin.
            cards[open_card] = replace(cards[open_card], body="", problem="")
        # A card's size is known once it is on the board.
        self.show_graph(list(cards.values()), [])
        self._place_cards(refit)

    def _place_cards(self, refit: bool = False) -> None:
        """Move the cards that are on the board to where their sizes put them."""
        cards = {card.id: self.board.cards[card.id].card for card in itertools.chain(*self._stages)}
        sizes = [[self.card_area(card.id).size() for card in stage] for stage in self._stages]
        rows = self._best_rows(sizes)
        places = zip(cards.values(), itertools.chain(*itertools.chain(*rows)), strict=False)
        self.show_graph([replace(card, x=area.x(), y=area.y()) for card, area in places], [])
        if (joined := rows if self._wired else []) != self._joined:
            self._joined = joined
            self._line, self._tips = _line_through(joined)
        if refit or self._fitted:
            self._fit_pipeline()

    def _best_rows(self, sizes: list[list[QSizeF]]) -> list[list[list[QRectF]]]:
        """As many stages to a row as fit at full size, or one more if the whole then shows larger."""
        room = QSizeF(self.viewport().size()) - QSizeF(_MARGIN, _MARGIN)
        columns = max(1, int((room.width() + _ACROSS) // (WIDTH + _ACROSS)))

        def zoom(rows: list[list[list[QRectF]]]) -> float:
            areas = list(itertools.chain(*itertools.chain(*rows))) or [QRectF(0, 0, 1, 1)]
            across = room.width() / (max(area.right() for area in areas) + _ACROSS)
            down = room.height() / max(area.bottom() for area in areas)
            return min(1, across, down) if across >= _READABLE_ZOOM else 0

        return max((_rows(sizes, count * (WIDTH + _ACROSS)) for count in (columns, columns + 1)), key=zoom)


def _rows(sizes: list[list[QSizeF]], width: float) -> list[list[list[QRectF]]]:
    """The area of each card, by row and by stage."""
    rows: list[list[list[QRectF]]] = [[]]
    left = top = bottom = 0.0
    for stage in sizes:
        widest = max(size.width() for size in stage)
        if left and left + widest > width:
            rows.append([])
            left, top = 0, bottom + _DOWN
        tops = itertools.accumulate((size.height() + _STACKED for size in stage), initial=top)
        rows[-1].append([QRectF(QPointF(left, y), size) for y, size in zip(tops, stage, strict=False)])
        left, bottom = left + widest + _ACROSS, max(bottom, rows[-1][-1][-1].bottom())
    return rows


def _line_through(rows: list[list[list[QRectF]]]) -> tuple[QPainterPath, QPainterPath]:
    """The line from each stage to the next, and its arrowheads. At a row's end it returns between the rows."""
    line, tips = QPainterPath(), QPainterPath()
    stages = [(stage, row[0] is stage) for row in rows for stage in row]
    for (sources, _), (targets, wraps) in itertools.pairwise(stages):
        out, back = max(area.right() for area in sources) + _ACROSS / 2, targets[0].left() - _ACROSS / 2
        lane = targets[0].top() - _DOWN / 2
        between = [QPointF(out, lane), QPointF(back, lane)] if wraps else []
        for source, target in {*((n, 0) for n in range(len(sources))), *((0, n) for n in range(len(targets)))}:
            start = sources[source].topRight() + QPointF(0, HEADER / 2)
            end = targets[target].topLeft() + QPointF(-3, HEADER / 2)
            add_rounded(line, [start, QPointF(out, start.y()), *between, QPointF(back, end.y()), end])
            add_rounded(tips, [end + QPointF(-5, -5), end, end + QPointF(-5, 5)], 0)
    return line, tips
