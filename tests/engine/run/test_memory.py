import itertools
import threading
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.api import Actor, memory
from engine.errors import ClewError, NotFound
from engine.records import memory as stored
from engine.records.json_record import run_record
from engine.records.options import RunOptions
from tests.support.flows import add_blocking_type, build, run, statuses, wait_for_calls
from tests.support.serialised import api_of


class Killed(BaseException):
    pass


class Mailbox:
    """A node type `send`, which refuses the values in `refused`."""

    def __init__(self, workspace):
        self.sent, self.refused = [], []
        add_blocking_type(workspace, "send", self.send)

    def send(self, call):
        if call.inputs["value"] in self.refused:
            raise ClewError("Refused.")
        self.sent.append(call.inputs["value"])
        return call.inputs


@pytest.fixture
def box(workspace):
    return Mailbox(workspace)


def sending(items, between=(), new=None, step="send", flow_id="f_test", **each):
    nodes = {"in": ("input.json", {"value": items}), "new": ("state.new_items", new or {})}
    nodes |= {f"list{number}": node for number, node in enumerate(between)}
    lists = [key for key in nodes if key != "in"]
    nodes |= {"each": ("logic.foreach", each), "send": step}
    wires = [f"{source}.list {target}.list" for source, target in itertools.pairwise([*lists, "each"])]
    return build(nodes, "in.value new.list", *wires, "each.item send.value", flow_id=flow_id)


def new_in(workspace, items, new=None, **options):
    flow = build({"in": ("input.json", {"value": items}), "new": ("state.new_items", new or {})}, "in.value new.list")
    return run(workspace, flow, **options)["nodes"]["new"]["outputs"].get("list")


def resume(workspace, run_id, **options):
    return run_record(workspace.runs.view(workspace.prepare_resume(run_id, **options).execute().id))


def approve_all(workspace, run_id):
    while questions := workspace.runs.view(run_id).questions():
        workspace.answer(run_id, questions[0].id, True).execute()
    return run_record(workspace.runs.view(run_id))


def test_only_items_that_no_run_saw_come_and_each_once(workspace):
    key = {"key": "item.id"}
    assert new_in(workspace, [{"id": 7}, {"id": 8}, {"id": 7, "again": True}], key) == [{"id": 7}, {"id": 8}]
    assert new_in(workspace, [{"id": "7"}, {"id": 9}, {"id": 8.0}], key) == [{"id": 9}]
    assert new_in(workspace, [{"id": 9}], key) == []


def test_with_no_key_the_whole_item_counts_however_odd(workspace):
    items = [{"a": 1, "b": 2}, "x" * 5000, "x" * 5001, "a\0b", "a\0c", "", None, "雪", [1]]
    assert new_in(workspace, items) == items
    assert new_in(workspace, [{"b": 2, "a": 1}, *items, "other"]) == ["other"]


def test_an_item_without_a_key_fails_the_run_and_nothing_is_lost(workspace):
    assert new_in(workspace, [{"id": 1}, {"id": None}], {"key": "item.id"}) is None
    assert "Item 2 has no key" in workspace.runs.recent()[0].error
    assert new_in(workspace, [{"id": 1}], {"key": "item.id"}) == [{"id": 1}]


def test_items_past_the_limit_wait_for_the_next_run(workspace):
    assert [new_in(workspace, [1, 2, 3], {"limit": 2}) for _ in range(3)] == [[1, 2], [3], []]


@pytest.mark.parametrize("options", [{"dry_run": True}, {"to_node": "new"}, {"from_node": "new"}])
def test_a_dry_or_partial_run_remembers_nothing(workspace, options):
    new_in(workspace, [1])
    assert new_in(workspace, [1, 2], **options) == new_in(workspace, [1, 2]) == [2]


def test_a_run_with_a_pin_remembers_nothing_and_says_so(workspace, box):
    flow = sending([1])
    pinned = replace(flow, nodes=flow.nodes | {"in": replace(flow.nodes["in"], extra={"pin": {"value": [1]}})})
    assert "is pinned" in run(workspace, pinned)["nodes"]["new"]["note"]
    run(workspace, flow)
    assert box.sent == [1, 1]


def test_a_failed_runs_items_come_again_and_its_resume_leaves_those_that_were_taken_meanwhile(workspace, box):
    box.refused = [2, 3]
    failed = run(workspace, sending([1, 2, 3]), max_parallel=1)
    box.refused = []
    run(workspace, sending([1, 2]), max_parallel=1)
    assert resume(workspace, failed["id"])["status"] == "done"
    run(workspace, sending([1, 2, 3]))
    assert box.sent == [1, 1, 2, 3]


