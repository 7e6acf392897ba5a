"""A scrolling list of rows, each of which opens something and may have buttons."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from msgspec import Struct
from PySide6.QtCore import QEvent, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QEnterEvent, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QMenu, QSizePolicy, QStackedWidget, QWidget

from widgets.painting import contained
from widgets.parts import button, caption, column, frame, icon_button, named, row, scrolled, tooltip
from widgets.prose import with_quotes
from widgets.theme import Size, Space, colour, draw_icon, font
from widgets.theme.text import elide, metrics

_TITLE, _LINE, _PAD, _ICON = 22, 17, 5, 24
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_TEXT = Size.SMALL + 1
_LONGEST_BUTTON = 24
_PAGE = 12

Act = Callable[[], object]


class RowLook(Struct, frozen=True):
    title: str
    icon: str = ""
    tone: str = "muted"
    note: str = ""
    """After the title: as many of its parts, which " · " divides, as have room."""
    aside: str = ""
    """At the right of the title, such as an amount."""
    detail: str = ""
    quote: str = ""
    """Evidence, set off by a line in the row's tone."""
    advice: str = ""
    hint: str = ""
    """More for the tooltip."""
    share: float | None = None
    """From 0 to 1, drawn as a bar."""
    is_strong: bool = False
    is_indented: bool = False


class SummaryRow(Struct, frozen=True):
    key: str
    look: RowLook
    open: Act | None = None
    buttons: Mapping[str, Act] = {}
    menu: Mapping[str, Act] = {}


def row_with(key: str, look: RowLook, opens: Act, remedies: Mapping[str, Act]) -> SummaryRow:
    """The first remedy is its button, and the others its menu, where a long one also has its whole name."""
    if not remedies:
        return SummaryRow(key, look, opens)
    (words, act), *others = remedies.items()
    if len(words) > _LONGEST_BUTTON:
        return SummaryRow(key, look, opens, {f"{words[: _LONGEST_BUTTON - 1]}…": act}, remedies)
    return SummaryRow(key, look, opens, {words: act}, dict(others))


class SummaryList(QStackedWidget):
    """It makes a page of rows at a time. One that has not changed keeps its widget, so no click or focus is lost."""

    def __init__(self, name: str, empty: QWidget) -> None:
        super().__init__()
        self.rows: Sequence[SummaryRow] = ()
        self._most = _PAGE
        self._widgets: dict[str, RowButton] = {}
        self._more = button("", self._show_more, "quiet", "caret-down")
        self._more.hide()
        self._lines = column(self._more, None, spacing=2)
        self.addWidget(named(name, scrolled(frame(self._lines))))
        self.addWidget(empty)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_rows(self, rows: Sequence[SummaryRow]) -> None:
        self.rows, shown = rows, {each.key: each for each in rows[: self._most]}
        for key, widget in list(self._widgets.items()):
            if key not in shown or not widget.fits(shown[key]):
                self._lines.removeWidget(self._widgets.pop(key))
                widget.hide()
                widget.deleteLater()
        for place, (key, each) in enumerate(shown.items()):
            widget = self._widgets[key] = self._widgets.get(key) or RowButton(each)
            widget.show_row(each)
            if self._lines.indexOf(widget) != place:
                self._lines.removeWidget(widget)
                self._lines.insertWidget(place, widget)
        self._more.setText(f"{len(rows) - self._most:,} more")
        self._more.setVisible(len(rows) > self._most)
        self.setCurrentIndex(0 if rows else 1)

    def _show_more(self) -> None:
        self._most *= 3
        self.show_rows(self.rows)


