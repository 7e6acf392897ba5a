"""Clew's plugin for Hermes, which gives its agent Clew's tools."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.chat import plugin
from engine.chat.plugin import PluginRenewal, PluginState

__all__ = ["PluginRenewal", "PluginState", "connect", "disconnect", "renew", "state"]


@query()
def state(context: Context) -> PluginState:
    """Whether Hermes has it, and which other plugins clash with it."""
    return plugin.plugin_state(context.home)


@command()
def connect(context: Context) -> PluginState:
    """Install or renew it, and point the scripts of schedules at this Clew."""
    return plugin.connect(context.home)


@command()
def renew(context: Context) -> PluginRenewal:
    """Bring it up to date after an upgrade, if it is installed and runs this Clew."""
    return plugin.renew(context.home)


@command()
def disconnect(context: Context) -> PluginState:
    """Remove it. Flows, routines, layers, settings and schedules stay."""
    return plugin.disconnect(context.home)
