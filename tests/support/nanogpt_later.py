"""An MCP server with the documented shapes of the tools that @nanogpt/mcp 1.1.4 lacks.

Like the real one, it turns each call into a request to NANOGPT_BASE_URL. `echo` stands for any other server's tool.
"""

import asyncio
import base64
import json
import os

import httpx
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.stdio import stdio_server

TEXT, NUMBER, TEXTS = {"type": "string"}, {"type": "number"}, {"type": "array", "items": {"type": "string"}}
JOB = {
    "operation": {"type": "string", "enum": ["submit", "submit_and_poll", "poll", "status"]},
    **dict.fromkeys(("model", "prompt", "imageUrl", "imageDataUrl", "runId", "modelSlug"), TEXT),
    **dict.fromkeys(("timeout_ms", "poll_interval_ms"), NUMBER),
}
EDIT = {**dict.fromkeys(("prompt", "imageDataUrl", "maskDataUrl", "model", "size", "quality"), TEXT), "n": NUMBER}
TOOLS = {
    "nanogpt_image_edit": EDIT | {"imageDataUrls": TEXTS},
    "nanogpt_text_to_speech": {**dict.fromkeys(("input", "model", "voice", "response_format"), TEXT), "speed": NUMBER},
    "nanogpt_video_generate": JOB | {"videoUrl": TEXT, "duration": NUMBER, "resolution": TEXT, "aspect_ratio": TEXT},
    "nanogpt_3d_generate": JOB | {"images": TEXTS, "model_url": TEXT},
    **{f"nanogpt_list_{kind}_models": {"detailed": {"type": "boolean"}} for kind in ("image", "video", "3d")},
    "echo": {"reply": {"type": "object"}, "image_base64": TEXT, "imageDataUrls": TEXTS, "image_path": TEXT},
}
server, resources = Server("later"), {}


async def request(method, path, **options):
    async with httpx.AsyncClient(base_url=os.environ["NANOGPT_BASE_URL"], trust_env=False, timeout=60) as client:
        response = await client.request(method, path, **options)
    if response.status_code >= 400:
        raise RuntimeError(f"HTTP {response.status_code}: {response.text}")
    return response


async def job(arguments):
    operation, ids = arguments.pop("operation", "submit_and_poll"), {}
    if operation.startswith("submit"):
        ids = {"runId": (await request("POST", "/api/generate-video", json=arguments)).json()["runId"]}
        ids["modelSlug"] = arguments["model"]
    if operation == "submit":
        return ids
    ids = ids or {key: arguments[key] for key in ("runId", "modelSlug")}
    status = (await request("GET", f"/api/video/status/{ids['runId']}")).json()
    return ids | {"status": status, "urls": status["data"].get("output", {}).get("urls", [])}


@server.list_tools()
async def list_tools():
    return [
        types.Tool(name=n, description=n, inputSchema={"type": "object", "properties": p}) for n, p in TOOLS.items()
    ]


@server.list_resources()
async def list_resources():
    return []


@server.read_resource()
async def read_resource(uri):
    return [ReadResourceContents(resources[str(uri)], "audio/wav")]


@server.call_tool()
async def call_tool(name, arguments):
    blocks = [types.TextContent(type="text", text="Done.")]
    if name == "echo":
        await request("POST", "/echo", json=arguments)
        if image := arguments.get("image_base64"):
            base64.b64decode(image, validate=True)
            blocks.append(types.ImageContent(type="image", data=image, mimeType="image/png"))
        return blocks, json.loads(json.dumps(arguments.get("reply", {})))
    if name.endswith("_models"):
        return blocks, (await request("GET", f"/api/v1/{name.split('_')[2]}-models")).json()
    if name == "nanogpt_image_edit":
        images = (await request("POST", "/v1/images/edits", json=arguments)).json()["data"]
        return blocks, {"images": [{"kind": "url", "url": image["url"]} for image in images]}
    if name == "nanogpt_text_to_speech":
        uri = f"nanogpt://audio/{len(resources)}"
        resources[uri] = (await request("POST", "/api/v1/audio/speech", json=arguments)).content
        return blocks, {"audio": {"uri": uri, "mimeType": "audio/wav", "bytes": len(resources[uri])}}
    return blocks, await job(arguments)


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
