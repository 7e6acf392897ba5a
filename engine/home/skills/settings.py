"""What a home's config.yaml and .env say about skills: where they are, and which are switched off."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from engine.errors import ClewError, explain
from engine.home.config import read_config, section
from engine.home.profiles import Home
from engine.home.skills import rules
from engine.home.skills.frontmatter import names_in
from engine.home.skills.model import SkillRoot
from engine.home.variables import read_variables

_ESSENTIAL = "hermes-agent"
_PROJECT_FOLDERS = (".hermes/skills", ".agents/skills")
_VARIABLE = re.compile(r"\$(\w+)|\$\{([^}]*)\}", re.ASCII)
_NO_FOLDER = ("", ".", "auto", "cwd")
"""Values of `terminal.cwd` that leave the choice to Hermes."""


class SkillSettings:
    def __init__(self, home: Home) -> None:
        self.home, self.rules = home, rules.SkillRules(home)
        self.problems: list[str] = []
        self.config: dict[str, Any] = {}
        try:
            self.config = read_config(home.config_file)
        except (ClewError, OSError) as error:
            self.problems.append(f"{explain(error)} External and disabled skills can't be told until it is fixed.")
        self._skills = section(self.config, "skills")
        self.local = home.path / "skills"

    @cached_property
    def variables(self) -> dict[str, str]:
        """The environment that Hermes runs in, as far as Clew can see it."""
        variables = dict(os.environ)
        with suppress(ClewError, OSError):
            variables = read_variables(self.home, self.config)
        return variables | {"HERMES_HOME": str(self.home.path)}

    def roots(self, workdir: str = "") -> tuple[SkillRoot, ...]:
        """The folders that Hermes searches, in its order, when it works in `workdir` or else in its usual folder."""
        found = [SkillRoot(folder, "project") for folder in self._project_folders(workdir)]
        found.append(SkillRoot(self.local, "local"))
        create_dir = self._skills.get("create_dir")
        if isinstance(create_dir, str) and create_dir.strip() and self.rules.has(rules.CREATE_DIR):
            found += [SkillRoot(folder, "create_dir") for folder in self._folders(create_dir)]
        found += [SkillRoot(folder, "external") for folder in self.external_folders]
        first: dict[Path, SkillRoot] = {}
        for root in found:
            first.setdefault(root.path, root)
        return tuple(first.values())

    @cached_property
    def external_folders(self) -> list[Path]:
        return self._folders(self._skills.get("external_dirs"))

    @cached_property
    def disabled(self) -> frozenset[str]:
        """The names that Hermes offers nowhere."""
        return self._offered_without(self._skills.get("disabled"))

    @cached_property
    def disabled_by_platform(self) -> dict[str, frozenset[str]]:
        """The names that chats on one platform go without. Jobs and routes load their skills on no platform."""
        entries = section(self._skills, "platform_disabled")
        return {str(platform): self._offered_without(names) for platform, names in entries.items()}

    def refuses_to_load(self, name: str) -> bool:
        """Whether `skills.disabled` stops this name from loading. Where that setting is text, any part of it counts."""
        disabled = self._skills.get("disabled")
        return isinstance(disabled, str | list | dict) and name in disabled

    def is_essential(self, name: str) -> bool:
        """Whether Hermes lets nobody disable or delete it."""
        return name == _ESSENTIAL and self.rules.has(rules.ESSENTIAL_SKILLS)

    def names_listed_in(self, value: Any) -> list[str]:
        if isinstance(value, str) and value.strip().startswith("[") and self.rules.has(rules.LIST_AS_TEXT):
            from ast import literal_eval

            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                value = literal_eval(value.strip())
        return names_in(value)

    def _offered_without(self, value: Any) -> frozenset[str]:
        return frozenset(name for name in self.names_listed_in(value) if not self.is_essential(name))

    def _folders(self, entries: Any) -> list[Path]:
        """Those that exist, other than the home's own `skills/`."""
        folders = (_real(self.home.path / self._expanded(entry)) for entry in names_in(entries) if "\0" not in entry)
        return [folder for folder in folders if folder != _real(self.local) and os.path.isdir(folder)]  # noqa: PTH112

    def _project_folders(self, workdir: str) -> list[Path]:
        trusted = [entry for entry in names_in(self._skills.get("trusted_project_dirs")) if "\0" not in entry]
        if not trusted or self._skills.get("project_discovery") is False or not self.rules.has(rules.PROJECT_SKILLS):
            return []
        usual = str(section(self.config, "terminal").get("cwd") or "").strip()
        if usual in _NO_FOLDER:
            usual = self.variables.get("MESSAGING_CWD", "")
        start = next(filter(os.path.isdir, (workdir.strip(), self._expanded(usual))), "")
        project = _checkout_of(_real(start)) if start else None
        if project is None or project not in {_real(self._expanded(entry)) for entry in trusted}:
            return []
        folders = (_real(project / name) for name in _PROJECT_FOLDERS)
        return [folder for folder in folders if folder != _real(self.local) and os.path.isdir(folder)]  # noqa: PTH112

    def _expanded(self, entry: str) -> str:
        entry = _VARIABLE.sub(lambda found: self.variables.get(found[1] or found[2], found[0]), entry)
        return os.path.expanduser(os.path.expandvars(entry))  # noqa: PTH111


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _checkout_of(folder: Path) -> Path | None:
    """The nearest git checkout around a folder. One that is the user's whole home folder is no project."""
    checkout = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110
    return None if checkout == _real(Path.home()) else checkout
