"""A model's words around a list never become items, in any language or letter case."""

import json

import pytest

from engine.errors import InvalidInput
from engine.flow.json_text import JsonInText, json_in


@pytest.mark.parametrize("value", [["wren", "kite"], [1, 2, 3], [{"id": 1}]])
@pytest.mark.parametrize(
    "words",
    [
        "## Result\n%s",
        "Sure\n%s",
        "2 birds were found:\n%s",
        "here is the list:\n%s\nanything else?",
        "Here you go\n%s\nEnjoy",
        "%s\n(2 items)",
        "<answer>\n%s\n</answer>",
        "[THINK]hm, [4]?[/THINK]\n%s",
        "다음은 목록입니다\n%s",
        "以下是列表。%s",
        "Here is the list.%s",
        "Voilà :\n%s\nNote :\n1. petit\n2. grand",
    ],
)
def test_the_words_are_left_out(words, value):
    assert json_in(words % json.dumps(value)) == JsonInText(value)


@pytest.mark.parametrize(
    "text",
    [
        "Here are the ids [1, 2, 3].",
        "klar!\nhier die Nummern [1, 2, 3]",
        'alpha\n{"a": 1}\nbeta',
        'ok\nvoici ["a", "b"]\nmerci',
        'Sure\n["a"]\n["b"]',
    ],
)
def test_a_text_that_could_be_either_is_an_error(text):
    with pytest.raises(InvalidInput, match="not clear"):
        json_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "10:00 worker [1] is up.\n10:01 done.",
        "Wrens sing [1, 2].\nKites soar.",
        "鸟会唱歌[1]。\n鱼会游泳[2]。",
        'id,tags\n1,["a"]',
        '["a"]\n["b"]',
    ],
)
def test_lines_that_hold_brackets_stay_lines(text):
    assert json_in(text) is None
