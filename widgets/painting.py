"""Keeps a fault in painting from ending the program."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

_Arguments = ParamSpec("_Arguments")


def contained(paint: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """A decorator that reports a paint method's exceptions instead of raising them.

    PySide crashes if Qt calls one override while another's exception is pending. Each kind is reported once, since
    showing the report paints again.
    """
    reported: set[type[Exception]] = set()

    @wraps(paint)
    def guarded(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> None:
        try:
            paint(*arguments, **named)
        except Exception as error:
            if type(error) not in reported:
                reported.add(type(error))
                sys.excepthook(type(error), error, error.__traceback__)

    return guarded
