"""Presets on Hermes' own tools, and Send message, through real Hermes."""

import threading
import wave

import pytest
from msgspec.structs import replace

from engine.nodes.messages import sending
from tests.support.flows import build, run
from tests.support.hermes import HERMES_IS_0_19, make_hermes_home
from tests.support.media import RECIPIENT, bytes_of, clip, phone_photo, picture, sound, upload

TOOLS = {"built_in": True}


def test_an_image_is_drawn_edited_animated_and_described(live, media):
    media.draw = lambda body: picture("red" if isinstance(body, dict) else "blue")
    nodes = {
        "draw": ("preset.text_to_image", {"prompt": "a fox", "aspect_ratio": "1:1"}),
        "edit": ("preset.image_edit", {"prompt": "bluer"}),
        "move": "preset.image_to_video",
        "look": ("preset.vision", {"question": "Which animal?"}),
    }
    record = run(live, build(nodes, "draw.image edit.image", "edit.image move.image", "edit.image look.image"))
    assert record["status"] == "done", record
    outputs = {key: next(iter(node["outputs"].values())) for key, node in record["nodes"].items()}
    assert [bytes_of(outputs[key]) for key in ("draw", "edit", "move")] == [picture("red"), picture("blue"), clip()]
    assert "Which animal?" in outputs["look"]
    assert media.providers.bodies("/v1/images/generations")[0]["size"] == "1024x1024"
    assert picture("red") in media.providers.bodies("/v1/images/edits")[0]


def test_a_phones_photo_is_edited_animated_and_described(live, media):
    nodes = {
        "f": ("input.file", {"path": upload(live, phone_photo(), "IMG_1.JPG")}),
        "edit": ("preset.image_edit", {"prompt": "bluer"}),
        "move": "preset.image_to_video",
        "look": "preset.vision",
    }
    record = run(live, build(nodes, "f.file edit.image", "f.file move.image", "f.file look.image"))
    assert record["status"] == "done", record
    assert 2**20 < len(media.providers.bodies("/v1/images/edits")[0]) < 8 * 2**20


def test_the_three_other_views_are_made_at_the_same_time(live, media):
    together, colours = threading.Barrier(3, timeout=30), {"left": "red", "back": "green", "right": "blue"}

    def draw(body):
        if isinstance(body, dict):
            return picture("white")
        together.wait()
        return picture(next(colour for side, colour in colours.items() if f"its {side} ".encode() in body))

    media.draw = draw
    flow = live.templates.get("prompt-to-3d").flow
    views = run(live, flow, to_node="views")["nodes"]["views"]["outputs"]["list"]
    assert list(map(bytes_of, views)) == list(map(picture, colours.values()))


def test_a_paid_call_that_timed_out_is_not_retried(live, media):
    run(live, build({"n": ("preset.text_to_video", {"prompt": "a calm sea"})}))
    release = threading.Event()
    media.providers.routes["/v1/videos"] = lambda body: release.wait(30) and {"id": "v1", "status": "completed"}
    params = {"prompt": "a storm", "timeout_s": 2, "retries": 3, "retry_wait_s": 0}
    error = run(live, build({"n": ("preset.text_to_video", params)}))["nodes"]["n"]["error"]
    release.set()
    assert "may still charge" in error
    assert len(media.providers.bodies("/v1/videos")) == 2


def test_speech_made_side_by_side_is_not_mixed_up(live):
    nodes = {"t": ("input.text", {"value": "one\ntwo\nthree"}), "each": "logic.foreach", "s": "preset.tts"}
    record = run(
        live, build(nodes | {"all": "logic.collect"}, "t.text each.list", "each.item s.text", "s.audio all.value")
    )
    assert [bytes_of(audio) for audio in record["nodes"]["all"]["outputs"]["list"]] == [
        sound(word) for word in ("one", "two", "three")
    ]


def test_a_long_text_is_read_whole_or_refused(live, media):
    node = run(live, build({"s": ("preset.tts", {"text": "word " * 1000})}))["nodes"]["s"]
    parts = [body["input"] for body in media.providers.bodies("/v1/audio/speech")]
    if HERMES_IS_0_19:
        assert "would stop after 4,096" in node["error"] and not parts
    else:
        assert len(parts) == 2 and " ".join(parts).count("word") == 1000
        with wave.open(node["outputs"]["audio"]["$media"]["path"]) as speech:
            assert speech.getnframes() == 40 * len("".join(parts))


def test_a_preset_with_no_tool_says_what_to_enable(live):
    flow = build({"n": ("preset.text_to_3d", {"prompt": "a cup"})})
    assert "@nanogpt/mcp" in live.catalog.graph(flow).issues[0].message
    assert "@nanogpt/mcp" in run(live, flow)["nodes"]["n"]["error"]


def test_vision_answers_when_the_main_model_can_see(workspace, hermes, providers):
    main = {"provider": "custom", "default": "mock-1", "api_key": "none", "base_url": f"{providers.url}/v1"}
    make_hermes_home(
        workspace.home.path, providers.url, model=main | {"context_length": 128000, "supports_vision": True}
    )
    providers.answer = lambda body: "A teal field."
    flow = build({"f": ("input.file", {"path": upload(workspace, picture())}), "v": "preset.vision"}, "f.file v.image")
    assert run(workspace, flow)["nodes"]["v"]["outputs"] == {"text": "A teal field."}
    assert "Fully describe" not in str(providers.bodies())


