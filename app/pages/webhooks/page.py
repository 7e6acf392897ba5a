"""The Webhooks page: the routes, and one route's pipeline, test and details."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtGui import QGuiApplication

from app.common.actions import action
from app.editing import EditTarget, EntryMeaning, ListEntries, StoredText
from app.pages.webhooks.editing import MENU, RouteEditing
from app.pages.webhooks.field_groups import ABOUT, BURST, DELIVERY, GROUPS, SCRIPT, SKILLS, TRIGGER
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
from app.pipeline.changes_tab import ChangesTab
from app.pipeline.fields import FieldGroup
from app.pipeline.inspector import CardRemedy, InspectorSection
from app.pipeline.page import PipelinePage
from app.shell.window import MainWindow
from app.text.fault_names import fault_name
from app.text.route_words import events_of, job_name, kind_of, route_facts
from app.text.words import count
from engine.api import webhooks
from engine.api.texts import TextRef
from engine.api.webhooks import RouteListing, RoutesChanged, RouteView
from widgets.canvas import Card
from widgets.item_list import ListItem
from widgets.notices import BannerActions, EmptyState
from widgets.parts import action_button, button, column, frame

if TYPE_CHECKING:
    from app.pages.webhooks.testing import RouteTester

_EMPTY = "A route starts Hermes when another service posts an event. Make one, or ask Hermes for one."
_FIRST_ROUTE = "Create a webhook subscription that "
_MOVE = "move"
# The problems that have a card of their own. The rest show on the route's first card.
_ON_OTHER_CARDS = ("_script", "_skill", "_target", "_prompt", "_job", "_flow")
_STATIC = "A static route is changed in config.yaml."
_MENDED_ON = {
    "unmatched_event": TRIGGER,
    "bad_filter": TRIGGER,
    "bad_coalesce": BURST,
    "missing_script": SCRIPT,
    "missing_skill": SKILLS,
    "sent_skill": SKILLS,
    "unreachable_target": DELIVERY,
    "missing_job": DELIVERY,
    "ambiguous_job": DELIVERY,
}


class WebhooksPage(PipelinePage):
    kind = "webhook route"

    def __init__(self, shell: MainWindow) -> None:
        first: BannerActions = {
            "New route": lambda: self.editing.new_route(),
            "Ask Hermes for a route": lambda: shell.draft_requested.emit(_FIRST_ROUTE),
            "Deleted routes": lambda: self.editing.offer_deleted(),
        }
        empty = EmptyState("broadcast", "No webhook routes", _EMPTY, {} if shell.read_only else first)
        super().__init__(shell, "routes", empty)
        self.routes: dict[str, RouteView] = {}
        self.commands.bind(self)
        self.header.add_button(button("Copy address", self.copy_address, icon="copy"))
        self.editing = RouteEditing(self, lambda: self.routes.get(self.current))
        self.list.search_row.addWidget(action_button(self.commands["webhooks.new"]))
        self.list.menu_requested.connect(lambda _, point: self.commands.menu(*MENU, only_enabled=True).popup(point))
        self.canvas.clicked.connect(self._button_clicked)
        self.tester: RouteTester | None = None
        """Made when it is first shown."""
        self._test_tab_layout = column()
        self._test_tab = frame(self._test_tab_layout)
        self.views.addTab(self._test_tab, "Test")
        self.views.currentChanged.connect(self._fill_test_tab)
        self._changes_tab = ChangesTab(self, "route")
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

    @action("webhooks.test", "Test the route", "Ctrl+T", icon="flask", when="has_route")
    def show_test(self) -> None:
        self.views.setCurrentWidget(self._test_tab)
        if self.tester:
            self.tester.setFocus()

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
        remedies = {
            problem: CardRemedy(f"Change {group.title.lower()}", group.card_id)
            for problem in view.problems
            if (group := _MENDED_ON.get(problem.kind)) and self._can_edit(group)
        }
        if route.movable and not self.read_only:
            remedies[route.refusals[0]] = CardRemedy("Move it", _MOVE)
        self.problems.set(view.problems, remedies)
        self.facts.set(route_facts(view))
        stages = _stages(view, self.editing.group, self.editing.can_edit_work)
        self.show_pipeline(route.name, _status_of(view), view.status_words, stages)
        self._fill_test_tab()
        self.commands.refresh()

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
                locked=_STATIC if route.static else "",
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
            locked=self._why_locked(view),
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
        elif card_id in GROUPS and card_id != self.canvas.open_card and self._can_edit(GROUPS[card_id]):
            self.editing.open_group(GROUPS[card_id])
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

    def _button_clicked(self, _: str, key: str) -> None:
        if key in GROUPS:
            self.open_card(key)

    def _can_edit(self, group: FieldGroup) -> bool:
        return self.editing.can_edit if group == TRIGGER else self.editing.can_edit_work

    def _why_locked(self, view: RouteView) -> str:
        if view.route.static:
            return _STATIC
        if view.of_other_profile:
            return f"It is edited in the profile {view.route.profile}."
        return "This profile is open read-only." if self.read_only else "It is set in the flow's schedules."

    def _fill_test_tab(self) -> None:
        if self.has_route and self.views.currentWidget() is self._test_tab:
            if self.tester is None:
                from app.pages.webhooks.testing import RouteTester

                self.tester = RouteTester(self)
                self._test_tab_layout.addWidget(self.tester)
            self.tester.show_route(self.routes[self.current])


def _stages(view: RouteView, editing: FieldGroup | None, can_edit: bool) -> list[list[Card]]:
    route, problems = view.route, view.problems

    def cards_of(group: FieldGroup, cards: list[Card]) -> list[Card]:
        if group == editing:
            return [card(group.card_id, group.title, route.name, group.icon, group.tone)]
        if cards and can_edit and cards[-1].id != group.card_id:
            words = "Change" if group == DELIVERY else f"Change {group.title.lower()}"
            return [*cards[:-1], replace(cards[-1], buttons=((group.card_id, words),))]
        return cards

    path = "/" + route.url.removeprefix("http://").partition("/")[2]
    own = [problem for problem in problems if not problem.kind.endswith(_ON_OTHER_CARDS)]
    takes = events_of(route) + (f"\n{count(route.filters, 'filter')}" if route.filters else "")
    webhook = card("trigger", "Webhook", path, "broadcast", "blue", takes, *own)
    trigger = [webhook, *cards_of(BURST, []), *cards_of(ABOUT, [])]
    delivery = delivery_stage(view.targets, problems) if view.targets else []
    if view.flow_name:
        faults = concerning(problems, "_flow")
        flow = card("flow", view.flow_name, "Flow", "flow-arrow", "orange", "It gets the payload.", *faults)
        return [trigger, [flow], delivery]
    script = cards_of(SCRIPT, script_stage(route.script, "It gets the payload, and may change or drop it.", problems))
    title = "Context" if route.cron_job else "Message" if route.deliver_only else "Prompt"
    prompt = prompt_stage(route.prompt, "The payload itself is used.", title)
    if route.cron_job:
        about = "It runs with its own prompt, skills and targets."
        delivery = [card("job", job_name(view), "Cron job", "clock", "blue", about, *concerning(problems, "_job"))]
    return [trigger, script, prompt, cards_of(SKILLS, skill_stage(view.skills, problems)), cards_of(DELIVERY, delivery)]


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
