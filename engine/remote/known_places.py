"""The SSH hosts and the containers that this machine knows, to offer as connections."""

import glob
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from engine.errors import ClewError, InvalidInput
from engine.remote.address import parse_address
from engine.storage.files import MIB, read_bytes

_DOCKER_S = 10
_SETTING = re.compile(r"\s*(host|include)(?:\s*=\s*|\s+)(.*)", re.IGNORECASE)
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(#.*)|(\S+)""")


def ssh_hosts() -> list[str]:
    """The hosts that the user's SSH config names, in its order. A pattern is no host."""
    return _usable("ssh", _hosts_in(Path.home() / ".ssh" / "config", set()))


def containers() -> list[str]:
    """The names of the running containers. Raises ClewError if Docker does not say."""
    try:
        listed = subprocess.run(
            ["docker", "ps", "--format", "{{.Names}}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_DOCKER_S,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError:
        raise ClewError("There is no `docker` on this machine.") from None
    except subprocess.TimeoutExpired:
        raise ClewError(f"`docker ps` did not answer within {_DOCKER_S} s.") from None
    if listed.returncode:
        raise ClewError(f"`docker ps` failed: {' '.join(listed.stderr.split())[:300]}")
    return _usable("docker", (line.partition(",")[0] for line in listed.stdout.split()))


def _hosts_in(config: Path, seen: set[Path]) -> Iterator[str]:
    try:
        if config.resolve() in seen or not config.is_file():
            return
        seen.add(config.resolve())
        text = read_bytes(config, 4 * MIB).decode("utf-8-sig", errors="replace")
    except (ClewError, OSError, ValueError):
        return
    for setting in filter(None, map(_SETTING.fullmatch, text.splitlines())):
        words = [word for double, single, _, bare in _WORD.findall(setting[2]) if (word := double or single or bare)]
        if setting[1].lower() == "host":
            yield from words
            continue
        for word in words:
            folder = Path.home() if word.startswith("~/") else Path.home() / ".ssh"
            for name in sorted(glob.glob(word.removeprefix("~/"), root_dir=folder)):  # noqa: PTH207 - it may be absolute
                yield from _hosts_in(folder / name, seen)


def _usable(scheme: str, names: Iterable[str]) -> list[str]:
    usable = []
    for name in dict.fromkeys(names):
        with suppress(InvalidInput):
            parse_address(f"{scheme}://{name}")
            usable.append(name)
    return usable
