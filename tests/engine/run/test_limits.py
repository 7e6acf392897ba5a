import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.api import Actor, runs
from engine.errors import ClewError, InvalidInput
from engine.flow.limits import Limits, with_limits
from engine.records.options import RunOptions
from engine.run.spending import limits_in_force
from tests.support.flows import add_blocking_type, build, run
from tests.support.serialised import api_of


class Model:
    """A node type that costs a dollar a call, and fails once for each value in `outages`."""

    def __init__(self, workspace):
        self.calls, self.outages = [], set()
        add_blocking_type(workspace, "model", self.ask, effects="none")

    def ask(self, call):
        call.spend_call()
        call.info |= {"paid": True, "cost_usd": 1}
        self.calls.append(value := call.inputs["value"])
        if value in self.outages:
            self.outages.remove(value)
            raise ClewError("An outage.")
        return call.inputs


@pytest.fixture
def model(workspace):
    return Model(workspace)


def asking(count, step="model", **each):
    nodes = {"in": ("input.json", {"value": list(range(count))}), "each": ("logic.foreach", each), "ask": step}
    return build(nodes | {"all": "logic.collect"}, "in.value each.list", "each.item ask.value", "ask.value all.value")


@settings(max_examples=40)
@given(
    st.integers(0, 30),
    st.sampled_from([1, 4, 16]),
    st.sets(st.integers(0, 19), max_size=4),
    st.sampled_from(["fail", "route"]),
    st.sampled_from(["finish", "stop", "continue"]),
)
def test_no_call_starts_past_the_limit_and_a_resume_repeats_none(
    workspace, model, most, at_once, outages, on_error, on_item
):
    model.calls, model.outages = [], set(outages)
    flow = asking(20, ("model", {"retries": 1, "retry_wait_s": 0, "on_error": on_error}), on_item_error=on_item)
    record, needed = run(workspace, flow, max_calls=most, max_parallel=at_once), 20 + len(outages)
    assert (len(model.calls), record["status"]) == ((most, "error") if most < needed else (needed, "done"))
    if most < needed:
        assert record["error"].startswith("The run reached its limit of")
        assert workspace.prepare_resume(record["id"]).execute().status == "error" and len(model.calls) == most
        workspace.prepare_resume(record["id"], max_calls=needed).execute()
    assert workspace.runs.view(record["id"]).outputs("all")["list"] == list(range(20))
    assert len(model.calls) == needed


def test_no_call_starts_once_the_dollars_are_spent(workspace, model):
    record = run(workspace, with_limits(asking(9), Limits(max_cost_usd=2.5)), max_parallel=1)
    assert len(model.calls) == 3 and "$2.5" in record["error"]


@pytest.mark.parametrize(("kind", "calls"), [("nobody", 4), ("agent", 2)])
def test_the_users_plain_resume_leaves_only_the_flows_own_limit(workspace, model, kind, calls):
    flow = workspace.library.add(with_limits(asking(9), Limits(max_calls=4)))
    run_id = run(workspace, flow, max_calls=2)["id"]
    with api_of(workspace, Actor(kind)) as api:
        runs.resume(api, run_id)
        assert runs.wait(api, run_id, 30).status == "error"
    assert len(model.calls) == calls


def test_an_agent_gains_nothing_by_wrapping_a_flow_or_writing_a_file(workspace, model):
    def allowed(flow):
        return limits_in_force(workspace.prepare_run(flow, RunOptions(by_agent=True)).setup).max_calls

    inner = workspace.library.add(with_limits(asking(9), Limits(max_calls=4)))
    assert allowed(build({"sub": ("flow.run", {"flow": inner.id})})) == 4
    assert allowed(replace(with_limits(asking(9), Limits(max_calls=10**9)), id="file_1")) == Limits().max_calls


@pytest.mark.parametrize("limits", [{"max_calls": "many"}, {"max_call": 5}, {"max_cost_usd": -1}, 5])
def test_a_limit_that_cannot_be_read_keeps_the_flow_from_running(workspace, model, limits):
    with pytest.raises(InvalidInput):
        run(workspace, replace(asking(1), extra={"limits": limits}))


def test_a_long_loop_is_refused_only_if_its_calls_are_paid(workspace, model):
    add_blocking_type(workspace, "free", lambda call: call.inputs, unpaid=True)
    assert [run(workspace, asking(150, step))["status"] for step in ("model", "free")] == ["error", "done"]


def test_on_real_hermes_asking_again_for_a_schema_counts_too(hermes, providers, workspace):
    def answer(body):
        return {"content": '{"n": 1}' if len(body["messages"]) > 2 else "No JSON."}

    providers.answer = answer
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    nodes = {"in": ("input.json", {"value": list(range(20))}), "each": ("logic.foreach", {"on_item_error": "continue"})}
    nodes["ask"] = ("llm.complete", {"template": "Item {{ item }}", "schema": schema})
    record = run(workspace, build(nodes, "in.value each.list", "each.item ask.item"), max_calls=23, max_parallel=16)
    assert (record["status"], len(providers.bodies())) == ("error", 23)
    assert workspace.prepare_resume(record["id"], max_calls=100).execute().status == "done"
    assert len(providers.bodies()) == 40
