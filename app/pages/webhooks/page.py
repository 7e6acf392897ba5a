"""The Webhooks page: the routes, and one route's thread and details."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication

from app.actions import action
from app.editing import Choices, EditTarget
from app.route_words import events_of, route_facts
from app.threads.cards import (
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
from app.threads.inspector import Section
from app.threads.page import ThreadPage
from engine.home.webhooks import WEBHOOK_PATHS, RoutePrompt, RouteSet, read_routes
from engine.home.webhooks.checkup import NOT_LISTENING, RouteReport, check_routes
from widgets.item_list import Item
from widgets.notices import EmptyState
from widgets.parts import button

if TYPE_CHECKING:
    from app.window import MainWindow

_EMPTY = "A route starts Hermes when another service posts an event. Ask Hermes, or run: hermes webhook subscribe"
_FIRST_ROUTE = "Create a webhook subscription that "
_SET_ELSEWHERE = "Set in config.yaml, or with: hermes webhook subscribe"


class WebhooksPage(ThreadPage):
    def __init__(self, shell: "MainWindow") -> None:
        first = {} if shell.read_only else {"Ask Hermes for a route": lambda: shell.draft_requested.emit(_FIRST_ROUTE)}
        super().__init__(shell, "routes", EmptyState("broadcast", "No webhook routes", _EMPTY, first))
        self.routes = RouteSet()
        self.reports: dict[str, RouteReport] = {}
        self.commands.bind(self)
        self.header.addWidget(button("Copy address", self.copy_address, icon="copy"))
        self.add_details(Section("Configuration", self.facts))
        trees = [self.home.path / name for name in ("scripts", "skills")]
        self.watcher.watch([self.home.path / name for name in WEBHOOK_PATHS], trees)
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
        return routes, check_routes(self.home, routes, remember=not self.read_only)

    def take(self, found: tuple[RouteSet, list[RouteReport]]) -> None:
        self.routes, reports = found
        self.reports = {report.route.id: report for report in reports}
        reports = sorted(reports, key=lambda report: (report.route.static, report.route.name.casefold()))
        off = [NOT_LISTENING] if reports and not self.routes.listening else []
        self.show_items([_item(report) for report in reports], [*self.routes.problems, *off], self.routes.unreadable)

    def id_of(self, reference: str) -> str:
        return self.routes.find(reference).id

    def show_current(self) -> None:
        report = self.reports[self.current]
        route, problems = report.route, report.problems
        faults = concerning(problems, "shadowed", "no_secret", "unsigned")
        stages = [
            [card("trigger", "Webhook", f"/webhooks/{route.name}", "broadcast", "blue", events_of(route), *faults)],
            script_stage(route.script, "It gets the payload, and may change or drop it.", problems),
            prompt_stage(route.prompt, "The payload itself is used.", "Message" if route.deliver_only else "Prompt"),
            skill_stage(report.skills, problems, "unused with no agent" if route.deliver_only else ""),
            delivery_stage([report.target], problems),
        ]
        self.show_thread(route.name, "warning" if report.trouble else route.status, report.status_words, stages)
        self.problems.set(problems)
        self.facts.set(route_facts(route))

    def target_of(self, card_id: str) -> EditTarget | None:
        if not self.has_route:
            return None
        report = self.reports[self.current]
        route = report.route
        kind, _, script = card_id.partition(":")
        if kind == "script":
            return script_target(self.home, script)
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
        lines = [f"POST {route.url}", "", *(route.events or ["Any event"])] if kind == "trigger" else [route.deliver]
        choices = Choices((), lambda _: meaning_of(report.target)) if kind == "deliver" else None
        return EditTarget(
            kind.title(),
            lambda: "\n".join(lines),
            filename="route.txt",
            locked=_SET_ELSEWHERE,
            choices=choices,
            short=True,
        )

    def open_card(self, card_id: str) -> None:
        kind, _, name = card_id.partition(":")
        if kind == "skill" and self.has_route:
            self.go_to_skill(self.reports[self.current].skills[name])
        else:
            super().open_card(card_id)


def _item(report: RouteReport) -> Item:
    route, trouble = report.route, report.trouble
    return Item(
        route.id,
        masked(route.name),
        masked(events_of(route)),
        status="warning" if trouble else route.status,
        badge=trouble.kind.replace("_", " ") if trouble else "" if route.enabled else "disabled",
        group="Static" if route.static else "Dynamic",
        keywords=" ".join((route.description, route.prompt, route.script, route.deliver, *route.skills)).casefold(),
    )
