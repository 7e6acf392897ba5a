"""The files that a name can mean to Hermes' loader: more than its listing shows."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath

from engine.home.skills.model import SKILL_FILE, Skill, SkillFile, SkillRoot
from engine.home.skills.rules import OWNED_MARKDOWN, SkillRules
from engine.home.skills.walk import SUPPORT_FOLDERS, SkillWalk, is_excluded

_BARE = re.compile(r"[\w -]+")


def is_bare(name: str) -> bool:
    """Whether a name is no path. Most are not, and need no look at the disk."""
    return bool(_BARE.fullmatch(name))


def stays_inside(name: str) -> bool:
    """Whether a name can't lead out of a folder of skills, as Hermes requires. It takes `c:` for a drive."""
    if is_bare(name):
        return True
    path = PurePosixPath(name)
    return bool(path.name) and not (path.is_absolute() or PureWindowsPath(name).drive or ".." in path.parts)


class SkillLookup:
    def __init__(self, skills: Sequence[Skill], walks: Mapping[SkillRoot, SkillWalk], rules: SkillRules) -> None:
        self._skills, self._walks, self._rules = skills, walks, rules
        prefixes = ((os.path.normpath(root.path).rstrip(os.sep) + os.sep, root) for root in walks)
        self._inner_first = sorted(prefixes, key=lambda pair: -len(pair[0]))

    def files_for(self, name: str) -> list[SkillFile]:
        """The files that a name can mean: by path, folder name, name in the frontmatter, or as a bare Markdown file."""
        is_walked = is_bare(name) and not is_excluded(name, self._rules)
        paths = [] if is_walked else list(filter(stays_inside, dict.fromkeys((name, name.replace(":", "/", 1)))))
        named = sorted(self._named.get(name, ()), key=lambda skill: skill.relative != name)
        found = []
        for root in self._walks:
            found += [file for path in paths if (file := self._at(root.path, path))]
            found += [skill.file for skill in named if skill.root == root.path]
            found += self._markdown_named(root, name)
        if len(found := list(dict.fromkeys(found))) > 1:
            # Two links to one file are one skill.
            first: dict[str, str] = {}
            for file in found:
                first.setdefault(os.path.realpath(file), file)
            found = list(first.values())
        return [self._placed(file) for file in found]

    def markdown_names(self) -> set[str]:
        return {name.removesuffix(".md") for index in self._markdown.values() for name in index}

    def _placed(self, file: str) -> SkillFile:
        """One root may lie inside another. A file then belongs to the inner one."""
        root = next(root for prefix, root in self._inner_first if file.startswith(prefix))
        return SkillFile(file, root.path, root.tier)

    def _at(self, root: Path, relative: str) -> str:
        path = root / relative
        if os.path.exists(path / SKILL_FILE) and not _is_support_file(path):  # noqa: PTH110
            return os.path.normpath(path / SKILL_FILE)
        path = path.with_suffix(".md")
        return os.path.normpath(path) if os.path.exists(path) and self._stands_alone(root, path) else ""  # noqa: PTH110

    def _markdown_named(self, root: SkillRoot, name: str) -> Iterator[str]:
        wanted = (f"{name}.md",) if is_bare(name) else PurePosixPath(f"{name}.md").parts
        for relative in self._markdown[root].get(wanted[-1], ()):
            parts = tuple(relative.split("/"))
            if parts[-len(wanted) :] != wanted or not self._stands_alone(root.path, root.path / relative):
                continue
            # This search of Hermes' follows no link on the way down.
            way_down = (root.path.joinpath(*parts[:depth]) for depth in range(1, len(parts) - len(wanted) + 1))
            if not any(map(os.path.islink, way_down)):
                yield os.path.normpath(root.path / relative)

    def _stands_alone(self, root: Path, path: Path) -> bool:
        return not _is_support_file(path) and not (_is_in_a_skill(root, path) and self._rules.has(OWNED_MARKDOWN))

    @cached_property
    def _named(self) -> dict[str, list[Skill]]:
        index = defaultdict(list)
        for skill in self._skills:
            for key in {skill.full_name or skill.name, skill.folder_name}:
                index[key].append(skill)
        return index

    @cached_property
    def _markdown(self) -> dict[SkillRoot, dict[str, list[str]]]:
        """By file name. Hermes looks for these inside the folders that it lists nothing from, too."""
        indexes: dict[SkillRoot, dict[str, list[str]]] = {}
        for root, walk in self._walks.items():
            files = list(walk.markdown)
            for excluded in walk.excluded:
                if not excluded.endswith(".git") and self._stands_alone(root.path, root.path / excluded / "*"):
                    files += _markdown_under(root.path, excluded)
            indexes[root] = defaultdict(list)
            for relative in sorted(files):
                indexes[root][relative.rpartition("/")[2]].append(relative)
        return indexes


def _markdown_under(root: Path, relative: str) -> Iterator[str]:
    for folder, _, names in os.walk(root / relative):
        for name in names:
            if name.endswith(".md") and name != SKILL_FILE:
                yield Path(folder, name).relative_to(root).as_posix()


def _is_support_file(path: Path) -> bool:
    supports = (folder for folder in path.parents if folder.name in SUPPORT_FOLDERS)
    return any(os.path.exists(folder.parent / SKILL_FILE) for folder in supports)  # noqa: PTH110


def _is_in_a_skill(root: Path, path: Path) -> bool:
    return any(os.path.isfile(root / folder / SKILL_FILE) for folder in path.relative_to(root).parents[:-1])  # noqa: PTH113
