"""The ways into a flow's past runs and saved versions."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from engine.api import runs
from engine.flow.graph import Vertex
from engine.records.header import RunHeader
from widgets.parts import action_button, button, frame, row


class PastRuns(EditorFeature):
    flow_menu = ("flow.runs", "flow.versions")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        editor.tools.addWidget(action_button(self.commands["flow.runs"]))

    @action("flow.runs", "Past runs", "Ctrl+H", "Ctrl+Shift+R", icon="clock-counter-clockwise", when="has_flow")
    def show_runs(self) -> None:
        from app.pages.flows.review.runs import RunsReview

        self.page.show_review(RunsReview(self.page, self.session.flow.id))

    @action("flow.versions", "Versions", "Ctrl+Shift+H", icon="git-commit", when="has_flow")
    def show_versions(self) -> None:
        from app.pages.flows.review.versions import VersionsReview

        self.page.show_review(VersionsReview(self.page, self.session))

    def open_run(self, run_id: str, path: tuple[str, ...] = ()) -> None:
        """Show a run among the past runs of its flow. `path` leads into sub-flows."""
        from app.pages.flows.review.runs import RunsReview

        def show(header: RunHeader) -> None:
            self.page.show_review(RunsReview(self.page, header.flow_id, run_id, path))

        # In turn, so that the page has its node types by then.
        self.page.writer.run(partial(runs.header, self.api, run_id), show)

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex:
            return None
        return frame(
            row(
                button("Past runs", self.show_runs, icon="clock-counter-clockwise"),
                button("Versions", self.show_versions, icon="git-commit"),
            )
        )
