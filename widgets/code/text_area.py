"""The text itself: line numbers, colours, masks and the editing keys."""

import re
from collections.abc import Iterator

from PySide6.QtCore import QEvent, QMimeData, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QTextOption,
)
from PySide6.QtWidgets import QApplication, QMenu, QPlainTextEdit, QWidget

from widgets.code import indenting
from widgets.code.colouring import Colouring
from widgets.code.hunks import FindHunks
from widgets.code.languages import PROSE, language_of
from widgets.code.line_ends import LineEnds
from widgets.code.masks import FindSecrets, Masks
from widgets.code.painting import TAB_COLUMNS, areas, code_font, formats, from_units, paint_mask, part_in_view
from widgets.theme import Space, colour, themes

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
# Qt takes quadratic time to wrap at words a line that has none, and to paint one that is not wrapped.
_LONGEST_ORDINARY_LINE = 5000


class _Gutter(QWidget):
    def __init__(self, area: "TextArea") -> None:
        super().__init__(area)
        self._area = area

    def paintEvent(self, event: QPaintEvent) -> None:
        current = self._area.textCursor().blockNumber() if self._area.hasFocus() else -1
        with QPainter(self) as painter:
            painter.setFont(code_font())
            for block, origin in self._area.visible_blocks():
                painter.setPen(colour("text" if block.blockNumber() == current else "faint"))
                place = QRectF(0, origin.y(), self.width() - Space.S, self.height())
                painter.drawText(place, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + self._area.first_line))


