"""The serialised form of calls, results, errors and events: all that a pipe to another machine has to carry."""

import inspect
import pkgutil
from functools import cache
from typing import Any, get_type_hints

import msgspec
from msgspec import Raw, Struct

from engine.api.core.actor import Actor
from engine.api.core.client import AnyEvent, Request
from engine.api.core.events import Event
from engine.api.core.use_case import use_case_named
from engine.errors import ClewError, InvalidInput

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
    kind: str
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
    return _decode(data, type=signature_of(name).result)


def encode_error(error: ClewError) -> bytes:
    """An error's details are the attributes that its class annotates."""
    kind = type(error)
    details = {name: Raw(_encode(getattr(error, name))) for name in get_type_hints(kind)}
    return _encode(
        _SentError(f"{kind.__module__}:{kind.__qualname__}", str(error), error.code, error.exit_status, details)
    )


def decode_error(data: bytes) -> ClewError:
    sent = _decode(data, type=_SentError)
    found = pkgutil.resolve_name(sent.kind) if sent.kind.startswith("engine.") else None
    kind = found if isinstance(found, type) and issubclass(found, ClewError) else ClewError
    # Its own __init__ would word the message a second time.
    error = kind.__new__(kind, sent.message)
    error.code, error.exit_status = sent.code, sent.exit_status
    for name, shape in get_type_hints(kind).items():
        setattr(error, name, _decode(sent.details[name], type=shape))
    return error


def encode_event(event: Event) -> bytes:
    return _encode(event)


def decode_event(kind: type[AnyEvent], data: bytes) -> AnyEvent:
    return _decode(data, type=kind)
