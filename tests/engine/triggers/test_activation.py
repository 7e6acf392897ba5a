"""Activating flows with real Hermes, and a real gateway that fires them."""

import json
import time
from functools import partial

import pytest
from msgspec.structs import replace

from engine.api import Actor, activation, cron_health, flows, runs, schedules
from engine.errors import ClewError, InvalidInput, Refused
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.home.webhooks import read_routes
from engine.nodes.definition import Consent
from engine.triggers.polls import fire
from engine.triggers.schedules import scheduled
from engine.triggers.scripts import own_scripts
from engine.workspace import Workspace
from tests.support.agent import agent_of, grant_all, hermes_cli, loopback_signal
from tests.support.crons import put
from tests.support.flows import add_blocking_type, build, run
from tests.support.gateway import eventually, post, running_gateway, signal_variables, webhook_settings
from tests.support.hermes import HERMES_IS_0_19, make_hermes_home
from tests.support.serialised import api_of
from tests.support.triggers import Feed, echo_flow, make_jobs_due


def jobs_of(workspace):
    return sorted((job.schedule.text, ",".join(job.deliver)) for job in read_jobs(workspace.home).jobs)


def is_clean(workspace):
    home = workspace.home
    return not (read_jobs(home).jobs or read_routes(home).routes or own_scripts(home))


def edit(api, flow, node, **params):
    flows.apply(api, flow.id, [{"op": "update_node", "node": node, "params": params}])


def test_jobs_and_routes_follow_a_flow_from_its_activation_to_its_deletion(hermes, workspace, api, providers, home):
    loopback_signal(hermes, providers)
    nodes = {
        "clock": ("trigger.schedule", {"schedule": "weekdays 07:30, 18:00"}),
        "hook": "trigger.webhook",
        "files": ("trigger.folder", {"folder": "inbox", "value": "test.txt"}),
    }
    flow = workspace.library.add(build(nodes, name="Three ways"))
    plain = schedules.add_job(api, flow.id, "every 5h")
    made = activation.activate(api, flow.id, "signal")
    assert (len(made.jobs), made.routes, len(made.new_routes)) == (3, ["three-ways"], 1)
    assert all(job.no_agent for job in read_jobs(workspace.home).jobs)
    files = [home / "cron" / "jobs.json", home / "webhook_subscriptions.json", *own_scripts(workspace.home)]
    before = [path.read_bytes() for path in files]
    for deliver in (None, "signal"):
        assert activation.activate(api, flow.id, deliver) == replace(made, new_routes=[])
    assert [path.read_bytes() for path in files] == before
    assert [job.id for job in schedules.of_flow(api, flow.id).jobs] == [plain.id]

    edit(api, flow, "clock", schedule="täglich 6:00")
    expected = [("0 6 * * *", "signal"), ("every 1m", "signal"), ("every 300m", "local")]
    assert jobs_of(workspace) == expected
    edit(api, flow, "clock", schedule="whenever")
    assert jobs_of(workspace) == expected and "is no schedule" in activation.status(api, flow.id).problems[0]

    # An edit of the file itself is found by the next poll.
    stored = json.loads(workspace.library.path(flow.id).read_text())
    stored["nodes"] = [node for node in stored["nodes"] if node["id"] != "clock"]
    put(workspace.library.path(flow.id), json.dumps(stored))
    assert fire(workspace, next(link for _, link in scheduled(workspace.home) if link.node == "files")) == (True, "")
    assert jobs_of(workspace) == expected[1:] and not activation.status(api, flow.id).problems
    assert files[1].read_bytes() == before[1]

    (renewed,) = activation.renew_secrets(api, flow.id)
    assert renewed.secret in files[1].read_text() and made.new_routes[0].secret not in files[1].read_text()
    assert activation.deactivate(api, flow.id).routes == ["three-ways"] and jobs_of(workspace) == expected[2:]
    assert activation.deactivate(api, flow.id).jobs == [] and not activation.status(api, flow.id).active
    schedules.remove_job(api, plain.id)
    activation.activate(api, flow.id)
    flows.delete(api, flow.id)
    assert is_clean(workspace)


