"""Installs Clew's plugin in a Hermes profile, and removes it."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

import resources
from engine import VERSION
from engine.bridge.source import HermesFeature
from engine.errors import ClewError, Refused
from engine.home.clew_command import clew_command, clew_environment
from engine.home.config import parse_yaml, read_config, section, with_key
from engine.home.guarded import GuardedWriter, exact_text
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home
from engine.storage.files import MIB, pretty_json, read_json, read_text, write_atomic
from engine.triggers.scripts import link_of, own_scripts, renew_scripts

TOOL_SCHEMAS = resources.ROOT / "agent_tools.json"
"""The agent tools as the model is told them. `python -m tests.references` writes it from their code."""
_NAME = "clew"
_LINK = "clew.json"
_PLUGINS_IN_ACP = HermesFeature("acp_adapter/session.py", "_get_platform_tools")
_SOURCE = Path(__file__).parent.parent / "in_hermes" / "plugin" / "__init__.py"
_SAME_NAMES = "it has {}, and so has Clew: Hermes keeps only one of each"
# By the name in a plugin's manifest, or its folder's.
_ORIGINALS = {
    **dict.fromkeys(("arachne-flow", "flowcanvas"), ("Arachne Flow", _SAME_NAMES.format("flow_ tools and /flow"))),
    "taskreel": ("Taskreel", _SAME_NAMES.format("save_routine, run_routine and list_routines")),
    "skill-layers": ("Skill Layers", _SAME_NAMES.format("skill_layers_ tools and `hermes skill-layers`")),
    "ariadne-thread": ("Ariadne's Thread", "it edits the same crons and skills, with a history of its own"),
}


class PluginClash(Struct, frozen=True):
    plugin: str
    message: str


class PluginState(Struct, frozen=True):
    state: Literal["connected", "outdated", "disconnected"]
    """`outdated`: the plugin is on, but another Clew wrote it."""
    path: str
    clashes: list[PluginClash]


class PluginRenewal(Struct, frozen=True):
    changed: bool
    uses_other_clew: bool
    """The plugin or a script names another copy of Clew, and was left to it."""


def plugin_state(home: Home) -> PluginState:
    folder, (enabled, disabled) = _folder(home), _switches(read_config(home.config_file))
    clashes = _clashes(home, set(enabled) - set(disabled))
    if _NAME not in enabled or _NAME in disabled or not (folder / _LINK).exists():
        return PluginState("disconnected", str(folder), clashes)
    current = all((folder / name).is_file() and (folder / name).read_bytes() == data for name, data in _files().items())
    return PluginState("connected" if current else "outdated", str(folder), clashes)


def plugin_serves_chats(home: Home) -> bool:
    """Whether an ACP chat gets this Clew's tools from the plugin. If not, it needs them as an MCP server."""
    try:
        plugin, config = plugin_state(home), read_config(home.config_file)
    except (ClewError, OSError):
        return False
    # `hermes tools` lists a plugin's toolset as known, and leaves it out of the platform's own, to switch it off.
    known, chosen = (_names(section(config, key).get("acp")) for key in ("known_plugin_toolsets", "platform_toolsets"))
    is_off = (_NAME in known and _NAME not in chosen) or _NAME in str(section(config, "agent").get("disabled_toolsets"))
    works = plugin.state == "connected" and not plugin.clashes and not is_off
    return works and installed_hermes(home).has(_PLUGINS_IN_ACP)


def connect(home: Home) -> PluginState:
    """Also points an installed plugin, and the scripts of schedules, at this Clew."""
    folder = _own_folder(home)
    change = _config_change(home, on=True)
    for name, data in _files().items():
        write_atomic(folder / name, data)
    GuardedWriter(home.data_dir).write_file("config", "config.yaml", home.config_file, *change)
    renew_scripts(home)
    return plugin_state(home)


def renew(home: Home) -> PluginRenewal:
    """After an upgrade. It switches nothing on, and keeps the environment that the plugin was installed with."""
    folder, changed = _folder(home), False
    own = repr(clew_command())
    uses_other = any(link_of(home, str(path)) and own not in exact_text(path) for path in own_scripts(home))
    if (folder / _LINK).exists():
        link = section(read_json(folder / _LINK))
        if link.get("command") != clew_command():
            return PluginRenewal(changed=False, uses_other_clew=True)
        for name, data in _files(section(link, "environment")).items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != data:
                write_atomic(folder / name, data)
                changed = True
    return PluginRenewal(changed, uses_other)


def disconnect(home: Home) -> PluginState:
    """Flows, routines, layers, settings and schedules stay."""
    folder = _own_folder(home)
    GuardedWriter(home.data_dir).write_file("config", "config.yaml", home.config_file, *_config_change(home, on=False))
    if folder.exists():
        shutil.rmtree(folder)
    return plugin_state(home)


def _folder(home: Home) -> Path:
    return home.path / "plugins" / _NAME


def _own_folder(home: Home) -> Path:
    folder = _folder(home)
    if folder.exists() and not (folder / _LINK).exists() and any(folder.iterdir()):
        raise Refused(f"{folder} holds a plugin that Clew did not write. Move it away first.")
    return folder


def _files(environment: Mapping[str, str] | None = None) -> dict[str, bytes]:
    schemas = read_json(TOOL_SCHEMAS)
    environment = clew_environment() if environment is None else environment
    link = {"version": 1, "command": clew_command(), "environment": environment, "tools": schemas}
    manifest = [
        f"name: {_NAME}",
        f'version: "{VERSION}"',
        "description: Flows, routines and skill layers, served by Clew",
        "provides_tools:",
        *(f"  - {schema['name']}" for schema in schemas),
        "",
    ]
    skills = sorted((resources.ROOT / "skills").glob("*/SKILL.md"))
    # The link comes first, since it marks the folder as Clew's. Hermes sees no plugin until the manifest is there.
    return {
        _LINK: pretty_json(link),
        "__init__.py": _SOURCE.read_bytes(),
        **{f"skills/{path.parent.name}/SKILL.md": path.read_bytes() for path in skills},
        "plugin.yaml": "\n".join(manifest).encode(),
    }


def _switches(config: object) -> tuple[list[str], list[str]]:
    # Hermes ignores either key unless it holds a list.
    enabled, disabled = (section(config, "plugins").get(key) for key in ("enabled", "disabled"))
    return _names(enabled), _names(disabled)


def _names(stored: object) -> list[str]:
    return [str(name) for name in stored] if isinstance(stored, list) else []


def _config_change(home: Home, on: bool) -> tuple[str, str]:
    before = after = exact_text(home.config_file)
    enabled, disabled = _switches(read_config(home.config_file))
    if on != (_NAME in enabled):
        others = [name for name in enabled if name != _NAME]
        after = with_key(after, ("plugins", "enabled"), [*others, _NAME] if on else others)
    if _NAME in disabled:
        after = with_key(after, ("plugins", "disabled"), [name for name in disabled if name != _NAME])
    return before, after


def _clashes(home: Home, switched_on: set[str]) -> list[PluginClash]:
    found = []
    for key in sorted(switched_on):
        names = [key.rpartition("/")[2]]
        with suppress(ClewError, OSError):
            manifest = parse_yaml(read_text(home.path / "plugins" / key / "plugin.yaml", MIB), key)
            names.append(str(section(manifest).get("name")))
        for name in (name.lower().replace("_", "-").removeprefix("hermes-") for name in names):
            if name in _ORIGINALS:
                title, cause = _ORIGINALS[name]
                found.append(
                    PluginClash(key, f"{title} is on: {cause}. Switch it off with `hermes plugins disable {key}`.")
                )
                break
    return found