class TextArea(QPlainTextEdit):
    def __init__(self, secrets: FindSecrets) -> None:
        super().__init__()
        self.setProperty("role", "plain")
        self.setFont(code_font())
        self.setTabStopDistance(TAB_COLUMNS * QFontMetricsF(code_font()).horizontalAdvance(" "))
        self.viewport().setMouseTracking(True)
        self.colouring, self.masks = Colouring(self), Masks(self, secrets)
        self.sought: re.Pattern[str] | None = None
        self.first_line = 1
        self.lines = [""]
        """The document's lines, kept beside it because asking Qt for them is slow."""
        self._ends, self._unit, self._loading = LineEnds(""), "  ", False
        self.masked: list[tuple[QRectF, str]] = []
        self._gutter = _Gutter(self)
        self.document().contentsChange.connect(self._mirror)
        self.blockCountChanged.connect(self._place_gutter)
        self.updateRequest.connect(self._repaint_gutter)
        for signal in (self.colouring.changed, self.masks.changed, themes.changed, self.cursorPositionChanged):
            signal.connect(self.redraw)
        # Margins that change during a resize would leave the lines wrapped at the old width.
        self._place_gutter()

    def load(self, text: str, filename: str) -> None:
        language = language_of(filename, text)
        self._ends = LineEnds(text)
        self.lines = list(self._ends.lines)
        self._unit = indenting.indent_unit(self.lines, language)
        self.colouring.reset(language, self.lines)
        self.masks.reset(self.lines)
        self._loading = True
        self.clear()
        huge, modes = max(map(len, self.lines)) > _LONGEST_ORDINARY_LINE, QTextOption.WrapMode
        self.setWordWrapMode(modes.WrapAnywhere if huge else modes.WrapAtWordBoundaryOrAnywhere)
        self.setLineWrapMode(self.LineWrapMode.WidgetWidth if huge or language in PROSE else self.LineWrapMode.NoWrap)
        self.setPlainText("\n".join(self.lines))
        self._loading = False
        self._place_gutter()

    def exact_text(self, find_hunks: FindHunks | None) -> str:
        return self._ends.restore(self.document().toRawText().split("\u2029"), find_hunks)

    def redraw(self) -> None:
        self.viewport().update()

    def visible_blocks(self) -> Iterator[tuple[QTextBlock, QPointF]]:
        block, offset, bottom = self.firstVisibleBlock(), self.contentOffset(), self.viewport().height()
        top = self.blockBoundingGeometry(block).top() + offset.y()
        while block.isValid() and top < bottom:
            height = self.blockBoundingRect(block).height()
            yield block, QPointF(offset.x(), top)
            block, top = block.next(), top + height

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn or event.type() == QEvent.Type.FocusOut:
            self.redraw()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, cursor = event.key(), self.textCursor()
        held = event.modifiers() & ~(Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier)
        if key == Qt.Key.Key_Escape or (key in ENTER_KEYS and (held or self.isReadOnly())):
            event.ignore()
            return
        if self.isReadOnly() or held or self.tabChangesFocus():
            super().keyPressEvent(event)
            return
        if key == Qt.Key.Key_Tab:
            indenting.tab(cursor, self._unit)
        elif key == Qt.Key.Key_Backtab:
            indenting.back_tab(cursor, self._unit)
        elif key in ENTER_KEYS:
            indenting.new_line(cursor, self._unit)
        elif key != Qt.Key.Key_Backspace or not indenting.backspace(cursor, self._unit):
            length = self.document().characterCount()
            super().keyPressEvent(event)
            if length != self.document().characterCount():
                self._reveal_at_cursor()
            return
        self.setTextCursor(cursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (secret := self._secret_at(event.position())):
            self.masks.reveal(secret)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        on_mask = bool(self._secret_at(event.position()))
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if on_mask else Qt.CursorShape.IBeamCursor)
        self.setToolTip("Click to reveal" if on_mask else "")

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        # As a child of this widget, in a canvas card, it would become part of the scene and be cut off with it.
        menu, standard = QMenu(QApplication.activeWindow()), self.createStandardContextMenu()
        menu.addActions(standard.actions())
        menu.destroyed.connect(standard.deleteLater)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addSeparator()
        shown = self.masks.all_revealed
        menu.addAction("Mask secrets" if shown else "Reveal secrets", lambda: self.masks.reveal_all(not shown))
        menu.popup(event.globalPos())

    def createMimeDataFromSelection(self) -> QMimeData:
        """What Copy takes: masked if read-only, else the real text, since a pasted mask would be saved."""
        cursor, data = self.textCursor(), QMimeData()
        if self.isReadOnly():
            first, start = self._place_of(cursor.selectionStart())
            last, end = self._place_of(cursor.selectionEnd())
            parts = ((line, start * (line == first), end if line == last else None) for line in range(first, last + 1))
            data.setText("\n".join(self.masks.covered(*part) for part in parts))
        else:
            data.setText(cursor.selectedText().replace("\u2029", "\n"))
        return data

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def paintEvent(self, event: QPaintEvent) -> None:
        blocks = list(self.visible_blocks())
        for block, _ in blocks:
            self._colour(block)
        super().paintEvent(event)
        self.masked = []
        current = self.textCursor().blockNumber() if self.hasFocus() and not self.isReadOnly() else -1
        with QPainter(self.viewport()) as painter:
            for block, origin in blocks:
                number = block.blockNumber()
                line = self.lines[number]
                if number == current:
                    height = block.layout().boundingRect().height()
                    painter.fillRect(QRectF(0, origin.y(), self.width(), height), colour("accent", 14))
                first, last = part_in_view(block.layout(), line, origin.y(), self.height())
                if self.sought:
                    for match in self.sought.finditer(line, first, last):
                        for area in areas(block.layout(), line, *match.span(), origin):
                            painter.fillRect(area, colour("warn", 70))
                for start, end, secret in self.masks.hidden(number, first, last):
                    for area in areas(block.layout(), line, start, end, origin):
                        paint_mask(painter, area)
                        self.masked.append((area, secret))

    def _colour(self, block: QTextBlock) -> None:
        number = block.blockNumber()
        line, spans = self.lines[number], self.colouring.spans(number)
        stamp = hash((line, spans, themes.dark)) & 0x7FFFFFFF
        if stamp != block.userState():
            block.setUserState(stamp)
            if spans or block.layout().formats():
                block.layout().setFormats(formats(line, spans))
                self.document().markContentsDirty(block.position(), block.length())

    def _mirror(self, position: int, removed: int, added: int) -> None:
        if self._loading:
            return
        document = self.document()
        first = document.findBlock(position).blockNumber()
        last = document.findBlock(min(position + added, document.characterCount() - 1)).blockNumber()
        end = last + 1 + len(self.lines) - document.blockCount()
        cursor = QTextCursor(document.findBlockByNumber(first))
        final = document.findBlockByNumber(last)
        cursor.setPosition(final.position() + final.length() - 1, QTextCursor.MoveMode.KeepAnchor)
        old, self.lines[first:end] = self.lines[first:end], cursor.selectedText().split("\u2029")
        self.colouring.replace(first, old, last + 1 - first)
        self.masks.reset(self.lines)
        self.redraw()

    def _place_of(self, position: int) -> tuple[int, int]:
        block = self.document().findBlock(position)
        return block.blockNumber(), from_units(self.lines[block.blockNumber()], position - block.position())

    def _reveal_at_cursor(self) -> None:
        """Nobody should have to type blind."""
        number, column = self._place_of(self.textCursor().position())
        for start, end, secret in self.masks.hidden(number):
            if start < column <= end:
                self.masks.reveal(secret, on_request=False)

    def _secret_at(self, point: QPointF) -> str:
        return next((secret for area, secret in self.masked if area.contains(point)), "")

    def _repaint_gutter(self) -> None:
        self._gutter.update()

    def _place_gutter(self) -> None:
        digits = max(2, len(str(self.blockCount() + self.first_line - 1)))
        width = round(digits * QFontMetricsF(code_font()).horizontalAdvance("9")) + 2 * Space.S
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(self.contentsRect().left(), self.contentsRect().top(), width, self.viewport().height())