def test_a_refused_or_failed_activation_leaves_nothing(hermes, workspace, api, home):
    def refusal(flow, deliver=None):
        flow = workspace.library.add(flow)
        with pytest.raises(ClewError) as caught:
            activation.activate(api, flow.id, deliver)
        assert is_clean(workspace) and not activation.status(api, flow.id).active
        return str(caught.value)

    assert "has no trigger" in refusal(build({"in": "input.text"}))
    assert "needs your grant" in refusal(echo_flow("folder", "name", folder=str(home.parent)))
    assert "no cron job 'none'" in refusal(echo_flow("job", "text", job="none"))
    assert "address of a feed" in refusal(echo_flow("rss", "title"))
    assert "no delivery target" in refusal(echo_flow("schedule", "time"), "nowhere")
    # The job is made before the route fails.
    (home / ".webhook_subscriptions.lock").mkdir()
    with pytest.raises(ClewError, match=r"Is a directory|Permission denied"):
        activation.activate(api, workspace.library.add(build({"a": "trigger.schedule", "b": "trigger.webhook"})).id)
    assert is_clean(workspace)


def test_only_a_person_activates_what_lets_outside_data_reach_a_granted_node(workspace, api):
    add_blocking_type(workspace, "test.act", lambda call: call.inputs, consents=lambda vertex: [Consent("act", 1, "?")])
    flow = workspace.library.add(build({"t": "trigger.webhook", "act": "test.act"}, "t.text act.value"))
    grant_all(workspace, flow)
    consent = activation.form(api, flow.id).consent
    assert consent.question == "Let whoever can call this flow's route decide what reaches test.act?"
    assert "only a person" in agent_of(workspace)("flow_activate", flow=flow.id)["error"]
    for asker, key in ((api_of(workspace, Actor("nobody")), consent.key), (api, "another")):
        with pytest.raises(Refused, match="only a person"):
            activation.activate(asker, flow.id, None, key)
    assert is_clean(workspace)
    assert activation.activate(api, flow.id, None, consent.key).routes == ["test"]
    rewired = replace(flow, nodes=flow.nodes | {"more": replace(flow.nodes["act"], id="more")})
    wire = replace(flow.edges[0], id="e9", target="more")
    flows.save(api, replace(rewired, edges=(*flow.edges, wire)), flow)
    assert activation.status(api, flow.id).triggers[0].state == "blocked"


def test_reading_the_file_that_arrived_needs_no_further_consent(workspace, api, tmp_path):
    nodes = {"t": ("trigger.folder", {"folder": str(tmp_path)}), "read": ("file.read", {"path": "{{ path }}"})}
    grant_all(workspace, flow := workspace.library.add(build(nodes, "t.path read.path")))
    form = activation.form(api, flow.id)
    assert (form.obstacles, form.consent) == ([], None)


def test_an_agent_activates_a_harmless_flow_and_is_given_no_secret(workspace, home):
    flow, agent = (
        workspace.library.add(echo_flow("webhook", "body", hook_id="0123456789abcdef01234567")),
        agent_of(workspace),
    )
    told = agent("flow_activate", flow="Echo")
    assert told["routes"] == ["0123456789abcdef01234567"] and agent("flow_triggers", flow="Echo")["active"]
    (route,) = json.loads((home / "webhook_subscriptions.json").read_text()).values()
    assert route["secret"] not in json.dumps(told)
    with pytest.raises(InvalidInput, match="reaches nobody"):
        activation.activate(api_of(workspace), flow.id, "origin")
    assert agent("flow_deactivate", flow="Echo")["routes"] == told["routes"] and is_clean(workspace)


def test_a_long_wait_is_resumed_by_a_job_that_hermes_is_late_for(hermes, workspace, api, home):
    nodes = {"in": ("input.text", {"value": "Later"}), "wait": ("logic.wait", {"seconds": 7200})}
    flow = workspace.library.add(build(nodes, "in.text wait.value"))
    run_id = runs.start(api, flow.id, runs.RunChoices(unattended=True)).id
    runs.wait(api, run_id, 120)
    assert "has never ticked" in workspace.runs.header(run_id).warning
    (first,) = read_jobs(workspace.home).jobs
    assert first.no_agent and 0 <= first.next_run_at - workspace.runs.header(run_id).wakes_at < 2
    assert not cron_health.current(api).in_trouble
    make_jobs_due(home, first.id, late_s=86400)
    assert hermes_cli("cron", "tick").returncode == 0
    # Its time has not really come, so it waits on, for a new job.
    header = eventually(lambda: (header := workspace.runs.header(run_id)).attempt == 2 and header)
    (second,) = eventually(lambda: [job for job in read_jobs(workspace.home).jobs if job.active and job.id != first.id])
    assert header.status == "waiting" and not schedules.listing(api) and not cron_health.current(api).in_trouble
    runs.stop(api, run_id)
    assert second.id not in [job.id for job in read_jobs(workspace.home).jobs]


