"""What a server is sent: the source of this very Clew, the names of the libraries that its engine needs, and pip."""

import importlib.metadata
import importlib.util
import io
import re
import sys
import tomllib
import zipfile
from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError
from engine.home.clew_command import source_folder
from engine.remote.setup.installer import files_in

NOT_FOR_SERVERS = (
    *("PySide6-Essentials", "PySide6-Addons", "NodeGraphQt", "QtAwesome"),
    *("DracoPy", "numpy", "Pygments", "trimesh", "pip"),
)
"""Those of Clew's dependencies that the engine does without."""
_PACKAGES = ("app", "engine", "resources", "widgets")
_PROJECT, _PINS = "pyproject.toml", "packaging/constraints.txt"


class Parcel(Struct, frozen=True):
    source: dict[str, bytes]
    requirements: list[str]
    pins: str
    oldest_python: int
    newest_python: int
    """Minor versions of Python 3."""


def own_parcel() -> Parcel:
    source = {name: path.read_bytes() for name, path in source_files().items()}
    if _PROJECT in source:
        project = tomllib.loads(source[_PROJECT].decode())["project"]
        dependencies, pythons = project["dependencies"], project["requires-python"]
    else:
        installed = importlib.metadata.distribution("clew")
        dependencies = [each for each in installed.requires or () if "extra ==" not in each]
        pythons = installed.metadata["Requires-Python"]
    # A marker is dropped: tzdata is meant for Windows, but a small container has no time zones either.
    requirements = [each.partition(";")[0] for each in dependencies if name_of_library(each) not in NOT_FOR_SERVERS]
    bounds = dict(re.findall(r"(>=|<)\s*3\.(\d+)", pythons))
    return Parcel(source, requirements, source.get(_PINS, b"").decode(), int(bounds[">="]), int(bounds["<"]) - 1)


def name_of_library(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def source_files() -> dict[str, Path]:
    """By their names in the parcel. A Clew that pip installed has neither the project's file nor its pins."""
    root = source_folder()
    paths = [path for package in _PACKAGES for path in files_in(root / package)]
    paths += [root / _PROJECT, root / _PINS] if (root / _PINS).is_file() else []
    return {path.relative_to(root).as_posix(): path for path in paths}


def pip_files() -> dict[str, Path]:
    if getattr(sys, "frozen", False):
        folder = source_folder() / "pip"
    elif (found := importlib.util.find_spec("pip")) and found.origin:
        folder = Path(found.origin).parent
    else:
        raise ClewError("This Clew has no pip to send. Install pip in its environment.")
    return {path.relative_to(folder.parent).as_posix(): path for path in files_in(folder) if path.suffix != ".exe"}


def zipped(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()
