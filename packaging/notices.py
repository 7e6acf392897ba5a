"""Gathers the licences of all that is in the bundle into one file."""

import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from bundle import HERE, Entry, is_from_system

_LICENCE_FILE = re.compile(r"(?i)licen[cs]e|copying|notice")


def write(target: Path, entries: list[Entry]) -> Path:
    sources = {source for _, source, kind in entries if source and kind != "SYMLINK"}
    # A module outside the archive is listed by its compiled copy.
    sources |= {str(Path(sysconfig.get_path("purelib"), name[:-1])) for name, _, _ in entries if name.endswith(".pyc")}
    own = sorted((HERE / "licences").glob("*.txt"), key=lambda path: path.stem != "About")
    sections = [
        *((path.stem, path.read_text("utf-8")) for path in own),
        (f"Python {sys.version.split()[0]}", _python_licence()),
        *sorted(_packages({Path(source) for source in sources}), key=lambda section: section[0].lower()),
        *_system_libraries(sorted(filter(is_from_system, sources))),
    ]
    target.write_text(
        "".join(f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text.strip()}\n\n" for title, text in sections), "utf-8"
    )
    return target


def _python_licence() -> str:
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    return next(path for folder in folders for path in Path(folder).glob("LICENSE*.txt")).read_text("utf-8")


def _packages(sources: set[Path]) -> Iterator[tuple[str, str]]:
    for package in importlib.metadata.distributions():
        files = package.files or []
        if package.name.lower() != "pyinstaller" and sources.isdisjoint(
            Path(os.path.normpath(file.locate())) for file in files
        ):
            continue
        facts = package.metadata
        named = facts.get("License-Expression") or facts.get("License") or ""
        texts = [
            Path(file.locate()).read_text("utf-8", "replace")
            for file in files
            if file.parts[0].endswith(".dist-info") and _LICENCE_FILE.search("/".join(file.parts[1:]))
        ]
        if not (texts or named):
            sys.exit(f"{package.name} is in the bundle, but states no licence.")
        yield f"{package.name} {package.version}", "\n\n".join([named, *texts])


def _system_libraries(paths: list[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        owner = subprocess.check_output(["dpkg-query", "--search", f"*/{Path(path).name}"], text=True).partition(":")[0]
        yield Path(path).name, Path("/usr/share/doc", owner, "copyright").read_text("utf-8")
