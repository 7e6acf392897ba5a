"""Runs of a job written out in memory, and a flow learned from them that can be tried on another."""

import json
from datetime import datetime
from itertools import count
from zoneinfo import ZoneInfo

from engine.bridge.cancellation import Cancellation
from engine.conversion.replay import replaying
from engine.home.crons.jobs import read_jobs
from engine.learning.agent_runs import AgentRun, JobRuns, JobScript
from engine.learning.learn import learn
from engine.learning.transcript import ChatCall

ZONE = ZoneInfo("Asia/Tokyo")
START = datetime(2026, 3, 17, 6, 30, tzinfo=ZONE).timestamp()
SILENT, MODEL, AGENT = "[SILENT]", "the model", "the agent"
_ids = count()


def shell(command, output="", status=0):
    told = {"output": output if isinstance(output, str) else json.dumps(output), "exit_code": status, "error": None}
    return ChatCall("terminal", {"command": command}, outcome="failed" if status else "done", told=told)


def read(path, text):
    content = "\n".join(f"{number}|{line}" for number, line in enumerate(text.split("\n"), 1))
    return tool("read_file", {"content": content}, path=path)


def write(path, content):
    return tool("write_file", {"bytes_written": len(content)}, path=path, content=content)


def tool(tool_name, told, **arguments):
    return ChatCall(tool_name, arguments, outcome="done", told=told)


def run(*steps, day=0, script=""):
    """The calls, and last the answer. Unless a day is given, all runs are made within minutes."""
    *calls, answer = steps
    for number, call in enumerate(calls):
        call.message = number
    number = next(_ids)
    return AgentRun(f"run{number}", START + day * 86400 + number % 20, calls, answer, answer == SILENT, script, "/srv")


def history_of(home, prompt, runs):
    has_script = any(each.script_output for each in runs)
    job = {"id": "abc123", "name": "Job", "prompt": prompt, "script": "collect.sh" if has_script else None}
    (home.path / "cron").mkdir(exist_ok=True)
    (home.path / "cron" / "jobs.json").write_text(json.dumps({"jobs": [job]}), encoding="utf-8")
    home.config_file.write_text(f"timezone: {ZONE.key}\n", encoding="utf-8")
    script = JobScript("bash /h/scripts/collect.sh", "/srv") if has_script else None
    return JobRuns(read_jobs(home).jobs[0], list(runs), ZONE, script=script, home_folder="/h")


class LearnedJob:
    def __init__(self, workspace, prompt, runs):
        self._workspace, runs = workspace, list(runs)
        self.learned = learn(history_of(workspace.home, prompt, runs), workspace.catalog)
        self.flow = self.learned.flow
        self.types = [node.type for node in self.flow.nodes.values()]
        assert not [issue for issue in workspace.catalog.graph(self.flow).issues if issue.level == "error"]

    def says(self, past):
        """The flow's message, given this run's results. It must make the run's effects, and no other."""
        with replaying(self._workspace, self.flow, Cancellation()) as replay:
            self.replay = done = replay(past)
        self.made = [made.call.args for made in done.calls.made]
        assert all(made.recorded is not None or "mkdir" in str(made.call.args) for made in done.calls.made), self.made
        if done.view.header.status != "done":
            return AGENT
        return MODEL if done.prompts else done.message or SILENT

    def __repr__(self):
        return "\n".join(f"{node.title}: {node.params}" for node in self.flow.nodes.values())
