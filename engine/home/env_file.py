"""A profile's .env, as Hermes reads it."""

import codecs
import io
import os
from contextlib import suppress
from pathlib import Path

from engine.errors import ClewError
from engine.storage.files import MIB, read_bytes


def managed_folder() -> Path:
    """Where an administrator keeps a config.yaml and an .env that override every profile's."""
    return Path(os.environ.get("HERMES_MANAGED_DIR", "").strip() or "/etc/hermes")


def read_env(profile: Path) -> dict[str, str]:
    """The variables that Hermes loads for the profile in this folder. They hold secrets: never show them."""
    variables = read_env_file(profile / ".env")
    # Hermes, too, goes on without a managed file that it can't read.
    with suppress(ClewError, OSError):
        variables |= read_env_file(managed_folder() / ".env")
    return variables


def read_env_file(path: Path) -> dict[str, str]:
    return variables_in(read_bytes(path, MIB)) if path.exists() else {}


def variables_in(data: bytes) -> dict[str, str]:
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    # `dotenv_values` would log each line that it can't read.
    lines = parse_stream(io.StringIO(_text_of(data), newline=None))
    variables = resolve_variables([(line.key, line.value) for line in lines if line.key], override=True)
    return {name: value for name, value in variables.items() if value is not None}


def env_text(path: Path) -> str:
    return _text_of(read_bytes(path, MIB))


def _text_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    return text.replace("\0", "")
