"""Clew's verdicts on seeded routes, beside what real Hermes does with signed requests to them."""

import io
import json
import random
import re
import sys

import pytest
from ruamel.yaml import YAML

from engine.home.profiles import Home
from engine.home.webhooks import read_routes
from engine.home.webhooks.checkup import check_routes
from tests.support.crons import in_hermes, job, put, write_jobs, write_routes, write_skill
from tests.support.gateway import eventually, post, running_gateway, signal_variables, webhook_settings
from tests.support.hermes import HERMES_IS_0_19, make_hermes_home

SECRET = "made-up"
ABSENT = object()
PAYLOAD = {"action": "opened", "items": [{"id": 7}]}
MATCHING = {"field": "action", "equals": "opened"}

# For each field, values that work on some Hermes, and values that don't.
ROUTE_FIELDS = {
    "secret": [ABSENT, "", "  ", None, 12345, "INSECURE_NO_AUTH", "${HOOK_SECRET}"],
    "enabled": [True, False, None],
    "events": [[], None, ["push"], "push", "issues,push", ["*"], "*", ["issues, push"], [" push"], ["pu*"], True],
    "filters": [
        *([], MATCHING, [MATCHING], {"any": [MATCHING]}, {"not": {"field": "x", "exists": True}}),
        *({"field": "action", "in_file": "actions.txt"}, {"field": "action", "in_file": "gone.txt"}),
        *({"field": "action", "regex": "^op"}, {"field": "action", "regex": "("}, {"field": "action", "in": "opened"}),
        *("action=opened", ["opened"], {"action": "opened"}, {"equals": "opened"}, {"any": []}, {"all": MATCHING}),
    ],
    "script": [
        "",
        "pass.py",
        " pass.py ",
        "~/.hermes/scripts/pass.py",
        "gone.py",
        "../outside.py",
        "pass.py --x",
        " ",
        "pass",
        "shell",
        "pass.js",
    ],
    "profile": ["default", " default "] + ([] if HERMES_IS_0_19 else ["nobody", "", None, 3]),
    "deliver_extra": [{}, None, "chat"],
}
SETTINGS = {
    "secret": [ABSENT, "${HOOK_SECRET}", "${NOT_SET}"],
    "host": ["127.0.0.2", "localhost"],
    "port": ["9100", "${HOOK_PORT}", "web", None],
    "rate_limit": [0, "60", "many"],
    "max_body_bytes": [0, "4096"],
}
SPOILERS = [
    *(3, None, {}, {"deliver_only": True}, {"deliver_only": True, "enabled": False}),
    *({"deliver_only": True, "secret": ""}, {"secret": None, "enabled": False}),
]
if not HERMES_IS_0_19:
    ROUTE_FIELDS["coalesce"] = [None, {"key": "action"}, {}, True, {"key": "action", "window_seconds": "5"}]
    SPOILERS.append({"deliver_only": True, "deliver": "signal", "cron_job": "job1"})

# Hermes' own loader and adapter, for many homes in one process. Each listens on loopback, whatever its host.
SERVE_EACH = """
import asyncio, hashlib, hmac, json, logging, os, pathlib, socket, aiohttp
from gateway.config import Platform, load_gateway_config
from gateway.platforms.webhook import WebhookAdapter
from hermes_cli.env_loader import load_hermes_dotenv
logging.disable()

async def serve(asked):
    platform = load_gateway_config().platforms.get(Platform.WEBHOOK)
    if not (platform and platform.enabled):
        return {}
    try:
        port = int(platform.extra.get("port", 8644))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            platform.extra["port"] = probe.getsockname()[1]
        is_private = platform.extra.get("host") in ("127.0.0.1", "localhost")
        host = platform.extra["host"] = "127.0.0.1" if is_private else "127.0.0.2"
        adapter = WebhookAdapter(platform)
        # Hermes writes gateway_state.json from a thread, which could land in the next home's turn.
        adapter._write_runtime_status_safe = lambda *arguments, **fields: None
        assert await adapter.connect()
    except (ValueError, TypeError, AttributeError):
        return {}
    body, taken = json.dumps(asked["payload"]).encode(), {}
    async with aiohttp.ClientSession() as client:
        for path in asked["paths"]:
            for secret in asked["secrets"]:
                signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
                headers = {"X-GitHub-Event": "push", "X-GitHub-Delivery": path, "X-Hub-Signature-256": signature}
                url = f"http://{host}:{platform.extra['port']}{path}"
                async with client.post(url, data=body, headers=headers) as reply:
                    if reply.status == 202:
                        taken[path] = port
    await adapter.disconnect()
    return taken

# Each in turn takes one path, since Hermes looks for plugins again at every new one.
turn, results = pathlib.Path(os.environ["HERMES_HOME"]).with_name("turn"), {}
clean = dict(os.environ, HERMES_HOME=str(turn))
for folder in sorted(turn.parent.glob("seed-*")):
    folder.rename(turn)
    os.environ.clear()
    os.environ.update(clean)
    load_hermes_dotenv(hermes_home=turn)
    results[folder.name] = asyncio.run(serve(json.loads((turn / "asked.json").read_text())))
    turn.rename(folder)
print(json.dumps(results))
"""


