"""Hermes' webhook routes. A `Route` holds no secret; only a `WholeRoute` does."""

from engine.home.webhooks.editing import RoutePrompt, add_route, move_route, remove_route, update_route
from engine.home.webhooks.reading import read_routes, route_files
from engine.home.webhooks.routes import Route, RouteSet

__all__ = [
    "Route",
    "RoutePrompt",
    "RouteSet",
    "add_route",
    "move_route",
    "read_routes",
    "remove_route",
    "route_files",
    "update_route",
]
