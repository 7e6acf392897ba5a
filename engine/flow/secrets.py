"""Takes the secrets that are typed into a flow out of it, for export."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.model import Flow, Node
from engine.flow.titled_secrets import titled_secret
from engine.storage.known_secrets import SecretValues
from engine.storage.redact import MASK, value_without_secrets
from engine.storage.secret_patterns import guessed_spans, looks_random
from engine.storage.secret_settings import kind_of_name, secrets_in, secrets_of


class SharedFlow(Struct, frozen=True):
    """A flow that can be handed to someone else."""

    flow: Flow
    left_out: list[str]
    """The titles of the nodes from which a secret was taken."""

    @property
    def note(self) -> str:
        """A sentence on the secrets that were left out. Empty if none was."""
        if not self.left_out:
            return ""
        return f"Secrets were left out of {', '.join(self.left_out)}. The file has {MASK} in their place."


def for_export(flow: Flow, every_titled_secret: bool = False) -> SharedFlow:
    """The flow without the home's secrets, unmistakable keys, and what its nodes name as keys or passwords.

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
