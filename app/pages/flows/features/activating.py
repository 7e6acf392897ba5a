"""The feature that activates a flow, so that Hermes fires its triggers, and shows how each is doing."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.granting import Granting
from app.pages.flows.features.side_pane import SidePane
from app.pages.flows.host import EditorHost
from app.pipeline.automation_card import automation_card, worst_trouble
from app.pipeline.inspector import InspectorSection, notice
from app.text.triggers import progress_of
from engine.api import activation
from engine.api.activation import FlowTriggers, TriggersChanged, TriggerStatus
from engine.api.flows import FlowDocument
from engine.api.schedules import AutomationsChanged
from engine.flow.graph import Graph, Vertex
from widgets.canvas import Card
from widgets.dialogs import confirm
from widgets.parts import LayoutPart, button, icon_button, label, row, tooltip

_SHOWN = 12


class Activating(EditorFeature):
    flow_menu = ("flow.activate", "flow.deactivate")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._found: FlowTriggers | None = None
        self._looked_at: object = None
        self._searched: Graph | None = None
        self._has_triggers = False
        self.switch = QCheckBox("Active")
        self.switch.hide()
        self.switch.setToolTip(tooltip("While the flow is active, Hermes fires its triggers, also with Clew closed."))
        self.switch.clicked.connect(self._switched)
        editor.main_tools.addWidget(self.switch)
        self.page.subscriptions.listen(self.api, TriggersChanged, lambda _: self.look())
        self.page.subscriptions.listen(self.api, AutomationsChanged, lambda _: self.look())

    @property
    def found(self) -> FlowTriggers | None:
        """For the flow on the canvas, as it is saved."""
        found = self._found
        return found if found and self.has_flow and found.flow_id == self.session.flow.id else None

    @property
    def is_active(self) -> bool:
        return bool(self.found and self.found.active)

    @property
    def can_activate(self) -> bool:
        return self.can_edit and self._has_triggers

    @property
    def can_deactivate(self) -> bool:
        return self.can_edit and self.is_active

    @action("flow.activate", "Activate…", icon="lightning", when="can_activate")
    def activate(self) -> None:
        from app.pages.flows.schedule_dialogs import ActivateDialog

        self.editor.feature(Granting).offer(partial(ActivateDialog.offer, self, self.look), "activate")

    @action("flow.deactivate", "Deactivate", icon="lightning-slash", when="can_deactivate")
    def deactivate(self) -> None:
        work = partial(activation.deactivate, self.api, FlowDocument(self.session.base))
        proceed = partial(self.page.background.run, work, lambda _: self.look())
        if self.found and any(trigger.route for trigger in self.found.triggers):
            text = "Its route's secret stops working. Activating the flow again makes a new one."
            confirm(self.editor, "Deactivate this flow?", text, "Deactivate", proceed, danger=True)
        else:
            proceed()

    def refresh(self) -> None:
        if self._searched is not self.session.graph:
            self._searched = self.session.graph
            self._has_triggers = any(node.type.startswith("trigger.") for node in self.session.flow.nodes.values())
        if self._looked_at is not self.session.base:
            self._looked_at = self.session.base
            self.look()
        self._show_switch()

    def look(self) -> None:
        """Ask again how the triggers are doing."""
        if self.has_flow and (self._has_triggers or self.is_active):
            read = partial(activation.status, self.api, FlowDocument(self.session.base))
            self.page.background.run(read, self._show, key="triggers")

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        if not (troubles := _troubles(self.found)):
            return cards
        return [replace(card, problem=card.problem or troubles.get(card.id, "")) for card in cards]

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        found = self.found
        if found is None or (vertex and not vertex.spec.id.startswith("trigger.")):
            return None
        triggers = [each for each in found.triggers if vertex is None or each.node_id == vertex.node.id]
        if not triggers and not found.active:
            return None
        parts: list[LayoutPart] = [*map(self._card, triggers[:_SHOWN])]
        parts += (notice("bad", problem) for problem in found.problems[:4])
        parts += (notice("warn", warning) for warning in found.warnings[:3])
        if found.active:
            kept_here = found.deliver.strip() in ("", "local")
            about = "Results are only saved, and sent to nobody." if kept_here else f"Results go to {found.deliver}."
        else:
            about = "Triggers fire once the flow is active. A run by hand uses the newest real data."
        parts.append(label(about, "muted", wrap=True))
        if self.can_activate:
            parts.append(row(button("Change…" if found.active else "Activate…", self.activate, icon="lightning"), None))
        return InspectorSection("Triggers" if vertex is None else "Firing", *parts)

    def trouble(self) -> tuple[str, str] | None:
        """That of one trigger is on its card, and a selected trigger shows these itself."""
        found, vertex = self.found, self.page.inspector.vertex
        if found is None or not found.active or (vertex and vertex.spec.id.startswith("trigger.")):
            return None
        return worst_trouble(found.problems, found.warnings)

    def _switched(self, on: bool) -> None:
        # It shows what is so, and not what was asked for.
        self._show_switch()
        if on:
            self.activate()
        else:
            self.deactivate()

    def _show_switch(self) -> None:
        self.switch.setVisible(self._has_triggers or self.is_active)
        self.switch.setChecked(self.is_active)
        self.switch.setEnabled(self.can_edit)

    def _show(self, found: FlowTriggers) -> None:
        before, self._found = self._found, found
        if found == before or not self.has_flow:
            return
        self._show_switch()
        self.commands.refresh()
        self.editor.feature(SidePane).refresh()
        if _troubles(found) != _troubles(before):
            self.editor.redraw()
        vertex = self.page.inspector.vertex
        if vertex is None or vertex.spec.id.startswith("trigger."):
            self.page.inspector.rebuild_sections()

    def _card(self, trigger: TriggerStatus) -> QWidget:
        go, name = self.page.shell.go, trigger.title
        buttons = []
        if trigger.jobs:
            buttons.append(icon_button("arrow-square-out", f"Open {name}", partial(go, "crons", trigger.jobs[0])))
        if trigger.route:
            if self.can_edit:
                buttons.append(icon_button("key", f"New secret for {name}", partial(self._renew, trigger)))
            buttons.append(icon_button("arrow-square-out", f"Open {name}", partial(go, "webhooks", trigger.route)))
        lines = ("Off" if trigger.state == "off" else trigger.when, progress_of(trigger))
        below: list[LayoutPart] = [label(line, "small", wrap=True) for line in lines if line]
        if trigger.trouble:
            below.append(label(trigger.trouble, "bad" if _is_fault(trigger) else "muted", wrap=True))
        return automation_card("never" if trigger.state == "off" else trigger.state, name, buttons, *below)

    def _renew(self, trigger: TriggerStatus) -> None:
        from app.pages.flows.schedule_dialogs import show_secrets

        work = partial(activation.renew_secrets, self.api, FlowDocument(self.session.base), trigger.node_id)
        proceed = partial(self.page.background.run, work, partial(show_secrets, self.editor))
        text = "Senders that sign with the present one are refused from then on. The address stays."
        confirm(self.editor, f"Give the route {trigger.route} a new secret?", text, "New secret", proceed)


def _is_fault(trigger: TriggerStatus) -> bool:
    return trigger.state in ("error", "blocked")


def _troubles(found: FlowTriggers | None) -> dict[str, str]:
    return {each.node_id: each.trouble for each in found.triggers if _is_fault(each)} if found else {}
