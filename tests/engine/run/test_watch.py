import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.records.options import RunOptions
from engine.records.steps import Step
from engine.records.store import RunSetup, new_header
from engine.records.timeline import critical_path, timeline
from engine.records.view import RunView
from engine.records.watch import RUNS_LISTED, RunWatch
from tests.support.flows import build, run

TEXT = ("input.text", {"value": "hello"})


@pytest.fixture
def watch(workspace):
    opened = RunWatch(workspace.data_dir)
    yield opened
    opened.close()


def test_looking_writes_nothing_and_only_a_commit_is_news(workspace, watch):
    assert watch.has_news()
    assert not watch.overview().runs
    assert not watch.has_news()
    assert not workspace.data_dir.exists()
    for _ in range(2):
        run(workspace, build({"a": TEXT}))
        assert [watch.has_news(), watch.has_news()] == [True, False]


def test_a_question_and_a_failure_outlast_many_newer_runs(workspace, watch):
    asking = run(workspace, build({"a": TEXT, "ask": "logic.ask"}, "a.text ask.value"), person_present=True)
    failed = run(workspace, build({"a": TEXT, "loop": "llm.complete"}, "a.text loop.prompt", flow_id="f_bad"))
    for number in range(RUNS_LISTED + 2):
        run(workspace, build({"a": TEXT}, flow_id=f"f_{number}"))
    overview = watch.overview()
    assert (len(overview.runs), overview.runs[-1].id) == (RUNS_LISTED + 1, asking["id"])
    assert [waiting.question.value for waiting in overview.waiting] == ["hello"]
    assert [header.id for header in overview.failures] == [failed["id"]]
    workspace.runs.signals.send(asking["id"], "stop")
    assert not watch.overview().waiting


def test_the_timeline_marks_the_slow_branch_and_extends_what_still_runs():
    flow = build(dict.fromkeys("abcde", "text.join"), "a.o b.i", "a.o c.i", "b.o d.i", "c.o d.i")
    view = RunView(new_header("r_1", flow, "cli"), RunSetup(flow, RunOptions(), dict.fromkeys("abcde", ())))
    spans = {"a": ("done", 0, 1), "b": ("done", 1, 5), "c": ("done", 2, 3), "d": ("running", 5, 5)}
    view.apply(Step(key, (), *span, {}, None) for key, span in spans.items())
    assert [(part.node, part.end, part.critical) for part in timeline(view, 9)] == [
        ("a", 1, True),
        ("b", 5, True),
        ("c", 3, False),
        ("d", 9, True),
    ]


def test_a_loop_waits_for_what_feeds_its_body_from_outside(workspace):
    nodes = {"list": "input.json", "slow": "input.text", "each": "logic.foreach"}
    nodes["body"] = ("text.template", {"template": "{{a}}{{b}}"})
    flow = build(nodes, "list.value each.list", "each.item body.a", "slow.text body.b")
    view = RunView(new_header("r_1", flow, "cli"), workspace.prepare_run(flow, RunOptions()).setup)
    spans = {"list": (0, 1), "slow": (0, 5), "each": (5, 6), "body": (6, 7)}
    view.apply(Step(key, (0,) if key == "body" else (), "done", *span, {}, {"items": 1}) for key, span in spans.items())
    assert {part.node for part in timeline(view, 7) if part.critical} == {"slow", "each", "body"}


@given(st.lists(st.integers(1, 9), min_size=1, max_size=9), st.sets(st.tuples(st.integers(0, 8), st.integers(0, 8))))
def test_the_critical_path_adds_up_to_the_length_of_the_run(lengths, pairs):
    wires = [(str(a), str(b)) for a, b in sorted(pairs) if a < b < len(lengths)]
    ends = {}
    for key, length in enumerate(lengths):
        ends[str(key)] = length + max((ends[a] for a, b in wires if b == str(key)), default=0)
    assert sum(lengths[int(key)] for key in critical_path(ends, wires)) == max(ends.values())


def test_a_commit_after_a_long_quiet_is_news(workspace, watch, monkeypatch):
    monkeypatch.setattr("engine.records.watch._SETTLING_S", -1)
    for _ in range(3):
        run(workspace, build({"a": TEXT}))
        assert watch.has_news()
        assert not any(watch.has_news() for _ in range(3))
