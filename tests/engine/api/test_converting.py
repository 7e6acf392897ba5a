"""Converting a job, through the API and the command line."""

import json
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from engine.api.crons import converting
from engine.errors import Conflict, Refused
from tests.support.conversions import (
    DISK_NODES,
    DISK_WIRES,
    FIRST_RUN,
    REMINDER,
    USED,
    add_agent_runs,
    add_disk_job,
    add_reminder,
    disk_run,
    printed,
)
from tests.support.crons import KEY, job, stored, write_jobs


def reword(workspace, flow_id, old, new):
    flow = workspace.library.get(flow_id)
    nodes = {
        key: replace(node, params=json.loads(json.dumps(node.params).replace(old, new)))
        for key, node in flow.nodes.items()
    }
    workspace.library.save(replace(flow, nodes=nodes), flow)


def test_the_command_gives_a_flow_that_runs_and_leaves_the_job_and_no_litter(clew, workspace, home):
    add_reminder(home)
    before = stored(home)
    document = clew("cron", "convert", "job1", "--json").json
    assert (document["model_calls"], document["proof"]) == ({"before": 1, "after": 0}, {"runs": 2, "matched": 2})
    again = clew("cron", "convert", "job1").out
    assert "Time to stretch!" in again and "182,700 tokens." in again and "$" not in again
    assert [(one.id, one.revision) for one in workspace.library.entries()] == [(document["flow_id"], 1)]
    assert (stored(home), workspace.runs.path.exists()) == (before, False)
    assert "Time to stretch!" in clew("flow", "run", document["flow_id"]).out


def test_a_refusal_has_its_reason_and_stores_nothing(clew, workspace, home):
    add_reminder(home, 3)
    done = clew("cron", "convert", "job1", "--json")
    assert (done.status, list(done.json), workspace.library.entries()) == (1, ["reason"], [])
    assert "too little history" in done.json["reason"]


def test_an_edited_flow_is_kept_and_proved_again(api, workspace, home):
    add_reminder(home)
    learned = converting.convert(api, "job1")
    reword(workspace, learned.flow_id, "Time to stretch!", "Buy milk.")
    with pytest.raises(Conflict, match="changed since it was reviewed"):
        converting.adopt(api, "job1", learned.key)
    edited = converting.convert(api, "job1")
    assert (edited.author, edited.key) == ("edited", "") and "lacks “stretch”" in edited.reason
    reword(workspace, learned.flow_id, "Buy milk.", "Have a stretch.")
    assert not converting.convert(api, "job1").reason
    afresh = converting.convert(api, "job1", "learn")
    assert (afresh.author, afresh.key, len(workspace.library.entries())) == ("learned", learned.key, 1)


def test_a_run_since_the_review_counts_at_adoption(api, home):
    add_reminder(home)
    review = converting.convert(api, "job1")
    add_agent_runs(home, [([printed("git push")], "Time to stretch!")], REMINDER, first_day=9)
    with pytest.raises(Refused, match=r"Nothing was adopted.*git push"):
        converting.adopt(api, "job1", review.key)


def test_a_draft_sees_no_held_back_run_is_proved_and_is_adopted_by_a_script(
    hermes, api, clew, workspace, home, providers
):
    add_disk_job(home)
    calls, answer = disk_run(9)
    add_agent_runs(home, [([printed("env", f"KEY={KEY}"), *calls], answer), disk_run(10)], first_day=9)
    before = stored(home)
    nodes = {key: (node, {}) if isinstance(node, str) else node for key, node in DISK_NODES.items()}
    stale = nodes | {"say": ("text.template", {"template": "The disk is 41% full.{{ used and '' }}"})}
    ops = [
        {"op": "add_node", "ref": key, "title": key, "type": kind, "params": params}
        for key, (kind, params) in stale.items()
    ]
    ops += [dict(zip(("op", "from", "to"), ["connect", *wire.split()], strict=True)) for wire in DISK_WIRES]
    mend = [{"op": "update_node", "node": "say", "params": nodes["say"][1]}]
    answers = iter([ops, mend])
    providers.answer = lambda body: json.dumps({"summary": "Done.", "ops": next(answers)})
    review = converting.convert(api, "job1", "draft")
    assert (review.reason, review.author, review.proof.matched) == ("", "drafted", 4)
    sent = str(providers.requests)
    assert "KEY=" in sent and KEY not in sent and not any(f" {used}%" in sent for used in (51, 59, 72, 57))

    unasked = clew("cron", "convert", "job1", "--adopt", "--json")
    assert (unasked.status, stored(home)) == (1, before) and "--yes" in unasked.json["reason"]
    assert clew("cron", "convert", "job1", "--adopt", "--yes", "--json").json["flow_id"] == review.flow_id
    assert converting.state(api, "job1").report.flow == review.flow_id
    assert converting.undo(api, "job1").report is None and stored(home) == before


def test_learning_again_follows_a_lasting_change_and_leaves_the_running_flow_alone(hermes, api, workspace, home):
    write_jobs(home, job(prompt="Tell me my quota."))
    runs = [([printed("quota", f"{used} GB")], f"You have {used} GB left.") for used in USED[:6]]
    add_agent_runs(home, runs, "Tell me my quota.")
    first = converting.convert(api, "job1")
    converting.adopt(api, "job1", first.key)
    running = workspace.library.get(first.flow_id)
    tomorrow = (datetime.now(UTC) - FIRST_RUN).days + 2
    runs = [([printed("account credits", f'{{"left": {used}}}')], f"{used} credits remain.") for used in USED[:5]]
    add_agent_runs(home, runs, "Tell me my quota.", first_day=tomorrow)
    second = converting.convert(api, "job1")
    assert (second.reason, second.proof.learned_from, second.proof.matched) == ("", 3, 2)
    assert workspace.library.get(first.flow_id) == running
    assert converting.adopt(api, "job1", second.key).report.flow == second.flow_id
    assert [entry.id for entry in workspace.library.entries()] == [second.flow_id]
