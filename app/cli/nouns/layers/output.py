"""What the verbs of `clew layers` share."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from app.cli.commands import Console
from engine.layers.layers import Layers
from engine.layers.reports import Reports

_TONES = {"+": "good", "-": "bad", "@": "busy"}


def answer(console: Console, data: Any, for_people: Callable[[], object] | str) -> None:
    console.result({"ok": True, "profile": console.home.profile, "data": data}, for_people)


def reports(console: Console) -> Reports:
    """Any start settles an interrupted publishing, unless the home can only be read."""
    with suppress(PermissionError):
        for done in Layers(console.home).recover():
            console.note(done)
    return Reports(console.home)


def print_files(console: Console, files: Iterable[dict[str, Any]]) -> None:
    for file in files:
        unchanged = file["change"] == "unchanged"
        console.say(f"{file['path']}: {file['change']}. {file['note']}".strip(), "dim" if unchanged else "bold")
        # Masked as a whole first: a key spans lines.
        for line in console.safe(file["diff"]).split("\n")[:-1]:
            console.say(line, _TONES.get(line[:1], ""))
