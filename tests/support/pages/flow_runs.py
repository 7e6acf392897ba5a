"""Running a flow on the Flows page, and looking at its past runs, as a user does."""

from PySide6.QtWidgets import QPushButton

from app.pages.flows.features.running import Running
from app.pages.flows.review.runs import RunsReview
from engine.api import runs
from engine.records.view import RunView
from tests.support.pages.flows import FlowsPageObject
from tests.support.pages.node_data import NodeDataObject
from tests.support.user import card_title


class PastRunsPageObject:
    def __init__(self, user, within=None):
        """Waits until they are showing."""
        self._user, self._review = user, user.find(RunsReview, within=within)

    @property
    def run(self):
        """The header of the run on the canvas."""
        return self._review.run and self._review.run.header

    @property
    def listed(self):
        return [item.title for item in self._review.list.visible_items]

    @property
    def cards(self):
        return {key: item.card for key, item in self._review.canvas.board.cards.items()}

    def state(self, node_id):
        return self._review.canvas.board.cards[node_id].state

    @property
    def shows_differences(self):
        return self._review.diff.isVisible()

    def data_of(self, node_id):
        """Selects a card, and gives its input and output."""
        self._user.click(card_title(self._review.canvas, node_id))
        return NodeDataObject(self._review, self._user).wait_for(node_id)

    def compare_with_next(self):
        self._user.until(lambda: self._review.other.count() > 1)
        self._review.other.setFocus()
        self._user.press("Down")

    def push(self, name):
        self._user.push(name, self._review)


class RunningFlowPageObject(FlowsPageObject):
    @property
    def run_button(self):
        return self._user.find(QPushButton, "Run").text()

    @property
    def progress(self):
        return self._page.editor.feature(Running).pill.text

    @property
    def run_id(self):
        return self._session.run.view.header.id

    def outputs(self, node_id):
        """In the run on show. None if the node is not part of it."""
        view = RunView.of(runs.read(self._page.api, self.run_id))
        return view.outputs(node_id) if node_id in view.nodes else None

    def open_past_runs(self):
        self._user.press("ctrl+h")
        return PastRunsPageObject(self._user)
