"""See, start or restart Hermes' gateway, which runs cron jobs and serves webhook routes."""

import argparse

from app.cli.commands import Console, Options, verbs_of
from engine.api import gateway
from engine.api.gateway import GatewayStatus


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(status)
    add(start)
    add(restart)
    add(log).add_argument("--lines", type=int, default=50, metavar="N", help="how many; else 50")


def status(options: Options, console: Console) -> None:
    """Say whether it runs, and how its platforms are."""
    _show(gateway.status(console.api), console)


def start(options: Options, console: Console) -> None:
    """Start it with Hermes' own command, and wait until it runs."""
    _show(gateway.start(console.api), console)


def restart(options: Options, console: Console) -> None:
    """Stop it and start it again. Runs that are under way may be cut off."""
    _show(gateway.start(console.api, restart=True), console)


def log(options: Options, console: Console) -> None:
    """Print the end of its log, with secrets masked."""
    text = gateway.log(console.api, lines=options.lines)
    console.result({"log": text}, text or "The gateway has logged nothing yet.")


def _show(found: GatewayStatus, console: Console) -> None:
    def for_people() -> None:
        console.say(f"{found.words}. {found.detail}".strip(), "good" if found.state == "running" else "bad")
        for platform in found.platforms:
            console.say(f"  {platform.name}: {platform.state} {platform.error}".rstrip())

    console.result(found, for_people)
