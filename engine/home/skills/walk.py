"""The walk through one folder of skills. Paths stay text here: pathlib would double the time."""

import os
from pathlib import Path

from engine.errors import explain
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.rules import SKIPS_CURATOR_FOLDERS, SkillRules

SUPPORT_FOLDERS = frozenset(("references", "templates", "assets", "scripts"))
"""Directly inside a skill, these hold its own files and no further skills."""
_CURATOR_FOLDERS = frozenset((".curator_backups", ".locks"))
_EXCLUDED = {
    *(".git", ".github", ".hub", ".archive", ".venv", "venv", "node_modules"),
    *("site-packages", "__pycache__", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
}


def is_excluded(folder_name: str, rules: SkillRules) -> bool:
    """Whether Hermes lists nothing inside a folder of this name."""
    return folder_name in _EXCLUDED or (folder_name in _CURATOR_FOLDERS and rules.has(SKIPS_CURATOR_FOLDERS))


class SkillWalk:
    def __init__(self, root: Path, rules: SkillRules) -> None:
        self.found: list[tuple[str, str]] = []
        """Each SKILL.md, with its folder under the root."""
        self.markdown: list[str] = []
        """The other Markdown files, under the root. Hermes loads some of these by name too."""
        self.excluded: list[str] = []
        """The excluded folders that were met, under the root."""
        self.problems: list[str] = []
        self._rules = rules
        self._waiting: list[tuple[str, str, tuple[str, ...]]] = [(str(root), "", ())]
        while self._waiting:
            self._visit(*self._waiting.pop())

    def _hides_skills(self, folder: str) -> bool:
        has_more = any(entry.name == SKILL_FILE or entry.is_symlink() for entry in Path(folder).rglob("*"))
        return has_more and self._rules.has(SKIPS_CURATOR_FOLDERS)

    def _visit(self, folder: str, prefix: str, links: tuple[str, ...]) -> None:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            if prefix or not isinstance(error, FileNotFoundError):
                self.problems.append(explain(error))
            return
        folders, is_skill = [], False
        for entry in entries:
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                folders.append(entry)
            elif entry.name == SKILL_FILE:
                is_skill = True
                self.found.append((entry.path, prefix[:-1]))
            elif entry.name.endswith(".md"):
                self.markdown.append(prefix + entry.name)
        for entry in folders:
            if is_skill and entry.name in SUPPORT_FOLDERS:
                continue
            # Most homes have the curator's folders, and hardly any has a skill in them that would need the rules.
            if entry.name in _EXCLUDED or (entry.name in _CURATOR_FOLDERS and self._hides_skills(entry.path)):
                self.excluded.append(prefix + entry.name)
                continue
            followed = links
            if entry.is_symlink():
                target = os.path.realpath(entry)
                if target in links or Path(os.path.realpath(folder)).is_relative_to(target):
                    continue
                followed = (*links, target)
            self._waiting.append((entry.path, f"{prefix}{entry.name}/", followed))
