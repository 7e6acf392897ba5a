"""Calls the agent tools, and runs Hermes' own command line."""

import json
import subprocess

from engine.agent.table import call_tool
from tests.support.chat_model import as_offered
from tests.support.hermes import HERMES_BIN
from tests.support.serialised import api_of

GREETING = [
    {"op": "add_node", "ref": "who", "type": "input.text", "title": "Name", "params": {"value": "Ada"}},
    {"op": "add_node", "ref": "line", "type": "text.template", "params": {"template": "Hello, {{name}}!"}},
    {"op": "add_node", "ref": "out", "type": "output.preview", "title": "Greeting"},
    {"op": "connect", "from": "who.text", "to": "line.name"},
    {"op": "connect", "from": "line.text", "to": "out.value"},
]


def agent_of(workspace, connect=api_of):
    return lambda tool, /, **arguments: call_tool(connect(workspace), tool, arguments)


def hermes_cli(*arguments, **options):
    command = [HERMES_BIN / "hermes", *map(str, arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240, **options)


def script_model(providers, *turns, answer="Finished"):
    """The model makes these calls, one a turn, and then gives the answer. Gives the list of results that it saw."""
    results = []

    def reply(body):
        if not body.get("tools"):
            return "A title"
        results[:] = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        if len(results) >= len(turns):
            return answer
        name, arguments = turns[len(results)]
        function = as_offered({"name": name, "arguments": json.dumps(arguments)}, body)
        return {
            "content": None,
            "tool_calls": [{"id": f"call{len(results)}", "type": "function", "function": function}],
        }

    providers.answer = reply
    return results


def grant_all(workspace, flow):
    for vertex in workspace.checked_graph(flow).vertices.values():
        for consent, _ in workspace.consents(flow.id, vertex):
            workspace.grants.give(flow.id, vertex.node.id, consent.kind, consent.scope)


def loopback_signal(hermes, providers):
    """Gives Hermes a Signal home channel, and gives a function that lists what it has been sent."""
    hermes(env={"SIGNAL_HTTP_URL": providers.url, "SIGNAL_ACCOUNT": "+15550100", "SIGNAL_HOME_CHANNEL": "+15550101"})
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": {"timestamp": 1}}
    return lambda: [body["params"] for body in providers.bodies("/api/v1/rpc") if body["method"] == "send"]
