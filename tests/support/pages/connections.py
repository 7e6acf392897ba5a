"""The header's connection menu and its dialogs, as their user sees and works them."""

from PySide6.QtWidgets import QDialog, QLabel, QMenu


class ConnectionsUser:
    def __init__(self, window, user):
        self.window, self._user = window, user

    @property
    def header(self):
        return self.window.connections.button.text()

    @property
    def banners(self):
        """Of the window and of every page, by key."""
        owners = (self.window, *self.window.pages.values())
        return {key: owner.banners.text(key) for owner in owners for key in owner.banners.shown}

    def open_menu(self):
        self._user.click(self.window.connections.button)
        return self._user.find(QMenu)

    def pick(self, *titles):
        """Gives the titles that the menu had."""
        menu = self.open_menu()
        offered = [entry.text() for entry in menu.actions() if entry.text()]
        for title in titles:
            self._user.until(menu.isVisible)
            entry = next(entry for entry in menu.actions() if entry.text() == title)
            inner = next((inner for inner in menu.findChildren(QMenu) if inner.title() == title), None)
            self._user.click(menu.mapToGlobal(menu.actionGeometry(entry).center()))
            menu = inner
        return offered

    def dialog(self, title, saying=""):
        """Waits for it, and gives it the keyboard."""
        found = self._user.find(QDialog, title)
        self._user.until(lambda: any(saying in words.text() for words in found.findChildren(QLabel)))
        self._user.focus(found)
        return found

    def answer(self, title, verb, saying=""):
        self._user.push(verb, self.dialog(title, saying))

    def type_into(self, title, text, saying=""):
        self.dialog(title, saying)
        self._user.type(text)

    def wait_until_on(self, name):
        self._user.until(lambda: self.header == name and self.window.windowTitle().endswith(f" — {name} — Clew"))
        self._user.focus(self.window)
