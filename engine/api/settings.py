"""Clew's settings."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import command, query
from engine.bridge.cancellation import Cancellation
from engine.flow.setting import Setting, faults_in
from engine.home.settings import ALWAYS_BLOCKED_PREFIXES, SETTINGS, save_settings, stored_settings
from engine.storage.watching import Watched, changes

# Every other setting decides what flows may run or spend.
_ANYONE_MAY_SET = ("max_parallel", "node_timeout_s", "max_local_items")


class SettingsForm(Struct, frozen=True):
    settings: tuple[Setting, ...]
    values: dict[str, Any]
    """Those in force."""
    unreadable: dict[str, Any]
    """The stored values that could not be read, for which the defaults are in force."""
    for_a_person: list[str]
    """The names of the settings that only a person may change."""
    always_blocked: tuple[str, ...]
    """How the names of the tools begin that no setting allows."""
    problem: str


class SettingsChanged(Event, frozen=True):
    """config.yaml has changed, and with it perhaps the node types."""

    problem: str
    """What could not be read. Tools and models are refused meanwhile."""


@query()
def read(context: Context) -> SettingsForm:
    """Each setting with its value."""
    current = context.workspace.settings
    stored = stored_settings(current.config, "clew")
    return SettingsForm(
        SETTINGS,
        {setting.name: getattr(current, setting.name) for setting in SETTINGS},
        {name: stored[name] for name in faults_in(SETTINGS, stored)},
        _for_a_person(),
        ALWAYS_BLOCKED_PREFIXES,
        current.problem,
    )


@query()
def reload(context: Context) -> None:
    """Read config.yaml again. For a long-lived front end that does not listen for SettingsChanged."""
    context.workspace.reload_settings()


@command()
def change(context: Context, values: dict[str, Any]) -> None:
    """Set these settings, and leave the rest of config.yaml as it is."""
    if not values.keys().isdisjoint(_for_a_person()):
        context.require_person()
    save_settings(context.home, values)
    context.workspace.reload_settings()
    context.publish(SettingsChanged(context.workspace.settings.problem))


@watches(SettingsChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[SettingsChanged]:
    for _ in changes(lambda: Watched([profile.home.config_file]), stop.wait):
        profile.workspace.reload_settings()
        yield SettingsChanged(profile.workspace.settings.problem)


def _for_a_person() -> list[str]:
    return [setting.name for setting in SETTINGS if setting.name not in _ANYONE_MAY_SET]
