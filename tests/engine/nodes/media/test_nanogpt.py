"""Presets and Tool nodes through real Hermes: the real @nanogpt/mcp, and our server for the tools that it lacks."""

import base64
import io
import threading

import pytest
from msgspec.structs import replace
from PIL import Image

from engine.flow.document import read_flow
from engine.nodes.media import polling
from engine.nodes.media.offers import offer_for
from engine.records.json_record import run_record
from engine.records.options import RunOptions
from tests.support.flows import build, run
from tests.support.media import bytes_of, clip, inlined, model, phone_photo, picture, sound, upload

TOOLS = {"real": True, "later": True}
ECHO = "tool:mcp__later__echo"
RESULTS = {
    "describe-image": str,
    "text-to-speech": "audio",
    "translate-and-speak": "audio",
    "youtube-summary": str,
    "edit-image": "image",
    "animate-image": "video",
    "idea-to-video": "video",
    "prompt-to-3d": "model3d",
    "web-research-digest": str,
    "blog-post-writer": str,
    "local-list-cleanup": str,
    "json-loop-collect": list,
}


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(polling, "FIRST_WAIT_S", 0.01)
    monkeypatch.setattr(polling, "LONGEST_WAIT_S", 0.05)


def one(workspace, kind, options=None, **params):
    return run(workspace, build({"n": (kind, params)}), **(options or {}))["nodes"]["n"]


def check_runs(workspace, flow, expected):
    files = {key: upload(workspace, picture()) for key, node in flow.nodes.items() if node.type == "input.file"}
    assert not workspace.catalog.graph(flow).issues
    record = run(workspace, replace(flow, id="f_test"), inputs=files)
    assert record["status"] == "done", record
    (preview,) = (key for key, node in flow.nodes.items() if node.type == "output.preview")
    value = record["nodes"][preview]["outputs"]["value"]
    assert value["$media"]["kind"] == expected if isinstance(expected, str) else value and type(value) is expected


def test_these_are_among_the_starters(live):
    assert {template.id for template in live.templates.all()} >= set(RESULTS)


@pytest.mark.parametrize("name", RESULTS)
def test_every_starter_runs(live, name):
    check_runs(live, live.templates.instantiate(name, live.catalog), RESULTS[name])


@pytest.mark.parametrize("name", ["describe-image", "text-to-speech", "translate-and-speak", "prompt-to-3d"])
def test_arachnes_media_flows_run(live, shared, name):
    check_runs(live, read_flow(shared / "flows" / f"{name}.json"), RESULTS[name])


def test_the_3d_model_gets_its_views_in_order_and_a_second_run_pays_nothing(live, media):
    colours = {"left": "red", "back": "green", "right": "blue"}
    media.draw = lambda body: picture(next((c for s, c in colours.items() if f"its {s} " in body["prompt"]), "white"))
    flow = live.templates.get("prompt-to-3d").flow
    assert bytes_of(run(live, flow)["nodes"]["build"]["outputs"]["model"]) == model()
    (job,) = media.submitted
    assert [inlined(view) for view in job["images"]] == [picture(c) for c in ("white", "red", "green", "blue")]
    before = len(media.providers.requests)
    assert bytes_of(run(live, flow)["nodes"]["build"]["outputs"]["model"]) == model()
    assert len(media.providers.requests) == before


def test_the_real_server_gives_several_images_or_a_resource(live, media):
    images = one(live, "preset.text_to_image", prompt="a fox", n=3, aspect_ratio="square")["outputs"]["image"]
    assert len({bytes_of(image) for image in images}) == 3
    assert media.providers.bodies("/v1/images/generations")[0]["aspect_ratio"] == "1:1"
    media.draw = lambda body: picture("gold")
    kept = one(live, "preset.text_to_image", prompt="a fox", response_format="b64_json")
    assert bytes_of(kept["outputs"]["image"]) == picture("gold")


def test_the_real_server_edits_and_sees(live, media):
    file = ("input.file", {"path": upload(live, picture("red"))})
    edit = ("preset.image_edit~nanogpt", {"prompt": "bluer"})
    flow = build(
        {"f": file, "e": edit, "v": ("preset.vision", {"provider": "nanogpt"})}, "f.file e.image", "f.file v.image"
    )
    assert "Describe this picture" in run(live, flow)["nodes"]["v"]["outputs"]["text"]
    assert inlined(media.providers.bodies("/v1/images/generations")[0]["imageDataUrl"]) == picture("red")


