"""Clew's test of an event, beside what real Hermes does with it."""

import json
import os
import random
import time
from collections import Counter

import pytest

from engine.api import route_changes, route_tests
from engine.api.route_tests import RouteEvent
from engine.errors import Refused
from engine.home.profiles import Home
from engine.home.webhooks import add_route
from engine.home.webhooks.stored import read_whole
from engine.home.webhooks.testing import try_event
from tests.support.crons import files_of, in_hermes, put, write_routes
from tests.support.gateway import post, running_gateway, signal_variables, webhook_settings
from tests.support.hermes import HERMES_IS_0_19, make_hermes_home

KEYS = ["a", "b", "payload", "type", "event_type", "0", "x-y"]
ATOMS = [None, True, False, 0, 1, 1.0, 2.5e30, "", "push", "1", "naïve ☃", "{a}", "long " * 900]

# Hermes' own handler, with the agent's turn replaced by a note of its prompt.
HANDLE_EACH = """
import asyncio, json, logging, os, pathlib
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from gateway.config import PlatformConfig
from gateway.platforms.webhook import WebhookAdapter
logging.disable()

async def main():
    adapter, prompts, results = WebhookAdapter(PlatformConfig(extra={"host": "127.0.0.1", "rate_limit": 999})), [], []
    async def note(event):
        prompts.append(event.text)
    adapter.handle_message = note
    app = web.Application()
    app.router.add_post("/webhooks/{route_name}", adapter._handle_webhook)
    async with TestClient(TestServer(app)) as client:
        cases = json.loads(pathlib.Path(os.environ["HERMES_HOME"], "cases.json").read_text())
        for number, (route, body, headers) in enumerate(cases):
            headers["X-Request-ID"] = str(number)
            reply = await client.post(f"/webhooks/{route}", data=body.encode(), headers=headers)
            if reply.status == 202:
                while not prompts:
                    await asyncio.sleep(0)
                results.append(["", prompts.pop()])
            else:
                results.append(["error" if reply.status == 500 else (await reply.json()).get("reason", "event"), None])
    print(json.dumps(results))
asyncio.run(main())
"""


def seeded_value(dice, depth):
    if depth == 0 or dice.random() < 0.35:
        return dice.choice(ATOMS)
    if dice.random() < 0.25:
        return [seeded_value(dice, depth - 1) for _ in range(dice.randrange(3))]
    return {key: seeded_value(dice, depth - 1) for key in dice.sample(KEYS, dice.randrange(5))}


def seeded_path(dice):
    return ".".join(dice.choices([*KEYS, "a", "b", ""], k=dice.choice([1, 1, 2, 3])))


def seeded_condition(dice, depth=2):
    if depth and dice.random() < 0.3:
        parts = [seeded_condition(dice, depth - 1) for _ in range(dice.randrange(3))]
        return dice.choice([{"all": parts}, {"any": parts}, {"not": seeded_condition(dice, depth - 1)}, "junk"])
    operators = {
        "exists": dice.choice([True, False, "no"]),
        "missing": dice.choice([True, True, 1]),
        **{key: seeded_value(dice, dice.choice([0, 0, 1])) for key in ("equals", "not_equals", "contains")},
        "in": dice.choice([ATOMS[:9], "push"]),
        "in_file": dice.choice(["lines.txt", "~/.hermes/list.json", "gone.txt"]),
        "regex": dice.choice(["^pu", r"\d", "(", '"a": ', "(?i)NONE|true"]),
    }
    field = dice.choice([seeded_path(dice)] * 6 + ["event", "headers.X-Team", "headers.x-team", None])
    return {"field": field, **dict(dice.sample(list(operators.items()), dice.choice([1, 1, 1, 2])))}


def seeded_route(dice):
    pieces = ["{__raw__}", "{event_type}", "{ a }", "{{a}}", "{a[0]}", "\n", r"\1"]
    pieces += [f"{{{seeded_path(dice)}}}" for _ in range(12)]
    return {
        "secret": "INSECURE_NO_AUTH",
        "prompt": " ".join(dice.sample(pieces, dice.randrange(6))),
        "events": dice.choice([[], [], [], [], ["push", "unknown"], "push,issues"]),
        "filters": dice.choice([None, seeded_condition(dice), [seeded_condition(dice), seeded_condition(dice)]]),
    }


def test_seeded_events_are_stopped_and_rendered_just_as_hermes_does_it(hermes, home):
    dice = random.Random(18)
    routes = {f"r{number}": seeded_route(dice) for number in range(120)}
    write_routes(home, **routes)
    put(home / "lines.txt", "\ufeffpush\r\n\r\n 1 \r\n")
    put(home / "list.json", '[1, null, "push"]')
    payloads = [json.dumps(seeded_value(dice, 3)) for _ in range(60)] + ["a=1&b=push+it", '\ufeff{"a": NaN}']
    payloads += [json.dumps({key: seeded_value(dice, 2) for key in dice.sample(KEYS, 4)}) for _ in range(300)]
    events = [
        (name, RouteEvent(payload, dice.choice(["", "push", "push", "ping"]), dice.choice([{}, {"X-Team": "push"}])))
        for name in routes
        for payload in dice.sample(payloads, 20)
    ]
    put(home / "cases.json", json.dumps([(name, event.payload, event.all_headers()) for name, event in events]))
    by_hermes = json.loads(in_hermes(home, HANDLE_EACH).splitlines()[-1])
    wholes = {name: read_whole(Home(home), name) for name in routes}
    for (name, event), expected in zip(events, by_hermes, strict=True):
        tested = try_event(wholes[name], event, None)
        assert [tested.stopped_by, None if tested.stopped_by else tested.prompt] == expected, (routes[name], event)
    counts = Counter(stage for stage, _ in by_hermes)
    assert counts[""] > 700 and min(counts[stage] for stage in ("event", "filter", "error")) > 50


