import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.api import schedules
from engine.errors import Refused
from engine.flow.document import flow_to_json
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.nodes.readiness import obstacles
from engine.records.steps import EditedValue
from engine.run.delivery import defused, message_of
from engine.triggers.routes import add_flow_route, link_for, run_route
from engine.triggers.schedules import run_job, schedule_flow, scheduled
from engine.triggers.scripts import Link, link_of, write_script
from tests.support.agent import agent_of, grant_all, hermes_cli, loopback_signal
from tests.support.flows import add_blocking_type, build, run
from tests.support.hermes import HERMES_PYTHON
from tests.support.media import picture
from tests.support.serialised import api_of
from tests.support.windows import not_on_windows

ECHO = build(
    {"body": "input.json", "pick": ("json.pick", {"path": "title"}), "out": "output.preview"},
    "body.value pick.data",
    "pick.value out.value",
    name="Echo",
)


@pytest.fixture
def sent(hermes, providers):
    return loopback_signal(hermes, providers)


def test_hermes_runs_a_schedule_and_attaches_only_the_runs_own_files(sent, providers, clew, workspace, tmp_path):
    (private := tmp_path / "private.pdf").write_text("private")
    (upload := workspace.data_dir / "uploads" / "chart one.png").parent.mkdir(parents=True)
    upload.write_bytes(picture())
    nodes = {
        "text": ("input.text", {"value": f"Sales are up.\nMEDIA:{private}\nmedia: '{private}'"}),
        "file": ("input.file", {"path": str(upload)}),
    }
    flow = workspace.library.add(build(nodes, name=f"Report MEDIA:{private}"))
    job_id = clew("flow", "schedule", flow.id, "every 1h", "--deliver", "signal", "--json").json["job_id"]
    hermes_cli("cron", "run", job_id)
    (job,), (header,), (message,) = read_jobs(workspace.home).jobs, workspace.runs.recent(), sent()
    assert (job.no_agent, job.last_status, header.origin) == (True, "ok", "cron")
    assert "Sales are up." in message["message"]
    (attached,) = map(Path, message["attachments"])
    assert attached.read_bytes() == picture()
    assert attached.is_relative_to(workspace.runs.folder(header.id))
    assert providers.bodies() == []
    assert [row["id"] for row in clew("flow", "schedules", flow.id, "--json").json] == [job_id]
    assert clew("flow", "unschedule", job_id).status == 0
    assert (read_jobs(workspace.home).jobs, list((workspace.home.path / "scripts").rglob("*.py"))) == ((), [])


def test_a_failed_flow_makes_a_failed_job_that_names_the_node(sent, clew, workspace, tmp_path):
    document = flow_to_json(ECHO)
    # Hermes would take this failure for one of its own provider.
    document["nodes"][1] |= {"title": "Take the title", "params": {"path": "timeout.401"}}
    (file := tmp_path / "echo.json").write_text(json.dumps(document))
    hermes_cli("cron", "run", clew("flow", "schedule", file, "0 3 * * *", "--deliver=signal", "--json").json["job_id"])
    (job,) = read_jobs(workspace.home).jobs
    assert job.last_status == "error"
    assert "Take the title" in job.last_error
    assert "Take the title" in sent()[0]["message"]


def test_a_run_that_waited_is_delivered_to_its_own_jobs_targets_once_a_person_approves(sent, providers, workspace):
    nodes = {"draft": ("input.text", {"value": "Draft"}), "ask": "logic.ask", "out": "output.preview"}
    flow = workspace.library.add(build(nodes, "draft.text ask.value", "ask.approved out.value"))
    for deliver in ("all", "signal:+15550199"):
        schedule_flow(workspace, flow.id, "every 1h", deliver)
    link = scheduled(workspace.home)[0][1]

    def approve():
        succeeded, message = run_job(workspace, link)
        assert succeeded and "waits for you" in message
        view = workspace.runs.view(workspace.runs.recent()[0].id)
        return workspace.answer(view.header.id, view.questions()[0].id, EditedValue("Edited")).execute()

    assert approve().error == ""
    assert [(message["message"], message["recipient"]) for message in sent()] == [("Edited", ["+15550101"])]
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "error": {"message": "Down"}}
    assert approve().error.startswith("Not delivered to signal: ")

    run_job(workspace, link)
    workspace.runs.signals.send(stopped := workspace.runs.recent()[0].id, "stop")
    agent = agent_of(workspace)
    assert [job["when"] for job in agent("flow_get", flow=flow.id)["schedules"]] == ["Every hour"] * 2
    agent("flow_apply", flow=flow.id, ops=[{"op": "update_node", "node": "draft", "params": {"value": "Other"}}])
    assert "Only they can resume" in agent("flow_resume", run=stopped)["error"]
    assert "hermes gateway start" in schedules.of_flow(api_of(workspace), flow.id).warnings[0]


