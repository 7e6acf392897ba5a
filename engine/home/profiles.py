"""Which Hermes home and profile to open."""

import os
import re
import sys
from pathlib import Path

from msgspec import Struct

from engine.bridge.source import HermesFeature
from engine.errors import NotFound
from engine.home.hermes_lookup import hermes_at

_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
# Hermes' logs and heartbeats leave folders behind, which have none of these.
_PROFILE_FILES = ("config.yaml", ".env", "SOUL.md", "profile.yaml", "auth.json", "state.db")
_SKIPS_LEFTOVER_FOLDERS = HermesFeature("hermes_constants.py", "named_profile_has_identity")


class Home(Struct, frozen=True):
    root: Path
    profile: str = "default"
    demo: bool = False

    @property
    def path(self) -> Path:
        return self.root if self.profile == "default" else self.root / "profiles" / self.profile

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def data_dir(self) -> Path:
        override = os.environ.get("CLEW_DATA_DIR")
        if not override:
            return self.path / "plugin-data" / "clew"
        # Profiles share nothing, even under one override.
        folder = Path(override).expanduser().absolute()
        return folder if self.profile == "default" else folder / "profiles" / self.profile

    def profiles(self) -> list[str]:
        named = [path for path in (self.root / "profiles").glob("*/") if _PROFILE_NAME.fullmatch(path.name)]
        live = [path for path in named if _is_live_profile(path)]
        folders = live if live == named or hermes_at(self.root).has(_SKIPS_LEFTOVER_FOLDERS) else named
        return ["default", *sorted(path.name for path in folders if path.name != "default")]

    def with_profile(self, name: str) -> "Home":
        if name.lower() not in self.profiles():
            raise NotFound(f"{self.root} has no profile {name!r}. It has: {', '.join(self.profiles())}.")
        return Home(self.root, name.lower(), self.demo)


def _is_live_profile(folder: Path) -> bool:
    is_deleted = os.path.lexists(folder.parent / ".deleted" / folder.name)
    return not is_deleted and any(os.path.lexists(folder / name) for name in _PROFILE_FILES)


def default_root() -> Path:
    name = "hermes" + os.environ.get("HERMES_DATA_DIR_SUFFIX", "")
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / name
    return Path.home() / f".{name}"


def find_home(path: str | None = None, profile: str | None = None) -> Home | None:
    """The home that is named, or else this machine's. None if it has none."""
    chosen = os.path.expandvars(os.environ.get("HERMES_HOME", "").strip())
    folder = Path(path or chosen or default_root()).expanduser().absolute()
    if path and not folder.is_dir():
        raise NotFound(f"There is no Hermes home at {folder}.")
    if not folder.is_dir():
        return None
    if folder.parent.name == "profiles" and _PROFILE_NAME.fullmatch(folder.name):
        home = Home(folder.parent.parent, folder.name)
    else:
        home = Home(folder)
        active = folder / "active_profile"
        if not path and not profile and active.is_file():
            profile = active.read_text("utf-8-sig").strip()
    return home.with_profile(profile) if profile else home
