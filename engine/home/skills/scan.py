"""Finds skills exactly as Hermes does, and also those that Hermes passes over, with the reason."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.config import read_config, section
from engine.home.profiles import Home
from engine.home.skills.frontmatter import MAX_DESCRIPTION, MAX_NAME, body_offset, names_in, split
from engine.home.skills.machine import fits_environment, fits_platform
from engine.home.skills.memory import Memory
from engine.home.skills.model import SKILL_FILE, Skill
from engine.home.skills.skill_set import SkillSet, slug
from engine.storage.files import MIB, size_in_words

MAX_SKILL_BYTES = 2 * MIB
_LISTED_CHARACTERS = 4000
"""Hermes' listing reads no further."""
_SUPPORT = frozenset(("references", "templates", "assets", "scripts"))
_EXCLUDED = frozenset(
    (
        *(".git", ".github", ".hub", ".archive", ".curator_backups", ".locks", ".venv", "venv", "node_modules"),
        *("site-packages", "__pycache__", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    )
)


class _Header(Struct, frozen=True, array_like=True, gc=False):
    name: str | None = None
    description: str = ""
    platforms: tuple[str, ...] = ()
    environments: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    problem: str = ""
    full_name: str = ""
    skipped: bool = False
    readable: bool = True


def scan_skills(home: Home, remember: bool = True) -> SkillSet:
    problems: list[str] = []
    try:
        config = read_config(home.config_file)
    except (ClewError, OSError) as error:
        config = {}
        problems.append(f"{explain(error)} External and disabled skills can't be told until it is fixed.")
    roots = _roots(home, config)
    disabled = set(names_in(section(config, "skills").get("disabled")))
    memory: Memory[_Header] = Memory(home, "headers", _Header)
    skills: list[Skill] = []
    loose: list[tuple[Path, str]] = []
    first_named: dict[str, str] = {}
    for root in roots:
        external, walk = root is not roots[0], _Walk(root, problems)
        loose += [(root, relative) for relative in walk.loose]
        buried = next((part for part in root.parts if part in _EXCLUDED), "")
        for path, relative in sorted(walk.found):
            stamp, header = _read(path, memory)
            name = (relative.rpartition("/")[2] or root.name if header.name is None else header.name)[:MAX_NAME]
            skill_id = path[: -len(SKILL_FILE) - 1] if external or not relative else relative
            foreign = bool(header.platforms) and not fits_platform(header.platforms)
            hidden = ""
            if header.skipped:
                hidden = "Hermes can't read it."
            elif foreign:
                hidden = f"It is only for {', '.join(header.platforms)}."
            elif header.environments and not fits_environment(header.environments, config):
                hidden = f"It is offered only under {', '.join(header.environments)}."
            elif buried:
                hidden = f"Hermes lists nothing inside a folder named {buried}."
            first = skill_id if hidden else first_named.setdefault(name, skill_id)
            skills.append(
                Skill(
                    skill_id,
                    name,
                    header.description,
                    root,
                    relative,
                    external,
                    disabled=name in disabled,
                    shadowed_by="" if first == skill_id else first,
                    hidden=hidden,
                    loadable=header.readable and not foreign,
                    problem=header.problem,
                    full_name=header.full_name,
                    related=header.related,
                    stamp=stamp,
                )
            )
    if remember:
        memory.save()
    plugged = {f"{path.parts[-4]}:{path.parts[-2]}" for path in home.path.glob(f"plugins/*/skills/*/{SKILL_FILE}")}
    return SkillSet(skills, roots, problems, loose, _bundles(home), plugged)


def _roots(home: Home, config: dict[str, Any]) -> list[Path]:
    local = home.path / "skills"
    entries = names_in(section(config, "skills").get("external_dirs"))
    spelled = (os.path.expanduser(os.path.expandvars(entry)) for entry in entries if "\0" not in entry)  # noqa: PTH111
    folders = dict.fromkeys(Path(os.path.realpath(home.path / entry)) for entry in spelled)
    folders.pop(Path(os.path.realpath(local)), None)
    return [local, *filter(os.path.isdir, folders)]


def _bundles(home: Home) -> set[str]:
    names = set()
    for path in (home.path / "skill-bundles").glob("*.y*ml"):
        try:
            bundle = read_config(path)
        except (ClewError, OSError):
            continue
        if isinstance(bundle.get("skills"), list) and names_in(bundle["skills"]):
            names.add(slug(str(bundle.get("name") or path.stem)))
    return names


class _Walk:
    """Paths stay text here: pathlib would double the time."""

    def __init__(self, root: Path, problems: list[str]) -> None:
        self.found: list[tuple[str, str]] = []
        """Each SKILL.md, with its folder under the root."""
        self.loose: list[str] = []
        """Other Markdown files, without their ending. Hermes loads these by name too."""
        self._problems = problems
        self._waiting: list[tuple[str, str, tuple[str, ...]]] = [(str(root), "", ())]
        while self._waiting:
            self._visit(*self._waiting.pop())

    def _visit(self, folder: str, prefix: str, links: tuple[str, ...]) -> None:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            if prefix or not isinstance(error, FileNotFoundError):
                self._problems.append(explain(error))
            return
        folders, is_skill = [], False
        for entry in entries:
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                folders.append(entry)
            elif entry.name == SKILL_FILE:
                is_skill = True
                self.found.append((entry.path, prefix[:-1]))
            elif entry.name.endswith(".md"):
                self.loose.append(prefix + entry.name[:-3])
        for entry in folders:
            if entry.name in _EXCLUDED or (is_skill and entry.name in _SUPPORT):
                continue
            followed = links
            if entry.is_symlink():
                target = os.path.realpath(entry)
                if target in links or Path(os.path.realpath(folder)).is_relative_to(target):
                    continue
                followed = (*links, target)
            self._waiting.append((entry.path, f"{prefix}{entry.name}/", followed))


def _read(path: str, memory: Memory[_Header]) -> tuple[tuple[int, ...], _Header]:
    stamp: tuple[int, ...] = ()
    try:
        status = os.stat(path)  # noqa: PTH116
        stamp = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if header := memory.get(stamp):
            return stamp, header
        # A pipe or a device has no size, and reading one could wait for ever.
        if not status.st_size:
            return stamp, _header("")
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            data = stream.read(min(status.st_size, MAX_SKILL_BYTES))
        if status.st_size > MAX_SKILL_BYTES:
            too_large = f"It is {size_in_words(status.st_size)}; the limit is {size_in_words(MAX_SKILL_BYTES)}."
            return stamp, memory.put(stamp, _header(data.decode(errors="ignore"), too_large))
        return stamp, memory.put(stamp, _header(data.decode()))
    except UnicodeDecodeError as error:
        problem = f"It is not UTF-8 text (byte {error.start}). Save it as UTF-8."
    except OSError as error:
        problem = f"{error.strerror}."
    return stamp, _Header(problem=problem, skipped=True, readable=False)


def _header(text: str, too_large: str = "") -> _Header:
    start = text[: 2 * _LISTED_CHARACTERS]
    start = (start.replace("\r\n", "\n").replace("\r", "\n") if "\r" in start else start)[:_LISTED_CHARACTERS]
    fields, offset, problem = split(start)
    full_name = fields.get("name")
    if offset <= 1 < body_offset(text):
        full_name = split(text)[0].get("name")
        problem = f"The frontmatter is over {_LISTED_CHARACTERS:,} characters, so Hermes lists it by its folder."
    name, description = fields.get("name", ""), fields.get("description") or ""
    if type(name) is not str or type(description) is not str:
        return _Header(problem="The name and description in the frontmatter must be text.", skipped=True)
    if not description:
        lines = (line.strip() for line in start[offset:].split("\n"))
        description = next((line for line in lines if line and not line.startswith("#")), "")
    related = section(fields, "metadata", "hermes").get("related_skills") or fields.get("related_skills")
    return _Header(
        fields.get("name"),
        description[:MAX_DESCRIPTION].strip(),
        tuple(names_in(fields.get("platforms") or None)),
        tuple(names_in(fields.get("environments") or None)),
        tuple(names_in(related.strip("[]").split(",") if isinstance(related, str) else related)),
        too_large or problem,
        full_name if isinstance(full_name, str) and full_name != name[:MAX_NAME] else "",
    )
