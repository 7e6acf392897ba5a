"""Remove Clew's plugin from Hermes. Flows, routines, layers and schedules stay."""

import argparse

from app.cli.commands import Console, Options
from engine.chat import plugin as plugin


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=disconnect)


def disconnect(options: Options, console: Console) -> None:
    text = f"The plugin is gone from Hermes' next start. Your data stays in {console.home.data_dir}."
    console.result(plugin.disconnect(console.home), text)
