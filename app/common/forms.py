"""Turns the engine's settings into the fields of a form."""

from collections.abc import Iterable

from engine.flow.setting import Setting
from widgets.forms import Field


def fields_of(settings: Iterable[Setting], with_expressions: bool = False) -> list[Field]:
    """`with_expressions` is for a node's settings, the only ones in which they are read."""
    return [
        Field(
            setting.name,
            setting.kind,
            setting.title,
            setting.default,
            setting.help.replace("`", ""),
            setting.choices,
            setting.advanced,
            choice_labels=setting.choice_labels,
            example=setting.example,
            syntax=setting.syntax if with_expressions else "plain",
        )
        for setting in settings
    ]
