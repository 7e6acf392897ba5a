"""Has Hermes run the flow, on a schedule or from a webhook, and lists what does."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.common.watching import HomeWatcher
from app.pages.flows.feature import EditorFeature
from app.pipeline.inspector import InspectorSection, notice
from app.text.words import relative
from engine.flow.graph import Vertex
from engine.storage.redact import redact
from widgets.dialogs import confirm
from widgets.parts import ElidedLabel, Glyph, LayoutPart, action_button, button, column, frame, icon_button, label, row
from widgets.theme import Space, status_look

if TYPE_CHECKING:
    from app.pages.flows.editor import FlowEditor
    from engine.home.crons.jobs import Job
    from engine.triggers.automations import Automations, FlowRoute

_SHOWN = 12
_WATCHED = ("cron/jobs.json", "cron/ticker_heartbeat")


class Scheduling(EditorFeature):
    order = 44
    flow_menu = ("flow.schedule", "flow.webhook")

    def __init__(self, editor: "FlowEditor") -> None:
        super().__init__(editor)
        self.found: Automations | None = None
        self._looked_at: object = None
        editor.tools.addWidget(action_button(self.commands["flow.schedule"]))
        self._watcher = HomeWatcher(self)
        self._watcher.changed.connect(self.look)
        for ending in (self.page.shell.closing, self.page.destroyed):
            ending.connect(self._watcher.stop)
        self.page.shell.catalog_changed.connect(self.look)

    @action("flow.schedule", "Schedule…", "Ctrl+Alt+S", icon="calendar-plus", when="can_edit")
    def schedule(self) -> None:
        from app.pages.flows.schedule_dialogs import ScheduleDialog

        ScheduleDialog.offer(self)

    @action("flow.webhook", "Run from a webhook…", icon="broadcast", when="can_edit")
    def add_route(self) -> None:
        from app.pages.flows.schedule_dialogs import RouteDialog

        RouteDialog.offer(self)

    def refresh(self) -> None:
        if self._looked_at is not self.session.base:
            self._looked_at = self.session.base
            from engine.home.webhooks import route_files

            home = self.workspace.home
            self._watcher.watch(
                [*(home.path / name for name in _WATCHED), *route_files(home), self.workspace.data_dir / "grants"]
            )
            self.look()

    def look(self) -> None:
        if not self.has_flow:
            return
        saved = self.session.base

        def read() -> "Automations":
            from engine.triggers.automations import automations_of

            return automations_of(self.workspace, saved)

        self.page.background.run(read, self._show, key="automations")

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        found = self.found
        if vertex or found is None or found.flow_id != self.session.flow.id:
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

    def _show(self, found: "Automations") -> None:
        if found != self.found:
            self.found = found
            if self.has_flow and not self.canvas.selection:
                self.page.inspector.rebuild_sections()

    def _job_row(self, job: "Job") -> QWidget:
        upcoming = f"Next {relative(job.next_run_at)}" if job.active and job.next_run_at else job.health.title()
        failed = "Last run failed · " if job.health == "error" else ""
        detail = f"{failed}{upcoming} · to {', '.join(job.deliver)}"
        return self._row(job.health, job.schedule.words, detail, ("crons", job.id), partial(self._unschedule, job))

    def _route_row(self, entry: "FlowRoute") -> QWidget:
        route = entry.route
        detail = f"Webhook · to {', '.join(entry.link.deliver) or 'local'}"
        status: str = route.status
        more = []
        if route.movable and self.can_edit:
            more = [button("Move to the shared gateway", partial(self._move, route.id), icon="arrow-right")]
        elif entry.ungranted:
            status, detail = "blocked", "Blocked until you allow it"
            more = [button("Allow…", partial(self._allow, entry), icon="shield-check")] if self.can_edit else []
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
        line = row(spacing=0)
        line.addWidget(Glyph(*status_look(status), 16), 0, Qt.AlignmentFlag.AlignVCenter)
        line.addSpacing(Space.S)
        line.addWidget(ElidedLabel(redact(title), "strong"), 1)
        line.addWidget(icon_button("arrow-square-out", f"Open {redact(title)}", partial(self.page.shell.go, *place)))
        if self.can_edit:
            line.addWidget(icon_button("trash", f"Remove {redact(title)}", remove))
        parts = column(line, label(redact(detail), "small", wrap=True), *more, spacing=2, margins=(Space.M, Space.S))
        return frame(parts, "card")

    def _unschedule(self, job: "Job") -> None:
        from engine.triggers.schedules import unschedule

        text = f"{job.schedule.words}. The job and its saved outputs go to Clew's trash. The flow and its runs stay."
        self._after_asking("Remove this schedule?", text, "Remove", lambda: unschedule(self.workspace, job.id))

    def _unhook(self, name: str) -> None:
        from engine.triggers.routes import remove_flow_route

        text = "Its address and its secret stop working. The flow and its runs stay."
        self._after_asking(f"Remove the route {name}?", text, "Remove", lambda: remove_flow_route(self.workspace, name))

    def _move(self, route_id: str) -> None:
        from engine.home.webhooks import move_route

        self.page.background.run(lambda: move_route(self.workspace.home, route_id), lambda _: self.look())

    def _allow(self, entry: "FlowRoute") -> None:
        consent, link = entry.ungranted, entry.link
        assert consent
        give = partial(self.workspace.grants.give, link.flow, link.node, consent.kind, consent.scope)
        self._after_asking("Allow this route?", consent.question, "Allow", give)

    def _after_asking(self, title: str, text: str, verb: str, work: Callable[[], object]) -> None:
        def proceed() -> None:
            self.page.background.run(work, lambda _: self.look())

        confirm(self.editor, title, text, verb, proceed, danger=verb == "Remove")


FEATURE = Scheduling
