"""A JSON Schema read as a list of fields or of labels, and written back with all else that it held."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

SchemaObject = dict[str, Any]

LABELS, OTHER = "One of…", "As in the JSON"
FIELD_TYPES: dict[str, SchemaObject] = {
    "Text": {"type": "string"},
    "Number": {"type": "number"},
    "Whole number": {"type": "integer"},
    "Yes or no": {"type": "boolean"},
    "List of texts": {"type": "array", "items": {"type": "string"}},
    "List of numbers": {"type": "array", "items": {"type": "number"}},
    LABELS: {"type": "string"},
}
_SHAPING_KEYS = ("type", "items", "enum")


class SchemaField(Struct, frozen=True):
    """One property of an object."""

    name: str = ""
    type: str = "Text"
    """A key of `FIELD_TYPES`, or `OTHER`."""
    description: str = ""
    labels: tuple[str, ...] = ()
    required: bool = True
    stored: SchemaObject = {}
    """The property as it was read."""


def has_fields(schema: Any) -> bool:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return schema in (None, {})
    properties, required = schema.get("properties", {}), schema.get("required", [])
    return (
        isinstance(properties, dict)
        and all(name and isinstance(shape, dict) for name, shape in properties.items())
        and all(isinstance(shape.get("description", ""), str) for shape in properties.values())
        and isinstance(required, list)
        and all(isinstance(name, str) and name in properties for name in required)
    )


def fields_in(schema: SchemaObject) -> list[SchemaField]:
    return [
        SchemaField(
            name,
            _type_of(shape),
            shape.get("description", ""),
            labels_in(shape),
            name in schema.get("required", ()),
            shape,
        )
        for name, shape in schema.get("properties", {}).items()
    ]


def with_fields(schema: SchemaObject, fields: Sequence[SchemaField]) -> SchemaObject | None:
    """None if nothing is left to ask for."""
    if not fields and schema.keys() <= {"type", "properties", "required", "additionalProperties"}:
        return None
    written = (schema or {"type": "object"}) | {"properties": {field.name: _property(field) for field in fields}}
    required = [field.name for field in fields if field.required]
    if set(required) != set(schema.get("required", ())):
        written["required"] = required
    return written if schema else written | {"additionalProperties": False}


def has_labels(schema: Any) -> bool:
    return schema in (None, {}) or (isinstance(schema, dict) and bool(labels_in(schema)))


def labels_in(schema: SchemaObject) -> tuple[str, ...]:
    """Empty unless it is a choice of texts, each of which can be typed as one line."""
    labels = schema.get("enum")
    if schema.get("type", "string") != "string" or not isinstance(labels, list):
        return ()
    is_typable = all(isinstance(label, str) for label in labels) and typed_labels("\n".join(labels)) == tuple(labels)
    return tuple(labels) if is_typable else ()


def with_labels(schema: SchemaObject, labels: Sequence[str]) -> SchemaObject | None:
    return (schema or {"type": "string"}) | {"enum": list(labels)} if labels else None


def typed_labels(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for line in text.splitlines() if (label := line.strip())))


def _type_of(shape: SchemaObject) -> str:
    if labels_in(shape):
        return LABELS
    shaping = {key: shape[key] for key in _SHAPING_KEYS if key in shape}
    return next((name for name, known in FIELD_TYPES.items() if known == shaping), OTHER)


def _property(field: SchemaField) -> SchemaObject:
    shape = dict(field.stored)
    if not shape.keys() - {"description"} and field.type != OTHER:
        shape = FIELD_TYPES[field.type] | shape
    elif field.type != _type_of(shape):
        # What narrowed the old type, such as a pattern, does not fit the new one.
        shape = FIELD_TYPES[field.type] | {key: shape[key] for key in ("title", "description") if key in shape}
    if field.type == LABELS:
        shape = shape | {"enum": list(field.labels)} if field.labels else _without(shape, "enum")
    if field.description != shape.get("description", ""):
        shape = shape | {"description": field.description} if field.description else _without(shape, "description")
    return shape


def _without(shape: SchemaObject, key: str) -> SchemaObject:
    return {name: value for name, value in shape.items() if name != key}
