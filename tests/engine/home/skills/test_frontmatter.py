from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.home.skills.frontmatter import _FENCES, NotText, split
from engine.home.yaml_text import parse_document

VALUES = (
    *("", " a", " a b", " 1.0", " yes", " null", " é [x], y", " a:b", " a#b", ' "a: #"', ' ""', " 'a'", " []"),
    *(" [a, 2, null,b c ]", " >\n  a \n  b: c", " >-\n  a\n  #b", " |\n  a\n  b", " |-\n  a"),
    *('\n  - a b \n  - "c: d"\n  - false', "\n    - a", "\n  - a: b", "\n  - a\n    b"),
    *("\n", " a\n", " [a>=1]", " >\n  a\n", " |\n  a\n\n  b"),
    *(" a: b", " a #b", " a:", " a ", " a\tb", ' "a\\n"', " 'a''b'", " [a,]", " >\n  a\n   b", "x"),
)
entries = st.tuples(
    st.sampled_from(("", "", "", "  ", "  ", "    ", " ")), st.sampled_from(("name", "b", "c")), st.sampled_from(VALUES)
)


def shape(value):
    """Texts stay. Of numbers, dates and booleans, only that they are no text."""
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(shape, value))
    return value if value is None or type(value) is str else NotText


def loaded(source):
    return shape(parse_document(source, "It", disputed_as_text=True).value)


@settings(max_examples=300)
@given(st.lists(entries, max_size=4))
def test_frontmatter_is_read_as_the_loader_of_config_files_reads_it(lines):
    source = "\nfirst:" + "".join(f"\n{indent}{key}:{value}" for indent, key, value in lines)
    fields, _, problem = split(f"---{source}\n---\nBody")
    try:
        expected = loaded(source)
    except InvalidInput:
        assert problem
    else:
        assert problem or shape(fields) == expected


def test_so_is_that_of_each_real_skill(shared):
    texts = [path.read_text("utf-8") for path in shared.glob("skills/*/*/SKILL.md")]
    assert texts
    assert [shape(split(text)[0]) for text in texts] == [loaded(_FENCES.match(text)[1]) for text in texts]
