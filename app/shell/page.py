"""What every page has."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame

from app.common.actions import Actions
from app.common.background import Background
from widgets.notices import Banners

if TYPE_CHECKING:
    from app.shell.window import MainWindow


class Page(QFrame):
    """Made for one profile. Choosing another profile makes new pages."""

    def __init__(self, shell: "MainWindow") -> None:
        super().__init__()
        self.setProperty("role", "page")
        self.shell = shell
        self.workspace = shell.workspace
        self.read_only = shell.read_only
        self.commands = Actions(self)
        self.banners = Banners()
        """The page puts these in its layout."""
        self.background = Background(self, self.complain)

    def complain(self, message: str) -> None:
        self.banners.post("error", message)

    def show_target(self, target: str) -> None:
        """Go to one thing on this page, named as its list names it."""

    def unfinished_work(self) -> str:
        """What closing would stop or lose, in a sentence; empty if nothing."""
        return ""

    def shut_down(self) -> None:
        """Stop threads and finish writes."""
