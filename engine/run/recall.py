"""Settles a call from the run's earlier attempts, where their result still fits."""

from collections import defaultdict, deque
from collections.abc import Callable

from engine.errors import ClewError
from engine.flow.setting import ON_ERROR
from engine.nodes.definition import Call, Values
from engine.records.steps import (
    CALLED_AT,
    HAS_EFFECT,
    ITEM_ID,
    MOVED_FROM,
    ItemPath,
    StepFacts,
    facts_without,
    item_number,
)
from engine.run.blocking_call import BlockingCall
from engine.run.cache import content_key
from engine.run.frames import Frame
from engine.run.resume import EarlierAttempts, RecordedCall, position_id, signature
from engine.run.scheduler import Scheduler
from engine.run.shell_lineage import ShellLineage
from engine.run.tasks import Task, followers_of
from engine.run.upstream import UpstreamEvents


class Recall:
    """Every call of one attempt enters by `take`, and reports its end to `note`."""

    def __init__(
        self,
        memory: EarlierAttempts,
        earlier_runs: dict[str, dict[str, RecordedCall]],
        scheduler: Scheduler,
        shell: ShellLineage,
        make_call: Callable[[BlockingCall], Call],
    ) -> None:
        """`earlier_runs` has each node's last calls by item id, for a run that starts midway."""
        self._memory = memory
        self._earlier_runs = earlier_runs
        self._scheduler = scheduler
        self._shell = shell
        self._make_call = make_call
        self._effects = UpstreamEvents()
        self._by_signature: dict[str, dict[str, deque[RecordedCall]]] = {}
        self._by_position: dict[str, dict[ItemPath, list[RecordedCall]]] = {}

    def take(self, task: Task, frame: Frame, inputs: Values, now: float) -> BlockingCall | None:
        """Gives the job, unless the call need not be made, or must not be."""
        shell = self._shell.inherited(task, frame.item)
        job = BlockingCall(task, frame, inputs, signature(task, inputs, shell), frame.item_id, shell)
        redone = self._memory.to_redo
        job.redo = bool(redone) and any((task.node_id, key) in redone for key in _item_keys(job))
        if recorded := self._find(job):
            job.moved_from = None if recorded.item_id == job.item_id else recorded.item_id
            if not self._is_final(job, recorded):
                job.kept = dict(recorded.kept)
            elif self._still_holds(job, recorded) and not self._reads_a_changed_file(job, recorded):
                self._replay(job, recorded, now)
                return None
        if task.kind.effects == "once" and not job.redo and self._was_done_otherwise(job):
            call = task.node_id + (f":{item_number(frame.item)}" if frame.item else "")
            message = (
                "An earlier attempt of this run did this already, with other content, and it never happens twice by "
                f"itself. To do it again, resume with `--redo {call}`. To go on without it, bypass the node."
            )
            self._scheduler.fail(task, frame, now, message, job.facts())
            return None
        earlier = self._earlier_runs.get(task.node_id, {}).get(job.item_id)
        job.earlier = earlier if earlier and earlier.succeeded and self._still_holds(job, earlier) else None
        return job

    def note(self, job: BlockingCall, facts: StepFacts) -> None:
        self._shell.note(job.task, job.frame.item, facts)
        if HAS_EFFECT in facts:
            self._effects.note(job.task, job.frame.item, facts.get(CALLED_AT, 0))

    def _find(self, job: BlockingCall) -> RecordedCall | None:
        """The same call for the same item, or else for an item that the list no longer has."""
        items = self._memory.calls.get(job.task.node_id)
        if not items:
            return None
        for key in _item_keys(job):
            if recorded := items.get(key, {}).get(job.signature):
                # An effect with other settings may have undone this one since.
                is_latest = recorded is next(reversed(items[key].values()))
                return recorded if is_latest or not job.task.kind.has_effect else None
        if job.redo or not job.frame.loop:
            return None
        if job.task.node_id not in self._by_signature:
            index = self._by_signature[job.task.node_id] = defaultdict(deque)
            for calls in items.values():
                if (latest := next(reversed(calls.values()), None)) and ITEM_ID in latest.facts:
                    index[latest.facts["signature"]].append(latest)
        equal = self._by_signature[job.task.node_id][job.signature]
        while equal:
            if not job.frame.may_have_item((recorded := equal.popleft()).item_id):
                return recorded
        return None

    def _is_final(self, job: BlockingCall, recorded: RecordedCall) -> bool:
        """A failure is final while the flow deals with it, and when the run goes on only because it was answered."""
        if recorded.status != "error":
            return recorded.succeeded
        task = job.task
        routed = task.place.routed or task.params.get(ON_ERROR.name) == "route"
        carries_on = any(loop.on_item_error == "continue" for loop, _ in job.frame.enclosing())
        return not self._memory.retry_failed or (recorded.finished and (routed or carries_on))

    def _still_holds(self, job: BlockingCall, recorded: RecordedCall) -> bool:
        """False once a step before it has changed the world again, unless the call depends on its inputs alone."""
        task = job.task
        return not task.kind.sees_effects or not self._effects.any_since(task, job.frame.item, recorded.called_at)

    def _reads_a_changed_file(self, job: BlockingCall, recorded: RecordedCall) -> bool:
        """Someone mended the file after the run read it. A change that may be the run's own does not count."""
        kind = job.task.kind
        if kind.reuse != "briefly" or not kind.fingerprint:
            return False
        if self._memory.has_waited or not (key := recorded.facts.get("key")):
            return False
        call, last_effect_at = self._make_call(job), self._memory.last_effect_at
        has_acted_since = recorded.called_at <= last_effect_at
        try:
            if has_acted_since and (
                not kind.changed_at or kind.changed_at(call) <= last_effect_at or self._was_acted_on(job.task)
            ):
                return False
            return not key.startswith(content_key(kind, call) or " ")
        except (ClewError, OSError):
            return not has_acted_since

    def _was_acted_on(self, task: Task) -> bool:
        """Whether a step after it has had an effect, which other data would repeat."""
        return any(follower.node_id in self._memory.with_effects for follower in followers_of(task))

    def _was_done_otherwise(self, job: BlockingCall) -> bool:
        """For this item, or for one that stood in its place and has left the list."""
        node_id = job.task.node_id
        items = self._memory.calls.get(node_id, {})
        if node_id not in self._by_position:
            index = self._by_position[node_id] = defaultdict(list)
            for recorded in (one for calls in items.values() for one in calls.values()):
                index[recorded.item].append(recorded)
        in_its_place = [] if node_id in self._memory.with_shorter_lists else self._by_position[node_id][job.frame.item]
        gone = (one for one in in_its_place if not job.frame.may_have_item(one.item_id))
        return any(one.succeeded for one in (*items.get(job.item_id, {}).values(), *gone))

    def _replay(self, job: BlockingCall, recorded: RecordedCall, now: float) -> None:
        facts = facts_without(recorded.facts, (MOVED_FROM, "routed", "carried_on"))
        facts |= job.item_facts() | {"reused": True}
        self.note(job, facts)
        if recorded.status == "error":
            self._scheduler.fail(job.task, job.frame, now, str(facts["error"]), facts)
            return
        blank = {port: None for port in job.task.vertex.outputs if port != "error"}
        outputs = blank if facts.get("assumed") else recorded.outputs
        self._scheduler.settle(job.task, job.frame, recorded.status, now, outputs, facts)


def _item_keys(job: BlockingCall) -> tuple[str, str]:
    return job.item_id, position_id(job.frame.item)
