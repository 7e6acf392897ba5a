"""The Hermes that runs a home, whose rules decide what the home's files mean."""

from engine.bridge.source import HermesSource
from engine.home.hermes_lookup import hermes_at
from engine.home.profiles import Home


def installed_hermes(home: Home) -> HermesSource:
    """The source of the Hermes that runs this home, to ask `has(feature)`. Hermes is not started."""
    return HermesSource(None) if home.demo else hermes_at(home.path)
