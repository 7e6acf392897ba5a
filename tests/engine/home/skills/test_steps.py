import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.home.skills.steps import parse_workflow, shape_of
from tests.support.skills import PROCEDURE, skill_text

PROCEDURES = {
    "phases outrank their items": (
        "## Phase 0: Plan\n1. Read it\n2. Run it\n## Phase 1: Act\n1. Go\n## Phase 1.5: Rest\n## Phase 2: End\n",
        ["Plan", "Act", "Rest", "End"],
    ),
    "the workflow, not the longer list of rules": (
        "# T\n## Rules\n1. Never a\n2. Always b\n3. Avoid c\n4. No d\n## Workflow\n1. Fetch it\n2. Send it\n",
        ["Fetch it", "Send it"],
    ),
    "a list goes on after code": (
        "## Steps\n1. **Build.** Now.\n\n```\n1. not a step\n```\n\n2. **Test**\n\nText.\n\n3) Ship: today\n",
        ["Build", "Test", "Ship"],
    ),
    "numbers run across two headings": (
        "# T\n## Procedure: setup\n### 1. Pick\n### 2. Save\n## Procedure: each run\n### 3. Fetch\n### 4. Send\n",
        ["Pick", "Save", "Fetch", "Send"],
    ),
    "bold paragraphs": ("**Step 1 — Look.** First.\n\n**Step 2:** Click it.\n", ["Look", "Click it"]),
    "circled numbers": ("## Procedure\n① **Find.** a\n\n② **Fix.** b\n", ["Find", "Fix"]),
    "ornaments and words": ("## 🚀 **Step One: Go**\n## ✅ **Step Two: Stop**\n", ["Go", "Stop"]),
    "a fence that is the procedure": (
        "## Workflow\n```\n1. Read\n2. Write\n3. Check\n```\n",
        ["Read", "Write", "Check"],
    ),
    "a table": (
        "## Procedure\n| # | Do |\n|---|---|\n| 1 | Read |\n| 2 | Write |\n| 3 | Check |\n",
        ["Read", "Write", "Check"],
    ),
    "unnumbered subsections": ("# T\n## Process\n### Gather\n### Draft\n### Review\n", ["Gather", "Draft", "Review"]),
    "the loop, not how it is started": (
        "# T\n## Startup procedure\n### 1. Install\n### 2. Start\n## Main loop\n### Step 1: Look\n### Step 2: Act\n",
        ["Look", "Act"],
    ),
    "set-up that is the skill's subject": (
        "# Printer setup\n## Step 1: Plug\n## Step 2: Print\n## Notes\nx\ny\n",
        ["Plug", "Print"],
    ),
    "setext headings": ("Step 1: Go\n---\ntext\n\nStep 2: Stop\n---\n", ["Go", "Stop"]),
    "Chinese": ("# 周报\n## 第一步：收集\n## 第二步：整理\n## 注意事项\n1. 甲\n2. 乙\n", ["收集", "整理"]),
    "Japanese": ("# 日報\n## 手順\n1. 集める\n2. 書く\n3. 送る\n", ["集める", "書く", "送る"]),
    "German": ("## Regeln\n1. Nie raten\n2. Kurz sein\n## Ablauf\n1. Lesen\n2. Senden\n", ["Lesen", "Senden"]),
    "a language with no known word": (
        "# Ripoti\n## Hatua 1: Kusanya\nSoma kila kitu.\n## Hatua 2: Andika\nAndika.\n## Hatua 3: Tuma\n",
        ["Kusanya", "Andika", "Tuma"],
    ),
    "a list in such a language": (
        "# Ripoti\nMaelezo mafupi.\n## Utaratibu\n1. Kusanya\n2. Andika\n3. Tuma\n",
        ["Kusanya", "Andika", "Tuma"],
    ),
}
REFERENCES = {
    "numbered topics": "# Git\n## 1. Cloning\n## 2. Branches\n## 3. Releases\n",
    "recipes": "# T\n## Recipe 1: Run it\n## Recipe 2: Attach\n",
    "pitfalls": "# T\nThe tool is for the team.\n## Commands\nx\n## Pitfalls\n1. Check a\n2. Run b\n3. Read c\n",
    "separate workflows": "# T\n## Import workflow\n1. Read a\n2. Save b\n## Export workflow\n1. Load a\n2. Send b\n",
    "steps of alternatives": "# T\n## Option 1: A\n### Step 1: x\n### Step 2: y\n## Option 2: B\n### Step 1: z\n",
    "steps of one task among several": (
        "# T\n## Procedure\n### Cards\nx\n### Quizzes\n**Step 1:** Fetch it\n\n**Step 2:** Ask\n### Statistics\nx\n"
        + "## Notes\n"
        + "It is for the team.\n" * 20
    ),
    "a short aside in a long guide": "# T\n## Editing workflow\n1. Read a\n2. Zip it\n## Design\n" + "Use it.\n" * 90,
    "one-time set-up": "# Mail\n## First-time setup\n### Step 1: Get a key\nx\n### Step 2: Save it\nx\n## Usage\n"
    + "Send it.\n" * 6,
    "a choice": "# T\n## Workflow\nPick one of these:\n1. Run it here\n2. Run it in Docker\n3. Send it away\n",
    "cases": "# T\n## Procedure\n1. If it is a PDF, read it\n2. If it is a scan, run OCR\n3. Otherwise ask\n",
    "fenced or commented out": "# T\n## Example\n```\n## Step 1\n## Step 2\n```\n<!--\n## Step 1\n## Step 2\n-->\n",
}


