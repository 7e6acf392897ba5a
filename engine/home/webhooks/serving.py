"""Which gateway serves a profile's routes, and whether it is listening."""

from contextlib import suppress

from engine.errors import ClewError
from engine.home.config import read_config, section
from engine.home.gateway_state import GatewayState, running_gateway
from engine.home.platforms import switch_of
from engine.home.profiles import Home
from engine.home.webhooks.listener import WebhookListener
from engine.home.webhooks.rules import RouteRules


def serving_home(home: Home, rules: RouteRules) -> Home:
    """The profile whose gateway serves this one's routes, and so whose files must hold them."""
    if home.profile == "default" or not rules.shared_gateway or running_gateway(home):
        return home
    with suppress(ClewError, OSError):
        if switch_of(section(read_config(home.config_file), "gateway").get("standalone")):
            return home
    return Home(home.root, "default", home.demo)


def why_offline(home: Home, serving: Home, listener: WebhookListener, gateway: GatewayState | None) -> str:
    """Why no events are taken for `home`, or empty. A running gateway's word counts: it may have its own variables."""
    if home.demo:
        return ""
    hermes = "hermes" if serving.profile == "default" else f"hermes -p {serving.profile}"
    state = gateway.platforms.get("webhook") if gateway else None
    if not listener.enabled and not (state and state.state == "connected"):
        if listener.cut_short:
            return f"Hermes' webhook platform is off, so no route is served: {listener.cut_short}."
        return f"Hermes' webhook platform is off, so no route is served. Switch it on with `{hermes} gateway setup`."
    if gateway is None:
        return f"Hermes' gateway is not running, so no route is served. Start it with `{hermes} gateway start`."
    if state is None or state.state != "connected":
        cause = f" ({state.error.rstrip('.')})" if state and state.error else ""
        return f"Hermes' gateway is not listening for webhooks{cause}. Try `{hermes} gateway restart`."
    if home != serving and (home.path / "gateway.parked").exists():
        return f"The profile {home.profile} is stopped. Start it with `hermes -p {home.profile} gateway start`."
    if home != serving and home.profile not in gateway.served_profiles:
        return f"Hermes' gateway does not serve the profile {home.profile}. `hermes gateway status` says why."
    return ""
