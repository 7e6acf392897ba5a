"""Sets one variable of a profile's .env, and keeps the file's other bytes."""

import codecs
import io
import re
import stat

from engine.errors import Conflict, InvalidInput, Refused
from engine.home.env_file import managed_folder, read_env_file, variables_in
from engine.home.profiles import Home
from engine.storage.files import MIB, read_bytes, write_atomic
from engine.storage.locks import locked

MAX_SECRET_LENGTH = 16_384
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
# Hermes hands .env to all that it starts, and these would change how that runs.
_RESERVED = re.compile(r"(?:HERMES|LD|DYLD)_\w*|PYTHON\w*|PATH|HOME|SHELL|ENV|BASH_ENV|NODE_OPTIONS", re.IGNORECASE)
_NEEDS_NO_QUOTES = re.compile(r"[\w./:@+=,%-]+", re.ASCII)
_START_OF_LINE = re.compile(r"\s*(?:export[ \t]+)?")
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def set_variable(home: Home, name: str, value: str, replace: bool) -> None:
    """No earlier version is kept, since that would be a copy of every secret."""
    if not _NAME.fullmatch(name):
        raise InvalidInput("A secret's name is letters, digits and _, and starts with no digit. MY_API_KEY is one.")
    if _RESERVED.fullmatch(name):
        raise InvalidInput(f"{name} changes how Hermes or its commands run. Give the secret another name.")
    if not value or len(value) > MAX_SECRET_LENGTH or not value.isprintable():
        raise InvalidInput(f"A secret is one line of 1 to {MAX_SECRET_LENGTH:,} characters.")
    if name in read_env_file(managed_folder() / ".env"):
        raise Refused(f"{name} is set by this machine's administrator, so a change here would have no effect.")
    path = (home.path / ".env").resolve()
    with locked(home.data_dir / "locks" / "edits.lock"):
        before = read_bytes(path, MIB) if path.exists() else b""
        variables = variables_in(before)
        if variables.get(name) == value:
            return
        if variables.get(name) and not replace:
            raise Conflict(f"{name} already has another value. Nothing was changed.")
        after = _with_line(before, name, f"{name}={_quoted(value)}")
        if variables_in(after).get(name) != value:
            raise InvalidInput(
                f"Hermes would not read that value back from {path}, so nothing was changed. "
                "It fills in ${…}, and a quote that an earlier line leaves open hides later lines."
            )
        write_atomic(path, after, stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600)


def _quoted(value: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    if "'" not in value and "\\" not in value:
        return f"'{value}'"
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _with_line(data: bytes, name: str, line: str) -> bytes:
    """In place of the last line that sets the name, which is the one that counts, or else at the end."""
    from dotenv.parser import parse_stream

    charset = _UTF16.get(data[:2], "utf-8")
    errors = "surrogateescape" if charset == "utf-8" else "surrogatepass"
    whole = data.decode(charset, errors)
    text = whole.removeprefix("\ufeff")
    newline = "\r\n" if "\r\n" in text else "\n"
    entries = list(parse_stream(io.StringIO(text, newline="")))
    pieces = [entry.original.string for entry in entries]
    if places := [place for place, entry in enumerate(entries) if entry.key == name]:
        start = _START_OF_LINE.match(pieces[places[-1]])
        assert start
        pieces[places[-1]] = start[0] + line + newline
    else:
        pieces += ["" if not text or text.endswith(("\n", "\r")) else newline, line, newline]
    return (whole.removesuffix(text) + "".join(pieces)).encode(charset, errors)