class Profile:
    """One with an active flow for each trigger, all of which deliver to its own chat."""

    def __init__(self, home, chat, providers, clew):
        self.home, self.chat, self.providers = home, chat, providers
        own_listener = home.profile == "default" or HERMES_IS_0_19
        variables = signal_variables(providers, account=f"{chat}9", chat=chat)
        listener = {"platforms": webhook_settings()} if own_listener else {}
        make_hermes_home(home.path, providers.url, env=variables, **listener)
        self.clew = lambda *words: clew("--profile", home.profile, *words, "--json").json
        self.feed, self.inbox = Feed(providers, 1, path=f"/{home.profile}.xml"), home.root.parent / home.profile
        self.inbox.mkdir()
        put(home.path / "scripts" / "stock.py", "print('In stock\\n\\n## Response\\n\\n7')")
        with Workspace(home) as workspace, api_of(workspace) as api:
            self.stock = CronEditor(home, workspace.bridge).create(
                "every 1h", "Stock", script="stock.py", no_agent=True
            )
            source = workspace.library.add(build({"in": ("input.text", {"value": "From a flow"})}, name="Source"))
            echoes = [
                echo_flow("schedule", "time", "Clock"),
                echo_flow("rss", "title", "News", url=self.feed.url),
                echo_flow("folder", "name", "Inbox", folder=str(self.inbox)),
                echo_flow("job", "text", "After the job", job="Stock"),
                echo_flow("flow", "result", "After the flow", flow="Source"),
                echo_flow("webhook", "text", f"Hook {home.profile}"),
            ]
            self.jobs = {}
            for flow in map(workspace.library.add, echoes):
                grant_all(workspace, flow)
                made = activation.activate(api, flow.id, "signal")
                self.jobs |= dict.fromkeys(made.jobs, flow.name)
            (self.route,) = made.new_routes
            run(workspace, source)
        self.feed.numbers.append(2)
        put(self.inbox / "scan.txt", "text")

    def messages(self):
        sent = (body["params"] for body in self.providers.bodies("/api/v1/rpc") if body["method"] == "send")
        texts = [each["message"] for each in sent if each["recipient"] == [self.chat]]
        return [text for text in texts if "gateway" not in text.replace(str(self.home.root), "").lower()]

    def ran_since(self, moment, ids):
        return all((job.last_run_at or 0) > moment for job in read_jobs(self.home).jobs if job.id in ids)

    def job(self, name):
        return next(job_id for job_id, flow_name in self.jobs.items() if flow_name == name)


def test_a_gateway_fires_each_trigger_and_delivers_in_the_default_and_a_named_profile(hermes, home, providers, clew):
    default = Profile(Home(home), "+15550101", providers, clew)
    work = Profile(Home(home, "work"), "+15550202", providers, clew)
    for served in [[default], [work]] if HERMES_IS_0_19 else [[default, work]]:
        for turn in (1, 2):
            began, due = time.time(), {}
            for profile in served:
                first = [profile.stock, *map(profile.job, ("Clock", "News", "Inbox", "After the flow"))]
                due[profile] = first if turn == 1 else list(map(profile.job, ("News", "Inbox", "After the job")))
                profile.feed.is_down = turn == 2
                make_jobs_due(profile.home.path, *due[profile])
            # Its scheduler ticks as it starts, and then once a minute.
            with running_gateway(served[0].home.path, providers) as printed:
                for profile in served:
                    eventually(partial(profile.ran_since, began, due[profile]), printed)
                    if turn == 2:
                        assert post(profile.route.url, "wrong", {"title": "Forged"})[0] == 401
                        assert post(profile.route.url, profile.route.secret, {"title": "{{ hooked }}"})[0] == 200
                        eventually(lambda p=profile: any("hooked" in text for text in p.messages()), printed)
    for profile in (default, work):
        messages = profile.messages()
        for text in ("Clock", "Item 2", "scan.txt", "In stock", "From a flow", "{{ hooked }}", "404 Not Found"):
            assert sum(text in message for message in messages) == 1, (text, messages)
        assert len(messages) == 7
        healths = {job["name"]: job["health"] for job in profile.clew("cron", "list")}
        assert healths == dict.fromkeys(healths, "ok") | {"News": "error"}
        (news,) = profile.clew("flow", "triggers", "News")["triggers"]
        assert news["state"] == "error" and "404" in news["trouble"]
        by_hand = profile.clew("flow", "run", f"Hook {profile.home.profile}")
        assert by_hand["nodes"]["t"]["outputs"]["body"] == {"title": "{{ hooked }}"}
    again = default.clew("flow", "activate", "Clock")
    assert (again["jobs"], again["routes"]) == ([default.job("Clock")], [])
    assert default.clew("flow", "deactivate", "Clock") == {"jobs": again["jobs"], "routes": []}
