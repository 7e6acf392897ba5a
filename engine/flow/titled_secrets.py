"""The secrets that an input node holds under a title such as Password."""

from engine.flow.model import Flow, Node
from engine.storage.redact import mask_from_now_on, names_secret


def names_secret_input(node: Node) -> bool:
    return node.type == "input.text" and names_secret(node.title.strip())


def titled_secret(node: Node) -> str:
    """The value of an input that is titled Password, api_key or the like. Empty for any other node."""
    return str(node.params.get("value") or "").strip() if names_secret_input(node) else ""


def mask_titled_secrets(flow: Flow) -> None:
    """Mask the flow's titled secrets from now on, for screens, logs and agents, whichever node they reach."""
    for node in flow.nodes.values():
        if node.title and (secret := titled_secret(node)):
            mask_from_now_on(secret)
