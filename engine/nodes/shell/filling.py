"""Writes values into a Shell command node's command, and leaves its secrets out."""

import re
import shlex

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow import quoting
from engine.flow.expressions.bound import BoundTemplate
from engine.flow.expressions.program import ValueText
from engine.flow.typed_command import MarkedCommand, marked
from engine.flow.values import to_text
from engine.nodes.secrets import CallSecrets
from engine.nodes.steps.evaluated_text import may_run_a_value, words_in

MAX_COMMAND_BYTES = 100_000
"""With its quoting. Linux takes no longer argument than 128 KiB, and Hermes adds a script of its own."""
_MARK = re.compile(r"\{\{v\d+\}\}")
_SYNTAX = re.compile(r"[/;\n&\\|#]")


class FilledCommand(Struct, frozen=True):
    text: str
    variables: dict[str, str]
    """The values that hold a secret, by the name that stands for each in the text."""
    may_run_a_value: bool


def filled_command(template: BoundTemplate, secrets: CallSecrets) -> FilledCommand:
    pieces = template.pieces(secrets.read)
    command = marked([None if isinstance(piece, ValueText) else piece for piece in pieces])
    places = quoting.shell_places(command.text, command.spans)
    found = _values_in(pieces)
    plain_secrets = {secrets.read(name) for name in template.template.reads.secrets}
    public = _without_secrets(template, found) if plain_secrets else set(map(str, found))
    values: list[quoting.ShellValue] = []
    variables: dict[str, str] = {}
    for value, span, place in zip(found, command.spans, places, strict=True):
        if value not in public:
            secrets.add(value)
            variables[name := f"CLEW_SECRET_{len(variables) + 1}"] = str(value)
            values.append(quoting.ShellVariable(name))
        elif isinstance(value.value, list) and quoting.stands_alone(command.text, span, place):
            values.append([to_text(item) for item in value.value])
        else:
            values.append(str(value))
    text = quoting.fill_shell(command.text, command.spans, values)
    if len(shlex.quote(shlex.quote(text)).encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise InvalidInput(f"Quoted, the command is over {MAX_COMMAND_BYTES:,} bytes. Wire a long value to its stdin.")
    outside = ["" if value in plain_secrets else str(value) for value in found]
    return FilledCommand(text, variables, runs_a_value(command, outside))


def runs_a_value(command: MarkedCommand, values: list[str]) -> bool:
    """Whether the command may hand one of these values to a program as code. A blank one is no danger."""
    places = quoting.shell_places(command.text, command.spans)
    marks = [command.text[start:end] for start, end in command.spans]
    given = {mark: (value, len(place.outer_quotes)) for mark, value, place in zip(marks, values, places, strict=True)}
    return _runs_one(command.text, {mark: facts for mark, facts in given.items() if facts[0]}, 0)


def _runs_one(text: str, given: dict[str, tuple[str, int]], depth: int) -> bool:
    """`given` has each mark's value, and inside how many `sh -c` scripts it stands. Each script is judged by itself."""
    if not given:
        return False
    own = {mark: value for mark, (value, its_depth) in given.items() if its_depth == depth}
    stored = _MARK.sub(lambda mark: mark[0] if mark[0] in own else "x", text)
    # Of a value, it only matters whether it has a character that is syntax to sed.
    filled = _MARK.sub(lambda mark: "_/" if _SYNTAX.search(own[mark[0]]) else "_", stored)
    if may_run_a_value(stored, filled, "shell"):
        return True
    deeper = given.keys() - own.keys()
    for word in words_in(text) if deeper else ():
        if _runs_one(word, {mark: given[mark] for mark in _MARK.findall(word) if mark in deeper}, depth + 1):
            return True
    return False


def _values_in(pieces: list[str]) -> list[ValueText]:
    return [piece for piece in pieces if isinstance(piece, ValueText)]


def _without_secrets(template: BoundTemplate, values: list[ValueText]) -> set[str]:
    """Those that come out the same with other secrets, and so are not made from one."""
    try:
        return set(map(str, values)) & set(map(str, _values_in(template.pieces(lambda name: "\N{BULLET}"))))
    except InvalidInput:
        return set()
