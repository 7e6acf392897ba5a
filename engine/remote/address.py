"""Where a remote engine is, and the command line that reaches it."""

import re
from typing import Literal

from msgspec import Struct

from engine.errors import InvalidInput

SERVER_FOLDER = ".local/share/clew/server"
"""Where Clew is set up on a server, within the user's home. Its command is `bin/clew`."""
NOT_INSTALLED_STATUS = 127
OWNER_MARK = "clew-home-owner"

# These scripts hold no single quote, ! or newline, so that any login shell hands them to sh unchanged.
# A shell that is not interactive has no ~/.local/bin on its PATH.
SERVE_SCRIPT = (
    f'for clew in "$HOME/{SERVER_FOLDER}/bin/clew" clew "$HOME/.local/bin/clew"; do '
    f'command -v "$clew" >/dev/null && exec "$clew" serve; done; exit {NOT_INSTALLED_STATUS}'
)
# Docker enters as root, and Hermes could not read the files that root leaves in its home.
_OWNER_SCRIPT = (
    'if [ "$(id -u)" = 0 ] && owner=$(stat -Lc %u "${HERMES_HOME:-$HOME/.hermes}" 2>/dev/null) && [ "$owner" -gt 0 ]; '
    f'then echo "{OWNER_MARK} $owner" >&2; exit 1; fi; '
)
_SSH_OPTIONS = ("ConnectTimeout=15", "ServerAliveInterval=15", "ClearAllForwardings=yes", "RemoteCommand=none")

# None begins with a dash or holds what a shell reads, since ssh puts names into a ProxyCommand.
_USER = r"(?:(?P<user>\w[\w.@+-]*)@)?"
_SSH = re.compile(_USER + r"(?:(?P<host>\w[\w.+-]*)|\[(?P<ipv6>[0-9a-fA-F:.]+(?:%\w+)?)\])(?::(?P<port>[0-9]{1,5}))?/?")
_DOCKER = re.compile(_USER + r"(?P<name>[a-zA-Z0-9][a-zA-Z0-9_.-]*)/?")
_FORMS = "ssh://[USER@]HOST[:PORT], docker://[USER@]NAME or exec:COMMAND"


class Address(Struct, frozen=True):
    kind: Literal["ssh", "docker", "exec"]
    target: str
    """The host, the container or the command."""
    user: str = ""
    port: int = 0

    @property
    def name(self) -> str:
        """What messages call it."""
        return "the server" if self.kind == "exec" else self.target

    def __str__(self) -> str:
        if self.kind == "exec":
            return f"exec:{self.target}"
        user, port = f"{self.user}@" if self.user else "", f":{self.port}" if self.port else ""
        host = f"[{self.target}]" if ":" in self.target else self.target
        return f"{self.kind}://{user}{host}{port}"


def parse_address(text: str) -> Address:
    scheme, _, rest = text.strip().partition(":")
    scheme, place = scheme.lower(), rest.removeprefix("//")
    if scheme == "exec" and rest.strip():
        return Address("exec", rest.strip())
    if scheme == "ssh" and (found := _SSH.fullmatch(place)) and 0 < int(found["port"] or 22) < 65536:
        return Address("ssh", found["host"] or found["ipv6"], found["user"] or "", int(found["port"] or 0))
    if scheme == "docker" and (found := _DOCKER.fullmatch(place)):
        return Address("docker", found["name"], found["user"] or "")
    # It is not quoted, since it may hold a password.
    raise InvalidInput(f"--remote takes {_FORMS}, with no password or folder in it. --home names the folder.")


def command_line(address: Address, script: str = SERVE_SCRIPT) -> list[str]:
    """Runs a script of sh on an SSH host or in a container, with standard input and output connected.

    In a container whose Hermes home is another user's, it only prints OWNER_MARK and that user, to try again as.
    """
    if address.kind == "docker":
        if address.user:
            return ["docker", "exec", "-i", "-u", address.user, address.target, "sh", "-c", script]
        return ["docker", "exec", "-i", address.target, "sh", "-c", _OWNER_SCRIPT + script]
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    options += ["-l", address.user] if address.user else []
    options += ["-p", str(address.port)] if address.port else []
    return ["ssh", "-T", *options, "--", address.target, f"sh -c '{script}'"]
