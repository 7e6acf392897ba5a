"""Follows the items of a loop back through the list nodes before it, to the items that a New items node gave."""

from collections import defaultdict
from typing import Any

from engine.flow.values import canonical
from engine.run.frames import Frame, Loop
from engine.run.tasks import Scope, Task, all_tasks

Origins = list[set[int]]
"""For each item of a list, the positions of the items that it came from."""


class ItemOrigins:
    """Exact through nodes that pick, order, map, group or loop over items. Through others, all are behind each."""

    def __init__(self, top: Scope, source: Task, frame: Frame, followers: set[Task]) -> None:
        self._source = source
        self._results = frame.results[-1]
        self._followers = followers
        self._tasks = {task.slot: task for task in all_tasks(top) if task.loops == source.loops}
        self._loops = {
            collect.outlet: task for task in self._tasks.values() if task.body for collect in task.body.collects
        }
        self._known: dict[tuple[Task, str], Origins | None] = {}

    def behind(self, loop: Loop, indexes: set[int]) -> set[int]:
        origins = self._of(loop.task, "item") if loop.task.role == "loop" else None
        if origins is None:
            return set(range(len(self._results[self._source.slot]["list"])))
        return set().union(*(origins[index] for index in indexes))

    def _of(self, task: Task, port: str) -> Origins | None:
        if (task, port) not in self._known:
            made = (self._results[task.slot] or {}).get(port)
            self._known[task, port] = self._trace(task, made) if isinstance(made, list) else None
        return self._known[task, port]

    def _trace(self, task: Task, made: list[Any]) -> Origins | None:
        if task is self._source:
            return [{index} for index in range(len(made))]
        if task in self._loops:
            origins = self._of(self._loops[task], "item")
            return origins if origins is not None and len(origins) == len(made) else None
        by_value: dict[bytes, set[int]] = defaultdict(set)
        for _, depth, slot, port, _ in task.wires:
            giver = self._tasks[slot] if depth == len(task.loops) else None
            if giver is None or (giver is not self._source and giver not in self._followers):
                continue
            if (origins := self._of(giver, port)) is not None:
                given = self._results[slot][port]
                if task.kind.id == "list.map" or task.role == "loop" or given is made:
                    return origins[: len(made)] if len(made) <= len(given) else None
                for item, origin in zip(given, origins, strict=True):
                    by_value[canonical(item)] |= origin
        parts = [group["items"] for group in made] if task.kind.id == "list.group" else [[item] for item in made]
        found = [[by_value.get(canonical(item)) for item in part] for part in parts]
        if not all(map(all, found)):
            return None
        return [set().union(*filter(None, part)) for part in found]
