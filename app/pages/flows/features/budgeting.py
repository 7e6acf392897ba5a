"""A flow's daily or monthly budget."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.editing.alerts import edit_budget
from app.editing.budget_section import BudgetSection
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from engine.api import budgets
from engine.api.budgets import BudgetState
from engine.flow.graph import Vertex


class Budgeting(EditorFeature):
    flow_menu = ("flow.budget",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._states: dict[str, BudgetState] = {}
        """Of all the profile's flows, by id, so that opening another flow makes no call."""
        self._looked_at: object = None
        self._look()

    @property
    def state(self) -> BudgetState | None:
        return self._states.get(self.session.flow.id) if self.has_flow else None

    @property
    def can_have_budget(self) -> bool:
        return self.can_edit and not self.session.flow.id.startswith("file_")

    @action("flow.budget", "Set this flow's budget…", icon="wallet", when="can_have_budget")
    def edit_budget(self) -> None:
        edit_budget(self.page, self.api, "flow", self.session.flow.id, self._look)

    def refresh(self) -> None:
        view = self.session.run.view
        if view and not view.running and self._looked_at != view.header:
            self._looked_at = view.header
            if self.state:
                self._look()

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex or not (self.state or self.can_have_budget):
            return None
        section = BudgetSection(self.page, self.api, "flow", self._look)
        section.show_budget(self.session.flow.id, self.state)
        return section

    def trouble(self) -> tuple[str, str] | None:
        problem = self.state.problem if self.state else None
        return (problem.tone, problem.message) if problem else None

    def _look(self) -> None:
        def show(states: list[BudgetState]) -> None:
            before, self._states = self.state, {state.id: state for state in states if state.kind == "flow"}
            if self.state != before:
                self.page.inspector.rebuild_sections()

        self.page.background.run(partial(budgets.listed, self.api), show, key="budgets")
