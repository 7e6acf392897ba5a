"""The dialogs that hand a flow to Hermes: as a cron job, as a webhook route, and by activating its triggers."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import shiboken6
from msgspec.structs import replace
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QFrame, QLineEdit, QWidget

from app.common.background import Background
from app.editing.schedule_field import ScheduleField
from app.pages.flows.feature import EditorFeature
from app.pages.flows.input_fields import InputFields, inputs_of
from app.pipeline.delivery_field import DeliveryField
from app.pipeline.inspector import InspectorSection, notice
from engine.api import activation, schedules
from engine.api.activation import Activation, ActivationConsent, ActivationForm, ActivationNeedsConsent
from engine.api.flows import FlowDocument
from engine.api.masking import redact
from engine.api.schedules import FlowTrigger, NewJob, NewRoute, RouteConsent, TriggerForm
from engine.errors import InvalidInput, explain
from engine.flow.operations import find_node
from engine.flow.titled_secrets import names_secret_input
from engine.flow.values import to_text
from widgets.dialogs import Dialog, is_on_small_screen
from widgets.forms.editors import ChoiceBox
from widgets.parts import LayoutPart, column, frame, icon_button, label, named, row, scrolled
from widgets.theme import Space

_FAULTS_SHOWN = 4
_WIDTH, _INPUTS_WIDTH = 520, 300
Form = TypeVar("Form", TriggerForm, ActivationForm)


class _ConsentCard(QFrame):
    """A question that the user must agree to. It is hidden while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self._key = ""
        self._agreed, self._question = QCheckBox("I allow this"), label(wrap=True)
        self.setLayout(column(frame(column(self._question, self._agreed, margins=Space.M), "card")))

    def ask(self, consent: RouteConsent | ActivationConsent | None) -> None:
        self._key = consent.key if consent else ""
        self.withdraw()
        self.setEnabled(True)
        self._question.setText(consent.question if consent else "")
        if consent is None or self.parentWidget():
            self.setVisible(consent is not None)

    def withdraw(self) -> None:
        self._agreed.setChecked(False)

    def suspend(self) -> None:
        """The question no longer fits what is typed. It can't be agreed to until it is asked anew."""
        self.withdraw()
        self.setEnabled(False)

    @property
    def agreed(self) -> str:
        """The consent's key, once the box is ticked."""
        return self._key if self._agreed.isChecked() else ""


class _TriggerDialog(Dialog, Generic[Form]):
    """Saves the flow, then adds its job or route off the GUI thread. A failure shows here, and keeps what was typed."""

    TITLE: ClassVar[str]
    VERB: ClassVar[str]
    FORM: ClassVar[Callable[..., Any]] = schedules.form

    @classmethod
    def offer(cls, feature: EditorFeature, added: Callable[[], object]) -> None:
        """Open the dialog as soon as its form has been fetched."""
        session = feature.session

        def show(form: Form) -> None:
            if feature.editor.session is session:
                cls(feature, form, added)

        feature.page.background.run(partial(cls.FORM, feature.api, FlowDocument(session.flow)), show, key="trigger")

    def __init__(self, feature: EditorFeature, form: Form, added: Callable[[], object]) -> None:
        self._feature, self._session, self._api, self._added = feature, feature.session, feature.api, added
        self._faults = frame(column(spacing=Space.XS))
        saving = " Your changes are saved first." if self._session.dirty else ""
        about = label(f"Each run takes the flow as it is saved then, with nobody there.{saving}", "muted", wrap=True)
        # The editor holds the flow with its secrets revealed.
        title = self.TITLE.format(redact(self._session.flow.name))
        super().__init__(feature.editor, title, about, *self.fields(form), self._faults, verb=self.VERB, width=_WIDTH)
        self.submit = self._begin
        self.verb.setDefault(True)
        self.show_faults(form.obstacles)

    def fields(self, form: Form) -> list[LayoutPart]:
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

    def _show_flows_settings(self) -> None:
        """They list what runs the flow."""
        inspector = self._feature.page.inspector
        if self._feature.canvas.selection or (isinstance(inspector, QWidget) and inspector.isHidden()):
            self._feature.commands["flow.settings"].trigger()

    def _begin(self) -> None:
        if any(fields.uploading for fields in self.findChildren(InputFields)):
            self.show_faults(["A file is still being copied in. Go on once its name is in the field."])
            return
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


