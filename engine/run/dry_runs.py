"""What takes the place of a node that writes, sends or commands, in a dry run."""

from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.values import is_empty, to_text
from engine.nodes.definition import Call, NodeType, Values
from engine.records.abridging import text_start
from engine.run.cache import content_of
from engine.run.tasks import OPEN
from engine.storage.redact import without_secrets

_LONGEST_SHOWN = 2000
_JSON = (str, int, float, list, dict)
_NO_DATA = ("after", "now()", OPEN)


def is_withheld(kind: NodeType) -> bool:
    return kind.perform is not None and (kind.effects != "none" or kind.dry_run is not None)


def withheld(kind: NodeType) -> NodeType:
    """It needs no grant, and neither takes from the cache nor adds to it."""

    def describe(call: Call) -> Values:
        outputs = kind.dry_run(call) if kind.dry_run else {}
        call.info["would"] = call.info.get("would") or would_run(call.vertex, call.params, call.inputs)
        if kind.consents and not all(map(call.granted, kind.consents(call.vertex))):
            call.info["note"] = "A real run needs a grant for it first."
        return outputs

    return NodeType(kind.spec, perform=describe, effects="none", unpaid=True, timeout_s=kind.timeout_s)


def would_run(vertex: Vertex, params: Params, inputs: Values, unknown_from: str = "") -> str:
    """For a node that does not describe itself. `unknown_from` is the title of a step whose result it lacks."""
    defaults = {setting.name: setting.default for setting in vertex.spec.settings}
    typed = {name: value for name, value in content_of(vertex).items() if value != defaults.get(name)}
    # A setting that the node fills in by itself may hold a secret by then.
    chosen = {name: params[name] if isinstance(params[name], _JSON) else value for name, value in typed.items()}
    given = {name: value for name, value in (chosen | inputs).items() if name not in _NO_DATA and not is_empty(value)}
    texts = {name: to_text(value) for name, value in given.items() if isinstance(value, _JSON)}
    parts = [f"{name}: {text_start(text, _LONGEST_SHOWN, without_secrets)}" for name, text in texts.items()]
    parts += [f"the result of {unknown_from}"] if unknown_from else []
    return f"Would run {vertex.spec.title}" + (f" with {'; '.join(parts)}" if parts else ".")
