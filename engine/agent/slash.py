"""The /flow command of a Hermes chat."""

import re
from collections.abc import Callable

from engine.api import Api, agent_host, flows, runs
from engine.errors import ClewError, InvalidInput

_USAGE = "/flow · /flow run <name or id> [--fresh] · /flow open [name or id] · /flow status <run>"
_LISTED = 30
# Hermes gives some commands 30 s, and starting its tools takes several.
_WAIT_S = 15
_RESULT_CHARACTERS = 3000


def slash(api: Api, words: str, show: Callable[[str], str]) -> str:
    """`show` brings up the window, on a flow's id or on none, and says what it did."""
    verb, rest = [*words.strip().split(maxsplit=1), "", ""][:2]
    # Phones turn two hyphens into a dash.
    rest, fresh = re.subn(r"(?:^|\s)(?:--|[—–])fresh(?!\S)", "", rest)
    name = rest.strip()
    if len(name) > 1 and name[0] in "\"'“" and name[-1] in "\"'”":
        name = name[1:-1]
    try:
        match verb.lower():
            case "" | "list":
                return _listing(api, name)
            case "run" if name:
                header = runs.start_detached(api, runs.RunRequest(name, fresh=bool(fresh)))
                return _outcome(api, runs.wait(api, header.id, _WAIT_S).id)
            case "status" if name:
                return _outcome(api, name)
            case "open":
                return show(flows.get(api, name).id if name else "")
        raise InvalidInput(f"Use: {_USAGE}")
    except ClewError as error:
        return _quoted(api, str(error))


def _listing(api: Api, query: str) -> str:
    entries = flows.search(api, query)
    lines = [entry.problem or f"{entry.name}  ({entry.id})" for entry in entries[:_LISTED]]
    if len(entries) > _LISTED:
        lines.append(f"… and {len(entries) - _LISTED} more. Narrow it down with /flow list <words>.")
    listing = _quoted(api, "\n".join(lines)) if lines else "No flows. Ask me to build one."
    return f"{listing}\n{_USAGE}"


def _outcome(api: Api, run_id: str) -> str:
    message = agent_host.run_message(api, run_id, _RESULT_CHARACTERS)
    follow = f" See how it ends with /flow status {run_id}" if message.status == "running" else ""
    text = message.text
    if message.pinned:
        text = f"{text}\n\nPinned in Clew, and so not run: {', '.join(message.pinned[:10])}".strip()
    lines = [f"Run {run_id}: {message.status}.{follow}", _quoted(api, text) if text else ""]
    return "\n".join(filter(None, [*lines, *message.attachments]))


def _quoted(api: Api, text: str) -> str:
    """The gateway attaches any file whose path stands in a reply, except in a code block."""
    return "```\n" + re.sub("`{3,}", "``", agent_host.defuse(api, text)) + "\n```"
