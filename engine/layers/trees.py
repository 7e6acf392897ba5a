"""A skill's files as a value: exact bytes and execute bits, by path."""

import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec import Struct

from engine.layers.errors import LayerError
from engine.storage.files import MIB, size_in_words

MAX_FILES = 256
MAX_FILE_BYTES = 2 * MIB
MAX_TREE_BYTES = 16 * MIB
_MAX_ENTRIES = 8 * MAX_FILES
_MAX_DEPTH = 32

CACHE_FOLDERS = frozenset(("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"))
LEFT_OUT = CACHE_FOLDERS | {".git", ".DS_Store", ".skill-layers-export.json"}
"""Made by tools as they go, and no part of a skill."""
# In case a file is swapped for a link or a pipe after it was looked at. Windows has neither flag.
_AS_SEEN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"\\|?*\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|$)")


class File(Struct, frozen=True, weakref=True):
    data: bytes
    execute: int = 0
    """The bits 0o111 of its mode."""

    @property
    def text(self) -> str | None:
        """None for a binary file."""
        try:
            return None if b"\0" in self.data else self.data.decode()
        except UnicodeDecodeError:
            return None


Tree = dict[str, File]
_in_memory: WeakValueDictionary[tuple[bytes, int], File] = WeakValueDictionary()


def shared_file(data: bytes, execute: int) -> File:
    """One File for equal contents, since a page, a merge and the check for updates read the same trees at once."""
    return _in_memory.setdefault((data, execute), File(data, execute))


class TreeFile(Struct, frozen=True):
    path: str
    location: str
    status: os.stat_result

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)


def walk(folder: Path, most: int = _MAX_ENTRIES, unopened: Callable[[str], bool] | None = None) -> Iterator[TreeFile]:
    """Yields a folder's files at any depth, and the folders whose path is `unopened`. No link is followed."""
    waiting, met = [(str(folder), "")], 0
    while waiting:
        location, prefix = waiting.pop()
        with os.scandir(location) as entries:
            for entry in entries:
                if entry.name in LEFT_OUT:
                    continue
                met += 1
                if met > most or prefix.count("/") > _MAX_DEPTH:
                    raise LayerError("LIMIT_EXCEEDED", f"{location} holds too many folders, or nests them too deeply.")
                status = entry.stat(follow_symlinks=False)
                is_folder = stat.S_ISDIR(status.st_mode) and not _is_link(status)
                if is_folder and not (unopened and unopened(prefix + entry.name)):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))
                else:
                    yield TreeFile(prefix + entry.name, entry.path, status)


def read_file(entry: TreeFile, allow_hard_link: bool = False) -> File:
    where = printable(entry.location)
    if _is_link(entry.status):
        raise LayerError("PATH_UNSAFE", f"{where} is a link. Put a copy of what it points to in its place.")
    if not entry.is_file:
        raise LayerError("PATH_UNSAFE", f"{where} is not a regular file.")
    _check_size(where, entry.status.st_size)
    with open(entry.location, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | _AS_SEEN)) as stream:
        status = os.fstat(stream.fileno())
        if status.st_nlink > 1 and not allow_hard_link:
            raise LayerError("PATH_UNSAFE", f"{where} is a hard link. Put a copy in its place.")
        _check_size(where, status.st_size)
        return shared_file(stream.readall(), status.st_mode & 0o111)


def capture(folder: Path) -> Tree:
    """All of a skill, or a refusal that names the path at fault."""
    tree, size = {}, 0
    for entry in walk(folder):
        tree[entry.path] = file = read_file(entry)
        size += len(file.data)
        _check_totals(f"{folder} has", len(tree), size)
    check_paths(tree, f"In {folder}, ")
    return tree


def check_tree(tree: Tree) -> None:
    for path, file in tree.items():
        _check_size(path, len(file.data))
    _check_totals("The skill would have", len(tree), sum(len(file.data) for file in tree.values()))
    check_paths(tree)


def check_paths(paths: Iterable[str], lead: str = "") -> None:
    """Raise unless the skill would unpack to the same files on Linux, macOS and Windows."""
    paths = list(paths)
    for path in paths:
        for name in path.split("/"):
            if fault := _fault_of(name):
                raise LayerError("PATH_UNSAFE", f"{lead}{printable(path)} {fault}. Rename it.")
    for first, second in collisions(paths):
        raise LayerError("PATH_UNSAFE", f"{lead}{first} and {second} collide on some file systems. Rename one.")


def collisions(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs that differ only in case or Unicode form, or need one name for both a file and a folder."""
    claimed: dict[str, tuple[str, str]] = {}
    for path in sorted(paths):
        spelled = path
        while spelled:
            key = unicodedata.normalize("NFD", spelled.rstrip("/")).casefold()
            first_spelled, first = claimed.setdefault(key, (spelled, path))
            if first_spelled != spelled:
                yield first, path
            if first != path:
                break
            spelled = spelled[: spelled.rfind("/", 0, -1) + 1]


def printable(path: str) -> str:
    return path if path.isprintable() else ascii(path)


def _fault_of(name: str) -> str:
    if name in ("", ".", "..") or _UNSAFE.search(name) or name[-1] in ". ":
        return "has a name that is unsafe on some file systems"
    if _DEVICE.match(name) or name.lower() == ".git":
        return "has a reserved name"
    return "has a name longer than 255 bytes" if len(name.encode()) > 255 else ""


def _is_link(status: os.stat_result) -> bool:
    # On Windows, bit 29 of the tag marks links and junctions.
    return stat.S_ISLNK(status.st_mode) or bool(getattr(status, "st_reparse_tag", 0) & 1 << 29)


def _check_size(where: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise LayerError("LIMIT_EXCEEDED", f"{where} is {size:,} bytes; the limit is {size_in_words(MAX_FILE_BYTES)}.")


def _check_totals(lead: str, files: int, size: int) -> None:
    if files > MAX_FILES:
        raise LayerError("LIMIT_EXCEEDED", f"{lead} more than {MAX_FILES} files, which is the limit.")
    if size > MAX_TREE_BYTES:
        raise LayerError("LIMIT_EXCEEDED", f"{lead} more than {size_in_words(MAX_TREE_BYTES)}, which is the limit.")
