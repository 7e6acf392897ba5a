"""The Edit menu and its actions, which open a route's fields on its cards, and make, disable and delete routes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from app.common.actions import action
from app.pages.webhooks.field_groups import ABOUT, BURST, DELIVERY, SCRIPT, SKILLS, TRIGGER
from app.pipeline.cards import preview
from app.pipeline.edit_button import add_edit_button
from app.pipeline.fields import FieldGroup
from app.pipeline.page import PipelinePage
from app.text.words import relative
from engine.api import route_changes
from engine.api.route_changes import DeletedRoute, DeletedRoutes, RouteForm, SavedRoute
from engine.api.webhooks import Route, RouteView
from widgets.dialogs import confirm
from widgets.item_list import ListItem
from widgets.notices import Staying
from widgets.picker import Picker

MENU = (
    *("webhooks.events", "webhooks.bursts", "webhooks.script", "webhooks.prompt", "webhooks.skills"),
    *("webhooks.deliver", "webhooks.about", "-"),
    *("webhooks.test", "webhooks.copy", "webhooks.secret", "webhooks.renew", "-"),
    *("webhooks.disable", "webhooks.enable", "webhooks.delete", "webhooks.restore"),
)


class RouteEditing(QObject):
    def __init__(self, page: PipelinePage, chosen: Callable[[], RouteView | None]) -> None:
        super().__init__(page)
        self._page, self._chosen = page, chosen
        self.group: FieldGroup | None = None
        """The one whose card is open."""
        page.commands.bind(self)
        add_edit_button(page, "Edit the route", MENU)

    @property
    def is_writable(self) -> bool:
        return not self._page.read_only

    @property
    def can_change(self) -> bool:
        """A static route's actions stay, and say where it is changed."""
        return self.is_writable and self._chosen() is not None

    @property
    def can_edit(self) -> bool:
        view = self._chosen()
        return bool(self.is_writable and view and not view.route.static and not view.of_other_profile)

    @property
    def can_edit_work(self) -> bool:
        """What a flow's route does is edited in the flow."""
        view = self._chosen()
        return bool(self.can_edit and view and not view.flow_name)

    @property
    def can_disable(self) -> bool:
        return self.can_change and self._route.enabled

    @property
    def can_enable(self) -> bool:
        return self.can_change and not self._route.enabled

    @property
    def has_secret(self) -> bool:
        return self.can_change and self._route.signature == "required"

    @action("webhooks.new", "New route", "Ctrl+N", icon="plus", when="is_writable")
    def new_route(self) -> None:
        from app.pages.webhooks.new_route_dialog import NewRouteDialog

        page = self._page
        page.background.run(
            partial(route_changes.form, page.api), lambda form: NewRouteDialog(page, form, self._made), key="form"
        )

    @action("webhooks.events", "Change events and filters", icon=TRIGGER.icon, when="can_edit")
    def edit_events(self) -> None:
        self.open_group(TRIGGER)

    @action("webhooks.bursts", "Join bursts of events", icon=BURST.icon, when="can_edit_work")
    def edit_bursts(self) -> None:
        self.open_group(BURST)

    @action("webhooks.script", "Choose a script", icon=SCRIPT.icon, when="can_edit_work")
    def edit_script(self) -> None:
        self.open_group(SCRIPT)

    @action("webhooks.skills", "Choose skills and tools", icon=SKILLS.icon, when="can_edit_work")
    def edit_skills(self) -> None:
        self.open_group(SKILLS)

    @action("webhooks.deliver", "Change what it starts, and delivery", icon=DELIVERY.icon, when="can_edit_work")
    def edit_delivery(self) -> None:
        self.open_group(DELIVERY)

    @action("webhooks.about", "Set its description or secret", icon=ABOUT.icon, when="can_edit")
    def edit_description(self) -> None:
        self.open_group(ABOUT)

    @action("webhooks.secret", "Copy the route's secret", icon="key", when="has_secret")
    def copy_secret(self) -> None:
        self._copy_secret(self._route.id)

    @action("webhooks.renew", "Renew the route's secret…", icon="arrows-clockwise", when="can_change")
    def renew_secret(self) -> None:
        page, route = self._page, self._route

        def renew() -> None:
            write = partial(route_changes.renew_secret, page.api, route.id, route.revision)
            page.background.run(write, partial(self._copy, "The new secret is copied. Give it to the senders."))

        text = "The old one stops working at once, and senders are refused until they have the new one."
        confirm(page, f"Renew the secret of {preview(route.name)}?", text, "Renew", renew, danger=True)

    @action("webhooks.disable", "Disable the route", icon="pause", when="can_disable")
    def disable(self) -> None:
        self._switch(False, "Disabled {}.")

    @action("webhooks.enable", "Enable the route", icon="play", when="can_enable")
    def enable(self) -> None:
        self._switch(True, "Enabled {}.")

    @action("webhooks.delete", "Delete the route", icon="trash", when="can_change")
    def delete(self) -> None:
        """It asks nothing, since it can be undone."""
        page, route = self._page, self._route

        def tell(gone: DeletedRoute) -> None:
            text = f"Deleted {preview(gone.name)}. Deleted routes can be restored for 30 days."
            page.banners.dismiss("made")
            page.banners.post("deleted", text, "accent", {"Undo": partial(self._restore, gone.id)})
            page.reload()

        write = partial(route_changes.delete, page.api, route.id, route.revision)
        page.after_leaving(lambda: page.background.run(write, tell))

    @action("webhooks.restore", "Restore a deleted route…", icon="arrow-counter-clockwise", when="is_writable")
    def offer_deleted(self) -> None:
        def offer(found: DeletedRoutes) -> None:
            items = [
                ListItem(route.id, preview(route.name), f"Deleted {relative(route.deleted_at)}", "trash")
                for route in found.routes
            ]
            note = " ".join(found.notes) or ("" if items else "Routes that you delete stay here for 30 days.")
            Picker(self._page, "deleted routes", None, self._restore).fill(items, note)

        self._page.background.run(partial(route_changes.deleted, self._page.api), offer)

    def open_group(self, group: FieldGroup) -> None:
        page, route_id = self._page, self._route.id

        def arrived(form: RouteForm) -> None:
            if not any(field.name in group.fields for field in form.fields):
                page.shell.toast(f"This Hermes has no setting for {group.title.lower()}. That needs Hermes 0.22.")
            elif page.current == route_id:
                page.after_leaving(partial(self._open, route_id, form, group))

        if group != self.group:
            page.background.run(partial(route_changes.form, page.api, route_id), arrived, key="form")

    @property
    def _route(self) -> Route:
        view = self._chosen()
        assert view
        return view.route

    def _open(self, route_id: str, form: RouteForm, group: FieldGroup) -> None:
        from app.pages.webhooks.field_editors import RouteFieldsPanel

        page = self._page
        self._show_group(group)
        page.open_panel(group.card_id, lambda: RouteFieldsPanel(page, route_id, form, group, self._saved))
        if page.panel:
            page.panel.closed.connect(partial(self._show_group, None))
        else:
            self._show_group(None)

    def _show_group(self, group: FieldGroup | None) -> None:
        self.group = group
        if self._chosen():
            # Under a new key, the canvas brings all the cards into view.
            self._page.canvas.key = None
            self._page.show_current()

    def _switch(self, is_enabled: bool, words: str) -> None:
        write = partial(route_changes.edit, self._page.api, self._route.id, {"enabled": is_enabled})
        self._page.background.run(write, partial(self._saved, words=words))

    def _restore(self, reference: str) -> None:
        def tell(route: SavedRoute) -> None:
            self._page.banners.dismiss("deleted")
            self._saved(route, "Restored {}.")
            self._page.show_target(route.id)

        self._page.background.run(partial(route_changes.restore, self._page.api, reference), tell)

    def _made(self, route: SavedRoute) -> None:
        choices = {
            "Copy address": Staying(partial(self._copy, "Copied.", route.url)),
            "Copy secret": Staying(partial(self._copy_secret, route.id)),
        }
        text = f"Created {route.name}. Its senders need its address and its secret."
        self._page.banners.post("made", text, "accent", choices)
        self._show_notes(route)
        self._page.show_target(route.id)

    def _show_notes(self, route: SavedRoute) -> None:
        self._page.banners.dismiss("route_notes")
        if route.notes:
            self._page.banners.post("route_notes", "\n".join(route.notes), "warn")

    def _saved(self, route: SavedRoute, words: str = "Saved {}.") -> None:
        self._page.shell.toast(words.format(preview(route.name)))
        self._show_notes(route)
        self._page.reload()

    def _copy_secret(self, route_id: str) -> None:
        fetch = partial(route_changes.secret, self._page.api, route_id)
        self._page.background.run(fetch, partial(self._copy, "The secret is copied."))

    def _copy(self, words: str, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._page.shell.toast(words)
