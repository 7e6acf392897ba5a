"""The dialogs that hand a flow to Hermes: as a cron job, and as a webhook route."""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import shiboken6
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from app.pages.crons.schedule_field import ScheduleField
from app.pipeline.inspector import InspectorSection, notice
from engine.errors import explain
from engine.home.crons.delivery import Channels, read_channels
from engine.home.crons.schedule import ScheduleRules, schedule_rules, zone_of
from engine.nodes.definition import Consent
from engine.run.limits import payload_consent
from engine.storage.redact import redact
from engine.triggers.readiness import obstacles
from engine.triggers.routes import NewRoute, add_flow_route, link_for, payload_takers, route_name_for
from engine.triggers.schedules import schedule_flow
from widgets.dialogs import Dialog
from widgets.forms.editors import ChoiceBox
from widgets.parts import LayoutPart, button, column, frame, icon_button, label, named, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.flows.features.scheduling import Scheduling


class Targets(InspectorSection):
    """Delivery targets to pick or type, with whom they reach."""

    def __init__(self, channels: Channels, nowhere: str) -> None:
        self.field = named("Deliver to", QLineEdit(placeholderText="local"))
        self._channels, self._nowhere, self._meaning = channels, nowhere, label(role="muted", wrap=True)
        picks = [
            button(name.title(), partial(self._toggle, name), icon="paper-plane-tilt")
            for name in channels.configured[:5]
        ]
        super().__init__("Deliver the result to", self.field, row(*picks, None), self._meaning)
        self.field.textChanged.connect(self._explain)
        self._explain()

    def _toggle(self, name: str) -> None:
        typed = [target.text for target in self._channels.judge(self.field.text()) if target.text != "local"]
        self.field.setText(", ".join([other for other in typed if other != name] + [name] * (name not in typed)))

    def _explain(self) -> None:
        targets = [target for target in self._channels.judge(self.field.text()) if target.text != "local"]
        self._meaning.setText("\n".join(target.warning or target.words for target in targets) or self._nowhere)


class _HandOver(Dialog):
    """Saves the flow, then does the work off the GUI thread. A failure shows here, and keeps what was typed."""

    TITLE: ClassVar[str]
    VERB: ClassVar[str]

    @classmethod
    def offer(cls, feature: "Scheduling") -> None:
        workspace, session, flow = feature.workspace, feature.session, feature.session.flow

        def show(found: tuple[tzinfo | None, ScheduleRules, Channels, list[str]]) -> None:
            if feature.editor.session is session:
                cls(feature, *found)

        home = workspace.home
        feature.page.background.run(
            lambda: (zone_of(home), schedule_rules(home), read_channels(home), obstacles(workspace, flow)),
            show,
            key="hand over",
        )

    def __init__(
        self, feature: "Scheduling", zone: tzinfo | None, rules: ScheduleRules, channels: Channels, faults: list[str]
    ) -> None:
        self._rules = rules
        self._feature, self._session, self._workspace = feature, feature.session, feature.workspace
        self._faults = frame(column(spacing=Space.XS))
        saving = " Your changes are saved first." if self._session.dirty else ""
        about = label(f"Each run takes the flow as it is saved then, with nobody there.{saving}", "muted", wrap=True)
        title = self.TITLE.format(redact(self._session.flow.name))
        super().__init__(
            feature.editor, title, about, *self.fields(zone, channels), self._faults, verb=self.VERB, width=520
        )
        self.submit = self._begin
        self.verb.setDefault(True)
        self.show_faults(faults)

    def fields(self, zone: tzinfo | None, channels: Channels) -> list[LayoutPart]:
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
        for fault in faults[:4] + [f"… and {len(faults) - 4} more."] * (len(faults) > 4):
            layout.addWidget(notice("bad", fault))
        self._faults.setVisible(bool(faults))

    def _begin(self) -> None:
        page, session, work = self._feature.page, self._session, self.work()

        def done(result: Any) -> None:
            self._feature.look()
            if shiboken6.isValid(self):
                self.accept()
            self.worked(result)

        def failed(faults: list[str]) -> None:
            if shiboken6.isValid(self):
                self._set_busy(False)
                self.show_faults(faults)
            else:
                page.complain(redact(" ".join(faults)))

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


