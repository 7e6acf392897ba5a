"""Does one blocking node's work, or finds that it need not be done."""

import time
from contextlib import suppress
from typing import Any

from engine.errors import ClewError, Refused
from engine.nodes.definition import Call, NodeType, Values
from engine.run.cache import BRIEF_S, Cache, content_key, copy_media
from engine.run.options import RunOptions

Earlier = dict[str, tuple[Values, dict[str, Any]]]
_SPENT = ("input_tokens", "output_tokens", "cost_usd")


class Performer:
    def __init__(self, cache: Cache, options: RunOptions, anew: frozenset[str], earlier: Earlier) -> None:
        """`earlier` has results of past runs by content key, for a run that starts midway."""
        self._cache = cache
        self._options = options
        self._anew = anew
        self._earlier = earlier
        self._began = time.time()

    def perform(self, kind: NodeType, call: Call) -> tuple[str, Values]:
        assert kind.perform
        if kind.permit:
            kind.permit(call)
        for consent in kind.consents(call.vertex) if kind.consents else ():
            if not call.granted(consent):
                raise Refused(
                    f"It is blocked until you allow it, on its card or with `clew flow grant`. {consent.question}"
                )
        key = None if kind.reuse == "never" else content_key(kind, call)
        if key and (found := self._find(kind, call, key)):
            call.info |= {name: fact for name, fact in found[1].items() if name not in _SPENT} | {"key": key}
            return "cached", found[0]
        call.cancellation.sleep()
        outputs = kind.perform(call)
        if key:
            call.info["key"] = key
            if _cacheable(kind, call):
                # A full disk must not cost a result that has been paid for.
                with suppress(ClewError, OSError):
                    self._cache.put(key, call, outputs)
        return "done", outputs

    def _find(self, kind: NodeType, call: Call, key: str) -> tuple[Values, dict[str, Any]] | None:
        if call.vertex.node.id in self._anew:
            return None
        with suppress(ClewError, OSError):
            if key in self._earlier:
                return copy_media(self._earlier[key][0], call.folder), self._earlier[key][1]
            if _cacheable(kind, call) and (_opted_in(call) or not self._options.unattended):
                # Results of this same run don't count: two equal items in a loop are two calls.
                return self._cache.get(key, call, 0 if kind.reuse == "always" else time.time() - BRIEF_S, self._began)
        return None


def _opted_in(call: Call) -> bool | None:
    # A tool's own argument of this name is not ours.
    return (
        None if "cache" in call.vertex.inputs and call.vertex.spec.id.startswith("tool:") else call.params.get("cache")
    )


def _cacheable(kind: NodeType, call: Call) -> bool:
    choice = _opted_in(call)
    return kind.reuse != "opt_in" if choice is None else choice
