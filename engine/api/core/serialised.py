"""The serialised form of calls, results, errors and events: all that a pipe to another machine has to carry."""

import inspect
from functools import cache
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import Raw, Struct

from engine.api.core.actor import Actor
from engine.api.core.client import AnyEvent, Request
from engine.api.core.events import Event
from engine.api.core.use_case import use_case_named
from engine.errors import ClewError, InvalidInput

Base = TypeVar("Base")

# JSON and not MessagePack, which has no room for a long integer in a flow's data.
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.decode


class Signature(Struct, frozen=True):
    """The types of a use case."""

    parameters: inspect.Signature
    arguments: type[Struct]
    result: Any


class _SentRequest(Struct):
    name: str
    actor: Actor
    task: str
    arguments: Raw


class _SentError(Struct):
    kinds: list[str]
    """Its class, and then the bases of that."""
    message: str
    code: str
    exit_status: int
    details: dict[str, Raw]


@cache
def signature_of(name: str) -> Signature:
    function = use_case_named(name).function
    hints = get_type_hints(function)
    _, *parameters = inspect.signature(function).parameters.values()
    fields = [(parameter.name, hints[parameter.name]) for parameter in parameters]
    return Signature(inspect.Signature(parameters), msgspec.defstruct("Arguments", fields), hints["return"])


def encode_request(request: Request) -> bytes:
    bound = signature_of(request.name).parameters.bind(*request.arguments, **request.options)
    bound.apply_defaults()
    return _encode(_SentRequest(request.name, request.actor, request.task, Raw(_encode(bound.arguments))))


def decode_request(data: bytes) -> Request:
    try:
        sent = _decode(data, type=_SentRequest)
        arguments = _decode(sent.arguments, type=signature_of(sent.name).arguments)
    except msgspec.DecodeError as error:
        raise InvalidInput(f"The request is not one that this Clew knows: {error}.") from None
    return Request(sent.name, sent.actor, sent.task, (), msgspec.structs.asdict(arguments))


def encode_result(result: Any) -> bytes:
    return _encode(result)


def decode_result(name: str, data: bytes) -> Any:
    return decode_reply(data, signature_of(name).result)


def decode_reply(data: bytes | Raw, shape: Any) -> Any:
    """What an engine has sent, which is held to its declared type."""
    try:
        return _decode(data, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ClewError(f"The engine's reply can't be read: {str(error)[:200]}.") from None


def name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def known_subclasses(base: type[Base]) -> dict[str, type[Base]]:
    """The engine's own that are loaded, by name. A name from another machine is never imported."""
    found = {name_of(base): base} if base.__module__.startswith("engine.") else {}
    for kind in base.__subclasses__():
        found |= known_subclasses(kind)
    return found


def encode_error(error: ClewError) -> bytes:
    """An error's details are the attributes that its class annotates."""
    kinds = [name_of(kind) for kind in type(error).__mro__ if issubclass(kind, ClewError)]
    details = {name: Raw(_encode(getattr(error, name))) for name in get_type_hints(type(error))}
    return _encode(_SentError(kinds, str(error), error.code, error.exit_status, details))


def decode_error(data: bytes) -> ClewError:
    """A class that is not loaded is caught by nobody, so its nearest base stands in, with the details as JSON."""
    sent, known = decode_reply(data, _SentError), known_subclasses(ClewError)
    kind = next((known[name] for name in sent.kinds if name in known), ClewError)
    # Its own __init__ would word the message a second time.
    error = kind.__new__(kind, sent.message)
    error.code, error.exit_status = sent.code, 2 if sent.exit_status == 2 else 1
    shapes = {name: Any for name in sent.details if name.isidentifier() and not hasattr(error, name)}
    for name, shape in (shapes | get_type_hints(kind)).items():
        setattr(error, name, decode_reply(sent.details.get(name, b"null"), shape))
    return error


def encode_event(event: Event) -> bytes:
    return _encode(event)


def decode_event(kind: type[AnyEvent], data: bytes) -> AnyEvent:
    return decode_reply(data, kind)
