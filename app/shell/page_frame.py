"""What the main window asks of a page."""

from PySide6.QtWidgets import QFrame

from app.common.actions import Actions
from app.common.background import Background
from app.common.events import Subscriptions
from widgets.notices import Banners


class PageFrame(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "page")
        self.commands = Actions(self)
        self.banners = Banners()
        """The page puts these in its layout."""
        self.background = Background(self, self.complain)
        self.subscriptions = Subscriptions(self.background)
        """The window closes them with the page."""

    def complain(self, message: str) -> None:
        self.banners.post("error", message)

    def show_target(self, target: str) -> None:
        """Go to one thing on this page, named as its list names it."""

    def unfinished_work(self) -> str:
        """What closing would stop or lose, in a sentence; empty if nothing."""
        return ""

    def shut_down(self) -> None:
        """Stop threads and finish writes."""
