"""The runs that the first release stored. `released/make.py` made them with that release."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from engine.api import routines
from engine.errors import ClewError
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.records import upgrade
from engine.records.journal_file import folder_size
from engine.records.json_record import run_record
from engine.storage.database import damaged_copies
from tests.support.flows import add_blocking_type, build, run


@pytest.fixture
def records(workspace):
    """By name, as that release showed them."""
    with zipfile.ZipFile(Path(__file__).parent / "released" / "data.zip") as archive:
        archive.extractall(workspace.data_dir)
    return json.loads((workspace.data_dir / "records.json").read_text())


def part_of(new, old):
    """The new record without the keys that it has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: part_of(new[key], old[key]) for key in old if key in new}
    return new


def assert_whole(workspace, records):
    for record in records.values():
        assert part_of(run_record(workspace.runs.view(record["id"])), record) == record
    calls = list(workspace.runs.usage.calls())
    assert sorted((call.flow_name, call.input_tokens, call.cost_usd or 0) for call in calls) == [
        ("Done", 10, 0),
        ("Done", 10, 0.25),
        ("Failed", 10, 0),
        ("Killed", 10, 0),
        ("Waiting", 10, 0),
    ]
    assert {call.cost_usd for call in calls} == {None, 0.25}


def test_every_run_reads_as_it_did_and_its_usage_is_on_record(workspace, records):
    assert_whole(workspace, records)
    assert workspace.runs.header(records["unsent"]["id"]).unsent == ("telegram:1",)
    assert folder_size(workspace.runs.folder(records["large"]["id"])) < 40_000
    with closing(sqlite3.connect(workspace.runs.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
    assert run(workspace, workspace.runs.setup(records["echo"]["id"]).flow)["status"] == "done"


def test_unfinished_runs_go_on_without_paying_again(workspace, records):
    waiting = records["waiting"]
    assert workspace.answer(waiting["id"], waiting["questions"][0]["id"], True).execute().status == "done"
    assert workspace.runs.view(waiting["id"]).outputs("ask") == {"approved": "re: draft"}
    # There is no Hermes here, so only a result that is not asked for again can be done.
    workspace.prepare_resume(records["failed"]["id"]).execute()
    assert workspace.runs.view(records["failed"]["id"]).outputs("a") == {"text": "re: first"}
    [killed] = workspace.runs.recent("f_killed")
    assert (killed.status, workspace.runs.view(killed.id).status("a")) == ("interrupted", "done")
    assert 0 < killed.ms < 1000


def test_an_upgrade_that_is_cut_short_starts_again(workspace, records, monkeypatch):
    upgrade_run = upgrade._upgrade_run

    def until_the_last(db, folder, header, usage):
        upgraded = upgrade_run(db, folder, header, usage)
        if header.flow_id == "f_killed":
            raise KeyboardInterrupt
        return upgraded

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(upgrade, "_upgrade_run", until_the_last)
        workspace.runs.recent()
    assert_whole(workspace, records)


def test_a_run_past_todays_limit_is_upgraded_too(workspace, records, monkeypatch):
    monkeypatch.setattr("engine.records.journal_file.MAX_RESULT_BYTES", 100)
    assert_whole(workspace, records)


def test_a_damaged_page_of_the_old_file_costs_only_the_runs_on_it(workspace, records):
    with closing(sqlite3.connect(workspace.runs.path)) as db:
        db.execute("PRAGMA journal_mode = DELETE")
    data = workspace.runs.path.read_bytes()
    page = data.index("é".encode() * 50) // 4096 * 4096
    workspace.runs.path.write_bytes(data[:page] + b"\xff" * 4096 + data[page + 4096 :])
    rescued = {header.id for header in workspace.runs.recent()}
    assert len(rescued) >= 4 and damaged_copies(workspace.runs.path)
    for record in records.values():
        if record["id"] in rescued:
            assert part_of(run_record(workspace.runs.view(record["id"])), record) == record


def test_one_damaged_run_does_not_stop_the_upgrade(workspace, records):
    large = records.pop("large")["id"]
    (batch := workspace.runs.folder(large) / "batch+1.json").write_text("[[")
    assert_whole(workspace, records)
    with pytest.raises(ClewError, match="is damaged"):
        workspace.runs.view(large)
    assert batch.exists()


def test_a_resume_repeats_no_call_of_any_kind_whichever_hermes_there_is_now(hermes, providers, workspace, api):
    """`released/make_calls.py` made the run, with Hermes 0.19."""
    with zipfile.ZipFile(Path(__file__).parent / "released" / "calls.zip") as archive:
        archive.extractall(workspace.data_dir)
    (workspace.data_dir / "state.db").replace(workspace.home.path / "state.db")
    [header] = workspace.runs.recent()
    before = {
        (step.node, step.item) for step in workspace.runs.steps(header.id)[0] if "signature" in (step.facts or {})
    }
    assert len(before) == 12
    routines.allow(api, "chores", routines.review(api, "chores").fingerprint)
    flow = workspace.library.get(header.flow_id)
    flow.nodes["fails"].params["path"] = "[0]"
    assert workspace.prepare_resume(header.id, flow).execute().error == ""
    calls = [step for step in workspace.runs.steps(header.id, 0, 2)[0] if "signature" in (step.facts or {})]
    assert {(step.node, step.item): "reused" in step.facts for step in calls} == dict.fromkeys(before, True)
    assert not providers.bodies() and not providers.bodies("/search")
    routine = workspace.runs.setup(header.id).inner["routine"].flow
    assert any(node.params.get("dependencies") for node in routine.nodes.values())


def test_an_edit_since_the_first_release_still_makes_its_call_again(workspace, records):
    run_id = records["failed"]["id"]
    flow = workspace.runs.setup(run_id).flow
    flow.nodes["a"].params["template"] = "another"
    workspace.prepare_resume(run_id, flow).execute()
    # There is no Hermes here, so a call that is made fails.
    assert workspace.runs.view(run_id).status("a") == "error"


def test_a_new_setting_at_its_default_repeats_no_call(workspace):
    calls = []
    add_blocking_type(workspace, "work", lambda call: calls.append(call) or {"value": "text"})
    flow = build({"a": "work", "fails": ("json.pick", {"path": "missing"})}, "a.value fails.data")
    run_id = run(workspace, flow)["id"]
    later = (*CALL_SETTINGS, Setting("added", "integer", 3))
    add_blocking_type(workspace, "work", lambda call: calls.append(call) or {"value": "text"}, settings=later)
    workspace.prepare_resume(run_id).execute()
    assert len(calls) == 1
    flow.nodes["a"].params["added"] = 0
    workspace.prepare_resume(run_id, flow).execute()
    assert len(calls) == 2
