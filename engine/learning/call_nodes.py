"""Chooses the node for a planned call: a plain one where that does exactly the same, and else a Tool step."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from engine.flow.interface import TOOL_STEP
from engine.learning.agent_runs import NotLearnable
from engine.learning.alignment import gives_whole_result
from engine.learning.calls import may_have_effect, programs_of
from engine.learning.naming import call_in_words
from engine.learning.plan import PlannedCall
from engine.learning.templates import AS_WORDS

SHELL = "shell.command"
_STEP_TIMEOUT_S, _LONGEST_TIMEOUT_S = 600, 3600


class CallNode(Struct, frozen=True):
    type: str
    params: dict[str, Any]
    port: str
    """The output that later nodes read."""
    content: str = ""
    """The template for its `value` input, if it has one."""


def node_for(call: PlannedCall, folder: str, is_plain_path: Callable[[str], bool], shares_shell: bool) -> CallNode:
    """`shares_shell` says that some step of the flow leaves a folder or a variable for later ones."""
    arguments = call.arguments
    path = str(arguments.get("path", ""))
    if call.tool == "web_search" and arguments.keys() <= {"query", "limit"}:
        return CallNode("preset.web_search", arguments, "results")
    if call.tool == "read_file" and arguments.keys() == {"path"} and is_plain_path(path) and _is_text(path):
        return CallNode("file.read", {"path": path, "format": "text"}, "value")
    if call.tool == "write_file" and arguments.keys() == {"path", "content"} and is_plain_path(path) and _is_text(path):
        return CallNode("file.write", {"path": path, "format": "text"}, "path", arguments["content"])
    if _fits_shell(call) and not shares_shell and is_plain_path(f"{folder}/"):
        # The agent read both streams as one.
        command = arguments["command"].replace(AS_WORDS, "}}") + (
            " 2>&1" if may_have_effect(call.past[0]) or call.exit_codes else ""
        )
        timeout_s = min(max(arguments.get("timeout", 0), _STEP_TIMEOUT_S), _LONGEST_TIMEOUT_S)
        allowed = {"allow_exit_codes": list(map(str, call.exit_codes))} if call.exit_codes else {}
        return CallNode(SHELL, {"command": command, "folder": folder, "timeout_s": timeout_s} | allowed, "text")
    if AS_WORDS in str(arguments.get("command")):
        raise NotLearnable(f"{call_in_words(call.past[0])} takes a list of words, which only a plain command can.")
    params = {"tool": call.tool, "arguments": arguments} | ({"cwd": folder} if folder else {})
    params |= {"checkpoint": "not_error"} if call.exit_codes else {}
    return CallNode(TOOL_STEP, params, "result" if gives_whole_result(call.past[0]) else "text")


def _is_text(path: str) -> bool:
    return not re.search(r"(?i)\.(?:pdf|docx?|xlsx?|ipynb)$", path)


def _fits_shell(call: PlannedCall) -> bool:
    """In a pipeline, an error on the way shows only in the stream that a Shell command keeps apart."""
    if call.tool != "terminal" or not call.arguments.keys() <= {"command", "timeout"}:
        return False
    return all(
        len(programs_of(each)) == 1 and not re.search(r"[<>&|;#\n`]|\$\(", each.args["command"]) for each in call.past
    )
