"""Starting, following, stopping and answering runs through the serialised API."""

import threading
from queue import SimpleQueue

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.api import runs
from engine.api.flows import FlowDocument
from engine.errors import Cancelled, ClewError, Refused
from engine.records.json_record import run_record
from engine.records.masking import BulkMasker
from engine.records.steps import EditedValue
from engine.records.view import RunView
from engine.storage.redact import MASK, redact_value
from engine.workspace import Workspace
from tests.support.flows import add_blocking_type, build
from tests.support.serialised import api_of, local_api_of

KEY = "sk-abcdefghijklmnopqrstuvwx123456"
PATIENCE_S = 30


def through(node, value="hello"):
    return build(
        {"a": ("input.text", {"value": value}), "b": node, "c": "output.preview"}, "a.text b.value", "b.value c.value"
    )


def asking(value):
    return build(
        {"a": ("input.text", {"value": value}), "b": "logic.ask", "c": "output.preview"},
        "a.text b.value",
        "b.approved c.value",
    )


def started(api, flow, **choices):
    return runs.start(api, FlowDocument(flow), runs.RunChoices(**choices)).id


def ended(api, run_id):
    assert runs.wait(api, run_id, PATIENCE_S).status != "running"
    return RunView.of(runs.read(api, run_id))


@pytest.fixture
def gate(workspace):
    """The node type `gate` works until this is set."""
    opened = threading.Event()
    add_blocking_type(workspace, "gate", lambda call: opened.wait(PATIENCE_S) and call.inputs, effects="none")
    yield opened
    opened.set()


@pytest.fixture
def elsewhere(workspace):
    """Another connection, which knows of this one's runs only through the store."""
    with api_of(Workspace(workspace.home)) as other:
        yield other


@pytest.mark.parametrize("follower", ["api", "elsewhere"])
def test_a_run_is_followed_by_its_events(api, gate, follower, request):
    follower, events = request.getfixturevalue(follower), SimpleQueue()
    follower.subscribe(runs.RunAdvanced, events.put)
    assert events.get(timeout=PATIENCE_S) == runs.RunAdvanced()
    assert runs.read_latest(follower, "f_test") is None
    run_id = started(api, through("gate"))
    assert events.get(timeout=PATIENCE_S) == runs.RunAdvanced(run_id, "f_test")
    view = RunView.of(runs.read_latest(follower, "f_test"))

    def follow_until(reached):
        while not reached():
            events.get(timeout=PATIENCE_S)
            update = runs.read(follower, run_id, view.cursor)
            assert update.setup is None
            view.fold(update)

    follow_until(lambda: view.status("b") == "running")
    assert [header.id for header in runs.going_on_here(api)] == [run_id]
    gate.set()
    follow_until(lambda: not view.running)
    assert run_record(view) == runs.record(follower, run_id)
    assert (view.header.status, view.results()) == ("done", {"Preview": "hello"})


@pytest.mark.parametrize("stopper", ["api", "elsewhere"])
def test_a_run_is_stopped_by_its_id_and_resumed(api, gate, stopper, request):
    stopper, run_id = request.getfixturevalue(stopper), started(api, through("gate"))
    assert runs.stop(stopper, run_id)
    view = ended(api, run_id)
    assert view.header.status == "cancelled" and not runs.stop(stopper, run_id)
    gate.set()
    assert runs.resume(api, run_id, decisions={"*": "repeat"}).attempt == 2
    runs.wait(api, run_id, PATIENCE_S)
    assert view.fold(runs.read(stopper, run_id, view.cursor)) == {"a", "b", "c"}
    assert view.results() == {"Preview": "hello"}


def test_stopping_the_task_stops_its_run_or_keeps_it_from_starting(api, gate):
    task = api.new_task()
    run_id = started(task, through("gate"))
    task.stop()
    assert ended(api, run_id).header.status == "cancelled"
    with pytest.raises(Cancelled):
        started(task, through("gate"))
    assert len(runs.listed(api)) == 1


def test_closing_the_connection_stops_its_runs_and_records_that(api, gate, elsewhere):
    run_id = started(api, through("gate"))
    api.close()
    assert runs.header(elsewhere, run_id).status == "cancelled"


