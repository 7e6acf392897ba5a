"""The narrow column of icons that picks the page."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QLabel, QSizePolicy

from widgets.parts import ToolButton, column, tooltip
from widgets.theme import Space, colour, set_icon


class _PageButton(ToolButton):
    alert = ""

    def sizeHint(self) -> QSize:
        return QSize(60, 52)

    def checkStateSet(self) -> None:
        # Tab stops once in the rail, at the page that is showing. The arrows go on from there.
        if self.isChecked():
            for other in self.group().buttons():
                other.setFocusPolicy(Qt.FocusPolicy.TabFocus if other is self else Qt.FocusPolicy.NoFocus)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.alert:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour(self.alert))
                painter.drawEllipse(self.width() - 19, 5, 8, 8)


class Rail(QFrame):
    picked = Signal(str)

    def __init__(self, pages: Sequence[tuple[str, str, str]]) -> None:
        """Each page is its id, its title and its icon."""
        super().__init__()
        self.setProperty("role", "rail")
        self.setFixedWidth(70)
        logo = QLabel(alignment=Qt.AlignmentFlag.AlignCenter, pixmap=self.windowIcon().pixmap(30, 30))
        logo.setFixedHeight(44)
        group = QButtonGroup(self)
        self.buttons: dict[str, _PageButton] = {}
        for page_id, title, icon in pages:
            button = self.buttons[page_id] = _PageButton()
            button.setText(title)
            button.setCheckable(True)
            button.setProperty("role", "page")
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.setIconSize(QSize(20, 20))
            button.setFixedWidth(60)
            # At the window's least height, all of them still fit.
            button.setMinimumHeight(44)
            button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Maximum)
            set_icon(button, icon)
            button.clicked.connect(lambda _=False, page=page_id: self.picked.emit(page))
            group.addButton(button)
        self.foot = column(spacing=Space.XS, margins=(0, Space.XS))
        """For buttons that are no page."""
        self.setLayout(column(logo, *self.buttons.values(), None, self.foot, spacing=Space.XS, margins=Space.XS))

    def set_alert(self, page: str, tone: str, why: str = "") -> None:
        """A dot on a page's button. An empty tone removes it."""
        button = self.buttons[page]
        button.alert = tone
        button.setToolTip(tooltip(why))
        button.setAccessibleDescription(why)
        button.update()