def message(workspace, text="Look.", content=None, **params):
    nodes = {"t": ("input.text", {"value": text}), "s": ("output.send_message", {"target": RECIPIENT} | params)}
    if content is None:
        return workspace.library.add(build(nodes, "t.text s.message"))
    nodes["f"] = ("input.file", {"path": upload(workspace, content, "my report.bin")})
    return workspace.library.add(build(nodes, "t.text s.message", "f.file s.attachment"))


def allow(workspace, flow, *kinds):
    for kind in kinds or ("send", "send_files"):
        workspace.grants.give(flow.id, "s", kind, RECIPIENT)
    return flow


def error_of(workspace, flow):
    return run(workspace, flow)["nodes"]["s"]["error"]


def retargeted(flow, target):
    return replace(flow, nodes=flow.nodes | {"s": replace(flow.nodes["s"], params={"target": target})})


def test_a_message_with_a_file_needs_both_consents_and_arrives_once(live, media):
    flow = message(live, "```\nan open fence", b"figures", send_enabled=True, allow_attachments=True)
    assert "is off" in error_of(live, flow)
    assert "its own grant" in error_of(live, allow(live, flow, "send"))
    assert not media.messages
    record = run(live, allow(live, flow, "send_files"))
    assert [(text.strip("`\n"), files) for text, files in media.messages] == [("an open fence", [b"figures"])]
    assert "fence" not in str(record["nodes"]["s"]) + str(live.runs.view(record["id"]).inputs("s"))
    run(live, flow)
    assert len(media.messages) == 2


def test_a_picture_from_the_cache_is_a_file_of_this_run(live, media):
    media.draw = lambda body: picture()
    nodes = {"draw": ("preset.text_to_image", {"prompt": "a fox"}), "s": ("output.send_message", {"target": RECIPIENT})}
    flow = allow(live, live.library.add(build(nodes, "draw.image s.attachment")))
    assert [run(live, flow)["nodes"]["draw"]["status"] for _ in range(2)] == ["done", "cached"]
    assert [files for _, files in media.messages] == [[picture()]] * 2


def test_a_save_keeps_consent_but_a_copy_a_template_and_a_restore_do_not(live, media):
    flow = allow(live, message(live))
    flow = live.library.save(replace(flow, name="Renamed"), flow)
    assert run(live, flow)["status"] == "done"
    assert "is off" in error_of(live, live.library.duplicate(flow))
    from_template = live.library.add(live.templates.instantiate(live.templates.save(flow).id, live.catalog))
    assert run(live, from_template)["status"] == "error"
    assert "is off" in error_of(live, live.library.restore_version(flow.id, 1, "user"))
    live.library.delete(allow(live, flow).id)
    assert "is off" in error_of(live, live.library.restore(flow.id))
    assert len(media.messages) == 1


def test_a_changed_recipient_ends_consent_for_good(live, media):
    flow = allow(live, message(live))
    other = live.library.save(retargeted(flow, "signal:+15550102"), flow)
    assert "is off" in error_of(live, live.library.save(retargeted(other, RECIPIENT), other))
    assert not media.messages


def test_a_recipient_that_was_edited_by_hand_ends_consent_too(live):
    flow = allow(live, message(live))
    assert "is off" in error_of(live, retargeted(flow, "signal:+15550102"))
    assert "is off" in error_of(live, flow)


def test_consent_is_checked_again_just_before_sending(live, media, monkeypatch):
    flow = allow(live, message(live))
    monkeypatch.setattr(sending, "_attachment", lambda call: live.grants.revoke(flow.id))
    assert "is off" in error_of(live, flow)
    assert not media.messages


@pytest.mark.parametrize("text", ["See MEDIA:/tmp/a.png", "media: ~/a.png", "Media:'a.png'", "MEDIA: later"])
def test_a_media_tag_in_the_text_is_refused(live, media, text):
    assert "MEDIA:" in error_of(live, allow(live, message(live, text)))
    assert not media.messages


def test_the_word_media_is_just_a_word(live, media):
    run(live, allow(live, message(live, "Social media: a study")))
    assert media.messages == [("Social media: a study", [])]


def test_an_attachment_is_one_file_that_is_neither_empty_nor_huge(live, media, monkeypatch):
    assert "is empty" in error_of(live, allow(live, message(live, content=b"")))
    flow = allow(live, message(live, content=b"figures"))
    assert "one attachment" in error_of(live, replace(flow, edges=(*flow.edges, replace(flow.edges[1], id="again"))))
    monkeypatch.setattr(sending, "MAX_ATTACHMENT_BYTES", 3)
    assert "the limit is 3 bytes" in error_of(live, flow)
    assert not media.messages


def test_a_timeout_is_unconfirmed_and_never_retried(live, media):
    run(live, allow(live, message(live)))
    release = threading.Event()
    media.providers.routes["/api/v1/rpc"] = lambda body: release.wait(30) and {"result": {}}
    error = error_of(live, allow(live, message(live, timeout_s=3, retries=3, retry_wait_s=0)))
    release.set()
    assert "delivery unconfirmed" in error
    assert len(media.providers.bodies("/api/v1/rpc")) == 2


def test_a_platform_that_is_not_set_up_says_so(live):
    flow = message(live, target="telegram:12345")
    live.grants.give(flow.id, "s", "send", "telegram:12345")
    assert "not configured" in error_of(live, flow)
