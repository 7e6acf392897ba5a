"""The inspector's section on a job's or a flow's budget."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from app.editing.alerts import edit_budget
from app.pipeline.inspector import InspectorSection
from engine.api import Api
from engine.api.budgets import BudgetKind, BudgetState
from widgets.parts import button, prose, row, set_role


class BudgetSection(InspectorSection):
    """How the budget stands, and the button that changes it."""

    def __init__(self, page: QWidget, api: Api, kind: BudgetKind, done: Callable[[], object]) -> None:
        self._page, self._api, self._kind, self._done, self._reference = page, api, kind, done, ""
        self.words = prose(role="muted")
        self.button = button("Set a budget…", self.edit, icon="wallet")
        self.button.setEnabled(not api.actor.read_only)
        super().__init__("Budget", self.words, row(self.button, None))

    def show_budget(self, reference: str, state: BudgetState | None) -> None:
        self._reference = reference
        self.words.setText(state.summary if state else "None. It may spend any amount in a day or a month.")
        set_role(self.words, "role", state.problem.tone if state and state.problem else "muted")
        self.button.setText("Change…" if state else "Set a budget…")

    def edit(self) -> None:
        edit_budget(self._page, self._api, self._kind, self._reference, self._done)
