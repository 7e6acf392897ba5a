"""Skills that came with Hermes. It stops updating one as soon as it differs from what it installed."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from engine.home.guarded import exact_text
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet
from engine.layers.trees import Tree
from engine.storage.files import write_atomic


def manifest_path(home: Home) -> Path:
    return home.path / "skills" / ".bundled_manifest"


def installed_hashes(home: Home) -> dict[str, str]:
    """By skill name, the hash of what Hermes installed."""
    path = manifest_path(home)
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    pairs = (line.partition(":") for line in lines)
    return {name.strip(): value.strip().lower() for name, _, value in pairs if value.strip()}


def record_installed(home: Home, name: str, tree: Tree) -> None:
    path = manifest_path(home)
    line = re.compile(rf"^(\ufeff?[ \t]*{re.escape(name)}[ \t]*:[ \t]*)\w+", re.MULTILINE)
    text = line.sub(lambda match: match[1] + hermes_hash(tree), exact_text(path))
    write_atomic(path, text.encode(), path.stat().st_mode & 0o777)


def hermes_hash(tree: Tree) -> str:
    return _hash((path, tree[str(path.as_posix())].data) for path in sorted(map(PurePath, tree)))


def edited_skills(home: Home, skills: SkillSet) -> list[Skill]:
    hashes = installed_hashes(home)
    tracked = [skill for skill in skills.skills if not skill.external and skill.name in hashes]
    edited = [skill for skill in tracked if _folder_hash(skill.path.parent) != hashes[skill.name]]
    # Of two skills with one name, the one that is as shipped is the bundled one.
    intact = {skill.name for skill in tracked if skill not in edited}
    return [skill for skill in edited if skill.name not in intact]


def _folder_hash(folder: Path) -> str:
    """Caches count here, as they do for Hermes."""
    with suppress(OSError):
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        return _hash((path.relative_to(folder), path.read_bytes()) for path in paths)
    return ""


def _hash(files: Iterable[tuple[PurePath, bytes]]) -> str:
    hasher = hashlib.md5(usedforsecurity=False)
    for path, data in files:
        hasher.update(os.fsencode(path))
        hasher.update(data)
    return hasher.hexdigest()
