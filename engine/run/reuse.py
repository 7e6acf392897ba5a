"""Does one blocking node's work, or finds that it need not be done."""

import threading
import time
from collections import deque
from contextlib import suppress

from engine.errors import ClewError, Refused
from engine.flow.graph import Vertex
from engine.flow.setting import CACHE
from engine.nodes.definition import Call, NodeType, Values, call_setting
from engine.records.steps import CALLED_AT, ITEM_ID, MOVED_FROM, REDO, SPENT, facts_without
from engine.records.store import RunStore
from engine.run.blocking_call import BlockingCall
from engine.run.cache import Cache, CachedResult, CacheKey, content_key, content_of, copy_media, oldest_usable
from engine.run.plan import Plan
from engine.run.tasks import Task, all_tasks
from engine.storage.files import digest

_OF_ONE_CALL = (*SPENT, "model_calls", "signature", "attempt", "reused", ITEM_ID, MOVED_FROM, REDO)


class ResultFinder:
    """Finds the stored result that may stand in for a call. It writes nothing, so a forecast can use it too.

    Equal calls each have their own result, stored under their node and item. One whose node or item is gone passes to
    an equal call that has none, so a rebuilt flow keeps its hits.
    """

    def __init__(self, cache: Cache, plan: Plan) -> None:
        self._cache = cache
        self._plan = plan
        self._lock = threading.Lock()
        self._tasks: dict[str, Task] = {}
        self._others: dict[tuple[str, str], deque[CacheKey]] = {}
        self._passed_on: set[CacheKey] = set()
        self._effect_at = cache.last_effect(plan.setup.flow.id) if plan.top.costly else 0

    def note_effect(self) -> None:
        """A step may be changing what the flow reads, so what it read before is not served again."""
        self._effect_at = time.time()

    def key_of(self, job: BlockingCall, call: Call) -> CacheKey | None:
        kind = job.task.kind
        content = None if kind.reuse == "never" else content_key(kind, call)
        return CacheKey(content, _node_tag(job.task), job.item_id) if content else None

    def may_serve(self, task: Task) -> bool:
        """Whether the cache is asked for this task at all."""
        opted_in = call_setting(task.vertex, CACHE)
        return (
            cacheable(task.kind, task.vertex)
            and not task.skip_cache
            and (opted_in or not self._plan.setup.options.unattended)
        )

    def find(self, job: BlockingCall, key: CacheKey) -> CachedResult | None:
        task = job.task
        if task.skip_cache or job.redo:
            return None
        if job.earlier and job.earlier.facts.get("key") == key.text:
            return CachedResult(None, 0, job.earlier.outputs, job.earlier.facts)
        if not self.may_serve(task):
            return None
        after = oldest_usable(task.kind)
        if task.kind.sees_effects and not call_setting(task.vertex, CACHE):
            after = max(after, self._effect_at)
        with suppress(ClewError, OSError):
            return self._cache.get(key, after) or self._find_spare(job, key, after)
        return None

    def _find_spare(self, job: BlockingCall, key: CacheKey, after: float) -> CachedResult | None:
        with self._lock:
            if (others := self._others.get((key.content, key.node))) is None:
                others = self._others[key.content, key.node] = deque(self._cache.keys_of(key.content))
            while others:
                other = others.popleft()
                is_spare = other not in self._passed_on and not self._is_in_use(other, job, key)
                if is_spare and (found := self._cache.get(other, after)):
                    self._passed_on.add(other)
                    return found
        return None

    def _is_in_use(self, other: CacheKey, job: BlockingCall, key: CacheKey) -> bool:
        if other.node == key.node:
            return job.frame.may_have_item(other.item)
        self._tasks = self._tasks or {_node_tag(task): task for task in all_tasks(self._plan.top) if task.kind.perform}
        twin = self._tasks.get(other.node)
        return twin is not None and content_of(twin.vertex) == content_of(job.task.vertex)


class Performer:
    """Makes a call, or serves it from the cache. It is used on pool threads."""

    def __init__(self, cache: Cache, store: RunStore, plan: Plan) -> None:
        self._cache = cache
        self._store = store
        self._flow_id = plan.setup.flow.id
        self._finder = ResultFinder(cache, plan)
        self._hits: list[tuple[str, str, CacheKey]] = []

    def perform(self, job: BlockingCall, call: Call) -> tuple[str, Values]:
        kind = job.task.kind
        if kind.permit:
            kind.permit(call)
        needed = kind.consents(call.vertex) if kind.consents else []
        for consent in needed:
            if not call.granted(consent):
                raise Refused(
                    f"It is blocked until you allow it, on its card or with `clew flow grant`, which asks: "
                    f"{consent.question}"
                )
        key = self._finder.key_of(job, call)
        if key and (found := self._finder.find(job, key)):
            # Its files may be gone, and then the call is made.
            with suppress(OSError):
                return "cached", self._serve(found, key, kind, call)
        call.cancellation.raise_if_cancelled()
        began = time.time()
        outputs = self._call(kind, call)
        if key:
            call.info["key"] = key.text
            if cacheable(kind, call.vertex):
                # A full disk must not cost a result that has been paid for.
                with suppress(ClewError, OSError):
                    self._cache.put(CachedResult(key, began, outputs, call.info), call)
        return "done", outputs

    def record_hits(self) -> None:
        """Once for the run, since each commit waits for the disk."""
        hits, self._hits = self._hits, []
        with suppress(ClewError, OSError):
            self._cache.note_uses(hits)

    def _call(self, kind: NodeType, call: Call) -> Values:
        assert kind.perform
        self._note_effect(kind)
        try:
            with self._store.calls.counting(call.run_id, call.vertex.node.id, call.info):
                return kind.perform(call)
        finally:
            self._note_effect(kind)

    def _note_effect(self, kind: NodeType) -> None:
        if kind.has_effect:
            self._finder.note_effect()
            with suppress(OSError):
                self._cache.note_effect(self._flow_id)

    def _serve(self, found: CachedResult, key: CacheKey, kind: NodeType, call: Call) -> Values:
        outputs = copy_media(found.outputs, call.folder)
        call.info |= facts_without(found.facts, _OF_ONE_CALL) | {"key": key.text}
        if kind.has_effect:
            call.info.setdefault(CALLED_AT, found.created)
        if found.key == key:
            self._hits.append((call.flow_id, call.vertex.node.id, key))
        elif found.key:
            with suppress(ClewError, OSError):
                self._cache.move(found, key, call)
        return outputs


def cacheable(kind: NodeType, vertex: Vertex) -> bool:
    choice = call_setting(vertex, CACHE)
    return kind.reuse != "never" and (kind.reuse != "opt_in" if choice is None else choice)


def _node_tag(task: Task) -> str:
    return digest(task.node_id)[:12]
