"""A folder of wheels from which a server installs Clew's libraries with no network."""

import importlib.metadata
import shutil
import sysconfig
import zipfile
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement


def write_wheel(folder, name, version, files=()):
    stem = f"{name.lower().replace('-', '_').replace('.', '_')}-{version}"
    facts = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, text in {**{f"{stem}.dist-info/{key}": text for key, text in facts.items()}, **dict(files)}.items():
            entry = zipfile.ZipInfo(path.replace("STEM", stem))
            entry.external_attr = 0o100755 << 16
            wheel.writestr(entry, text)


def write_wheelhouse(folder, requirements):
    """Its wheels lead to the tests' own copies of those libraries and of what they need, and to no others."""
    links = folder / "links"
    links.mkdir(parents=True)
    for library in with_dependencies(requirements):
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            with suppress(FileExistsError):
                (links / top).symlink_to(library.locate_file(top))
    monty = shutil.which("monty", path=sysconfig.get_path("scripts"))
    files = {"links.pth": str(links), "STEM.data/scripts/monty": f'#!/bin/sh\nexec {Path(monty).resolve()} "$@"\n'}
    for name in (Requirement(each).name for each in requirements):
        write_wheel(folder, name, "2025.1" if name == "tzdata" else importlib.metadata.version(name), files)
        files = {}


def with_dependencies(requirements):
    found, pending = {}, [Requirement(each) for each in requirements]
    while pending:
        wanted = pending.pop()
        key = (wanted.name.lower(), *sorted(wanted.extras))
        with suppress(importlib.metadata.PackageNotFoundError):
            if key not in found:
                found[key] = importlib.metadata.distribution(wanted.name)
                for needed in map(Requirement, found[key].requires or ()):
                    if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *wanted.extras)):
                        pending.append(needed)
    return list(found.values())
