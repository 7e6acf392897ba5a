"""The start of a large value, and of each value in a run, at a cost that does not grow with their size."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice
from typing import Any

from msgspec.structs import replace

from engine.flow.values import media_of
from engine.records.header import RunSetup
from engine.records.steps import ItemPath, Step, facts_without
from engine.records.view import RunUpdate
from engine.storage.redact import start_with_whole_secrets

TextMask = Callable[[str], str]

_SECRET_MARGIN = 1500
_LONGEST_TEXT = 2000
_CHARACTERS_PER_VALUE = 50
_MOST_KEYS = 100
_ITEMS_ON_CARD = 8
_VALUES_ON_CARD = 400
_STEPS_WITH_VALUES = 8
_LONG_FACTS = ("prompt", "system", "transcript", "printed", "stderr")


def text_start(text: str, length: int, mask: TextMask) -> str:
    """A long text is masked before it is cut, so that no half of a secret is left. A short one is not masked."""
    if len(text) <= length:
        return text
    return f"{mask(start_with_whole_secrets(text, length + _SECRET_MARGIN))[:length]}…"


class Abridger:
    """Keeps the shape of values, and about `most_values` of their parts. Every object keeps its fields."""

    def __init__(self, mask: TextMask, most_values: int, most_items: int) -> None:
        self._mask, self._left, self._most_items = mask, most_values, most_items
        self.has_cut = False

    def start_of(self, value: Any) -> Any:
        self._left -= 1
        if isinstance(value, str):
            length = _LONGEST_TEXT if self._left > 0 else _CHARACTERS_PER_VALUE
            self._left -= min(length, len(value)) // _CHARACTERS_PER_VALUE
            self.has_cut |= len(value) > length
            return text_start(value, length, self._mask)
        if isinstance(value, list):
            kept: Any = []
            while len(kept) < min(len(value), self._most_items) and (self._left > 0 or not kept):
                kept.append(self.start_of(value[len(kept)]))
        elif isinstance(value, dict) and not media_of(value):
            # Far past the limit, as in a deep tree of objects, fields go too.
            most = _MOST_KEYS if self._left > -10 * _MOST_KEYS else 0
            kept = {key: self.start_of(item) for key, item in islice(value.items(), most)}
        else:
            return value
        self.has_cut |= len(kept) < len(value)
        return kept


def abridged_update(update: RunUpdate, mask: TextMask) -> RunUpdate:
    """What cards need. Each node's first steps keep the start of their outputs, and the others only their ports."""
    counts: Counter[str] = Counter()
    begun: dict[str, set[ItemPath]] = defaultdict(set)
    ports_only: dict[tuple[str, ...], dict[str, None]] = {}

    def abridged(step: Step) -> Step:
        if step.facts and not step.facts.keys().isdisjoint(_LONG_FACTS):
            step = replace(step, facts=facts_without(step.facts, _LONG_FACTS))
        if step.status == "running" and len(begun[step.node]) < _STEPS_WITH_VALUES:
            begun[step.node].add(step.item)
        if not step.outputs:
            return step
        counts[step.node] += 1
        if min(counts[step.node], sum(step.item)) <= _STEPS_WITH_VALUES or step.item in begun[step.node]:
            outputs = {port: _on_card(value, mask) for port, value in step.outputs.items()}
        else:
            outputs = ports_only.get(ports := tuple(step.outputs)) or ports_only.setdefault(ports, dict.fromkeys(ports))
        lengths = {port: len(value) for port, value in step.outputs.items() if type(value) is list}
        facts = (step.facts or {}) | {"lengths": lengths} if lengths else step.facts
        return Step(step.node, step.item, step.status, step.started, step.ended, outputs, facts)

    setup = update.setup and _abridged_setup(update.setup, mask)
    return replace(update, setup=setup, steps=list(map(abridged, update.steps)))


def _on_card(value: Any, mask: TextMask) -> Any:
    if isinstance(value, list):
        return [Abridger(mask, _VALUES_ON_CARD // 4, _ITEMS_ON_CARD).start_of(one) for one in value[:_ITEMS_ON_CARD]]
    return Abridger(mask, _VALUES_ON_CARD, _ITEMS_ON_CARD).start_of(value)


def _abridged_setup(setup: RunSetup, mask: TextMask) -> RunSetup:
    """A run's inputs, a trigger's payload and pins are values too."""
    nodes = dict(setup.flow.nodes)
    for key, node in setup.flow.nodes.items():
        if node.type.startswith(("input.", "trigger.")) and "value" in node.params:
            node = nodes[key] = replace(node, params=node.params | {"value": _on_card(node.params["value"], mask)})
        if node.extra and node.pin:
            nodes[key] = replace(node, extra=node.extra | {"pin": _on_card(node.pin, mask)})
    inner = {key: _abridged_setup(part, mask) for key, part in setup.inner.items()}
    return replace(setup, flow=replace(setup.flow, nodes=nodes), options=replace(setup.options, inputs={}), inner=inner)
