"""The Flows page's Active switch and its triggers, as their user sees and works them."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QCheckBox, QLineEdit

from tests.support.pages.flows import FlowsPageObject


class TriggersPageObject(FlowsPageObject):
    @property
    def switch(self):
        return self._user.find(QCheckBox, "Active", self._page)

    def flip_switch(self):
        self._user.click(self.switch)

    def agree(self):
        box = self._user.find(QCheckBox, "I allow this")
        self._user.settle(box)
        self._user.click(box.mapToGlobal(QPoint(8, box.height() // 2)))

    def copyable(self, name):
        return self._user.find(QLineEdit, name).text()

    def wait_for_text(self, words):
        self._user.until(lambda: any(words in text for text in self.inspector_texts))
