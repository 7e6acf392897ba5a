"""List the agent tools, and serve Hermes' plugin, cron jobs and webhook routes."""

import argparse
import os
import sys
from contextlib import suppress
from typing import Any

import msgspec

from app.cli.commands import Console, Options, verbs_of
from engine.api import agent_host, profiles
from engine.api.own_files import MIB, parse_json
from engine.errors import InvalidInput

_MAX_REQUEST_BYTES = 32 * MIB
_WAIT_S = 3600


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for verb in (tools, call, slash, work):
        add(verb)
    add(job, "link")
    add(hook, "link").add_argument("--here", action="store_true", help="run it in this process, and wait")


def tools(options: Options, console: Console) -> None:
    """List the tools that agents get."""
    from engine.agent import table

    schemas = [tool.schema() for tool in table.tools().values()]
    rows = ([schema["name"], ", ".join(schema["parameters"]["properties"])] for schema in schemas)
    console.result(schemas, lambda: console.table(("Tool", "Arguments"), rows, ""))


def call(options: Options, console: Console) -> None:
    """Answer the tool call on stdin: {"tool", "arguments"}."""
    from engine.agent import table
    from engine.agent.result_text import result_text

    request = _request()
    api = console.api.as_agent(str(request.get("chat") or ""))
    result = table.call_tool(api, str(request.get("tool")), request.get("arguments") or {})
    _write(result_text(result).encode())


def slash(options: Options, console: Console) -> None:
    """Answer the /flow command on stdin: {"words", "chat"}."""
    from engine.agent.slash import slash as answer

    request = _request()
    words, chat = (str(request.get(key) or "") for key in ("words", "chat"))
    text = answer(console.api, words, lambda flow_id: _show(console, flow_id), chat)
    _write(msgspec.json.encode({"text": text}))


def work(options: Options, console: Console) -> None:
    """Carry out the run that an agent asked for on stdin, and print its id as it begins."""
    from engine.api import runs

    try:
        request = msgspec.convert(_request(), runs.RunRequest)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"That is no request for a run: {error}.") from None
    reply = runs.carry_out(console.api, request)
    # The run goes on if whoever asked has gone.
    with suppress(OSError):
        _write(reply.encode())
    while going_on := runs.going_on_here(console.api):
        runs.wait(console.api, going_on[0].id, _WAIT_S)


def job(options: Options, console: Console) -> int:
    """Run a flow for a cron job, and print what Hermes is to deliver."""
    from engine.api import triggered_runs

    if script := os.environ.pop("CLEW_ENDS_WITH", ""):
        agent_host.end_with(console.api, int(script))
    outcome = triggered_runs.run_job(console.api, options.link)
    _write(outcome.text.encode(), sys.stdout if outcome.succeeded else sys.stderr)
    return 0 if outcome.succeeded else 1


def hook(options: Options, console: Console) -> None:
    """Run a flow for a webhook route, with the payload on stdin. It prints nothing, so no agent turn follows."""
    from engine.api import triggered_runs

    triggered_runs.run_route(console.api, options.link, _read(), options.here)


def _show(console: Console, flow_id: str) -> str:
    from app.shell.single_instance import raise_window

    if raise_window(profiles.current(console.api), flow_id):
        return "Clew's window shows it." if flow_id else "Clew's window is in front."
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return f"Clew is not open, and Hermes has no display to open it on. Run `{f'clew {flow_id}'.strip()}` there."
    agent_host.open_window(console.api, flow_id)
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
