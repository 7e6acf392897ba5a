"""The Runs, Try and Changes tabs of the Crons page."""

from app.pages.crons.runs_view import RunsView
from app.pages.crons.trial_view import TrialView
from app.pipeline.changes_view import ChangesView
from tests.support.pages.crons import CronsPageObject


class JobTabsObject(CronsPageObject):
    def open_try(self):
        return self._open_tab("Try", TrialView)

    def open_runs(self):
        return self._open_tab("Runs", RunsView)

    def open_changes(self):
        return self._open_tab("Changes", ChangesView)

    def _open_tab(self, title, content):
        bar = self._page.views.tabBar()
        place = next(place for place in range(bar.count()) if bar.tabText(place) == title)
        self._user.click(bar.mapToGlobal(bar.tabRect(place).center()))
        return self._user.find(content)
