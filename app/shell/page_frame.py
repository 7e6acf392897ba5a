"""What the main window asks of a page."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from app.common.actions import Actions
from app.common.background import Background
from app.common.events import Subscriptions
from app.text.on_screen import OnScreen
from widgets.notices import Banners


class PageFrame(QFrame):
    on_screen_changed = Signal()
    fix_requested = Signal(OnScreen)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "page")
        self.commands = Actions(self)
        self.banners = Banners()
        """The page puts these in its layout."""
        self.background = Background(self, self.complain)
        self.subscriptions = Subscriptions(self.background)
        """The window closes them with the page."""
        self.on_screen: OnScreen | None = None

    @property
    def is_filling(self) -> bool:
        """Whether it is blank until a reading ends, which the window's other start-up work would slow."""
        return False

    def set_on_screen(self, shown: OnScreen | None) -> None:
        """Tell the chat what the page shows. It costs nothing, and nothing is sent until the user sends a message."""
        if shown != self.on_screen:
            self.on_screen = shown
            self.on_screen_changed.emit()

    def fix_with_hermes(self, failure: OnScreen | None = None) -> None:
        """Open the chat with a draft about a failure: by default, the one on screen."""
        if failure := failure or self.on_screen:
            self.fix_requested.emit(failure)

    def complain(self, message: str) -> None:
        self.banners.post("error", message)

    def show_target(self, target: str) -> None:
        """Go to one thing on this page, named as its list names it."""

    def show_part(self, target: str, part: str) -> None:
        """Go on to something within the target that was just asked for."""

    def unfinished_work(self) -> str:
        """What closing would stop or lose, in a sentence; empty if nothing."""
        return ""

    def shut_down(self) -> None:
        """Stop threads and finish writes."""
