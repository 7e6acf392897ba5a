"""Prepare a server or a container for `clew --remote`."""

import argparse
from typing import TYPE_CHECKING

from app.cli.commands import Console, Options, verbs_of
from engine.errors import Cancelled, InvalidInput, Refused

if TYPE_CHECKING:
    from engine.remote.setup.client import SetupProgress


def configure(parser: argparse.ArgumentParser) -> None:
    verb = verbs_of(parser)(setup, "address?")
    verb.add_argument("--yes", action="store_true", help="do not ask first")
    verb.add_argument("--python", metavar="PROGRAM", default="", help="the server's Python to use; else one is found")


def setup(options: Options, console: Console) -> None:
    """Install this Clew on ssh://[USER@]HOST[:PORT] or docker://NAME, or upgrade the one there."""
    from engine.remote.setup.client import ServerSetup

    given = vars(options)
    addresses = {address for address in (options.address, given.get("remote")) if address}
    if len(addresses) != 1:
        raise InvalidInput("Name one server: `clew remote setup ssh://[USER@]HOST[:PORT]`, or docker://NAME.")
    server = ServerSetup(console.actor, addresses.pop(), given.get("home"), given.get("profile"), python=options.python)
    console.note(server.plan)
    if not options.yes:
        if not console.has_person:
            raise Refused("Nobody is here to agree. Run it at a terminal, or add --yes.")
        if not console.confirm("Go on?"):
            raise Cancelled("Nothing was changed.")

    def show(progress: "SetupProgress") -> None:
        console.note(f"  {progress.detail}" if progress.detail else f"{progress.step}…", "dim")

    result = server.run(show)

    def for_people() -> None:
        state = "is set up" if result.changed else "was set up already"
        console.say(f"Clew {result.version} {state} on {result.address}, with Python {result.python}.", "good")
        console.say(f"Its command there is {result.command}")
        for note in result.notes:
            console.say(note, "warn")

    console.result(result, for_people)
