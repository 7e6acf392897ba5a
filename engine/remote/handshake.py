"""The first line each way, by which two Clews find out whether they can talk. Every version must read it."""

import hashlib
import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
from msgspec import Struct

import engine.api
from engine.api.core.events import ConnectionFault, Event
from engine.api.core.serialised import known_subclasses, signature_of
from engine.api.core.use_case import UseCase
from engine.errors import ClewError
from engine.home.clew_command import source_folder
from engine.remote.pipes import Pipe
from engine.storage.files import MIB, digest

PROTOCOL = 1
"""Raise it with any change to the frames or the messages."""
HELLO_MARK, WELCOME_MARK = b"clew-hello ", b"clew-welcome "
MAX_GREETING_BYTES = MIB


class Hello(Struct, frozen=True, kw_only=True):
    protocol: int
    version: str
    session: str
    """A secret of the client's, by which it finds its engine again."""
    sources: str = ""
    machine: str = ""
    home: str | None = None
    profile: str | None = None
    demo: bool = False
    keep_s: float = 0
    """How long the engine is to wait for a client that has gone without a word."""
    engine: str = ""
    """The one that it last spoke to, from which it has `received` frames."""
    received: int = 0


class Welcome(Struct, frozen=True, kw_only=True):
    protocol: int
    version: str
    fault: ConnectionFault = ""
    refusal: str = ""
    signatures: str = ""
    """Empty if both run the same source."""
    engine: str = ""
    received: int = 0
    profile: str = ""
    time: float = 0


def greeting(mark: bytes, content: Hello | Welcome) -> bytes:
    return mark + msgspec.json.encode(content) + b"\n"


def read_greeting(pipe: Pipe, mark: bytes, arrived: bytearray) -> bytes | None:
    """What follows the mark on its line. `arrived` is left with the bytes after it; or with all, if none comes."""
    while True:
        if (start := arrived.find(mark)) >= 0 and (end := arrived.find(b"\n", start)) >= 0:
            line = bytes(arrived[start + len(mark) : end])
            del arrived[: end + 1]
            return line
        try:
            more = pipe.read() if len(arrived) < MAX_GREETING_BYTES else b""
        except (OSError, ValueError):
            return None
        if not more:
            return None
        arrived += more


@cache
def sources_digest() -> str:
    """Of the engine's source. Where two are equal, the signatures need not be compared, which is far slower."""
    folder, summed = source_folder() / "engine", hashlib.sha256()
    for name in sorted(path.as_posix() for path in folder.rglob("*.py")):
        summed.update(Path(name).read_bytes().replace(b"\r\n", b"\n"))
    return summed.hexdigest()


@cache
def signatures_digest() -> str:
    """Of the types of every use case, event and error."""
    shapes: dict[str, Any] = {}
    for found in pkgutil.walk_packages(engine.api.__path__, f"{engine.api.__name__}."):
        for each in vars(importlib.import_module(found.name)).values():
            if isinstance(each, UseCase):
                signature = signature_of(each.name)
                shapes[each.name] = [each.changes, _shape(signature.arguments), _shape(signature.result)]
            elif isinstance(each, type) and issubclass(each, ClewError):
                shapes[each.__name__] = {name: _shape(kind) for name, kind in get_type_hints(each).items()}
    return digest(shapes | {name: _shape(kind) for name, kind in known_subclasses(Event).items()})


@cache
def _shape(kind: Any) -> str:
    return digest(_described(msgspec.inspect.type_info(kind), set()))


def _described(part: Any, seen: set[type]) -> Any:
    if isinstance(part, msgspec.inspect.StructType):
        if part.cls in seen:
            return part.cls.__name__
        seen.add(part.cls)
        return [part.tag, part.array_like, [(field.encode_name, _described(field.type, seen)) for field in part.fields]]
    if isinstance(part, Struct):
        return [type(part).__name__, _described(msgspec.structs.astuple(part), seen)]
    return [_described(each, seen) for each in part] if isinstance(part, tuple) else repr(part)
