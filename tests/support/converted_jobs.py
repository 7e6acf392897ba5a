"""Converted jobs in a home of real Hermes, and what their ticks deliver."""

import json

from msgspec.structs import replace

from engine.conversion.adopting import adopt
from engine.conversion.checks import with_checks
from engine.home.crons.conversion import SCRIPT_INPUT, RunCost
from engine.home.crons.converted_runs import conversion_report
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from tests.support.agent import hermes_cli
from tests.support.crons import job
from tests.support.flows import build
from tests.support.triggers import make_jobs_due

AGENT_RUN = RunCost(3, 9000, 0.03)


def hourly(job_id, **fields):
    schedule = {"kind": "interval", "minutes": 60, "display": "every 60m"}
    return job(job_id, schedule=schedule, deliver="signal") | fields


def saved_flow(workspace, nodes, *wires, seen=None, prompt=""):
    """Checked, saved and granted. The node `script` takes the script's output."""
    flow = build(nodes, *wires)
    titled = {key: replace(node, title=SCRIPT_INPUT if key == "script" else key) for key, node in flow.nodes.items()}
    flow = workspace.library.add(with_checks(replace(flow, nodes=titled), workspace.catalog, seen or {}, prompt))
    for key, vertex in workspace.catalog.graph(flow).vertices.items():
        for consent, _ in workspace.consents(flow.id, vertex):
            workspace.grants.give(flow.id, key, consent.kind, consent.scope)
    return flow


def job_of(workspace, job_id):
    return read_jobs(workspace.home).find(job_id)


def convert(workspace, job_id, flow):
    adopt(workspace, CronEditor(workspace.home, workspace.bridge), job_of(workspace, job_id), flow, AGENT_RUN)


def report_of(workspace, job_id):
    return conversion_report(workspace.home, job_of(workspace, job_id))


def tick(home, providers, *job_ids):
    """Gives the messages that were delivered, and the requests that the jobs' agents made."""
    providers.requests.clear()
    make_jobs_due(home, *job_ids)
    ticked = hermes_cli("cron", "tick", cwd=home)
    assert ticked.returncode == 0, ticked.stderr
    sent = [body["params"]["message"] for body in providers.bodies("/api/v1/rpc") if body["method"] == "send"]
    return sent, [body for body in providers.bodies() if "scheduled cron job" in json.dumps(body) and body.get("tools")]


def prompt_in(request):
    return next(message["content"] for message in request["messages"] if message["role"] == "user")