class ScheduleDialog(_TriggerDialog[TriggerForm]):
    TITLE, VERB = "Schedule {}", "Schedule"

    def fields(self, form: TriggerForm) -> list[LayoutPart]:
        self._when = ScheduleField(self._api, "0 9 * * *")
        self._targets = DeliveryField(
            self._api, form.platforms, "Only saved, and sent to nobody. Or type targets, such as telegram:12345."
        )
        self._when.field.selectAll()
        graph = self._session.graph
        inputs = [one for one in inputs_of(graph) if not names_secret_input(one.node)]
        self._inputs = InputFields(self._feature.page, graph, inputs)
        when = InspectorSection("When", self._when)
        left: QWidget = frame(column(when, self._targets, None, spacing=Space.M))
        if is_on_small_screen(self._feature.editor):
            left = scrolled(left)
        if not inputs:
            return [left]
        about = label("What you change here is for this schedule alone. The rest follows the flow.", "small", wrap=True)
        side = scrolled(frame(column(self._inputs, about, None, spacing=Space.M)))
        side.setMinimumWidth(_INPUTS_WIDTH)
        left.setMinimumWidth(_WIDTH - 2 * Space.XL)
        return [row(left, side, spacing=Space.XL)]

    def work(self) -> Callable[[], NewJob]:
        when, deliver = self._when.field.text(), self._targets.field.text()
        inputs = {name: to_text(value) for name, value in self._inputs.given().items()}
        return partial(schedules.add_job, self._api, self._session.flow.id, when, deliver, inputs=inputs)

    def worked(self, result: NewJob) -> None:
        self._show_flows_settings()
        self._feature.page.shell.toast("Scheduled. Hermes' gateway runs it, also while Clew is closed.")


class InputsDialog(_TriggerDialog[TriggerForm]):
    """Changes what a schedule gives. It starts from the job's inputs unmasked, since a mask must not be stored."""

    TITLE, VERB = "Inputs of this schedule of {}", "Save"

    @classmethod
    def offer_for(cls, feature: EditorFeature, job_id: str, changed: Callable[[], object]) -> None:
        session = feature.session

        def show(found: list[FlowTrigger]) -> None:
            job = next((one for one in found if one.id == job_id), None)
            if job and feature.editor.session is session:
                cls(feature, job, changed)

        read = partial(schedules.listing, feature.api.revealing(), FlowDocument(session.flow))
        feature.page.background.run(read, show, key="trigger")

    def __init__(self, feature: EditorFeature, job: FlowTrigger, changed: Callable[[], object]) -> None:
        self._job = job
        super().__init__(feature, TriggerForm([], (), "", []), changed)

    def fields(self, form: TriggerForm) -> list[LayoutPart]:
        graph = self._session.graph
        takers = {key: one for key, one in graph.vertices.items() if one.spec.role == "input"}
        titled = {key: replace(one.node, title=one.title) for key, one in takers.items()}
        self._names: dict[str, str] = {}
        """By node: what the job calls it."""
        gone = []
        for name in self._job.inputs:
            try:
                self._names[find_node(titled, name).id] = name
            except InvalidInput:
                gone.append(name)
        usual = [one.node.id for one in inputs_of(graph) if not names_secret_input(one.node)]
        shown = [takers[key] for key in dict.fromkeys([*usual, *self._names])]
        self._inputs = InputFields(self._feature.page, graph, shown)
        self._inputs.fill_in({key: self._job.inputs[name] for key, name in self._names.items()})
        self._at_first = self._inputs.values()
        dropped = f"The flow has no input {', '.join(gone)} any more, so saving drops it."
        about = label("An input that you set back to the flow's own value follows the flow.", "small", wrap=True)
        fields = scrolled(frame(column(self._inputs, about, None, spacing=Space.M)))
        return [fields, *([notice("warn", redact(dropped))] if gone else [])]

    def work(self) -> Callable[[], None]:
        now, inputs = self._inputs.values(), {}
        for key, value in self._inputs.changed().items():
            inputs[self._names.get(key) or self._inputs.name_of(key)] = "" if value is None else to_text(value)
        untouched = [name for key, name in self._names.items() if now[key] == self._at_first[key]]
        inputs |= {name: self._job.inputs[name] for name in untouched}
        return partial(schedules.set_inputs, self._api, self._job.id, inputs)

    def worked(self, result: None) -> None:
        self._feature.page.shell.toast("The schedule's next run has these inputs.")


