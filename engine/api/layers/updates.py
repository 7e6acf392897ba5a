"""Noticing that a layer's source has an update, for the mark on the rail."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import query
from engine.bridge.cancellation import Cancellation

if TYPE_CHECKING:
    from engine.layers.reports import LayerSummary

_FIRST_CHECK_S = 2
_CHECK_EVERY_S = 600


class LayerUpdates(Event, frozen=True):
    """Sent whenever the layers have been looked at."""

    sources: list[str]
    """The names of the skills that have an update for a layer."""


class LayerCheckDue(Event, frozen=True):
    """It is time to call `check`. The listener does so, since what it may write depends on who asks."""

    @classmethod
    def to_catch_up(cls) -> None:
        """A link that is back is no reason to check."""


@query()
def check(context: Context) -> None:
    """Send LayerUpdates. Unless read-only, first settle an interrupted publishing and snapshot the skills."""
    from engine.layers.layers import Layers
    from engine.layers.reports import Reports
    from engine.layers.skill_changes import SkillChanges

    reports = Reports(context.home)
    if not context.actor.read_only and reports.store.skills.is_dir():
        Layers(context.home).recover()
        SkillChanges(context.home).look(reports.skills)
    announce(context, reports.layers())


def announce(context: Context, layers: Iterable["LayerSummary"]) -> None:
    context.publish(LayerUpdates([layer.source_name for layer in layers if layer.update_available]))


@watches(LayerCheckDue)
def _count_down(profile: OpenProfile, stop: Cancellation) -> Iterator[LayerCheckDue]:
    seconds = _FIRST_CHECK_S
    while not stop.wait(seconds):
        yield LayerCheckDue()
        seconds = _CHECK_EVERY_S
