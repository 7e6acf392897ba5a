"""The judge, on what real Hermes saves."""

import json

from engine.api import crons
from tests.support.crons import job, put, write_jobs
from tests.support.serialised import api_of


def test_runs_that_hermes_calls_ok_are_suspect(hermes, workspace, home, providers, tmp_path):
    def answer(body):
        if "tools" not in body or body["messages"][-1]["role"] == "tool":
            return "All backed up."
        function = {"name": "read_file", "arguments": json.dumps({"path": str(tmp_path / "gone.txt")})}
        return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}

    hermes()
    providers.answer = answer
    put(home / "scripts" / "copy.py", "print('ERROR: the upload failed')")
    write_jobs(home, job("ab12", name="Backup"), job("cd34", name="Upload", script="copy.py", no_agent=True))
    with api_of(workspace) as api:
        assert crons.run_now(api, "ab12").evidence.startswith("Every tool call failed. The last was read_file")
        assert crons.run_now(api, "cd34").evidence == "Its script printed an error: “ERROR: the upload failed”"
        assert [(row.last_status, row.health) for row in crons.listing(api).jobs] == [("ok", "suspect")] * 2
        assert [run.status for run in crons.runs(api, "ab12").runs] == ["suspect"]
