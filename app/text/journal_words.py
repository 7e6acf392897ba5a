"""The journal of changes in words, for the window and the command line alike."""

from engine.api.crons import JOB_FIELDS
from engine.api.journal import ChangeAuthor, JournalEntry

_IN_CLEW = {"person": "you, in Clew", "agent": "the agent, through Clew", "nobody": "a Clew command"}
_ELSEWHERE = {"agent": "the agent", "scheduler": "Hermes' scheduler"}
_ROUTE_ACTIONS = {"paused": "disabled", "resumed": "enabled"}
_FIELD_WORDS = {
    **{name: field.title.lower() for name, field in JOB_FIELDS.items() if field.kind != "boolean"},
    "failure_deliver": "failure target",
    "enabled": "pause",
    "deliver_extra": "recipient",
    "cron_job": "job",
}


def author_in_words(author: ChangeAuthor) -> str:
    if author.in_clew:
        return f"by {_IN_CLEW[author.kind]}"
    return f"by {_ELSEWHERE[author.kind]}" if author.kind in _ELSEWHERE else "outside Clew"


def change_in_words(entry: JournalEntry) -> str:
    fields = ", ".join(_FIELD_WORDS.get(name, name.replace("_", " ")) for name in entry.fields)
    action = _ROUTE_ACTIONS.get(entry.action, entry.action) if entry.kind == "route" else entry.action
    words = f"changed {fields}" if fields else f"{action} the script" if entry.kind == "script" else action
    return f"Undo: {words}" if entry.undoes else words[0].upper() + words[1:]
