"""What Hermes loads for the name of a skill in a cron job, a bundle or a webhook route."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from engine.home.skills import rules
from engine.home.skills.bundles import read_bundles
from engine.home.skills.commands import command_name, core_commands
from engine.home.skills.header import conditions_of, read_fields
from engine.home.skills.lookup import SkillLookup, is_bare, stays_inside
from engine.home.skills.machine import why_not_loaded, why_not_offered
from engine.home.skills.model import SKILL_FILE, Skill, SkillFile, SkillRoot
from engine.home.skills.plugins import InstalledPlugin, installed_plugins
from engine.home.skills.precedence import strongest
from engine.home.skills.quarantine import QUARANTINED, is_quarantined
from engine.home.skills.requirements import MissingSetup, find_missing_setup
from engine.home.skills.settings import SkillSettings
from engine.home.skills.walk import SkillWalk

_NAMESPACE = re.compile("[a-zA-Z0-9_-]+")
_NO_COMMANDS_UNDER = frozenset((".git", ".github", ".hub", ".archive"))
_MOST_NAMED = 6


class Resolution(Struct, frozen=True):
    """What comes of naming a skill."""

    status: Literal["found", "missing", "ambiguous", "disabled", "unsupported"]
    skills: tuple[Skill, ...] = ()
    """The skill that is meant, the ones that tie for the name, or those that a bundle loads."""
    message: str = ""
    files: tuple[str, ...] = ()
    """What Hermes loads, listed or not. Empty for a plugin's skill."""
    name: str = ""
    """The name that the loaded skill gives itself."""
    is_bundle: bool = False

    @property
    def skill(self) -> Skill | None:
        """The one skill that was found. None for a bundle, a plugin's skill or a file that is not listed."""
        return self.skills[0] if self.skills and self.status != "ambiguous" and not self.is_bundle else None


