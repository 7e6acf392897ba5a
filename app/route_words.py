"""Webhook routes in words, for the window and the command line alike."""

from app.words import count
from engine.home.webhooks import Route

_SIGNATURES = {"required": "Required. The secret is never shown.", "off": "Not checked", "missing": "No secret is set"}


def events_of(route: Route) -> str:
    return ", ".join(route.events) or "Any event"


def route_facts(route: Route) -> list[tuple[str, str]]:
    return [
        ("About", route.description),
        ("Address", route.url),
        ("Events", events_of(route)),
        ("Filters", count(route.filters, "condition") if route.filters else ""),
        ("Signature", _SIGNATURES[route.signature]),
        ("Agent", "No: the prompt is sent as the message" if route.deliver_only else "Yes"),
        ("Kind", "Static, in config.yaml" if route.static else "Dynamic"),
        ("Created", route.created_at[:10]),
    ]
