"""The Overview page, as its user sees and works it."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDialog, QMenu, QScrollArea

from widgets.dashboard.rows import RowButton


class OverviewUser:
    def __init__(self, window, user):
        self.window, self._user = window, user
        user.until(lambda: self.page.loaded)

    @property
    def page(self):
        return self.window.pages["overview"]

    @property
    def headline(self):
        return f"{self.page.status.verdict.text()}. {self.page.status.scope.text()}"

    def rows(self, panel):
        """By title."""
        return {row.look.title: row.look for row in getattr(self.page, panel).list.rows}

    def row(self, panel, title):
        """Waits for it, and scrolls it into sight."""
        within = getattr(self.page, panel)
        row = self._user.find(RowButton, title, within)
        self._user.settle(row)
        for area in (within.findChild(QScrollArea), self.page.findChild(QScrollArea)):
            area.ensureWidgetVisible(row, 0, 0)
        return row

    def open(self, panel, title):
        self._user.click(self.row(panel, title).mapToGlobal(QPoint(40, 12)))

    def push(self, panel, title, words):
        self._user.push(words, self.row(panel, title))

    def pick(self, panel, title, words):
        self.push(panel, title, "More")
        menu = self._user.find(QMenu)
        [entry] = (entry for entry in menu.actions() if entry.text() == words)
        self._user.click(menu.mapToGlobal(menu.actionGeometry(entry).center()))

    def dialog(self):
        found = self._user.find(QDialog)
        self._user.focus(found)
        return found

    def come_back(self):
        self._user.focus(self.window)
        self._user.press("ctrl+1")
        self._user.until(lambda: "overview" in self.window.pages and self.page.loaded)
