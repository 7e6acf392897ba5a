"""An agent tool is a function: its name, docstring and typed parameters are what the model sees."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Meta, Struct

from engine.api import Api
from engine.errors import InvalidInput

Json = dict[str, Any]


def about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


class Tool:
    def __init__(self, function: Callable[..., Json], read_only: bool) -> None:
        self.name = function.__name__
        self.read_only = read_only
        self._function = function

    @cached_property
    def _arguments(self) -> type[Struct]:
        _, *parameters = inspect.signature(self._function).parameters.values()
        fields: list[Any] = [
            (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default) for p in parameters
        ]
        return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)

    def schema(self) -> Json:
        """In the shape of an OpenAI function."""
        shape = msgspec.json.schema(self._arguments)["$defs"]["Arguments"]
        properties = {name: _plain(field) for name, field in shape["properties"].items()}
        return {
            "name": self.name,
            "description": " ".join((self._function.__doc__ or "").split()),
            "parameters": {"type": "object", "properties": properties, "required": shape["required"]},
        }

    def __call__(self, api: Api, arguments: Any) -> Json:
        if not isinstance(arguments, dict):
            raise InvalidInput(f"The arguments of {self.name} must be an object.")
        try:
            # Models send null for what they leave out, and numbers as text.
            given = {name: value for name, value in arguments.items() if value is not None}
            checked = msgspec.convert(given, self._arguments, strict=False)
        except msgspec.ValidationError as error:
            takes = ", ".join(self._arguments.__struct_fields__) or "no arguments"
            raise InvalidInput(f"{error}. {self.name} takes: {takes}.") from None
        return self._function(api.as_agent(), **msgspec.structs.asdict(checked))


def reads(function: Callable[..., Json]) -> Tool:
    return Tool(function, read_only=True)


def acts(function: Callable[..., Json]) -> Tool:
    return Tool(function, read_only=False)


def _plain(field: Json) -> Json:
    """Several providers refuse a union with null, which an optional field does not need."""
    kind: Json = next((option for option in field.get("anyOf", ()) if option["type"] != "null"), {})
    return kind | {key: value for key, value in field.items() if key != "anyOf" and value not in (None, "")}
