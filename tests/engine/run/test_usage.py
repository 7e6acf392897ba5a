import threading

import pytest

from engine.errors import ClewError
from engine.records.options import RunOptions
from engine.records.pruning import RUNS_KEPT
from engine.records.usage import PaidCall, UsageTable
from tests.support.flows import add_blocking_type, build, run

TEXT = ("input.text", {"value": "hello"})
PAYING = build({"a": TEXT, "pay": "pay"}, "a.text pay.value")


def pay(call):
    call.info |= {"model": "m", "input_tokens": 10, "output_tokens": 2, "cost_usd": 0.5}
    return call.inputs


def rows(workspace):
    return [(call.status, call.input_tokens, call.cost_usd) for call in workspace.runs.usage.calls()]


def test_each_call_counts_once_whether_it_fails_is_retried_resumed_or_cached(workspace):
    failures = [1, 2]

    def flaky(call):
        pay(call)
        if failures and failures.pop():
            raise ClewError("It was cut off.")
        return call.inputs

    add_blocking_type(workspace, "pay", pay, reuse="always", effects="none")
    add_blocking_type(workspace, "flaky", flaky, reuse="always", effects="none")
    add_blocking_type(workspace, "free", lambda call: call.inputs)
    nodes = {"a": TEXT, "pay": "pay", "flaky": ("flaky", {"retries": 1, "retry_wait_s": 0}), "free": "free"}
    flow = build(nodes, "a.text pay.value", "pay.value flaky.value", "flaky.value free.value")
    assert workspace.prepare_resume(run(workspace, flow)["id"]).execute().status == "done"
    assert run(workspace, flow)["nodes"]["flaky"]["status"] == "cached"
    assert rows(workspace) == [(status, 10, 0.5) for status in ("done", "error", "error", "done")]


def test_a_call_that_is_stopped_counts_even_if_it_never_returns_and_gains_its_figures_if_it_does(workspace):
    release, counted = threading.Event(), threading.Event()

    def hang(call):
        call.info["paid"] = True
        current.stop()
        release.wait(60)
        return pay(call)

    add_blocking_type(workspace, "pay", hang)
    (current := workspace.prepare_run(PAYING, RunOptions())).execute()
    assert rows(workspace) == [("cancelled", None, None)]
    put = workspace.runs.usage.put
    workspace.runs.usage.put = lambda calls: put(calls) or counted.set()
    release.set()
    assert counted.wait(60) and rows(workspace) == [("done", 10, 0.5)]


def test_usage_outlasts_pruning_and_a_damaged_run_store(workspace, clew):
    add_blocking_type(workspace, "pay", pay)
    for _ in range(RUNS_KEPT + 2):
        run(workspace, PAYING, job="nightly")
    add_blocking_type(workspace, "pay", lambda call: call.info.update(model_calls=3) or call.inputs)
    run(workspace, build({"a": TEXT, "pay": "pay"}, "a.text pay.value", flow_id="rt_1", name="Tidy"))
    workspace.runs.close()
    workspace.runs.path.write_text("junk" * 5000)
    report = clew("usage", "--json").json
    assert [
        (group["name"], group["calls"], group["input_tokens"], group["cost_usd"]) for group in report["groups"]
    ] == [
        ("Test", 32, 320, 16),
        ("Tidy", 3, None, None),
    ]
    assert (report["total"]["cost_usd"], report["total"]["calls_of_unknown_cost"]) == (16, 3)
    assert [group["id"] for group in clew("usage", "--by", "job", "--json").json["groups"]] == ["nightly", None]
    assert "$16.0000  + 3 of unknown cost" in clew("usage", "--days", "1").out


def test_a_paid_result_is_not_lost_to_a_table_that_cannot_be_written(workspace):
    add_blocking_type(workspace, "pay", pay)
    (blocker := workspace.data_dir / "usage.db").mkdir(parents=True)
    assert run(workspace, PAYING)["status"] == "done"
    blocker.rmdir()
    run(workspace, PAYING)
    assert len(rows(workspace)) == 2


@pytest.mark.parametrize("cut_short", [False, True])
def test_the_rows_around_the_damage_are_carried_over(tmp_path, cut_short):
    table, path = UsageTable(tmp_path), tmp_path / "usage.db"
    table.put(
        [PaidCall(str(n), 5, "r", "f", "F" * 200, "cli", None, "n", "done", "m", 1, 1, 1, 1) for n in range(3000)]
    )
    assert len(list(table.calls())) == 3000
    table.close()
    data = path.read_bytes()
    middle = data.index(b"F" * 200, len(data) // 2) // 4096 * 4096
    path.write_bytes(data[:middle] + (b"" if cut_short else b"\xff" * 4096 + data[middle + 4096 :]))
    assert (1000 if cut_short else 2950) < len(list(table.calls())) < 3000
    table.close()


def test_real_model_calls_are_counted_with_what_the_provider_reported(hermes, workspace, providers):
    flow = build({"ask": ("llm.complete", {"template": "Hello"})})
    for answer in ({"content": "Hal", "finish": "length"}, (400, {"error": {"message": "No."}}), "Whole.", "Cached."):
        providers.answer = lambda body, answer=answer: answer
        run(workspace, flow)
    assert rows(workspace) == [("error", 21, None), ("error", None, None), ("done", 21, None)]
    assert list(workspace.runs.usage.calls())[-1].model == "mock-1"