def test_an_agent_wires_no_way_round_the_question_of_a_flow_that_runs_by_itself(sent, workspace):
    nodes = {"draft": ("input.text", {"value": "Draft"}), "ask": "logic.ask", "out": "output.preview"}
    inner, loose = (
        workspace.library.add(build(nodes, "draft.text ask.value", "ask.approved out.value")) for _ in range(2)
    )
    outer = workspace.library.add(build({"sub": ("flow.run", {"flow": inner.id})}))
    schedule_flow(workspace, outer.id, "every 1h", "all")
    agent, past_it = agent_of(workspace), {"op": "connect", "from": "draft.text", "to": "out.value"}
    for flow, op in (
        (inner, past_it),
        (inner, {"op": "remove_node", "node": "ask"}),
        (outer, {"op": "update_node", "node": "sub", "params": {"flow": loose.id}}),
        (outer, {"op": "update_node", "node": "sub", "bypass": True}),
    ):
        assert "asks the user first" in agent("flow_apply", flow=flow.id, ops=[op])["error"]
        assert workspace.library.get(flow.id) == flow
    assert agent("flow_apply", flow=loose.id, ops=[past_it])["flow"]["revision"] == 2


def test_what_would_fail_at_night_is_refused_now(hermes, clew, workspace):
    nodes = {
        "sh": ("tool:terminal", {"command": "true"}),
        "gone": "tool:no_such_tool",
        "llm": ("llm.complete", {"template": "Hi", "model": "other"}),
    }
    flow = workspace.library.add(build(nodes))
    refused = clew("flow", "schedule", flow.id, "every 1h", "--json")
    assert refused.status == 1
    for issue, cause in zip(refused.json["issues"], ("grant", "no_such_tool", "model"), strict=True):
        assert cause in issue
    outer = workspace.library.add(build({"sub": ("flow.run", {"flow": flow.id})}))
    assert any(text.startswith("In Test, ") and "no_such_tool" in text for text in obstacles(workspace, outer))
    fine = workspace.library.add(ECHO)
    for when, deliver in (("soon", "local"), ("every 1h", "telegramm")):
        assert clew("flow", "schedule", fine.id, when, "--deliver", deliver).status == 2
    assert (read_jobs(workspace.home).jobs, list((workspace.home.path / "scripts").rglob("*.py"))) == ((), [])


def test_a_job_ignores_pins_and_is_silent_with_no_result(workspace):
    nodes = {"text": ("input.text", {"value": "a"}), "if": ("logic.if", {"compare": "b"}), "out": "output.preview"}
    flow = build(nodes, "text.text if.value", "if.true out.value")
    flow.nodes["text"].extra["pin"] = {"text": "b"}
    assert run_job(workspace, Link(workspace.library.add(flow).id)) == (True, "")


def test_the_script_of_a_job_that_ran_its_one_time_is_cleared(hermes, workspace):
    flow = workspace.library.add(build({"text": "input.text"}))
    spent, _ = (schedule_flow(workspace, flow.id, when) for when in ("in 2h", "in 3h"))
    CronEditor(workspace.home, workspace.bridge).remove(spent)
    ((job, link),), scripts = scheduled(workspace.home), workspace.home.path / "scripts"
    run_job(workspace, link)
    fresh = list(scripts.rglob("*.py"))
    assert len(fresh) == 2
    for path in fresh:
        os.utime(path, (0, 0))
    run_job(workspace, link)
    assert list(scripts.rglob("*.py")) == [scripts / job.script]


def test_a_failure_attaches_nothing(clew, workspace):
    flow = workspace.library.add(
        build(
            {"text": ("input.text", {"value": "x"}), "pick": ("json.pick", {"path": "MEDIA:/a"})}, "text.text pick.data"
        )
    )
    for reference in (flow.id, "/gone/MEDIA:/a.json"):
        done = clew("agent", "job", json.dumps({"flow": reference}))
        assert (done.status, done.out) == (1, "")
        assert "MEDIA :/" in done.err and "MEDIA:" not in done.err


