"""MCP servers that a plugin brings, against real Hermes."""

import json

import pytest

from tests.support.crons import put
from tests.support.flows import build, run
from tests.support.hermes import HERMES_IS_0_19, MCP_SERVER_PYTHON

SCHEMA = "https://agent-plugins.org/schemas/1.0.0/{}.schema.json"
SERVER = """
from mcp.server.fastmcp import FastMCP

server = FastMCP("greeter")
server.add_tool(lambda: "Hello", name="greet")
server.run()
"""


@pytest.mark.skipif(HERMES_IS_0_19, reason="Its plugins bring no servers.")
def test_a_plugins_server_starts_for_its_tool(hermes, workspace, home):
    plugin = home / "plugins" / "greeter"
    server = {
        "type": "stdio",
        "command": MCP_SERVER_PYTHON.name,
        "args": [str(put(plugin / "server.py", SERVER))],
        "env": {"PATH": str(MCP_SERVER_PYTHON.parent)},
    }
    put(plugin / "plugin.json", json.dumps({"$schema": SCHEMA.format("plugin"), "name": "greeter"}))
    put(plugin / "mcp.json", json.dumps({"$schema": SCHEMA.format("mcp"), "mcpServers": {"greeter": server}}))
    hermes(plugins={"enabled": ["greeter"]})
    record = run(workspace, build({"t": "tool:mcp__greeter__greet"}))
    assert record["nodes"]["t"]["outputs"].get("text") == "Hello", record
