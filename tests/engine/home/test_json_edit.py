import json

from hypothesis import given
from hypothesis import strategies as st

from engine.home.json_edit import with_member, without_member

KEYS = st.text('ab"{},: é', max_size=2)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=4
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
INDENTS = st.sampled_from([None, 0, 2, "\t"])


@given(OBJECTS, OBJECTS, KEYS, VALUES, INDENTS, st.sampled_from(["\n", "\r\n"]))
def test_setting_changes_only_that_member(outer, inner, key, value, indent, newline):
    text = json.dumps(outer | {"route": inner}, indent=indent).replace("\n", newline)
    edited = with_member(text, ("route", key), value)
    assert json.loads(edited) == outer | {"route": inner | {key: value}}
    assert edited.startswith(text[: text.rindex('"route"')])


@given(OBJECTS, KEYS, VALUES, INDENTS)
def test_removing_undoes_adding(document, key, value, indent):
    text = json.dumps(document, indent=indent)
    assert json.loads(without_member(text, key)) == {name: item for name, item in document.items() if name != key}
    if document and key not in document:
        assert without_member(with_member(text, (key,), value), key) == text
