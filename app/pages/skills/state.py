"""What the parts of the Skills page share: the rows, and the skill that is on show."""

from app.pipeline.page import PipelinePage
from engine.api.skills.browsing import SkillRow
from engine.api.skills.details import SkillDetails


class SkillsState:
    def __init__(self, page: PipelinePage) -> None:
        self._page = page
        self.rows: dict[str, SkillRow] = {}
        self.shown: SkillDetails | None = None
        self.shown_id = ""
        """It lags behind the chosen row while the details are fetched."""
        self.card_ids: list[str] = []
        """Of the steps or sections that are drawn, in order."""

    @property
    def chosen(self) -> SkillRow | None:
        """The chosen skill's row. None if there is none, or if that skill was deleted."""
        return self.rows.get(self._page.current)
