"""A scripted model that reads its tool results, and varies from run to run as real ones do."""

import json
import random
import re

from tests.support.chat_model import as_offered
from tests.support.job_histories.definitions import SILENT, states

_STRAY_CALLS = (
    ("terminal", {"command": "pwd"}),
    ("terminal", {"command": "ls ~"}),
    ("terminal", {"command": "date"}),
    ("terminal", {"command": "whoami && uname -s"}),
    ("skills_list", {}),
    ("search_files", {"pattern": "*.md", "target": "files", "path": "~/notes"}),
)


class _NextCall(Exception):
    """The script has reached a call whose result the conversation does not hold yet."""


class ToolFailed(Exception):
    pass


class ScriptedModel:
    """A job's `agent` is played again from its start for each request, on the results so far."""

    def __init__(self, job, day, messages):
        self.now, self.url, self.iso = day.now, day.url, day.iso
        self.chance = random.Random(f"model {job.name} {day.number}")
        self.prompt = next(_text(message) for message in messages if message["role"] == "user")
        self._results = [_text(message) for message in messages if message["role"] == "tool"]

    @property
    def script_output(self):
        return re.search(r"## Script Output\n.*?```\n(.*?)\n```", self.prompt, re.DOTALL)[1]

    def pick(self, usual, *others):
        """Mostly the usual one."""
        return self.chance.choice(others) if others and self.chance.random() < 0.3 else usual

    def any_of(self, *choices):
        return self.chance.choice(choices)

    def call(self, tool, **arguments):
        if not self._results:
            raise _NextCall(tool, arguments)
        result = self._results.pop(0)
        # Hermes wraps some results, and adds hints to others.
        return json.JSONDecoder().raw_decode(result, result.index("{"))[0]

    def look_around(self):
        if self.chance.random() < 0.2:
            tool, arguments = self.chance.choice(_STRAY_CALLS)
            self.call(tool, **arguments)

    def run(self, *spellings, wrong=None):
        """A command's output. `wrong` is a try that fails, which is sometimes made first."""
        if wrong and self.chance.random() < 0.2:
            self.call("terminal", command=wrong)
        extra = self.pick({}, {}, {"timeout": 60})
        result = self.call("terminal", command=self.pick(*spellings), **extra)
        if result.get("exit_code") != 0:
            raise ToolFailed(result.get("output") or result.get("error"))
        return result["output"]

    def act(self, what, *spellings, wrong=None):
        """Runs a command with an effect, unless the prompt says that one naming `what` is done already."""
        done = self._done_already(what)
        return (done.get("result") or {}).get("output", "") if done else self.run(*spellings, wrong=wrong)

    def get(self, path):
        """A page's JSON."""
        url = self.url + path
        return json.loads(self.run(f"curl -s '{url}'", f'curl -sS "{url}"', f"curl -fsSL '{url}'"))

    def post(self, what, path, body):
        data = f"-H 'Content-Type: application/json' -d '{json.dumps(body)}'"
        return self.act(what, f"curl -fsS -X POST {self.url}{path} {data}")

    def read(self, path):
        result = self.call("read_file", path=path)
        if result.get("error"):
            raise ToolFailed(result["error"])
        return re.sub(r"(?m)^ *\d+\|", "", result["content"])

    def write(self, path, content):
        if self._done_already(path.removeprefix("~")):
            return
        if error := self.call("write_file", path=path, content=content).get("error"):
            raise ToolFailed(error)

    def search(self, *queries):
        result = self.call("web_search", query=self.pick(*queries))
        if "data" not in result:
            raise ToolFailed(result.get("error"))
        return result["data"]["web"]

    def _done_already(self, what):
        """The step naming `what` that a flow, which handed this run over, lists as done."""
        steps = map(json.loads, re.findall(r'(?m)^\{"step":.*', self.prompt))
        return next((s for s in steps if s["outcome"] == "done" and what in json.dumps(s["arguments"])), None)


def agent_turn(job, day, body):
    """The next message of the job's agent."""
    model = ScriptedModel(job, day, body["messages"])
    try:
        if job.kind != "reminder":
            model.look_around()
        return job.agent(model)
    except _NextCall as call:
        tool, arguments = call.args
        function = as_offered({"name": tool, "arguments": json.dumps(arguments)}, body)
        call_id = f"call_{day.number}_{len(body['messages'])}"
        return {"content": None, "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
    except ToolFailed as error:
        return f"⚠️ I couldn't complete this task. The error was: {error}"
    except (ValueError, LookupError, TypeError):
        return "⚠️ I couldn't complete this task: the data was not in the expected format."


def single_answer(world, body):
    """A flow's one model call. It gets the message right if, and only if, it is shown what that takes."""
    shown = "\n".join(map(_text, body["messages"]))
    if not all(states(shown, fact) for fact in (world.says if world.needs is None else world.needs)):
        return "I was not given the data for this."
    return "; ".join(str(fact).partition("|")[0] for fact in world.says) or SILENT


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