class RouteDialog(_TriggerDialog[TriggerForm]):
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
        self._asking = _ConsentCard()
        self._asking.hide()
        self._background = Background(self._asking, self._feature.page.complain, threads=1)
        self._input.currentIndexChanged.connect(self._ask)
        self._name.textChanged.connect(self._asking.suspend)
        self._name.editingFinished.connect(self._named)
        self._ask()
        return [
            InspectorSection("Route name", self._name),
            InspectorSection("The payload goes to", self._input),
            self._targets,
            self._asking,
        ]

    def work(self) -> Callable[[], NewRoute]:
        name, node, deliver = self._name.text().strip(), self._input.currentData() or "", self._targets.field.text()
        return partial(schedules.add_route, self._api, self._session.flow.id, name, node, deliver, self._asking.agreed)

    def worked(self, result: NewRoute) -> None:
        show_secrets(self._feature.editor, [result])

    def _named(self) -> None:
        if not self._asking.isEnabled():
            self._ask()

    def _ask(self) -> None:
        """Fetch the question that this name and this input call for."""
        self._asking.withdraw()
        if node := self._input.currentData():
            flow, name = FlowDocument(self._session.flow), self._name.text().strip()
            ask = partial(schedules.route_consent, self._api, flow, name, node)
            self._background.run(ask, self._asking.ask, key="consent")


class ActivateDialog(_TriggerDialog[ActivationForm]):
    TITLE, VERB, FORM = "Activate {}", "Activate", activation.form

    def fields(self, form: ActivationForm) -> list[LayoutPart]:
        self._targets = DeliveryField(
            self._api, form.platforms, "Only saved, and sent to nobody. Or type targets, such as telegram:12345."
        )
        self._targets.field.setText("" if form.deliver == "local" else form.deliver)
        self._asking = _ConsentCard()
        self._asking.ask(form.consent)
        return [self._targets, self._asking]

    def work(self) -> Callable[[], Activation]:
        deliver = self._targets.field.text().strip() or "local"
        return partial(activation.activate, self._api, self._session.flow.id, deliver, self._asking.agreed)

    def worked(self, result: Activation) -> None:
        self._show_flows_settings()
        self._feature.page.shell.toast("Active. Hermes' gateway fires its triggers, also while Clew is closed.")
        if result.new_routes:
            show_secrets(self._feature.editor, result.new_routes)


def show_secrets(parent: QWidget, routes: list[NewRoute]) -> None:
    parts: list[LayoutPart] = [
        part for route in routes for part in (_to_copy("Address", route.url), _to_copy("Secret", route.secret))
    ]
    parts.append(
        label("Senders sign each POST with the secret. The Webhooks page can copy it again.", "muted", wrap=True)
    )
    parts += (notice("warn", text) for text in dict.fromkeys(text for route in routes for text in route.warnings))
    names, state = ", ".join(route.name for route in routes), "ready" if routes[0].listening else "added"
    title = f"The route {names} is {state}" if len(routes) == 1 else f"The routes {names} are {state}"
    Dialog(parent, title, *parts, width=520)


def _causes(error: Exception) -> list[str]:
    if isinstance(error, ActivationNeedsConsent):
        return ["Tick “I allow this” to activate it."]
    return getattr(error, "issues", None) or [explain(error)]


def _to_copy(name: str, text: str) -> QWidget:
    field = named(name, QLineEdit(text, readOnly=True, cursorPosition=0))
    copy = icon_button("copy", f"Copy the {name.lower()}", lambda: QGuiApplication.clipboard().setText(text))
    return InspectorSection(name, row(field, copy))
