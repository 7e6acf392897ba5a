"""What a home's plugins add to its skills, as far as their files tell. No plugin's code is run."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError
from engine.home.config import parse_yaml, section
from engine.home.skills.frontmatter import names_in
from engine.home.skills.settings import SkillSettings
from engine.storage.files import MIB, read_json, read_text


class InstalledPlugin(Struct, frozen=True):
    name: str
    folder: Path | None
    """None for one that is enabled and lives outside the home, such as one that came with Hermes."""
    enabled: bool


def installed_plugins(settings: SkillSettings) -> dict[str, InstalledPlugin]:
    """A home's plugins, by the name that stands before the colon of `plugin:skill`."""
    switches = section(settings.config, "plugins")
    enabled, disabled = (set(names_in(switches.get(key))) for key in ("enabled", "disabled"))
    plugins = {name: InstalledPlugin(name, None, True) for name in enabled - disabled}
    for folder in (settings.home.path / "plugins").glob("*/"):
        name = folder.name
        with suppress(ClewError, OSError):
            manifest = parse_yaml(read_text(folder / "plugin.yaml", MIB), "plugin.yaml")
            name = str(section(manifest).get("name") or name)
        names = {name, folder.name}
        plugins.pop(folder.name, None)
        plugins[name] = InstalledPlugin(name, folder, bool(names & enabled) and not names & disabled)
    return plugins


def declared_apps(settings: SkillSettings) -> set[str]:
    """The apps that enabled plugins declare. Whether one is installed, only a running Hermes knows."""
    folders = (plugin.folder for plugin in installed_plugins(settings).values() if plugin.enabled)
    return {name for folder in folders if folder for name in _apps_in(folder / "plugin.json")}


def _apps_in(manifest: Path) -> Iterator[str]:
    with suppress(ClewError, OSError):
        for extension in section(read_json(manifest), "extensions").values():
            servers = section(extension, "servers")
            yield from (name.lower() for name in servers if section(servers, name).get("app"))
