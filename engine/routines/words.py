"""Puts routines and their steps into words, so that the window and the terminal say the same."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath
from typing import Any

import msgspec

from engine.nodes.steps.answers import TEMPLATE_PIECE
from engine.nodes.steps.following import quoted
from engine.nodes.steps.result_fields import has_digit
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.storage.redact import MASK, redact, redact_value, secret_spans, start_with_whole_secrets

_MAIN_ARGUMENTS = ("command", "code", "query", "pattern", "path", "url", "prompt", "text")
_READ = 2000
_FILLERS = ("a", "an", "the", "my", "me", "of", "by", "in", "to", "for", "and", "please", "can", "could", "you")


def gist(args: dict[str, Any]) -> str:
    """What a call is about, in a line or so."""
    if key := next((key for key in _MAIN_ARGUMENTS if isinstance(args.get(key), str)), None):
        return redact(start_with_whole_secrets(args[key], _READ))[:400]
    return msgspec.json.encode(redact_value(args)).decode()[:400]


def short_folder(folder: str) -> str:
    """The folder with `~` for the user's home."""
    path, home = PurePath(folder), Path.home()
    return ("~" / path.relative_to(home)).as_posix() if path.is_relative_to(home) else folder


def name_for(title: str, taken: Collection[str]) -> str:
    """A free name from the first telling words of a chat's title."""
    plain = unicodedata.normalize("NFKD", title.partition(" · ")[0].replace(MASK, "")).encode("ascii", "ignore")
    words = [word for word in re.findall(r"[a-z0-9]+", plain.decode().lower()) if word not in _FILLERS]
    return free_name("-".join(words[:3])[:36] or "routine", taken)


def free_name(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted[:36]}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([wanted], numbered) if name not in taken)


def review_of(routine: Routine, numbers: Iterable[int]) -> str:
    """All that a person agrees to by allowing these steps. Not yet masked."""
    lines = [f"Working folder: {routine.folder or 'the default of Hermes'}"]
    lines += [f"Parameter {name} = {value}" for name, value in routine.parameters.items()]
    for number in numbers:
        step = routine.steps[number]
        lines += ["", f"Step {number}: {step.tool}"]
        lines += [f"  {key}: {msgspec.json.encode(value).decode()}" for key, value in step.args.items()]
        lines += [f"  {words}" for words in dependency_words(routine, step)]
        lines += [f"  {written} becomes {way}" for written, way in step.dates.items()]
    return "\n".join(lines)


def dependency_words(routine: Routine, step: RoutineStep) -> list[str]:
    """What a replay does about the values that this step owes to the clock and to earlier steps. Not yet masked."""
    dated = [f"Follows the clock for {quoted(written)}: {_day_of(way)}." for written, way in step.dates.items()]
    if not step.dependencies:
        return dated
    numbers = {other.id: number for number, other in enumerate(routine.steps)}
    whole = sorted({numbers[each.step] for each in step.dependencies if each.kind == "result"})
    listed = " or ".join(filter(None, [", ".join(map(str, whole[:-1])), *map(str, whole[-1:])]))
    sentences = [f"Stops if the result of step {listed} changes: the model worked from it."] if whole else []
    for each in (each for each in step.dependencies if each.kind != "result"):
        source, value = f"step {numbers[each.step]}", quoted(each.value)
        if each.kind == "name":
            others = ", or lists others like it" if each.digest and has_digit(each.value) else ""
            sentences.append(f"Stops if {source} no longer lists {value}{others}.")
        elif each.follows == "no":
            sentences.append(f"Stops if {source} no longer gives {value}.")
        else:
            sentences.append(f"Follows {source} for {value}.")
    return list(dict.fromkeys([*dated, *sentences]))


def _day_of(expression: str) -> str:
    if shift := re.search(r"days=(-?\d+)", expression):
        days = int(shift[1])
        usual = {-1: "yesterday", 1: "tomorrow"}
        return usual.get(days, f"{-days} days before the replay" if days < 0 else f"{days} days after the replay")
    for mark, words in {
        "weekday": "that week's Monday",
        "shift": "the month before",
        "-01'": "the period's first day",
    }.items():
        if mark in expression:
            return words
    return "the day of the replay"


def answer_words(routine: Routine) -> str:
    """What a replay says, with each value named in brackets. Not yet masked."""
    if routine.answer is None:
        return f"The text of step {len(routine.steps) - 1}."
    number_of = routine.step_ids.index

    def named(found: re.Match[str]) -> str:
        if found[0].startswith("{%"):
            return found[0].removeprefix("{% raw %}").removesuffix("{% endraw %}") if " raw " in found[0] else ""
        source = next((key for key in routine.step_ids if key in found[0]), None)
        other = "date" if "now()" in found[0] else found[0].strip("{} ")
        return f"[from step {number_of(source)}]" if source else f"[{other}]"

    worded = TEMPLATE_PIECE.sub(named, routine.answer.template)
    return worded or f"What step {number_of(routine.answer.step)} gives, in plain text."


def untraced_note(routine: Routine) -> str:
    if routine.is_traced or len(routine.steps) == 1:
        return ""
    return (
        "Clew can't read the chat that this came from, so it can't tell whether a step holds a value from an "
        "earlier result. Check its arguments, or do the task again and save that."
    )


def masks_hide_syntax(text: str) -> bool:
    """Whether something that looks like a secret could be a command in disguise."""
    return any(re.search(r"[\s$`;|&<>]|\\n", text[start:end]) for start, end in secret_spans(text))


def secret_note(steps: list[int]) -> str:
    """What to say about the steps that hold a secret."""
    numbers = [str(number) for number in steps]
    if not numbers:
        return ""
    which = f"Step {numbers[0]} holds" if len(numbers) == 1 else f"Steps {', '.join(numbers[:20])} hold"
    return (
        f"{which} what looks like a secret. It is stored as it is, in a private file, and masked wherever it is shown."
    )


def holds_secret(args: dict[str, Any]) -> bool:
    return bool(redact_value(args) != args)
