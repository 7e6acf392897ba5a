"""Serves the tool table over MCP, on stdin and stdout."""

from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from engine import VERSION
from engine.agent.table import call_tool, tools
from engine.agent.tool import Json, Tool
from engine.api import Api, settings

_INSTRUCTIONS = (
    "Clew keeps this Hermes profile's flows, routines and skill layers. To build a flow, look types up with "
    "flow_node_types, make it with flow_apply, and try it with flow_run. Grants, approvals and publishing are the "
    "user's alone."
)


def serve(api: Api) -> None:
    def answer(name: str, arguments: Json) -> Json:
        settings.reload(api)
        return call_tool(api, name, arguments)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in tools().values()])

    async def call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await anyio.to_thread.run_sync(answer, params.name, params.arguments or {}, abandon_on_cancel=True)
        # Hermes hands a model both the text and any structured content, so only the text is sent.
        text = types.TextContent(type="text", text=msgspec.json.encode(result).decode())
        # It also shuts a server out for a minute after three errors, so what a model can mend is an ordinary answer.
        return types.CallToolResult(content=[text], is_error=result.get("code") == "internal")

    async def run() -> None:
        server = Server(
            "clew", version=VERSION, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call
        )
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)


def _described(tool: Tool) -> types.Tool:
    schema = tool.schema()
    return types.Tool(
        name=tool.name,
        description=schema["description"],
        input_schema=schema["parameters"],
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )
