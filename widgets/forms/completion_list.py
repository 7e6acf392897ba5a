"""The list of completions that opens at a text's cursor. The keyboard stays with the text."""

from collections.abc import Sequence

from msgspec import Struct
from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QFrame, QWidget

from widgets.theme import Size, Space, colour, draw_icon, font

_WIDTH, _MOST_ROWS, _HELP_LINES = 340, 8, 2
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class CompletionRow(Struct, frozen=True):
    label: str
    icon: str
    tone: str
    detail: str = ""
    help: str = ""


class CompletionList(QFrame):
    picked = Signal(int)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setProperty("role", "popup")
        self.setAccessibleName("Completions")
        self.rows: Sequence[CompletionRow] = ()
        self.current = self._first = 0
        self._code, self._small = font(Size.SMALL + 1, mono=True), font(Size.SMALL)
        self._row_height = QFontMetrics(self._code).height() + Space.S
        self.hide()

    def open_at(self, rows: Sequence[CompletionRow], cursor: QRect) -> None:
        """`cursor` is in the window's coordinates. The list stands below it if there is room, and else above."""
        self.rows, self._first = rows, 0
        help_height = _HELP_LINES * QFontMetrics(self._small).lineSpacing() + Space.M
        has_help = any(row.help for row in rows)
        height = self._rows_shown * self._row_height + 2 * Space.XS + (help_height if has_help else 0)
        room = self.window().rect()
        top = cursor.bottom() + Space.XS
        top = top if top + height <= room.bottom() else cursor.top() - Space.XS - height
        left = max(Space.S, min(cursor.left() - Space.XL, room.right() - _WIDTH - Space.S))
        self.setGeometry(left, max(0, top), _WIDTH, height)
        self._go_to(0)
        if self.isHidden():
            self.raise_()
            self.show()

    def step(self, by: int) -> None:
        self._go_to((self.current + by) % len(self.rows))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if 0 <= (place := int(event.position().y() - Space.XS) // self._row_height) < self._rows_shown:
            self.picked.emit(self._first + place)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._go_to(max(0, min(self.current + (1 if event.angleDelta().y() < 0 else -1), len(self.rows) - 1)))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            area = QRect(Space.XS, Space.XS, self.width() - 2 * Space.XS, self._row_height)
            for index in range(self._first, self._first + self._rows_shown):
                self._paint_row(painter, area, self.rows[index], index == self.current)
                area.translate(0, self._row_height)
            if area.top() + Space.M < self.height():
                painter.fillRect(1, area.top() + 2, self.width() - 2, 1, colour("border"))
                painter.setFont(self._small)
                painter.setPen(colour("muted"))
                place = QRect(
                    Space.M, area.top() + Space.XS, self.width() - 2 * Space.M, self.height() - area.top() - 6
                )
                room = _HELP_LINES * (place.width() - 2 * Space.XL)
                text = painter.fontMetrics().elidedText(self.rows[self.current].help, Qt.TextElideMode.ElideRight, room)
                painter.drawText(place, _LEFT | Qt.TextFlag.TextWordWrap, text)

    @property
    def _rows_shown(self) -> int:
        return min(len(self.rows), _MOST_ROWS)

    def _go_to(self, index: int) -> None:
        self.current = index
        self._first = max(min(self._first, index), index - _MOST_ROWS + 1)
        row = self.rows[index]
        self.setAccessibleDescription(f"{row.label} {row.detail} {row.help}")
        self.update()

    def _paint_row(self, painter: QPainter, area: QRect, row: CompletionRow, is_current: bool) -> None:
        if is_current:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("accent_soft"))
            painter.drawRoundedRect(area, 6, 6)
        draw_icon(painter, QRectF(area.left() + 6, area.top(), 16, area.height()), row.icon, colour(row.tone), 14)
        place = area.adjusted(28, 0, -Space.S, 0)
        painter.setFont(self._code)
        painter.setPen(colour("text"))
        label = painter.fontMetrics().elidedText(row.label, Qt.TextElideMode.ElideRight, place.width())
        painter.drawText(place, _LEFT | Qt.TextFlag.TextSingleLine, label)
        room = place.width() - painter.fontMetrics().horizontalAdvance(label) - Space.M
        painter.setFont(self._small)
        painter.setPen(colour("muted"))
        detail = painter.fontMetrics().elidedText(row.detail, Qt.TextElideMode.ElideRight, room)
        painter.drawText(place, _RIGHT | Qt.TextFlag.TextSingleLine, detail)