@pytest.mark.parametrize("case", PROCEDURES)
def test_procedures(case):
    body, labels = PROCEDURES[case]
    assert [step.label for step in parse_workflow(skill_text("x", body)).steps] == labels


@pytest.mark.parametrize("case", REFERENCES)
def test_references_have_sections_and_no_steps(case):
    workflow = parse_workflow(skill_text("x", REFERENCES[case]))
    assert (workflow.kind, workflow.steps, workflow.rule) == ("reference", (), "sections")
    assert workflow.sections


def test_lines_kinds_and_calls():
    steps = parse_workflow(skill_text("x")).steps
    assert [(step.line, step.last_line, step.kind, step.calls) for step in steps] == [
        (10, 14, "script", ()),
        (16, 18, "prompt", ()),
        (20, 22, "skill", ("release-notes",)),
    ]


def test_a_section_is_summed_up_by_its_words_its_subheadings_or_its_code():
    body = "## A\nIntro.\n### More\nx\n## B\n### One\nx\n### Two\n## C\n**With gh:**\n```sh\ngh repo view\n```\n"
    assert [part.detail for part in parse_workflow(body).sections] == ["Intro.", "One · Two", "gh repo view"]


def test_data_is_no_script_and_a_tool_is_no_skill():
    body = "## Steps\n1. Write it.\n   ```json\n   {}\n   ```\n2. Use `jq` on it.\n3. Use `pr-triage` on it.\n"
    steps = parse_workflow(body, {"pr-triage"}).steps
    assert [step.kind for step in steps] == ["prompt", "prompt", "skill"]


def test_a_secret_is_masked_even_where_the_label_is_cut():
    body = f"## Steps\n1. Send {'x' * 62} ghp_{'A1' * 18} on\n2. Stop\n"
    assert "ghp_" not in repr(parse_workflow(body))


def test_bom_crlf_and_stray_spaces_change_nothing():
    text = skill_text("x")
    assert parse_workflow("\ufeff" + text.replace("\n", " \r\n").replace("# ", "#\xa0")) == parse_workflow(text)
    assert parse_workflow(text.replace("\n", "\r")) == parse_workflow(text)


