import json

import pytest

from engine.chat.events import ChatToolCall, TextChunk, event_of, permission_of


def finished(text):
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    return event_of({"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "completed", "content": content})


def from_mcp(answer):
    body = json.dumps({"result": json.dumps(answer)})
    return f'<untrusted_tool_result source="mcp__clew__x">\nA warning.\n\n{body}\n</untrusted_tool_result>'


def test_a_refusal_inside_an_mcp_answer_is_a_failure():
    call = finished(from_mcp({"error": "No such node."}))
    assert (call.status, call.failure) == ("failed", "No such node.")


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        ('mcp__clew__flow_apply result\n- **result:** {"error":"No \\"x\\".","code":"bad_request"}', 'No "x".'),
        ('mcp__clew__flow_apply result\n- **result:** {"error":"No \\u00e9\\u00\n... (900 chars total)', "No é"),
        ("flow_apply failed: No such node.", "No such node."),
        ('mcp__clew__flow_get result\n- **result:** {"nodes":[{"error":"x"\n... (900 chars total)', ""),
    ],
)
def test_a_refusal_that_hermes_laid_out_as_markdown_is_a_failure(text, failure):
    call = finished(text)
    assert (call.status, call.failure) == ("failed" if failure else "completed", failure)


def test_a_result_is_shown_without_what_was_meant_for_the_model():
    call = finished(from_mcp({"revision": 2}))
    assert (call.status, json.loads(call.detail)) == ("completed", {"revision": 2})


@pytest.mark.parametrize("text", ["error: only printed", '{"cut": "sho', '{"half": "\\ud800"}'])
def test_any_other_text_stays_a_success(text):
    call = finished(text)
    assert (call.status, call.failure, bool(call.detail)) == ("completed", "", True)


def test_thoughts_plans_and_unknown_updates():
    thought = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hm"}}
    plan = {"sessionUpdate": "plan", "entries": [{"status": "pending", "content": "Look"}]}
    assert event_of(thought) == TextChunk("Hm", thought=True)
    assert event_of(plan) == ChatToolCall("plan", "Plan", "completed", "[pending] Look")
    assert event_of({"sessionUpdate": "usage_update"}) is None


def test_a_request_to_edit_shows_the_change():
    call = {"content": [{"type": "diff", "path": "a.txt", "oldText": "one\n", "newText": "two\n"}]}
    assert permission_of(1, {"toolCall": call, "options": []}).detail.endswith("-one\n+two")
