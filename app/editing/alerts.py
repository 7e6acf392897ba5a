"""The dialogs that set a budget, and that set up the watch."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from app.editing.working_dialog import WorkingDialog, open_with
from app.pipeline.delivery_field import DeliveryField
from app.pipeline.inspector import notice
from app.text.budget_amounts import amount_as_typed, parse_amount
from engine.api import Api, budgets
from engine.api.budgets import Allowance, BudgetKind, BudgetView
from engine.api.watch import setup
from engine.api.watch.setup import WatchChange, WatchForm
from engine.errors import InvalidInput
from engine.flow.wording import one_line
from widgets.forms.editors import ChoiceBox
from widgets.parts import LayoutPart, button, label, named, prose, row

_ABOUT_WATCH = (
    "One cron job looks at all profiles each minute, with no model. It tells you once when something is in trouble, "
    "and once when that is over. It also pauses jobs that are past their budgets."
)
_ABOUT_BUDGET = {
    "job": "Past it, the job is paused until the next day or month, and you are told. The watch, a cron job of Clew's, "
    "does that also while Clew is closed. It is added if need be.",
    "flow": "Past it, a run stops before its next paid call, and no schedule, route or agent starts the flow until the "
    "next day or month.",
}


def edit_budget(
    parent: QWidget, api: Api, kind: BudgetKind, reference: str, done: Callable[[], object] = lambda: None
) -> None:
    read = partial(budgets.show, api, kind, reference)
    open_with(parent, read, lambda view: BudgetDialog(parent, api, kind, reference, view, done))


class BudgetDialog(WorkingDialog):
    def __init__(
        self, parent: QWidget, api: Api, kind: BudgetKind, reference: str, view: BudgetView, done: Callable[[], object]
    ) -> None:
        self._done, self._set, state = done, partial(budgets.set_, api, kind, reference), view.state
        self.amount = named("Amount", QLineEdit(placeholderText="2.50 or 500k"))
        self.unit, self.period = named("Unit", ChoiceBox()), named("Period", ChoiceBox())
        self.unit.addItems(["dollars", "tokens"])
        self.period.addItems(["a day", "a month"])
        parts: list[LayoutPart] = [
            label(_ABOUT_BUDGET[kind], "muted", wrap=True),
            row(label("At most"), self.amount, self.unit, self.period),
        ]
        if state:
            self.amount.setText(amount_as_typed(state.allowance.amount))
            self.unit.setCurrentIndex(int(state.allowance.unit == "tokens"))
            self.period.setCurrentIndex(int(state.allowance.period == "month"))
            parts.append(prose(state.summary))
        super().__init__(parent, f"Budget of {one_line(view.name, 60)}", *parts, verb="Save")
        self.submit = self._save
        if state and state.is_paused:
            resume = partial(self.work, partial(budgets.resume, api, kind, reference), self._changed)
            self.buttons.insertWidget(0, button(f"Resume for this {state.allowance.period}", resume, icon="play"))
        if state:
            remove = partial(self.work, partial(budgets.remove, api, kind, reference), self._changed)
            self.buttons.insertWidget(0, button("Remove", remove, "danger"))
        self.amount.setFocus()

    def _save(self) -> None:
        try:
            amount = parse_amount(self.amount.text())
        except InvalidInput as error:
            self.show_fault(str(error))
            return
        allowance = Allowance(
            amount, "tokens" if self.unit.currentIndex() else "usd", "month" if self.period.currentIndex() else "day"
        )
        self.work(partial(self._set, allowance), self._changed)

    def _changed(self, view: BudgetView) -> None:
        self._done()
        self.finish([note for note in (view.state.blind_spot if view.state else "", view.note) if note])


def set_up_watch(parent: QWidget, api: Api, done: Callable[[], object] = lambda: None) -> None:
    open_with(parent, partial(setup.form, api), lambda form: WatchDialog(parent, api, form, done))


class WatchDialog(WorkingDialog):
    def __init__(self, parent: QWidget, api: Api, form: WatchForm, done: Callable[[], object]) -> None:
        self._done, status = done, form.status
        self.targets = DeliveryField(api, form.platforms, "Nobody is told.", "Send its reports to")
        self.targets.field.setText(", ".join(status.deliver if status.tells_somebody else form.platforms[:1]))
        parts = (label(_ABOUT_WATCH, wrap=True), self.targets, notice("accent", setup.GATEWAY_CAVEAT))
        verb = "Save" if status.is_active else "Start watching"
        super().__init__(parent, "Be told while Clew is closed", *parts, verb=verb)
        self.submit = lambda: self.work(partial(setup.install, api, self.targets.field.text()), self._changed)
        if status.job_id:
            remove = partial(self.work, partial(setup.remove, api), self._changed)
            self.buttons.insertWidget(0, button("Remove the watch", remove, "danger"))

    def _changed(self, change: WatchChange) -> None:
        self._done()
        self.finish(change.warnings)
