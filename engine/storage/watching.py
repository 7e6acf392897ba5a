"""Waits for files to change."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from engine.storage.files import Mark, mark_if_there
from engine.storage.tree_watcher import NOISE, Roots, listening

_tick_ms = 450


class Watched(Struct, frozen=True):
    """What to watch. Nothing need exist yet."""

    paths: Iterable[Path] = ()
    """Files, or folders one level deep. They are looked at a few times a second, which outlasts a save by rename."""
    trees: Iterable[Path] = ()
    """Folders at any depth. The system reports their changes."""


def look_more_often() -> None:
    """For a process whose news has a link to cross, and must still be on screen within half a second."""
    global _tick_ms
    _tick_ms = 250


def changes(what: Callable[[], Watched], wait: Callable[[float], bool]) -> Iterator[None]:
    """Yields after each change, and once as soon as it is in place, for whatever happened since the caller read.

    `what` is asked again after each change. `wait(seconds)` gives True when it is time to end.
    """
    while not wait(0):
        paths, trees = wanted = _listed(what())
        found = _roots(trees)
        roots = {os.path.realpath(tree): inode for tree, inode in found.items()}
        seen: object = None
        with closing(_ticks(roots, wait)) as ticks:
            for touched in ticks:
                before, seen = seen, [_state(path) for path in paths]
                if touched or seen != before:
                    yield
                    if _listed(what()) != wanted:
                        break
                if _roots(trees) != found or not touched.isdisjoint(roots):
                    break


def _listed(watched: Watched) -> tuple[list[Path], list[Path]]:
    return sorted(watched.paths), sorted(watched.trees)


def _ticks(roots: Roots, wait: Callable[[float], bool]) -> Generator[set[str], None, None]:
    """A few times a second, and at once after a change under the roots: the paths there that changed."""
    if not roots:
        while not wait(_tick_ms / 1000):
            yield set()
        return
    with listening(roots, lambda: wait(0)) as listener:
        while True:
            touched = listener.take(_tick_ms / 1000)
            if wait(0):
                return
            yield touched


def _roots(trees: list[Path]) -> dict[Path, int]:
    roots = {}
    for tree in trees:
        with suppress(OSError):
            roots[tree] = tree.stat().st_ino
    return roots


def _state(path: Path) -> Mark | dict[str, Mark | None] | None:
    try:
        if path.is_dir():
            with os.scandir(path) as entries:
                return {entry.name: mark_if_there(entry) for entry in entries if not entry.name.endswith(NOISE)}
    except OSError:
        return None
    return mark_if_there(path)