def test_a_phones_photo_reaches_a_preset_as_a_smaller_copy_but_a_tool_not_at_all(live, media):
    nodes = {
        "f": ("input.file", {"path": upload(live, phone_photo(), "IMG_1.JPG")}),
        "edit": ("preset.image_edit~nanogpt", {"prompt": "bluer"}),
        "move": "preset.image_to_video",
        "build": "preset.image_to_3d",
    }
    record = run(live, build(nodes, "f.file edit.image", "f.file move.image", "f.file build.image"))
    assert record["status"] == "done", record
    requests = media.providers.bodies("/v1/images/generations") + media.submitted
    assert len(requests) == 3
    for request in requests:
        content = inlined(request["imageDataUrl"])
        sent = Image.open(io.BytesIO(content))
        assert len(content) <= 8 * 2**20
        assert sent.size == (1800, 2400)
        assert not sent.getexif()
    assert "a copy of 1800 × 2400 was sent" in live.runs.view(record["id"]).facts("edit")["note"]
    record = run(live, build({"f": nodes["f"], "n": ECHO}, "f.file n.image_base64"))
    assert "a file inside a tool call may be 8" in record["nodes"]["n"]["error"]


def test_a_fifth_image_is_refused_before_anything_is_paid(live, media):
    files = {f"f{n}": ("input.file", {"path": upload(live, picture((n, 0, 0)))}) for n in range(5)}
    record = run(live, build(files | {"m": "preset.image_to_3d"}, *(f"{key}.file m.image" for key in files)))
    assert "1 to 4 files, but was given 5" in record["nodes"]["m"]["error"]
    assert not media.submitted


def test_a_video_without_a_transcript_says_why(live, media):
    entry = {"url": "u", "success": False, "error": "captions are off"}
    media.providers.routes["/api/youtube-transcribe"] = lambda body: {"transcripts": [entry]}
    assert "captions are off" in one(live, "preset.youtube_transcript", url="https://youtu.be/x")["error"]


def test_speech_arrives_as_a_resource(live):
    assert bytes_of(one(live, "preset.tts", text="good day")["outputs"]["audio"]) == sound("good day")


@pytest.mark.parametrize(
    ("content", "cause"), [(picture()[:-20], "truncated"), (b"<html>Sorry", "a web page"), (clip(), "it is a video")]
)
def test_bad_media_is_a_clear_error_and_is_not_bought_again(live, media, content, cause):
    media.draw = lambda body: content
    assert cause in one(live, "preset.text_to_image", prompt="a fox", retries=2, retry_wait_s=0)["error"]
    assert len(media.providers.bodies("/v1/images/generations")) == 1


def test_a_loopback_link_is_refused_unless_the_user_names_the_host(live, media, monkeypatch):
    monkeypatch.delenv("CLEW_MEDIA_HOSTS")
    assert "loopback address" in one(live, "preset.text_to_image", prompt="a fox")["error"]
    assert not [path for path, _ in media.providers.requests if path.startswith("/files")]


def start(workspace, flow, when):
    """Runs until a step says this progress, then stops."""
    running = workspace.prepare_run(flow, RunOptions())
    running.execute(lambda steps: any((step.facts or {}).get("progress") == when for step in steps) and running.stop())
    return running.header


VIDEO = build({"n": ("preset.text_to_video", {"prompt": "waves"})})


def test_a_stopped_job_is_fetched_by_the_next_run_and_not_submitted_again(live, media):
    media.job_status = lambda polls: "IN_PROGRESS"
    assert start(live, VIDEO, "In progress · 40%").status == "cancelled"
    assert offer_for(live, "f_test", live.catalog.graph(VIDEO).vertices["n"]).waiting == 1
    media.job_status = lambda polls: "COMPLETED"
    assert bytes_of(run(live, VIDEO)["nodes"]["n"]["outputs"]["video"]) == clip()
    assert len(media.submitted) == 1
    assert run(live, VIDEO, fresh=True)["status"] == "done"
    assert len(media.submitted) == 2


def test_resume_polls_without_asking(live, media):
    media.job_status = lambda polls: "IN_PROGRESS"
    header = start(live, VIDEO, "In progress · 40%")
    media.job_status = lambda polls: "COMPLETED"
    live.prepare_resume(header.id).execute()
    assert run_record(live.runs.view(header.id))["status"] == "done"
    assert len(media.submitted) == 1


def test_stop_during_the_submission_does_not_lose_the_job(live, media):
    running, submit, stopped = live.prepare_run(VIDEO, RunOptions()), media._submit, threading.Event()

    def slowly(body):
        running.stop()
        stopped.wait(30)
        return submit(body)

    media.providers.routes["/api/generate-video"] = slowly
    assert running.execute().status == "cancelled"
    threading.Timer(0.2, stopped.set).start()
    assert run(live, VIDEO)["status"] == "done"
    assert len(media.submitted) == 1


def test_a_timeout_keeps_the_job(live, media):
    media.job_status = lambda polls: "IN_QUEUE"
    assert "not submitted or paid for a second" in one(live, "preset.text_to_3d", prompt="a cup", timeout_s=2)["error"]
    media.job_status = lambda polls: "COMPLETED"
    assert one(live, "preset.text_to_3d", prompt="a cup")["status"] == "done"
    assert len(media.submitted) == 1


def test_a_failed_poll_is_repeated_but_a_failed_job_is_over(live, media):
    media.job_status = lambda polls: (503, {}) if polls == 1 else "FAILED"
    assert "FAILED: no capacity" in run(live, VIDEO)["nodes"]["n"]["error"]
    media.job_status = lambda polls: "COMPLETED"
    assert run(live, VIDEO)["status"] == "done"
    assert len(media.submitted) == 2


