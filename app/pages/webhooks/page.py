"""The Webhooks page: the routes, and one route's thread and details."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication

from app.common.actions import action
from app.editing import EditTarget, ListEntries
from app.pipeline.cards import (
    card,
    concerning,
    delivery_stage,
    masked,
    meaning_of,
    prompt_stage,
    script_stage,
    script_target,
    skill_stage,
)
from app.pipeline.inspector import CardRemedy, InspectorSection
from app.pipeline.page import PipelinePage
from app.text.route_words import events_of, job_name, kind_of, route_facts
from engine.api.pipelines import attached_skills
from engine.home.profiles import Home
from engine.home.webhooks import RoutePrompt, RouteSet, move_route, read_routes, route_files
from engine.home.webhooks.checkup import RouteReport
from engine.triggers.route_reports import route_reports
from widgets.canvas import Card
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import button

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_EMPTY = "A route starts Hermes when another service posts an event. Ask Hermes, or run: hermes webhook subscribe"
_FIRST_ROUTE = "Create a webhook subscription that "
_MOVE = "move"
# The problems that have a card of their own. The rest show on the route's first card.
_ON_OTHER_CARDS = ("_script", "_skill", "_target", "_prompt", "_job", "_flow")
_BADGES = {"listener_down": "not served", "unread_file": "not served", "stops_listener": "stops all routes"}
_SET_ELSEWHERE = "Set in config.yaml, or with: hermes webhook subscribe"


class WebhooksPage(PipelinePage):
    def __init__(self, shell: "MainWindow") -> None:
        first = {} if shell.read_only else {"Ask Hermes for a route": lambda: shell.draft_requested.emit(_FIRST_ROUTE)}
        super().__init__(shell, "routes", EmptyState("broadcast", "No webhook routes", _EMPTY, first))
        self.routes = RouteSet()
        self.reports: dict[str, RouteReport] = {}
        self.commands.bind(self)
        self.header.addWidget(button("Copy address", self.copy_address, icon="copy"))
        self.add_details(InspectorSection("Configuration", self.facts))
        trees = [self.home.path / name for name in ("scripts", "skills")]
        self.watcher.watch([*route_files(self.home), self.home.path / "cron" / "jobs.json"], trees)
        self.commands.refresh()
        self.reload()

    @property
    def has_route(self) -> bool:
        return self.current in self.reports

    @action("webhooks.search", "Search routes", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self.list.search.setFocus()

    @action("webhooks.prompt", "Open the route's prompt", icon="pencil-simple", when="has_route")
    def open_prompt(self) -> None:
        self.open_card("prompt")

    @action("webhooks.copy", "Copy the route's address", icon="copy", when="has_route")
    def copy_address(self) -> None:
        if self.has_route:
            QGuiApplication.clipboard().setText(self.reports[self.current].route.url)
            self.shell.toast("Copied.")

    def read(self) -> tuple[RouteSet, list[RouteReport]]:
        routes = read_routes(self.home)
        return routes, route_reports(self.workspace, routes, remember=not self.read_only)

    def take(self, found: tuple[RouteSet, list[RouteReport]]) -> None:
        self.routes, reports = found
        self.reports = {report.route.id: report for report in reports}
        items = [_item(report, self.home) for report in reports]
        items.sort(key=lambda item: (item.group.startswith("Profile"), item.group, item.title.casefold()))
        self.show_items(items, [*self.routes.problems, *self.routes.offline], self.routes.unreadable)

    def id_of(self, reference: str) -> str:
        return self.routes.find(reference).id

    def show_current(self) -> None:
        report = self.reports[self.current]
        route = report.route
        self.show_pipeline(route.name, _status_of(report), report.status_words, _stages(report))
        can_move = route.movable and not self.read_only
        self.problems.set(report.problems, {route.refusals[0]: CardRemedy("Move it", _MOVE)} if can_move else None)
        self.facts.set(route_facts(report))

    def target_of(self, card_id: str) -> EditTarget | None:
        if not self.has_route:
            return None
        report = self.reports[self.current]
        route = report.route
        kind, _, script = card_id.partition(":")
        if kind == "script":
            return script_target(self.api, script)
        if kind == "prompt":
            text = RoutePrompt(self.home, route.id)
            return EditTarget(
                f"the prompt of {masked(route.name)}",
                text.read,
                text.write,
                text.history,
                note="{field.path} stands for a part of the payload.",
                locked="A static route is changed in config.yaml." if route.static else "",
                subject=f'the prompt of the webhook route "{route.name}"',
            )
        targets = {target.text: target for target in report.targets}
        lines = [f"POST {route.url}", "", *(route.events or ["Any event"])] if kind == "trigger" else list(targets)
        choices = (
            ListEntries((), lambda texts: [meaning_of(targets.get(text, report.targets[0])) for text in texts])
            if kind == "deliver"
            else None
        )
        return EditTarget(
            kind.title(),
            lambda: "\n".join(lines),
            filename="route.txt",
            locked=_SET_ELSEWHERE,
            choices=choices,
            short=True,
        )

    def open_card(self, card_id: str) -> None:
        if not self.has_route:
            return
        report = self.reports[self.current]
        route = report.route
        kind, _, name = card_id.partition(":")
        if kind == _MOVE:
            self.background.run(lambda: move_route(self.home, route.id), lambda _: self.reload())
        elif kind in ("script", "skill", "job") and route.profile != self.home.profile:
            self.shell.toast(masked(f"That belongs to the profile {route.profile}. Switch to it in the header."))
        elif kind == "skill":
            self.go_to_skill(attached_skills({name: report.skills[name]})[0])
        elif kind == "job":
            self.shell.go("crons", report.job.id if report.job else route.cron_job)
        elif kind == "flow":
            self.shell.go("flows", report.flow_id)
        else:
            super().open_card(card_id)


def _stages(report: RouteReport) -> list[list[Card]]:
    route, problems = report.route, report.problems
    path = "/" + route.url.removeprefix("http://").partition("/")[2]
    own = [problem for problem in problems if not problem.kind.endswith(_ON_OTHER_CARDS)]
    trigger = [card("trigger", "Webhook", path, "broadcast", "blue", events_of(route), *own)]
    delivery = delivery_stage(report.targets, problems) if report.targets else []
    if report.flow_name:
        faults = concerning(problems, "_flow")
        flow = card("flow", report.flow_name, "Flow", "flow-arrow", "orange", "It gets the payload.", *faults)
        return [trigger, [flow], delivery]
    script = script_stage(route.script, "It gets the payload, and may change or drop it.", problems)
    title = "Context" if route.cron_job else "Message" if route.deliver_only else "Prompt"
    prompt = prompt_stage(route.prompt, "The payload itself is used.", title)
    if route.cron_job:
        about = "It runs with its own prompt, skills and targets."
        job = card("job", job_name(report), "Cron job", "clock", "blue", about, *concerning(problems, "_job"))
        return [trigger, script, prompt, [job]]
    return [trigger, script, prompt, skill_stage(attached_skills(report.skills), problems), delivery]


def _status_of(report: RouteReport) -> str:
    return "warning" if report.trouble else report.route.status


def _item(report: RouteReport, home: Home) -> ListItem:
    route, trouble = report.route, report.trouble
    badge = _BADGES.get(trouble.kind, trouble.kind.replace("_", " ")) if trouble else ""
    words = (route.description, route.prompt, route.script, route.deliver, job_name(report), report.flow_name)
    return ListItem(
        route.id,
        masked(route.name),
        masked(events_of(route)),
        status=_status_of(report),
        badge=badge or ("" if route.enabled else "disabled"),
        group=masked(kind_of(route, home)),
        keywords=" ".join((*words, *route.skills)).casefold(),
    )
