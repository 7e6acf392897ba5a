"""Build, run and manage flows."""

import argparse

from app.cli.commands import add_verbs_in


def configure(parser: argparse.ArgumentParser) -> None:
    add_verbs_in(__name__, parser)
