"""Proves on a server that a new release loads, before it replaces the one that works."""

import compileall
import importlib
import pkgutil
from pathlib import Path

import engine


def check() -> None:
    """Raises what fails to import. It leaves the code compiled, so the first connection is as quick as the rest."""
    folder = Path(engine.__file__).parent
    for found in pkgutil.walk_packages([str(folder)], f"{engine.__name__}."):
        # That code is for Hermes' Python.
        if "in_hermes" not in found.name:
            importlib.import_module(found.name)
    if not compileall.compile_dir(folder.parent / "app" / "cli", quiet=1):
        raise SystemExit(1)
