"""Serve this machine's Hermes home to `clew --remote`, on stdin and stdout."""

import argparse

from app.cli.commands import Console, Options
from engine.errors import InvalidInput


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=serve)


def serve(options: Options, console: Console) -> None:
    from engine.remote.relay import relay

    given = vars(options)
    if "remote" in given:
        raise InvalidInput("`clew serve` serves the machine that it runs on, so it takes no --remote.")
    named = [f"--{name}={given[name]}" for name in ("home", "profile") if name in given]
    relay([*named, "--demo"] if "demo" in given else named)