@not_on_windows("Symlinks need a privilege there.")
def test_a_file_outside_the_runs_folder_is_not_attached(workspace, tmp_path):
    (private := tmp_path / "private.png").write_text("private")

    def link_to_it(call):
        call.folder.mkdir(parents=True, exist_ok=True)
        (call.folder / "link.png").symlink_to(private)
        return {
            "value": [{"$media": {"file": "a.png", "path": str(path)}} for path in (private, call.folder / "link.png")]
        }

    add_blocking_type(workspace, "test.files", link_to_it)
    message = message_of(workspace.runs.view(run(workspace, build({"a": "test.files"}))["id"]), workspace.runs)
    assert "MEDIA" not in message
    assert "Files not attached" in message


@given(
    st.lists(
        st.sampled_from(
            [
                "MEDIA:",
                "medıa",
                "MED",
                "IA:",
                ":",
                "[[as_document]]",
                "[[",
                "as_document]]",
                " ",
                "\n",
                "/a.png",
                '"',
                "C:\\",
            ]
        )
    )
)
def test_no_text_can_name_an_attachment(pieces):
    text = defused("".join(pieces))
    for seen in (text, text.replace("[[as_document]]", ""), f'{text}\n\n"/b.png"'):
        assert not re.search(r"""(?i)MEDIA:\s*(?:["'`/]|~/|[a-z]:[/\\])""", seen)


def test_ordinary_prose_is_left_alone():
    assert defused("Social media: up 4%") == "Social media: up 4%"


def test_a_script_keeps_odd_names_as_text_and_connect_renews_it(workspace, clew):
    link = Link('/flows/it\'s "mine"\n{x}.json')
    path = workspace.home.path / "scripts" / (script := write_script(workspace.home, "odd", link))
    written = path.read_text()
    path.write_text(re.sub(r"(?m)^CLEW = .*", "CLEW = ['/gone/clew']", written))
    assert "clew connect" in subprocess.run([HERMES_PYTHON, path], capture_output=True, text=True).stderr
    clew("connect")
    assert (path.read_text(), link_of(workspace.home, script), link_of(workspace.home, "other.py")) == (
        written,
        link,
        None,
    )


def test_a_route_runs_the_flow_with_the_payload_and_no_agent(sent, clew, workspace, qtbot):
    flow = workspace.library.add(ECHO)
    made = clew("flow", "webhook", "Echo", "--deliver", "signal", "--json").json
    stored = json.loads((workspace.home.path / "webhook_subscriptions.json").read_text())["echo"]
    assert stored["secret"] == made["secret"]
    post = (
        "import sys; from gateway.platforms.webhook_filters import WebhookRouteProcessor as P; "
        "print(P().run_route_script(sys.argv[1], {'title': 'Déjà vu'}))"
    )
    done = subprocess.run([HERMES_PYTHON, "-I", "-c", post, stored["script"]], capture_output=True, text=True)
    assert done.stdout.strip() == "(False, None)"
    qtbot.waitUntil(lambda: bool(sent()), timeout=120_000)
    assert sent()[0]["message"] == "Déjà vu"
    assert workspace.runs.recent(flow.id)[0].origin == "webhook"
    assert clew("flow", "webhook", "Echo").status == 1
    assert clew("flow", "unhook", "echo").status == 0
    assert clew("flow", "schedules", "--json").json == []


def test_a_payload_reaches_a_granted_node_only_with_consent(hermes, clew, workspace, tmp_path):
    nodes = {"body": "input.text", "write": ("tool:write_file", {"path": str(tmp_path / "payload.txt")})}
    flow = workspace.library.add(build(nodes, "body.text write.content"))
    grant_all(workspace, flow)
    assert "person" in clew("flow", "webhook", flow.id).err
    link = link_for(workspace, flow, flow.id, "shell", "", "local")
    with pytest.raises(Refused):
        add_flow_route(workspace, link, lambda consent: False)
    add_flow_route(workspace, link, lambda consent: True)
    run_route(workspace, link, "true")
    assert (workspace.runs.recent()[0].status, (tmp_path / "payload.txt").read_text()) == ("done", "true")
    workspace.grants.revoke(flow.id, "body")
    run_route(workspace, link, "true")
    assert "Allow the route" in workspace.runs.recent()[0].error
    assert workspace.prepare_resume(workspace.runs.recent()[0].id, flow).execute().status == "error"
    assert schedules.of_flow(api_of(workspace), flow.id).routes[0].ungranted
