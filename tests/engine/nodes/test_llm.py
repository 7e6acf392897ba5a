"""The LLM node on real Hermes, through its adapters for each kind of provider."""

import json
import sqlite3
from contextlib import closing

from engine.storage.files import digest
from tests.support.flows import build, run


def ask_each(workspace, prompts, **params):
    """One LLM node for each prompt. Gives the records by prompt."""
    nodes = {prompt: ("llm.complete", {"template": prompt} | params) for prompt in prompts}
    return run(workspace, build(nodes))["nodes"]


def outcomes(records):
    return {key: record["error"] or record["outputs"]["text"] for key, record in records.items()}


def assert_outcomes(records, expected):
    got = outcomes(records)
    assert {key: text if text in got[key] else got[key] for key, text in expected.items()} == expected
    assert {key for key, record in records.items() if not record["error"]} == {
        key for key in expected if key.startswith("good")
    }


def test_only_a_whole_answer_is_passed_on_and_cached(hermes, providers, workspace):
    cases = {
        "good": ({"content": "<think>Hm.</think>\nYes."}, "Yes."),
        "good parts": ({"content": [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes."}]}, "Yes."),
        "cut": ({"content": "It was a", "finish": "length"}, "Accept a cut answer"),
        "cut thought": ({"content": "<think>Let me", "finish": "length"}, "before it began"),
        "filtered": ({"content": "It was a", "finish": "content_filter"}, "filter stopped"),
        "broken": ({"content": "It was a", "finish": "error"}, "broke off"),
        "refused": ({"content": None, "refusal": "Not that."}, "refused to answer. Not that."),
        "blank": ({"content": " \n"}, "sent nothing"),
        "thought": ({"content": "<think>Hm.</think>"}, "only its thinking"),
    }
    providers.answer = lambda body: cases[body["messages"][-1]["content"]][0]
    records = ask_each(workspace, cases)
    assert_outcomes(records, {key: text for key, (_, text) in cases.items()})
    assert outcomes(records)["good"] == outcomes(records)["good parts"] == "Yes."
    assert {(record["input_tokens"], record["output_tokens"]) for record in records.values()} == {(21, 9)}

    ask_each(workspace, cases)
    assert len(providers.bodies()) == 2 * len(cases) - 2

    accepted = ask_each(workspace, ["cut", "cut thought", "filtered"], accept_cut=True)
    assert [record["status"] for record in accepted.values()] == ["done", "error", "error"]
    assert outcomes(accepted)["cut"] == "It was a" and "cut off" in accepted["cut"]["note"]
    assert ask_each(workspace, ["cut"])["cut"]["status"] == "error"


def test_only_errors_that_may_pass_are_retried(hermes, providers, workspace):
    providers.answer = lambda body: (int(body["messages"][-1]["content"]), {"error": {"message": "No."}})
    attempts = {"400": 1, "401": 1, "402": 1, "403": 1, "404": 1, "422": 1, "408": 3, "429": 3, "500": 3, "503": 3}
    records = ask_each(workspace, attempts, retries=2, retry_wait_s=0)
    asked = [body["messages"][-1]["content"] for body in providers.bodies()]
    assert {status: asked.count(status) for status in attempts} == attempts
    assert "No. (HTTP 401)" in records["401"]["error"]


def test_the_system_prompt_is_filled_and_no_secret_is_sent(hermes, providers, workspace):
    hermes(env={"MY_DB_PASSWORD": "correct-horse-battery"})
    nodes = {
        "role": ("input.text", {"value": "a pilot, correct-horse-battery"}),
        "it": ("llm.complete", {"template": "Hi", "system": "Be {{role}}."}),
    }
    assert run(workspace, build(nodes, "role.text it.role"))["status"] == "done"
    assert providers.bodies()[0]["messages"][0] == {"role": "system", "content": "Be a pilot, [REDACTED]."}


def test_what_the_first_release_cached_is_not_served(hermes, providers, workspace):
    content = {"template": "Hi", "system": "", "model": "", "provider": "", "temperature": None, "max_tokens": None}
    models = repr([workspace.settings.config.get(name) for name in ("model", "providers", "custom_providers")])
    ask_each(workspace, ["Hi"])
    with closing(sqlite3.connect(workspace.data_dir / "cache.db")) as cache, cache:
        old_entry = (digest(["llm.complete", content, {}, models]), json.dumps([{"text": "It was a"}, {}]).encode())
        assert cache.execute("UPDATE entries SET key = ?, value = ?", old_entry).rowcount == 1
    assert outcomes(ask_each(workspace, ["Hi"])) == {"Hi": "Answer to: Hi"}


def test_the_responses_adapter(hermes, providers, workspace):
    def reply(body):
        case = body["input"][-1]["content"]
        case = case if isinstance(case, str) else case[0]["text"]
        part = (
            {"type": "refusal", "refusal": "Not that."}
            if case == "refused"
            else {"type": "output_text", "text": "It was a"}
        )
        item = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [part]}
        reason = {"cut": "max_output_tokens", "filtered": "content_filter"}.get(case)
        status = "incomplete" if reason else "completed"
        response = {"id": "r", "status": status, "output": [item], "incomplete_details": reason and {"reason": reason}}
        response["usage"] = {"input_tokens": 21, "output_tokens": 9, "total_tokens": 30}
        events = [{"type": "response.output_item.done", "output_index": 0, "item": item}]
        if case != "dropped":
            events.append({"type": f"response.{status}", "response": response})
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return 200, stream.encode(), {"Content-Type": "text/event-stream"}

    providers.routes["/v1/responses"] = reply
    entry = {"name": "mock", "base_url": f"{providers.url}/v1", "api_key": "none", "api_mode": "codex_responses"}
    hermes(model={"provider": "custom:mock", "default": "mock-1"}, custom_providers=[entry])
    expected = {
        "good": "It was a",
        "cut": "cut off",
        "filtered": "filter stopped",
        "refused": "Not that.",
        "dropped": "mock-1",
    }
    records = ask_each(workspace, expected)
    assert_outcomes(records, expected)
    assert records["cut"]["output_tokens"] == 9


def test_the_gemini_adapter(hermes, providers, workspace):
    def reply(body):
        reason = body["contents"][-1]["parts"][0]["text"].replace("good", "STOP")
        candidate = {"content": {"role": "model", "parts": [{"text": "It was a"}]}, "finishReason": reason}
        return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 21, "candidatesTokenCount": 9}}

    # Hermes picks this adapter when the address holds Google's name anywhere.
    path = "/generativelanguage.googleapis.com/v1beta"
    providers.routes[f"{path}/models/mock-1:generateContent"] = reply
    env = {"GEMINI_API_KEY": "loopback", "GEMINI_BASE_URL": providers.url + path}
    hermes(model={"provider": "gemini", "default": "mock-1"}, env=env)
    expected = {
        "good": "It was a",
        "MAX_TOKENS": "cut off",
        "SAFETY": "filter",
        "PROHIBITED_CONTENT": "filter",
        "OTHER": "broke off",
    }
    assert_outcomes(ask_each(workspace, expected), expected)


def test_a_lost_connection_is_retried(hermes, providers, workspace):
    # The first reply promises more bytes than it has.
    replies = iter([(200, b'{"id"', {"Content-Length": 500}), "Yes."])
    providers.answer = lambda body: next(replies)
    assert outcomes(ask_each(workspace, ["Hi"], retries=1, retry_wait_s=0)) == {"Hi": "Yes."}
