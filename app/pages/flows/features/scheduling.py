"""The feature that has Hermes run the flow, on a schedule or from a webhook, and lists what does."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.granting import Granting
from app.pages.flows.features.side_pane import SidePane
from app.pages.flows.host import EditorHost
from app.pipeline.automation_card import automation_card, worst_trouble
from app.pipeline.inspector import InspectorSection, notice
from app.text.inputs import inputs_in_words
from app.text.words import relative
from engine.api import schedules, webhooks
from engine.api.flows import FlowDocument
from engine.api.schedules import Automations, AutomationsChanged, FlowJob, FlowRoute, RouteConsent
from engine.flow.graph import Vertex
from widgets.dialogs import confirm
from widgets.parts import LayoutPart, action_button, button, icon_button, label, row

_SHOWN = 12


class Scheduling(EditorFeature):
    flow_menu = ("flow.schedule", "flow.webhook")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.found: Automations | None = None
        self._looked_at: object = None
        editor.tools.addWidget(action_button(self.commands["flow.schedule"]))
        self.page.subscriptions.listen(self.api, AutomationsChanged, lambda _: self.look())
        self.page.shell.catalog_changed.connect(self.look)

    @action("flow.schedule", "Schedule…", "Ctrl+Alt+S", icon="calendar-plus", when="can_edit")
    def schedule(self) -> None:
        from app.pages.flows.schedule_dialogs import ScheduleDialog

        self.editor.feature(Granting).offer(partial(ScheduleDialog.offer, self, self._added), "schedule")

    @action("flow.webhook", "Run from a webhook…", icon="broadcast", when="can_edit")
    def add_route(self) -> None:
        from app.pages.flows.schedule_dialogs import RouteDialog

        self.editor.feature(Granting).offer(partial(RouteDialog.offer, self, self._added), "go on")

    def refresh(self) -> None:
        if self._looked_at is not self.session.base:
            self._looked_at = self.session.base
            self.look()

    def look(self) -> None:
        """Ask again what runs the flow, as it is saved."""
        if self.has_flow:
            read = partial(schedules.of_flow, self.api, FlowDocument(self.session.base))
            self.page.background.run(read, self._show, key="automations")

    def _added(self) -> None:
        self.look()
        self.editor.feature(SidePane).show_flow()

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        found = self.found
        if vertex or found is None or found.flow_id != self.session.flow.id:
            return None
        has_triggers = any(node.type.startswith("trigger.") for node in self.session.base.nodes.values())
        if has_triggers and not (found.jobs or found.routes):
            return None
        parts: list[LayoutPart] = [
            *map(self._job_row, found.jobs[:_SHOWN]),
            *map(self._route_row, found.routes[:_SHOWN]),
        ]
        if more := len(found.jobs) + len(found.routes) - len(parts):
            parts.append(label(f"… and {more} more, on the Crons and Webhooks pages.", "small", wrap=True))
        if not parts:
            parts.append(label("Hermes can run this flow by itself, also while Clew is closed.", "muted", wrap=True))
        parts += (notice("bad", problem) for problem in found.problems[:6])
        parts += (notice("warn", warning) for warning in found.warnings[:3])
        if self.can_edit:
            adding = (
                button("Schedule…", self.schedule, icon="calendar-plus"),
                button("Webhook…", self.add_route, icon="broadcast"),
            )
            parts.append(row(*adding))
        return InspectorSection("Schedules", *parts)

    def trouble(self) -> tuple[str, str] | None:
        found = self.found
        if found is None or found.flow_id != self.session.flow.id:
            return None
        failed = (job.schedule_words for job in found.jobs if job.health == "error")
        blocked = (entry.route.name for entry in found.routes if entry.ungranted)
        problems = [
            *found.problems,
            *(f"The last run of its schedule failed: {words}." for words in failed),
            *(f"The route {name} is blocked until you allow it." for name in blocked),
        ]
        return worst_trouble(problems, found.warnings)

    def _show(self, found: Automations) -> None:
        if found != self.found:
            self.found = found
            self.editor.feature(SidePane).refresh()
            if self.has_flow and not self.canvas.selection:
                self.page.inspector.rebuild_sections()

    def _job_row(self, job: FlowJob) -> QWidget:
        upcoming = f"Next {relative(job.next_run_at)}" if job.next_run_at else job.health.title()
        failed = "Last run failed · " if job.health == "error" else ""
        detail = f"{failed}{upcoming} · to {', '.join(job.deliver)}"
        detail += f"\n{inputs_in_words(job.inputs)}" if job.inputs else ""
        more = []
        has_inputs = any(node.type.startswith("input.") for node in self.session.base.nodes.values())
        if self.can_edit and (job.inputs or has_inputs):
            more = [row(button("Inputs…", partial(self._change_inputs, job), "quiet", "pencil-simple"), None)]
        remove = partial(self._unschedule, job)
        return self._row(job.health, job.schedule_words, detail, ("crons", job.id), remove, *more)

    def _change_inputs(self, job: FlowJob) -> None:
        from app.pages.flows.schedule_dialogs import InputsDialog

        InputsDialog.offer_for(self, job.id, self.look)

    def _route_row(self, entry: FlowRoute) -> QWidget:
        route = entry.route
        detail = f"Webhook · to {', '.join(entry.deliver) or 'local'}"
        status: str = route.status
        more = []
        if route.movable and self.can_edit:
            more = [button("Move to the shared gateway", partial(self._move, route.id), icon="arrow-right")]
        elif entry.ungranted:
            status, detail = "blocked", "Blocked until you allow it"
            if self.can_edit:
                more = [button("Allow…", partial(self._allow, route.id, entry.ungranted), icon="shield-check")]
        return self._row(status, route.name, detail, ("webhooks", route.id), partial(self._unhook, route.id), *more)

    def _row(
        self,
        status: str,
        title: str,
        detail: str,
        place: tuple[str, str],
        remove: Callable[[], object],
        *more: LayoutPart,
    ) -> QWidget:
        buttons = [icon_button("arrow-square-out", f"Open {title}", partial(self.page.shell.go, *place))]
        if self.can_edit:
            buttons.append(icon_button("trash", f"Remove {title}", remove))
        return automation_card(status, title, buttons, label(detail, "small", wrap=True), *more)

    def _unschedule(self, job: FlowJob) -> None:
        text = f"{job.schedule_words}. The job and its saved outputs go to Clew's trash. The flow and its runs stay."
        self._after_asking("Remove this schedule?", text, "Remove", partial(schedules.remove_job, self.api, job.id))

    def _unhook(self, name: str) -> None:
        text = "Its address and its secret stop working. The flow and its runs stay."
        self._after_asking(f"Remove the route {name}?", text, "Remove", partial(schedules.remove_route, self.api, name))

    def _move(self, route_id: str) -> None:
        self.page.background.run(partial(webhooks.move, self.api, route_id), lambda _: self.look())

    def _allow(self, route_id: str, consent: RouteConsent) -> None:
        allow = partial(schedules.allow_route, self.api, route_id, consent.key)
        self._after_asking("Allow this route?", consent.question, "Allow", allow)

    def _after_asking(self, title: str, text: str, verb: str, work: Callable[[], object]) -> None:
        def proceed() -> None:
            self.page.background.run(work, lambda _: self.look())

        confirm(self.editor, title, text, verb, proceed, danger=verb == "Remove")
