"""Turns the engine's settings into the fields of a form."""

from collections.abc import Iterable

from engine.flow.spec import Setting
from widgets.forms import Field


def fields_of(settings: Iterable[Setting]) -> list[Field]:
    return [Field(s.name, s.kind, s.title, s.default, s.help, s.choices, s.advanced) for s in settings]
