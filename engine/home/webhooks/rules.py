"""Where the Hermes versions differ over webhook routes."""

from msgspec import Struct

from engine.bridge.source import HermesFeature
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home

_ADAPTER = "gateway/platforms/webhook.py"
_LOADER = "gateway/config*.py"


class RouteRules(Struct, frozen=True):
    """The ways in which Hermes versions differ over routes. Each is true of Hermes 0.22, and false of 0.19."""

    shared_gateway: bool
    """One gateway serves all profiles from the root's files, and a route names its `profile`."""
    fires_jobs: bool
    coalesces: bool
    mirrors: bool
    has_toolsets: bool
    secret_must_be_text: bool
    """A secret of spaces, or one that is no text, counts as none."""
    tolerant_file: bool
    """A byte order mark, or an entry that is no route, does not spoil the routes' file."""
    flat_settings: bool
    """Settings also count outside `extra`, and under `gateway.webhook` and `webhook`."""
    expands_variables: bool
    """`${NAME}` in the gateway's settings stands for a variable."""
    config_switch_wins: bool
    """`enabled` in config.yaml outranks WEBHOOK_ENABLED, and the port's and secret's variables count without that."""


def route_rules(home: Home) -> RouteRules:
    has = installed_hermes(home).has
    return RouteRules(
        shared_gateway=has(HermesFeature(_ADAPTER, "_route_allows_profile")),
        fires_jobs=has(HermesFeature(_ADAPTER, '"cron_job"')),
        coalesces=has(HermesFeature(_ADAPTER, '"coalesce"')),
        mirrors=has(HermesFeature(_ADAPTER, '"mirror_to_session"')),
        has_toolsets=has(HermesFeature(_ADAPTER, '"toolsets"')),
        secret_must_be_text=has(HermesFeature(_ADAPTER, "_is_usable_secret")),
        tolerant_file=has(HermesFeature(_ADAPTER, "utf-8-sig")),
        flat_settings=has(HermesFeature(_LOADER, "_TYPED_KEYS")),
        expands_variables=has(HermesFeature(_LOADER, "_expand_env_vars")),
        config_switch_wins=has(HermesFeature(_LOADER, "pop_marker")),
    )
