"""Who made a change. A write through Clew is put down to the actor of the call that is under way."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from msgspec import Struct

AuthorKind = Literal["person", "agent", "nobody", "scheduler", "unknown"]


class ChangeAuthor(Struct, frozen=True):
    kind: AuthorKind
    in_clew: bool = False
    chat: str = ""
    """For an agent: the id of its session in Hermes, if that is known."""


UNKNOWN = ChangeAuthor("unknown")
_CLEW_ITSELF = ChangeAuthor("nobody", in_clew=True)
_current = ContextVar("author", default=_CLEW_ITSELF)


def current_author() -> ChangeAuthor:
    return _current.get()


@contextmanager
def writing_as(author: ChangeAuthor) -> Iterator[None]:
    token = _current.set(author)
    try:
        yield
    finally:
        _current.reset(token)
