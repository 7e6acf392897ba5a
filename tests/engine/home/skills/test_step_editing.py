import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InvalidInput, Refused
from engine.home.skills.step_editing import StepEditor
from engine.home.skills.steps import parse_workflow

HEAD, TAIL = "---\nname: x\ndescription: y\n---\n# T\n\n## Procedure\n\n", "\n\n## Pitfalls\n\n1. Never a\n2. Never b"
# How a step opens, what may be nested in it, and what stands between two steps.
FORMS = [
    (
        "{}. Run {}",
        ["", "\n    1. inner\n    2. inner", "\n    - a\n      - b  ", "\n    ```\n    3. x\n    ```"],
        "\n",
    ),
    ("{}) Run {}", ["", "\n\n    More of it.", "\n    1) inner"], "\n\n"),
    ("### Step {}: Run {}", ["", "\n\n1. inner\n2. inner", "\n#### Deeper\n```\n## Step 9\n```"], "\n\n---\n\n"),
    ("### {}. Run {}", ["", "\ntext\t"], "\n\n"),
    ("**Step {} — Run {}**", ["", "\n\n- a\n  1. b"], "\n\n"),
]


@st.composite
def skills(draw):
    """A function that writes a skill with the named steps in that order, and the names that it starts with."""
    opening, nestings, gap = draw(st.sampled_from(FORMS))
    names = [f"task{letter}" for letter in "abcdefghijkl"[: draw(st.integers(3, 12))]]
    nested = {name: draw(st.sampled_from(nestings)) for name in names}
    first, line_end = draw(st.sampled_from((0, 1))), draw(st.sampled_from(("\n", "\r\n")))
    bom, tail = draw(st.sampled_from(("", "\ufeff"))), draw(st.sampled_from((TAIL, "", "\n")))

    def written(order):
        steps = (opening.format(number, name) + nested.get(name, "") for number, name in enumerate(order, first))
        return (bom + HEAD + gap.join(steps) + tail).replace("\n", line_end)

    return written, names


@settings(max_examples=120)
@given(skills(), st.data())
def test_an_edit_gives_the_very_bytes_of_the_skill_written_in_that_order(skill, data):
    written, names = skill
    editor, places = StepEditor(written(names)), st.integers(0, len(names) - 1)
    index, to, new = data.draw(places), data.draw(places), data.draw(st.integers(0, len(names)))
    others = names[:index] + names[index + 1 :]
    assert editor.remove(index) == written(others)
    assert editor.move(index, to) == written([*others[:to], names[index], *others[to:]])
    assert editor.add(new, "Run fresh") == written([*names[:new], "fresh", *names[new:]])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("1. Read\n1. Run\n1. Send", "1. Read\n1. New\n1. Run\n1. Send"),
        (
            "### Phase 1: A\n### Phase 2: B\n### Phase 2.5: C",
            "### Phase 1: A\n### Phase 2: New\n### Phase 3: B\n### Phase 3.5: C",
        ),
        ("### Step One: A\n### Step Two: B", "### Step One: A\n### Step Two: New\n### Step Three: B"),
        ("### 第一步：甲\n### 第二步：乙", "### 第一步：甲\n### 第二步：New\n### 第三步：乙"),
        ("① Read\n\n② Run", "① Read\n\n② New\n\n③ Run"),
        ("**Step 1:** Read\n\n**Step 2:** Run", "**Step 1:** Read\n\n**Step 2:** New\n\n**Step 3:** Run"),
        ("### Gather\n### Draft\n### Review", "### Gather\n### New\n### Draft\n### Review"),
        (
            "|#|Do|Why|\n|-|-|-|\n| 1 | Read | a |\n| 2 | Run | b |",
            "|#|Do|Why|\n|-|-|-|\n| 1 | Read | a |\n| 2 | New | |\n| 3 | Run | b |",
        ),
    ],
)
def test_a_new_step_is_written_and_counted_as_the_others_are(before, after):
    assert StepEditor(HEAD + before).add(1, " New\n") == HEAD + after
    assert StepEditor(HEAD + after).remove(1) == HEAD + before


def test_what_is_nested_stays_nested_when_a_number_gains_a_digit():
    text = HEAD + "".join(f"{number}. Run it\n" for number in range(1, 10)) + "   1. inner\n"
    assert StepEditor(text).add(0, "Look").endswith("9. Run it\n10. Run it\n    1. inner\n")


def test_a_heading_between_steps_stays_and_a_mention_of_a_number_is_noticed():
    text = "# T\n## Procedure: first\n### 1. Pick\n## Procedure: then\n### 2. Fetch\n### 3. Send\nAs in step 1.\n"
    assert StepEditor(text).remove(0) == text.replace("### 1. Pick\n", "").replace("2.", "1.").replace("3.", "2.")
    assert StepEditor(text).mentions_numbers and not StepEditor(HEAD + "### Step 1: A\n### Step 2: B").mentions_numbers


def test_an_edit_that_would_run_two_steps_together_is_refused():
    editor = StepEditor(HEAD + "1. Read\n2. Run\n\nA paragraph.\n\n3. Send\n")
    with pytest.raises(Refused):
        editor.move(1, 0)
    with pytest.raises(InvalidInput, match="no step 4"):
        editor.remove(3)


def test_real_skills_come_back_byte_for_byte(shared):
    texts = [path.read_bytes().decode() for path in sorted(shared.glob("skills/*/*/SKILL.md"))[::3]]
    procedures = [text for text in texts if parse_workflow(text).steps]
    assert len(procedures) > 5
    for text in procedures:
        moved = StepEditor(text).move(0, 1)
        assert sorted(re.sub(r"[\d①-⑳]", "", moved).splitlines()) == sorted(re.sub(r"[\d①-⑳]", "", text).splitlines())
        assert moved != text == StepEditor(moved).move(1, 0)


def test_a_wrapped_line_keeps_its_indent_when_a_number_gains_a_digit():
    text = HEAD + "".join(f"{number}. Run it\n" for number in range(1, 10)) + "   and wait\n"
    assert StepEditor(text).add(0, "Look").endswith("9. Run it\n10. Run it\n   and wait\n")


def test_unindented_code_goes_with_its_step_also_when_that_is_the_last():
    code = "\n\n```sh\nls\n```"
    first = f"{HEAD}1. List them:{code}\n\nNote the names.\n\n2. Check:{code}\n\n3. Send it{TAIL}"
    last = f"{HEAD}1. Check:{code}\n\n2. Send it\n\n3. List them:{code}\n\nNote the names.{TAIL}"
    assert (StepEditor(first).move(0, 2), StepEditor(last).move(2, 0)) == (last, first)
    closed = f"{HEAD}1. Read it\n2. Check it\n3. Run it{code}\n\nThat is all."
    assert StepEditor(closed).remove(2) == f"{HEAD}1. Read it\n2. Check it\n\nThat is all."
