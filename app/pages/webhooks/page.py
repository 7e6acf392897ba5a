"""The Webhooks page: the routes, and one route's pipeline and details."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtGui import QGuiApplication

from app.common.actions import action
from app.editing import EditTarget, EntryMeaning, ListEntries, StoredText
from app.pipeline.cards import (
    card,
    concerning,
    delivery_stage,
    meaning_of,
    preview,
    prompt_stage,
    script_stage,
    script_target,
    skill_stage,
)
from app.pipeline.inspector import CardRemedy, InspectorSection
from app.pipeline.page import PipelinePage
from app.shell.window import MainWindow
from app.text.fault_names import fault_name
from app.text.route_words import events_of, job_name, kind_of, route_facts
from engine.api import webhooks
from engine.api.texts import TextRef
from engine.api.webhooks import RouteListing, RoutesChanged, RouteView
from widgets.canvas import Card
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import button

_EMPTY = "A route starts Hermes when another service posts an event. Ask Hermes, or run `hermes webhook subscribe`."
_FIRST_ROUTE = "Create a webhook subscription that "
_MOVE = "move"
# The problems that have a card of their own. The rest show on the route's first card.
_ON_OTHER_CARDS = ("_script", "_skill", "_target", "_prompt", "_job", "_flow")
_SET_ELSEWHERE = "Set in config.yaml, or with `hermes webhook subscribe`."


class WebhooksPage(PipelinePage):
    kind = "webhook route"

    def __init__(self, shell: MainWindow) -> None:
        first = {} if shell.read_only else {"Ask Hermes for a route": lambda: shell.draft_requested.emit(_FIRST_ROUTE)}
        super().__init__(shell, "routes", EmptyState("broadcast", "No webhook routes", _EMPTY, first))
        self.routes: dict[str, RouteView] = {}
        self.commands.bind(self)
        self.header.addWidget(button("Copy address", self.copy_address, icon="copy"))
        self.add_details(InspectorSection("Configuration", self.facts))
        self.subscriptions.listen(self.api, RoutesChanged, lambda _: self.reload())
        self.commands.refresh()
        self.reload()

    @property
    def has_route(self) -> bool:
        return self.current in self.routes

    @action("webhooks.search", "Search routes", "Ctrl+P", icon="magnifying-glass")
    def search(self) -> None:
        self.list.search.setFocus()

    @action("webhooks.prompt", "Open the route's prompt", icon="pencil-simple", when="has_route")
    def open_prompt(self) -> None:
        self.open_card("prompt")

    @action("webhooks.copy", "Copy the route's address", icon="copy", when="has_route")
    def copy_address(self) -> None:
        def copy(listing: RouteListing) -> None:
            QGuiApplication.clipboard().setText(listing.routes[0].route.url)
            self.shell.toast("Copied.")

        if self.has_route:
            self.background.run(partial(webhooks.show, self.api.masked_as("none"), self.current), copy)

    def read(self) -> RouteListing:
        return webhooks.listing(self.api, cache_skills=True)

    def take(self, found: RouteListing) -> None:
        self.routes = {view.route.id: view for view in found.routes}
        items = [_item(view) for view in found.routes]
        items.sort(key=lambda item: (item.group.startswith("Profile"), item.group, item.title.casefold()))
        self.show_items(items, [*found.problems, *found.offline], found.unreadable)

    def revealed_texts(self) -> Iterator[str]:
        (view,) = webhooks.show(self.api.masked_as("none"), self.current).routes
        yield from (problem.message for problem in view.problems)
        yield from (value for _, value in route_facts(view))

    def show_current(self) -> None:
        view = self.routes[self.current]
        route = view.route
        can_move = route.movable and not self.read_only
        self.problems.set(view.problems, {route.refusals[0]: CardRemedy("Move it", _MOVE)} if can_move else None)
        self.facts.set(route_facts(view))
        self.show_pipeline(route.name, _status_of(view), view.status_words, _stages(view))

    def target_of(self, card_id: str) -> EditTarget | None:
        if not self.has_route:
            return None
        view = self.routes[self.current]
        route = view.route
        kind, _, script = card_id.partition(":")
        if kind == "script":
            return script_target(self.api, script)
        if kind == "prompt":
            text = StoredText(self.api, TextRef("route", route.id, "prompt"))
            return EditTarget(
                f"the prompt of {preview(route.name)}",
                text.read,
                text.write,
                text.history,
                note="{field.path} stands for a part of the payload.",
                locked="A static route is changed in config.yaml." if route.static else "",
                subject=f'the prompt of the webhook route "{route.name}"',
            )
        targets = {target.text: target for target in view.targets}
        lines = [f"POST {route.url}", "", *(route.events or ["Any event"])] if kind == "trigger" else list(targets)

        def explain(entries: list[str]) -> list[EntryMeaning]:
            return [meaning_of(targets.get(entry, view.targets[0])) for entry in entries]

        return EditTarget(
            kind.title(),
            lambda: "\n".join(lines),
            filename="route.txt",
            locked=_SET_ELSEWHERE,
            choices=ListEntries((), explain) if kind == "deliver" else None,
            short=True,
        )

    def open_card(self, card_id: str) -> None:
        if not self.has_route:
            return
        view = self.routes[self.current]
        route = view.route
        kind, _, name = card_id.partition(":")
        if kind == _MOVE:
            self.background.run(partial(webhooks.move, self.api, route.id), lambda _: self.reload())
        elif kind in ("script", "skill", "job") and view.of_other_profile:
            self.shell.toast(preview(f"That belongs to the profile {route.profile}. Switch to it in the header."))
        elif kind == "skill":
            self.go_to_skill(view.skills, name)
        elif kind == "job":
            self.shell.go("crons", view.job_id or route.cron_job)
        elif kind == "flow":
            self.shell.go("flows", view.flow_id)
        else:
            super().open_card(card_id)


def _stages(view: RouteView) -> list[list[Card]]:
    route, problems = view.route, view.problems
    path = "/" + route.url.removeprefix("http://").partition("/")[2]
    own = [problem for problem in problems if not problem.kind.endswith(_ON_OTHER_CARDS)]
    trigger = [card("trigger", "Webhook", path, "broadcast", "blue", events_of(route), *own)]
    delivery = delivery_stage(view.targets, problems) if view.targets else []
    if view.flow_name:
        faults = concerning(problems, "_flow")
        flow = card("flow", view.flow_name, "Flow", "flow-arrow", "orange", "It gets the payload.", *faults)
        return [trigger, [flow], delivery]
    script = script_stage(route.script, "It gets the payload, and may change or drop it.", problems)
    title = "Context" if route.cron_job else "Message" if route.deliver_only else "Prompt"
    prompt = prompt_stage(route.prompt, "The payload itself is used.", title)
    if route.cron_job:
        about = "It runs with its own prompt, skills and targets."
        job = card("job", job_name(view), "Cron job", "clock", "blue", about, *concerning(problems, "_job"))
        return [trigger, script, prompt, [job]]
    return [trigger, script, prompt, skill_stage(view.skills, problems), delivery]


def _status_of(view: RouteView) -> str:
    return "warning" if view.trouble else view.route.status


def _item(view: RouteView) -> ListItem:
    route, trouble = view.route, view.trouble
    badge = fault_name(trouble.kind) if trouble else ""
    words = (route.description, route.prompt, route.script, route.deliver, job_name(view), view.flow_name)
    return ListItem(
        route.id,
        preview(route.name),
        preview(events_of(route)),
        status=_status_of(view),
        badge=badge or ("" if route.enabled else "Disabled"),
        group=preview(kind_of(view)),
        keywords=" ".join((*words, *route.skills)).casefold(),
    )
