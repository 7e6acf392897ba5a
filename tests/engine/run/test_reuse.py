import itertools
import time

import pytest

from engine.flow.operations import apply_ops
from engine.run.cache import Cache
from engine.run.forecast import forecast
from engine.run.view import RunView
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


def test_the_forecast_marks_what_an_edit_makes_stale(workspace, counted):
    flow = build(
        {"a": "always", "t": ("text.template", {}), "b": "always", "z": "briefly"}, "a.value t.text", "t.text b.value"
    )

    def foresee(flow, last):
        result = forecast(workspace.cache, workspace.catalog.graph(flow), last)
        return result.stale, result.calls

    assert foresee(flow, None) == ([], ["a", "b", "z"])
    last = RunView.load(workspace.runs, run(workspace, flow)["id"])
    assert foresee(edit(workspace, flow, "t", x=5, title="Moved"), last) == ([], [])
    assert foresee(edit(workspace, flow, "t", params={"template": "{{text}}!"}), last) == (["t", "b"], ["b"])
    workspace.cache.clear("f_test", "z")
    assert foresee(flow, last) == ([], ["z"])
