"""Keyboard focus: the order of Tab in a window, and a focus ring for widgets that draw none."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QTabBar,
    QWidget,
)

from widgets.theme import colour

_STYLED_FOR_FOCUS = (QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit, QTabBar)


def move_focus(window: QWidget, forward: bool) -> bool:
    """A window's `focusNextPrevChild`, in reading order.

    Qt goes by the order in which widgets were made, and skips all that comes before a pane's focus proxy.
    """
    current = window.focusWidget()
    stops = list(_stops(window, current))[:: 1 if forward else -1]
    place = stops.index(current) if current in stops else -1
    if not (ahead := stops[place + 1 :] + stops[: max(place, 0)]):
        return False
    target = ahead[0]
    by_key = current is None or (current.isVisible() and current.isEnabled())
    target.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
    for parent in _parents(target):
        if isinstance(parent, QScrollArea):
            parent.ensureWidgetVisible(target)
    if by_key and target.hasFocus() and not _shows_focus(target):
        FocusRing(target)
    return True


def focus_in_sight(pane: QWidget) -> None:
    """Where the pane's focus proxy is hidden, as the list of an empty page is, the nearest control stands in."""
    usual = pane
    while proxy := usual.focusProxy():
        usual = proxy
    around = (stop for parent in _parents(usual) if pane.isAncestorOf(parent) for stop in _stops(parent, None))
    (usual if usual.isVisible() else next(around, usual)).setFocus()


class FocusRing(QWidget):
    """Lies over a widget until that loses the focus."""

    def __init__(self, target: QWidget) -> None:
        super().__init__(target)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setGeometry(target.rect())
        target.installEventFilter(self)
        self.show()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.setGeometry(watched.rect())
        elif event.type() == QEvent.Type.FocusOut:
            self.hide()
            self.deleteLater()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour("accent"), 1))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)


def _shows_focus(widget: QWidget) -> bool:
    return isinstance(widget, _STYLED_FOR_FOCUS) or (isinstance(widget, QPlainTextEdit) and not widget.isReadOnly())


def _stops(widget: QWidget, current: QWidget | None) -> Iterator[QWidget]:
    """`current` is among them even when it has just been hidden or disabled, which is when Qt asks for the next."""
    within = {
        child: stops
        for child in widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        if not child.isWindow()
        and ((child.isVisible() and child.isEnabled()) or (current and child.isAncestorOf(current)))
        and (stops := list(_stops(child, current)))
    }
    inner = [stop for child in _as_read(list(within)) for stop in within[child]]
    takes_tab = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
    # With no control in it, nothing else lets the keys scroll it.
    only_scrolls = isinstance(widget, QScrollArea) and not inner and widget.verticalScrollBar().maximum()
    if widget is current or ((takes_tab or only_scrolls) and widget.isVisible() and widget.isEnabled()):
        yield widget
    yield from inner


def _as_read(widgets: list[QWidget]) -> list[QWidget]:
    """Rows from the top, and within a row, columns from the left."""
    for across in (False, True):
        if len(bands := _bands(widgets, across)) > 1:
            return [widget for band in bands for widget in _as_read(band)]
    return widgets


def _bands(widgets: list[QWidget], across: bool) -> list[list[QWidget]]:
    def span(area: QRect) -> tuple[int, int]:
        return (area.left(), area.right()) if across else (area.top(), area.bottom())

    bands: list[list[QWidget]] = []
    reach = 0
    for widget in sorted(widgets, key=lambda widget: span(widget.geometry())):
        start, end = span(widget.geometry())
        if not bands or start > reach:
            bands.append([])
            reach = end
        bands[-1].append(widget)
        reach = max(reach, end)
    return bands


def _parents(widget: QWidget) -> Iterator[QWidget]:
    while not widget.isWindow() and (parent := widget.parentWidget()):
        yield (widget := parent)
