"""A feature is one thing that the Crons page can do or show: actions, an inspector section, cards."""

from typing import TYPE_CHECKING, Any, ClassVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from engine.home.crons.checkup import JobReport
from engine.home.crons.jobs import Job
from widgets.canvas import Card

if TYPE_CHECKING:
    from app.pages.crons.page import CronsPage


class CronFeature(QObject):
    order: ClassVar[int] = 50
    """The place of its section. The job's configuration is at 30."""
    menu: ClassVar[tuple[str, ...]] = ()

    def __init__(self, page: "CronsPage") -> None:
        super().__init__(page)
        self.page = page
        self.workspace = page.workspace
        page.commands.bind(self)

    @property
    def report(self) -> JobReport:
        return self.page.reports[self.page.current]

    @property
    def job(self) -> Job:
        return self.report.job

    @property
    def has_job(self) -> bool:
        return self.page.current in self.page.reports

    @property
    def can_edit(self) -> bool:
        return self.has_job and not self.page.read_only

    def survey(self, job: Job) -> Any:
        """Off the GUI thread, when a job is chosen and after each change on disk."""
        return None

    def section(self, job: Job, found: Any) -> QWidget | None:
        """For the inspector. Made again only when the job or what `survey` found has changed."""
        return None

    def sources(self, job: Job, found: Any) -> list[Card]:
        """What else starts or feeds the job, beside Schedule."""
        return []

    def cards(self, job: Job, found: Any) -> list[Card]:
        """A stage of the thread, before Delivery."""
        return []

    def opened(self, card_id: str) -> bool:
        """A card or a button on it was clicked. True if this feature dealt with it."""
        return False

    def refresh(self) -> None:
        """Another job is shown, or this one was read again."""

    def unfinished_work(self) -> str:
        return ""

    def shut_down(self) -> None:
        pass
