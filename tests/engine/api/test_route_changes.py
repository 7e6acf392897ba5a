"""Making, editing, deleting and restoring routes."""

import json
import time

import pytest

from engine.api import activation, journal, route_changes, route_tests, schedules, webhooks
from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.crons import files_of, job, put, write_jobs, write_routes
from tests.support.flows import build
from tests.support.serialised import api_of

ODD_FILE = (
    '\ufeff{\r\n\t"other": {"secret": "x",   "n": 1.50},\r\n'
    '\t"pr": {"secret": "hush-hush", "enabled": 0,  "own": "\\u00e9", "script": "gone.py", "prompt": "Old"}\r\n}'
)


def stored(home, name="pr"):
    return json.loads((home / "webhook_subscriptions.json").read_bytes()).get(name)


def test_an_edit_keeps_every_other_byte_and_is_refused_once_the_route_has_changed(api, home):
    path = home / "webhook_subscriptions.json"
    path.write_bytes(ODD_FILE.encode())
    seen = route_changes.form(api, "pr")
    assert "hush" not in repr(seen)
    route_changes.edit(api, "pr", {"enabled": "no", "prompt": "New"}, seen.revision)
    route_changes.edit(api, "pr", {"script": ""})
    wanted = ODD_FILE.replace(": 0,", ": false,").replace("Old", "New").replace(', "script": "gone.py"', "")
    for change in (route_changes.delete, route_changes.renew_secret):
        with pytest.raises(Conflict):
            change(api, "pr", seen.revision)
    with pytest.raises(Conflict):
        route_changes.edit(api, "pr", {"prompt": "Late"}, seen.revision)
    assert path.read_bytes() == wanted.encode()
    journal.undo(api, journal.entries(api, "route", "pr").entries[0].id)
    assert stored(home)["script"] == "gone.py"


def test_every_field_is_stored_as_hermes_reads_it(api, home, workspace):
    workspace.toolbox.toolsets = {"web": ["web_search"]}
    write_jobs(home, job("a1", name="Review"))
    typed = {"events": "push, issues", "deliver": "Telegram:-100:7", "coalesce.key": "pr.number", "toolsets": "web"}
    route_changes.create(api, "pr", typed | {"coalesce.window_seconds": "5", "mirror_to_session": "true"})
    entry = stored(home)
    assert (entry["deliver"], entry["deliver_extra"]) == ("telegram", {"chat_id": "-100", "thread_id": "7"})
    assert (entry["coalesce"], entry["toolsets"]) == ({"key": "pr.number", "window_seconds": 5}, ["web"])
    assert route_changes.form(api, "pr").values["coalesce.key"] == "pr.number"
    route_changes.edit(api, "pr", {"events-": "push", "coalesce.key": "", "cron_job": "review", "deliver": "slack"})
    entry = stored(home)
    assert (entry["events"], entry["cron_job"]) == (["issues"], "a1")
    # The chat of one platform means nothing on another.
    assert not entry.keys() & {"coalesce", "deliver_extra"}
    (warning,) = route_changes.edit(api, "pr", {"toolsets": "Web"}).notes
    assert warning.endswith("Did you mean web?")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"promt": "x"}, "Did you mean prompt"),
        ({"events": "*"}, "no wildcard"),
        ({"events-": "push"}, "would take every event"),
        ({"filters": "[{"}, "not valid JSON"),
        ({"filters": '{"field": "a", "regex": "("}'}, "regular expression"),
        ({"deliver_only": "true"}, "no platform"),
        ({"secret": "INSECURE_NO_AUTH"}, "signatures off"),
        ({"script": "../outside.py"}, "scripts"),
        ({"cron_job": "gone"}, "gone"),
        ({"coalesce.window_seconds": "5"}, "no key"),
        ({"enabled": "maybe"}, "true or false"),
    ],
)
def test_what_hermes_could_not_serve_is_refused(api, home, fields, why):
    before = write_routes(home, pr={"secret": "hush", "events": ["push"]}).read_bytes()
    with pytest.raises(ClewError, match=why):
        route_changes.edit(api, "pr", fields)
    assert (home / "webhook_subscriptions.json").read_bytes() == before


def test_a_static_route_is_tested_but_not_changed(api, home):
    put(home / "config.yaml", "platforms: {webhook: {extra: {secret: hush, routes: {pr: {prompt: 'A {b}'}}}}}")
    before = files_of(home)
    assert (route_tests.sample(api, "pr")[1].prompt, route_changes.secret(api, "pr")) == ("A Sample b", "hush")
    for change in (route_changes.delete, route_changes.renew_secret, route_changes.form):
        with pytest.raises(Refused, match=r"config\.yaml"):
            change(api, "pr")
    with pytest.raises(Conflict):
        route_changes.create(api, "pr", {})
    assert files_of(home) == before


def test_a_profiles_route_comes_back_to_the_shared_file_for_30_days(api, home, monkeypatch):
    put(home / "profiles" / "work" / "SOUL.md", "")
    with Workspace(Home(home, "work")) as workspace, api_of(workspace) as work:
        assert route_changes.create(work, "pr", {"prompt": "Mine"}).url.endswith("/p/work/webhooks/pr")
        with pytest.raises(Refused, match="profile work"):
            route_changes.edit(api, "pr", {"prompt": "Theirs"})
        entry = stored(home)
        route_changes.delete(work, "pr")
        route_changes.create(api, "pr", {})
        with pytest.raises(Conflict):
            route_changes.restore(work, "pr")
        route_changes.delete(api, "pr")
        route_changes.restore(work, "pr")
    assert stored(home) == entry
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(NotFound):
        route_changes.restore(api, "pr")


def test_a_flows_route_keeps_to_its_flow(api, home, workspace):
    flow = workspace.library.add(build({"body": "input.json"}, name="Plain"))
    schedules.add_route(api, flow.id, "pr")
    with pytest.raises(Refused, match="runs a flow"):
        route_changes.edit(api, "pr", {"script": ""})
    with pytest.raises(Refused, match="runs its flow"):
        route_tests.test_with_script(api, "pr", route_tests.RouteEvent("{}"))
    entry = stored(home)
    route_changes.delete(api, "pr")
    assert not (home / "scripts" / entry["script"]).exists()
    route_changes.restore(api, "pr")
    assert (stored(home), webhooks.show(api, "pr").routes[0].flow_name) == (entry, "Plain")

    active = workspace.library.add(build({"hook": "trigger.webhook"}, name="Hooked"))
    activation.activate(api, active.id, None, "")
    with pytest.raises(Refused, match="Deactivate"):
        route_changes.delete(api, "hooked")
    route_changes.edit(api, "hooked", {"enabled": False, "events": "push"})
    entry = stored(home, "hooked")
    activation.renew_secrets(api, active.id)
    assert {key for key, value in stored(home, "hooked").items() if entry[key] != value} == {"secret"}
