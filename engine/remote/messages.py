"""What a client and its session say to each other: a line of JSON, and then the serialised form of what it is about."""

import msgspec
from msgspec import Struct

from engine.api.core.actor import Actor
from engine.remote.channel import BrokenStream
from engine.storage.files import MIB, Mark

PIECE_BYTES = 8 * MIB


class ProfileHandle(Struct, frozen=True, array_like=True):
    """One of the connections that share a link. The session opens it when it is first used."""

    number: int
    name: str = ""
    """Empty for the profile that the link was opened on."""


class _Message(Struct, frozen=True, tag=True):
    pass


class CallUseCase(_Message, frozen=True):
    id: int
    profile: ProfileHandle


class ReadPiece(_Message, frozen=True):
    """Asks for a piece of a run's, a pin's or the uploads' file. The reply is its mark, a newline and the bytes."""

    id: int
    profile: ProfileHandle
    file_id: str
    offset: int
    unless_mark: Mark | None
    """The copy that the client has. If that is current, no bytes come."""


class CancelCall(_Message, frozen=True):
    id: int


class StopTask(_Message, frozen=True):
    profile: ProfileHandle
    task: str


class Subscribe(_Message, frozen=True):
    id: int
    profile: ProfileHandle
    kind: str
    actor: Actor


class Unsubscribe(_Message, frozen=True):
    id: int


class CloseProfile(_Message, frozen=True):
    profile: ProfileHandle


class Goodbye(_Message, frozen=True):
    pass


class MaskThese(_Message, frozen=True):
    """Comes before a text that is sent unmasked: the home's secrets in it, which the client can't tell by look."""

    secrets: list[str]


class CallEnded(_Message, frozen=True):
    id: int
    failed: bool = False


class EventHappened(_Message, frozen=True):
    subscription: int


FromClient = CallUseCase | ReadPiece | CancelCall | StopTask | Subscribe | Unsubscribe | CloseProfile | Goodbye
FromServer = MaskThese | CallEnded | EventHappened
_DECODER = msgspec.json.Decoder(FromClient | FromServer)


def pack(message: FromClient | FromServer, content: bytes = b"") -> bytes:
    return b"\n".join((msgspec.json.encode(message), content))


def unpack(data: bytes) -> tuple[FromClient | FromServer, bytes]:
    line, _, content = data.partition(b"\n")
    try:
        return _DECODER.decode(line), content
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise BrokenStream("a message is not one of Clew's") from None
