"""Build, run and manage flows."""

import argparse

from app.cli.commands import verbs_of
from engine.discovery import modules_of


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for module in modules_of(__name__):
        module.add_verbs(add)
