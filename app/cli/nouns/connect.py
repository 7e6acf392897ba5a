"""Install the plugin that gives Hermes the agent tools, /flow and `hermes skill-layers`."""

import argparse

from app.cli.commands import Console, Options
from engine.api import plugin

_STATES = {
    "connected": "Clew's plugin is in {path}. Hermes loads it at its next start: restart any chat or gateway.",
    "outdated": "Another version or copy of Clew wrote the plugin in {path}. Run `clew connect` to renew it.",
    "disconnected": "Hermes does not have Clew's plugin. Run `clew connect` to install it.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="change nothing; exit 1 unless it is installed and current"
    )
    parser.set_defaults(handler=connect)


def connect(options: Options, console: Console) -> int:
    current = plugin.state(console.api) if options.check else plugin.connect(console.api)

    def for_people() -> None:
        console.say(_STATES[current.state].format(path=current.path))
        for clash in current.clashes:
            console.say(f"Clash: {clash.message}", "warn")

    console.result(current, for_people)
    return 0 if current.state == "connected" else 1
