"""Keep your edits to a skill and still take its updates."""

import argparse
from typing import Any

from app.cli.commands import verbs_of
from app.cli.nouns.layers import changing, reading, repoint
from engine.errors import ClewError, explain


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    for module in (reading, changing, repoint):
        module.add_verbs(add)


def failure(error: ClewError | OSError) -> dict[str, Any]:
    code = getattr(error, "code", "storage_error").upper()
    return {"ok": False, "error": {"code": code, "message": explain(error)}}