class SkillResolver:
    def __init__(self, skills: Sequence[Skill], walks: Mapping[SkillRoot, SkillWalk], settings: SkillSettings) -> None:
        self._skills, self._settings, self._rules = skills, settings, settings.rules
        self._roots = list(walks)
        self._lookup = SkillLookup(skills, walks, settings.rules)
        self._loaded: dict[str, Resolution] = {}

    def for_job(self, reference: str) -> Resolution:
        """What Hermes loads for a skill named in a cron job. A bundle of that name comes first."""
        command = reference.strip().lstrip("/").replace("_", "-")
        if command.lower() in self._bundles and (command in self._bundles or self._rules.has(rules.CASELESS_BUNDLES)):
            return self._load_bundle(reference, self._bundles[command.lower()])
        return self.load(self.under_root(reference))

    def for_route(self, command: str) -> Resolution:
        """A route names a skill by its slash command. Hermes then loads whatever that skill's folder resolves to."""
        named = self._by_command.get(command, [])
        if not named:
            meant = self.load(self.under_root(command)).skills
            if meant and (wanted := command_name(meant[0].full_name or meant[0].name, self._rules)):
                message = f"A webhook finds a skill only by its command name. Write {wanted}, not {command}."
                return Resolution("missing", (), message)
            return _missing(command)
        if command in core_commands(self._rules):
            message = f"/{command} is one of Hermes' own commands, so a webhook can't load that skill. Rename it."
            return Resolution("unsupported", (named[0],), message)
        refusals = []
        for skill in named:
            if refusal := self._why_no_command(command, skill):
                refusals.append(refusal)
            elif Path(name := self.under_root(str(skill.path.parent))).is_absolute():
                message = f"A webhook can't load {command} from skills.create_dir. Add that to skills.external_dirs."
                return Resolution("unsupported", (skill,), message)
            else:
                return self.load(name)
        return refusals[0]

    def missing_setup(self, reference: str) -> MissingSetup | None:
        """What the skill needs and the home lacks.

        Hermes' check takes the reference as it is written, so it sees neither a bundle nor an absolute path.
        """
        found = self.load(reference.strip())
        if not found.files or (found.skill and not (found.skill.declares_setup or found.skill.problem)):
            return None
        read = read_fields(found.files[0], self._rules)
        return find_missing_setup(reference, read.fields, self._settings) if read else None

    def other_names(self) -> set[str]:
        """The names of commands, bundles and bare Markdown files."""
        return {*self._by_command, *self._bundles, *self._lookup.markdown_names()}

    def load(self, name: str) -> Resolution:
        """What Hermes' `skill_view` tool loads for this name."""
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def under_root(self, reference: str) -> str:
        """An absolute path, made relative to the folder of skills that it is in. `skills.create_dir` is left out."""
        reference = reference.strip()
        if is_bare(reference):
            return reference
        path = Path(os.path.expanduser(reference))  # noqa: PTH111
        if not path.is_absolute() or "\0" in reference:
            return reference
        projects = [root.path for root in self._roots if root.tier == "project"]
        for root in (self._settings.local, *projects, *self._settings.external_folders):
            if path.is_relative_to(root):
                return path.relative_to(root).as_posix()
        real, local = (Path(os.path.realpath(each)) for each in (path, self._settings.local))
        return real.relative_to(local).as_posix() if real.is_relative_to(local) else reference

    def _load(self, name: str) -> Resolution:
        namespace, colon, bare = name.partition(":")
        if not stays_inside(name) or "\0" in name or (colon and not _NAMESPACE.fullmatch(namespace)):
            return _missing(name)
        plugin = self._plugins.get(namespace) if colon else None
        if plugin and (provided := self._from_plugin(plugin, bare)):
            return provided
        files = self._lookup.files_for(name)
        if len(files) > 1 and self._rules.has(rules.PRECEDENCE):
            files = strongest(files)
        if len(files) > 1:
            return self._ambiguous(name, files)
        if files:
            return self._load_file(name, files[0])
        if plugin and not plugin.enabled:
            return Resolution("disabled", (), f"The plugin {namespace} is not enabled, so Hermes runs without {name}.")
        # The files of a plugin outside the home can't be seen from here.
        return Resolution("found") if plugin and not plugin.folder else _missing(name)

    def _load_file(self, name: str, found: SkillFile) -> Resolution:
        skill = self._by_file.get((found.file, found.root))
        skills = (skill,) if skill else ()
        if skill and not (skill.problem or skill.hidden):
            # The listing has read all that matters of it.
            declared = skill.full_name or skill.folder_name
        else:
            folder, read = Path(found.file).parent, read_fields(found.file, self._rules)
            if read is None:
                return _unsupported(name, skills, skill.problem if skill else "Hermes can't read it.")
            if found.tier == "project" and is_quarantined(self._settings.home, folder):
                return _unsupported(name, skills, QUARANTINED)
            if reason := why_not_loaded(conditions_of(read.fields)):
                return _unsupported(name, skills, reason)
            declared = read.fields.get("name", folder.name)
        names = [declared] if type(declared) is str else []
        if skill and skill.rivals and skill.has_own_path:
            names.append(skill.relative)
        if any(map(self._settings.refuses_to_load, names)):
            return _disabled(name, skills)
        return Resolution("found", skills, files=(found.file,), name=str(declared))

    def _from_plugin(self, plugin: InstalledPlugin, bare: str) -> Resolution | None:
        """None where the plugin has no skills, and the name may be `category:skill`."""
        if not plugin.enabled or not plugin.folder:
            return None
        files = {path.parent.name: path for path in plugin.folder.glob(f"skills/*/{SKILL_FILE}")}
        name = f"{plugin.name}:{bare}"
        read = read_fields(str(files[bare]), self._rules) if bare in files else None
        if read is None:
            return _missing(name) if files else None
        if self._settings.refuses_to_load(name) and self._rules.has(rules.DISABLES_PLUGIN_SKILLS):
            return _disabled(name, ())
        reason = why_not_loaded(conditions_of(read.fields))
        return _unsupported(name, (), reason) if reason else Resolution("found")

    def _load_bundle(self, bundle: str, members: list[str]) -> Resolution:
        found = {member: self.load(self.under_root(member)) for member in members}
        off = self._settings.disabled
        loaded = {
            member: each for member, each in found.items() if each.status == "found" and not {member, each.name} & off
        }
        skills = tuple(skill for each in loaded.values() for skill in each.skills)
        files = tuple(file for each in loaded.values() for file in each.files)
        if len(loaded) == len(found):
            return Resolution("found", skills, "", files, is_bundle=True)
        left_out = ", ".join(member for member in found if member not in loaded)
        message = f"Hermes runs without {left_out} of the bundle {bundle}: missing, ambiguous or disabled."
        return Resolution("missing", skills, message, files, is_bundle=True)

    def _ambiguous(self, name: str, files: list[SkillFile]) -> Resolution:
        known = [self._by_file.get((found.file, found.root)) for found in files]
        places = [
            skill.id if skill and skill.id != name else found.file for skill, found in zip(known, files, strict=True)
        ]
        if len(places) > _MOST_NAMED:
            places[_MOST_NAMED:] = [f"{len(places) - _MOST_NAMED:,} more"]
        message = f"The name {name} fits {', '.join(places)}, so Hermes loads none. Use the full path, or rename one."
        return Resolution("ambiguous", tuple(filter(None, known)), message)

    def _why_no_command(self, command: str, skill: Skill) -> Resolution | None:
        if self._rules.has(rules.PRECEDENCE):
            if skill.rivals:
                message = f"{skill.id} and {', '.join(skill.rivals)} share a name, so a webhook loads none. Rename one."
                return Resolution("ambiguous", (skill,), message)
            if not skill.listed:
                return _unsupported(command, (skill,), skill.hidden or f"{skill.shadowed_by} has its name.")
        read = read_fields(skill.file, self._rules)
        fields: dict[str, Any] = read.fields if read else {}
        declared = fields.get("name", skill.folder_name)
        if not read or not read.is_utf8 or type(declared) is not str or _NO_COMMANDS_UNDER & set(skill.root.parts):
            return _unsupported(command, (skill,), skill.problem or skill.hidden)
        if reason := why_not_offered(conditions_of(fields), self._settings):
            return _unsupported(command, (skill,), reason)
        if declared in self._settings.disabled or (skill.disabled and self._rules.has(rules.PRECEDENCE)):
            return _disabled(command, (skill,))
        return None

    @cached_property
    def _by_file(self) -> dict[tuple[str, Path], Skill]:
        return {(skill.file, skill.root): skill for skill in self._skills}

    @cached_property
    def _by_command(self) -> dict[str, list[Skill]]:
        index = defaultdict(list)
        for skill in self._skills:
            if command := command_name(skill.full_name or skill.name, self._rules):
                index[command].append(skill)
        return index

    @cached_property
    def _bundles(self) -> dict[str, list[str]]:
        return read_bundles(self._settings)

    @cached_property
    def _plugins(self) -> dict[str, InstalledPlugin]:
        return installed_plugins(self._settings)


def _missing(name: str) -> Resolution:
    return Resolution("missing", (), f"There is no skill {name}. Hermes runs without it.")


def _unsupported(name: str, skills: tuple[Skill, ...], reason: str) -> Resolution:
    return Resolution("unsupported", skills, f"Hermes does not load {name} here. {reason}")


def _disabled(name: str, skills: tuple[Skill, ...]) -> Resolution:
    return Resolution("disabled", skills, f"The skill {name} is disabled, so Hermes runs without it.")
