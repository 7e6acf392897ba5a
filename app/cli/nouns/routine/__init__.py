"""Keep the tool calls of a past chat, and replay them with no model."""

import argparse

from app.cli.commands import verbs_of
from app.cli.nouns.routine import changing, making, replaying


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for verbs in (making, replaying, changing):
        verbs.add_verbs(add)
