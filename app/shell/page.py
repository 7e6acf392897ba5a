"""The base class of the pages."""

from app.shell.page_frame import PageFrame
from app.shell.window import MainWindow


class Page(PageFrame):
    """Made for one profile. Choosing another profile makes new pages."""

    def __init__(self, shell: MainWindow) -> None:
        super().__init__()
        self.shell = shell
        self.api = shell.api
        self.read_only = shell.read_only
