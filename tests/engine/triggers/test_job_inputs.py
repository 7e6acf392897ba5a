"""A schedule that gives its flow inputs."""

import pytest
from msgspec.structs import replace

from engine.api import Actor, schedules
from engine.errors import InvalidInput, Refused
from engine.flow.operations import apply_ops
from engine.home.crons.jobs import read_jobs
from engine.triggers.job_inputs import link_with_inputs
from engine.triggers.schedules import run_job, scheduled
from engine.triggers.scripts import Link, link_of, write_script
from tests.support.agent import grant_all, hermes_cli
from tests.support.flows import build
from tests.support.serialised import api_of


def titled(flow, **titles):
    return replace(flow, nodes={key: replace(node, title=titles.get(key, "")) for key, node in flow.nodes.items()})


def greeting(workspace):
    last = ("text.template", {"template": "{{who}} × {{times}}"})
    nodes = {"who": ("input.text", {"value": "Ada"}), "times": ("input.number", {"value": 1}), "it": last}
    flow = build(nodes, "who.text it.who", "times.number it.times", name="Greeting")
    return workspace.library.add(titled(flow, who="Name", times="Times"))


def test_hermes_runs_it_with_its_inputs_until_one_is_renamed(hermes, workspace, clew, api):
    flow, name = greeting(workspace), "Zoë {{ x }} 'the' \"first\"\nof two"
    job_id = clew("flow", "schedule", "Greeting", "every 1h", "--input", f"name={name}", "--json").json["job_id"]
    assert clew("flow", "schedules", "--json").json[0]["inputs"] == {"name": name}
    hermes_cli("cron", "run", job_id)
    assert workspace.runs.view(workspace.runs.recent()[0].id).results() == {"Template": f"{name} × 1"}
    renamed = apply_ops(flow, [{"op": "update_node", "node": "who", "title": "Person"}], workspace.catalog).flow
    workspace.library.save(renamed, flow)
    assert "gives an input that Greeting does not have" in schedules.of_flow(api, flow.id).problems[0]
    hermes_cli("cron", "run", job_id)
    (job,) = read_jobs(workspace.home).jobs
    assert job.last_status == "error" and "inputs are: Person, Times" in job.last_error


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"City": "Oslo"}, "inputs are: Name, Times"),
        ({"Times": "many"}, "not a number"),
        ({"Name": "x" * 5000}, "at most"),
    ],
)
def test_bad_inputs_are_refused_before_anything_is_made(workspace, api, inputs, cause):
    with pytest.raises((InvalidInput, Refused), match=cause):
        schedules.add_job(api, greeting(workspace).id, "every 1h", inputs=inputs)
    assert not (workspace.home.path / "scripts").exists()


def test_a_secret_is_never_written_into_a_script(workspace, api):
    flow = workspace.library.add(titled(build({"key": "input.text"}), key="Password"))
    with pytest.raises(Refused, match="no place for a secret"):
        schedules.add_job(api, flow.id, "every 1h", inputs={"Password": "hunter2"})


def test_only_the_users_inputs_may_reach_a_granted_node(workspace, api, tmp_path):
    target, flow = tmp_path / "out.txt", greeting(workspace)
    write = {"op": "add_node", "type": "file.write", "ref": "write", "params": {"path": str(target)}}
    wire = {"op": "connect", "from": "it.text", "to": "write.value"}
    flow = workspace.library.save(apply_ops(flow, [write, wire], workspace.catalog).flow, flow)
    grant_all(workspace, flow)
    with pytest.raises(Refused, match="Only the user can schedule it with inputs"):
        schedules.add_job(api_of(workspace, Actor("agent")), flow.id, "every 1h", inputs={"Name": "Eve"})
    link = link_with_inputs(workspace, flow, Link(flow.id), {"Name": "Bo"}, by_agent=False)
    with pytest.raises(Refused, match="would reach Write file"):
        run_job(workspace, replace(link, inputs={"Name": "Eve"}))
    assert not target.exists()
    assert run_job(workspace, link_of(workspace.home, write_script(workspace.home, "job", link)))[0]
    assert target.read_text().strip() == "Bo × 1"


def test_a_schedule_with_no_inputs_has_the_link_of_the_first_release(workspace):
    script = workspace.home.path / "scripts" / write_script(workspace.home, "job", Link(greeting(workspace).id))
    assert "'version': 1" in script.read_text() and "'inputs'" not in script.read_text()


def test_a_schedules_inputs_are_changed_by_the_user_alone_and_its_job_stays(hermes, workspace, clew, api):
    job_id = schedules.add_job(api, greeting(workspace).id, "every 1h", inputs={"Name": "Bo"}).id
    jobs = (workspace.home.path / "cron" / "jobs.json").read_bytes()

    def result():
        ((_, link),) = scheduled(workspace.home)
        assert run_job(workspace, link)[0]
        return workspace.runs.view(workspace.runs.recent()[0].id).results()["Template"], link.version

    assert clew("flow", "inputs", job_id, "--input", "Times=3").status == 0
    with pytest.raises(InvalidInput, match="inputs are: Name, Times"):
        schedules.set_inputs(api, job_id, {"City": "Oslo"})
    with pytest.raises(Refused):
        schedules.set_inputs(api_of(workspace, Actor("agent")), job_id, {"Name": "Eve"})
    assert result() == ("Ada × 3", 3)
    assert clew("flow", "inputs", job_id, "--none").status == 0
    assert result() == ("Ada × 1", 1)
    assert (workspace.home.path / "cron" / "jobs.json").read_bytes() == jobs
