"""Shell, file, MCP and model steps in the window, on real Hermes."""

import sys

import pytest

from tests.support.flows import build
from tests.support.hermes import MCP_SERVER_PYTHON
from tests.support.pages.flows import FlowsPageObject

SERVER = """
from mcp.server.fastmcp import FastMCP
server = FastMCP("own")

@server.tool()
def shout(text: str) -> str:
    return text.upper()

server.run()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It runs a POSIX command.")
def test_a_template_that_feeds_a_command_is_quoted_allowed_and_run_twice(
    hermes, workspace, open_window, user, tmp_path
):
    (tmp_path / "server.py").write_text(SERVER)
    hermes(mcp_servers={"own": {"command": str(MCP_SERVER_PYTHON), "args": [str(tmp_path / "server.py")]}})
    workspace.refresh_tools()
    nodes = {
        "title": ("input.text", {"value": "$(whoami) & co"}),
        "line": ("text.template", {"template": 'echo "{{title}}"'}),
        "sh": "tool:terminal",
        "mcp": "tool:mcp__own__shout",
        "llm": "llm.complete",
        "file": ("tool:write_file", {"path": str(tmp_path / "out.txt")}),
    }
    wires = ("title.text line.title", "line.text sh.command", "sh.text mcp.text", "mcp.text llm.prompt")
    page = FlowsPageObject.showing(build(nodes, *wires, "llm.text file.content"), open_window, user, workspace)
    user.until(lambda: page.cards["sh"].buttons[0][0] == "grant")
    user.settle(page.canvas)
    page.select("sh")
    user.push("Keep the values text")
    user.until(lambda: "sh" not in page.flow.nodes)
    user.push("Review")
    user.push("Allow all")
    user.until(lambda: not any(card.buttons for card in page.cards.values()))
    for _ in range(2):
        (tmp_path / "out.txt").write_text("Old.")
        user.focus(page.window)
        user.press("ctrl+Return")
        user.until(lambda: (tmp_path / "out.txt").read_text() == "Answer to: $(WHOAMI) & CO")
        assert page.wait_for_ending() == "done"
