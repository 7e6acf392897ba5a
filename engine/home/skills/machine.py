"""Whether a skill's `platforms`, `environments` and `requires_apps` fit this machine, as Hermes judges it."""

import os
import sys
from functools import cache
from pathlib import Path

from engine.home.config import section
from engine.home.skills.frontmatter import names_in
from engine.home.skills.header import Conditions
from engine.home.skills.plugins import declared_apps
from engine.home.skills.rules import CONTAINER_BY_ROOT_MOUNT, KANBAN_BY_PLATFORM, REQUIRES_APPS
from engine.home.skills.settings import SkillSettings

_PLATFORMS = {"macos": "darwin", "windows": "win32"}
_RUNTIMES = ("kubepods", "containerd", "crio")


def why_not_loaded(conditions: Conditions | None) -> str:
    """Why Hermes won't load the skill by name on this machine, or empty. Only the operating system can be why."""
    platforms = conditions.platforms if conditions else ()
    if not platforms or any(sys.platform.startswith(_PLATFORMS.get(name.lower(), name.lower())) for name in platforms):
        return ""
    return f"It is only for {', '.join(platforms)}."


def why_not_offered(conditions: Conditions | None, settings: SkillSettings) -> str:
    """Why Hermes neither lists the skill nor gives it a command. Empty if it does."""
    if conditions is None:
        return ""
    if reason := why_not_loaded(conditions):
        return reason
    if conditions.environments and not any(_is_present(name.lower(), settings) for name in conditions.environments):
        return f"It is offered only under {', '.join(conditions.environments)}."
    if conditions.apps and settings.rules.has(REQUIRES_APPS):
        declared = declared_apps(settings)
        if absent := [name for name in conditions.apps if name not in declared]:
            return f"It needs the app {', '.join(absent)}, which no enabled plugin provides."
    return ""


def _is_present(environment: str, settings: SkillSettings) -> bool:
    """One that Hermes does not know always is."""
    if environment == "kanban":
        by_platform = section(settings.config, "platform_toolsets").values()
        return (
            "kanban" in names_in(settings.config.get("toolsets"))
            or any(map(os.environ.get, ("HERMES_KANBAN_TASK", "HERMES_KANBAN_BOARD")))
            or (any("kanban" in names_in(names) for names in by_platform) and settings.rules.has(KANBAN_BY_PLATFORM))
        )
    if environment == "docker":
        return _in_linux_container(settings.rules.has(CONTAINER_BY_ROOT_MOUNT))
    if environment == "s6":
        return Path("/run/s6").is_dir() or Path("/package/admin/s6-overlay").is_dir()
    return True


@cache
def _in_linux_container(root_mount_only: bool) -> bool:
    def lines_of(path: str) -> list[str]:
        try:
            return Path(path).read_text("utf-8", "replace").splitlines()
        except OSError:
            return []

    mounts = [line for line in lines_of("/proc/self/mountinfo") if not root_mount_only or line.split()[4:5] == ["/"]]
    return (
        any(Path(marker).exists() for marker in ("/.dockerenv", "/run/.containerenv"))
        or bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
        or any(
            word in line for line in lines_of("/proc/1/cgroup") for word in ("docker", "podman", "/lxc/", *_RUNTIMES)
        )
        or any(word in line for line in mounts for word in _RUNTIMES)
    )
