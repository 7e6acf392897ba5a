from hypothesis import given, settings
from hypothesis import strategies as st

from engine.home.skills.frontmatter import _FENCES, _parse, _parse_simple

VALUES = (
    *("", " a", " a b", " 1.0", " yes", " null", " é [x], y", " a:b", " a#b", ' "a: #"', ' ""', " 'a'", " []"),
    *(" [a, 2, null,b c ]", " >\n  a \n  b: c", " >-\n  a\n  #b", " |\n  a\n  b", " |-\n  a"),
    *('\n  - a b \n  - "c: d"\n  - false', "\n    - a", "\n  - a: b", "\n  - a\n    b"),
    *("\n", " a\n", " [a>=1]", " >\n  a\n", " |\n  a\n\n  b"),
    *(" a: b", " a #b", " a:", " a ", " a\tb", " a\r", " a\x85b", ' "a\\n"', " 'a''b'", " [a,]", " >\n  a\n   b", "x"),
)
entries = st.tuples(
    st.sampled_from(("", "", "", "  ", "  ", "    ", " ")),
    st.sampled_from(("name", "b", "c", "on", "null")),
    st.sampled_from(VALUES[:26]) | st.just("") | st.sampled_from(VALUES),
)


def typed(value):
    if isinstance(value, dict):
        return {key: typed(inner) for key, inner in value.items()}
    return list(map(typed, value)) if isinstance(value, list) else (type(value), value)


@settings(max_examples=600)
@given(st.lists(entries, max_size=4))
def test_the_quick_reading_agrees_with_libyaml_or_declines(lines):
    source = "\nfirst:" + "".join(f"\n{indent}{key}:{value}" for indent, key, value in lines)
    if quick := _parse_simple(source):
        assert typed(quick) == typed(_parse(source))


def test_it_reads_most_real_skills_and_each_as_libyaml_does(shared):
    sources = [_FENCES.match(path.read_text("utf-8"))[1] for path in shared.glob("skills/*/*/SKILL.md")]
    read = {source: quick for source in sources if (quick := _parse_simple(source))}
    assert len(read) > len(sources) / 2
    assert [typed(quick) for quick in read.values()] == [typed(_parse(source)) for source in read]
