import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.flow.json_text import JsonInText, json_in, lines_in, without_thinking

TRICKY = st.sampled_from(["```", "```json", "</think>", "<think>", "[1]", '{"', "]", "\n", '\\"'])
TEXTS = st.text(max_size=8) | TRICKY
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3))
CONTAINERS = st.lists(VALUES, max_size=3) | st.dictionaries(TEXTS, VALUES, max_size=3)
FENCES = st.sampled_from(
    ["```json\n%s\n```", "```\n%s\n```", "~~~JSON\n%s\n~~~", "```json\n%s```", "````json\n%s\n````"]
)
SENTENCES = st.sampled_from(
    ["%s", "Here it is:\n%s", "Sure!\n\n%s\n\nSee [1] for more.", "The result:\n%s\nHope that helps"]
)
THOUGHTS = st.sampled_from(
    ["", '<think>Is it ["x"]?\n```json\n{"a"\n```\n</think>\n', "<THINKING>{</THINKING>", "Hm, [2].\n</think>\n\n"]
)


@given(
    CONTAINERS, st.sampled_from([None, 2]), FENCES | st.just("%s"), SENTENCES, THOUGHTS, st.sampled_from(["\n", "\r\n"])
)
def test_what_surrounds_the_one_value_makes_no_difference(value, indent, fence, sentences, thought, line_end):
    text = thought + sentences % (fence % json.dumps(value, indent=indent))
    assert json_in(text.replace("\n", line_end)) == JsonInText(value)


@given(CONTAINERS, FENCES, SENTENCES, st.data())
def test_a_part_of_a_cut_value_is_never_taken_for_the_whole(value, fence, sentences, data):
    whole = json.dumps([{"first": [1, 2]}, value])
    cut = whole[: data.draw(st.integers(1, len(whole) - 1))]
    for text in (sentences % (fence % cut), f"```json\n{cut}", f"Here it is: {cut}", cut):
        with pytest.raises(InvalidInput, match="JSON"):
            json_in(text)


@given(
    st.lists(
        st.sampled_from(
            [
                "See note [1]",
                "[2] Smith, 2020",
                "[ ] buy milk",
                "Wrens sing [1, 2].",
                "[INFO] up",
                "a {name} b",
                'row["id"]',
                "[a](b)",
                "wren",
            ]
        ),
        min_size=2,
    )
)
def test_ordinary_lines_stay_lines(lines):
    assert json_in("\n".join(lines)) is None
    assert lines_in("\n".join(lines)) == lines


@given(
    st.lists(st.sampled_from([*'[]{}",:\n 1a', "```", "```json\n", "<think>", "</think>"])).map("".join), st.booleans()
)
def test_any_text_gives_a_value_or_none_or_a_clear_error(text, expected):
    try:
        found = json_in(text, expected)
    except InvalidInput as error:
        assert "JSON" in str(error)
    else:
        assert found is None or isinstance(found, JsonInText)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('The birds are ["wren", "kite"], as asked [1].', ["wren", "kite"]),
        ("The answer is [1, 2, 3].", [1, 2, 3]),
        ("Sure! [1, 2] Anything else?", [1, 2]),
        ("Nothing matched: []", []),
        ('Sure.\nHere you go: {"a": 1}\nAnything else?', {"a": 1}),
        ('\ufeff{"id": 123456789012345678901234567890}', {"id": 123456789012345678901234567890}),
        ('```json {"a": 1} ```', {"a": 1}),
        ('```json{"a": 1}```', {"a": 1}),
        ("`[1]`", [1]),
        ('Here: ["\\"</think>[1]"]', ['"</think>[1]']),
        ("```json\n42\n```", 42),
        ('```javascript\n["a"]\n```', ["a"]),
        ('```sh\ncurl -d {"b":2}\n```\nIt gives:\n```json\n{"a": 1}\n```', {"a": 1}),
        ('{"a": 1}\n\nNotes:\n- one\n- two', {"a": 1}),
        ('["a"]\n<think>Or ["b"]?</think>', ["a"]),
    ],
)
def test_values(text, value):
    assert json_in(text) == JsonInText(value)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}\n{"a": 2}',
        'error {"code": 1}\nerror {"code": 2}',
        "alpha\n[1]\nbeta",
        'fix the bug\nset names = ["a"] in the file\nship it',
        "[2024-01-01 10:00] started\n[2024-01-01 10:01] stopped",
        "[1, 2) is half open\nand so on",
        "[[Wiki link]]",
        "```python\nprint([1, 2])\n```",
        "Sources: [1] and [2]",
    ],
)
def test_ordinary_text(text):
    assert json_in(text) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```json\n["a"]\n```\nor\n```json\n["b"]\n```', "2 JSON values"),
        ('Either ["a"] or ["b"].', "2 JSON values"),
        ('First: ["a"]\nSecond: ["b"]', "2 JSON values"),
        ('[\n "a"\n]\n[\n "b"\n]', "2 JSON values"),
        ('```json\n["a",]\n```', "not valid JSON"),
        ("```\n['wren',\n'kite']\n```", "not valid JSON"),
        ("Here: {'names': [\"a\"]}", "not valid JSON"),
        ('[\n "wren",\n "ki', "not valid JSON"),
        ('["</think>', "not valid JSON"),
    ],
)
def test_errors(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        json_in(text)


def test_where_only_json_would_do_one_line_among_others_is_enough():
    assert json_in('warning: old\n{"a": 1}\ndone', expected=True) == JsonInText({"a": 1})
    assert json_in("See note [1] for more", expected=True) is None


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>a</think>\n<reasoning>b</reasoning>\n\nYes.", "Yes."),
        ("<think>never ends", ""),
        ("Well, hm.\n</think>\nYes.", "Yes."),
        ("Models write `<think>` and `</think>`.\n", None),
        ("Like so:\n```\n<think>a</think>\n```", None),
        ("<item>\n<reasoning>Because.</reasoning>\n</item>", None),
        ("  Indented.\n", None),
    ],
)
def test_thinking(text, answer):
    assert without_thinking(text) == (text if answer is None else answer)


def test_lines_leave_out_the_fence_and_the_thinking():
    assert lines_in("<think>Birds.</think>\n```text\r\nwren\r\n\r\nkite\r\n```\n") == ["wren", "kite"]
