"""Packs the steps of one attempt so that each large value is stored once, and unpacks them again."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.records.header import RunSetup
from engine.records.steps import INSIDE, Step
from engine.storage.files import MIB

LARGE = 256
"""From this many characters, or bytes of JSON, a value is shared."""
_FEW_PARTS = 32
_PROBE = 64
_STRIDES = 16
_REMEMBERED_BYTES = 16 * MIB
_GAP = b"\0"
"""Marks the place of a value that is encoded already. No JSON holds this byte."""
_OUTPUTS, _FACTS = 5, 6
"""Their places in a stored step."""

_Pieces = tuple[str, int, int, int, str]
SharedValueLinks = list[tuple[str | int, int]]
"""Keys or indexes whose value was left out, each with the number of the shared value that belongs there."""


class SharedValue(Struct, frozen=True, omit_defaults=True):
    """A large value, stored once and referred to by its number."""

    number: int
    value: Any = None
    links: SharedValueLinks = []
    pieces: _Pieces | None = None
    """For a text that repeats part of another: what comes first, that one's number, from, to, and what comes last."""


class Batch(Struct, frozen=True, omit_defaults=True):
    """One line of a journal: the steps that were written together."""

    number: int
    steps: list[Step]
    shared: list[SharedValue] = []
    """The values that no earlier batch has."""
    links: list[tuple[int, int, SharedValueLinks]] = []
    """A step's index, the place of its outputs or facts in it, and what was left out there."""


class _Remembered:
    """The numbers of the values met lately. Older ones are let go, so that a long run does not hold all its data."""

    def __init__(self) -> None:
        self.recent: dict[Hashable, tuple[int, Any, int]] = {}
        """By key: the number, the value (which keeps its `id` from being reused) and its size."""
        self._older: dict[Hashable, tuple[int, Any, int]] = {}
        self._bytes = self._largest = 0

    def find(self, key: Hashable) -> tuple[int, Any, int] | None:
        if not (found := self.recent.get(key)) and (found := self._older.get(key)):
            self.add(key, *found)
        return found

    def holds_any(self, values: Iterable[Any]) -> bool:
        return any(known and not known.keys().isdisjoint(map(id, values)) for known in (self.recent, self._older))

    def add(self, key: Hashable, number: int, value: Any, size: int) -> None:
        if size > self._largest:
            self._largest = size
        if self._bytes > _REMEMBERED_BYTES + 4 * self._largest:
            self._older, self.recent, self._bytes = self.recent, {}, 0
        self.recent[key] = (number, value, size)
        self._bytes += size


