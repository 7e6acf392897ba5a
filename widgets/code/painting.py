"""Turns places in a line of Python text into formats and rectangles of a Qt layout."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QTextCharFormat, QTextLayout

from widgets.code.languages import TokenSpan
from widgets.theme import Size, colour, font

TAB_COLUMNS = 4


def code_font() -> QFont:
    return font(Size.BODY - 1, mono=True)


def to_units(line: str, index: int) -> int:
    """An index into a line as Qt counts it: in UTF-16 units, of which an emoji is two."""
    return min(index, len(line)) if line.isascii() else len(line[:index].encode("utf-16-le", "surrogatepass")) // 2


def from_units(line: str, units: int) -> int:
    if line.isascii():
        return units
    return len(line.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "surrogatepass"))


def formats(line: str, spans: Iterable[TokenSpan]) -> list[QTextLayout.FormatRange]:
    ranges = []
    for start, end, tone in spans:
        ink = QTextCharFormat()
        ink.setForeground(colour(tone))
        entry = QTextLayout.FormatRange()
        entry.start = to_units(line, start)
        entry.length = to_units(line, end) - to_units(line, start)
        entry.format = ink
        ranges.append(entry)
    return ranges


def areas(layout: QTextLayout, line: str, start: int, end: int, origin: QPointF) -> Iterator[QRectF]:
    """One rectangle for each row that a part of a wrapped line lies on."""
    start, end = to_units(line, max(start, 0)), to_units(line, max(end, 0))
    if start >= end or not layout.lineCount():
        return
    for index in range(layout.lineForTextPosition(start).lineNumber(), layout.lineCount()):
        row = layout.lineAt(index)
        if row.textStart() >= end:
            return
        ends = (max(start, row.textStart()), min(end, row.textStart() + row.textLength()))
        left, right = sorted(row.cursorToX(position)[0] for position in ends)  # type: ignore[index]
        yield QRectF(origin.x() + left, origin.y() + row.y(), right - left, row.height())


def part_in_view(layout: QTextLayout, line: str, top: float, height: float) -> tuple[int, int]:
    """Of a line that wraps and whose top lies at `top`, the part that shows within `height`."""
    rows = range(layout.lineCount())
    if len(rows) < 2:
        return 0, len(line)
    first = layout.lineAt(max(0, bisect_left(rows, -top, key=lambda row: layout.lineAt(row).y()) - 1))
    last = layout.lineAt(min(rows[-1], bisect_left(rows, height - top, key=lambda row: layout.lineAt(row).y())))
    return from_units(line, first.textStart()), from_units(line, last.textStart() + last.textLength())


def paint_mask(painter: QPainter, area: QRectF) -> None:
    painter.save()
    painter.fillRect(area.toAlignedRect(), colour("border"))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("muted"))
    dots = min(int(area.width() // 8), 300)
    for index in range(dots):
        painter.drawEllipse(QPointF(area.left() + (index + 0.5) * area.width() / dots, area.center().y()), 2, 2)
    painter.restore()
