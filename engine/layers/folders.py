"""Writes a skill's files into a folder of `skills/`: a new one in one rename, or an existing one in place."""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from engine.home.profiles import Home
from engine.home.skills.model import SKILL_FILE
from engine.layers.errors import LayerError
from engine.layers.trees import File, Tree
from engine.storage.files import private_dir, write_atomic


def staging_areas(home: Home) -> tuple[Path, Path]:
    """The two folders in which a new skill can be staged.

    The second is for a `skills/` on another file system. Hermes loads nothing from under `.hub`.
    """
    return home.data_dir / "layers" / "staging", home.path / "skills" / ".hub" / "clew-staging"


def create(home: Home, destination: Path, tree: Tree, staged: Callable[[Path], object] = lambda stage: None) -> None:
    """Make a new folder appear whole, in one rename. The caller holds the store's lock."""
    for area in staging_areas(home):
        stage = private_dir(area / os.urandom(8).hex())
        # Without its SKILL.md a folder is no skill, wherever it is.
        for path in sorted(tree, key=lambda path: path == SKILL_FILE):
            _write_new(stage / path, tree[path])
        for folder in {stage / parent for path in tree for parent in Path(path).parents}:
            _sync(folder)
        staged(stage)
        private_dir(destination.parent)
        try:
            # A rename would take the place of an empty folder. It fails on anything else.
            if os.path.lexists(destination):
                raise FileExistsError(errno.EEXIST, "")
            stage.rename(destination)
        except OSError as error:
            if os.path.lexists(destination):
                raise LayerError("DESTINATION_EXISTS", f"{destination} already exists. Nothing was replaced.") from None
            if error.errno != errno.EXDEV or area == staging_areas(home)[-1]:
                raise
        else:
            _sync(destination.parent)
            return


def clear_staging(home: Home) -> None:
    for area in staging_areas(home):
        shutil.rmtree(area, ignore_errors=True)


def rewrite(folder: Path, current: Tree, wanted: Tree) -> None:
    """Turn the files of `current` into those of `wanted`. Whatever else is in the folder stays."""
    changed = [path for path in wanted if wanted[path] != current.get(path)]
    for path in changed:
        if (folder / path).resolve() != folder.resolve() / path:
            raise LayerError("PATH_UNSAFE", f"{folder / path} is reached through a link. Nothing was written.")
        if path not in current and (folder / path).is_file():
            raise LayerError("DESTINATION_EXISTS", f"Clew has no copy of {folder / path}, so it won't replace it.")
    for path in current.keys() - wanted.keys():
        (folder / path).unlink()
        with suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (folder / parent).rmdir()
    for path in sorted(changed, key=lambda path: path == SKILL_FILE):
        target = folder / path
        mode = target.stat().st_mode & 0o666 if path in current else 0o600
        write_atomic(target, wanted[path].data, mode | wanted[path].execute)


def _write_new(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        stream.write(file.data)
        stream.flush()
        path.chmod(0o644 | file.execute)
        os.fsync(stream.fileno())


def _sync(folder: Path) -> None:
    # Windows can't open a folder, and some file systems can't sync one.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
