"""Does one blocking node's work, or finds that it need not be done."""

import time
from contextlib import suppress
from typing import Any

from engine.errors import ClewError, Refused
from engine.flow.graph import Vertex
from engine.nodes.definition import CACHE, Call, NodeType, Values, call_setting
from engine.run.cache import Cache, content_key, copy_media, oldest_usable
from engine.run.options import RunOptions

Earlier = dict[str, tuple[Values, dict[str, Any]]]
_OF_ONE_CALL = ("input_tokens", "output_tokens", "cost_usd", "signature", "attempt", "reused")


class Performer:
    def __init__(self, cache: Cache, options: RunOptions, earlier: Earlier) -> None:
        """`earlier` has results of past runs by content key, for a run that starts midway."""
        self._cache = cache
        self._options = options
        self._earlier = earlier
        self._began = time.time()

    def perform(self, kind: NodeType, call: Call, anew: bool) -> tuple[str, Values]:
        assert kind.perform
        if kind.permit:
            kind.permit(call)
        for consent in kind.consents(call.vertex) if kind.consents else ():
            if not call.granted(consent):
                raise Refused(
                    f"It is blocked until you allow it, on its card or with `clew flow grant`, which asks: "
                    f"{consent.question}"
                )
        key = None if kind.reuse == "never" else content_key(kind, call)
        if key and not anew and (found := self._find(kind, call, key)):
            call.info |= {name: fact for name, fact in found[1].items() if name not in _OF_ONE_CALL} | {"key": key}
            return "cached", found[0]
        call.cancellation.sleep()
        outputs = kind.perform(call)
        if key:
            call.info["key"] = key
            if cacheable(kind, call.vertex):
                # A full disk must not cost a result that has been paid for.
                with suppress(ClewError, OSError):
                    self._cache.put(key, call, outputs)
        return "done", outputs

    def _find(self, kind: NodeType, call: Call, key: str) -> tuple[Values, dict[str, Any]] | None:
        with suppress(ClewError, OSError):
            if key in self._earlier:
                return copy_media(self._earlier[key][0], call.folder), self._earlier[key][1]
            if cacheable(kind, call.vertex) and (call_setting(call.vertex, CACHE) or not self._options.unattended):
                # Results of this same run don't count: two equal items in a loop are two calls.
                return self._cache.get(key, call, oldest_usable(kind), self._began)
        return None


def cacheable(kind: NodeType, vertex: Vertex) -> bool:
    choice = call_setting(vertex, CACHE)
    return kind.reuse != "opt_in" if choice is None else choice
