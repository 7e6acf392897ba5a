"""Small parts that every page is built from. Text is always shown as text."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from widgets.prose import ProseLabel, as_html, with_quotes
from widgets.theme import Size, Space, colour, draw_icon, font, set_icon, status_look

LayoutPart = QWidget | QLayout | None
"""In a row or a column, None is a stretch."""


Widget = TypeVar("Widget", bound=QWidget)
# Labels in these roles explain. Those in others hold names and values, which are shown as they are.
_PROSE_ROLES = ("muted", "small", "bad", "warn")


def named(name: str, widget: Widget) -> Widget:
    """Gives a widget the name that screen readers say."""
    widget.setAccessibleName(name)
    return widget


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    if role in _PROSE_ROLES:
        return prose(text, role, wrap)
    return _dressed(QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap), role)


def prose(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """A label for a message, in which what stands between backticks is drawn as code."""
    return _dressed(ProseLabel(text, wrap), role)


def _dressed(widget: QLabel, role: str) -> QLabel:
    widget.setProperty("role", role)
    if widget.wordWrap():
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # One long word must not widen the pane.
        widget.setMinimumWidth(1)
    return widget


def tooltip(text: str) -> str:
    """Escape a text for a tooltip, which Qt would otherwise read as HTML if it looks like it."""
    return f"<span style='white-space:pre-wrap'>{html.escape(text[:1500])}</span>" if text else ""


def caption(text: str) -> str:
    """Escape a text for a button or a menu item, where & marks a shortcut."""
    return text.replace("&", "&&")


class PushButton(QPushButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _pressed_by_enter(self, event):
            super().keyPressEvent(event)


class ToolButton(QToolButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _pressed_by_enter(self, event):
            super().keyPressEvent(event)


def _pressed_by_enter(target: QAbstractButton, event: QKeyEvent) -> bool:
    """Qt would pass Enter on, and so, in a dialog, from Cancel to the verb."""
    is_plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
    is_enter = is_plain and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
    if is_enter and not event.isAutoRepeat():
        target.click()
    return is_enter


def button(text: str, on_click: Callable[[], object] | None = None, role: str = "", icon: str = "") -> QPushButton:
    """A push button. Roles: primary, danger, quiet, field."""
    widget = PushButton(caption(text), autoDefault=False)
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon:
        set_icon(widget, icon, {"primary": "on_action", "danger": "bad"}.get(role, "muted"))
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def icon_button(icon: str, name: str, on_click: Callable[[], object] | None = None) -> QToolButton:
    widget = named(name, ToolButton())
    widget.setIconSize(QSize(20, 20))
    widget.setToolTip(tooltip(name))
    set_icon(widget, icon)
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def action_button(action: QAction) -> QToolButton:
    widget = named(action.text(), ToolButton())
    widget.setIconSize(QSize(20, 20))
    widget.setDefaultAction(action)
    return widget


def row(*parts: LayoutPart, spacing: int = Space.S, margins: int | tuple[int, int] = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, spacing, margins)


def column(*parts: LayoutPart, spacing: int = Space.S, margins: int | tuple[int, int] = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, spacing, margins)


def _box(
    direction: QBoxLayout.Direction, parts: tuple[LayoutPart, ...], spacing: int, margins: int | tuple[int, int]
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    across, down = (margins, margins) if isinstance(margins, int) else margins
    layout.setContentsMargins(across, down, across, down)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def frame(layout: QLayout, role: str = "") -> QFrame:
    """A frame around a layout. Roles: pane, bar, card, popup."""
    widget = QFrame()
    widget.setProperty("role", role)
    widget.setLayout(layout)
    return widget


def scrolled(content: QWidget) -> QScrollArea:
    area = named("Details", QScrollArea(widgetResizable=True))
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def set_role(widget: QWidget, name: str, value: object) -> None:
    """Change a property that the stylesheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


class ElidedLabel(QLabel):
    def __init__(self, text: str = "", role: str = "", least_width: int = 24) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._least_width = least_width
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        text = with_quotes(text) if self.property("role") in _PROSE_ROLES else text
        super().setText(" ".join(text[:500].split()))
        self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return super().minimumSizeHint().boundedTo(QSize(self._least_width, 100))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextSingleLine, text)


class Glyph(QWidget):
    def __init__(self, name: str, tone: str = "muted", size: int = 18) -> None:
        super().__init__()
        self._look = (name, tone)
        self.setFixedSize(size, size)

    def set(self, name: str, tone: str) -> None:
        self._look = (name, tone)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_icon(painter, QRectF(self.rect()), self._look[0], colour(self._look[1]), self.width())


class StatusPill(QWidget):
    """A status as a shape, a colour and words."""

    def __init__(self, status: str = "", text: str = "") -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setFont(font(Size.SMALL + 1))
        self.status, self.text = status, text

    def set(self, status: str, text: str, detail: str = "") -> None:
        self.status, self.text = status, text
        self.setAccessibleName(text)
        self.setAccessibleDescription(detail)
        self.setToolTip(as_html(detail[:1500]) if detail else "")
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self.text) + 36 if self.text else 0, 24)

    def paintEvent(self, event: QPaintEvent) -> None:
        name, tone = status_look(self.status)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(tone, 28))
            painter.drawRoundedRect(self.rect(), 12, 12)
            draw_icon(painter, QRectF(6, 0, 16, 24), name, colour(tone), 14)
            painter.setFont(self.font())
            painter.drawText(self.rect().adjusted(25, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, self.text)
