"""Packs the steps of one attempt so that each large value is stored once, and unpacks them again."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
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
_REMEMBERED_BYTES = 16 * MIB
_OUTPUTS, _FACTS = 5, 6
"""Their places in a stored step."""

SharedValueLinks = list[tuple[str | int, int]]
"""Keys or indexes whose value was left out, each with the number of the shared value that belongs there."""


class SharedValue(Struct, frozen=True, omit_defaults=True):
    """A large value, stored once and referred to by its number."""

    number: int
    value: Any = None
    links: SharedValueLinks = []
    pieces: tuple[str, int, int, int, str] | None = None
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

    def number(self, key: Hashable, text: str | None = None) -> int | None:
        """`text` is what the value must be equal to, where the key does not settle that."""
        if not (found := self.recent.get(key)):
            if not (found := self._older.get(key)):
                return None
            self.add(key, *found)
        number, value, _ = found
        return number if text is None or text == value else None

    def holds_any(self, values: Iterable[Any]) -> bool:
        ids = list(map(id, values))
        return not (self.recent.keys().isdisjoint(ids) and self._older.keys().isdisjoint(ids))

    def add(self, key: Hashable, number: int, value: Any, size: int) -> None:
        self._largest = max(self._largest, size)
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
        self.forget()

    def forget(self) -> None:
        """Later batches then refer to nothing before this point."""
        self._known = _Remembered()
        self._texts: dict[str, tuple[int, str]] = {}
        """The latest long text of the nodes that gave one lately, and its number."""
        self._text_characters = 0

    def pack(self, number: int, steps: list[Step]) -> Batch:
        self._new, packed, links = [], steps.copy(), []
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
        return Batch(number, packed, self._new, links)

    def _without_large(self, whole: Any, node_id: str) -> tuple[Any, SharedValueLinks]:
        parts = whole.items() if isinstance(whole, dict) else enumerate(whole)
        links = [(key, number) for key, part in parts if (number := self._share(part, node_id))]
        if not links:
            return whole, links
        rest = whole.copy()
        for key, _ in links:
            rest[key] = None
        # JSON has only text for keys.
        return rest, [(str(key), number) for key, number in links] if isinstance(whole, dict) else links

    def _share(self, value: Any, node_id: str) -> int | None:
        """The number of a large value, or None for a small one."""
        kind = type(value)
        if kind is str:
            return self._share_text(value, node_id) if len(value) >= LARGE else None
        if kind is not list and kind is not dict:
            return None
        if number := self._known.number(id(value)):
            return number
        # A long list is stored as it is, unless it holds shared values: encoding those again may take all memory.
        if len(value) <= _FEW_PARTS or self._known.holds_any(value.values() if kind is dict else value):
            rest, links = self._without_large(value, node_id)
        else:
            rest, links = value, []
        data = msgspec.json.encode(rest)
        if len(data) < LARGE and not links:
            return None
        digest = hashlib.sha256(data).digest(), *links
        if not (number := self._known.number(digest)):
            number = self._store(value=msgspec.Raw(data), links=links)
            self._known.add(digest, number, None, LARGE)
        self._known.add(id(value), number, value, len(data) + LARGE)
        return number

    def _share_text(self, text: str, node_id: str) -> int:
        if not (number := self._known.number(id(text))):
            # Hashing all of each text would take longer than making it did.
            sample = (len(text), text[:_PROBE], text[-_PROBE:], text[:: len(text) // _PROBE])
            if not (number := self._known.number(sample, text)):
                pieces = self._pieces(text, node_id)
                number = self._store(pieces=pieces) if pieces else self._store(value=text)
                self.saved_characters += len(text) - len(pieces[0]) - len(pieces[-1]) if pieces else 0
                self._known.add(sample, number, text, LARGE)
            self._known.add(id(text), number, text, len(text))
        _, replaced = self._texts.pop(node_id, (0, ""))
        self._texts[node_id] = (number, text)
        self._text_characters += len(text) - len(replaced)
        while self._text_characters > _REMEMBERED_BYTES + 4 * len(text):
            _, oldest = self._texts.pop(next(iter(self._texts)))
            self._text_characters -= len(oldest)
        return number

    def _pieces(self, text: str, node_id: str) -> tuple[str, int, int, int, str] | None:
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

    def _store(self, **fields: Any) -> int:
        self._count += 1
        self._new.append(SharedValue(self._count, **fields))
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
