"""Clew's plugin for Hermes. It forwards each call to the installed Clew, which `clew.json` names.

`clew connect` writes this folder, and `clew disconnect` removes it.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent
# Longer than any wait that a tool offers.
_TIMEOUT_S = 1200
_ANSWER = re.compile(r"\s*(approve|reject)\b", re.IGNORECASE)
_AGENT_MARK = re.compile(r"HERMES_(SESSION_\w+|\w+_SESSION|INTERACTIVE|REAL_HOME)")


def register(ctx: Any) -> None:
    link = json.loads((_FOLDER / "clew.json").read_bytes())
    for schema in link["tools"]:
        ctx.register_tool(
            name=schema["name"], toolset="clew", schema=schema, handler=partial(_tool, link, schema["name"])
        )

    async def flow(words: str) -> str:
        request = {"words": words, "chat": _chat()}
        # The gateway calls this on its event loop.
        answer = json.loads(await asyncio.to_thread(_ask, link, "slash", request, bool(_ANSWER.match(words))))
        return str(answer.get("text") or answer.get("error"))

    hint = "[run|open|status|approve|reject] [flow or code]"
    ctx.register_command("flow", flow, description="List, run, open and answer flows", args_hint=hint)
    for skill in sorted(_FOLDER.glob("skills/*/SKILL.md")):
        ctx.register_skill(skill.parent.name, skill)
    ctx.register_cli_command("skill-layers", "Keep your own versions of skills", _take_any, partial(_layers, link))


def _chat() -> str:
    """Where the command was typed, as `platform:id`. Hermes 0.19 does not say."""
    from gateway.session_context import get_session_env

    platform, chat_id = get_session_env("HERMES_SESSION_PLATFORM"), get_session_env("HERMES_SESSION_CHAT_ID")
    return f"{platform}:{chat_id}" if platform and chat_id else ""


def _tool(link: dict[str, Any], name: str, arguments: Any, **context: Any) -> str:
    chat = context.get("session_id") or context.get("task_id") or ""
    return _ask(link, "call", {"tool": name, "arguments": arguments, "chat": chat})


def _ask(link: dict[str, Any], verb: str, request: dict[str, Any], by_user: bool = False) -> str:
    try:
        done = _clew(
            link,
            ["agent", verb, "--json"],
            by_user,
            input=json.dumps(request),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_S,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return json.dumps({"error": _unreachable(error), "code": "internal"})
    cause = done.stderr.strip().rpartition("\n")[2][:300] or f"exit status {done.returncode}"
    return done.stdout.strip() or json.dumps({"error": _unreachable(cause), "code": "internal"})


def _take_any(parser: argparse.ArgumentParser) -> None:
    # With a prefix that no argument has, options such as --help reach Clew too.
    parser.prefix_chars = "\0"
    parser._option_string_actions.clear()
    parser.add_argument("words", nargs=argparse.REMAINDER)


def _layers(link: dict[str, Any], options: argparse.Namespace) -> None:
    # Hermes ignores what a handler returns. Skill Layers always printed JSON, and scripts rely on it.
    try:
        sys.exit(_clew(link, ["layers", *options.words, "--json"]).returncode)
    except OSError as error:
        sys.exit(_unreachable(error))


def _clew(
    link: dict[str, Any], words: list[str], by_user: bool = False, **how: Any
) -> "subprocess.CompletedProcess[str]":
    """`by_user` is for what only a user can type. Hermes' own environment may have the marks of an agent's shell."""
    from hermes_constants import get_hermes_home

    command = [*link["command"], "--home", str(get_hermes_home()), *words]
    environment = {name: value for name, value in os.environ.items() if not (by_user and _AGENT_MARK.fullmatch(name))}
    return subprocess.run(command, env=link["environment"] | environment, check=False, **how)


def _unreachable(cause: object) -> str:
    return f"Clew did not answer: {cause}. If it has moved, run `clew connect` again."
