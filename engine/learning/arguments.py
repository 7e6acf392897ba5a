"""Learns the arguments of one step from the calls that it stands for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.program import ValueText
from engine.flow.quoting import ShellValue, fill_shell
from engine.flow.tool_code import fill_code, outline_of
from engine.flow.tools import CODE_ARGUMENTS
from engine.flow.typed_command import marked
from engine.flow.values import to_text
from engine.learning.call_parts import PROSE, ArgumentPath, Prose, parts_of, similar_call, with_leaves
from engine.learning.calls import SETTINGS, call_key
from engine.learning.examples import Example
from engine.learning.prompt_cues import PromptCues
from engine.learning.prose import learn_prose, spans_days
from engine.learning.templates import AS_WORDS, LearnedText, TemplateLearner
from engine.learning.terms import DATE
from engine.learning.transcript import ChatCall
from engine.nodes.shell.filling import runs_a_value
from engine.nodes.steps.evaluated_text import may_run_a_value

_MOST_DRAFTS = 20
_PAGING = ("limit", "offset", "context", "char_limit")


class LearnedArguments(Struct, frozen=True):
    tool: str
    frame: dict[str, Any]
    """The arguments as templates, with PROSE where words go."""
    texts: list[LearnedText]
    """The templates of the frame."""
    proses: list[LearnedText | None]
    """For each PROSE in order: its template, or None if a model must write it."""
    written: list[list[Prose]]
    """By call, the words that the agent put there."""

    @property
    def all_texts(self) -> list[LearnedText]:
        return [*self.texts, *filter(None, self.proses)]

    def with_proses(self, templates: Sequence[str]) -> dict[str, Any]:
        left = list(templates)

        def filled(path: ArgumentPath, value: Any) -> Any:
            if not isinstance(value, str):
                return value
            first, *rest = value.split(PROSE)
            # Inside a raw block, a value would stay text.
            for part in rest:
                is_raw = first.count("{% raw %}") > first.count("{% endraw %}")
                first += ("{% endraw %}{}{% raw %}" if is_raw else "{}").replace("{}", left.pop(0)) + part
            return first

        arguments: dict[str, Any] = with_leaves(self.frame, filled)
        return arguments


def learn_arguments(
    examples: Sequence[Example], calls: Sequence[ChatCall], cues: PromptCues, known: str
) -> LearnedArguments | None:
    """None if the calls differ in a way that no result and no clock explains."""
    parts = [parts_of(call) for call in calls]
    if len({len(each.proses) for each in parts}) > 1:
        return None
    forms = [_form_of(call, tuple(each.frame)) for call, each in zip(calls, parts, strict=True)]
    # A wording that also enters a folder or makes one serves the later steps of every run.
    counts = Counter(forms)
    usual_form = max(counts, key=lambda form: (form[0], counts[form]))
    usual = [number for number, form in enumerate(forms) if form == usual_form]
    model, frames = calls[usual[0]], [parts[number].frame for number in usual]
    drafts = {
        path: list(
            _drafts([examples[n] for n in usual], [frame[path] for frame in frames], model.tool, path, cues, known)
        )
        for path, value in frames[0].items()
        if isinstance(value, str) or (type(value) is int and path[-1] not in _PAGING)
    }
    for choice in islice(product(*drafts.values()), _MOST_DRAFTS):
        chosen = dict(zip(drafts, choice, strict=True))
        templates = {
            path: text.template for path, text in chosen.items() if text.values or isinstance(frames[0][path], str)
        }
        frame = with_leaves(model.args, templates.get)
        if all(_gives(model.tool, frame, example, call) for example, call in zip(examples, calls, strict=True)):
            written = [each.proses for each in parts]
            proses = [
                learn_prose(
                    examples,
                    [each[n].raw for each in written],
                    cues,
                    known,
                    "json prose" if prose.is_in_json else "prose",
                )
                for n, prose in enumerate(written[0])
            ]
            timeouts = [n for call in calls if call.tool == model.tool and type(n := call.args.get("timeout")) is int]
            frame = {key: value for key, value in frame.items() if key not in SETTINGS}
            return LearnedArguments(
                model.tool, frame | ({"timeout": max(timeouts)} if timeouts else {}), list(choice), proses, written
            )
    return None


def filled_arguments(tool: str, templates: dict[str, Any], example: Example) -> dict[str, Any] | None:
    """As a Tool step would fill them. None if it could not, or if it might run a value as code."""

    def filled(path: ArgumentPath, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (pieces := example.pieces_of(value)) is None:
            raise InvalidInput("A value is missing.")
        if path == ("command",) and AS_WORDS in value:
            return _with_listed_words(value, example)
        language = CODE_ARGUMENTS.get((tool, str(path[0])), "")
        text, outline = fill_code(pieces, language), outline_of(pieces)
        if language and outline != text and may_run_a_value(outline, text, language):
            raise InvalidInput("A value might be run.")
        return text

    try:
        arguments: dict[str, Any] = with_leaves(templates, filled)
    except InvalidInput:
        return None
    return arguments


def _with_listed_words(template: str, example: Example) -> str:
    """As a Shell command node would fill it, which alone can write a list as several words."""
    pieces = example.pieces_of(template.replace(AS_WORDS, "}}")) or []
    command = marked([None if isinstance(piece, ValueText) else piece for piece in pieces])
    found = [piece for piece in pieces if isinstance(piece, ValueText)]
    if runs_a_value(command, ["x"] * len(found)):
        raise InvalidInput("A value might be run.")
    words: list[ShellValue] = [
        list(map(to_text, each.value)) if isinstance(each.value, list) else str(each) for each in found
    ]
    return fill_shell(command.text, command.spans, words)


def _form_of(call: ChatCall, paths: tuple[ArgumentPath, ...]) -> tuple[Any, ...]:
    """Equal for calls that one template may give word for word."""
    options = [word for word in call_key(call.tool, call.args)[1:] if word.startswith("-") and not word[-1].isdigit()]
    prepares = bool(re.match(r"cd |mkdir -p ", str(call.args.get("command", ""))))
    return prepares, call.tool, frozenset(paths), tuple(options) if call.tool == "terminal" else ()


def _drafts(
    examples: list[Example], values: list[Any], tool: str, path: ArgumentPath, cues: PromptCues, known: str
) -> Iterator[LearnedText]:
    kind = "command" if (tool, path[0]) in CODE_ARGUMENTS else "address"
    learner = TemplateLearner(examples, list(map(to_text, values)), kind, cues, known)  # type: ignore[arg-type]
    for draft in learner.drafts():
        dates = [found for found in DATE.findall(draft.typed) if found not in known]
        if not dates or spans_days(examples, 3):
            yield draft


def _gives(tool: str, frame: dict[str, Any], example: Example, call: ChatCall) -> bool:
    filled = filled_arguments(tool, with_leaves(frame, lambda path, value: _with_words(value)), example)
    recorded = ChatCall(
        call.tool, with_leaves(call.args, lambda path, value: str(value) if _is_text_at(filled, path) else value)
    )
    return filled is not None and similar_call(tool, filled, recorded, example.run.folder)


def _with_words(value: Any) -> Any:
    return value.replace(PROSE, "some words") if isinstance(value, str) else value


def _is_text_at(arguments: Any, path: ArgumentPath) -> bool:
    """Hermes reads a number from text where a tool asks for one."""
    try:
        for step in path:
            arguments = arguments[step]
    except (LookupError, TypeError):
        return False
    return isinstance(arguments, str)
