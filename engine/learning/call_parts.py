"""Takes a call's arguments apart into what it works on, and the words that it writes down or sends."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from engine.learning.argument_texts import argument_texts
from engine.learning.calls import SETTINGS, call_key, may_have_effect, only_makes_folders, programs_of
from engine.learning.terms import is_number, stems_in, terms_in
from engine.learning.transcript import ChatCall

PROSE = "\ue000"
"""Stands where words were taken out."""
ArgumentPath = tuple[str | int, ...]
_QUOTED = re.compile(
    r"""<<-?\s*['"]?(?P<mark>\w+)['"]?[^\n]*\n(?P<document>.*?)\n(?P=mark)$|'(?P<single>(?>(?:[^']|'\\''|'"'"')*))'"""
    r'''|"(?P<double>(?>(?:[^"\\]|\\.)*))"''',
    re.DOTALL | re.MULTILINE,
)
_TAKES_WORDS = re.compile(
    r"(?:(?:\b(?:echo|printf|notify-send|logger|say|wall)\b[^;&|>]*)"
    r"|\s(?:-\w*m|-d|-s|-t|-b|--(?:message|data[\w-]*|json|body|title|subject|text))[ =]|<<<\s*)$"
)
_JSON_STRING = re.compile(r'(?<=:)\s*"((?:[^"\\]|\\.)* (?:[^"\\]|\\.)*)"')
_DECIDING_OPTION = re.compile(r"--(?:dry-run|delete\w*|hard|amend|check)")
_MKDIR_FIRST = re.compile(r"^mkdir -p [^;&|]+&& *")


class Prose(Struct, frozen=True):
    """Words among a call's arguments."""

    raw: str
    """As they stand there, with their escapes."""
    text: str
    is_in_json: bool = False


class CallParts(Struct, frozen=True):
    frame: dict[ArgumentPath, Any]
    """Each text and number of the arguments, with PROSE in place of words."""
    proses: list[Prose]


def parts_of(call: ChatCall) -> CallParts:
    frame: dict[ArgumentPath, Any] = {}
    proses: list[Prose] = []
    writes = may_have_effect(call)
    for path, value in _leaves((), call.args):
        key = next(step for step in reversed(path) if isinstance(step, str))
        if key in SETTINGS:
            continue
        if writes and isinstance(value, str) and key == "command":
            value = _without_words(value, proses)
        elif writes and isinstance(value, str) and (key == "content" or re.search(r"\s|[^\0-\u3000]", value)):
            texts = argument_texts({"path": call.args.get("path", ""), key: value})
            if texts and texts[-1].is_prose:
                proses.append(Prose(value, value))
                value = PROSE
        frame[path] = value
    return CallParts(frame, proses)


def with_leaves(arguments: Any, change: Callable[[ArgumentPath, Any], Any], path: ArgumentPath = ()) -> Any:
    if isinstance(arguments, dict):
        return {key: with_leaves(value, change, (*path, key)) for key, value in arguments.items()}
    if isinstance(arguments, list):
        return [with_leaves(value, change, (*path, index)) for index, value in enumerate(arguments)]
    return change(path, arguments)


def without_prose(call: ChatCall) -> ChatCall:
    frame = parts_of(call).frame
    return ChatCall(call.tool, with_leaves(call.args, frame.get))


def similar_call(tool: str, arguments: dict[str, Any], recorded: ChatCall, folder: str = "") -> bool:
    """Whether the two do the same work on the same things. The words that they write or send are not compared."""
    one, other = without_prose(ChatCall(tool, arguments)), without_prose(recorded)
    if call_key(one.tool, one.args, folder) == call_key(other.tool, other.args, folder):
        return True
    if may_have_effect(one) or may_have_effect(other):
        if one.tool != "terminal" or other.tool != "terminal":
            return False
        return _without_options(one, folder) == _without_options(other, folder)
    if one.tool == other.tool and "query" in one.args and "query" in other.args:
        return _asks_the_same(str(one.args["query"]), str(other.args["query"]))
    if one.tool == other.tool == "terminal" and programs_of(one) == programs_of(other):
        mine, theirs = _without_options(one, folder), _without_options(other, folder)
        return [word.casefold() for word in mine] == [word.casefold() for word in theirs]
    subjects = subjects_of(one, folder)
    is_whole = one.tool == other.tool != "terminal" or (shows_whole(one) and shows_whole(other))
    return is_whole and bool(subjects) and subjects == subjects_of(other, folder)