class Packer:
    """Values must not change once a step holds them, since they are known again by their identity."""

    def __init__(self, setup: RunSetup) -> None:
        self._setup = setup
        self._count = 0
        self.saved_characters = 0
        """How much longer the texts that were stored as changes are when they are read back."""
        self._new: list[SharedValue] = []
        self._encoded: list[bytes] = []
        self.forget()

    def forget(self) -> None:
        """Later batches then refer to nothing before this point."""
        self._known = _Remembered()
        self._texts: OrderedDict[str, tuple[int, str]] = OrderedDict()
        """The latest long text of the nodes that gave one lately, and its number."""
        self._text_characters = 0

    def pack(self, number: int, steps: list[Step]) -> list[bytes]:
        """A `Batch` as JSON, in pieces, since joining them would copy each large value."""
        self._new, self._encoded, packed, links = [], [], steps.copy(), []
        for index, step in enumerate(steps):
            # This runs for every node and item, and most have nothing large.
            if step.outputs and _may_hold_large(step.outputs):
                outputs, left_out = self._without_large(step.outputs, step.node)
                if left_out:
                    packed[index] = replace(step, outputs=outputs)
                    links.append((index, _OUTPUTS, left_out))
            if step.facts and _may_hold_large(step.facts):
                facts, left_out = self._without_large(step.facts, step.node)
                if left_out:
                    packed[index] = replace(packed[index], facts=facts)
                    links.append((index, _FACTS, left_out))
        first, *rest = msgspec.json.encode(Batch(number, packed, self._new, links)).split(_GAP)
        values, self._encoded = self._encoded, []
        return [first, *chain.from_iterable(zip(values, rest, strict=True))]

    def _without_large(self, whole: Any, node_id: str) -> tuple[Any, SharedValueLinks]:
        is_object, rest = isinstance(whole, dict), whole
        links: SharedValueLinks = []
        for key, part in whole.items() if is_object else enumerate(whole):
            if number := self._share(part, node_id):
                rest = rest if links else whole.copy()
                rest[key] = None
                # JSON has only text for keys.
                links.append((str(key) if is_object else key, number))
        return rest, links

    def _share(self, value: Any, node_id: str) -> int | None:
        """The number of a large value, or None for a small one."""
        kind = type(value)
        if kind is str:
            return self._share_text(value, node_id) if len(value) >= LARGE else None
        if kind is not list and kind is not dict:
            return None
        if known := self._known.find(id(value)):
            return known[0]
        # A long list is stored as it is, unless it holds shared values: encoding those again may take all memory.
        if len(value) <= _FEW_PARTS or self._known.holds_any(value.values() if kind is dict else value):
            rest, links = self._without_large(value, node_id)
        else:
            rest, links = value, []
        data = msgspec.json.encode(rest)
        if len(data) < LARGE and not links:
            return None
        sample = _sample(data), *links
        # To Python, 1, 1.0 and True are equal, so the values themselves can't be compared.
        if (known := self._known.find(sample)) and msgspec.json.encode(known[1]) == data:
            number = known[0]
        else:
            number = self._store(msgspec.Raw(_GAP), links)
            self._encoded.append(data)
            self._known.add(sample, number, rest, LARGE)
        self._known.add(id(value), number, value, len(data) + LARGE)
        return number

    def _share_text(self, text: str, node_id: str) -> int:
        length = len(text)
        if known := self._known.find(id(text)):
            number = known[0]
        else:
            if (known := self._known.find(sample := _sample(text))) and known[1] == text:
                number = known[0]
            else:
                pieces = self._pieces(text, node_id)
                number = self._store(None if pieces else text, [], pieces)
                self.saved_characters += pieces[3] - pieces[2] if pieces else 0
                self._known.add(sample, number, text, LARGE)
            self._known.add(id(text), number, text, length)
        _, replaced = self._texts.pop(node_id, (0, ""))
        self._texts[node_id] = (number, text)
        self._text_characters += length - len(replaced)
        while self._text_characters > _REMEMBERED_BYTES + 4 * length:
            _, (_, oldest) = self._texts.popitem(last=False)
            self._text_characters -= len(oldest)
        return number

    def _pieces(self, text: str, node_id: str) -> _Pieces | None:
        """The text as a change to one that the node was fed, or gave for the item before."""
        best, longest = None, LARGE // 2
        for source in (*self._feeders.get(node_id, ()), node_id):
            number, base = self._texts.get(source, (0, ""))
            if len(base) > longest:
                at, start, length = _overlap(text, base)
                if length > longest:
                    best, longest = (text[:at], number, start, start + length, text[at + length :]), length
                if len(text) - longest < LARGE:
                    break
        return best

    def _store(self, value: Any, links: SharedValueLinks, pieces: _Pieces | None = None) -> int:
        self._count += 1
        self._new.append(SharedValue(self._count, value, links, pieces))
        return self._count

    @cached_property
    def _feeders(self) -> dict[str, list[str]]:
        feeders = defaultdict(list)
        setups = [("", self._setup)]
        for prefix, setup in setups:
            setups += [(prefix + key + INSIDE, inner) for key, inner in setup.inner.items()]
            for edge in setup.flow.edges:
                feeders[prefix + edge.target].append(prefix + edge.source)
        return feeders


def unpack(batch: Batch, shared: dict[int, Any]) -> list[Step]:
    """The steps, whole. `shared` has the values of the earlier batches, and gains those of this one."""
    for entry in batch.shared:
        if entry.number in shared:
            continue
        if entry.pieces:
            first, base, start, end, last = entry.pieces
            shared[entry.number] = f"{first}{shared[base][start:end]}{last}"
        else:
            shared[entry.number] = _filled(entry.value, entry.links, shared)
    for index, place, links in batch.links:
        step = batch.steps[index]
        _filled(step.outputs if place == _OUTPUTS else step.facts, links, shared)
    return batch.steps


def _sample(data: str | bytes) -> Hashable:
    """Equal for equal values, and seldom for others. Hashing all of a value would take longer than making it did."""
    return len(data), data[:_PROBE], data[-_PROBE:], data[:: len(data) // _STRIDES or 1]


def _may_hold_large(values: Mapping[str, Any]) -> bool:
    for value in values.values():
        kind = type(value)
        if kind is list or kind is dict or (kind is str and len(value) >= LARGE):
            return True
    return False


def _filled(rest: Any, links: SharedValueLinks, shared: dict[int, Any]) -> Any:
    for key, number in links:
        rest[key] = shared[number]
    return rest


def _overlap(text: str, base: str) -> tuple[int, int, int]:
    """A long stretch that two texts have in common: where it starts in each, and its length."""
    if (at := 0 if text.startswith(base) else text.find(base)) >= 0:
        return at, 0, len(base)
    middle = len(base) // 2
    probe = base[middle : middle + _PROBE]
    # In a repetitive text the first match may be far from the true one.
    if (at := text.find(probe, max(0, middle - _PROBE))) < 0 and (at := text.find(probe)) < 0:
        return 0, 0, 0
    before, after = _common_length(text, at, base, middle, -1), _common_length(text, at, base, middle, 1)
    return at - before, middle - before, before + after


def _common_length(one: str, one_at: int, other: str, other_at: int, direction: int) -> int:
    """How far two texts agree from a place in each, forwards (1) or backwards (-1)."""
    length = 0
    most = min(len(one) - one_at, len(other) - other_at) if direction > 0 else min(one_at, other_at)
    while length < most:
        trial = (length + most + 1) // 2
        low, high = (length, trial) if direction > 0 else (-trial, -length)
        if one.startswith(other[other_at + low : other_at + high], one_at + low):
            length = trial
        else:
            most = trial - 1
    return length
