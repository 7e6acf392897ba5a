"""Refuses an agent's changes to layers, with the error code that scripts written for Skill Layers test for."""

from engine.api.core.context import Context
from engine.layers.errors import LayerError


def refuse_agents(context: Context) -> None:
    """Raise for an agent. It guards whatever changes the skills that Hermes loads, or drops unseen changes."""
    if context.actor.is_agent:
        raise LayerError(
            "PERMISSION_REQUIRED",
            "This command was started by Hermes, and agents can't do this. "
            "Ask the user to do it on Clew's Layers page, or in a terminal of their own.",
        )
