"""Asks for an answer that fits a JSON Schema, and finds that answer in what a model says."""

from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.flow.answer_schema import JsonSchema, misfit, parts_of
from engine.flow.json_text import json_in
from engine.flow.values import check_size, defuse, sample
from engine.nodes.model_answers import UnusableAnswer

_TRIES = 3
_WRAPPER_KEY = "value"
_DEFINITIONS = ("$defs", "definitions")
_DECORATION = " \t\r\n\"'`*."


class ShapedAnswer:
    """The answers to one question. Once one has been taken, `value` is what it said."""

    def __init__(self, schema: JsonSchema) -> None:
        self._schema = schema
        self._tries = 0
        self.value: Any = None

    @property
    def instruction(self) -> str:
        """For a provider that has no mode of its own, or ignores it."""
        schema = msgspec.json.encode(self._schema).decode()
        return f"Give your answer as one JSON value and nothing else. It must fit this JSON Schema:\n{schema}"

    @property
    def response_format(self) -> dict[str, Any] | None:
        """The provider's own mode, which takes only an object. None if the schema can't be put into one."""
        schema = self._schema
        if schema.get("type") != "object":
            references = (str(part["$ref"]) for part in parts_of(schema) if "$ref" in part)
            if not all(reference.startswith(("#/$defs/", "#/definitions/")) for reference in references):
                return None
            inner = {key: part for key, part in schema.items() if key not in (*_DEFINITIONS, "$schema", "$id")}
            schema = {key: schema[key] for key in _DEFINITIONS if key in schema}
            schema |= {"type": "object", "properties": {_WRAPPER_KEY: inner}}
            schema |= {"required": [_WRAPPER_KEY], "additionalProperties": False}
        return {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": _is_closed(schema)},
        }

    def objection_to(self, text: str) -> str:
        """What to say to have it mended. Empty if it is taken. Raises at the last try."""
        self._tries += 1
        fault = self._take(text)
        if fault and self._tries == _TRIES:
            raise UnusableAnswer(f"The answer did not fit the schema in {_TRIES} tries. {fault} It was {sample(text)}.")
        return f"That answer does not fit the schema. {fault} Give it again, whole, as JSON alone." if fault else ""

    def _take(self, text: str) -> str:
        try:
            found = json_in(text, expected=True)
            values = [check_size(found.value)] if found else []
            fault = misfit(values[0], self._schema) if found else "It holds no JSON."
        except InvalidInput as error:
            values, fault = [], str(error)
        if values and isinstance(values[0], dict) and list(values[0]) == [_WRAPPER_KEY] and self._is_wrapped():
            values.append(values[0][_WRAPPER_KEY])
            fault = misfit(values[1], self._schema)
        for value in (*values, *self._bare_label(text)):
            if not misfit(value, self._schema):
                self.value = defuse(value)
                return ""
        return fault

    def _is_wrapped(self) -> bool:
        return self._schema.get("type") != "object"

    def _bare_label(self, text: str) -> list[str]:
        """Asked to choose among labels, a model often gives just the word."""
        labels = [label for label in self._schema.get("enum", ()) if isinstance(label, str)]
        word = text.strip(_DECORATION).casefold()
        meant = [label for label in labels if label == text.strip()] or [
            one for one in labels if one.casefold() == word
        ]
        return meant if len(meant) == 1 else []


def _is_closed(schema: JsonSchema) -> bool:
    """Whether each object has exactly its listed fields, which a provider's strict mode demands."""
    return all(
        part.get("additionalProperties") is False and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in parts_of(schema)
        if part.get("type") == "object" or "properties" in part
    )
