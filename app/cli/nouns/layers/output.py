"""What the verbs of `clew layers` share: the envelope of an answer, printing diffs, and recovering first."""

from collections.abc import Callable, Iterable
from typing import Any

from app.cli.commands import Console
from engine.api import Api, profiles
from engine.api.layers import changes
from engine.api.layers.reports import FilePatch

_TONES = {"+": "good", "-": "bad", "@": "busy"}


def answer(console: Console, data: Any, for_people: Callable[[], object] | str) -> None:
    console.result({"ok": True, "profile": profiles.current(console.api).name, "data": data}, for_people)


def after_recovery(console: Console) -> Api:
    """The API, once any interrupted publishing is settled."""
    for done in changes.recover_if_allowed(console.api):
        console.note(done)
    return console.api


def print_files(console: Console, files: Iterable[FilePatch]) -> None:
    for file in files:
        console.say(f"{file.path}: {file.change}. {file.note}".strip(), "dim" if file.change == "unchanged" else "bold")
        for line in file.diff.replace("\r\n", "\n").split("\n")[:-1]:
            console.say(line, _TONES.get(line[:1], ""))
