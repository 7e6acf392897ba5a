"""Masks a run's data: its steps for a screen, and its record for a program that reads its results."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate, chain
from typing import Any

from msgspec.structs import replace

from engine.flow.model import Flow, Node
from engine.flow.secret_inputs import with_titled_secrets_masked
from engine.records.header import RunSetup
from engine.records.steps import ENGINE_FACTS, INSIDE, facts_without
from engine.records.view import RunUpdate
from engine.storage.redact import names_secret, redact, redact_value, secret_spans, value_without_secrets
from engine.storage.secret_settings import kind_of_name

# `redact_value` masks an object's other fields by what these two say.
_NAMING_FIELDS = ("name", "title")
_CONTAINERS = (dict, list, tuple)


class BulkMasker:
    """Gives what `redact_value` gives, for many JSON values at once.

    It searches all their texts in one pass, and a value that many of them share only once. Most hold no secret.
    """

    def __init__(self, values: Iterable[Any]) -> None:
        texts, names = _texts_in(values)
        self._suspects = _touched_by_secrets([*texts, *names]) | {name for name in names if names_secret(name.strip())}
        self._copies: dict[int, Any] = {}
        self._redact = cache(redact)

    @property
    def finds_nothing(self) -> bool:
        return not self._suspects

    def masked(self, value: Any) -> Any:
        """One of the values, or a part of one. What was one object before is one object after."""
        if not self._suspects:
            return value
        if isinstance(value, str):
            return self._redact(value) if value in self._suspects else value
        if not isinstance(value, dict | list | tuple):
            return redact_value(value) if str(value) in self._suspects else value
        if id(value) not in self._copies:
            self._copies[id(value)] = self._copy(value)
        return self._copies[id(value)]

    def _copy(self, value: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> Any:
        if not isinstance(value, dict):
            return [self.masked(item) for item in value]
        if self._suspects.isdisjoint(_names_of(value)):
            return {key: self.masked(item) for key, item in value.items()}
        return redact_value(value)


def without_engine_facts(update: RunUpdate) -> RunUpdate:
    steps = [
        replace(step, facts=facts_without(step.facts, ENGINE_FACTS) or None) if step.facts else step
        for step in update.steps
    ]
    return replace(update, steps=steps)


def update_for_program(update: RunUpdate, setup: RunSetup) -> RunUpdate:
    """As `masked_update`, but the outputs are masked as in `record_for_program`."""
    on_screen = masked_update(update, setup)
    typed = {key for key, node in _nodes_of(setup) if _is_typed_password(node.type, node.title)}
    steps = [
        shown if step.node in typed else replace(shown, outputs=value_without_secrets(step.outputs))
        for step, shown in zip(update.steps, on_screen.steps, strict=True)
    ]
    return replace(on_screen, steps=steps)


def masked_update(update: RunUpdate, setup: RunSetup) -> RunUpdate:
    """For a screen or an agent. `setup` is that of the update's attempt. Ids stay, so that a RunView can fold it."""
    steps = update.steps
    titled = {key: node.title for key, node in _nodes_of(setup) if node.title and names_secret(node.title.strip())}
    masker = BulkMasker([*(step.outputs for step in steps), *(step.facts for step in steps if step.facts)])
    if not masker.finds_nothing:
        steps = [replace(step, outputs=masker.masked(step.outputs), facts=masker.masked(step.facts)) for step in steps]
    if titled:
        steps = [
            replace(step, outputs=redact_value({"title": titled[step.node], "outputs": step.outputs})["outputs"])
            if step.node in titled
            else step
            for step in steps
        ]
    return RunUpdate(redact_value(update.header), update.setup and _masked_setup(update.setup), steps, update.batch)


def record_for_program(record: dict[str, Any]) -> dict[str, Any]:
    """Outputs lose only known secrets and unmistakable keys. Errors, notes and the rest are masked as on a screen."""
    masked = redact_value({name: part for name, part in record.items() if name not in ("nodes", "outputs")})
    if "outputs" in record:
        is_secret = _is_typed_password(record.get("type", ""), record.get("title", ""))
        masked["outputs"] = redact_value(record)["outputs"] if is_secret else value_without_secrets(record["outputs"])
    if "nodes" in record:
        masked["nodes"] = {node_id: record_for_program(node) for node_id, node in record["nodes"].items()}
    return masked


def _masked_setup(setup: RunSetup) -> RunSetup:
    inner = {key: _masked_setup(part) for key, part in setup.inner.items()}
    # The flow has the inputs filled in, and there a node's title says which is a secret.
    return replace(setup, flow=_masked_flow(setup.flow), options=replace(setup.options, inputs={}), inner=inner)


def _masked_flow(flow: Flow) -> Flow:
    flow = with_titled_secrets_masked(flow)
    of_nodes = [part for node in flow.nodes.values() for part in (node.title, node.params, node.extra)]
    masker = BulkMasker([flow.name, flow.description, flow.extra, *of_nodes])
    if masker.finds_nothing:
        return flow
    mask = masker.masked
    nodes = {
        key: replace(node, title=mask(node.title), params=mask(node.params), extra=mask(node.extra))
        for key, node in flow.nodes.items()
    }
    return replace(flow, name=mask(flow.name), description=mask(flow.description), extra=mask(flow.extra), nodes=nodes)


def _is_typed_password(node_type: str, title: str) -> bool:
    """What was typed into an input titled Password is no result."""
    return node_type == "input.text" and kind_of_name(title) == "secret"


def _nodes_of(setup: RunSetup, prefix: str = "") -> Iterator[tuple[str, Node]]:
    """Each node, also of sub-flows, with its id in the journal."""
    for key, node in setup.flow.nodes.items():
        yield prefix + key, node
    for key, inner in setup.inner.items():
        yield from _nodes_of(inner, prefix + key + INSIDE)


def _names_of(entry: dict[Any, Any]) -> list[str]:
    return [*map(str, entry), *(entry[field] for field in _NAMING_FIELDS if isinstance(entry.get(field), str))]


def _texts_in(values: Iterable[Any]) -> tuple[set[str], set[str]]:
    """All their texts and long numbers, and all that may name a value: keys, and naming fields.

    It takes one level of nesting at a time, which lets sets and `chain` do the looping.
    """
    texts: set[str] = set()
    names: set[Any] = set()
    seen: set[int] = set()
    level = list(values)
    while level:
        texts.update([value for value in level if type(value) is str])
        others = [value for value in level if type(value) is not str]
        texts.update([str(value) for value in others if type(value) is int and 99_999 < value < 10**100])
        unseen = {key: value for value in others if type(value) in _CONTAINERS and (key := id(value)) not in seen}
        seen.update(unseen)
        objects = [value for value in unseen.values() if type(value) is dict]
        lists = [value for value in unseen.values() if type(value) is not dict]
        keys = set(chain.from_iterable(objects))
        for field in keys.intersection(_NAMING_FIELDS):
            names.update([name for entry in objects if type(name := entry.get(field)) is str])
        names |= keys
        level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
    return texts, set(map(str, names))


def _touched_by_secrets(texts: list[str]) -> set[str]:
    spans = secret_spans("\n".join(texts))
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0)) if spans else []
    return {text for start, end in spans for text in texts[bisect_right(starts, start) - 1 : bisect_right(starts, end)]}
