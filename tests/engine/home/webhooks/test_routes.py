import json
import os
import threading

import pytest

from engine.errors import Conflict, Refused
from engine.home.guarded import ChangedOnDisk
from engine.home.profiles import Home
from engine.home.webhooks import RoutePrompt, add_route, move_route, read_routes, remove_route, update_route
from engine.home.webhooks.checkup import check_routes
from tests.support.crons import files_of, in_hermes, iso, job, put, start_hermes, write_jobs, write_routes, write_skill
from tests.support.hermes import HERMES_IS_0_19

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
        ("deploy", True, "offline"),
        ("pr", False, "offline"),
        ("dynamic:deploy", False, "skipped"),
        ("off", False, "paused"),
    ]
    assert (routes.find("pr").events, routes.find("pr").url) == (("pull_request",), "http://localhost:9000/webhooks/pr")
    assert "gateway is not running" in routes.offline[0]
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
    assert not any(b"hush" in content for content in files_of(Home(home).data_dir / "history").values() if content)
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
    remove_route(Home(home), read_routes(Home(home)).find("a"))
    code = "import json; from hermes_cli.webhook import _load_subscriptions as load; print(json.dumps(load()))"
    assert json.loads(in_hermes(home, code)) == {"b": {"secret": "hush", "prompt": "Größe"}}


def kinds_by_route(home):
    reports = check_routes(home, read_routes(home))
    return {report.route.id: [problem.kind for problem in report.problems] for report in reports}


def test_an_edit_waits_for_hermes_lock_and_loses_no_route(home, hermes):
    if HERMES_IS_0_19:
        pytest.skip("It has no lock.")
    code = (
        "from hermes_cli.webhook import _mutate_subscriptions as change\n"
        "def slowly(routes): print('locked', flush=True); input(); routes['theirs'] = {'secret': 'a'}\n"
        "change(slowly)"
    )
    with start_hermes(home, code) as writer:
        assert writer.stdout.readline() == "locked\n"
        lock = (home / ".webhook_subscriptions.lock").stat()
        adding = threading.Thread(target=add_route, args=(Home(home), "ours", {"secret": "b"}))
        adding.start()
        adding.join(1)
        writer.communicate("\n")
    adding.join()
    assert [route.name for route in read_routes(Home(home)).routes] == ["theirs", "ours"]
    # Hermes would not notice a lock file that was replaced while it waited.
    assert os.path.samestat(lock, (home / ".webhook_subscriptions.lock").stat())


@pytest.mark.parametrize(
    ("state", "status", "cause"),
    [
        ({}, "ok", ""),
        ({"updated_at": "2001-01-01T00:00:00+00:00"}, "offline", "is not running"),
        ({"pid": "junk", "updated_at": iso(-900)}, "offline", "is not running"),
        ({"pid": 2**22 + 1}, "ok", ""),
        ({"gateway_state": "stopped"}, "offline", "is not running"),
        ({"platforms": {}}, "offline", "is not listening"),
        ({"platforms": {"webhook": {"state": "retrying", "error_message": "Port taken"}}}, "offline", "(Port taken)"),
    ],
)
def test_a_route_is_active_only_while_a_gateway_listens(home, state, status, cause):
    put(home / "config.yaml", STATIC)
    running = {"pid": os.getpid(), "updated_at": iso(), "platforms": {"webhook": {"state": "connected"}}}
    put(home / "gateway_state.json", json.dumps(running | state))
    (report,) = check_routes(Home(home), read_routes(Home(home)))
    assert (report.route.status, report.problems) == (status, ())
    assert cause in report.route.offline


def test_a_disabled_route_that_stops_the_listener_is_trouble_on_all(home):
    put(home / "config.yaml", STATIC)
    write_routes(home, culprit={"deliver_only": True, "enabled": False}, fine={"prompt": "x"}, off={"enabled": False})
    reports = check_routes(Home(home), read_routes(Home(home)))
    assert [report.route.name for report in reports if report.trouble] == ["deploy", "culprit", "fine"]
    assert all("route culprit has deliver_only" in report.trouble.message for report in reports[:3])


def test_a_route_that_fires_a_job_is_judged_by_that_job_alone(home):
    put(home / "config.yaml", STATIC)
    twins = (job("t1", name="Twin"), job("t2", name="twin"))
    write_jobs(home, job("a1", name="Review"), job("p1", enabled=False, state="paused"), *twins)
    names = ("a1", "REVIEW", "Rev", "p1", "Twin")
    write_routes(home, **{name: {"cron_job": name} for name in names}, idle={"cron_job": "a1", "skills": ["gone"]})
    assert kinds_by_route(Home(home)) == {
        "deploy": [],
        "a1": [],
        "REVIEW": [],
        "Rev": ["missing_job"],
        "p1": ["idle_job"],
        "Twin": ["ambiguous_job"],
        "idle": ["unused_setting"],
    }


@pytest.fixture
def work(home):
    put(home / "config.yaml", STATIC)
    put(home / "profiles" / "work" / "config.yaml", "platforms: {webhook: {extra: {secret: hush-work}}}")
    return Home(home, "work")


def test_a_profiles_routes_are_kept_in_the_roots_file_and_use_its_own_scripts(home, work):
    put(work.path / "scripts" / "mine.py", "")
    write_routes(home, lost={"profile": "gone"}, plain={"script": "mine.py"})
    add_route(work, "hook", {"secret": "hush", "script": "~/.hermes/scripts/mine.py"})
    RoutePrompt(work, "hook").write("", "New")
    (route,) = read_routes(work).listed
    assert (route.url, route.prompt) == ("http://localhost:9000/p/work/webhooks/hook", "New")
    assert [route.name for route in read_routes(Home(home)).routes] == ["deploy", "plain"]
    assert kinds_by_route(Home(home)) == {
        "deploy": [],
        "plain": ["missing_script"],
        "lost": ["unserved_profile"],
        "hook": [],
    }
    with pytest.raises(Conflict):
        add_route(work, "plain", {"secret": "hush"})
    remove_route(work, route)
    assert list(json.loads((home / "webhook_subscriptions.json").read_text())) == ["lost", "plain"]


def test_a_route_in_the_profiles_own_file_is_named_and_moves_with_its_secret(home, work):
    write_routes(home, taken={"prompt": "The root's"})
    write_routes(work.path, taken={"prompt": "Mine"}, fatal={"deliver_only": True})
    assert kinds_by_route(work) == {"taken": ["wrong_file"], "fatal": ["wrong_file"]}
    with pytest.raises(Conflict, match="another name"):
        move_route(work, "taken")
    with pytest.raises(Refused, match="any route"):
        move_route(work, "fatal")
    move_route(work, "taken", "mine")
    assert kinds_by_route(work) == {"mine": [], "fatal": ["wrong_file"]}
    assert json.loads((home / "webhook_subscriptions.json").read_text()) == {
        "taken": {"prompt": "The root's"},
        "mine": {"prompt": "Mine", "secret": "hush-work", "profile": "work"},
    }


def test_a_standalone_profile_keeps_its_routes_in_its_own_file(home, work):
    put(work.config_file, "gateway: {standalone: true}\nplatforms: {webhook: {enabled: true, port: 9001}}")
    write_routes(home, theirs={"profile": "work"})
    add_route(work, "hook", {"secret": "hush"})
    assert json.loads((work.path / "webhook_subscriptions.json").read_text()) == {"hook": {"secret": "hush"}}
    assert read_routes(work).find("hook").url == "http://localhost:9001/webhooks/hook"
    assert kinds_by_route(work) == {"hook": [], "theirs": ["unserved_profile"]}
