"""A field of a form, as data, and the control that edits one."""

import json
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QToolButton, QWidget

from widgets.parts import icon_button
from widgets.theme import set_icon


class Field(Struct, frozen=True):
    name: str
    kind: str
    """line, text, number, integer, boolean, choice, json or list."""
    title: str
    default: Any = None
    help: str = ""
    choices: tuple[Any, ...] = ()
    advanced: bool = False
    unset: str = "Default"
    """What a choice with no default reads until one is made."""
    choice_labels: tuple[str, ...] = ()
    example: str = ""
    """Shown while it is empty."""
    syntax: str = "plain"
    """plain, template (it may hold `{{ … }}`) or expression."""


class FieldEditor(Struct, frozen=True):
    widget: QWidget
    read: Callable[[], Any]
    """None means unset."""
    show: Callable[[Any], object]
    edited: Any
    """The signal that says so."""
    tools: tuple[QWidget, ...] = ()
    """Small buttons, which stand beside the field's title."""
    show_fault: Callable[[str], object] | None = None
    """For a control that is more than its widget. Gets an empty text when the fault is mended."""
    is_titled: bool = False
    """It shows its own title, as a checkbox does."""
    below: QWidget | None = None
    """Stands under the control and its fault."""
    completing: Any = None
    """A signal that says whether a word is being completed. A half-typed word is no fault to show."""


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def as_data(value: Any) -> Any:
    """What a JSON text holds. Blank text is None, and anything else is given back as it is."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value, parse_constant=str) if value.strip() else None
    except (ValueError, RecursionError):
        return value


def field_tool(icon: str, name: str, on_click: Callable[[], object] | None = None) -> QToolButton:
    """A small button that belongs to a field."""
    tool = icon_button(icon, name, on_click)
    tool.setProperty("role", "small")
    tool.setIconSize(QSize(16, 16))
    set_icon(tool, icon)
    return tool