def test_a_sample_gets_through_and_a_wrong_placeholder_is_explained(api, home):
    filters = [{"field": "pr.state", "in": ["open"]}, {"any": [{"field": "headers.X-Team", "equals": "a"}]}]
    prompt = "{pr.title} {title} {commits.0.id} {commits[0]} {pr.body}"
    extra = {"chat_id": "{room}"}
    write_routes(
        home, pr={"secret": "x", "events": ["push"], "filters": filters, "prompt": prompt, "deliver_extra": extra}
    )
    assert route_tests.sample(api, "pr")[1].stopped_by == ""
    tested = route_tests.test(api, "pr", RouteEvent('{"pr": {"title": "T", "body": null}, "commits": [{}]}', "push"))
    unmatched = {each.path: each for each in tested.unmatched}
    assert list(unmatched) == ["title", "commits.0.id", "commits[0]", "room"]
    assert (unmatched["title"].near, "list" in unmatched["commits.0.id"].why) == (("pr.title",), True)
    assert tested.reason == 'Filter 1 is not met: pr.state is one of ["open"], but the event has nothing.'


def test_the_script_runs_only_on_request(hermes, api, home):
    script = "import json, sys\nopen('ran', 'w')\nprint(json.dumps({'twice': 2 * json.load(sys.stdin)['n']}))\n"
    put(home / "scripts" / "double.py", script)
    write_routes(home, pr={"secret": "x", "prompt": "Got {twice}", "script": "double.py"})
    before = files_of(home)
    assert route_tests.test(api, "pr", RouteEvent('{"n": 4}')).prompt == "Got {twice}"
    assert files_of(home) == before
    assert route_tests.test_with_script(api, "pr", RouteEvent('{"n": 4}')).prompt == "Got 8"
    failed = route_tests.test_with_script(api, "pr", RouteEvent("{}"))
    assert (failed.stopped_by, "KeyError: 'n'" in failed.script_errors) == ("script", True)


def test_a_real_gateway_follows_each_change_and_takes_a_signed_test(hermes, api, home, providers):
    hermes(
        env=signal_variables(providers), platforms=webhook_settings(secret="shared", routes={"fixed": {"prompt": "Hi"}})
    )
    fields = {"prompt": "Hello {who}", "deliver": "signal", "deliver_only": True, "events": "push"}
    url, event = route_changes.create(api, "pr", fields).url, RouteEvent('{"who": "Zoë"}', "push")
    with pytest.raises(Refused, match="not running"):
        route_tests.send(api, "pr", event)
    # As after a restore from a machine whose clock is ahead.
    os.utime(home / "webhook_subscriptions.json", (time.time() + 3600,) * 2)
    others = ["fixed"]
    if not HERMES_IS_0_19:
        make_hermes_home(home / "profiles" / "work", providers.url)
        add_route(Home(home, "work"), "theirs", {"secret": "own", "prompt": "Hi"})
        others.append("theirs")
    with running_gateway(home, providers):
        assert all(route_tests.send(api, name, event).is_taken for name in others)
        assert route_tests.send(api, "pr", event).is_taken
        sent = [body["params"]["message"] for body in providers.bodies("/api/v1/rpc") if body["method"] == "send"]
        assert route_tests.test(api, "pr", event).prompt in sent
        assert "does not take" in route_tests.send(api, "pr", RouteEvent("{}", "ping")).words
        old = route_changes.secret(api, "pr")
        new = route_changes.renew_secret(api, "pr")
        assert [post(url, secret, {})[0] for secret in (old, new)] == [401, 200]
        route_changes.edit(api, "pr", {"enabled": False})
        assert (post(url, new, {})[0], route_tests.send(api, "pr", event).is_taken) == (403, False)
        route_changes.edit(api, "pr", {"enabled": True})
        route_changes.delete(api, "pr")
        assert post(url, new, {})[0] == 404
        route_changes.restore(api, "pr")
        assert post(url, new, {})[0] == 200


def test_a_new_script_is_offered_and_passes_the_payload_on(hermes, api, home, providers):
    hermes(env=signal_variables(providers))
    script = route_changes.new_script(api, "prepare")
    offered = {
        field: [row.value for row in route_changes.choices(api, field).choices] for field in ("script", "deliver")
    }
    assert offered == {"script": [script], "deliver": ["log", "signal", "github_comment"]}
    route_changes.create(api, "pr", {"script": script, "prompt": "{a}"})
    tested = route_tests.test_with_script(api, "pr", RouteEvent('{"a": "same"}'))
    assert (tested.stopped_by, tested.prompt) == ("", "same")
