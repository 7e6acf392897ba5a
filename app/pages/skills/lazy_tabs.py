"""The tabs beside the workflow. Each view is made when it is first shown."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QSignalBlocker
from PySide6.QtWidgets import QTabWidget, QWidget

from widgets.parts import caption, column, frame

TabMakers = dict[str, Callable[[], QWidget]]


class LazyTabs(QObject):
    def __init__(self, tabs: QTabWidget) -> None:
        super().__init__(tabs)
        self._tabs = tabs
        self._makers: TabMakers = {}
        self._holders: dict[str, QWidget] = {}
        self.made: dict[str, QWidget] = {}
        tabs.currentChanged.connect(self._fill)

    def offer(self, makers: TabMakers, keep: tuple[str, ...] = ()) -> None:
        """Views that were made are dropped, but for those to `keep`. The chosen tab stays if it is still offered."""
        self._makers = makers
        for title in self.made.keys() - (makers.keys() & keep):
            self.made[title].hide()
            self.made.pop(title).deleteLater()
        with QSignalBlocker(self._tabs):
            for title in self._holders.keys() - makers.keys():
                if self._tabs.currentWidget() is self._holders[title]:
                    self._tabs.setCurrentIndex(0)
                self._tabs.removeTab(self._tabs.indexOf(self._holders[title]))
                self._holders.pop(title).deleteLater()
            for title in (title for title in makers if title not in self._holders):
                self._holders[title] = frame(column())
                self._tabs.addTab(self._holders[title], caption(title))
        self._fill()

    def show(self, title: str) -> None:
        self._tabs.setCurrentIndex(self._tabs.indexOf(self._holders[title]) if title in self._holders else 0)

    def _fill(self) -> None:
        for title, holder in self._holders.items():
            if holder is self._tabs.currentWidget() and title not in self.made and (layout := holder.layout()):
                self.made[title] = self._makers[title]()
                layout.addWidget(self.made[title])
                self.made[title].show()
