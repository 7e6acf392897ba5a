"""Keep your edits to a skill and still take its updates."""

import argparse
from typing import Any

from app.cli.commands import verbs_of
from app.cli.nouns.layers import changing, customising, reading, repointing, restoring
from engine.errors import ClewError, DiskError, explain


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for module in (customising, reading, changing, repointing, restoring):
        module.add_verbs(add)


def failure(error: ClewError | OSError) -> dict[str, Any]:
    code = "STORAGE_ERROR" if isinstance(error, OSError | DiskError) else error.code.upper()
    return {"ok": False, "error": {"code": code, "message": explain(error)}}
