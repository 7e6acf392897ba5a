"""Turns typed text into local paths, and decides which of them Clew may read. It never reads credentials."""

import os
import re
from pathlib import Path

from engine.errors import Refused
from engine.flow.path_spelling import LOCAL_URL, check_spelling, refuse_device, without_quotes
from engine.home.profiles import Home
from engine.storage.grants import KEY_FILE

# Starts of paths within a profile's home, so that backups beside a store count too.
_HERMES_STORES = (
    *("auth.", "auth/", "config.yaml", "credentials", "gateway.json", ".anthropic_oauth", "google_token"),
    *("google_oauth", "google_client_secret", "webhook_subscriptions", "cache/bws_cache", "pairing/", "mcp-tokens/"),
    *("platforms/pairing/", "platforms/whatsapp/", "whatsapp/", "weixin/", "shared/nous_auth", "state-snapshots/"),
    "backups/",
)
_USER_STORES = (".ssh/", ".aws/", ".gnupg/", ".kube/", ".netrc", ".pgpass", ".git-credentials")
# Whoever can write these decides what Hermes or Clew runs, and with which grants.
_HERMES_CONTROLS = ("cron/jobs.json", "hooks/", "plugins/", "state.db", "shell-hooks-allowlist")
_KEY_FILES = (KEY_FILE, "messaging-secret")


def spelled_path(text: str) -> Path:
    """The path that a text names on this machine. Nothing on disk is looked at."""
    text = without_quotes(text)
    if local_url := LOCAL_URL.fullmatch(text):
        from urllib.request import url2pathname

        text = url2pathname(local_url[1])
    check_spelling(text)
    path = Path(os.path.expanduser(with_drive(text)))  # noqa: PTH111 - an unknown ~name is just a name
    refuse_device(path.as_posix())
    return path


def with_drive(path: str) -> str:
    """On Windows, /c/work is C:/work, as in Hermes' shell, and /work is on the user's drive. Elsewhere it is kept."""
    if os.name != "nt" or not path.startswith("/"):
        return path
    drive = re.match(r"/([A-Za-z])(?:/|$)", path)
    return f"{drive[1].upper()}:/{path[3:]}" if drive else Path.home().drive + path


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_inside(real: Path, folder: Path) -> bool:
    return real.is_relative_to(real_path(folder))


def readable(path: Path, home: Home) -> Path:
    """Where the path really leads. Raises Refused for credentials, whoever asks."""
    real = real_path(path)
    spelled_path(str(real))
    if _holds_secrets(path, home) or _holds_secrets(real, home) or _is_secret_by_another_name(real, home):
        raise Refused(f"{path.name} may hold credentials, so Clew never reads it.")
    return real


def writable(path: Path, home: Home) -> Path:
    """As `readable`, and Refused too for Clew's own data and the files that steer Hermes."""
    try:
        real = readable(path, home)
    except Refused:
        raise Refused(f"{path.name} may hold credentials, so Clew never writes it.") from None
    in_hermes, in_clew = _within_homes(real, home)
    if in_hermes.startswith(_HERMES_CONTROLS) or (in_clew and not in_clew.startswith("files/")):
        raise Refused(f"{real} belongs to {'Clew' if in_clew else 'Hermes'} itself, so no flow may write it.")
    return real


def media_roots(home: Home) -> list[Path]:
    extra = os.environ.get("CLEW_MEDIA_ROOTS", "").split(os.pathsep)
    folders = [home.path, home.data_dir, *(Path(folder.strip()).expanduser() for folder in extra)]
    return [folder for folder in folders if folder.is_absolute()]


def _holds_secrets(path: Path, home: Home) -> bool:
    # Windows opens "name." and "name::$DATA" as "name".
    name = path.name.casefold().partition(":")[0].rstrip(". ")
    if name.startswith(".env") or name in _KEY_FILES:
        return True
    in_hermes, in_clew = _within_homes(path, home)
    # Clew's history has old copies of config.yaml.
    return (
        in_hermes.startswith(_HERMES_STORES)
        or in_clew.startswith(("grants/", "history"))
        or _within(path, Path.home()).startswith(_USER_STORES)
    )


def _within_homes(path: Path, home: Home) -> tuple[str, str]:
    """The path within any profile's home, and within Clew's folder there."""
    in_hermes = re.sub(r"^profiles/[^/]+/", "", _within(path, home.root))
    return in_hermes, _within(path, home.data_dir) or in_hermes.partition("plugin-data/clew/")[2]


def _is_secret_by_another_name(real: Path, home: Home) -> bool:
    """A store may itself be a link to this file, or share its bytes through a hard link."""
    homes = {home.root, home.path}
    stores = [folder / name for folder in homes for name in (".env", "auth.json", "config.yaml")]
    return real.exists() and any(
        store.exists() and real.samefile(store) for store in (*stores, home.data_dir / KEY_FILE)
    )


def _within(path: Path, folder: Path) -> str:
    """In lower case, as most disks ignore it. Empty for a path outside the folder."""
    text = path.as_posix().casefold()
    starts = (f"{root.as_posix().casefold().rstrip('/')}/" for root in (folder, real_path(folder)))
    return next((text.removeprefix(start) for start in starts if text.startswith(start)), "")
