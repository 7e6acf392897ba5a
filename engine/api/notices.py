"""Notices: what happened to the user's data while perhaps nobody was looking."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.storage import notices
from engine.storage.notices import Notice

__all__ = ["Notice", "acknowledge", "take"]


@query()
def take(context: Context) -> list[Notice]:
    """What a command is to say as it ends. A person is told each once; nobody else hears more than it caused itself."""
    actor = context.actor
    return notices.take_notices(context.home.data_dir, person=actor.is_person and not actor.read_only)


@command(by="person")
def acknowledge(context: Context, key: str) -> None:
    """The user has read this notice."""
    for notice in notices.untold_notices(context.home.data_dir):
        if notice.key == key:
            notices.mark_told(context.home.data_dir, notice)
