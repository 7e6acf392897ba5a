"""The variables and credential files that a skill says it needs, and which of them a home lacks."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.home.config import section
from engine.home.skills.frontmatter import is_set, names_in
from engine.home.skills.settings import SkillSettings

_VARIABLE_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
# Hermes hands no skill its own stores of keys, so to a skill these are never there.
_OWN_STORES = (
    *("auth.json", "auth.lock", ".anthropic_oauth.json", "webhook_subscriptions.json", "auth/google_oauth.json"),
    *("cache/bws_cache.json", "mcp-tokens", "browser-profile", "vault", "skills/.hub"),
)
_VARIABLE_FILE = re.compile(r"\.envrc|\.env(\.(local|development|production|test|staging))?", re.IGNORECASE)


class MissingSetup(Struct, frozen=True):
    """What a skill needs and does not have."""

    skill: str
    variables: tuple[str, ...]
    files: tuple[str, ...]

    @property
    def message(self) -> str:
        needs = []
        if self.variables:
            needs.append(f"a value for {', '.join(self.variables)} in .env")
        if self.files:
            needs.append(f"its own credential file {', '.join(self.files)} inside the Hermes home")
        return f"The skill {self.skill} is not set up: it needs {', and '.join(needs)}."


def find_missing_setup(name: str, fields: dict[str, Any], settings: SkillSettings) -> MissingSetup | None:
    # A secret manager fills Hermes' environment as it starts, and only it knows with what.
    sources = section(settings.config, "secrets")
    has_manager = any(section(sources, source).get("enabled") for source in sources)
    required = [] if has_manager else _required_variables(fields)
    variables = tuple(variable for variable in required if not settings.variables.get(variable))
    files = tuple(path for path in _required_files(fields) if not _is_usable(path, settings.home.path))
    return MissingSetup(name, variables, files) if variables or files else None


def _entries(value: Any) -> list[Any]:
    return [value] if isinstance(value, dict) else value if isinstance(value, list) else []


def _required_variables(fields: dict[str, Any]) -> list[str]:
    """From all three ways of declaring one. The first mention says whether it is optional."""
    is_optional: dict[str, bool] = {}
    for entry in _entries(fields.get("required_environment_variables")):
        if isinstance(entry, dict):
            name = str(entry.get("name") or entry.get("env_var") or "")
            is_optional.setdefault(name.strip(), is_set(entry.get("optional")))
        elif type(entry) is str:
            is_optional.setdefault(entry.strip(), False)
    collected = [section(entry).get("env_var") for entry in _entries(section(fields, "setup").get("collect_secrets"))]
    for name in names_in(collected) + names_in(section(fields, "prerequisites").get("env_vars")):
        is_optional.setdefault(name, False)
    return [name for name, optional in is_optional.items() if not optional and _VARIABLE_NAME.fullmatch(name)]


def _required_files(fields: dict[str, Any]) -> list[str]:
    entries = fields.get("required_credential_files")
    if not isinstance(entries, list):
        return []
    paths = (entry.get("path") or entry.get("name") if isinstance(entry, dict) else entry for entry in entries)
    return names_in([path for path in paths if type(path) is str and "\0" not in path])


def _is_usable(relative: str, home: Path) -> bool:
    home = Path(os.path.realpath(home))
    path = Path(os.path.realpath(home / relative))
    return (
        not Path(relative).is_absolute()
        and path.is_relative_to(home)
        and os.path.isfile(path)  # noqa: PTH113
        and not _VARIABLE_FILE.fullmatch(path.name)
        and not any(path.is_relative_to(home / store) for store in _OWN_STORES)
    )
