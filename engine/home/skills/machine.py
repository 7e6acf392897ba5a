"""Whether a skill's `platforms` and `environments` fit this machine, as Hermes judges it."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from engine.home.skills.frontmatter import names_in

_PLATFORMS = {"macos": "darwin", "windows": "win32"}


def fits_platform(platforms: tuple[str, ...]) -> bool:
    return any(sys.platform.startswith(_PLATFORMS.get(name.lower(), name.lower())) for name in platforms)


def fits_environment(environments: tuple[str, ...], config: dict[str, Any]) -> bool:
    """One that Hermes does not know always fits."""
    present = {
        "kanban": "kanban" in names_in(config.get("toolsets"))
        or any(map(os.environ.get, ("HERMES_KANBAN_TASK", "HERMES_KANBAN_BOARD"))),
        "docker": _in_linux_container(),
        "s6": Path("/run/s6").is_dir() or Path("/package/admin/s6-overlay").is_dir(),
    }
    return any(present.get(name.lower(), True) for name in environments)


@cache
def _in_linux_container() -> bool:
    def mentions(path: str, *words: str) -> bool:
        try:
            return any(word in Path(path).read_text("utf-8", "replace") for word in words)
        except OSError:
            return False

    runtimes = ("kubepods", "containerd", "crio")
    return (
        any(Path(marker).exists() for marker in ("/.dockerenv", "/run/.containerenv"))
        or bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
        or mentions("/proc/1/cgroup", "docker", "podman", "/lxc/", *runtimes)
        or mentions("/proc/self/mountinfo", *runtimes)
    )
