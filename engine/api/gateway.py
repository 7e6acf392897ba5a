"""Hermes' gateway, which runs cron jobs and serves webhook routes: its state, its log, and starting it."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.home.gateway_control import GatewayStatus, PlatformStatus, gateway_log, gateway_status, start_gateway

__all__ = ["GatewayStatus", "PlatformStatus", "log", "start", "status"]


@query()
def status(context: Context, profile: str = "") -> GatewayStatus:
    """Of the gateway that serves this profile, or the one named. Hermes is not started."""
    return gateway_status(context.home.with_profile(profile) if profile else context.home)


@query(by="no_agent", masks_itself=True)
def log(context: Context, profile: str = "", lines: int = 200) -> str:
    """The end of that gateway's log, always masked."""
    return gateway_log(context.home.with_profile(profile) if profile else context.home, lines)


@command(by="no_agent")
def start(context: Context, profile: str = "", restart: bool = False) -> GatewayStatus:
    """Start that gateway with Hermes' own command, and wait until it runs. It outlives Clew."""
    home = context.home.with_profile(profile) if profile else context.home
    return start_gateway(home, restart, context.cancellation)
