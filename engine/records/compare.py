"""Two runs, node by node."""

from msgspec import Struct

from engine.flow.values import map_media, to_text
from engine.records.view import RunView
from engine.storage.redact import redact_value


class NodeComparison(Struct, frozen=True):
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
        comparisons.append(NodeComparison(key, node.title or node.type, old == new, old, new))
    return comparisons


def _describe(view: RunView, key: str) -> str:
    """Timings always differ, and so does each run's folder, so they are left out."""
    if key not in view.nodes:
        return ""
    facts, status = view.facts(key), view.status(key)
    parts: dict[str, object] = {
        "status": "done" if status == "cached" else status,
        **{name: facts[name] for name in ("error", "model") if name in facts},
        **{f"setting {name}": value for name, value in view.setup.flow.nodes[key].params.items()},
        **{f"output {port}": value for port, value in view.outputs(key).items()},
    }
    shown = redact_value(map_media(parts, lambda media: {"path": media.get("file")}))
    return "".join(f"# {name}\n{to_text(value)}\n" for name, value in shown.items())
