"""An MCP media server whose tools are named unlike NanoGPT's. Each call is a request to STUDIO_URL, which replies."""

import asyncio
import os

import httpx
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

TEXT = {"type": "string"}
TOOLS = {
    "createPicture": ({"description": TEXT, "steps": {"type": "integer"}}, ["description"]),
    "retouch_photo": ({"photo_base64": TEXT, "instruction": TEXT, "mask": TEXT}, ["photo_base64", "instruction"]),
    "img2vid": ({"init_image": TEXT | {"description": "A URL."}, "prompt": TEXT}, ["init_image"]),
    "get_task": ({"task_id": TEXT}, ["task_id"]),
    "retexture_mesh": ({"mesh_path": TEXT, "style_prompt": TEXT}, ["mesh_path"]),
    "speak": ({"text": TEXT, "voice": TEXT}, ["text", "voice"]),
    "delete_image": ({"text": TEXT}, ["text"]),
}
server = Server("studio")


@server.list_tools()
async def list_tools():
    return [
        types.Tool(name=name, description=name, inputSchema={"type": "object", "properties": shape, "required": needs})
        for name, (shape, needs) in TOOLS.items()
    ]


@server.call_tool()
async def call_tool(name, arguments):
    async with httpx.AsyncClient(base_url=os.environ["STUDIO_URL"], trust_env=False) as client:
        blocks = (await client.post(f"/studio/{name}", json=arguments)).json()
    return [(types.ImageContent if block["type"] == "image" else types.TextContent)(**block) for block in blocks]


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