class ScheduleDialog(_HandOver):
    TITLE, VERB = "Schedule {}", "Schedule"

    def fields(self, zone: tzinfo | None, channels: Channels) -> list[LayoutPart]:
        self._when = ScheduleField(zone, "0 9 * * *")
        self._when.follow(self._rules)
        self._targets = Targets(channels, "Saved on this machine only. Or type targets, such as telegram:12345.")
        self._when.field.selectAll()
        return [InspectorSection("When", self._when), self._targets]

    def work(self) -> Callable[[], str]:
        when, deliver = self._when.field.text(), self._targets.field.text()
        return partial(schedule_flow, self._workspace, self._session.flow.id, when, deliver)

    def worked(self, result: str) -> None:
        self._feature.canvas.select([])
        self._feature.page.shell.toast("Scheduled. Hermes' gateway runs it, also while Clew is closed.")


class RouteDialog(_HandOver):
    TITLE, VERB = "Run {} from a webhook", "Add the route"

    def fields(self, zone: tzinfo | None, channels: Channels) -> list[LayoutPart]:
        self._name = named("Route name", QLineEdit(route_name_for(self._session.flow)))
        self._input = named("Payload input", ChoiceBox())
        for vertex in payload_takers(self._session.graph):
            self._input.addItem(vertex.title, vertex.node.id)
        self._input.setPlaceholderText("Add a JSON or Text input node first")
        self._targets = Targets(channels, "Kept in the flow's runs only. Or type targets, such as telegram:12345.")
        self._agreed, self._question = QCheckBox("I allow this"), label(wrap=True)
        self._asking = frame(column(self._question, self._agreed, margins=Space.M), "card")
        self._asking.hide()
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
        workspace, flow, agreed = (
            self._workspace,
            self._session.flow,
            self._consent if self._agreed.isChecked() else None,
        )
        typed = (self._name.text().strip(), self._input.currentData() or "", self._targets.field.text())
        return lambda: add_flow_route(
            workspace, link_for(workspace, flow, flow.id, *typed), lambda asked: asked == agreed
        )

    def worked(self, result: NewRoute) -> None:
        parts: list[LayoutPart] = [_to_copy("Address", result.url), _to_copy("Secret", result.secret)]
        parts.append(label("Senders sign each POST with the secret. Clew shows it only this once.", "muted", wrap=True))
        parts += (notice("warn", warning) for warning in result.warnings)
        state = "is ready" if result.listening else "is added"
        Dialog(self._feature.editor, f"The route {result.name} {state}", *parts, width=520)

    def _ask(self) -> None:
        node, name = self._input.currentData(), self._name.text().strip()
        self._consent: Consent | None = payload_consent(self._session.graph, node, name) if node else None
        self._agreed.setChecked(False)
        self._question.setText(self._consent.question if self._consent else "")
        # It has no parent until the dialog is laid out, and would show as a window of its own.
        if self._asking.parent():
            self._asking.setVisible(self._consent is not None)

    def show_faults(self, faults: list[str]) -> None:
        self._asking.setVisible(self._consent is not None)
        super().show_faults(faults)


def _causes(error: Exception) -> list[str]:
    return getattr(error, "issues", None) or [explain(error)]


def _to_copy(name: str, text: str) -> QWidget:
    field = named(name, QLineEdit(text, readOnly=True, cursorPosition=0))
    copy = icon_button("copy", f"Copy the {name.lower()}", lambda: QGuiApplication.clipboard().setText(text))
    return InspectorSection(name, row(field, copy))