def test_a_message_goes_once_for_an_item_that_has_moved_up(workspace, box):
    add_blocking_type(workspace, "message", box.send, effects="once")
    box.refused = [2]
    failed = run(workspace, sending([1, 2], step="message"))
    box.refused = []
    run(workspace, sending([1], step="message"))
    assert (resume(workspace, failed["id"])["status"], box.sent) == ("done", [1, 1, 2])


def test_a_run_that_goes_on_takes_no_more_than_it_had(workspace):
    other, own = (run(workspace, sending(items, step="logic.ask")) for items in ([1], [1, 2]))
    workspace.runs.signals.send(other["id"], "stop")
    assert approve_all(workspace, own["id"])["nodes"]["new"]["outputs"]["list"] == [2]


def test_a_waiting_run_keeps_its_items_until_it_is_stopped(workspace):
    def asked(items):
        record = run(workspace, sending(items, step="logic.ask"))
        return record["id"], record["nodes"]["new"]["outputs"]["list"]

    (first, _), (second, taken) = asked([1, 2]), asked([1, 2, 3])
    assert taken == [3]
    assert approve_all(workspace, first)["nodes"]["new"]["outputs"]["list"] == [1, 2]
    workspace.runs.signals.send(second, "stop")
    assert asked([1, 2, 3])[1] == [3]


