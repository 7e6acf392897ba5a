import itertools
import sqlite3
import time
from contextlib import closing

import pytest

from engine.flow.operations import apply_ops
from engine.run.cache import Cache
from tests.support.flows import add_blocking_type, build, run, statuses


@pytest.fixture
def counted(workspace):
    count = itertools.count(1)
    for reuse in ("always", "briefly", "opt_in"):
        add_blocking_type(workspace, reuse, lambda call: {"value": next(count)}, reuse=reuse)


def value(workspace, kind, params=None, node="a", **options):
    return run(workspace, build({node: (kind, params or {})}), **options)["nodes"][node]["outputs"]["value"]


def edit(workspace, flow, node, **change):
    return apply_ops(flow, [{"op": "update_node", "node": node, **change}], workspace.catalog).flow


def test_the_key_is_content_and_not_the_node(workspace, counted):
    assert [value(workspace, "always"), value(workspace, "always", {"timeout_s": 9}, node="b")] == [1, 1]
    assert value(workspace, "always", {"other": 1}) == 2


def test_fresh_results_replace_cached_ones(workspace, counted):
    assert [value(workspace, "always"), value(workspace, "always", fresh=True), value(workspace, "always")] == [1, 2, 2]


def test_unattended_runs_and_raw_tools_reuse_only_by_opting_in(workspace, counted):
    assert [value(workspace, "always", unattended=True) for _ in range(2)] == [1, 2]
    assert value(workspace, "always", {"cache": True}, unattended=True) == 2
    assert [value(workspace, "opt_in") for _ in range(2)] == [3, 4]
    assert [value(workspace, "opt_in", {"cache": True}) for _ in range(2)] == [5, 5]
    assert value(workspace, "always", {"cache": False}) == 6


def test_reads_of_the_outside_world_expire(workspace, counted, monkeypatch):
    assert [value(workspace, "briefly"), value(workspace, "always"), value(workspace, "briefly")] == [1, 2, 1]
    later = time.time() + 16 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert [value(workspace, "briefly"), value(workspace, "always")] == [3, 2]


def test_clearing_by_node_and_by_flow(workspace, counted):
    flow = build({"a": "always", "b": "briefly"})
    run(workspace, flow)
    assert workspace.cache.clear("f_other") == 0 and workspace.cache.clear("f_test", "a") == 1
    assert statuses(run(workspace, flow)) == {"a": "done", "b": "cached"}
    assert workspace.cache.clear("f_test") == 2


def test_the_cache_is_bounded_and_drops_the_least_used(workspace):
    workspace.cache = Cache(workspace.data_dir, max_bytes=3500)
    add_blocking_type(workspace, "big", lambda call: {"value": "x" * 1000}, reuse="always")
    ran = [statuses(run(workspace, build({"a": ("big", {"n": n})})))["a"] for n in (1, 2, 3, 1, 4, 1, 2)]
    assert ran == ["done", "done", "done", "cached", "done", "cached", "done"] and workspace.cache.size() <= 3500


CHAIN = build({"a": "opt_in", "b": "always", "c": "output.preview"}, "a.value b.value", "b.value c.value")


def test_a_pin_spares_its_node_and_what_feeds_it_except_unattended(workspace, counted):
    pinned = edit(workspace, CHAIN, "b", pin={"value": "mine"})
    record = run(workspace, pinned)
    assert list(record["nodes"]) == ["b", "c"] and record["nodes"]["c"]["outputs"] == {"value": "mine"}
    assert run(workspace, pinned, unattended=True)["nodes"]["c"]["outputs"] == {"value": 2}
    assert edit(workspace, pinned, "b", pin=False) == CHAIN


def test_a_pin_cannot_name_just_any_file(workspace, counted, home):
    forged = {"$media": {"kind": "file", "path": str(home / ".env")}}
    assert "not pinned here" in run(workspace, edit(workspace, CHAIN, "b", pin={"value": forged}))["error"]


def test_a_bypassed_node_passes_its_input_on(workspace, counted):
    assert run(workspace, edit(workspace, CHAIN, "b", bypass=True))["nodes"]["c"]["outputs"] == {"value": 1}


