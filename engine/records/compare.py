"""Compares two runs, node by node."""

from msgspec import Struct

from engine.flow.values import map_media, to_text
from engine.records.view import RunView
from engine.storage.redact import redact_value


class NodeComparison(Struct, frozen=True):
    """One node in two runs."""

    node: str
    title: str
    same: bool
    before: str
    """Redacted. Empty where the node was not in that run."""
    after: str


def compare_runs(before: RunView, after: RunView) -> list[NodeComparison]:
    comparisons = []
    for key in after.nodes | before.nodes:
        node = (after if key in after.nodes else before).setup.flow.nodes[key]
        old, new = _describe(before, key), _describe(after, key)
        comparisons.append(NodeComparison(key, redact_value(node.title or node.type), old == new, old, new))
    return comparisons


def _describe(view: RunView, key: str) -> str:
    """A node's part in a run, as masked text. Timings and the run's folder always differ, so they are left out."""
    if key not in view.nodes:
        return ""
    facts, status = view.facts(key), view.status(key)
    node = view.setup.flow.nodes[key]
    # Beside its title, so that a node titled Password is masked as a whole.
    held = redact_value({"title": node.title, "params": node.params, "outputs": view.outputs(key)})
    parts: dict[str, object] = {
        "status": "done" if status == "cached" else status,
        **{name: redact_value(facts[name]) for name in ("error", "model") if name in facts},
        **{f"setting {name}": value for name, value in held["params"].items()},
        **{f"output {port}": value for port, value in held["outputs"].items()},
    }
    shown = map_media(parts, lambda media: {"path": media.get("file")})
    return "".join(f"# {name}\n{to_text(value)}\n" for name, value in shown.items())
