"""The /flow command of a Hermes chat."""

import re
from collections.abc import Callable

from engine.errors import ClewError, InvalidInput, explain
from engine.records.view import RunView
from engine.run.delivery import attachments, defused, outcome_text
from engine.triggers.detached import RunRequest, start, wait_for
from engine.workspace import Workspace

_USAGE = "/flow · /flow run <name or id> [--fresh] · /flow open [name or id] · /flow status <run>"
_LISTED = 30
# Hermes gives some commands 30 s, and starting its tools takes several.
_WAIT_S = 15
_RESULT_CHARACTERS = 3000


def slash(workspace: Workspace, words: str, show: Callable[[str], str]) -> str:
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
                return _listing(workspace, name)
            case "run" if name:
                run_id = start(workspace, RunRequest(name, fresh=bool(fresh)))
                return _outcome(workspace, wait_for(workspace, run_id, _WAIT_S))
            case "status" if name:
                return _outcome(workspace, wait_for(workspace, name, 0))
            case "open":
                return show(workspace.library.find(name).id if name else "")
        raise InvalidInput(f"Use: {_USAGE}")
    except (ClewError, OSError) as error:
        return _quoted(explain(error))


def _listing(workspace: Workspace, query: str) -> str:
    entries = workspace.library.entries(query)
    lines = [entry.problem or f"{entry.name}  ({entry.id})" for entry in entries[:_LISTED]]
    if len(entries) > _LISTED:
        lines.append(f"… and {len(entries) - _LISTED} more. Narrow it down with /flow list <words>.")
    listing = _quoted("\n".join(lines)) if lines else "No flows. Ask me to build one."
    return f"{listing}\n{_USAGE}"


def _outcome(workspace: Workspace, view: RunView) -> str:
    header = view.header
    follow = f" See how it ends with /flow status {header.id}" if view.running else ""
    text = outcome_text(view, _RESULT_CHARACTERS)
    if pinned := view.pinned_titles():
        text = f"{text}\n\nPinned in Clew, and so not run: {', '.join(pinned[:10])}".strip()
    lines = [f"Run {header.id}: {header.status}.{follow}", _quoted(text) if text else ""]
    return "\n".join(filter(None, [*lines, *attachments(view, workspace.runs)]))


def _quoted(text: str) -> str:
    """The gateway attaches any file whose path stands in a reply, except in a code block."""
    return "```\n" + re.sub("`{3,}", "``", defused(text)) + "\n```"
