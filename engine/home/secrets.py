"""The secrets that a home holds, in all of its profiles."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from engine.errors import ClewError
from engine.home.env_file import env_text, managed_folder, read_env_file
from engine.home.hermes_lookup import MAX_CONFIG_BYTES
from engine.home.yaml_text import parse_document
from engine.storage.files import Mark, change_mark, read_bytes
from engine.storage.known_secrets import SecretValues
from engine.storage.redact import mask_everywhere
from engine.storage.secret_settings import kind_of_name, secrets_in, secrets_of

# For each folder of a profile, the names of the files in it where Hermes and its plugins keep credentials.
_STORES = {
    "": r"\.env(?!\.example).*|\.op\.env|config\.yaml|\.anthropic_oauth\.json"
    r"|(?:auth|gateway|webhook_subscriptions|honcho|mem0|supermemory|slack_tokens|google_\w+)\.json",
    "auth": r".*\.json",
    "mcp-tokens": r".*\.json",
    "shared": r"nous_auth\.json",
    "cache": r"(?:bws|op)_cache\.json",
    "hindsight": r"config\.json",
    "weixin/accounts": r"[^.]*\.json",
    "vault": r"vault\.key",
}
_SETTING = re.compile(r"""([\w-]{1,80})["']?:[ \t]+(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,{}\[\]]+))""")


def mask_secrets_of(root: Path) -> None:
    """From now on this home's secrets are masked on every way out. Its files are read when a text is first masked."""
    mask_everywhere(_secrets_at(root))


@lru_cache(maxsize=1)
def _secrets_at(root: Path) -> SecretValues:
    return SecretValues(_Stores(root).new_secrets)


class _Stores:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[Path, Mark] = {}

    def new_secrets(self) -> Iterator[str]:
        """Those of the files that changed since the last call."""
        # On a server, keys often come from the service's environment and are in no file.
        if not self._read:
            yield from _secrets_of_environment()
        for path in self._files():
            with suppress(ClewError, OSError):
                if self._read.get(path) != (mark := change_mark(path)):
                    yield from _secrets_of_file(path)
                    self._read[path] = mark

    def _files(self) -> Iterator[Path]:
        profiles = [self._root / "profiles" / name for name in _names_in(self._root / "profiles")]
        for profile in (self._root, managed_folder(), *profiles):
            present = _names_in(profile)
            for folder, pattern in _STORES.items():
                if not folder or folder.partition("/")[0] in present:
                    names = _names_in(profile / folder) if folder else present
                    yield from (profile / folder / name for name in filter(re.compile(pattern).fullmatch, names))


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - several times quicker, and this is asked often
    except OSError:
        return []


def _secrets_of_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        if name not in ("PWD", "HERMES_SESSION_KEY"):
            yield from secrets_of(kind_of_name(name), value)


def _secrets_of_file(path: Path) -> Iterator[str]:
    if ".env" in path.name:
        for name, value in _variables(path):
            yield from secrets_of(kind_of_name(name), value, any_name=True)
        return
    text = read_bytes(path, MAX_CONFIG_BYTES).decode("utf-8-sig", "replace")
    if path.suffix == ".key":
        yield text.strip()
        return
    with suppress(ClewError, ValueError, RecursionError):
        if path.suffix == ".json":
            yield from secrets_in(json.loads(text))
            return
        document = parse_document(text, str(path))
        yield from secrets_in(document.value)
        if not document.repeated_key:
            return
    # A file that is damaged, or half written, still holds its secrets.
    for name, *spellings in _SETTING.findall(text):
        yield from secrets_of(kind_of_name(name), "".join(spellings))


def _variables(path: Path) -> Iterator[tuple[str, str]]:
    """Also those that a later line replaces, or that are commented out: printing the file shows them all."""
    from dotenv.parser import parse_stream

    yield from read_env_file(path).items()
    uncommented = re.sub(r"(?m)^[ \t]*#[# \t]*(?=(?:export )?\w+=\S)", "", env_text(path))
    for line in parse_stream(io.StringIO(uncommented, newline=None)):
        if line.key and line.value:
            yield line.key, line.value
        elif line.error and (broken := re.match(r"\s*(?:export )?(\w+)=(.+)", line.original.string)):
            yield broken[1], broken[2].strip("\"' ")
