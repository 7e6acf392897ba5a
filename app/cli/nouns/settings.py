"""Show Clew's settings, or change one."""

import argparse

from app.cli.commands import Console, Options
from engine.api.settings import change, read
from engine.errors import InvalidInput, Refused


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", nargs="?", metavar="NAME=VALUE", help="separate the items of a list with commas")
    parser.set_defaults(handler=settings)


def settings(options: Options, console: Console) -> None:
    if options.change:
        name, equals, value = options.change.partition("=")
        if not equals:
            raise InvalidInput(f"{options.change!r} is not NAME=VALUE.")
        widens = name in read(console.api).for_a_person
        if widens and not console.confirm(f"{name} decides what flows may run or spend. Set it to {value!r}?"):
            raise Refused("Nothing was changed.")
        change(console.api, {name: value})
    current = read(console.api)
    values = current.values
    rows = ([name, ", ".join(value) if isinstance(value, list) else value] for name, value in values.items())
    console.result(values, lambda: console.table(("Setting", "Value"), rows, ""))
    if current.problem:
        console.note(current.problem, "bad")
