"""Shell state follows the wires: a step starts with what the shell steps before it left, and with nothing else.

So runs, loop items and branches share none, and a resume finds it in the run's record.
"""

from functools import cached_property

from engine.nodes.definition import SHELL_FACT, ShellTrace
from engine.records.steps import ItemPath, StepFacts
from engine.run.tasks import Scope, Task, all_tasks, followers_of


class ShellLineage:
    def __init__(self, top: Scope) -> None:
        self._top = top
        self._left: dict[Task, dict[ItemPath, ShellTrace]] = {}
        self._followers: dict[Task, set[Task]] = {}

    def note(self, task: Task, item: ItemPath, facts: StepFacts) -> None:
        """Take in a call that has ended. Its facts lack the changes if nobody saw it end."""
        if _uses_shell(task):
            if (changes := facts.get(SHELL_FACT)) == {}:
                self._left.get(task, {}).pop(item, None)
            else:
                self._left.setdefault(task, {})[item] = ShellTrace(task.title, task.vertex, changes)

    def inherited(self, task: Task, item: ItemPath) -> tuple[ShellTrace, ...]:
        """What the steps before this one left, oldest first."""
        if not _uses_shell(task):
            return ()
        earlier = [other for other in (*self._left, *self._pinned) if self._precedes(other, task)]
        # Of two steps in a row the first has more followers, so the order does not depend on timing.
        earlier.sort(key=lambda other: (-len(self._followers[other]), other.node_id))
        traces = (
            self._pinned.get(other) or self._left[other].get(item[: len(other.loops)])
            for other in dict.fromkeys(earlier)
        )
        return tuple(trace for trace in traces if trace)

    @cached_property
    def _pinned(self) -> dict[Task, ShellTrace]:
        tasks = (task for task in all_tasks(self._top) if task.facts and "pinned" in task.facts and _uses_shell(task))
        return {task: ShellTrace(task.title, task.vertex, (task.facts or {}).get(SHELL_FACT)) for task in tasks}

    def _precedes(self, earlier: Task, later: Task) -> bool:
        if earlier not in self._followers:
            self._followers[earlier] = followers_of(earlier)
        return later in self._followers[earlier] and later.loops[: len(earlier.loops)] == earlier.loops


def _uses_shell(task: Task) -> bool:
    return task.vertex.spec.uses_shell