def varied(dice, base, choices, most):
    chosen = {key: dice.choice(choices[key]) for key in dice.sample(sorted(choices), dice.randint(0, most))}
    return {key: value for key, value in (base | chosen).items() if value is not ABSENT}


def seed_home(folder, dice):
    """Gives the names of its routes."""

    def routes(names, most):
        found = {name: varied(dice, {"secret": SECRET, "prompt": "Got {action}"}, ROUTE_FIELDS, most) for name in names}
        return found | ({f"{names[0]}-odd": dice.choice(SPOILERS)} if dice.random() < 0.12 else {})

    config, names = {}, set()
    places = ["platforms.webhook"] * 5 + ["gateway.platforms.webhook"] * 2 + ["gateway.webhook", "webhook"]
    if dice.random() < 0.05:
        config["platforms"] = {"telegram": {"extra": None}}
    for number, place in enumerate(dict.fromkeys(dice.sample(places, dice.randint(1, 2)))):
        static = routes([f"static{number}", dice.choice(["both", "other"])], 1) if dice.random() < 0.93 else None
        settings = varied(dice, {"host": "127.0.0.1", "port": 9000 + number, "secret": SECRET}, SETTINGS, 1)
        settings |= {"routes": static} if dice.random() < 0.8 else {}
        names |= {*(settings.get("routes") or ())}
        block = config
        for key in place.split("."):
            block = block.setdefault(key, {})
        block |= dice.choice([{"enabled": True}] * 8 + [{"enabled": "true"}, {"enabled": False}, {"enabled": "no"}, {}])
        block |= {"extra": settings} if dice.random() < 0.75 else settings
    YAML().dump(json.loads(json.dumps(config)), text := io.StringIO())
    put(folder / "config.yaml", text.getvalue())
    variables = dice.sample(
        ["WEBHOOK_ENABLED=true", "WEBHOOK_PORT=9200", f"WEBHOOK_SECRET={SECRET}"], dice.randint(0, 2)
    )
    put(folder / ".env", "\n".join([f"HOOK_SECRET={SECRET}", "HOOK_PORT=9300", *variables]))
    dynamic = routes(["a", "b", "c", "d", "both", "with space"], 2)
    text = json.dumps(dynamic)
    put(
        folder / "webhook_subscriptions.json",
        dice.choice([text] * 12 + ["\ufeff" + text, text.replace("Got ", "Got\n")]),
    )
    put(folder / "scripts" / "pass.py", "print(input())")
    put(folder / "scripts" / "pass", "print(input())")
    put(folder / "scripts" / "shell", "#!/bin/sh\ncat -\n", 0o700)
    put(folder / "scripts" / "pass.js", "console.log('{}')")
    put(folder / "outside.py", "print(input())")
    put(folder / "actions.txt", "opened\n")
    return names | dynamic.keys()


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a second loopback address.")
def test_a_route_has_no_alarm_just_where_hermes_takes_its_event(hermes, home):
    folders = [home.parent / f"seed-{seed:03}" for seed in range(150)]
    for seed, folder in enumerate(folders):
        paths = [f"/webhooks/{name}".replace(" ", "%20") for name in seed_home(folder, random.Random(seed))]
        put(folder / "asked.json", json.dumps({"paths": paths, "payload": PAYLOAD, "secrets": [SECRET, "  "]}))
    by_hermes = json.loads(in_hermes(home, SERVE_EACH).splitlines()[-1])
    for folder in folders:
        reports = check_routes(Home(folder), read_routes(Home(folder)), remember=False)
        quiet = [r.route for r in reports if r.route.enabled and not r.trouble and "is off" not in r.route.offline]
        addresses = [re.fullmatch(r"http://[^/]+:(\d+)(/.*)", route.url) for route in quiet]
        assert {found[2]: int(found[1]) for found in addresses} == by_hermes[folder.name], folder
    assert 200 < sum(map(len, by_hermes.values())) < 900


