"""The dialog in which a route is made."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit

from app.common.background import Background
from app.pages.webhooks.field_editors import RouteFields
from app.pages.webhooks.field_groups import DELIVERY
from app.pipeline.page import PipelinePage
from engine.api import route_changes
from engine.api.route_changes import RouteForm, SavedRoute
from widgets.dialogs import Dialog
from widgets.parts import column, frame, label, named, row, scrolled
from widgets.theme import Space


class NewRouteDialog(Dialog):
    def __init__(self, page: PipelinePage, form: RouteForm, on_made: Callable[[SavedRoute], object]) -> None:
        self._page, self._on_made = page, on_made
        self.name = named("Name", QLineEdit(placeholderText="github-pr"))
        self.event_fields = RouteFields(page, form, ("events", "filters", "prompt"))
        self.work_fields = RouteFields(page, form, (*DELIVERY.fields, "skills"))
        self.disabled = QCheckBox("Keep it disabled, to test it first")
        self.fault = label(role="bad", wrap=True)
        self.fault.hide()
        naming = column(
            label("Name", "section"), self.name, label("The last part of its address.", "small"), spacing=Space.XS
        )
        left = scrolled(frame(column(naming, self.event_fields, None, spacing=Space.M, margins=(Space.XS, 0))))
        right = scrolled(frame(column(self.work_fields, None, margins=(Space.XS, 0))))
        left.setMinimumSize(500, 360)
        right.setFixedWidth(320)
        super().__init__(page, "New route", row(left, right, spacing=Space.L), self.fault, verb="Create", width=920)
        self.buttons.insertWidget(0, self.disabled)
        self._background = Background(self, self._say, threads=1)
        self.submit = self._create
        self.name.setFocus()

    def reject(self) -> None:
        # While the route is being made, closing would hide how that ends.
        if self.cancel.isEnabled():
            super().reject()

    def _create(self) -> None:
        if self.work_fields.lacks_job:
            self._say("Choose the job.")
            return
        fields = self.event_fields.changes() | self.work_fields.changes() | {"enabled": not self.disabled.isChecked()}
        for button in (self.verb, self.cancel):
            button.setEnabled(False)
        self._background.run(partial(route_changes.create, self._page.api, self.name.text(), fields), self._made)

    def _made(self, route: SavedRoute) -> None:
        self.accept()
        self._on_made(route)

    def _say(self, fault: str) -> None:
        self.fault.setText(fault)
        self.fault.show()
        for button in (self.verb, self.cancel):
            button.setEnabled(True)
