"""The agent tools through the Hermes plugin and over MCP, and a scheduled run."""

import json
import subprocess
import sys
import time
from pathlib import Path

import anyio
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from engine.chat.plugin import connect
from engine.home.clew_command import clew_command
from engine.home.profiles import Home
from engine.triggers.scripts import Link, write_script
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure, side_by_side
from tests.support.agent import GREETING, agent_of
from tests.support.flows import build
from tests.support.hermes import HERMES_PYTHON, make_hermes_home
from tests.support.providers import Providers

_IN_HERMES = """
import json, statistics, sys, time, model_tools
def median(name, arguments):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        result = json.loads(model_tools.handle_function_call(name, arguments))
        times.append((time.perf_counter() - start) * 1000)
        assert "error" not in result, result
    return statistics.median(times)
print(json.dumps([median(*call) for call in json.loads(sys.argv[1])]))
"""
_CALLS = [
    ("flow_list", {}),
    ("flow_get", {"flow": "Greeting"}),
    ("flow_apply", {"flow": "Greeting", "ops": [{"op": "add_node", "type": "note"}]}),
    ("flow_run", {"flow": "Greeting"}),
]


def _through_plugin():
    done = subprocess.run(
        [HERMES_PYTHON, "-I", "-c", _IN_HERMES, json.dumps(_CALLS)], stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


async def _over_mcp(home):
    program, *arguments = [*clew_command(home), "mcp"]
    server = StdioServerParameters(command=program, args=arguments)
    async with stdio_client(server, sys.stderr) as streams, ClientSession(*streams) as session:
        await session.initialize()
        medians = []
        for call in _CALLS:
            times = []
            for _ in range(9):
                start = time.perf_counter()
                result = await session.call_tool(*call)
                times.append((time.perf_counter() - start) * 1000)
                assert "error" not in json.loads(result.content[0].text)
            medians.append(sorted(times)[4])
        return medians


def measure():
    home, providers = Home(Path("home").absolute()), Providers()
    make_hermes_home(home.path, providers.url)
    connect(home)
    nodes = {f"n{n}": ("text.template", {"template": "Step {{text}} " * 20}) for n in range(20)}
    chain = build(nodes, *(f"n{n}.text n{n + 1}.text" for n in range(19)))
    with Workspace(home) as workspace:
        greeting = agent_of(workspace)("flow_apply", name="Greeting", ops=GREETING)["flow"]["id"]
        for flows in (100, 1000):
            for _ in range(flows - len(workspace.library.entries())):
                workspace.library.add(chain)
            for way, times in (("through the plugin", _through_plugin()), ("over MCP", anyio.run(_over_mcp, home))):
                for (tool, _), ms in zip(_CALLS, times, strict=True):
                    yield Figure(
                        f"{tool} {way}, {flows:,} flows of 20 nodes", ms, at_most=500 if tool == "flow_list" else None
                    )
    job = [HERMES_PYTHON, home.path / "scripts" / write_script(home, greeting, Link(greeting))]
    (ms,) = side_by_side(lambda: subprocess.run(job, capture_output=True, check=True))
    yield Figure("A scheduled local flow, from its script's start to its message", ms)
    providers.close()
