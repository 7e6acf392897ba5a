"""Says whether a call may have an effect, and whether two calls are the same one in other words."""

import json
import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from engine.learning.call_purpose import ACTS_SILENTLY, PYTHON_ACTS, purpose_of, simple_commands
from engine.learning.transcript import ChatCall

CallKey = tuple[str, ...]
SETTINGS = ("timeout", "pty", "notify_on_complete", "cross_profile")
"""Arguments that change nothing of what a call does."""
_BOOKKEEPING_TOOLS = re.compile(r"todo\w*|tool_search|tool_describe|skills_list|skill_view|session_search")
_READING_TOOLS = re.compile(r"read_file|search_files|web_search|web_extract|x_search|\w+_analyze|browser_snapshot")
_GLANCES = re.compile(
    r"(?:ls|ll|dir|tree|pwd|cd|date|whoami|id|hostname|uname|which|type|command -v|echo|printf|env|printenv|true|sleep"
    r"|file|stat|test|\[|realpath|head|tail|wc|sort)(?: .*)?|\S+ (?:--version|--help|-V)",
    re.DOTALL,
)
_READS = re.compile(
    r"(?:cat|uptime|nproc|tr|uniq|nl|tac|column|basename|dirname|readlink|lsblk|lsof|ss|netstat|ping|dig|nslookup|host"
    r"|journalctl|vmstat|top|w|who|last|bc|expr|seq|sensors|nvidia-smi|openssl (?:x509|s_client)|crontab -l"
    r"|git (?:-C \S+ )?(?:status|log|diff|show|rev-parse|rev-list|shortlog|ls-files|remote -v|branch(?= --show|$))"
    r"|docker (?:compose )?(?:ps|logs|images|inspect|stats))(?: .*)?",
    re.DOTALL,
)
_SQL_WRITES = re.compile(r"(?i)\b(?:insert|update|delete|drop|create|alter|replace|vacuum)\b|\.(?:backup|import|out)")
_CODE_WRITES = re.compile(r"""open\([^)]*["'][wax]b?\+?["']|\b(?:system|mkdir|makedirs|commit|patch|put|send\w*)\(""")
_QUIET_OPTIONS = {
    "curl": re.compile(r"-[sSfL]+|--(?:silent|show-error|fail|location)"),
    "git": re.compile(r"-q|--quiet|--no-pager"),
    **dict.fromkeys(("cp", "mv", "rm", "mkdir", "rsync", "gzip"), re.compile(r"-v|--verbose")),
}
_HAS_VERBS = re.compile(r"git|gh|docker|systemctl|kubectl|npm|pip3?|apt(?:-get)?|brew|hermes|restic|rclone|borg")
_SAME_PROGRAMS = {"python": "python3", "sh": "bash"}


def may_have_effect(call: ChatCall) -> bool:
    """False only for a call that is known to read."""
    if call.tool == "terminal":
        return _command_may_act(str(call.args.get("command", "")))
    if call.tool == "execute_code":
        return _code_may_act(str(call.args.get("code", "")))
    if _BOOKKEEPING_TOOLS.fullmatch(call.tool) or _READING_TOOLS.fullmatch(call.tool):
        return False
    return purpose_of(ChatCall(call.tool, call.args)) not in ("asks", "views")


def is_looking_around(call: ChatCall) -> bool:
    """Whether it is of the kind that an agent makes to find its bearings. It may still matter to the job."""
    if call.tool != "terminal":
        finds_files = call.tool == "search_files" and call.args.get("target") == "files"
        return finds_files or bool(_BOOKKEEPING_TOOLS.fullmatch(call.tool))
    commands = _commands(str(call.args.get("command", "")))
    return not may_have_effect(call) and all(_GLANCES.fullmatch(" ".join(words)) for words in commands)


def only_makes_folders(call: ChatCall) -> bool:
    """Such a call does no harm in a run that does not need it."""
    commands = _commands(str(call.args.get("command", ""))) if call.tool == "terminal" else ()
    return bool(commands) and all(words[:2] == ("mkdir", "-p") and ">" not in words for words in commands)


def programs_of(call: ChatCall) -> tuple[str, ...]:
    """Those that a command runs, each with its verb or script where it has one. Empty for another tool."""
    commands = _commands(str(call.args.get("command", ""))) if call.tool == "terminal" else ()
    working = [words for words in commands if words[0] not in ("cd", "mkdir")] or commands
    return tuple(map(_program_in, working))


def changes_shell(call: ChatCall) -> bool:
    """Whether it leaves a working folder or a variable for the calls after it."""
    commands = _commands(str(call.args.get("command", ""))) if call.tool == "terminal" else ()
    return any(words[0] in ("cd", "pushd", "export", "source", ".") for words in commands)


