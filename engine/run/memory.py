"""The work of the state nodes in one attempt, and what the attempt leaves in its flow's memory."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any

from msgspec import Struct

from engine.errors import Conflict, InvalidInput
from engine.flow.expressions.bound import BoundExpression
from engine.flow.model import Params
from engine.flow.values import all_media, canonical, check_size, defuse, read_as_json, sample, to_text
from engine.flow.wording import count
from engine.nodes.definition import Values
from engine.nodes.families.state import CHANGED, GET, NEW_ITEMS, SET
from engine.records.header import RunHeader
from engine.records.item_ids import NESTED, comparable
from engine.records.memory import MAX_VALUES, Offer, Sighting, StoredValue
from engine.records.steps import CALLED_AT, HAS_EFFECT, INSIDE, ITEM_ID, StepFacts
from engine.records.store import RunStore
from engine.run.frames import Frame, Loop
from engine.run.item_origins import ItemOrigins
from engine.run.plan import Plan
from engine.run.resume import EarlierAttempts, RecordedCall, signature
from engine.run.scheduler import Scheduler
from engine.run.tasks import Task, all_tasks, followers_of
from engine.storage.files import digest
from engine.storage.locks import locked

_LONGEST_KEY = 200


class _Take(Struct, eq=False):
    """The items that a New items node gave once."""

    task: Task
    frame: Frame
    items: dict[str, Any]
    """By key."""


class _Write(Struct, eq=False):
    """A value that a Changed or a Remember node wrote once."""

    task: Task
    frame: Frame
    stored: StoredValue


class RunMemory:
    """State nodes run on the run's own thread, and decide anew in each attempt: other runs may have come between."""

    def __init__(
        self,
        store: RunStore,
        header: RunHeader,
        plan: Plan,
        scheduler: Scheduler,
        earlier: EarlierAttempts,
        resumed_from: str,
        may_write: bool,
    ) -> None:
        """`resumed_from` is the status that the last attempt ended with."""
        self._memory = store.memory
        self._header = header
        self._plan = plan
        self._scheduler = scheduler
        self._earlier = earlier
        self._resumed_from = resumed_from
        tasks = list(all_tasks(plan.top))
        self._why_not = _why_not_remembered(plan, tasks)
        self._writes_down = may_write and not self._why_not
        self._followers = cache(followers_of)
        self._led_to_effect = cache(self._has_led_to_effect)
        self._sightings: dict[str, Sighting] = defaultdict(Sighting)
        self._given: dict[str, set[str]] = defaultdict(set)
        self._takes: list[_Take] = []
        self._writes: dict[tuple[str, str], list[_Write]] = defaultdict(list)
        self._watched_loops: dict[str, dict[str, Loop]] = defaultdict(dict)
        """For each Changed node, the loops around it, by the items of the loops further out."""
        self._stale_reads: dict[str, float] = {}
        self._fresh_reads: set[str] = set()
        self._room: int | None = None
        self._lock_path = store.path.parent / "locks" / f"memory-{digest(header.flow_id)[:20]}.lock"
        self._held = ExitStack()
        self._needs_lock = self._writes_down and {GET, SET} <= {task.kind.id for task in tasks}
        self._kept_waiting: list[tuple[Task, Frame, Values]] = []
        self._shared_names = self._memory.held_names(header) if resumed_from == "waiting" else set()

    @property
    def busy(self) -> bool:
        return bool(self._kept_waiting)

    def submit(self, task: Task, frame: Frame, inputs: Values) -> None:
        if task.kind.id in (GET, SET) and (self._kept_waiting or not self._has_lock()):
            if not self._kept_waiting:
                progress = "Another run of this flow is using its values. This one goes on when that has ended."
                self._scheduler.report(task, frame, {"progress": progress})
            self._kept_waiting.append((task, frame, inputs))
            return
        started, facts = self._scheduler.now(), StepFacts()
        work = {NEW_ITEMS: self._new_items, CHANGED: self._changed, GET: self._get, SET: self._set}[task.kind.id]
        outputs = work(task, frame, task.params_for(inputs), inputs, facts)
        self._scheduler.settle(task, frame, "done", started, outputs, facts)

    def retry(self) -> None:
        if self._kept_waiting and self._has_lock():
            waiting, self._kept_waiting = self._kept_waiting, []
            for task, frame, inputs in waiting:
                with self._scheduler.failing_on_error(task, frame):
                    self.submit(task, frame, inputs)

    def before_end(self, status: str) -> str:
        """Writes what the attempt leaves, before its end goes on record. Gives a warning, if there is cause."""
        if not self._writes_down:
            return ""
        if status != "done":
            self._memory.hold_values(self._header, self._last_values(set()) if status == "waiting" else [])
            return ""
        undone = self._give_back_failed_work()
        self._memory.seal(self._header, self._sightings, self._last_values(undone))
        again = sum(len(set(sighting.given_back)) for sighting in self._sightings.values())
        return f"Items that come again in the next run, since work on them failed: {again:,}." if again else ""

    def after_end(self, status: str) -> None:
        with self._held:
            if self._writes_down and status == "done":
                self._memory.settle(self._header.flow_id)
                for node_id, loops in self._watched_loops.items():
                    self._memory.drop_values(self._header.flow_id, node_id, _is_gone_from(loops))

    def _has_lock(self) -> bool:
        """Runs that read and write a flow's values take turns, so that neither overwrites what the other counted."""
        if self._needs_lock:
            try:
                self._held.enter_context(locked(self._lock_path, 0))
            except Conflict:
                return False
            self._needs_lock = False
        return True

    def _new_items(self, task: Task, frame: Frame, params: Params, inputs: Values, facts: StepFacts) -> Values:
        items = inputs["list"]
        if not isinstance(items, list):
            raise InvalidInput(f"It needs a list, but got {sample(items)}.")
        keys = _keys_of(items, params["key"])
        distinct, given, sighting = list(dict.fromkeys(keys)), self._given[task.node_id], self._sightings[task.node_id]
        sighting.shown += distinct
        recorded = self._recorded(task, frame, {"keys": distinct}, facts)
        # What was new to an earlier attempt is all that this one takes, so that its later steps stay the same.
        offered = [distinct[place] for place in recorded.kept["taken"]] if recorded else distinct
        offered = [key for key in offered if key not in given] if given else offered
        offer = Offer(
            task.node_id, frame.item_id, offered, lambda place: not frame.may_have_item(place), params["limit"] or None
        )
        taken = self._memory.take(self._header, offer, sighting, self._writes_down)
        given.update(taken)
        wanted = set(taken)
        facts["kept"] = {"taken": [place for place, key in enumerate(distinct) if key in wanted] if taken else []}
        if recorded and (gone := len(recorded.kept["taken"]) - len(taken)):
            facts["note"] = f"Items that another run has taken meanwhile: {gone:,}."
            self._earlier.with_shorter_lists |= {follower.node_id for follower in self._followers(task)}
        if not taken:
            return {"list": []}
        self._note_if_forgotten(facts, count(len(taken), "new item"))
        first = dict(zip(reversed(keys), reversed(items), strict=True))
        self._takes.append(take := _Take(task, frame, {key: first[key] for key in taken}))
        return {"list": list(take.items.values())}

    def _changed(self, task: Task, frame: Frame, params: Params, inputs: Values, facts: StepFacts) -> Values:
        value = check_size(comparable(inputs["value"]))
        spelled = canonical(value)
        new = StoredValue(task.node_id, params["name"].strip() or self._item_slot(task, frame), time.time(), value)
        recorded, writes = self._recorded(task, frame, inputs, facts), self._writes[new.node, new.name]
        if recorded and self._holds_still(recorded, new):
            outputs, new = recorded.outputs, StoredValue(new.node, new.name, recorded.called_at, value)
            if outputs and self._writes_down:
                self._memory.swap(self._header, new, lambda other: True)
        else:
            last = writes[-1].stored if writes else self._memory.value(self._header, new.node, new.name)
            if not writes and self._writes_down and (last is None or canonical(last.value) != spelled):
                last = self._memory.swap(self._header, new, lambda other: canonical(other) != spelled)
            if last is None:
                self._make_room()
            is_same = last is not None and canonical(last.value) == spelled
            outputs = {} if is_same else {"changed": inputs["value"], "previous": last.value if last else None}
        facts[CALLED_AT] = new.written
        if outputs:
            writes.append(_Write(task, frame, new))
            self._note_if_forgotten(facts, "the new value")
        return outputs

    def _holds_still(self, recorded: RecordedCall, new: StoredValue) -> bool:
        """A change that an earlier attempt found is no longer this run's if it failed, and another has come since."""
        if not recorded.outputs or self._resumed_from in ("waiting", "done"):
            return True
        latest = self._memory.value(self._header, new.node, new.name)
        return latest is None or latest.written < recorded.called_at

    def _item_slot(self, task: Task, frame: Frame) -> str:
        """In a loop, each item has its own last value. The rounds of a Run flow share theirs."""
        parts: list[str] = []
        for loop, index in reversed(list(frame.enclosing())):
            if loop.task.role == "loop":
                self._watched_loops[task.node_id][NESTED.join(parts)] = loop
                parts.append(loop.ids[index])
        return NESTED.join(parts)

    def _get(self, task: Task, frame: Frame, params: Params, inputs: Values, facts: StepFacts) -> Values:
        name, recorded = _full_name(task, params), self._recorded(task, frame, inputs, facts)
        facts[CALLED_AT] = time.time()
        for write in reversed(self._writes["", name]):
            # Of two nodes side by side, the one that reads comes first, whichever was ready first.
            if write.frame is not frame or task in self._followers(write.task):
                return {"value": write.stored.value}
        stored = self._memory.value(self._header, "", name)
        # Otherwise it reads anew, and so counts on from what other runs have done since.
        if recorded and (self._resumed_from == "done" or name in self._shared_names or self._led_to_effect(task)):
            facts[CALLED_AT] = recorded.called_at
            if stored and stored.written > recorded.called_at:
                self._stale_reads[name] = recorded.called_at
            return recorded.outputs
        self._fresh_reads.add(name)
        return {"value": stored.value if stored else _value_of(params, inputs)}

    def _set(self, task: Task, frame: Frame, params: Params, inputs: Values, facts: StepFacts) -> Values:
        name, value = _full_name(task, params), check_size(_value_of(params, inputs))
        if all_media(value):
            raise InvalidInput("A file goes with its run. Save it with Write file, and remember its path.")
        recorded, writes = self._recorded(task, frame, inputs, facts), self._writes["", name]
        stored = None if writes else self._memory.value(self._header, "", name)
        if not writes and stored is None:
            self._make_room()
        # A run that comes late does not put an old value over a newer one.
        first_written = recorded.called_at if recorded and name not in self._fresh_reads else time.time()
        written = writes[-1].stored.written if writes else self._stale_reads.get(name, first_written)
        facts[CALLED_AT] = written
        if stored and stored.written > written:
            facts["note"] = "A later run has changed this value, and its value stays."
        writes.append(_Write(task, frame, StoredValue("", name, written, value)))
        self._note_if_forgotten(
            facts, f"{sample(value) if isinstance(value, str) else to_text(value)[:200]} as {params['name'].strip()}"
        )
        return {"value": value}

    def _recorded(self, task: Task, frame: Frame, inputs: Values, facts: StepFacts) -> RecordedCall | None:
        """The same step in an earlier attempt. `facts` gains what lets a later one find this."""
        facts["signature"] = signature(task, inputs)
        if item_id := frame.item_id:
            facts[ITEM_ID] = item_id
        recorded = self._earlier.call_of(task.node_id, item_id, facts["signature"])
        return recorded if recorded and recorded.succeeded else None

    def _has_led_to_effect(self, task: Task) -> bool:
        items = (self._earlier.calls.get(other.node_id, {}) for other in self._followers(task))
        calls = (call for by_item in items for by_signature in by_item.values() for call in by_signature.values())
        return any(call.succeeded and (HAS_EFFECT in call.facts or "private" in call.facts) for call in calls)

    def _make_room(self) -> None:
        if self._room is None:
            self._room = MAX_VALUES - self._memory.count_values(self._header.flow_id)
        if self._room <= 0:
            raise InvalidInput(
                f"A flow remembers at most {MAX_VALUES:,} values. Use New items for a list of what has been seen, "
                "or forget some with `clew flow memory --reset`."
            )
        self._room -= 1

    def _note_if_forgotten(self, facts: StepFacts, what: str) -> None:
        if self._plan.setup.options.dry_run:
            facts["would"] = f"Would remember {what}."
        elif self._why_not:
            facts["note"] = f"Nothing is remembered, since {self._why_not}."

    def _last_values(self, undone: set[_Write]) -> list[StoredValue]:
        lasts = (next((one for one in reversed(all_) if one not in undone), None) for all_ in self._writes.values())
        return [write.stored for write in lasts if write]

    def _give_back_failed_work(self) -> set[_Write]:
        """The run is done, but went on after some failures. Gives the writes that are part of the failed work."""
        if not self._scheduler.abandoned:
            return set()
        abandoned: dict[Frame, set[Task | None]] = defaultdict(set)
        for task, frame in self._scheduler.abandoned:
            abandoned[frame].add(task)

        def is_undone(change: _Take | _Write) -> bool:
            return any(
                failed is None
                or change.task.node_id.startswith(failed.node_id + INSIDE)
                or (failed.is_error_unwired and failed in self._followers(change.task))
                for frame in _frames_around(change.frame)
                for failed in abandoned.get(frame, ())
            )

        failed_items: dict[Frame, dict[Loop, set[int]]] = defaultdict(lambda: defaultdict(set))
        for frame, failures in abandoned.items():
            if any(failed is None or failed.is_error_unwired for failed in failures):
                for loop, index in frame.enclosing():
                    failed_items[loop.frame][loop].add(index)
        fed: dict[tuple[Task, Loop], dict[str, Any]] = defaultdict(dict)
        for take in self._takes:
            if is_undone(take):
                self._sightings[take.task.node_id].given_back += take.items
            for loop in (loop for frame in _frames_around(take.frame) for loop in failed_items.get(frame, ())):
                if loop.task in self._followers(take.task):
                    fed[take.task, loop] |= take.items
        for (task, loop), taken in fed.items():
            origins = ItemOrigins(self._plan.top, loop, taken, self._followers(task))
            self._sightings[task.node_id].given_back += origins.behind(failed_items[loop.frame][loop])
        return {write for writes in self._writes.values() for write in writes if is_undone(write)}


