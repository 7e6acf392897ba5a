"""Every use case of Clew, once. The window, the command line and the agent tools reach the engine only through here.

Each module beside this one holds the use cases of one area, and `core` holds what they are built on.
"""

from engine.api.core.actor import Actor, actor_at_shell
from engine.api.core.client import Api, Subscription
from engine.api.core.events import ConnectionState, Event, Progress
from engine.api.core.local import has_home, open_api

__all__ = [
    "Actor",
    "Api",
    "ConnectionState",
    "Event",
    "Progress",
    "Subscription",
    "actor_at_shell",
    "has_home",
    "open_api",
]
