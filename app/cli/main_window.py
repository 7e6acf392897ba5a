"""Puts the main window together from its pages and extensions. Each is imported when it is first wanted."""

from app.shell.connections.places import Workplace
from app.shell.page_frame import PageFrame
from app.shell.window import MainWindow, PageEntry
from engine.api import Api


def new_main_window(api: Api, place: Workplace | None = None) -> MainWindow:
    return MainWindow(api, place or Workplace(api.connection.address), PAGES, EXTENSIONS)


def _overview(window: MainWindow) -> PageFrame:
    from app.pages.overview.page import OverviewPage

    return OverviewPage(window)


def _flows(window: MainWindow) -> PageFrame:
    from app.pages.flows.page import FlowsPage

    return FlowsPage(window)


def _crons(window: MainWindow) -> PageFrame:
    from app.pages.crons.page import CronsPage

    return CronsPage(window)


def _webhooks(window: MainWindow) -> PageFrame:
    from app.pages.webhooks.page import WebhooksPage

    return WebhooksPage(window)


def _skills(window: MainWindow) -> PageFrame:
    from app.pages.skills.page import SkillsPage

    return SkillsPage(window)


def _layers(window: MainWindow) -> PageFrame:
    from app.pages.layers.page import LayersPage

    return LayersPage(window)


def _routines(window: MainWindow) -> PageFrame:
    from app.pages.routines.page import RoutinesPage

    return RoutinesPage(window)


def _chat_dock(window: MainWindow) -> object:
    from app.chat.dock import install

    return install(window)


def _cron_alert(window: MainWindow) -> object:
    from app.extensions.cron_alert import install

    return install(window)


def _journal(window: MainWindow) -> object:
    from app.extensions.journal import install

    return install(window)


def _layer_alert(window: MainWindow) -> object:
    from app.extensions.layers import install

    return install(window)


def _monitor(window: MainWindow) -> object:
    from app.monitor.header_button import install

    return install(window)


def _plugin(window: MainWindow) -> object:
    from app.extensions.plugin import install

    return install(window)


def _instance_listener(window: MainWindow) -> object:
    from app.extensions.instance_listener import install

    return install(window)


PAGES = (
    PageEntry("overview", "Overview", "squares-four", _overview),
    PageEntry("flows", "Flows", "flow-arrow", _flows),
    PageEntry("crons", "Crons", "clock", _crons),
    PageEntry("webhooks", "Webhooks", "broadcast", _webhooks),
    PageEntry("skills", "Skills", "book-open", _skills),
    PageEntry("layers", "Layers", "stack", _layers),
    PageEntry("routines", "Routines", "repeat", _routines),
)
EXTENSIONS = {
    "chat": _chat_dock,
    "cron_alert": _cron_alert,
    "journal": _journal,
    "layers": _layer_alert,
    "monitor": _monitor,
    "plugin": _plugin,
    "instance_listener": _instance_listener,
}
