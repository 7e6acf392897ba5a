import json
import shlex
import subprocess
import sys
from functools import partial

import pytest

from engine.errors import ClewError
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.webhooks import read_routes, update_route
from engine.layers import repointing
from engine.layers.bundled import edited_skills, hermes_hash
from engine.layers.edited import originals, restore_source
from engine.layers.errors import LayerError
from engine.layers.repointing import Repointer, plan_for
from engine.layers.skill_changes import SkillChanges
from engine.layers.trash import bring_back, find_in_trash
from engine.layers.trees import capture
from tests.support.hermes import HERMES_BIN, HERMES_IS_0_19, HERMES_PYTHON, REPO
from tests.support.layers import BODY, edit, read, write
from tests.support.skills import add_skill


def in_hermes(code):
    done = subprocess.run([HERMES_PYTHON, "-I", "-c", code], capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def sync_bundled():
    return in_hermes("import json, tools.skills_sync as s; print(json.dumps(s.sync_skills(quiet=True)))")


def add_routes(home, **routes):
    stored = {name: {"secret": "s" * 20, "prompt": "Go", "skills": skills} for name, skills in routes.items()}
    (home / "webhook_subscriptions.json").write_text(json.dumps(stored))


def plan(bench):
    return plan_for(bench.layers.store, bench.layers.store.find("Mine"))


def route_skills(bench):
    return {route.name: route.skills for route in read_routes(bench.home).routes}


def test_hermes_loads_the_published_skill_and_a_repointed_cron_uses_it(bench, hermes, workspace, providers, home):
    hermes(platforms={"webhook": {"extra": {"routes": {"fixed": {"secret": "s" * 20, "skills": ["notes"]}}}}})
    edit(bench.start(), "Rule 1.", "Mine 1.")
    edit(bench.source, "Rule 9.", "Theirs 9.")
    bench.publish(bench.layers.refresh("Mine"))
    listed, viewed = in_hermes(
        "from tools.skills_tool import *; print(f'[{skills_list()}, {skill_view(\"sl-mine-2\")}]'.replace('\\n', ''))"
    )
    assert sorted(skill["name"] for skill in listed["skills"]) == ["notes", "sl-mine", "sl-mine-2"]
    assert "Mine 1." in viewed["content"] and "Theirs 9." in viewed["content"]

    crons = CronEditor(bench.home, workspace.bridge)
    before = {"By path": ("other", "writing/notes"), "Older": ("sl-mine", "notes"), "Unrelated": ("other",)}
    ids = [crons.create("every 2h", name, "Write.", skills=skills) for name, skills in before.items()]
    add_routes(home, hook=["notes"])
    assert [move.name for move in plan(bench).moves if move.blocked] == ["fixed"]
    repointer = Repointer(bench.home, workspace.bridge)
    repointer.apply("Mine", plan(bench).possible)
    assert [job.skills for job in read_jobs(bench.home).jobs] == [("other", "sl-mine-2"), ("sl-mine-2",), ("other",)]
    assert route_skills(bench)["hook"] == ("sl-mine-2",)
    assert crons.run_now(ids[1])["ok"]
    assert any("Mine 1." in json.dumps(body) and "Theirs 9." in json.dumps(body) for body in providers.bodies())

    repointer.undo("Mine")
    assert {job.name: job.skills for job in read_jobs(bench.home).jobs} == before
    assert route_skills(bench)["hook"] == ("notes",)


def test_repointing_is_all_or_nothing_and_undo_keeps_later_changes(bench, workspace, home, monkeypatch):
    bench.start()
    add_routes(home, a=["notes"], b=["notes"])
    repointer, moves = Repointer(bench.home, workspace.bridge), plan(bench).possible

    def failing(home, route, changes):
        if route.name == "b":
            raise OSError(28, "No space left on device")
        update_route(home, route, changes)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(repointing, "update_route", failing)
        repointer.apply("Mine", moves)
    assert route_skills(bench) == {"a": ("notes",), "b": ("notes",)}
    repointer.apply("Mine", moves)
    with pytest.raises(LayerError, match="Review it again"):
        repointer.apply("Mine", moves)
    add_routes(home, a=["sl-mine"], b=["chosen-since"])
    with pytest.raises(ClewError, match="Undid 1 of 2"):
        repointer.undo("Mine")
    assert route_skills(bench) == {"a": ("notes",), "b": ("chosen-since",)}


def test_the_agents_terminal_cannot_publish(bench, hermes, providers):
    review = bench.diff(bench.layers.derive("notes"))
    command = f"cd {shlex.quote(str(REPO))} && {shlex.quote(sys.executable)} -m app{review.publish_command[4:]}"
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "terminal", "arguments": json.dumps({"command": command})},
    }
    providers.answer = lambda body: (
        {"tool_calls": [call]} if body["messages"][-1]["role"] == "user" and body.get("tools") else "Done."
    )
    subprocess.run([HERMES_BIN / "hermes", "-z", "Publish it", "-t", "terminal"], capture_output=True, check=True)
    results = [each["content"] for body in providers.bodies() for each in body["messages"] if each["role"] == "tool"]
    assert "agents can't do this" in results[0]
    assert not (bench.skills / "sl-notes").exists()


