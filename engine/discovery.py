"""Finds the modules of a folder, so that adding a command, page or node family is adding one file."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType


def modules_of(package: str, first: str | tuple[str, ...] = "") -> Iterator[ModuleType]:
    """Each is imported when it is reached. Those whose names start with `first` come before the others."""
    folders = importlib.import_module(package).__path__
    for found in sorted(pkgutil.iter_modules(folders), key=lambda found: not found.name.startswith(first)):
        yield importlib.import_module(f"{package}.{found.name}")
