"""Install the plugin that gives Hermes the agent tools, /flow and `hermes skill-layers`."""

import argparse

from app.cli.commands import Console, Options
from engine.chat import plugin as plugin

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
    standing = plugin.plugin_state(console.home) if options.check else plugin.connect(console.home)

    def for_people() -> None:
        console.say(_STATES[standing.state].format(path=standing.path))
        for clash in standing.clashes:
            console.say(f"Clash: {clash.message}", "warn")

    console.result(standing, for_people)
    return 0 if standing.state == "connected" else 1
