"""Asks a person before a tool runs code that was put together from values."""

from collections.abc import Iterable
from typing import Any

from engine.errors import Refused
from engine.flow.values import to_text
from engine.nodes.definition import Call


def show_to_person(call: Call, tool: str, arguments: dict[str, Any], names: Iterable[str]) -> None:
    """Raises unless a person approves each of these arguments as it now stands."""
    for name in names:
        description = f"This {name} for {tool} was put together from values, so no grant covers it."
        if name in arguments and not call.approve({"command": to_text(arguments[name]), "description": description}):
            raise Refused(
                f"Its {name} was put together from values, and no person approved it. "
                "Put the values into a Tool step as parameters, where no shell or interpreter is fed them. "
                "`clew flow quote` does that for a Template."
            )
