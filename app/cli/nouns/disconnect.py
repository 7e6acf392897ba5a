"""Remove Clew's plugin from Hermes. Flows, routines, layers and schedules stay."""

import argparse

from app.cli.commands import Console, Options
from engine.api import plugin, profiles


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=disconnect)


def disconnect(options: Options, console: Console) -> None:
    folder = profiles.current(console.api).data_folder
    text = f"The plugin is gone from Hermes' next start. Your data stays in {folder}."
    console.result(plugin.disconnect(console.api), text)
