import json

from tests.support.crons import job, put, write_jobs, write_routes


def test_list_show_and_edit_never_print_a_secret(clew, home):
    write_routes(home, pr={"events": ["push"], "prompt": "Old", "secret": "hush-hush"})
    (route,) = clew("webhook", "list", "--json").json
    assert (route["name"], route["events"], route["deliver"], route["problems"]) == ("pr", ["push"], "log", [])
    assert clew("webhook", "edit", "pr", "prompt", "--text", "New").status == 0
    for command in (("list", "--json"), ("show", "pr")):
        shown = clew("webhook", *command, "--reveal").out
        assert "New" in shown
        assert "hush" not in shown


def test_a_secret_that_was_pasted_into_the_prompt_is_masked(clew, home):
    write_routes(home, pr={"prompt": "Sign with plain-looking-words, then post.", "secret": "plain-looking-words"})
    for command in (("list", "--json"), ("show", "pr")):
        assert "Sign with [REDACTED], then post." in clew("webhook", *command).out


def test_an_invalid_file_is_named_and_the_rest_is_listed(clew, home):
    write_routes(home, pr={})
    put(home / "config.yaml", "a: 1\nb: [\n")
    listed = clew("webhook", "list", "--json")
    assert (listed.status, len(listed.json)) == (2, 1)
    assert "config.yaml is not valid YAML: line 3" in listed.err


def test_show_names_the_job_the_bursts_and_a_gateway_that_is_down(clew, home):
    put(home / "config.yaml", "gateway: {webhook: {enabled: true, secret: hush-hush}}")
    write_jobs(home, job("a1", name="Review"))
    write_routes(
        home, pr={"cron_job": "a1"}, burst={"coalesce": {"key": "pull_request.number"}, "mirror_to_session": True}
    )
    fired, burst = clew("webhook", "list", "--json").json
    assert (fired["job"], fired["status"], fired["problems"]) == ({"id": "a1", "name": "Review"}, "offline", [])
    assert burst["coalesce"] == {"key": "pull_request.number", "window_seconds": 30, "max_wait_seconds": 300}
    assert "Runs the job  Review" in clew("webhook", "show", "pr").out
    shown = clew("webhook", "show", "burst").out
    assert all(
        text in shown
        for text in ("(not listening)", "each pull_request.number", "Follow-ups", "gateway is not running")
    )
    assert clew("webhook", "list").err.count("gateway is not running") == 1


def test_a_route_is_made_tested_changed_deleted_and_restored(clew, home, tmp_path):
    path = home / "webhook_subscriptions.json"
    made = clew("webhook", "create", "PR", "--prompt", "{pr.titel} by {user}", "events=push", "--json")
    stored = json.loads(path.read_text())["pr"]
    assert (made.json["url"], stored["secret"] in made.out) == ("http://localhost:8644/webhooks/pr", False)
    payload = put(tmp_path / "event.json", '\ufeff{"pr": {"title": "Boats"},\r\n "user": "ann"}')
    tested = clew("webhook", "test", "pr", "--payload", payload, "--json").json
    assert (tested["prompt"], tested["missing"]) == ("{pr.titel} by ann", ["pr.titel"])
    assert (tested["near"], tested["stopped_by"]) == ({"pr.titel": ["pr.title"]}, "event")
    assert clew("webhook", "set", "pr", 'filters={"field": "user", "equals": "bob"}').status == 0
    told = clew("webhook", "test", "pr", "--payload", "-", "--event", "push", stdin='{"user": "ann"}').out
    assert 'Filter 1 is not met: user is "bob", but the event has "ann".' in told
    broken = clew("webhook", "test", "pr", "--payload", put(payload, '{\n"user": }'))
    assert (broken.status, "line 2" in broken.err) == (2, True)
    before = json.loads(path.read_text())
    assert (clew("webhook", "delete", "pr").status, json.loads(path.read_text())) == (0, {})
    assert (clew("webhook", "restore", "pr").status, json.loads(path.read_text())) == (0, before)
