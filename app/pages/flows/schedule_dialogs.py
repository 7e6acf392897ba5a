"""The dialogs that hand a flow to Hermes: as a cron job, and as a webhook route."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import shiboken6
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from app.common.background import Background
from app.editing.schedule_field import ScheduleField
from app.pages.flows.feature import EditorFeature
from app.pipeline.inspector import InspectorSection, notice
from engine.api import Api, crons, schedules
from engine.api.flows import FlowDocument
from engine.api.masking import redact
from engine.api.pipelines import Target
from engine.api.schedules import NewJob, NewRoute, RouteConsent, TriggerForm
from engine.errors import explain
from widgets.dialogs import Dialog
from widgets.forms.editors import ChoiceBox
from widgets.parts import LayoutPart, button, column, frame, icon_button, label, named, row
from widgets.theme import Space

_FAULTS_SHOWN = 4


class DeliveryField(InspectorSection):
    """Delivery targets to pick or type, with whom they reach."""

    def __init__(self, api: Api, platforms: tuple[str, ...], nowhere: str) -> None:
        self.field = named("Deliver to", QLineEdit(placeholderText="local"))
        self._api, self._nowhere, self._meaning = api, nowhere, label(nowhere, "muted", wrap=True)
        picks = [button(name.title(), partial(self._toggle, name), icon="paper-plane-tilt") for name in platforms[:5]]
        super().__init__("Deliver the result to", self.field, row(*picks, None), self._meaning)
        self._background = Background(self, self._meaning.setText, threads=1)
        self.field.textChanged.connect(self._judge)

    def _toggle(self, name: str) -> None:
        typed = [entry for piece in self.field.text().split(",") if (entry := piece.strip()) not in ("", "local")]
        self.field.setText(", ".join([other for other in typed if other != name] if name in typed else [*typed, name]))

    def _judge(self, typed: str) -> None:
        self._background.run(partial(crons.judge_delivery, self._api, [typed]), self._explain, key="judge")

    def _explain(self, targets: list[Target]) -> None:
        lines = (target.warning or target.words for target in targets if target.text != "local")
        self._meaning.setText("\n".join(lines) or self._nowhere)


class _TriggerDialog(Dialog):
    """Saves the flow, then adds its job or route off the GUI thread. A failure shows here, and keeps what was typed."""

    TITLE: ClassVar[str]
    VERB: ClassVar[str]

    @classmethod
    def offer(cls, feature: EditorFeature, added: Callable[[], object]) -> None:
        """Open the dialog as soon as its form has been fetched."""
        session = feature.session

        def show(form: TriggerForm) -> None:
            if feature.editor.session is session:
                cls(feature, form, added)

        feature.page.background.run(
            partial(schedules.form, feature.api, FlowDocument(session.flow)), show, key="trigger"
        )

    def __init__(self, feature: EditorFeature, form: TriggerForm, added: Callable[[], object]) -> None:
        self._feature, self._session, self._api, self._added = feature, feature.session, feature.api, added
        self._faults = frame(column(spacing=Space.XS))
        saving = " Your changes are saved first." if self._session.dirty else ""
        about = label(f"Each run takes the flow as it is saved then, with nobody there.{saving}", "muted", wrap=True)
        # The editor holds the flow with its secrets revealed.
        title = self.TITLE.format(redact(self._session.flow.name))
        super().__init__(feature.editor, title, about, *self.fields(form), self._faults, verb=self.VERB, width=520)
        self.submit = self._begin
        self.verb.setDefault(True)
        self.show_faults(form.obstacles)

    def fields(self, form: TriggerForm) -> list[LayoutPart]:
        raise NotImplementedError

    def work(self) -> Callable[[], Any]:
        """Reads the fields now, and gives what is to be done with them."""
        raise NotImplementedError

    def worked(self, result: Any) -> None:
        raise NotImplementedError

    def show_faults(self, faults: list[str]) -> None:
        layout = self._faults.layout()
        assert layout is not None
        while (item := layout.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for fault in faults[:_FAULTS_SHOWN]:
            layout.addWidget(notice("bad", fault))
        if len(faults) > _FAULTS_SHOWN:
            layout.addWidget(notice("bad", f"… and {len(faults) - _FAULTS_SHOWN} more."))
        self._faults.setVisible(bool(faults))

    def _begin(self) -> None:
        page, session, work = self._feature.page, self._session, self.work()

        def done(result: Any) -> None:
            self._added()
            if shiboken6.isValid(self):
                self.accept()
            self.worked(result)

        def failed(faults: list[str]) -> None:
            if shiboken6.isValid(self):
                self._set_busy(False)
                self.show_faults(faults)
            else:
                page.complain(" ".join(faults))

        def saved(_: None) -> None:
            if session.dirty:
                failed(["The flow could not be saved. The banner above the canvas says why."])
            else:
                page.background.run(work, done, lambda error: failed(_causes(error)))

        self._set_busy(True)
        session.save()
        # The writer works in order, so this comes back after the save.
        page.writer.run(lambda: None, saved)

    def _set_busy(self, busy: bool) -> None:
        self.verb.setEnabled(not busy)
        self.verb.setText("Checking…" if busy else self.VERB)
        # Once Hermes has been asked, closing the dialog does not take that back.
        self.cancel.setText("Close" if busy else "Cancel")


class ScheduleDialog(_TriggerDialog):
    TITLE, VERB = "Schedule {}", "Schedule"

    def fields(self, form: TriggerForm) -> list[LayoutPart]:
        self._when = ScheduleField(self._api, "0 9 * * *")
        self._targets = DeliveryField(
            self._api, form.platforms, "Saved on this machine only. Or type targets, such as telegram:12345."
        )
        self._when.field.selectAll()
        return [InspectorSection("When", self._when), self._targets]

    def work(self) -> Callable[[], NewJob]:
        when, deliver = self._when.field.text(), self._targets.field.text()
        return partial(schedules.add_job, self._api, self._session.flow.id, when, deliver)

    def worked(self, result: NewJob) -> None:
        self._feature.canvas.select([])
        self._feature.page.shell.toast("Scheduled. Hermes' gateway runs it, also while Clew is closed.")


class RouteDialog(_TriggerDialog):
    TITLE, VERB = "Run {} from a webhook", "Add the route"

    def fields(self, form: TriggerForm) -> list[LayoutPart]:
        self._name = named("Route name", QLineEdit(form.route_name))
        self._input = named("Payload input", ChoiceBox())
        for node in form.payload_inputs:
            self._input.addItem(node.title, node.node_id)
        self._input.setPlaceholderText("Add a JSON or Text input node first")
        self._targets = DeliveryField(
            self._api, form.platforms, "Kept in the flow's runs only. Or type targets, such as telegram:12345."
        )
        self._agreed, self._question = QCheckBox("I allow this"), label(wrap=True)
        self._asking = frame(column(self._question, self._agreed, margins=Space.M), "card")
        self._asking.hide()
        self._consent: RouteConsent | None = None
        self._background = Background(self._asking, self._feature.page.complain, threads=1)
        self._input.currentIndexChanged.connect(self._ask)
        self._name.textChanged.connect(self._ask)
        self._ask()
        return [
            InspectorSection("Route name", self._name),
            InspectorSection("The payload goes to", self._input),
            self._targets,
            self._asking,
        ]

    def work(self) -> Callable[[], NewRoute]:
        name, node, deliver = self._name.text().strip(), self._input.currentData() or "", self._targets.field.text()
        agreed = self._consent.key if self._consent and self._agreed.isChecked() else ""
        return partial(schedules.add_route, self._api, self._session.flow.id, name, node, deliver, agreed)

    def worked(self, result: NewRoute) -> None:
        parts: list[LayoutPart] = [_to_copy("Address", result.url), _to_copy("Secret", result.secret)]
        parts.append(label("Senders sign each POST with the secret. Clew shows it only this once.", "muted", wrap=True))
        parts += (notice("warn", warning) for warning in result.warnings)
        state = "is ready" if result.listening else "is added"
        Dialog(self._feature.editor, f"The route {result.name} {state}", *parts, width=520)

    def _ask(self) -> None:
        """Fetch the question that this name and this input call for."""
        self._agreed.setChecked(False)
        if node := self._input.currentData():
            flow, name = FlowDocument(self._session.flow), self._name.text().strip()
            ask = partial(schedules.route_consent, self._api, flow, name, node)
            self._background.run(ask, self._show_question, key="consent")

    def _show_question(self, consent: RouteConsent | None) -> None:
        self._consent = consent
        self._agreed.setChecked(False)
        self._question.setText(consent.question if consent else "")
        self._asking.setVisible(consent is not None)


def _causes(error: Exception) -> list[str]:
    return getattr(error, "issues", None) or [explain(error)]


def _to_copy(name: str, text: str) -> QWidget:
    field = named(name, QLineEdit(text, readOnly=True, cursorPosition=0))
    copy = icon_button("copy", f"Copy the {name.lower()}", lambda: QGuiApplication.clipboard().setText(text))
    return InspectorSection(name, row(field, copy))
