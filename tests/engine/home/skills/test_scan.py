import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from engine.errors import InvalidInput, NotFound
from engine.home.profiles import Home
from engine.home.skills import scan_skills
from engine.home.skills.frontmatter import split
from tests.support.hermes import HERMES_PYTHON
from tests.support.skills import add_skill, skill_text

ASK_HERMES = """
import json, sys
from agent.skill_commands import get_skill_commands
from agent.skill_utils import normalize_skill_lookup_name
from tools.skills_tool import _find_all_skills, skill_view
loads = {name: json.loads(skill_view(normalize_skill_lookup_name(name))) for name in sys.argv[1:]}
print(json.dumps([_find_all_skills(skip_disabled=True), loads, list(get_skill_commands())]))
"""


def ask_hermes(*references):
    done = subprocess.run([HERMES_PYTHON, "-c", ASK_HERMES, *references], capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def listing(found):
    return [(skill.listed_as, skill.category, skill.description) for skill in found.skills if skill.listed]


def hermes_listing(skills):
    return [(skill["name"], skill["category"] or "", skill["description"].strip()) for skill in skills]


@pytest.mark.skipif(sys.platform == "win32", reason="Symlinks need a privilege there.")
def test_lists_and_resolves_as_hermes_does(hermes, home, tmp_path, monkeypatch):
    skills, outside = home / "skills", tmp_path / "outside"
    for relative in ("top", "a/one", "a/deep/er/two", "a/one/nested", ".dotted/three", "b/twin", "a/twin", "idle"):
        add_skill(skills, relative)
    for relative in (".archive/old", "a/one/references/inner", "a/node_modules/x", "scripts/kept"):
        add_skill(skills, relative)
    add_skill(skills, "b/folder", "Other Name")
    add_skill(skills, "b/foreign", extra="platforms: [plan9]\n")
    add_skill(skills, "b/board", extra="environments: [kanban]\n")
    add_skill(skills, "b/cr", text=skill_text("with-cr").replace("\n", "\r"))
    add_skill(skills, "b/bom", text="\ufeff" + skill_text("with-bom").replace("\n", "\r\n"))
    add_skill(skills, "b/bad-yaml", text="---\nname: lenient\ndescription: a: b: [\n---\nBody\n")
    add_skill(skills, "b/bare", text="# Title\n\nFirst line.\n")
    add_skill(skills, "b/empty", text="")
    add_skill(skills, "b/number", text="---\nname: 2048\ndescription: A game.\n---\nBody\n")
    add_skill(skills, "b/latin", text=b"---\nname: caf\xe9\n---\n")
    add_skill(skills, "b/folded", text="---\nname: 'folded'\ndescription: >\n  Two\n  lines.\n---\nBody\n")
    add_skill(skills, "b/long", "late", extra=f"notes: {'x' * 4100}\n")
    (skills / "b" / "legacy.md").write_text("Old style.")
    (skills / "a" / "linked").symlink_to(add_skill(tmp_path, "elsewhere/linked").parent)
    (skills / "b" / "alias").symlink_to(skills / "top")
    add_skill(outside, "team/one")
    add_skill(outside, "team/theirs")
    add_skill(home / "more", "relative")
    monkeypatch.setenv("TEAM", str(outside))
    hermes(skills={"external_dirs": ["$TEAM", str(outside), "more", "gone"], "disabled": "idle"})
    names = "top one a/one a:one twin b/twin two er/two a/deep/er/two folder foreign board idle legacy linked old"
    references = [*names.split(), "Other Name", "/top", "../skills/top", "theirs", "inner", "nothing", "with-bom"]
    references += [
        str(skills / "a" / "twin"),
        str(outside / "team" / "theirs"),
        "lenient",
        "latin",
        "TOP",
        "late",
        "team:theirs",
    ]

    theirs, loads, commands = ask_hermes(*references)
    found = scan_skills(Home(home))

    assert listing(found) == hermes_listing(theirs)
    for reference, load in loads.items():
        status = found.resolve(reference).status
        assert (status == "found", status == "ambiguous") == (load["success"], "matches" in load), reference
    for name in ("top", "other-name", "folder", "twin", "idle", "board", "a/one"):
        assert (found.resolve_for_webhook(name).status == "found") == (f"/{name}" in commands), name
    assert found.find(str(outside / "team" / "one")).badges == ["external", "shadowed"]
    assert found.find("idle").badges == ["disabled"]
    assert "line 3" in found.find("lenient").problem
    assert "UTF-8" in found.find("b/latin").problem


def test_lists_the_shared_skills_as_hermes_does(hermes, home, shared):
    hermes(skills={"external_dirs": str(shared / "skills")})
    assert listing(scan_skills(Home(home))) == hermes_listing(ask_hermes()[0])


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such files.")
def test_loops_pipes_and_dead_links_hide_nothing(home):
    add_skill(home / "skills", "a/good")
    (home / "skills" / "a" / "loop").symlink_to(home / "skills")
    for name in ("pipe", "dead"):
        (home / "skills" / name).mkdir()
    os.mkfifo(home / "skills" / "pipe" / "SKILL.md")
    (home / "skills" / "dead" / "SKILL.md").symlink_to(home / "nowhere")
    found = scan_skills(Home(home))
    assert [(skill.id, bool(skill.problem)) for skill in found.skills] == [
        ("a/good", False),
        ("dead", True),
        ("pipe", True),
    ]


def test_bad_config_is_named_and_local_skills_still_show(home):
    add_skill(home / "skills", "good")
    (home / "config.yaml").write_text("model: x\nskills: [\n")
    found = scan_skills(Home(home))
    assert [skill.name for skill in found.skills] == ["good"]
    assert "config.yaml is not valid YAML: line 3" in found.problems[0]


def test_a_later_scan_sees_a_change_and_writes_nothing_in_the_home(home):
    path = add_skill(home / "skills", "one", "aaa")
    before = sorted(home.rglob("*"))
    assert scan_skills(Home(home)).skills[0].name == "aaa"
    path.write_text(skill_text("bbbb"))
    assert scan_skills(Home(home)).skills[0].name == "bbbb"
    assert sorted(home.rglob("*")) == before


def test_bundles_and_plugin_skills_are_found(home):
    add_skill(home / "plugins" / "clew" / "skills", "flows")
    (home / "skill-bundles").mkdir()
    (home / "skill-bundles" / "x.yaml").write_text("name: My Kit\nskills: [a]\n")
    found = scan_skills(Home(home))
    assert [found.resolve(name).status for name in ("clew:flows", "my_kit")] == ["disabled", "missing"]
    assert "without a of the bundle" in found.resolve("my_kit").message

    add_skill(home / "skills", "a")
    (home / "config.yaml").write_text("plugins:\n  enabled: [clew]\n")
    found = scan_skills(Home(home))
    statuses = [found.resolve(name).status for name in ("clew:flows", "my_kit", "clew:other")]
    assert statuses == ["found", "found", "missing"]


def test_find_names_the_choices(home):
    for relative in ("a/twin", "b/twin", "deploy"):
        add_skill(home / "skills", relative)
    found = scan_skills(Home(home))
    with pytest.raises(InvalidInput, match="a/twin, b/twin"):
        found.find("twin")
    with pytest.raises(NotFound, match="Did you mean deploy"):
        found.find("deplyo")
    assert found.find("Deploy").id == found.find(str(home / "skills" / "deploy" / "SKILL.md")).id == "deploy"


texts = st.text("ab :#'\"-[],\né", min_size=1)
values = st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6)


@given(st.dictionaries(texts, values, max_size=4))
def test_frontmatter_reads_what_a_yaml_library_wrote(tmp_path_factory, fields):
    path = tmp_path_factory.getbasetemp() / "fields.yaml"
    with path.open("wb") as stream:
        YAML(typ="safe").dump(fields, stream)
    assert split(f"---\n{path.read_text('utf-8')}---\nBody")[::2] == (fields, "")