def test_a_real_gateway_delivers_just_the_routes_with_no_alarm(hermes, home, providers):
    hermes(env=signal_variables(providers), platforms=webhook_settings())
    write_skill(home, "notes")
    write_jobs(
        home,
        job("fired", name="Fired", deliver="signal"),
        job("paused", enabled=False, state="paused"),
        job("refused", deliver="telegram"),
        job("scriptless", deliver="signal", no_agent=True, script="gone.py"),
    )
    targets = ["signal", "Signal", "signal:+15550102", "signal,log", "telegram", "nowhere", "origin", "all"]
    routes = {
        f"{'direct' if direct else 'agent'}-{number}": {"deliver": target, "deliver_only": direct}
        for direct in (True, False)
        for number, target in enumerate(targets)
    } | {
        "named-chat": {"deliver": "signal", "deliver_only": True, "deliver_extra": {"chat_id": "+15550103"}},
        "chat-as-number": {"deliver": "signal", "deliver_only": True, "deliver_extra": {"chat_id": 15550103}},
        "refused-job": {"cron_job": "refused"},
        "scriptless-job": {"cron_job": "scriptless"},
        "comment": {"deliver": "github_comment", "deliver_only": True},
        "star": {"deliver": "signal", "deliver_only": True, "events": ["*"]},
        "list-item": {"deliver": "signal", "deliver_only": True, "prompt": "<{items.0.id}>"},
        "skill-in-message": {"deliver": "signal", "deliver_only": True, "skills": ["notes"]},
        "no-target": {"deliver": None},
        "job": {"cron_job": "FIRED"},
        "paused-job": {"cron_job": "paused"},
        "gone-job": {"cron_job": "gone"},
    }
    if not HERMES_IS_0_19:
        make_hermes_home(home / "profiles" / "work", providers.url)
        routes["no-bot-in-profile"] = {"deliver": "signal", "deliver_only": True, "profile": "work"}
    write_routes(home, **{name: {"secret": SECRET, "prompt": f"<{name}>"} | entry for name, entry in routes.items()})
    providers.answer = lambda body: (
        "".join(re.findall(r"<[a-z0-9-]+>", body["messages"][-1]["content"])[-1:]) or "Title"
    )

    def delivered():
        texts = [body["params"]["message"] for body in providers.bodies("/api/v1/rpc") if body["method"] == "send"]
        return {name for name in routes for text in texts if f"<{name}>" in text and "Do it." not in text}

    def asked_model():
        prompts = json.dumps(providers.bodies())
        return all(f"<{name}>" in prompts for name in routes if name.startswith("agent"))

    with running_gateway(home, providers) as printed:
        reports = check_routes(Home(home), read_routes(Home(home)))
        expected = {report.route.name for report in reports if report.status_words == "Active"}
        # Those that should arrive come last, so that any other has had its time.
        for report in sorted(reports, key=lambda report: report.route.name in expected):
            post(report.route.url, SECRET, PAYLOAD)
        eventually(lambda: asked_model() and delivered() >= expected, printed)
    assert delivered() == expected
    assert expected == {"direct-0", "direct-1", "agent-0", "named-chat"} | (set() if HERMES_IS_0_19 else {"job"})
    assert {route.status for route in read_routes(Home(home)).listed} == {"offline"}


def test_one_static_route_takes_all_down_in_a_real_gateway(hermes, home, providers):
    hermes(env=signal_variables(providers), platforms=webhook_settings(routes={"bare": {"prompt": "Hello"}}))
    write_routes(home, fine={"secret": SECRET})
    with running_gateway(home, providers):
        reports = check_routes(Home(home), read_routes(Home(home)))
        with pytest.raises(OSError, match="refused"):
            post(reports[1].route.url, SECRET, PAYLOAD)
    for report in reports:
        assert "the static route bare has no secret" in report.trouble.message
        assert "is not listening" in report.route.offline
