"""Follows the items of a loop back through the list nodes before it, to the items that a New items node gave."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from engine.flow.values import canonical
from engine.run.frames import Loop
from engine.run.tasks import Scope, Task, all_tasks

Origins = list[set[str]]
"""For each item of a list, the keys of the new items that it came from."""


class ItemOrigins:
    """Exact through nodes that pick, order, map, group or loop over items. Through others, all are behind each."""

    def __init__(self, top: Scope, loop: Loop, taken: dict[str, Any], followers: set[Task]) -> None:
        """`taken` has the new items by key, and `followers` are the tasks that they may have reached."""
        self._loop = loop
        self._taken = taken
        self._new = _by_value(taken.values(), [{key} for key in taken])
        self._results = loop.frame.results[-1]
        self._followers = followers
        self._tasks = {task.slot: task for task in all_tasks(top) if task.loops == loop.task.loops}
        self._loops = {
            collect.outlet: task for task in self._tasks.values() if task.body for collect in task.body.collects
        }
        self._known: dict[tuple[Task, str], Origins | None] = {}

    def behind(self, indexes: set[int]) -> set[str]:
        """The keys behind these items of the loop."""
        origins = self._of(self._loop.task, "item") if self._loop.task.role == "loop" else None
        return set(self._taken) if origins is None else set().union(*(origins[index] for index in indexes))

    def _of(self, task: Task, port: str) -> Origins | None:
        if (task, port) not in self._known:
            made = (self._results[task.slot] or {}).get(port)
            origins = self._trace(task, made) or _looked_up(made, self._new) if isinstance(made, list) else None
            self._known[task, port] = origins
        return self._known[task, port]

    def _trace(self, task: Task, made: list[Any]) -> Origins | None:
        if task in self._loops:
            origins = self._of(self._loops[task], "item")
            return origins if origins is not None and len(origins) == len(made) else None
        by_value: dict[bytes, set[str]] = {}
        for _, depth, slot, port, _ in task.wires if task in self._followers else ():
            if depth == len(task.loops) and (origins := self._of(self._tasks[slot], port)):
                given = self._results[slot][port]
                if task.kind.id == "list.map" or task.role == "loop" or given is made:
                    return origins[: len(made)] if len(made) <= len(given) else None
                by_value |= _by_value(given, origins)
        if task.kind.id != "list.group":
            return _looked_up(made, by_value)
        groups = [_looked_up(group["items"], by_value) for group in made]
        return [set().union(*members) for members in groups if members] if all(groups) else None


def _by_value(items: Iterable[Any], origins: Origins) -> dict[bytes, set[str]]:
    found: dict[bytes, set[str]] = defaultdict(set)
    for item, keys in zip(items, origins, strict=True):
        found[canonical(item)] |= keys
    return found


def _looked_up(items: list[Any], by_value: dict[bytes, set[str]]) -> Origins | None:
    origins = [by_value.get(canonical(item), set()) for item in items]
    return origins if all(origins) else None
