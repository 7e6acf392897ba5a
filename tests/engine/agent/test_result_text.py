"""Hermes judges a tool's result by its first characters, whatever they mean."""

import json
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.agent.result_text import result_text
from tests.support.flows import build

JUDGE = """
import json, sys
from agent.display import _detect_tool_failure
from agent.tool_guardrails import classify_tool_failure
judges = _detect_tool_failure, classify_tool_failure
print(json.dumps([[judge("flow_run", text)[0] for judge in judges] for text in json.load(sys.stdin)]))
"""
TEXTS = st.sampled_from(["error", "Failed", "ERROR", 'an "error', "é" * 240, "x" * 480, "id", ""])
VALUES = st.recursive(TEXTS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.dictionaries(TEXTS.filter(lambda name: name != "error"), VALUES))
def test_a_success_is_the_same_json_and_never_starts_like_a_failure(result):
    text = result_text(result)
    assert list(json.loads(text).items()) == list(result.items())
    assert '"error"' not in text[:500].lower() and '"failed"' not in text[:500].lower()


def test_hermes_counts_only_the_calls_that_failed(hermes, hermes_python, workspace, clew):
    rows = ("input.json", {"value": {"error": None, "state": "failed"}})
    workspace.library.add(build({"rows": rows}, name="Fine"))
    workspace.library.add(
        build({"rows": rows, "pick": ("json.pick", {"path": "no"})}, "rows.value pick.data", name="Broken")
    )
    calls = [("flow_run", {"flow": "Fine"}), ("flow_runs", {}), ("flow_get", {"flow": "Fine"})]
    calls += [("flow_run", {"flow": "Broken"}), ("flow_run", {"flow": "Missing"})]
    texts = [
        clew("agent", "call", stdin=json.dumps({"tool": tool, "arguments": given})).out.strip() for tool, given in calls
    ]
    assert json.loads(texts[0])["results"] == {"JSON": {"error": None, "state": "failed"}}
    judged = subprocess.run(
        [hermes_python, "-c", JUDGE],
        input=json.dumps(texts),
        capture_output=True,
        text=True,
        check=True,
        cwd=workspace.home.path,
    )
    assert json.loads(judged.stdout) == [[False, False]] * 3 + [[True, True]] * 2
