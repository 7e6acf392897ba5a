"""One secret, through real Hermes and out of every front end that has no window."""

import json

from engine.records.json_record import run_record
from engine.storage.redact import MASK
from tests.support.agent import agent_of, grant_all, hermes_cli, loopback_signal
from tests.support.flows import build

PASSWORD = "correct/horse 9"
REPORT = "Top token: Ethereum. Flag bearer Ana leads."


def test_what_a_command_prints_from_env_leaves_by_no_way(hermes, providers, workspace, clew, home):
    sent = loopback_signal(hermes, providers)
    with (home / ".env").open("a") as env:
        env.write(f"MY_DB_PASSWORD='{PASSWORD}'\n")
    nodes = {"shell": ("tool:terminal", {"command": f'echo "{REPORT} $MY_DB_PASSWORD"'})}
    flow = workspace.library.add(build(nodes))
    grant_all(workspace, flow)
    assert clew("flow", "run", flow.id).out.strip() == f"{REPORT} {MASK}"
    run_id = workspace.runs.recent()[0].id
    assert PASSWORD in json.dumps(run_record(workspace.runs.view(run_id)))
    hermes_cli(
        "cron", "run", clew("flow", "schedule", flow.id, "daily 9am", "--deliver=signal", "--json").json["job_id"]
    )
    ways_out = (
        clew("flow", "status", run_id, "--json").out,
        json.dumps(agent_of(workspace)("flow_status", run=run_id)),
        sent()[0]["message"],
    )
    assert [(MASK in text, "horse" in text) for text in ways_out] == [(True, False)] * 3
    assert REPORT in ways_out[0] and REPORT in ways_out[2]


def test_a_key_that_a_provider_echoes_is_masked_in_the_error(hermes, providers, workspace, clew):
    model = {"provider": "custom", "default": "mock-1", "base_url": f"{providers.url}/v1", "context_length": 128000}
    hermes(model=model | {"api_key": "plain-looking-key"})
    providers.answer = lambda body: (401, {"error": {"message": "We do not know plain-looking-key"}})
    flow = workspace.library.add(build({"ask": ("llm.complete", {"template": "Hi"})}))
    for result in (clew("flow", "run", flow.id), clew("flow", "run", flow.id, "--json")):
        assert f"We do not know {MASK}" in result.out + result.err and "plain-looking" not in result.out + result.err
