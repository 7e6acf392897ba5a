"""Hermes' webhook routes. Their secrets never leave this package."""

from engine.home.webhooks.editing import RoutePrompt, add_route, remove_route, update_route
from engine.home.webhooks.routes import WEBHOOK_PATHS, Route, RouteSet, read_routes

__all__ = [
    "WEBHOOK_PATHS",
    "Route",
    "RoutePrompt",
    "RouteSet",
    "add_route",
    "read_routes",
    "remove_route",
    "update_route",
]
