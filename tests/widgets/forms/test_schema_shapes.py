"""The schema builder loses nothing of a schema that it shows."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from widgets.forms import schema_shapes as shapes
from widgets.forms.schema_shapes import SchemaField

WORDS = st.text("abc ,\n", max_size=4)
PROPERTIES = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(["string", "number", "integer", "array", "object", ["string", "null"]]),
        "items": st.sampled_from([{"type": "string"}, {"type": "object", "properties": {}}]),
        "enum": st.lists(WORDS | st.integers(0, 3), max_size=3),
        "description": WORDS,
        "minimum": st.integers(),
    },
)


@st.composite
def schemas(draw):
    properties = draw(st.dictionaries(st.text("xyz", min_size=1, max_size=2), PROPERTIES, min_size=1, max_size=4))
    required = st.lists(st.sampled_from(list(properties)), unique=True)
    others = {"required": required, "title": WORDS, "additionalProperties": st.booleans()}
    return {"type": "object", "properties": properties} | draw(st.fixed_dictionaries({}, optional=others))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(schemas())
def test_editing_one_field_leaves_all_else_as_it_was(schema):
    assert shapes.has_fields(schema)
    first, *others = shapes.fields_in(schema)
    assert shapes.with_fields(schema, [first, *others]) == schema
    described = schema["properties"] | {first.name: first.stored | {"description": "New"}}
    assert shapes.with_fields(schema, [replace(first, description="New"), *others]) == schema | {
        "properties": described
    }


def test_new_fields_make_a_strict_schema_and_none_make_none():
    fields = [SchemaField("mood", shapes.LABELS, labels=("good", "bad")), SchemaField("why", required=False)]
    schema = shapes.with_fields({}, fields)
    assert schema == {
        "type": "object",
        "properties": {"mood": {"type": "string", "enum": ["good", "bad"]}, "why": {"type": "string"}},
        "required": ["mood"],
        "additionalProperties": False,
    }
    assert shapes.with_fields(schema, []) is None


def test_another_type_drops_only_what_narrowed_the_old_one():
    schema = {"type": "object", "properties": {"n": {"type": "string", "pattern": "a", "description": "How many"}}}
    (field,) = shapes.fields_in(schema)
    changed = shapes.with_fields(schema, [replace(field, type="Number")])
    assert changed["properties"] == {"n": {"type": "number", "description": "How many"}}


def test_what_the_builder_cannot_show_is_left_to_the_json():
    for schema in ({"anyOf": []}, {"type": "array"}, "{broken", {"type": "string", "enum": ["two\nlines"]}):
        assert not shapes.has_fields(schema) and not shapes.has_labels(schema)
