"""What a call is for: to change something, or to find something out."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from engine.learning.transcript import ChatCall

Purpose = Literal["acts", "asks", "views", "unknown", "none"]
"""`views` shows a file or a folder as it is. `none` is for a call such as `cd` or `date`.

The words below only relax or sharpen a check. A program that none of them describes is `unknown`, and is checked too.
"""

_ACTS = re.compile(
    r"build|make|ninja|compile|gcc|install|update|upgrade|pull|push|clone|commit|merge|download|wget|upload|r?sync|scp"
    r"|deploy|publish|(?:re)?start|reload|stop|create|add|write|save|send|post|set|patch|edit|manage|generate|render"
    r"|convert|ffmpeg|tar|g?(?:un)?zip|backup|migrate|ci|apt-get|delete|remove|clean|prune|click|type|press|scroll|navigate"
)
ACTS_SILENTLY = re.compile(r"mkdir|mktemp|cp|mv|rm|rmdir|unlink|ln|touch|tee|chmod|chown|kill")
_ASKS = re.compile(
    r"[ezr]?grep|rg|[gm]?awk|sed|jq|diff|cmp|comm|\[+|wc|stat|d[fu]|ps|pgrep|free|sort|cut|curl|\w+sum|which"
    r"|is|has|status|check|verify|validate|log|show|list|get|count|query|select|search|read|extract|analyze|look"
)
_VIEWS = re.compile(r"cat|head|tail|file|ls|ll|dir|tree|find|fd")
_NO_PURPOSE = re.compile(r"cd|pushd|popd|pwd|date|sleep|true|false|:|echo|printf|export|set|source|\.|exit|for|fi|done")
_PREFIX = re.compile(r"sudo|env|time|nohup|xargs|if|then|else|elif|do|while|until|[!{}]|\w+=.*|-.*", re.DOTALL)
_OPTION_THAT_WRITES = {
    "curl": re.compile(r"-[a-zA-Z]*[oOdFT]|--(?:output|remote-name|data.*|json|form)|(?:-X)?(?:POST|PUT|PATCH|DELETE)"),
    "sed": re.compile(r"-i.*|--in-place.*"),
    "find": re.compile(r"-delete|-exec"),
}
PYTHON_ACTS = re.compile(r"\b(?:write\w*|dump|to_csv|save\w*|shutil|unlink|remove|rename|subprocess|terminal|post)\b")
_DISCARDED = re.compile(r"\d>&\d|2>>? ?\S+|&?> ?/dev/null")
_REDIRECTED_TO = re.compile(r"""(?:>|\btee(?: -a)? | -o )\s*["']?([\w./~-]+)""")


def purpose_of(call: ChatCall) -> Purpose:
    if call.tool == "terminal":
        return _of_command(str(call.args.get("command", "")))
    if call.tool == "execute_code":
        return "unknown" if PYTHON_ACTS.search(str(call.args.get("code", ""))) else "asks"
    if call.tool == "read_file" or (call.tool == "search_files" and call.args.get("target") == "files"):
        return "views"
    if call.obstacle or call.tool in ("skill_view", "skills_list"):
        return "none"
    return _of_words([call.tool.rpartition("__")[2]])


def files_written_by(call: ChatCall) -> set[str]:
    """The names of the files that a call writes, without folders."""
    paths = _REDIRECTED_TO.findall(_DISCARDED.sub(" ", str(call.args.get("command", ""))))
    if call.tool in ("write_file", "patch"):
        paths.append(str(call.args.get("path", "")))
    return {PurePosixPath(path).name for path in paths} - {""}


def files_viewed_by(call: ChatCall) -> set[str]:
    """The names of the files that a call reads, without folders."""
    paths = [str(call.args.get("path", ""))]
    for words in simple_commands(str(call.args.get("command", ""))):
        if words and _VIEWS.fullmatch(words[0]):
            paths += [word for word in words[1:] if not word.startswith("-") and not word.isdigit()]
    return {PurePosixPath(path).name for path in paths} - {""}


def _of_command(command: str) -> Purpose:
    commands = [words for words in simple_commands(command) if words]
    found = set(map(_of_simple_command, commands))
    if "acts" in found:
        return "unknown" if "asks" in found and "|" not in command.replace("||", "") else "acts"
    ranked: tuple[Purpose, ...] = ("unknown", "asks", "views")
    is_silent_act = any(">" in words or ACTS_SILENTLY.fullmatch(words[0]) for words in commands)
    if is_silent_act and found <= {"none", "views"}:
        return "acts"
    if is_silent_act and "asks" in found and any(">" in words for words in commands):
        return "unknown"
    return next((purpose for purpose in ranked if purpose in found), "none" if commands else "unknown")


def _of_simple_command(words: list[str]) -> Purpose:
    program = PurePosixPath(words[0]).name or words[0]
    if program in _OPTION_THAT_WRITES and any(map(_OPTION_THAT_WRITES[program].fullmatch, words[1:])):
        return "acts"
    if program in ("echo", "printf") and any(re.search(r"\$[{\w?]", word) for word in words):
        return "unknown"
    if _NO_PURPOSE.fullmatch(program) or ACTS_SILENTLY.fullmatch(program):
        return "none"
    if _VIEWS.fullmatch(program):
        return "views"
    if program == "test":
        return "asks"
    subcommands = [word for word in words[1:] if re.fullmatch(r"[a-z][\w-]*(?:\.(?:py|sh|js))?", word)]
    return _of_words([program, *subcommands[:2]])


def _of_words(names: list[str]) -> Purpose:
    """The first name with a known verb decides. In `check_backup`, asking wins."""
    for name in names:
        words = [name] if _ACTS.fullmatch(name) else re.split(r"[-_.]", name.lower())
        if any(map(_ASKS.fullmatch, words)):
            return "asks"
        if any(map(_ACTS.fullmatch, words)):
            return "acts"
    return "unknown"


def simple_commands(command: str) -> Iterator[list[str]]:
    """Each starts with its program. A here-document is left out, and so is all after a quote that never closes."""
    script = _DISCARDED.sub(" ", re.sub(r"(?s)(<<[^\n]*)\n.*", r"\1", command.replace("\\\n", " ")))
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for token in lexer:
            if token and not token.strip(";&|()\n"):
                yield words
                words = []
            elif words or not _PREFIX.fullmatch(token):
                words.append(">" if token == ">>" else token)
    except ValueError:
        words = ["?"]
    yield words
