import hashlib
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.home.guarded import ChangedOnDisk
from engine.home.profiles import Home
from engine.home.skills import scan_skills
from engine.home.skills.document import SkillDocument, StepDocument, bookmark_of
from engine.home.skills.steps import parse_workflow
from tests.support.skills import add_skill, skill_text

REVIEW = "### Step 2: Review\n\nRead the diff."


def whole_of(home, name="ship"):
    return SkillDocument(Home(home), scan_skills(Home(home), remember=False).find(name))


def step_of(home, index=1):
    whole = whole_of(home)
    return StepDocument(whole, bookmark_of(whole.read(), parse_workflow(whole.read()).parts, index))


@given(st.integers(0, 2), st.text("ab#1. `\né"), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\ufeff"]))
def test_a_step_edit_keeps_every_other_byte(tmp_path_factory, index, added, newline, bom):
    home = tmp_path_factory.mktemp("home")
    text, added = bom + skill_text("ship").replace("\n", newline), added.replace("\n", newline)
    path = add_skill(home / "skills", "ship", text=text)
    step = step_of(home, index)
    old = step.read()
    step.write(old, old + added)
    assert path.read_bytes() == text.replace(old, old + added).encode()


def test_lines_added_to_a_one_line_step_get_the_files_line_end(home):
    path = add_skill(home / "skills", "ship", text="## Steps\r\n1. Read\r\n2. Write\r\n")
    step_of(home, 0).write("1. Read", "1. Read\n   it all")
    assert path.read_bytes() == b"## Steps\r\n1. Read\r\n   it all\r\n2. Write\r\n"


def test_a_change_elsewhere_in_the_file_is_kept(home):
    path = add_skill(home / "skills", "ship")
    step = step_of(home)
    theirs = path.read_text().replace("### Step 1", "### Step 0: Plan\n\nThink.\n\n### Step 1")
    path.write_text(theirs)
    step.write(REVIEW, "### Step 2: Look\n\nTwice.")
    assert path.read_text() == theirs.replace(REVIEW, "### Step 2: Look\n\nTwice.")
    assert step.read() == "### Step 2: Look\n\nTwice."


def test_a_change_to_the_same_step_writes_nothing(home):
    path = add_skill(home / "skills", "ship")
    step = step_of(home)
    path.write_text(theirs := path.read_text().replace("Read the diff.", "Skim it."))
    with pytest.raises(ChangedOnDisk) as raised:
        step.write(REVIEW, "mine")
    assert (raised.value.current, path.read_text()) == ("### Step 2: Review\n\nSkim it.", theirs)


def test_a_removed_step_is_not_mistaken_for_its_neighbour(home):
    path = add_skill(home / "skills", "ship")
    step = step_of(home)
    path.write_text(path.read_text().replace(REVIEW, "").replace("Step 3", "Step 2"))
    with pytest.raises(Conflict, match="no longer in the file"):
        step.write(REVIEW, "mine")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("no frontmatter", "does not start with frontmatter"),
        ("---\nname: x\ndescription: y\n", "no closing"),
        ("---\nname: x\ndescription: a: b\n---\nBody", "line 3"),
        ("---\nname: x\n---\nBody", "no description"),
        ("---\nname: 12\ndescription: y\n---\nBody", "must be text"),
        ("---\nname: x\ndescription: y\n---\n\n", "no instructions"),
        (skill_text("x", "x" * 100_000), "100,000"),
    ],
    ids=lambda value: value[:24],
)
def test_what_hermes_would_refuse_is_not_saved(home, text, cause):
    path = add_skill(home / "skills", "ship")
    with pytest.raises(InvalidInput, match=cause):
        whole_of(home).write(skill_text("ship"), text)
    assert path.read_text() == skill_text("ship")


@pytest.mark.skipif(sys.platform == "win32", reason="Symlinks need a privilege there.")
def test_nothing_outside_the_skills_folder_is_written(home, tmp_path):
    linked, external = add_skill(tmp_path, "repo/linked"), add_skill(tmp_path, "team/theirs")
    (home / "skills").mkdir()
    (home / "skills" / "linked").symlink_to(linked.parent)
    (home / "config.yaml").write_text(f"skills:\n  external_dirs: {tmp_path / 'team'}\n")
    for path in (linked, external):
        name = path.parent.name
        with pytest.raises(Refused, match="read-only"):
            whole_of(home, name).write(skill_text(name), skill_text("other"))
        assert path.read_text() == skill_text(name)


def test_a_removed_skill_is_not_brought_back(home):
    path = add_skill(home / "skills", "ship")
    whole = whole_of(home)
    path.unlink()
    with pytest.raises(NotFound):
        whole.write("", skill_text("ship"))
    assert not path.exists()


def test_history_has_the_whole_file_and_ariadnes_versions(home):
    add_skill(home / "skills", "ops/ship")
    folder = home / "plugin-data/ariadne-thread/history/skill" / hashlib.sha256(b"ship").hexdigest()[:24]
    folder.mkdir(parents=True)
    (folder / f"{1:020d}.json").write_text(json.dumps({"content": "older"}))
    step_of(home).write(REVIEW, REVIEW + " Twice.")
    assert [version.content for version in whole_of(home).history()] == [skill_text("ship"), "older"]
