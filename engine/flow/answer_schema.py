"""The JSON Schema that a model's answer must fit: reading it, checking it, and judging a value by it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.flow.values import is_empty, json_setting

JsonSchema = dict[str, Any]

MAX_SCHEMA_BYTES = 100_000
_FAULTS_SHOWN = 5
_FAULT_WIDTH = 300
_SAY_WHAT_FITS = ("type", "enum", "const", "properties", "required", "items", "$ref", "anyOf", "oneOf", "allOf")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_HOLD_DATA = ("enum", "const", "default", "examples")


def read_schema(setting: Any) -> JsonSchema | None:
    """The schema in a setting, which is an object or its JSON text. None if it is blank; InvalidInput if it is bad."""
    schema = None if is_empty(setting) else json_setting(setting, "The schema")
    if is_empty(schema):
        return None
    if not isinstance(schema, dict) or not any(keyword in schema for keyword in _SAY_WHAT_FITS):
        raise InvalidInput(
            "The schema does not say what an answer must be. Write JSON Schema, such as "
            '{"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}.'
        )
    _validator(msgspec.json.encode(schema))
    return schema


def misfit(value: Any, schema: JsonSchema) -> str:
    """How a value does not fit, in words. Empty if it fits."""
    errors = _validator(msgspec.json.encode(schema)).iter_errors(value)
    try:
        first = list(islice(errors, _FAULTS_SHOWN))
    except RecursionError:
        raise InvalidInput("The schema refers to itself without end.") from None
    return " ".join(_in_words(error) for error in first)


def parts_of(schema: Any) -> Iterator[JsonSchema]:
    """The schema, and each one inside it."""
    if isinstance(schema, list):
        for item in schema:
            yield from parts_of(item)
    elif isinstance(schema, dict):
        yield schema
        for keyword, inner in schema.items():
            if keyword in _HOLD_NAMED_SCHEMAS and isinstance(inner, dict):
                yield from parts_of(list(inner.values()))
            elif keyword not in _HOLD_DATA:
                yield from parts_of(inner)


@lru_cache(maxsize=64)
def _validator(encoded: bytes) -> Any:
    if len(encoded) > MAX_SCHEMA_BYTES:
        raise InvalidInput(f"The schema has {len(encoded):,} bytes; the limit is {MAX_SCHEMA_BYTES:,}.")
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    schema = msgspec.json.decode(encoded)
    dialect: Any = jsonschema.Draft202012Validator
    if isinstance(schema.get("$schema"), str):
        dialect = jsonschema.validators.validator_for(schema, dialect)
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InvalidInput(f"The schema is not valid JSON Schema. {_in_words(error)}") from None
    # With a registry of its own, the library fetches nothing.
    registry: Registry[Any] = Registry()
    resolver = registry.resolver_with_root(DRAFT202012.create_resource(schema))
    for part in parts_of(schema):
        for reference in (part.get("$ref"), part.get("$dynamicRef")):
            try:
                if isinstance(reference, str):
                    resolver.lookup(reference)
            except Unresolvable:
                raise InvalidInput(
                    f"The schema refers to {reference}, which is not inside it. Put that part under $defs."
                ) from None
    return dialect(schema, registry=registry, format_checker=dialect.FORMAT_CHECKER)


def _in_words(error: Any) -> str:
    place = error.json_path.removeprefix("$").removeprefix(".")
    message = error.message
    if len(message) > _FAULT_WIDTH:
        message = f"{message[: _FAULT_WIDTH // 3]} … {message[-_FAULT_WIDTH * 2 // 3 :]}"
    return f"At {place}: {message}." if place else f"{message}."
