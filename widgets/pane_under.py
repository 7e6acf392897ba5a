"""A pane that opens under a widget, and remembers its height."""

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from widgets.notices import Banners
from widgets.parts import column, frame


class PaneUnder(QSplitter):
    def __init__(self, key: str, above: QWidget, pane: QWidget, height: int) -> None:
        """It takes the place that `above` has in its parent."""
        super().__init__(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        self._key, self._pane = f"panes/{key}/height", pane
        self._height = int(str(QSettings().value(self._key, height)))
        parent = above.parentWidget()
        assert parent
        if isinstance(parent, QSplitter):
            parent.replaceWidget(parent.indexOf(above), self)
        elif layout := parent.layout():
            layout.replaceWidget(above, self)
        # Notices float over the innermost Banners, and so keep clear of the pane.
        self.notices = Banners()
        self.above = frame(column(self.notices, above, spacing=0))
        self.addWidget(self.above)
        above.show()
        self.take_back()
        self.splitterMoved.connect(self._remember)

    @property
    def wanted_height(self) -> int:
        return min(self._height, self.height() * 2 // 3)

    def take_back(self) -> None:
        """After the pane was shown elsewhere."""
        self.addWidget(self._pane)
        self._share_height()

    def show_pane(self, is_shown: bool) -> None:
        self._pane.setVisible(is_shown)
        self._share_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_height()

    def _share_height(self) -> None:
        if self.count() > 1:
            self.setSizes([self.height() - self.wanted_height - self.handleWidth(), self.wanted_height])

    def _remember(self) -> None:
        self._height = self._pane.height()
        QSettings().setValue(self._key, self._height)