def test_equal_items_of_a_loop_are_jobs_of_their_own(live, media):
    nodes = {"t": ("input.text", {"value": "a\na"}), "each": "logic.foreach", "v": "preset.text_to_video"}
    assert run(live, build(nodes, "t.text each.list", "each.item v.prompt"))["status"] == "done"
    assert len(media.submitted) == 2


def choosers(workspace, kind, **params):
    offer = offer_for(workspace, "f", workspace.catalog.graph(build({"n": (kind, params)})).vertices["n"])
    return {one.title: (one.chosen, [(pick.title, pick.detail) for pick in one.picks]) for one in offer.choosers}


def test_pickers_list_fitting_models_and_sizes_with_prices(live, media):
    offered = choosers(live, "preset.text_to_image", model="painter-pro")
    assert offered["Model"] == (
        "Painter Pro · from $0.04 an image",
        [
            ("Sketcher", "$0.003 an image · sketcher"),
            ("Painter Pro", "from $0.04 an image · painter-pro"),
            ("unpriced", "unpriced"),
        ],
    )
    assert offered["Size"][1][1:] == [("1024x1024", "$0.04 an image"), ("2048x2048", "$0.12 an image")]
    assert choosers(live, "preset.text_to_image")["Model"][0] == "flux-2-klein-9b"
    assert len(media.providers.bodies("/api/v1/image-models")) == 1
    video = choosers(live, "preset.text_to_video", model="mover")
    assert video["Model"][0] == "Mover · $0.05 a second"
    assert [title for title, _ in video["Duration"][1]] == ["Default", "5", "10"]


@pytest.mark.parametrize(("way", "chosen"), [("cheapest", "sketcher"), ("best", "painter-pro")])
def test_a_model_can_be_chosen_by_price(live, media, way, chosen):
    assert one(live, "preset.text_to_image", prompt="a fox", model_auto=way)["status"] == "done"
    assert media.providers.bodies("/v1/images/generations")[0]["model"] == chosen


def test_any_tools_media_lands_on_its_media_port(live, media):
    real = one(live, "tool:mcp__nanogpt__nanogpt_image_generate", prompt="a fox", model="sketcher")
    assert real["outputs"]["media"]["$media"]["source"].endswith("picture.png")
    block = one(live, ECHO, image_base64=base64.b64encode(picture("pink")).decode())
    assert bytes_of(block["outputs"]["media"]) == picture("pink")


def test_a_tools_path_is_imported_only_from_the_roots(live, tmp_path, monkeypatch):
    inside, outside = live.home.path / "made.png", tmp_path / "private.png"
    inside.write_bytes(picture("red"))
    outside.write_bytes(picture("blue"))
    (link := live.home.path / "link.png").symlink_to(outside)
    forged = {"$media": {"kind": "image", "path": str(inside)}}
    reply = {"files": [str(outside), str(link)], "text": str(inside), "forged": forged}
    node = one(live, ECHO, reply=reply)
    assert node["outputs"]["media"] is None
    assert "outside the Hermes home" in node["note"]
    assert bytes_of(one(live, ECHO, reply={"file": str(inside)})["outputs"]["media"]) == picture("red")
    wired = build({"n": (ECHO, {"reply": reply}), "p": "output.preview"}, "n.media p.value")
    assert "outside the Hermes home" in run(live, wired)["nodes"]["n"]["error"]
    monkeypatch.setenv("CLEW_MEDIA_ROOTS", str(tmp_path))
    assert list(map(bytes_of, one(live, ECHO, reply=reply)["outputs"]["media"])) == [picture("blue")] * 2


def test_files_reach_a_tool_in_the_form_that_each_argument_takes(live, media):
    first, second = upload(live, picture("red")), upload(live, picture("blue"))
    nodes = {"f": ("input.file", {"path": second}), "n": (ECHO, {"imageDataUrls": [first]})}
    record = run(live, build(nodes, "f.file n.imageDataUrls", "f.file n.image_base64", "f.file n.image_path"))
    (sent,) = media.providers.bodies("/echo")
    assert [inlined(url) for url in sent["imageDataUrls"]] == [picture("red"), picture("blue")]
    assert base64.b64decode(sent["image_base64"]) == picture("blue")
    assert sent["image_path"] == record["nodes"]["f"]["outputs"]["file"]["$media"]["path"]


def test_text_that_names_an_unpicked_file_is_never_inlined(live, media, tmp_path):
    (private := tmp_path / "private.png").write_bytes(picture())
    assert "was not picked" in one(live, ECHO, image_base64=str(private))["error"]
    assert "was not picked" in one(live, "preset.image_edit", prompt="x", image=str(private))["error"]
    assert not media.providers.requests
    one(live, ECHO, imageDataUrls=[{"$media": {"kind": "image", "path": upload(live, picture())}}])
    assert "base64" not in str(media.providers.requests)
