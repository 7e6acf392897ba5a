"""Fills in a node's settings from its inputs, each time that it runs."""

from collections.abc import Callable
from typing import Any

from engine.errors import InvalidInput
from engine.flow.expressions.bound import BoundExpression, BoundTemplate, SettingTemplate
from engine.flow.expressions.scope import RunClock
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.setting import Setting
from engine.flow.spec import checked_setting

_Values = dict[str, Any]
_Compute = Callable[[Params, _Values], _Values]


class Filler:
    """For one node that has `Vertex.expressions`."""

    __slots__ = ("_clock", "_diverted", "_vertex")

    def __init__(self, vertex: Vertex, clock: RunClock) -> None:
        self._vertex = vertex
        self._clock = clock
        self._diverted = vertex.diverted_inputs if vertex.spec.inputs else ()

    def for_node(self, inputs: _Values) -> _Values:
        """The inputs as a call gets them. They also hold what it reads of the clock, which cache keys must cover."""
        inputs = self._divert(inputs)
        reads = {part for _, parsed in self._vertex.expressions if parsed for part in parsed.reads.clock}
        if not reads:
            return inputs
        now = self._clock.now()
        moment = now.isoformat() if "now" in reads else now.date().isoformat() if "today" in reads else ""
        return inputs | {"now()": f"{moment} {self._clock.zone}"}

    def params(self, inputs: _Values) -> Params:
        """The settings to run with. `inputs` may be as they arrived, or as `for_node` gave them."""
        vertex = self._vertex
        if self._diverted:
            inputs = inputs | {name: inputs[_aside(name)] for name in self._diverted if _aside(name) in inputs}
        params = vertex.params.copy()
        for setting, parsed in vertex.expressions:
            params[setting.name] = filled_value(setting, parsed, inputs, self._clock)
        for rule in vertex.spec.checks:
            if any(_is_filled(setting) and setting.name == checked_setting(rule) for setting, _ in vertex.expressions):
                rule.check(params)
        return params

    def computing(self, compute: _Compute) -> _Compute:
        """`compute`, for the settings as they are typed."""
        (setting, parsed), *others = self._vertex.expressions
        plain_text = None if parsed is None or setting.filled_by_node else parsed.plain_text
        if plain_text and not others and not self._diverted and not self._vertex.spec.checks:
            # The plain Template, which loops run most.
            name = setting.name
            return lambda params, inputs: compute({**params, name: plain_text(inputs)}, inputs)
        if self._diverted:
            return lambda params, inputs: compute(self.params(inputs), self._divert(inputs))
        return lambda params, inputs: compute(self.params(inputs), inputs)

    def _divert(self, inputs: _Values) -> _Values:
        if not self._diverted:
            return inputs
        return {_aside(name) if name in self._diverted else name: value for name, value in inputs.items()}


def filled_value(setting: Setting, parsed: SettingTemplate | None, inputs: _Values, clock: RunClock) -> Any:
    """One setting as its node gets it: a value, or its expressions bound to the inputs."""
    if parsed is None:
        return None
    if setting.syntax == "expression":
        return BoundExpression(setting.title, parsed.shape, inputs, clock)
    if setting.filled_by_node:
        return BoundTemplate(setting.title, parsed, inputs, clock)
    if parsed.plain_text:
        return parsed.plain_text(inputs)
    value = BoundTemplate(setting.title, parsed, inputs, clock).render()
    if setting.kind == "list" and isinstance(value, list):
        value = [part for item in value for part in (item if isinstance(item, list) else [item])]
    if value is None and setting.kind in ("number", "integer", "boolean", "choice"):
        raise InvalidInput(f"{setting.title}: it gives nothing (null). Give it a value with `| default(…)`.")
    return setting.read_value(value)


def _is_filled(setting: Setting) -> bool:
    return setting.syntax == "template" and not setting.filled_by_node


def _aside(name: str) -> str:
    return "{{" + name + "}}"
