"""Bringing over the layers of the Skill Layers plugin."""

from pathlib import Path

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.errors import ClewError
from engine.importers.skill_layers import ImportedLayers, import_store, waiting_layers

__all__ = ["ImportedLayers", "import_layers", "waiting"]


@query()
def waiting(context: Context) -> int:
    """How many of the plugin's layers are not here yet. A store that can't be read says so when it is imported."""
    try:
        return waiting_layers(context.home)
    except ClewError:
        return 0


@command()
def import_layers(context: Context, folder: str = "") -> ImportedLayers:
    """Import those that are new, from this home's store or from another on Hermes' machine. It is only read."""
    return import_store(context.home, Path(folder).expanduser() if folder else None)
