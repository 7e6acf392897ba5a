"""Answers a flow's calls with the results that the agent got, and keeps count of which it made."""

import os
import posixpath
import re
import shlex
from contextlib import suppress
from itertools import product
from typing import Any

from msgspec import Struct

from engine.bridge.results import structured
from engine.errors import InvalidInput
from engine.home.crons.output_text import SILENT
from engine.learning.agent_runs import AgentRun
from engine.learning.call_parts import parts_of, similar_call, without_prose
from engine.learning.call_purpose import simple_commands
from engine.learning.calls import call_key, may_have_effect, only_makes_folders, same_call
from engine.learning.transcript import ChatCall
from engine.nodes.files.paths import with_drive

MODEL_TEXT = "CLEW_MODEL_TEXT"
"""Stands for a text that a model writes. It is one word to a shell."""
FLOWS_FOLDER = "the flow's own folder"
"""Where a Shell command node starts that names no folder."""
_WRITTEN = re.compile(f"{MODEL_TEXT}|{re.escape(SILENT)}")
_SHELL_PIECE = re.compile(r"""'[^']*'|\\.|"((?:[^"\\]|\\.)*)"|(\$[\w({]|[`*]|(?<!\S)~)""", re.DOTALL)
_USUAL_SEARCH_LIMIT = 5
_WORK_WHERE_THEY_START = ("git", "make", "npm", "ls", "du", "find", "pwd", "tar", "rm", "cp", "mv", "cat")


class FlowCall(Struct, frozen=True):
    """A call that the flow made."""

    node_id: str
    call: ChatCall
    folder: str
    recorded: int | None
    """The place of the agent's call that answered it."""
    is_as_typed: bool
    """Whether its options are that call's too."""


class RecordedCalls:
    """One run's calls. Each answers at most one of the flow's."""

    def __init__(self, run: AgentRun) -> None:
        self._run = run
        self._folders = _starting_folders(run)
        self._unused = dict(enumerate(run.calls))
        self.made: list[FlowCall] = []
        self.written_by_model: list[str] = []
        """What the agent had in the arguments where the flow has a model's text."""
        self.reworded: list[tuple[str, str]] = []
        """Prose among the arguments that differs: the flow's, and the agent's."""

    def answer(self, node_id: str, tool: str, arguments: dict[str, Any], folder: str = "") -> ChatCall:
        """The agent's call that is the same. Raises if it made none."""
        call = ChatCall(tool, arguments)
        # A try that failed comes last, since the agent went on with the one that worked.
        for outcome, is_alike in product(("done", "failed"), (self._is_same, self._is_same_work)):
            for place, recorded in self._unused.items():
                if recorded.outcome == outcome and not recorded.inexact and is_alike(*self._pair(call, folder, place)):
                    ours, theirs, their_folder = self._pair(call, folder, place)
                    if _expansions(ours) == _expansions(theirs) and _same_folder(call, folder, recorded, their_folder):
                        self._note_texts(ours, theirs, their_folder)
                        is_as_typed = _same_frame(ours, theirs, their_folder) or is_alike == self._is_same
                        self.made.append(FlowCall(node_id, call, folder, place, is_as_typed))
                        return self._unused.pop(place)
        self.made.append(FlowCall(node_id, call, folder, None, is_as_typed=False))
        if only_makes_folders(call):
            return ChatCall(tool, arguments, outcome="done", told={"output": "", "exit_code": 0})
        raise InvalidInput("The agent did not make this call.")

    def _pair(self, call: ChatCall, folder: str, place: int) -> tuple[ChatCall, ChatCall, str]:
        their_folder = self._folders[place]
        return _plain(call, folder), _plain(self._unused[place], their_folder), their_folder

    @staticmethod
    def _is_same(ours: ChatCall, theirs: ChatCall, folder: str) -> bool:
        return same_call(ours.tool, ours.args, theirs, folder) or bool(_model_texts(ours, theirs, folder))

    @staticmethod
    def _is_same_work(ours: ChatCall, theirs: ChatCall, folder: str) -> bool:
        """An agent varies a command's options, and the words that it writes down."""
        return ours.tool == theirs.tool and similar_call(ours.tool, ours.args, theirs, folder)

    def _note_texts(self, ours: ChatCall, theirs: ChatCall, folder: str) -> None:
        if written := _model_texts(ours, theirs, folder):
            self.written_by_model += written
            return
        for mine, other in zip(parts_of(ours).proses, parts_of(theirs).proses, strict=False):
            if _WRITTEN.search(mine.text):
                self.written_by_model.append(other.text)
            elif mine.text != other.text:
                self.reworded.append((mine.text, other.text))


def _same_frame(ours: ChatCall, theirs: ChatCall, folder: str) -> bool:
    return same_call(ours.tool, without_prose(ours).args, without_prose(theirs), folder)


def result_of(call: ChatCall) -> Any:
    return structured(call.told)


