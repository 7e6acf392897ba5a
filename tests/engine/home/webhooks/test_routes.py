import json

import pytest

from engine.errors import Conflict, Refused
from engine.home.guarded import ChangedOnDisk
from engine.home.profiles import Home
from engine.home.webhooks import RoutePrompt, add_route, read_routes, remove_route, update_route
from engine.home.webhooks.checkup import check_routes
from tests.support.crons import files_of, in_hermes, put, write_routes, write_skill

STATIC = """
platforms:
  webhook:
    enabled: true
    extra:
      port: 9000
      secret: hush-shared
      routes:
        deploy: {events: [push], prompt: Static, secret: hush-static}
"""


def test_both_kinds_are_read_and_no_secret_leaves(home):
    put(home / "config.yaml", STATIC)
    pr = {"events": "pull_request", "secret": "hush-own", "deliver": "slack", "deliver_extra": {"chat_id": "hush-chat"}}
    write_routes(home, pr=pr, deploy={"prompt": "Dynamic"}, off={"enabled": False}, junk=3)
    routes = read_routes(Home(home))
    assert [(route.id, route.static, route.status) for route in routes.routes] == [
        ("deploy", True, "ok"),
        ("pr", False, "ok"),
        ("dynamic:deploy", False, "skipped"),
        ("off", False, "paused"),
    ]
    assert (routes.find("pr").events, routes.find("pr").url) == (("pull_request",), "http://localhost:9000/webhooks/pr")
    assert routes.listening
    assert "'junk'" in routes.problems[0]
    assert "hush" not in repr((routes, check_routes(Home(home), routes)))


def test_problems(home):
    for name in ("one", "two"):
        write_skill(home, name)
    write_routes(home, a={"skills": ["gone", "one", "two"], "script": "x.py", "deliver": "telegram"})
    (report,) = check_routes(Home(home), read_routes(Home(home)))
    kinds = ["no_secret", "missing_script", "missing_skill", "unused_skill", "unreachable_target"]
    assert [problem.kind for problem in report.problems] == kinds


def test_one_unreadable_file_leaves_the_others_routes(home):
    put(home / "config.yaml", STATIC)
    put(home / "webhook_subscriptions.json", '{\n"a": {"secret": "hush" oops}}')
    routes = read_routes(Home(home))
    assert [route.name for route in routes.routes] == ["deploy"]
    assert "webhook_subscriptions.json is not valid JSON: line 2" in routes.problems[0]
    assert "hush" not in routes.problems[0]


def test_a_prompt_edit_keeps_every_other_byte_and_no_secret_in_history(home):
    text = '{ "a" : {"secret":"hush",\r\n\t"prompt" : "Old", "n": 1.50},\r\n "b": {"prompt": "Old \\u00e9"} }'
    path = put(home / "webhook_subscriptions.json", text)
    prompt = RoutePrompt(Home(home), "a")
    prompt.write("Old", 'New "é"\n')
    assert path.read_bytes().decode() == text.replace('"Old"', r'"New \"é\"\n"')
    assert [version.content for version in prompt.history()] == ["Old"]
    assert not any(b"hush" in content for content in files_of(home / "plugin-data").values() if content)
    with pytest.raises(ChangedOnDisk):
        prompt.write("Old", "Stale")


def test_static_routes_delivery_and_stale_fields_are_refused(home):
    put(home / "config.yaml", STATIC)
    write_routes(home, a={"skills": ["x"]})
    static, dynamic = read_routes(Home(home)).routes
    for route, changes in ((static, {"prompt": ""}), (dynamic, {"deliver": "slack"})):
        with pytest.raises(Refused):
            update_route(Home(home), route, changes)
    update_route(Home(home), dynamic, {"skills": ["y"]})
    with pytest.raises(Conflict):
        update_route(Home(home), dynamic, {"skills": ["z"]})
    for name in ("a", "deploy"):
        with pytest.raises(Conflict):
            add_route(Home(home), name, {})


def test_hermes_reads_what_was_added_edited_and_removed(home, hermes):
    for name in ("a", "b"):
        add_route(Home(home), name, {"secret": "hush"})
    RoutePrompt(Home(home), "b").write("", "Größe")
    assert [remove_route(Home(home), "a"), remove_route(Home(home), "a")] == [True, False]
    code = "import json; from hermes_cli.webhook import _load_subscriptions as load; print(json.dumps(load()))"
    assert json.loads(in_hermes(home, code)) == {"b": {"secret": "hush", "prompt": "Größe"}}