def _program_in(words: tuple[str, ...]) -> str:
    program = _SAME_PROGRAMS.get(words[0], words[0])
    if program in ("python3", "bash", "node"):
        return next((PurePosixPath(word).name for word in words[1:2] if not word.startswith("-")), program)
    verbs = [word for word in words[3 if words[1:2] == ("-C",) else 1 :] if re.fullmatch(r"[a-z]+(?:-[a-z]+)?", word)]
    return f"{program} {verbs[0]}" if verbs and _HAS_VERBS.fullmatch(program) else program


def same_call(tool: str, arguments: dict[str, Any], recorded: ChatCall, folder: str = "") -> bool:
    """Whether the two differ at most in quoting, blanks, the order of flags, timeouts and the spelling of a path."""
    return call_key(tool, arguments, folder) == call_key(recorded.tool, recorded.args, folder)


def call_key(tool: str, arguments: dict[str, Any], folder: str = "") -> CallKey:
    """Equal for calls that are the same. `folder` is where they start."""
    kept = {name: value for name, value in arguments.items() if name not in SETTINGS and value not in (None, "", False)}
    if tool == "terminal":
        words = _plain_words(str(kept.pop("command", "")), folder)
        if (workdir := str(kept.pop("workdir", folder))) != folder:
            words = ("cd", _plain_path(workdir, folder), "&&", *words)
        return (tool, *words, *(f"{name}={kept[name]}" for name in sorted(kept)))
    if tool == "read_file":
        kept = {name: value for name, value in kept.items() if (name, value) != ("offset", 1)}
    return (tool, *(f"{name}={_plain_value(name, kept[name], folder)}" for name in sorted(kept)))


def _plain_value(name: str, value: Any, folder: str) -> str:
    if not isinstance(value, str):
        return json.dumps(value, sort_keys=True)
    return _plain_path(value, folder) if name == "path" else value.strip()


def _plain_path(word: str, folder: str) -> str:
    word = word.removeprefix(f"{folder.rstrip('/')}/") if folder else word
    return word.removeprefix("./") or "."


_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|<>()])+|[;&|<>()]+|\S|\n""", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)


@lru_cache(maxsize=4096)
def _plain_words(command: str, folder: str) -> tuple[str, ...]:
    head, mark, document = command.strip().partition("<<")
    words = [_QUOTED.sub(_unquoted, word) for word in _SHELL_WORD.findall(head.replace(" 2>&1", ""))]
    if words[:3] == ["cd", folder, "&&"]:
        words = words[3:]
    plain: list[str] = []
    program = ""
    for word in words:
        if not program:
            program = word = _SAME_PROGRAMS.get(word, word)
        elif word in ("&&", "||", "|", ";", "\n"):
            program = ""
        elif program in _QUIET_OPTIONS and _QUIET_OPTIONS[program].fullmatch(word):
            continue
        elif re.fullmatch(r"-[a-zA-Z]+", word) or (program == plain[-1] == "tar" and word.isalpha()):
            word = "-" + "".join(sorted(set(word) - set("-v" if program in ("tar", "rsync", "cp") else "-")))
        plain.append(_plain_path(word, folder))
    return (*plain, *((mark, document) if mark else ()))


def _unquoted(found: re.Match[str]) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", found[2]) if found[2] is not None else found[1] or found[3] or ""


@lru_cache(maxsize=4096)
def _commands(command: str) -> tuple[tuple[str, ...], ...]:
    return tuple((PurePosixPath(words[0]).name or words[0], *words[1:]) for words in simple_commands(command) if words)


@lru_cache(maxsize=4096)
def _command_may_act(command: str) -> bool:
    inner = re.findall(r"\$\(([^()]*)\)", command)
    return any(_words_may_act(words, command) for text in (command, *inner) for words in _commands(text))


def _words_may_act(words: tuple[str, ...], command: str) -> bool:
    if ">" in words or ACTS_SILENTLY.fullmatch(words[0]) or words[0] in ("export", "source", "."):
        return True
    if _GLANCES.fullmatch(text := " ".join(words)) or _READS.fullmatch(text):
        return False
    if words[0] in ("sqlite3", "psql", "mysql"):
        return bool(_SQL_WRITES.search(command)) or "select" not in command.lower()
    if words[0].startswith("python") and (words[1:2] in (("-c",), ("-",)) or "<<" in text):
        return _code_may_act(command)
    # A script's name is a poor guide to what it does.
    if any(re.search(r"\.(?:py|sh|js)$", word) for word in words[:2]):
        return True
    words = tuple(re.sub(r"(?<= -)(\w*)o /dev/null", r"\1s", text).split()) if words[0] == "curl" else words
    quoted = " ".join(word if re.fullmatch(r"[\w./=-]+", word) else "x" for word in words)
    return purpose_of(ChatCall("terminal", {"command": quoted})) not in ("asks", "views", "none")


def _code_may_act(code: str) -> bool:
    return bool(PYTHON_ACTS.search(code) or _CODE_WRITES.search(code))