def _why_not_remembered(plan: Plan, tasks: list[Task]) -> str:
    options = plan.setup.options
    if options.dry_run:
        return "this is a dry run"
    if options.tried_node:
        return "this is a try"
    if options.is_partial:
        return "this run covers only a part of the flow"
    pinned = next((task for task in tasks if task.role == "pin"), None)
    return f"{pinned.title} is pinned" if pinned else ""


def _keys_of(items: list[Any], key: BoundExpression | None) -> list[str]:
    """A key is a text, so that the id 7 from an API is the id "7" from a table."""
    values = key.each(items) if key else items
    if key and (blanks := [values.index(blank) for blank in (None, "") if blank in values]):
        number = min(blanks) + 1
        raise InvalidInput(f"Item {number:,} has no key, so it can't be told from others: {sample(items[number - 1])}")
    # Most lists have only short texts, which this finds without a step of Python for each.
    if set(map(type, values)) == {str} and max(map(len, values)) <= _LONGEST_KEY and "".join(values).isprintable():
        return values
    return list(map(_key_text, values))


def _key_text(value: Any) -> str:
    if type(value) is int or (type(value) is str and len(value) <= _LONGEST_KEY and value.isprintable()):
        return str(value)
    text = canonical(value).decode()
    text = canonical(comparable(value)).decode() if "$media" in text else text
    return text if len(text) <= _LONGEST_KEY else digest(text)[:32]


def _value_of(params: Params, inputs: Values) -> Any:
    return inputs["value"] if "value" in inputs else defuse(read_as_json(params["value"]))


def _full_name(task: Task, params: Params) -> str:
    """A sub-flow's names are its own."""
    if not (name := params["name"].strip()):
        raise InvalidInput("The name is blank.")
    if len(name) > 2000:
        raise InvalidInput(f"The name has {len(name):,} characters; the limit is 2,000.")
    return f"{task.place.flow_id}{INSIDE}{name}" if task.place.prefix else name


def _frames_around(frame: Frame) -> Iterator[Frame]:
    yield frame
    yield from (loop.frame for loop, _ in frame.enclosing())


def _is_gone_from(loops: dict[str, Loop]) -> Callable[[str], bool]:
    def is_gone(slot: str) -> bool:
        parts = slot.split(NESTED)
        around = ((loops.get(NESTED.join(parts[:depth])), part) for depth, part in enumerate(parts))
        return any(loop is not None and part not in loop.id_set for loop, part in around)

    return is_gone
