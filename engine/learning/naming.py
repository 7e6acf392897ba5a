"""Gives a step a title for its card, and a short name for expressions."""

import keyword
import re
from collections.abc import Collection
from typing import Any

from engine.flow.values import to_text
from engine.learning.transcript import ChatCall
from engine.storage.redact import redact

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\ue000")
_TAKEN = ("item", "index", "value", "after", "cwd", "stdin", "list", "text", "message", "loop", "now", "today", "none")
_ALSO_TAKEN = (
    "true",
    "false",
    "null",
    "range",
    "dict",
    "min",
    "max",
    "compare",
    "prompt",
    "query",
    "path",
    "self",
    "int",
    "float",
)
_LONGEST_TITLE = 40
_MAIN_ARGUMENTS = ("command", "path", "urls", "query")
_VERBS = {
    **dict.fromkeys(("cat", "read_file"), "Read"),
    **dict.fromkeys(("curl", "wget", "web_extract"), "Fetch"),
    **dict.fromkeys(("ls", "find", "search_files"), "List"),
    **{
        "write_file": "Write",
        "patch": "Edit",
        "cp": "Copy to",
        "mv": "Move to",
        "rm": "Remove",
        "mkdir": "Make folder",
    },
    **{"tar": "Archive", "rsync": "Sync to", "grep": "Search", "echo": "Write to", "printf": "Write to", "wc": "Count"},
}
_WHOLE_TITLES = {
    "df": "Disk space",
    "free": "Memory",
    "uptime": "Uptime",
    "date": "Date",
    "execute_code": "Python code",
}


def title_and_name(tool: str, arguments: dict[str, Any], taken: Collection[str]) -> tuple[str, str]:
    title, noun = _described(tool, arguments)
    base = "_".join(re.findall(r"[a-z][a-z0-9]*", noun.lower())[:3]) or "result"
    base = f"{base}_result" if base in (*_TAKEN, *_ALSO_TAKEN) or keyword.iskeyword(base) else base
    name = next(name for name in (base, *(f"{base}_{n}" for n in range(2, len(taken) + 3))) if name not in taken)
    title = " ".join(title.split())
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1]}…", name


def _described(tool: str, arguments: dict[str, Any]) -> tuple[str, str]:
    main = next((arguments[key] for key in _MAIN_ARGUMENTS if arguments.get(key)), "")
    text = redact(_TAG.sub("…", str(main[0] if isinstance(main, list) else main)))
    if tool == "web_search":
        return f"Search for {text}", "hits"
    if tool != "terminal":
        program, words = tool, [text]
    else:
        command = re.sub(r"^(?:(?:cd|mkdir) [^;&|]+&&\s*)+|^sudo ", "", text)
        program, *words = [word.strip("'\"") for word in re.split(r"[|;&\n]", command)[0].split()] or ["command"]
    if program in _WHOLE_TITLES:
        return _WHOLE_TITLES[program], _WHOLE_TITLES[program]
    operands = [word for word in words if word and not word.startswith("-")]
    paths = [word for word in operands if re.search(r"[./]", word)] or operands
    paths = [word for word in paths if "://" in word] or paths
    subject = (
        (paths[0 if program in ("tar", "curl") else -1] if paths else "")
        .partition("?")[0]
        .rstrip("/")
        .rpartition("/")[2]
    )
    if program in _VERBS:
        sends = program == "curl" and any(word.startswith(("-d", "--data", "--json", "POST")) for word in words)
        return (
            f"{'Post to' if sends else _VERBS[program]} {subject if subject.strip('….') else 'it'}",
            subject.partition(".")[0].strip("…*") or program,
        )
    if tool != "terminal":
        plain = tool.rpartition("__")[2].replace("_", " ")
        return plain.capitalize(), plain
    if re.fullmatch(r"python[\d.]*|bash|sh|node", program) and operands and re.search(r"\.\w+$", operands[0]):
        program, operands = operands[0], []
    verb = [word for word in words if re.fullmatch(r"[a-z][a-z-]+", word)][:1] if operands else []
    shown = [program.rpartition("/")[2], *verb]
    return f"Run {' '.join(shown)}", " ".join(word.partition(".")[0] for word in shown)


def call_in_words(call: ChatCall) -> str:
    """For a refusal. Secrets are masked."""
    main = next((call.args[key] for key in (*_MAIN_ARGUMENTS, "code") if call.args.get(key)), call.args)
    main = f"{main} {call.args.get('new_string', '')}" if call.tool == "patch" else main
    text = " ".join(redact(to_text(main)).split())
    shown = text if len(text) <= 2 * _LONGEST_TITLE else f"{text[:_LONGEST_TITLE]}…{text[-_LONGEST_TITLE:]}"
    return f"`{shown}`" if call.tool == "terminal" else f"`{call.tool} {shown}`"
