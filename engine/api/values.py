"""Pages through a value that the engine holds, by the handle that `node_data` gave for it."""

from typing import Any

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.runs.holding import held_values
from engine.flow.field_paths import FieldPath
from engine.records.paging import (
    MOST_FIELDS,
    MOST_FOUND,
    PAGE_ROWS,
    FoundField,
    PagedValue,
    ValueEntry,
    ValueLook,
    ValueOutline,
    ValuePage,
)
from engine.storage.redact import value_without_secrets

__all__ = [
    "MOST_FIELDS",
    "MOST_FOUND",
    "PAGE_ROWS",
    "FoundField",
    "ValueEntry",
    "ValueLook",
    "ValueOutline",
    "ValuePage",
    "fields_with",
    "lines",
    "outline",
    "rows",
    "whole",
]


@query(by="no_agent", masks_itself=True)
def outline(context: Context, handle: str, path: FieldPath) -> ValueOutline:
    """How a value or a part of it can be shown, and its first page."""
    return _part(context, handle, path).outline(_masks(context))


@query(by="no_agent", masks_itself=True)
def rows(context: Context, handle: str, path: FieldPath, start: int, search: str = "") -> ValuePage:
    """A page of a list's items or an object's fields: of all, or of those that hold `search`."""
    return _part(context, handle, path).rows(start, search, _masks(context))


@query(by="no_agent", masks_itself=True)
def lines(context: Context, handle: str, path: FieldPath, start: int, search: str = "") -> ValuePage:
    """As `rows`, of the value as text."""
    return _part(context, handle, path).lines(start, search, _masks(context))


@query(by="no_agent", masks_itself=True)
def fields_with(context: Context, handle: str, path: FieldPath, search: str) -> list[FoundField]:
    """The first fields, at any depth, whose name or value holds this text."""
    return _part(context, handle, path).fields_with(search, _masks(context))


@query(by="no_agent", masks_itself=True)
def whole(context: Context, handle: str, path: FieldPath) -> Any:
    """All of it, to copy or save."""
    part = _part(context, handle, path)
    if context.actor.masking_in_force == "result":
        return value_without_secrets(part.value)
    return part.whole(_masks(context))


def _part(context: Context, handle: str, path: FieldPath) -> PagedValue:
    return held_values(context).get(handle).part(path)


def _masks(context: Context) -> bool:
    return context.actor.masking_in_force != "none"
