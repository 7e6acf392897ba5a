"""What a Run flow node with `until` decides between two rounds."""

import re
from collections.abc import Iterable

from engine.flow.values import coerce
from engine.nodes.definition import Values
from engine.run.tasks import OPEN, OWN_VALUE, Task

_ALWAYS_GIVEN = ("round", "outputs")


def names_for_until(ports: Iterable[str]) -> set[str]:
    return {*_ALWAYS_GIVEN, *map(_as_name, ports)}


def first_inputs(repeat: Task, inputs: Values) -> Values:
    return dict.fromkeys(repeat.fed_back.values(), OWN_VALUE) | inputs | {OPEN: True}


def next_inputs(repeat: Task, inputs: Values, outputs: Values) -> Values:
    """An output feeds the input of the same name."""
    fed = {name: outputs[output] for output, name in repeat.fed_back.items() if output in outputs}
    return inputs | {name: coerce(value, repeat.vertex.inputs[name].type) for name, value in fed.items()}


def is_last_round(repeat: Task, inputs: Values, outputs: Values, number: int) -> bool:
    """An output whose branch was not taken is null."""
    given = {name: value for name, value in inputs.items() if value is not OWN_VALUE}
    outputs = dict.fromkeys(repeat.vertex.outputs) | outputs
    names = {_as_name(port): value for port, value in (given | outputs).items()}
    return bool(repeat.params_for({"round": number, "outputs": outputs} | given | names)["until"]())


def _as_name(port: str) -> str:
    return re.sub(r"\W", "_", port)
