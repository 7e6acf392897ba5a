"""The secrets that are typed into a flow."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.model import Flow, Node
from engine.storage.known_secrets import SecretValues
from engine.storage.redact import MASK, mask_from_now_on, names_secret, value_without_secrets
from engine.storage.secret_patterns import guessed_spans, looks_random
from engine.storage.secret_settings import kind_of_name, secrets_in, secrets_of

# Anything shorter under a title such as Token is more likely a symbol or a count.
_SHORTEST_SECRET = 6


class SharedFlow(Struct, frozen=True):
    """A flow that can be handed to someone else."""

    flow: Flow
    left_out: list[str]
    """The titles of the nodes from which a secret was taken."""

    @property
    def note(self) -> str:
        """Empty if nothing was left out."""
        if not self.left_out:
            return ""
        return f"Secrets were left out of {', '.join(self.left_out)}. The file has {MASK} in their place."


def titled_secret(node: Node) -> str:
    """The value of an input that is titled Password, api_key or the like. Empty for any other node."""
    is_secret = node.type == "input.text" and names_secret(node.title.strip())
    return str(node.params.get("value") or "").strip() if is_secret else ""


def mask_titled_secrets(flow: Flow) -> None:
    """Screens, logs and agents are no longer shown these values, whichever node they reach."""
    for node in flow.nodes.values():
        if node.title and (secret := titled_secret(node)):
            mask_from_now_on(secret)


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


def for_export(flow: Flow, every_titled_secret: bool = False) -> SharedFlow:
    """Without the home's secrets, unmistakable keys, and the keys and passwords that its nodes name as such.

    `every_titled_secret` also takes the inputs whose title only may name a secret, such as Token.
    """
    typed = SecretValues()
    for node in flow.nodes.values():
        typed.add(_typed_secrets(node))

    def cleaned(value: Any) -> Any:
        return value_without_secrets(value, typed)

    nodes = {
        key: replace(node, title=cleaned(node.title), params=cleaned(node.params), extra=cleaned(node.extra))
        for key, node in flow.nodes.items()
    }
    for key, node in flow.nodes.items():
        # However short or plain it is.
        if titled_secret(node) and (every_titled_secret or kind_of_name(node.title) == "secret"):
            nodes[key] = replace(nodes[key], params=nodes[key].params | {"value": MASK})
    left_out = [node.title or key for key, node in nodes.items() if node != flow.nodes[key]]
    about = {name: cleaned(getattr(flow, name)) for name in ("name", "description", "extra")}
    if any(value != getattr(flow, name) for name, value in about.items()):
        left_out.append("the flow's description")
    return SharedFlow(replace(flow, nodes=nodes, **about), left_out)


def _typed_secrets(node: Node) -> list[str]:
    # A setting that is called just `key` names a field.
    settings = {name: value for name, value in node.params.items() if name != "key"}
    secrets = [*secrets_of(kind_of_name(node.title), titled_secret(node)), *secrets_in([settings, node.pin])]
    for text in _texts([node.params, node.extra]):
        for start, end in guessed_spans(text):
            # In a command or a prompt, `password=hunter2` is a secret, and `Top token: Ethereum` is not.
            guess = text[start:end]
            name = text[max(0, start - 16) : start].rstrip("\"'")
            is_assigned = name.endswith("=") and kind_of_name(name) == "secret"
            if looks_random(guess) or is_assigned or any(map(str.isdigit, guess)):
                secrets += secrets_of("secret" if is_assigned else "maybe secret", guess)
    return secrets


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []
