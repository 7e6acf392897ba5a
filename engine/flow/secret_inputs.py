"""Masks the values of a flow's inputs that are titled as secrets, in the flow and in what came of it."""

from typing import Any

from msgspec.structs import replace

from engine.flow.model import Flow
from engine.flow.titled_secrets import titled_secret
from engine.storage.redact import MASK, names_secret

# Anything shorter under a title such as Token is more likely a symbol or a count.
_SHORTEST_SECRET = 6


def secret_inputs(flow: Flow) -> dict[str, str]:
    """The values of the inputs titled Password, API key or the like, by node id."""
    given = {node.id: titled_secret(node) for node in flow.nodes.values()}
    return {key: text for key, text in given.items() if len(text) >= _SHORTEST_SECRET}


def without_secret_inputs(value: Any, *flows: Flow) -> Any:
    """A JSON value, with the secret inputs of these flows masked wherever they occur."""
    secrets = sorted({text for flow in flows for text in secret_inputs(flow).values()}, key=len, reverse=True)

    def hide(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: hide(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return [hide(item) for item in part]
        if isinstance(part, str):
            for secret in secrets:
                part = part.replace(secret, MASK)
        return part

    return hide(value) if secrets else value


def with_titled_secrets_masked(flow: Flow) -> Flow:
    """The flow with a mask for the value and the pin of each node that is titled as a secret, however short."""
    masked = {}
    for key, node in flow.nodes.items():
        if node.title and titled_secret(node):
            masked[key] = replace(node, params=node.params | {"value": MASK})
        if node.pin and names_secret(node.title.strip()):
            pin = dict.fromkeys(node.pin, MASK)
            masked[key] = replace(masked.get(key, node), extra=node.extra | {"pin": pin})
    return replace(flow, nodes=flow.nodes | masked) if masked else flow