def folder_after(command: str, folder: str) -> str:
    """Where a command that starts in this folder ends."""
    for words in simple_commands(command):
        if len(words) == 2 and words[0] == "cd":
            folder = _path_from(folder, words[1])
    return folder


def _path_from(folder: str, path: str) -> str:
    whole = os.path.join(with_drive(folder), os.path.expanduser(with_drive(path)))  # noqa: PTH111, PTH118
    return posixpath.normpath(whole.replace(os.sep, "/"))


def _starting_folders(run: AgentRun) -> list[str]:
    """Hermes' terminal stays in the folder that a command leaves it in."""
    folders, folder = [], run.folder
    for call in run.calls:
        folders.append(folder)
        if call.tool == "terminal" and call.outcome == "done" and not call.args.get("workdir"):
            folder = folder_after(str(call.args.get("command", "")), folder)
    return folders


def _same_folder(call: ChatCall, folder: str, recorded: ChatCall, their_folder: str) -> bool:
    """Whether two commands work in one folder, where that may matter."""

    def place_of(one: ChatCall, start: str) -> str:
        return folder_after(str(one.args.get("command", "")), str(one.args.get("workdir") or start))

    if not call.tool == recorded.tool == "terminal":
        return True
    ours, theirs = place_of(call, folder), place_of(recorded, their_folder)
    commands, their_commands = (
        list(filter(None, simple_commands(str(one.args.get("command", ""))))) for one in (call, recorded)
    )
    if not their_folder and not recorded.args.get("workdir") and not os.path.isabs(theirs):  # noqa: PTH117
        # Hermes kept no folder. It was not the flow's own, though.
        return not ours.startswith(FLOWS_FOLDER) or not (theirs or any(map(_needs_its_folder, commands)))
    is_same = _path_from("", ours) == _path_from("", theirs)
    matters = any(map(_depends_on_folder, commands)) and any(map(_depends_on_folder, their_commands))
    return is_same or not (recorded.args.get("workdir") or matters)


def _needs_its_folder(words: list[str]) -> bool:
    is_rooted = any(word.startswith(("/", "~", "$")) for word in words)
    return not is_rooted and (words[0] in ("git", "make", "npm") or any(word.startswith("./") for word in words))


def _depends_on_folder(words: list[str]) -> bool:
    """It errs towards yes."""
    names = [word for word in words if not word.startswith("-") and "://" not in word]
    if any(re.fullmatch(r"\.|[\w.*-]+(?:/\S*|\.[a-z]{1,4})", word) for word in names):
        return True
    return words[0] in _WORK_WHERE_THEY_START and not any(word.startswith(("/", "~")) for word in names)


def _expansions(call: ChatCall) -> list[str]:
    """The signs that a shell would expand. Quoting is no mere spelling where it changes these."""
    command = str(call.args.get("command", "")).partition("<<")[0] if call.tool == "terminal" else ""
    signs: list[str] = []
    for in_double_quotes, bare in _SHELL_PIECE.findall(command):
        signs += re.findall(r"(?<!\\)(?:\$[\w({]|`)", in_double_quotes) if in_double_quotes else filter(None, [bare])
    return signs


def _plain(call: ChatCall, folder: str) -> ChatCall:
    """Without what `_same_folder` compares or what is the tool's default, and with a file's whole path."""
    tool, arguments = call.tool, dict(call.args)
    if tool == "terminal":
        folder = str(arguments.pop("workdir", "") or folder)
        if printed := _file_printed_by(str(arguments.get("command", ""))):
            tool, arguments = "read_file", {"path": printed}
    if tool == "web_search" and arguments.get("limit") == _USUAL_SEARCH_LIMIT:
        del arguments["limit"]
    if tool in ("read_file", "write_file") and isinstance(path := arguments.get("path"), str):
        whole = _path_from(folder, path)
        arguments["path"] = os.path.realpath(whole) if os.path.isabs(whole) else whole  # noqa: PTH117
    return ChatCall(tool, arguments)


def _file_printed_by(command: str) -> str:
    """The path, for a command that is only `cat PATH`."""
    with suppress(ValueError):
        match shlex.split(command.removesuffix(" 2>&1")):
            case ["cat", path] if not re.search(r"^-|[*?$`;|&<>]", path):
                return path
    return ""


def _model_texts(call: ChatCall, recorded: ChatCall, folder: str) -> list[str]:
    """What the agent wrote where the flow has a model's text, if all else is the same.

    Only prose that is stored or sent counts. A command, a path or a query of the model's choice is not proven.
    """
    ours, theirs = call_key(call.tool, call.args, folder), call_key(recorded.tool, recorded.args, folder)
    if len(ours) != len(theirs) or not may_have_effect(recorded):
        return []
    written: list[str] = []
    for mine, other in zip(ours, theirs, strict=True):
        if mine != other:
            found = re.fullmatch("(.+)".join(map(re.escape, _WRITTEN.split(mine))), other, re.DOTALL)
            if not found or mine.startswith(("path=", "code=")) or not all(" " in text for text in found.groups()):
                return []
            written += found.groups()
    return written