class RowButton(QAbstractButton):
    def __init__(self, shown: SummaryRow) -> None:
        super().__init__()
        self.row = shown
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: self.row.open and self.row.open())
        buttons: list[QWidget] = [button(words, partial(self._press, words), "compact") for words in shown.buttons]
        if shown.menu:
            buttons.append(icon_button("dots-three", "More", self._show_menu))
            buttons[-1].setProperty("role", "small")
        self._buttons = frame(row(*buttons, spacing=Space.XS)) if buttons else None
        if self._buttons:
            self._buttons.setParent(self)

    def fits(self, other: SummaryRow) -> bool:
        return (list(self.row.buttons), bool(self.row.menu)) == (list(other.buttons), bool(other.menu))

    def show_row(self, shown: SummaryRow) -> None:
        self.row, look = shown, shown.look
        more = with_quotes(
            "\n".join(filter(None, (look.note, look.aside, look.detail, look.quote[:700], look.advice, look.hint)))
        )
        self.setAccessibleName(look.title)
        self.setAccessibleDescription(more)
        self.setToolTip(tooltip(f"{look.title}\n{more}"))
        self.setCursor(Qt.CursorShape.PointingHandCursor if shown.open else Qt.CursorShape.ArrowCursor)
        self.setFixedHeight(self.sizeHint().height())
        for each in self.findChildren(QAbstractButton):
            each.setAccessibleDescription(look.title)
        self.update()

    def sizeHint(self) -> QSize:
        look = self.row.look
        lines = len(self._text_lines())
        return QSize(160, _TITLE + lines * _LINE + (2 * _PAD + 2 if lines else _PAD) + 4 * (look.share is not None))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setFixedHeight(self.sizeHint().height())
        if self._buttons:
            self._buttons.adjustSize()
            self._buttons.move(self.width() - self._buttons.width() - Space.XS, _PAD - 2)

    def enterEvent(self, event: QEnterEvent) -> None:
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    @contained
    def paintEvent(self, event: QPaintEvent) -> None:
        look = self.row.look
        area = QRectF(self.rect()).adjusted(Space.S, _PAD if look.detail or look.quote else 2, -Space.S, 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("accent")) if self.hasFocus() else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(colour("hover", 255 if self.underMouse() and self.row.open else 0))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
            if look.is_indented:
                area.adjust(_ICON, 0, 0, 0)
            if look.icon:
                draw_icon(painter, QRectF(area.left(), area.top(), 16, _TITLE), look.icon, colour(look.tone))
                area.adjust(_ICON, 0, 0, 0)
            self._paint_title(painter, QRectF(area.left(), area.top(), area.width(), _TITLE))
            line = QRectF(area.left(), area.top() + _TITLE + 1, area.width(), _LINE)
            for text, tone, is_quoted in self._text_lines():
                if is_quoted:
                    painter.fillRect(QRectF(line.left(), line.top(), 2, _LINE), colour(look.tone, 110))
                _write(painter, line.adjusted(Space.S * is_quoted, 0, 0, 0), text, tone, _TEXT)
                line.translate(0, _LINE)
            if look.share is not None:
                track = QRectF(area.left(), self.height() - 7, area.width(), 3)
                _fill(painter, track, "border")
                track.setWidth(max(3, min(1, look.share) * track.width()))
                _fill(painter, track, look.tone)

    def _text_lines(self) -> list[tuple[str, str, bool]]:
        """Those below the title, each with its tone and whether it is quoted."""
        look = self.row.look
        width = self.width() - 2 * Space.S - _ICON
        return [
            *((line, "muted", False) for line in _wrapped(look.detail, width)),
            *((line, "muted", True) for line in _wrapped(look.quote, width - Space.S)),
            *((line, "text", False) for line in _wrapped(look.advice, width)),
        ]

    def _paint_title(self, painter: QPainter, line: QRectF) -> None:
        look = self.row.look
        if self._buttons:
            line.setRight(self._buttons.x() - Space.S)
        if look.aside:
            width = min(line.width() * 0.6, metrics(_TEXT, False).horizontalAdvance(look.aside) + 2)
            _write(painter, line.adjusted(line.width() - width, 0, 0, 0), look.aside, "text", _TEXT)
            line.adjust(0, 0, -width - Space.S, 0)
        _write(painter, line, look.title, "text", Size.BODY, look.is_strong)
        line.adjust(metrics(Size.BODY, look.is_strong).horizontalAdvance(look.title[:300]) + Space.S, 1, 0, 0)
        note = look.note
        while note and elide(note, line.width(), _TEXT) != note:
            note = note.rpartition(" · ")[0]
        _write(painter, line, note, "muted", _TEXT)

    def _press(self, words: str) -> None:
        self.row.buttons[words]()

    def _show_menu(self) -> None:
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for words, act in self.row.menu.items():
            menu.addAction(caption(words)).triggered.connect(lambda _=False, act=act: act())
        menu.popup(self.mapToGlobal(QPoint(self.width() - menu.sizeHint().width(), _TITLE + _PAD)))


@lru_cache(maxsize=1024)
def _wrapped(text: str, width: int) -> tuple[str, ...]:
    """In two lines at most. The second may be too long."""
    text = " ".join(with_quotes(text[:300]).split())
    fitting = elide(text, width, _TEXT)
    if fitting == text:
        return (text,) if text else ()
    first = fitting.rpartition(" ")[0] or fitting[:-1]
    return first, text[len(first) :].lstrip()


def _write(painter: QPainter, line: QRectF, text: str, tone: str, size: int, bold: bool = False) -> None:
    painter.setFont(font(size, bold))
    painter.setPen(colour(tone))
    painter.drawText(line, _MIDDLE, elide(with_quotes(text[:300]), line.width(), size, bold))


def _fill(painter: QPainter, area: QRectF, tone: str, alpha: int = 255) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(tone, alpha))
    painter.drawRoundedRect(area, 1.5, 1.5)
