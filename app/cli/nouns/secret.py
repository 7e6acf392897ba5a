"""List the secrets that flows can use, or add one."""

import argparse
import getpass
import sys

from app.cli.commands import Console, Options, verbs_of
from engine.api import secrets
from engine.errors import Conflict, Refused


def configure(parser: argparse.ArgumentParser) -> None:
    add_verb = verbs_of(parser)
    add_verb(list_)
    add_verb(add, "name").add_argument("--replace", action="store_true", help="replace the value that it has")


def list_(options: Options, console: Console) -> None:
    """List the names in the profile's .env. Values are never shown."""
    names = secrets.names(console.api)
    empty = "There are no secrets. Add one with `clew secret add NAME`."
    console.result(names, lambda: console.table(("Name",), ([name] for name in names), empty))


def add(options: Options, console: Console) -> None:
    """Add a secret to the profile's .env. It asks for the value, which so stays out of your shell's history."""
    if not console.has_person:
        raise Refused("Only a person can add a secret. Run this at a terminal, or use the window.")
    if not options.replace and options.name in secrets.names(console.api):
        raise Conflict(f"{options.name} already has a value. --replace replaces it.")
    question = f"Value of {options.name}:"
    value = getpass.getpass(f"{console.safe(question)} ") if sys.stdin.isatty() else console.ask(question)
    secrets.add(console.api, options.name, value, options.replace)
    console.result(
        {"name": options.name}, f'Added. A request or a command reads it as {{{{ secret("{options.name}") }}}}.'
    )
