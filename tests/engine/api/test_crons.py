"""Who may do what to jobs, routes and their texts, and the one checkup that all front ends share."""

import json
from queue import SimpleQueue

import pytest

from engine.api import Actor, Api, cron_health, crons, schedules, texts, webhooks
from engine.api.cron_health import CronHealth
from engine.api.texts import ChangedOnDisk, TextRef
from engine.errors import Conflict, Refused
from engine.home.crons import checkup
from tests.support.agent import grant_all
from tests.support.crons import KEY, files_of, job, put, write_jobs, write_routes, write_skill
from tests.support.flows import build

SCRIPT = TextRef("job", "job1", "script")


def acting(api, kind, **more):
    return Api(api.connection, Actor(kind, **more))


def heard(events, is_wanted):
    while not is_wanted(event := events.get(timeout=30)):
        pass
    return event


@pytest.mark.parametrize(("kind", "sees_it"), [("person", True), ("nobody", True), ("agent", False)])
def test_a_secret_is_revealed_to_no_agent_and_no_mask_is_saved_over_it(api, home, kind, sees_it):
    write_jobs(home, job(script="a.py"))
    path, actor = put(home / "scripts" / "a.py", f"KEY = '{KEY}'\n"), acting(api, kind)
    masked = texts.read(actor, SCRIPT)
    assert (masked, KEY in texts.read(actor.revealing(), SCRIPT)) == ("KEY = '[REDACTED]'\n", sees_it)
    with pytest.raises(Refused, match="mask in place"):
        texts.replace(actor, SCRIPT, masked + "x = 1\n", masked)
    with pytest.raises(Refused, match="mask in place"):
        texts.save(actor, SCRIPT, path.read_text(), masked)
    with pytest.raises(ChangedOnDisk) as stale:
        texts.save(actor.revealing(), SCRIPT, masked, masked + "x = 1\n")
    assert (KEY in stale.value.current, path.read_text()) == (sees_it, f"KEY = '{KEY}'\n")


def test_no_field_of_a_listed_job_shows_a_secret(api, home):
    fields = ("name", "prompt", "script", "deliver", "skill", "last_status", "last_error", "schedule")
    write_jobs(home, job(KEY) | dict.fromkeys(fields, KEY) | {"skills": [KEY]}, job(KEY))
    assert KEY in crons.listing(api.revealing(), with_prompts=True).jobs[0].prompt
    for actor in (api, acting(api, "agent").revealing()):
        assert KEY not in repr(crons.listing(actor, with_prompts=True))


def test_only_a_person_lets_a_payload_reach_a_granted_node(hermes, api, workspace):
    nodes = {"body": "input.text", "write": ("tool:write_file", {"path": "payload.txt"})}
    flow = workspace.library.add(build(nodes, "body.text write.content"))
    grant_all(workspace, flow)
    with pytest.raises(schedules.RouteNeedsConsent) as asked:
        schedules.add_route(api, flow.id, "hook", agreed=schedules.route_consent(api, flow.id, "other", "body").key)
    key = asked.value.consent.key
    for kind in ("agent", "nobody"):
        with pytest.raises(Refused):
            schedules.add_route(acting(api, kind), flow.id, "hook", agreed=key)
    assert schedules.listing(api) == []
    made = schedules.add_route(api, flow.id, "hook", agreed=key)
    assert made.secret in (workspace.home.path / "webhook_subscriptions.json").read_text()

    workspace.grants.revoke(flow.id, "body")
    with pytest.raises(Refused):
        schedules.allow_route(acting(api, "agent"), "hook", key)
    with pytest.raises(Conflict):
        schedules.allow_route(api, "hook", "another")
    assert schedules.of_flow(api, flow.id).routes[0].ungranted.key == key
    schedules.allow_route(api, "hook", key)
    assert schedules.of_flow(api, flow.id).routes[0].ungranted is None


def test_a_schedule_that_changed_meanwhile_is_not_replaced(api, home):
    write_jobs(home, job())
    with pytest.raises(crons.ScheduleChanged) as changed:
        crons.reschedule(api, "job1", "every 2h", expected="every 5m")
    assert (changed.value.text, changed.value.words) == ("0 9 * * *", "Every day at 09:00")


def test_health_follows_the_files_and_is_worked_out_once_for_all(api, home, monkeypatch):
    events, checks, check_jobs = SimpleQueue(), [], checkup.check_jobs
    monkeypatch.setattr(checkup, "check_jobs", lambda *given, **more: checks.append(1) or check_jobs(*given, **more))
    api.subscribe(CronHealth, events.put)
    assert events.get(timeout=30) == CronHealth()
    write_jobs(home, job(script="a.py"), job("bad", last_status="error", last_error=f"401 for {KEY}"))
    # The second comes when the job's own folders are watched too.
    health, _ = (heard(events, lambda event: event.jobs) for _ in range(2))
    assert [each.trouble.kind for each in health.in_trouble] == ["missing_script", "last_error"]
    assert KEY not in repr(health)

    checks.clear()
    assert (cron_health.current(api), len(crons.listing(api).jobs), crons.show(api, "bad").job.id) == (health, 2, "bad")
    assert not checks
    put(home / "scripts" / "a.py", "print(1)\n")
    heard(events, lambda event: len(event.in_trouble) == 1)
    write_jobs(home, job())
    assert len(crons.listing(api).jobs) == 1
    put(home / "cron" / "jobs.json", "{")
    assert "not valid JSON" in heard(events, lambda event: event.problem).problem


def test_with_nobody_watching_each_call_reads_the_files(api, home):
    write_jobs(home, job(script="a.py"))
    assert crons.show(api, "job1").job.trouble.kind == "missing_script"
    put(home / "scripts" / "a.py", "print(1)\n")
    assert crons.show(api, "job1").job.trouble is None


def test_looking_read_only_writes_nothing(api, home):
    write_skill(home, "notes")
    write_jobs(home, job(skills=["notes"]))
    write_routes(home, pr={"secret": "made-up-secret", "skills": ["notes"]})
    before, reader, events = files_of(home), acting(api, "person", read_only=True), SimpleQueue()
    reader.subscribe(CronHealth, events.put)
    events.get(timeout=30)
    assert crons.show(reader, "job1").skills[0].skill_id == "notes"
    assert webhooks.listing(reader, cache_skills=True).routes[0].skills[0].skill_id == "notes"
    assert crons.past_schedules(reader, "job1") == []
    assert files_of(home) == before


def test_half_a_surrogate_pair_in_a_jobs_settings_crosses_the_api(api, home):
    put(home / "cron" / "jobs.json", json.dumps({"jobs": [job(model="m\ud800", last_dispatch={"by": "\ud800"})]}))
    view = crons.show(api, "job1")
    assert (view.settings.stored["model"], view.last_dispatch) == ("m?", {"by": "?"})
