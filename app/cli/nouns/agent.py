"""List the agent tools, and serve Hermes' plugin, cron jobs and webhook routes."""

import argparse
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from app.cli.commands import Console, Options, verbs_of
from engine.agent import table
from engine.agent.tool import Caller
from engine.api import profiles
from engine.errors import InvalidInput, explain
from engine.storage.files import MIB, parse_json

_MAX_REQUEST_BYTES = 32 * MIB


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for verb in (tools, call, slash, work):
        add(verb)
    add(job, "link")
    add(hook, "link").add_argument("--here", action="store_true", help="run it in this process, and wait")


def tools(options: Options, console: Console) -> None:
    """List the tools that agents get."""
    schemas = [tool.schema() for tool in table.tools().values()]
    rows = ([schema["name"], ", ".join(schema["parameters"]["properties"])] for schema in schemas)
    console.result(schemas, lambda: console.table(("Tool", "Arguments"), rows, ""))


def call(options: Options, console: Console) -> None:
    """Answer the tool call on stdin: {"tool", "arguments"}."""
    request = _request()
    caller = Caller(console.workspace, str(request.get("chat") or ""))
    _write(msgspec.json.encode(table.call_tool(caller, str(request.get("tool")), request.get("arguments") or {})))


def slash(options: Options, console: Console) -> None:
    """Answer the /flow command on stdin: {"words"}."""
    from engine.agent.slash import slash as answer

    text = answer(console.workspace, str(_request().get("words") or ""), lambda flow_id: _show(console, flow_id))
    _write(msgspec.json.encode({"text": text}))


def work(options: Options, console: Console) -> None:
    """Carry out the run that an agent asked for on stdin, and print its id as it begins."""
    from engine.triggers import detached

    answered = False

    def answer(document: dict[str, Any]) -> None:
        nonlocal answered
        if not answered:
            answered = True
            # The run goes on if whoever asked has gone.
            with suppress(OSError):
                _write(msgspec.json.encode(document))

    try:
        order = msgspec.convert(_request(), detached.RunRequest)
        detached.work(console.workspace, order, lambda run_id: answer({"id": run_id}))
    except Exception as error:
        answer(table.failure(error))


def job(options: Options, console: Console) -> int:
    """Run a flow for a cron job, and print what Hermes is to deliver."""
    from engine.triggers.schedules import run_job
    from engine.triggers.scripts import parse_link

    if script := os.environ.pop("CLEW_ENDS_WITH", ""):
        from engine.storage.processes import end_with

        end_with(int(script))
    return _for_hermes(console, lambda: run_job(console.workspace, parse_link(options.link)))


def hook(options: Options, console: Console) -> None:
    """Run a flow for a webhook route, with the payload on stdin. It prints nothing, so no agent turn follows."""
    from engine.triggers.detached import spawn
    from engine.triggers.routes import run_route
    from engine.triggers.scripts import parse_link

    link, payload = parse_link(options.link), _read()
    if options.here:
        run_route(console.workspace, link, payload)
    else:
        # Hermes ends a route's script after 30 s, and the sender waits for it.
        spawn(console.workspace, ["agent", "hook", options.link, "--here"], payload.encode())


def _for_hermes(console: Console, run: Callable[[], tuple[bool, str]]) -> int:
    """Hermes delivers a failure too, so nothing but defused text may be printed."""
    from engine.run.delivery import defused, job_failure

    try:
        succeeded, message = run()
    except Exception as error:
        succeeded, message = False, defused(explain(error))
    text = message if succeeded else job_failure(message, console.home)
    _write(text.encode(), sys.stdout if succeeded else sys.stderr)
    return 0 if succeeded else 1


def _show(console: Console, flow_id: str) -> str:
    from app.shell.single_instance import raise_window
    from engine.triggers.detached import spawn

    if raise_window(profiles.current(console.api), flow_id):
        return "Clew's window shows it." if flow_id else "Clew's window is in front."
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return f"Clew is not open, and Hermes has no display to open it on. Run `{f'clew {flow_id}'.strip()}` there."
    spawn(console.workspace, ["open", *([flow_id] if flow_id else [])])
    return "Opening Clew."


def _read() -> str:
    data = sys.stdin.buffer.read(_MAX_REQUEST_BYTES + 1)
    if len(data) > _MAX_REQUEST_BYTES:
        raise InvalidInput(f"The request is over {_MAX_REQUEST_BYTES // MIB} MiB.")
    return data.decode("utf-8-sig", "replace")


def _request() -> dict[str, Any]:
    request = parse_json(_read(), "The request")
    if not isinstance(request, dict):
        raise InvalidInput("The request must be a JSON object.")
    return request


def _write(data: bytes, stream: Any = None) -> None:
    buffer = (stream or sys.stdout).buffer
    buffer.write(data + b"\n")
    buffer.flush()