@pytest.mark.parametrize("seen_before", [True, False])
def test_an_edit_moves_into_a_layer_and_hermes_updates_again(
    bench, hermes, workspace, tmp_path, monkeypatch, seen_before
):
    shipped = write(add_skill(tmp_path / "shipped", "ops/deploy", body=BODY).parent, {"a-b": "1", "a/b": "2"})
    monkeypatch.setenv("HERMES_BUNDLED_SKILLS", str(tmp_path / "shipped"))
    installed = bench.skills / "ops" / "deploy"
    assert sync_bundled()["copied"] == ["deploy"] and not edited_skills(bench.home, bench.reports.skills)
    if seen_before:
        SkillChanges(bench.home).look()
    edit(installed, "Rule 1.", "Mine 1.")
    write(installed, {"__pycache__/x.pyc": ""})
    edit(shipped, "Rule 5.", "Theirs 5.")
    assert (
        sync_bundled()["user_modified"] == [each.name for each in bench.reports.sources() if each.edited] == ["deploy"]
    )

    prepared = bench.layers.move_edit("deploy", "Mine", partial(originals, bench.home))
    with pytest.raises(LayerError):
        restore_source(bench.home, "Mine")
    if not seen_before:
        hunks = bench.diff(prepared).conflicts[0].hunks
        assert [(hunk.local, hunk.source) for hunk in hunks] == [
            ("Mine 1.\n", "Rule 1.\n"),
            ("Rule 5.\n", "Theirs 5.\n"),
        ]
        bench.resolve(prepared, "SKILL.md", "local", number=1)
        bench.resolve(prepared, "SKILL.md", "source", number=2)
    bench.publish(prepared)
    assert not bench.reports.status("Mine").update_available
    restore_source(bench.home, "Mine")
    assert read(installed) == read(shipped)
    edit(shipped, "Rule 9.", "Theirs 9.")
    assert sync_bundled()["updated"] == ["deploy"]
    text = (bench.publish(bench.layers.refresh("Mine")) / "SKILL.md").read_text()
    assert all(line in text for line in ("Mine 1.", "Theirs 5.", "Theirs 9."))


def test_without_the_shipped_version_an_edit_is_not_guessed(bench, workspace):
    write(bench.skills, {".bundled_manifest": f"\ufeffnotes:{hermes_hash(capture(bench.source))}\r\n"})
    edit(bench.source, "Rule 1.", "Mine 1.")
    with pytest.raises(LayerError, match="without the shipped version"):
        bench.layers.move_edit("notes", None, partial(originals, bench.home))


def test_the_skills_that_hermes_stops_updating_are_those_marked_as_edited(bench, hermes, tmp_path, monkeypatch):
    names = ("intact", "edited", "cached", "compiled", "lone-compiled", "reset", "reset-intact")
    shipped = {name: write(add_skill(tmp_path / "shipped", f"kit/{name}").parent, {"a.py": ""}) for name in names}
    installed = {name: bench.skills / "kit" / name for name in names}
    monkeypatch.setenv("HERMES_BUNDLED_SKILLS", str(tmp_path / "shipped"))
    sync_bundled()
    for name, path in {"cached": "__pycache__/a.pyc", "compiled": "a.pyc", "lone-compiled": "b.pyc"}.items():
        write(installed[name], {path: "x"})
    for name in ("edited", "reset"):
        edit(installed[name], "Always tag.", "Mine.")
    manifest = bench.skills / ".bundled_manifest"
    manifest.write_text("\n".join(line for line in manifest.read_text().split() if not line.startswith("reset")))
    marked = {each.name for each in bench.reports.sources() if each.edited}

    prepared = bench.layers.move_edit("reset", "Mine", partial(originals, bench.home))
    bench.resolve(prepared, "SKILL.md", "local")
    assert b"Mine." in read(bench.publish(prepared))["SKILL.md"]
    restore_source(bench.home, "Mine")
    sync_bundled()
    for folder in shipped.values():
        edit(folder, "Read the diff.", "An update.")
    stuck = set(names) - set(sync_bundled()["updated"])
    assert marked == stuck | {"reset"} and "reset" not in stuck
    assert ("cached" in marked) == HERMES_IS_0_19
    bring_back(bench.home, find_in_trash(bench.home, "reset"))
    assert b"Mine." in read(installed["reset"])["SKILL.md"]


def test_repointing_follows_what_each_name_loads(bench, home):
    external = add_skill(home / "team", "shared/notes", body="The team's.").parent
    write(home, {"config.yaml": "skills:\n  external_dirs: team\n", "skill-bundles/kit.yaml": "skills: [notes]"})
    jobs = [{"id": name, "name": name, "skills": [name]} for name in ("notes", "shared/notes", "kit")]
    write(home, {"cron/jobs.json": json.dumps({"jobs": jobs})})
    fires = {"secret": "s" * 20, "skills": ["notes"], "cron_job": "notes"}
    write(home, {"webhook_subscriptions.json": json.dumps({"fires": fires})})
    bench.publish(bench.layers.derive("notes", "Mine"))
    bench.publish(bench.layers.derive(str(external), "Team"))
    assert [move.name for move in plan(bench).moves] == ["notes"]
    assert [move.name for move in plan_for(bench.layers.store, bench.layers.store.find("Team")).moves] == [
        "shared/notes"
    ]
