"""List, read, check, create, disable and delete skills."""

import argparse

from app.cli.commands import verbs_of
from app.cli.nouns.skill import changing, reading


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for module in (reading, changing):
        module.add_verbs(add)
