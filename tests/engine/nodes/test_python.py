"""The Python node."""

import textwrap
import threading
import time

import pytest

from engine.api import runs
from engine.errors import InvalidInput
from engine.nodes import python_sandbox
from engine.records.options import RunOptions
from engine.storage.redact import MASK, mask_from_now_on, redact
from tests.support.file_flows import looping
from tests.support.flows import add_blocking_type, build, run


def python(code, **params):
    return "code.python", {"code": textwrap.dedent(code).lstrip("\n"), **params}


def outcome(workspace, body, **params):
    code = f"import datetime, decimal, collections\ndef main():\n    {body}\n"
    return run(workspace, build({"code": python(code, **params)}))["nodes"]["code"]


def test_the_parameters_of_main_are_its_ports(workspace):
    for ending in ("    return rows[:limit]", "    return rows[:"):
        flow = build({"code": python(f"def main(rows, limit=2, *, by, up=True):\n{ending}")})
        ports = workspace.catalog.graph(flow).vertices["code"].inputs
        assert {name: port.required for name, port in ports.items()} == {
            "rows": True,
            "limit": False,
            "by": True,
            "up": False,
            "after": False,
        }
    assert "Line 2: SyntaxError" in workspace.catalog.graph(flow).errors[0].message
    assert "def main" in workspace.catalog.graph(build({"code": python("x = 1")})).errors[0].message


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("{'a': (1, 2.5), 2: None, 'b': f'{{{1}}}'}", {"a": [1, 2.5], "2": None, "b": "{1}"}),
        ("{3, 1, 2}", [1, 2, 3]),
        ("[range(2), {'a': 1}.keys(), map(str, [1])]", [[0, 1], ["a"], ["1"]]),
        ("{datetime.date(2026, 3, 1): decimal.Decimal('1.5')}", {"2026-03-01": 1.5}),
        ("datetime.datetime(2026, 3, 1, 9)", "2026-03-01T09:00:00"),
        ("collections.Counter('aab')", {"a": 2, "b": 1}),
        ("10**30", 10**30),
        ("{'$media': {'path': '/etc/passwd'}}", {"_$media": {"path": "/etc/passwd"}}),
    ],
)
def test_results_become_json(workspace, expression, value):
    assert outcome(workspace, f"return {expression}")["outputs"] == {"value": value}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return {'a': [1, float('nan')]}", "holds NaN at ['a'][1]"),
        ("return b'x'", "of the type bytes"),
        ("return main", "of the type function"),
        ("import re; return [re.match('a', 'a')]", "of the type Match"),
        ("a = []; a.append(a); return a", "itself"),
        ("return {}['x']", "Line 3: KeyError"),
        ("import requests", "Line 3: ModuleNotFoundError"),
        ("return open('a.txt').read()", "The sandbox has no files"),
        ("return 'x' * 2**31", "more memory than the limit"),
        ("return main()", "RecursionError"),
    ],
)
def test_a_fault_names_its_cause(workspace, body, cause):
    assert cause in outcome(workspace, body)["error"]


def test_endless_code_times_out(workspace):
    assert "timed out after 0.3 s" in outcome(workspace, "while True: pass", timeout_s=0.3)["error"]


def test_prints_are_kept_once_also_before_a_fault_and_up_to_a_limit(workspace):
    assert outcome(workspace, "print('a', 1)")["printed"] == "a 1\n"
    assert outcome(workspace, "print('a'); 1 / 0")["printed"] == "a\n"
    assert len(outcome(workspace, "print('a' * 10**6)")["printed"]) < python_sandbox.MAX_PRINTED + 100


def test_the_cut_of_long_prints_leaves_no_part_of_a_secret_unmasked(workspace):
    secret = "kettle-on-the-third-shelf"
    mask_from_now_on(secret)
    line = f"'.' * {python_sandbox.MAX_PRINTED - 12} + {secret!r} + '.' * 100"
    shown = redact(outcome(workspace, f"print({line})")["printed"])
    assert "kettle" not in shown and shown.endswith(f".{MASK}\n… The rest of what it printed is left out.")


def test_items_share_no_state_and_a_long_loop_is_local_work(workspace):
    code = """
        from dataclasses import dataclass
        seen = []
        @dataclass
        class Counts:
            seen: int
            kept: int
        def main(value, kept=[]):
            seen.append(value)
            kept.append(value)
            return Counts(len(seen), len(kept))
    """
    record = run(workspace, looping(list(range(600)), python(code)))
    assert record["nodes"]["all"]["outputs"]["list"] == [{"seen": 1, "kept": 1}] * 600


def test_the_clock_and_random_numbers_are_the_same_for_a_resume(workspace, api):
    seen = []

    def fail(call):
        seen.append(call.inputs["value"])
        raise InvalidInput("Not yet.")

    add_blocking_type(workspace, "test.fail", fail)
    code = (
        "import datetime, random\ndef main(value):\n    return [datetime.datetime.now().timestamp(), random.random()]"
    )
    nodes = {
        "items": ("input.json", {"value": [1, 2]}),
        "each": "logic.foreach",
        "code": python(code),
        "fail": "test.fail",
    }
    flow = build(nodes, "items.value each.list", "each.item code.value", "code.value fail.value")
    run_id = run(workspace, flow)["id"]
    runs.resume(api, run_id)
    runs.wait(api, run_id, 30)
    first, second = sorted(seen[:2]), sorted(seen[2:])
    assert first == second
    assert first[0] != first[1]
    assert abs(first[0][0] - time.time()) < 600


def test_stop_ends_the_worker(workspace, monkeypatch):
    flow = build({"code": python("def main():\n    print('begun')\n    while True: pass", timeout_s=3000)})
    attempt, ended = workspace.prepare_run(flow, RunOptions()), threading.Event()
    real = python_sandbox.run_code

    def stopped_once_begun(call):
        monkeypatch.setattr(python_sandbox._Printed, "add", lambda *_: attempt.stop())
        try:
            return real(call)
        finally:
            ended.set()

    monkeypatch.setattr(python_sandbox, "run_code", stopped_once_begun)
    assert attempt.execute().status == "cancelled"
    assert ended.wait(60)
