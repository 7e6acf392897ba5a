"""A file that the user chose on the front end's machine, which may or may not be the engine's."""

from pathlib import Path

from msgspec import Struct

from engine.home.profiles import Home, default_root, find_home
from engine.nodes.files.paths import readable, spelled_path
from engine.nodes.files.store import MAX_BYTES, check_file
from engine.storage.files import Mark, change_mark


class ChosenFile(Struct, frozen=True):
    path: str
    """As that machine spells it."""
    name: str
    mark: Mark
    """Tells this file from one that another machine has at the same path."""

    def is_on_this_machine(self) -> bool:
        try:
            return Path(self.path).is_absolute() and change_mark(Path(self.path)) == self.mark
        except (OSError, ValueError):
            return False


def chosen_file(typed: str, limit: int = MAX_BYTES) -> ChosenFile:
    """Raises unless it is a regular file of this machine, within the limit, that holds no credentials."""
    path = spelled_path(typed).absolute()
    check_file(readable(path, find_home() or Home(default_root())), limit)
    return ChosenFile(str(path), path.name, change_mark(path))
