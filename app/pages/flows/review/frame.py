"""What past runs and versions share: a list, a canvas that can't be edited, and details."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from app.common.background import Background
from app.common.text_views import new_diff_pane
from app.pages.flows.host import FlowsHost
from widgets.canvas import Canvas
from widgets.forms.editors import ChoiceBox
from widgets.item_list import ItemList
from widgets.notices import Banners
from widgets.panes import Panes
from widgets.parts import ElidedLabel, button, column, frame, label, named, row
from widgets.theme import Space


class ReviewFrame(QFrame):
    def __init__(self, page: FlowsHost, name: str, empty: QWidget) -> None:
        super().__init__()
        self.page = page
        self.banners = Banners()
        self.background = Background(self, lambda text: self.banners.post("error", text), threads=1)
        self.list = ItemList(name, empty)
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.canvas = Canvas(f"Canvas of {name}")
        self.heading = ElidedLabel(role="strong", least_width=110)
        self.other = named("Compare with", ChoiceBox())
        self.other.setMinimumWidth(100)
        self.other.setMaximumWidth(230)
        self.other.setMinimumContentsLength(24)
        self.status, self.buttons = row(), row()
        self.diff = new_diff_pane()
        self.side = QStackedWidget()
        back = button("Back", self.back, "quiet", "arrow-left")
        bar = row(
            back,
            self.heading,
            self.status,
            None,
            label("Compare with", "muted"),
            self.other,
            self.buttons,
            margins=(Space.S, 6),
        )
        # A diff needs width, so it goes under the canvas.
        self._middle = Panes(f"{name} middle", (self.canvas, 0), (self.diff, 320))
        self._middle.setOrientation(Qt.Orientation.Vertical)
        layout = column(
            frame(bar, "bar"),
            self.banners,
            Panes(name, (self.list, 250), (self._middle, 0), (self.side, 320)),
            spacing=0,
        )
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.diff.hide()
        self.setFocusProxy(self.list.view)

    def show_side(self, widget: QWidget | None) -> None:
        if old := self.side.currentWidget():
            self.side.removeWidget(old)
            old.deleteLater()
        self.side.setVisible(widget is not None)
        if widget:
            self.side.addWidget(widget)

    def back(self) -> None:
        self.page.show_review(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.back()