@pytest.fixture
def asked(workspace):
    """Gives the answers to a loop whose prompt is the first letter of each item. Each real call gives a new number."""
    count = itertools.count(1)
    add_blocking_type(workspace, "ask", lambda call: {"value": next(count)}, reuse="always")

    def answers(*items, node="a", **options):
        nodes = {"in": ("input.json", {"value": [list(item) for item in items]}), "each": "logic.foreach"}
        nodes |= {"first": ("json.pick", {"path": "0"}), node: "ask", "all": "logic.collect"}
        wires = ("in.value each.list", "each.item first.data", f"first.value {node}.value", f"{node}.value all.value")
        return run(workspace, build(nodes, *wires), max_parallel=1, **options)["nodes"]["all"]["outputs"]["list"]

    return answers


def test_equal_items_each_keep_their_own_answer(asked):
    assert asked("p", "p", "p") == asked("p", "p", "p") == [1, 2, 3]
    assert asked("q", "p", "p", "p", "p") == [4, 1, 2, 3, 5]
    assert asked("p", "p", "p", from_node="all") == [1, 2, 3]


def test_an_answer_follows_its_item_when_others_with_the_same_prompt_come_and_go(asked):
    assert asked("pa", "pb", "pc") == [1, 2, 3]
    assert asked("pz", "pc", "pa", "pb") == [4, 3, 1, 2]
    assert asked("pb") == [2] and asked("pa", "pb", "pc") == [1, 2, 3]


def test_a_change_that_the_prompt_does_not_see_costs_nothing(asked):
    assert asked("pa", "qa", "pb") == [1, 2, 3]
    assert sorted(asked("px", "qx", "py")) == [1, 2, 3]
    assert sorted(rebuilt := asked("px", "qx", "py", node="b")) == [1, 2, 3]
    assert asked("px", "qx", "py", "pa", node="b") == [*rebuilt, 4]


def test_equal_nodes_each_keep_their_own_answer(workspace, counted):
    def answers(*keys):
        record = run(workspace, build(dict.fromkeys(keys, "always")), max_parallel=1)
        return {key: node["outputs"]["value"] for key, node in record["nodes"].items()}

    assert answers("a", "b") == {"a": 1, "b": 2}
    assert answers("new", "b", "a") == {"new": 3, "a": 1, "b": 2}


def test_a_result_cached_under_its_content_alone_serves_one_item(workspace, asked):
    asked("p")
    workspace.cache.close()
    with closing(sqlite3.connect(workspace.data_dir / "cache.db")) as db, db:
        db.execute("UPDATE entries SET key = substr(key, 1, 64)")
        db.execute("UPDATE uses SET key = substr(key, 1, 64)")
    assert asked("p", "p") == asked("p", "p") == [1, 2]


@pytest.fixture
def page(workspace):
    """`put` changes the page to its `text`, and `get` reads it. Neither shows that on a wire."""
    held = ["old"]

    def put(call):
        held[0] = call.params["text"]
        return {"value": "ok"}

    add_blocking_type(workspace, "put", put, reuse="opt_in")
    add_blocking_type(workspace, "get", lambda call: {"value": held[0]}, reuse="briefly", effects="none")
    return held


def test_a_read_is_not_reused_once_the_flow_has_changed_what_it_reads(workspace, page):
    def read(text, wire, **options):
        flow = build(
            {"put": ("put", {"text": text}), "get": "get", "end": "output.preview"}, wire, "get.value end.value"
        )
        return run(workspace, flow, **options)["nodes"]["get"]["outputs"]["value"]

    assert [read(text, "put.value get.value") for text in "ab"] == ["a", "b"]
    assert [read(text, "get.value put.value") for text in "cd"] == ["b", "c"]
    assert read("e", "get.value put.value", to_node="get") == "d"


def test_run_from_here_reuses_no_step_that_a_later_one_has_undone(workspace, page):
    def read(text, **options):
        nodes = {"put": ("put", {"text": text}), "get": "get", "end": "output.preview"}
        record = run(workspace, build(nodes, "put.value get.value", "get.value end.value"), **options)
        return record["nodes"]["end"]["outputs"].get("value"), statuses(record)["put"], statuses(record)["get"]

    read("a"), read("b")
    assert read("a", from_node="end") == ("a", "done", "done")
    assert read("a", from_node="end") == read("a", from_node="end") == ("a", "cached", "cached")