def shows_whole(call: ChatCall) -> bool:
    """Whether it shows a file or a page as it is."""
    return call.tool == "read_file" or programs_of(call) in (("cat",), ("curl",), ("wget",))


def subjects_of(call: ChatCall, folder: str) -> set[str]:
    """The paths and addresses that it names."""
    words = call_key(call.tool, call.args, folder)[1:]
    if call.tool != "terminal":
        return {word.partition("=")[2] for word in words if re.match(r"(?:path|urls?|pattern|name|id)=", word)}
    return {word for word in words[1:] if re.search(r"\w[./]\w|^/\w", word) and not word.startswith("-")}


def _without_options(call: ChatCall, folder: str) -> list[str]:
    command = str(call.args.get("command", ""))
    command = command if only_makes_folders(call) else _MKDIR_FIRST.sub("", command)
    words = call_key(call.tool, call.args | {"command": command}, folder)[1:]
    if words[:1] == ("cd",) and words[2:4] == ("&&", "git") and "&&" not in words[4:]:
        words = ("git", words[1], *words[4:])
    kept = []
    for before, word in zip(("", *words), words, strict=False):
        is_option = word.startswith("-") and not _DECIDING_OPTION.fullmatch(word) and not re.search(r"[=\d]", word)
        is_patience = word.isdigit() and before in ("-m", "--max-time", "--connect-timeout", "--retry")
        if not is_option and not is_patience and word not in (".", "/"):
            kept.append(word.rstrip("/") if "rsync" not in words else word)
    return kept


def _asks_the_same(one: str, other: str) -> bool:
    mine, theirs = (stems_in(query) - {"lates", "today", "recen", "new", "curre"} for query in (one, other))
    same_numbers = set(filter(is_number, terms_in(one))) == set(filter(is_number, terms_in(other)))
    return same_numbers and len(mine & theirs) >= 0.6 * len(mine | theirs)


def _leaves(path: ArgumentPath, value: Any) -> Iterator[tuple[ArgumentPath, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves((*path, key), item)
    else:
        yield path, value


def _without_words(command: str, proses: list[Prose]) -> str:
    def taken_out(found: re.Match[str]) -> str:
        kind = next(kind for kind in ("document", "single", "double") if found[kind] is not None)
        raw, before = found[kind], command[: found.start()].rpartition("\n")[2]
        expands = kind != "single" and not re.match(r"<<-?\s*['\"]", found[0]) and re.search(r"(?<!\\)[$`]", raw)
        takes_words = (
            re.search(r"\b(?:cat|tee|mail|sendmail)\b", before) if kind == "document" else _TAKES_WORDS.search(before)
        )
        if expands or not takes_words or not re.search(r"\s", raw) or raw.startswith(("#!", "%")):
            return found[0]
        if kind == "single" and raw.startswith("{"):
            kept = _JSON_STRING.sub(lambda string: _json_without_words(string, proses), raw)
        else:
            text = re.sub(r'\\([$`"\\])', r"\1", raw) if kind == "double" else re.sub(r"""'\\''|'"'"'""", "'", raw)
            proses.append(Prose(raw, text))
            kept = PROSE
        return found[0][: found.start(kind) - found.start()] + kept + found[0][found.end(kind) - found.start() :]

    return _QUOTED.sub(taken_out, command)


def _json_without_words(string: re.Match[str], proses: list[Prose]) -> str:
    text = string[1]
    with suppress(ValueError):
        text = json.loads(f'"{text}"')
    proses.append(Prose(string[1], text, is_in_json=True))
    return string[0].replace(string[1], PROSE, 1)
