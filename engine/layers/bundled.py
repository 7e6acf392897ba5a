"""Reads and updates Hermes' manifest of the skills that came with it. Hermes stops updating one that was edited."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from engine.bridge.source import HermesFeature
from engine.errors import ClewError
from engine.home.env_file import read_env
from engine.home.guarded import exact_text
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet
from engine.home.skills.model import SKILL_FILE
from engine.layers.trees import CACHE_FOLDERS, Tree
from engine.storage.files import write_atomic

_IGNORES_CACHES = HermesFeature("tools/skills_sync*.py", "_is_runtime_cache")
_BUNDLED_VARIABLE = "HERMES_BUNDLED_SKILLS"


def manifest_path(home: Home) -> Path:
    return home.path / "skills" / ".bundled_manifest"


def bundled_folder(home: Home) -> Path | None:
    """Where Hermes keeps the skills that it ships."""
    chosen = os.environ.get(_BUNDLED_VARIABLE, "")
    with suppress(ClewError, OSError):
        chosen = read_env(home.path).get(_BUNDLED_VARIABLE, chosen)
    if chosen.strip():
        return Path(chosen.strip())
    source = installed_hermes(home).folder
    if source is None:
        return None
    # A wheel may put them at the top of its environment, two or three folders above its packages.
    places = (source, *source.parents[1:3]) if source.name == "site-packages" else (source,)
    return next((place / "skills" for place in places if (place / "skills").is_dir()), None)


def installed_hashes(home: Home) -> dict[str, str]:
    """By skill name, the hash of what Hermes installed. It is empty for a line of the oldest format."""
    path = manifest_path(home)
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    pairs = (line.partition(":") for line in lines)
    return {name.strip(): value.strip().lower() for name, _, value in pairs if name.strip()}


def record_installed(home: Home, name: str, tree: Tree) -> None:
    path = manifest_path(home)
    text, mode = (exact_text(path), path.stat().st_mode & 0o777) if path.exists() else ("", 0o644)
    line = re.compile(rf"^(\ufeff?[ \t]*{re.escape(name)}[ \t]*:[ \t]*)\w*", re.MULTILINE)
    text, found = line.subn(lambda match: match[1] + hermes_hash(tree), text)
    if not found:
        line_end = "\r\n" if "\r\n" in text else "\n"
        text += f"{line_end if text and not text.endswith(line_end[-1]) else ''}{name}:{hermes_hash(tree)}{line_end}"
    write_atomic(path, text.encode(), mode)


def hermes_hash(tree: Tree) -> str:
    return _hash((path, tree[str(path.as_posix())].data) for path in sorted(map(PurePath, tree)))


def edited_skills(home: Home, skills: SkillSet) -> list[Skill]:
    """The bundled skills that Hermes no longer updates."""
    hashes = installed_hashes(home)
    local = [skill for skill in skills.skills if not skill.external]
    tracked = [skill for skill in local if hashes.get(skill.name)]
    # Of two skills with one name, the one that is as shipped is the bundled one.
    intact = {skill.name for skill in tracked if _is_as_installed(home, skill.path.parent, hashes[skill.name])}
    edited = {skill.id for skill in tracked if skill.name not in intact}
    # `hermes skills reset` drops the record and keeps the edit. Hermes then leaves the skill alone for good.
    unrecorded = [skill for skill in local if skill.name not in hashes and skill.relative]
    if unrecorded and (root := bundled_folder(home)):
        for skill in unrecorded:
            shipped = f"{root}/{skill.relative}"
            if os.path.isfile(f"{shipped}/{SKILL_FILE}"):  # noqa: PTH113
                with_caches = not installed_hermes(home).has(_IGNORES_CACHES)
                if _folder_hash(skill.path.parent, with_caches) != _folder_hash(Path(shipped), with_caches):
                    edited.add(skill.id)
    return [skill for skill in local if skill.id in edited]


def _is_as_installed(home: Home, folder: Path, installed: str) -> bool:
    return _folder_hash(folder, with_caches=True) == installed or (
        _folder_hash(folder, with_caches=False) == installed and installed_hermes(home).has(_IGNORES_CACHES)
    )


def _folder_hash(folder: Path, with_caches: bool) -> str:
    def is_cache(path: Path) -> bool:
        is_compiled = path.suffix in (".pyc", ".pyo") and path.with_suffix(".py").is_file()
        return is_compiled or not CACHE_FOLDERS.isdisjoint(path.relative_to(folder).parts[:-1])

    with suppress(OSError):
        paths = sorted(path for path in folder.rglob("*") if path.is_file() and (with_caches or not is_cache(path)))
        return _hash((path.relative_to(folder), path.read_bytes()) for path in paths)
    return ""


def _hash(files: Iterable[tuple[PurePath, bytes]]) -> str:
    hasher = hashlib.md5(usedforsecurity=False)
    for path, data in files:
        hasher.update(os.fsencode(path))
        hasher.update(data)
    return hasher.hexdigest()
