"""Show Clew's settings, or change one."""

import argparse

from app.cli.commands import Console, Options
from engine.errors import InvalidInput, Refused
from engine.home.settings import SETTINGS, save_settings

_HARMLESS = ("max_parallel", "node_timeout_s", "max_local_items")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", nargs="?", metavar="NAME=VALUE", help="separate the items of a list with commas")
    parser.set_defaults(handler=settings)


def settings(options: Options, console: Console) -> None:
    if options.change:
        name, equals, value = options.change.partition("=")
        if not equals:
            raise InvalidInput(f"{options.change!r} is not NAME=VALUE.")
        widens = name not in _HARMLESS and any(setting.name == name for setting in SETTINGS)
        if widens and not console.confirm(f"{name} decides what flows may run or spend. Set it to {value!r}?"):
            raise Refused("Nothing was changed.")
        save_settings(console.home, {name: value})
    current = console.workspace.settings
    values = {setting.name: getattr(current, setting.name) for setting in SETTINGS}
    rows = ([name, ", ".join(value) if isinstance(value, list) else value] for name, value in values.items())
    console.result(values, lambda: console.table(("Setting", "Value"), rows, ""))
    if current.problem:
        console.note(current.problem, "bad")
