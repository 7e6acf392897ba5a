"""A profile's config.yaml, as the installed Hermes reads it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from engine.bridge.source import HermesFeature
from engine.errors import ClewError, InvalidInput
from engine.home.env_file import managed_folder, read_env
from engine.home.hermes_lookup import MAX_CONFIG_BYTES, hermes_at
from engine.home.yaml_text import parse_document, parse_yaml, section, with_key
from engine.storage.files import read_text

__all__ = ["config_in_effect", "managed_config", "parse_yaml", "read_config", "section", "with_key"]

# It refuses a file with a repeated key, of which PyYAML takes the last, and reads `y` and `n` as booleans.
_READS_WITH_RUAMEL = HermesFeature("hermes_yaml.py", "ruamel")
_KEEPS_LAST_GOOD_CONFIG = HermesFeature("hermes_cli/config_backups.py", "load_newest_good_backup")
_TAKES_ENV_PREFIX = HermesFeature("hermes_cli/config.py", "_env_ref_var_name")
_VARIABLE = re.compile(r"\$\{([^}]{1,200})\}")
# Aliases can make a small file stand for billions of values.
_MAX_VALUES = 1_000_000


def read_config(path: Path, expand: bool = True) -> dict[str, Any]:
    """The file's settings under the managed ones, with each `${VARIABLE}` filled in unless `expand` is off.

    Raises InvalidInput for a file that Hermes ignores.
    """
    return _completed(_stored(path, path.parent), path.parent, expand)


def config_in_effect(path: Path, expand: bool = True) -> dict[str, Any]:
    """What Hermes goes by. For a file that it ignores, that is its last good copy, or else no settings."""
    profile = path.parent
    with suppress(ClewError, OSError):
        return read_config(path, expand)
    copies = list(profile.glob(f"backups/config/{path.name}.good.*"))
    with suppress(ClewError, OSError):
        if copies and hermes_at(profile).has(_KEEPS_LAST_GOOD_CONFIG):
            return _completed(_stored(max(copies), profile), profile, expand)
    return managed_config(profile)


def managed_config(profile: Path) -> dict[str, Any]:
    """What an administrator has fixed. Hermes goes on without a file that it can't read."""
    try:
        config = _stored(managed_folder() / "config.yaml", profile)
    except (ClewError, OSError):
        return {}
    return config | {"model": {"default": config["model"]}} if isinstance(config.get("model"), str) else config


def _stored(path: Path, profile: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    text = read_text(path, MAX_CONFIG_BYTES)
    document = parse_document(text, str(path))
    if (document.repeated_key or document.has_disputed_words) and not hermes_at(profile).has(_READS_WITH_RUAMEL):
        document = parse_document(text, str(path), disputed_as_text=True)
    elif document.repeated_key:
        raise InvalidInput(f"{path} sets {document.repeated_key}, so Hermes ignores the whole file. Keep one of them.")
    if not isinstance(document.value, dict | None):
        raise InvalidInput(f"{path} must hold a mapping of settings.")
    return document.value or {}


def _completed(config: dict[str, Any], profile: Path, expand: bool) -> dict[str, Any]:
    @cache
    def variables() -> dict[str, str]:
        return dict(os.environ) | read_env(profile)

    def value_of(reference: re.Match[str]) -> str:
        name = reference[1]
        if not name.isidentifier() and hermes_at(profile).has(_TAKES_ENV_PREFIX):
            name = name.strip().removeprefix("env:").strip()
        return variables().get(name, reference[0])

    try:
        merged = _overlaid(config, managed_config(profile))
        return _copied(merged, (lambda text: _VARIABLE.sub(value_of, text)) if expand else str)
    except RecursionError:
        raise InvalidInput(f"The aliases in {profile / 'config.yaml'} repeat without end, or nearly so.") from None


def _copied(config: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    left = _MAX_VALUES

    def copy(value: Any) -> Any:
        nonlocal left
        left -= 1
        if left < 0:
            raise RecursionError
        if isinstance(value, dict):
            return {key: copy(item) for key, item in value.items()}
        if isinstance(value, list):
            return [copy(item) for item in value]
        return change(value) if isinstance(value, str) else value

    return copy(config)


def _overlaid(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    merged = dict(lower)
    for key, value in upper.items():
        if isinstance(lower.get(key), dict) and isinstance(value, dict | None):
            merged[key] = _overlaid(lower[key], value or {})
        else:
            merged[key] = value
    return merged
