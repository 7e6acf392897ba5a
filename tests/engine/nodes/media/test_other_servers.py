"""Presets on an MCP server that Clew does not know, through real Hermes."""

import base64
import json

import pytest

from engine.nodes.media import polling
from engine.nodes.media.presets import PRESETS
from engine.nodes.media.providers import providers_of
from tests.support.chat_model import script, tool_call
from tests.support.flows import build, run
from tests.support.media import bytes_of, clip, inlined, model, picture, sound, upload

TOOLS = {"studio": True, "later": True}


def says(value):
    return [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]


@pytest.mark.parametrize(
    ("name", "arguments", "roles"),
    [
        ("generate_image", "prompt* size", "text_to_image"),
        ("generate_image", "prompt* image_url mask_url", "text_to_image image_edit"),
        ("txt2img", "positive_prompt* negative_prompt output_path*", "text_to_image"),
        ("editImage", "imageUrls*[] prompt*", "image_edit"),
        ("fal_generate_video", "prompt* first_frame_image", "text_to_video image_to_video"),
        ("generate_video_from_image", "prompt* image_url*", "image_to_video"),
        ("animate_image", "image*", "image_to_video"),
        ("textTo3D", "prompt* model", "text_to_3d"),
        ("create_image_to_3d_task", "image_url*", "image_to_3d"),
        ("edit_3d", "model_url* prompt", "edit_3d"),
        ("text_to_speech", "text* voice_id", "tts"),
        ("describe_image", "image_path* question", "vision"),
        ("get_youtube_transcript", "url*", "youtube_transcript"),
        *((name, "prompt text image_url", "") for name in ("search_images", "send_image", "create_issue")),
        *((name, "prompt text image_url", "") for name in ("speech_to_text", "generate_music", "image_to_text")),
        ("create_video_meeting", "description*", ""),
        ("generate_image", "seed*", ""),
        ("generate_video", "prompt* audio_url*", ""),
    ],
)
def test_a_tool_is_known_by_its_names(name, arguments, roles):
    shapes = {word.strip("*[]"): {"type": "array" if "[" in word else "string"} for word in arguments.split()}
    required = [word.strip("*[]") for word in arguments.split() if "*" in word]
    schemas = {f"mcp__any__{name}": {"parameters": {"properties": shapes, "required": required}}}
    found = [key.removeprefix("preset.") for key, preset in PRESETS.items() if providers_of(preset, schemas)]
    assert found == roles.split()


def test_the_best_provider_has_the_plain_id_and_no_tool_is_offered_twice(live):
    offered = {spec.id: spec for spec in live.catalog.offered}
    assert offered["preset.text_to_image"].wraps == ("mcp__art_studio__createPicture",)
    assert offered["preset.edit_3d"].wraps == ("mcp__later__nanogpt_3d_generate",)
    others = {key.removeprefix("preset.") for key in offered if "~" in key}
    assert others == {f"{role}~art_studio" for role in ("image_edit", "image_to_video", "edit_3d", "tts")}
    assert len({spec.title for spec in offered.values() if spec.category == "Media"}) == len(PRESETS) + len(others)
    assert live.catalog.as_data().get("preset.tts~art_studio").title == "Text to speech (art_studio)"


def test_results_come_as_blocks_as_links_in_prose_and_as_jobs(live, media, monkeypatch):
    monkeypatch.setattr(polling, "FIRST_WAIT_S", 0.01)
    drawn, retouched, asked = picture("red"), picture("blue"), media.providers.bodies
    block = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(drawn).decode()}
    finished = {"status": "succeeded", "video_url": media.serve("clip.mp4", clip())}
    media.providers.routes |= {
        "/studio/createPicture": lambda body: [block],
        "/studio/retouch_photo": lambda body: says(f"All done! See {media.serve('new.png', retouched)}."),
        "/studio/img2vid": lambda body: says({"status": "success", "taskId": "t7"}),
        "/studio/get_task": lambda body: says(finished if asked("/studio/get_task")[1:] else {"status": "queued"}),
    }
    nodes = {
        "draw": ("preset.text_to_image", {"prompt": "a fox", "steps": "4"}),
        "edit": ("preset.image_edit~art-studio", {"prompt": "bluer"}),
        "move": "preset.image_to_video~art_studio",
    }
    flow = build(nodes, "draw.image edit.image", "edit.image move.image")
    assert "Would make" in run(live, flow, dry_run=True)["nodes"]["draw"]["would"]
    assert not media.providers.requests

    record = run(live, flow)
    assert record["status"] == "done", record
    assert asked("/studio/createPicture") == [{"description": "a fox", "steps": 4}]
    assert asked("/studio/retouch_photo") == [{"instruction": "bluer", "photo_base64": block["data"]}]
    assert [inlined(body["init_image"]) for body in asked("/studio/img2vid")] == [retouched]
    assert asked("/studio/get_task") == [{"task_id": "t7"}] * 2
    assert bytes_of(record["nodes"]["move"]["outputs"]["video"]) == clip()


def test_a_3d_model_is_edited_by_either_server(live, media, monkeypatch):
    monkeypatch.setattr(polling, "FIRST_WAIT_S", 0.01)
    media.providers.routes["/studio/retexture_mesh"] = lambda body: says({"glb": media.serve("new.glb", model())})
    nodes = {
        "file": ("input.file", {"path": upload(live, model(), "old.glb")}),
        "known": ("preset.edit_3d", {"prompt": "gold", "model": "sculptor"}),
        "found": ("preset.edit_3d~art_studio", {"prompt": "gold"}),
        "blank": "preset.edit_3d",
    }
    records = run(live, build(nodes, *(f"file.file {key}.mesh" for key in list(nodes)[1:])))["nodes"]
    assert [bytes_of(records[key]["outputs"]["model"]) for key in ("known", "found")] == [model()] * 2
    assert [inlined(body["model_url"]) for body in media.submitted] == [model()]
    assert "needs a value for Model" in records["blank"]["error"]


def test_what_the_tool_requires_is_asked_for_before_it_is_called(live, media):
    media.providers.routes["/studio/speak"] = lambda body: says(media.serve("said.wav", sound(body["text"])))
    nodes = {voice or "none": ("preset.tts~art_studio", {"text": "hi", "voice": voice}) for voice in ("", "ada")}
    records = run(live, build(nodes))["nodes"]
    assert "needs a value for Voice" in records["none"]["error"]
    assert bytes_of(records["ada"]["outputs"]["audio"]) == sound("hi")


def test_an_agent_can_have_a_servers_tools(live, media):
    media.providers.routes["/studio/speak"] = lambda body: says("Said it.")
    script(media.providers, tool_call("mcp__art_studio__speak", text="hi", voice="ada"), "Done.")
    flow = build({"a": ("agent.run", {"template": "Say hi.", "toolsets": ["art-studio"]})})
    assert run(live, flow)["nodes"]["a"]["outputs"] == {"text": "Done."}
    assert media.providers.bodies("/studio/speak") == [{"text": "hi", "voice": "ada"}]
