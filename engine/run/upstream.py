"""Finds out whether something happened on the way to a call."""

from engine.records.steps import ItemPath
from engine.run.tasks import Task, followers_of


class UpstreamEvents:
    """When something happened at the tasks of a run, item by item."""

    def __init__(self) -> None:
        self._times: dict[Task, dict[ItemPath, float]] = {}
        """The latest time of each item, and of each item of the loops further out."""
        self._followers: dict[Task, set[Task]] = {}
        self._newest = 0.0

    def note(self, task: Task, item: ItemPath, time: float) -> None:
        times = self._times.setdefault(task, {})
        for depth in range(len(item) + 1):
            times[item[:depth]] = max(time, times.get(item[:depth], 0))
        self._newest = max(time, self._newest)

    def any_since(self, task: Task, item: ItemPath, time: float) -> bool:
        """Whether a task that leads to this one, for this item, has an event after `time`."""
        if self._newest <= time:
            return False
        for other, times in self._times.items():
            shared_loops = sum(mine == theirs for mine, theirs in zip(task.loops, other.loops, strict=False))
            if times.get(item[:shared_loops], 0) > time:
                if other not in self._followers:
                    self._followers[other] = followers_of(other)
                if task in self._followers[other]:
                    return True
        return False