def test_an_invalid_flow_names_its_faults_and_records_nothing(api):
    with pytest.raises(runs.InvalidFlow) as refusal:
        started(api, build({"a": "no.such.type"}))
    assert [issue.node for issue in refusal.value.issues] == ["a"] and not runs.listed(api)


def test_a_run_whose_end_could_not_be_recorded_still_ends(api, workspace, monkeypatch):
    def full(header):
        raise ClewError("The disk is full.")

    monkeypatch.setattr(workspace.runs, "finish", full)
    view = ended(api, started(api, build({"a": ("input.text", {"value": "hello"})})))
    assert "The disk is full." in view.header.error and view.outputs("a") == {"text": "hello"}


def test_the_overview_is_announced_when_a_question_comes_and_goes(api, elsewhere):
    events = SimpleQueue()
    elsewhere.subscribe(runs.RunsChanged, events.put)
    run_id = started(api, asking("hello"))
    while not (waiting := runs.overview(elsewhere).waiting) or waiting[0].run.status != "waiting":
        events.get(timeout=PATIENCE_S)
    [question] = runs.questions(elsewhere, run_id)
    runs.answer(elsewhere, run_id, question.id, EditedValue("edited"))
    assert ended(elsewhere, run_id).results() == {"Preview": "edited"}
    assert not runs.overview(api).waiting


def test_a_mask_is_never_taken_as_an_edited_answer(api):
    run_id = started(api, asking(f"use {KEY}"))
    [question] = ended(api, run_id).questions()
    assert question.value == f"use {MASK}" and runs.questions(api.revealing(), run_id)[0].value == f"use {KEY}"
    with pytest.raises(Refused, match="in place of a secret"):
        runs.answer(api, run_id, question.id, EditedValue(f"{question.value}!"))
    runs.answer(api, run_id, question.id, True)
    assert ended(api.revealing(), run_id).results() == {"Preview": f"use {KEY}"}


@pytest.mark.parametrize("secret", [KEY, "plain words of mine"])
def test_steps_and_setups_leave_masked(api, workspace, secret):
    add_blocking_type(workspace, "echo", lambda call: call.info.update(note=call.inputs["value"]) or call.inputs)
    flow = through("echo")
    flow.nodes["a"] = replace(flow.nodes["a"], title="Text" if secret == KEY else "Password")
    run_id = started(api, flow, inputs={"a": secret})
    assert ended(api, run_id).outputs("b") == {"value": MASK}
    shown = [runs.read(api, run_id), runs.record(api, run_id), runs.report(api, run_id), runs.inspect(api, run_id, "b")]
    assert secret not in msgspec.json.encode(shown).decode()
    whole = runs.read(api.revealing(), run_id)
    assert RunView.of(whole).outputs("b") == {"value": secret}
    assert "signature" not in msgspec.json.encode(whole).decode()


def test_a_short_password_is_masked_by_its_title(api):
    flow = build({"password": ("input.text", {"value": "zq7"})})
    flow.nodes["password"] = replace(flow.nodes["password"], title="Password")
    run_id = started(api, flow)
    assert ended(api, run_id).outputs("password") == {"text": MASK}
    shown = [runs.read(api, run_id), runs.report(api, run_id), runs.inspect(api, run_id, "password")]
    assert "zq7" not in msgspec.json.encode(shown).decode()


def test_masking_keeps_a_value_that_steps_share_as_one(workspace):
    add_blocking_type(workspace, "pass", lambda call: call.inputs)
    rows = [{"id": number, "token": f"value-{number}"} for number in range(50)]
    flow = build({"a": ("input.json", {"value": rows}), "b": "pass"}, "a.value b.value")
    with local_api_of(workspace) as api:
        view = ended(api, started(api, flow))
    assert view.outputs("a")["value"] is view.outputs("b")["value"]
    assert {row["token"] for row in view.outputs("b")["value"]} == {MASK}


TEXTS = st.sampled_from(
    [
        "name",
        "title",
        "value",
        "outputs",
        "token",
        "Password ",
        "hello",
        "password=",
        "hunter22",
        "Bearer",
        KEY,
        f"a\n{KEY}",
        "api_key: abcd1234",
        "",
        '"',
    ]
)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(VALUES, max_size=5))
def test_masking_in_bulk_gives_what_masking_each_gives(values):
    masker = BulkMasker(values)
    assert [masker.masked(value) for value in values] == [redact_value(value) for value in values]