def test_a_command_that_opens_a_line_makes_a_script_even_below_a_large_drawing():
    body = "## Steps\n1. **`git pull`** first\n2. Look\n" + "-=\n" * 5000 + "3. Go\n   - `./ship now`\n"
    assert [step.kind for step in parse_workflow(body).steps] == ["script", "prompt", "script"]


pieces = [
    *PROCEDURE.split("\n"),
    "1.",
    "2) b",
    "   3. c",
    "- Step 1: x",
    "| 1 | a |",
    "|-|-|",
    "---",
    "\r",
    "> 1. q",
    "①",
]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=12), max_size=40))
def test_any_text_gives_ordered_parts_that_do_not_overlap(lines):
    text = "\n".join(lines)
    end = 0
    for part in parse_workflow(text).parts:
        assert end < part.line <= part.last_line <= len(text.encode().splitlines())
        end = part.last_line


def test_the_skills_that_the_rules_came_from_are_still_read_as_labelled(shared):
    """This guards against regressions. It says nothing of how well the rules fit other skills."""
    for path, label in json.loads((shared / "skill-steps.json").read_text()).items():
        found = parse_workflow((shared / path).read_bytes().decode())
        assert (found.kind, [step.line for step in found.steps]) == (label["kind"], label["step_lines"]), path


def test_every_shared_skill_has_something_to_draw(shared):
    paths = list(shared.glob("skills/*/*/SKILL.md"))
    assert paths
    assert all(parse_workflow(path.read_text("utf-8")).parts for path in paths)


def test_tags_divide_a_skill_that_has_no_headings():
    listed = "<objective>\nShip it.\n</objective>\n\n<process>\n1. Fetch\n2. Read\n3. Send\n</process>\n"
    assert [(step.line, step.last_line) for step in parse_workflow(listed).steps] == [(6, 6), (7, 7), (8, 8)]
    named = "".join(f'<step name="{verb}_logs">\nText.\n</step>\n' for verb in ("fetch", "read", "send"))
    steps = parse_workflow(f"<process>\n{named}</process>").steps
    assert [step.label for step in steps] == ["Fetch logs", "Read logs", "Send logs"]


def test_wide_digits_count_as_a_list_does():
    text = "# 俳句\n\n## やり方\n\n１．季語を選ぶ\n\n２．五七五にする\n\n３．読み直す\n"
    assert [step.line for step in parse_workflow(text).steps] == [5, 7, 9]


def test_a_remembered_shape_is_used_only_for_its_own_text():
    text = "# Deploy\n\n## Steps\n\n1. Build it.\n2. Test it with MY_API_KEY=abcd1234.\n3. Ship it.\n"
    shape, moved = shape_of(text), text.replace("## Steps", "Read this first.\n\n## Steps")
    assert shape.steps == 3 and "abcd1234" not in str(shape)
    assert parse_workflow(text, known=shape) == parse_workflow(text)
    assert [step.line for step in parse_workflow(moved, known=shape).steps] == [7, 8, 9]


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("This skill supersedes the old `find-nearby` skill — all of it is here.", ()),
        ("It replaces the `old-one` skill and\nthe `old-two` skill.", ()),
        ("Originally compiled by [A Lab](https://example.org) as the `old-one` skill.", ()),
        ("Formerly the `old-one` skill.", ()),
        ("The `old-one` skill is deprecated. Use the `new-one` skill.", ("new-one",)),
        ("Do not use the `old-one` skill; load the `new-one` skill instead.", ("new-one",)),
        ("Use the `new-one` skill instead of the `old-one` skill.", ("new-one",)),
        ("This one is superseded by the `new-one` skill.", ("new-one",)),
        ("Based on the result, use the `new-one` skill to replace the file.", ("new-one",)),
    ],
)
def test_a_skill_that_is_named_as_history_is_not_called(text, calls):
    assert parse_workflow(f"## Step 1: Go\n{text}\n## Step 2: End\n", {"other"}).steps[0].calls == calls