def test_runs_at_once_share_the_items_out(workspace, box):
    runs = [workspace.prepare_run(sending(list(range(40))), RunOptions()) for _ in range(4)]
    threads = [threading.Thread(target=one.execute) for one in runs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(box.sent) == list(range(40))


def test_a_failed_redo_forgets_nothing(workspace, box):
    done = run(workspace, sending([1, 2]))
    box.refused = [1]
    assert resume(workspace, done["id"], redo=["send:1"])["status"] == "error"
    assert run(workspace, sending([1, 2]))["nodes"]["new"]["outputs"]["list"] == []


@pytest.mark.parametrize(
    ("between", "refused", "again"),
    [
        ([], 2, [2]),
        ([("list.sort", {"by": "item", "descending": True}), ("list.map", {"to": "item + 1"})], 2, [1]),
        ([("list.group", {"by": "item % 2"}), ("list.map", {"to": "item.key"})], 1, [1, 3]),
        ([("list.filter", {"op": "where", "where": "item > 1"})], 3, [3]),
    ],
)
def test_an_item_whose_work_failed_comes_again(workspace, box, between, refused, again):
    box.refused, flow = [refused], sending([1, 2, 3], between, on_item_error="continue")
    record = run(workspace, flow)
    assert record["status"] == "done" and "come again" in record["warning"]
    assert run(workspace, flow)["nodes"]["new"]["outputs"]["list"] == again


def test_an_item_that_one_loop_took_and_another_failed_on_comes_again(workspace, box):
    nodes = {
        "in": ("input.json", {"value": [[1, 2], [3, 4]]}),
        "feeds": "logic.foreach",
        "new": "state.new_items",
        "all": "logic.collect",
        "flat": ("data.compute", {"expression": "lists[0] + lists[1]"}),
        "each": ("logic.foreach", {"on_item_error": "continue"}),
        "send": "send",
    }
    wires = ("in.value feeds.list", "feeds.item new.list", "new.list all.value", "all.list flat.lists")
    box.refused, flow = [3], build(nodes, *wires, "flat.value each.list", "each.item send.value")
    run(workspace, flow)
    assert run(workspace, flow)["nodes"]["flat"]["outputs"] == {"value": [3]}


def test_a_failure_that_is_routed_nowhere_gives_its_item_back(workspace, box):
    box.refused, flow = [2], sending([1, 2], step=("send", {"on_error": "route"}))
    assert run(workspace, flow)["status"] == "done"
    assert run(workspace, flow)["nodes"]["new"]["outputs"]["list"] == [2]


def test_in_a_loop_an_item_comes_once_and_a_failed_iteration_remembers_nothing(workspace, box):
    def taken(lists):
        nodes = {
            "in": ("input.json", {"value": lists}),
            "each": ("logic.foreach", {"on_item_error": "continue"}),
            "new": "state.new_items",
            "send": "send",
        }
        flow = build(nodes, "in.value each.list", "each.item new.list", "new.list send.value")
        return run(workspace, flow)["nodes"]["new"]["outputs"]["list"]

    box.refused = [[3]]
    assert taken([[1, 2], [2, 3]]) == [[1, 2], [3]]
    assert taken([[3, 2], [1]]) == [[3], []]


def test_the_bound_forgets_only_what_the_source_no_longer_shows(workspace, monkeypatch):
    monkeypatch.setattr(stored, "MAX_KEYS", 5)
    for start in range(1, 20, 3):
        assert new_in(workspace, [0, *range(start, start + 3)])[0] == (start if start > 1 else 0)
    assert workspace.runs.memory.entries("f_test")[0].count == 5
    new_in(workspace, list(range(100, 120)))
    assert new_in(workspace, list(range(100, 121))) == [120]


def test_memory_outlasts_the_runs_that_made_it(workspace, monkeypatch):
    monkeypatch.setattr("engine.records.pruning.RUNS_KEPT", 1)
    assert [new_in(workspace, [1]) for _ in range(4)] == [[1], [], [], []]
    assert len(workspace.runs.recent()) == 1


def watching(value, step="output.preview"):
    nodes = {"in": ("input.json", {"value": value}), "changed": "state.changed", "then": step}
    return build(nodes, "in.value changed.value", "changed.changed then.value")


def test_changed_takes_its_branch_the_first_time_and_at_each_change(workspace):
    outputs = [run(workspace, watching(v))["nodes"]["changed"]["outputs"] for v in ([1], [1.0], [0], [False], [1])]
    assert outputs[:3] == [{"changed": [1], "previous": None}, {}, {"changed": [0], "previous": [1]}]
    assert all(outputs[3:])
    assert statuses(run(workspace, watching([1])))["then"] == "skipped"


def test_a_change_is_handled_once_whichever_run_fails_or_waits(workspace, box):
    box.refused = [[1]]
    failed = run(workspace, watching([1], "send"))
    box.refused = []
    run(workspace, watching([1], "send"))
    assert resume(workspace, failed["id"])["status"] == "done" and box.sent == [[1]]

    waiting = run(workspace, watching([2], "logic.ask"))
    assert run(workspace, watching([2]))["nodes"]["changed"]["outputs"] == {}
    run(workspace, watching([3]))
    assert approve_all(workspace, waiting["id"])["nodes"]["then"]["outputs"] == {"approved": [2]}
    assert run(workspace, watching([3]))["nodes"]["changed"]["outputs"] == {}


def test_in_a_loop_each_item_has_its_own_last_value(workspace):
    def changes(items):
        nodes = {"in": ("input.json", {"value": items}), "each": "logic.foreach", "c": "state.changed"}
        flow = build(nodes | {"all": "logic.collect"}, "in.value each.list", "each.item c.value", "c.changed all.value")
        return run(workspace, flow)["nodes"]["all"]["outputs"]["list"]

    assert [changes(items) for items in ([1, 2], [2, 1], [3, 2], [1, 2])] == [[1, 2], [], [3], [1]]


def counting(middle="output.preview", then="output.preview", items=None):
    nodes = {
        "zero": ("input.number", {"value": 0}),
        "get": ("state.get", {"name": "count"}),
        "middle": middle,
        "add": ("data.compute", {"expression": "n + 1"}),
        "set": ("state.set", {"name": "count"}),
        "then": then,
    }
    passed = "approved" if middle == "logic.ask" else "value"
    wires = ["zero.number get.value", "get.value middle.value", f"middle.{passed} add.n", "add.value set.value"]
    if items:
        nodes |= {"in": ("input.json", {"value": items}), "each": "logic.foreach"}
        wires += ["in.value each.list", "each.item get.after"]
    return build(nodes, *wires, "set.value then.value")


def count_of(workspace):
    return workspace.runs.memory.entries("f_test")[0].latest[0]


def test_runs_at_once_all_count(workspace, box):
    threads = [threading.Thread(target=workspace.prepare_run(counting("send"), RunOptions()).execute) for _ in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (box.sent, count_of(workspace)) == ([0, 1, 2, 3, 4], 5)


def test_a_counter_in_a_loop_counts_each_item_in_order(workspace, box):
    assert run(workspace, counting("send", items=list("abcd")))["nodes"]["set"]["outputs"]["value"] == [1, 2, 3, 4]
    assert count_of(workspace) == 4


def test_a_counter_loses_nothing_to_a_run_that_waited_or_failed(workspace, box):
    waiting = run(workspace, counting(then="logic.ask"))
    assert run(workspace, counting())["nodes"]["set"]["outputs"] == {"value": 2}
    assert approve_all(workspace, waiting["id"])["nodes"]["then"]["outputs"] == {"approved": 1}
    box.refused = [3]
    failed = run(workspace, counting(then="send"))
    assert count_of(workspace) == 2
    run(workspace, counting())
    resume(workspace, failed["id"])
    assert (box.sent, count_of(workspace)) == ([4], 4)


def test_get_sees_the_set_that_leads_to_it_and_not_one_beside_it(workspace):
    nodes = {
        "set": ("state.set", {"name": "x", "value": 5}),
        "text": "input.text",
        "beside": ("state.get", {"name": "x"}),
        "later": ("state.get", {"name": "x"}),
    }
    record = run(workspace, build(nodes, "set.value later.after", "text.text beside.after"))
    assert [record["nodes"][key]["outputs"]["value"] for key in ("beside", "later")] == [None, 5]


def test_each_flow_and_each_use_of_a_subflow_has_its_own_memory(workspace, box):
    inner = workspace.library.add(sending([1]))
    outer = workspace.library.add(build({key: ("flow.run", {"flow": inner.id}) for key in "ab"}))
    counts = []
    for flow in (outer, outer, workspace.library.duplicate(outer), inner, inner):
        run(workspace, flow)
        counts.append(len(box.sent))
    assert counts == [2, 2, 4, 5, 5]


def test_a_subflow_whose_failure_is_routed_remembers_nothing(workspace, box):
    box.refused, inner = [1], workspace.library.add(sending([1]))
    outer = build(
        {"sub": ("flow.run", {"flow": inner.id, "on_error": "route"}), "p": "output.preview"}, "sub.error p.value"
    )
    assert run(workspace, outer)["status"] == "done"
    box.refused = []
    run(workspace, outer)
    assert box.sent == [1]


def test_memory_is_shown_reset_and_goes_with_the_trash(workspace, box, monkeypatch):
    flow = workspace.library.add(sending(["a", "b"]))
    run(workspace, flow)
    with api_of(workspace, Actor("person")) as api:
        [entry] = memory.show(api, flow.id)
        assert (entry.title, entry.count, sorted(entry.latest)) == ("New items", 2, ["a", "b"])
        with pytest.raises(NotFound, match="It has: New items"):
            memory.reset(api, flow.id, "other")
        assert (memory.reset(api, flow.id, "New items"), memory.show(api, flow.id)) == (2, [])
    run(workspace, flow)
    workspace.library.delete(flow.id)
    assert (len(box.sent), len(workspace.runs.memory.entries(flow.id))) == (4, 1)
    monkeypatch.setattr("time.time", lambda: 2**33)
    workspace.library.empty_old_trash()
    assert workspace.runs.memory.entries(flow.id) == []


ACTIONS = st.tuples(st.sampled_from(["run", "resume"]), st.none() | st.integers(0, 9), st.lists(st.integers(0, 5)))


@settings(max_examples=40)
@given(st.lists(ACTIONS, max_size=5))
def test_whatever_is_killed_and_resumed_each_item_belongs_to_one_done_run(workspace, box, monkeypatch, actions):
    flow_id, store, unfinished, offered = f"f_{len(workspace.runs.recent(None, 10**6))}", workspace.runs, [], set()
    for action, point, items in (*actions, ("run", None, range(6))):
        if action == "resume" and unfinished:
            attempt = workspace.prepare_resume(unfinished.pop(0), decisions={"*": "repeat"})
        else:
            attempt = workspace.prepare_run(sending(list(items), flow_id=flow_id), RunOptions())
            offered |= set(items)
        writes = itertools.count()

        def mortal(write, point=point, writes=writes):
            def dying(*arguments):
                if point is not None and next(writes) >= point:
                    raise Killed
                return write(*arguments)

            return dying

        attempt.begin()
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(store, "append", mortal(store.append))
            patch.setattr(store, "finish", mortal(store.finish))
            patch.setattr(store.memory._database, "write", mortal(store.memory._database.write))
            attempt.execute()
        wait_for_calls()
        if store.header(attempt.header.id).status == "running":
            store.finish(attempt.started_as.ended_as("interrupted", "", 0))
        if store.header(attempt.header.id).status != "done":
            unfinished.append(attempt.header.id)
    for run_id in unfinished:
        workspace.prepare_resume(run_id, decisions={"*": "repeat"}).execute()
    taken = [item for header in store.recent(flow_id) for item in store.view(header.id).outputs("new")["list"]]
    assert sorted(taken) == sorted(offered)
