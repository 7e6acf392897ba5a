"""A feature adds actions, badges, rows, views or details to the Skills page."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from engine.home.skills import Skill, SkillSet
from widgets.item_list import ListItem

if TYPE_CHECKING:
    from app.pages.skills.page import SkillsPage


class SkillFeature(QObject):
    order: ClassVar[int] = 50
    toolbar: ClassVar[tuple[str, ...]] = ()
    """Actions for the header and the menu."""
    menu: ClassVar[tuple[str, ...]] = ()
    """Actions for the menu alone."""

    def __init__(self, page: "SkillsPage") -> None:
        super().__init__(page)
        self.page = page
        self.workspace = page.workspace
        page.commands.bind(self)

    @property
    def skill(self) -> Skill | None:
        return self.page.skill

    def survey(self, skills: SkillSet) -> Any:
        """Off the GUI thread, after each scan. The list does not wait for it."""

    def surveyed(self, result: Any) -> None:
        """What `survey` gave. The page is drawn again afterwards."""

    def written(self, skill: Skill, before: str, after: str) -> None:
        """Off the GUI thread, as soon as the user's save or revert is on disk."""

    def badges(self, skill: Skill) -> list[str]:
        return []

    def extra_items(self) -> list[ListItem]:
        """Rows that are no skill, such as deleted ones."""
        return []

    def view_of(self, item_id: str) -> QWidget | None:
        """What to show for one of those."""
        return None

    def tabs(self, skill: Skill) -> dict[str, Callable[[], QWidget]]:
        """More views, by title. Each is made when it is first shown."""
        return {}

    def details(self, skill: Skill) -> QWidget | None:
        """A section for the inspector."""
        return None
