"""The /flow command of a Hermes chat."""

import re
from collections.abc import Callable

from engine.api import Api, agent_host, flows, runs
from engine.errors import ClewError, InvalidInput

_USAGE = (
    "/flow · /flow run <name or id> [--fresh] · /flow open [name or id] · /flow status <run>"
    " · /flow approve <code> · /flow reject <code> [reason]"
)
_LISTED = 30
# Hermes gives some commands 30 s, and starting its tools takes several.
_WAIT_S = 15
_RESULT_CHARACTERS = 3000


def slash(api: Api, words: str, show: Callable[[str], str], chat: str = "") -> str:
    """`show` brings up the window, on a flow's id or on none, and says what it did. `chat` is `platform:id`."""
    verb, rest = [*words.strip().split(maxsplit=1), "", ""][:2]
    if verb.lower() in ("approve", "reject") and rest:
        return _answer(api, verb.lower() == "approve", rest, chat)
    # Whoever may chat with the agent gets the agent's limits.
    api = api.as_agent()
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


def _answer(api: Api, approved: bool, words: str, chat: str) -> str:
    from engine.api.runs.chat_answers import answer_with_code

    code, reason = [*words.split(maxsplit=1), ""][:2]
    if approved and reason:
        return "Nothing was approved: only the code may follow `/flow approve`. To change the value, answer in Clew."
    try:
        run = answer_with_code(api, code, approved, reason, chat)
    except ClewError as error:
        return _quoted(api, str(error))
    return f"{'Approved' if approved else 'Rejected'}. Run {run.id} goes on."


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
