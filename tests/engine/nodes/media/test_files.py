"""The File node, uploads, and telling formats apart."""

import io
import json
import os
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple
from PIL import Image

from app.common.uploads import upload_file
from engine.errors import InvalidInput, Refused
from engine.nodes.files import file_node
from engine.nodes.files.arguments import goes_as_link
from engine.nodes.files.formats import BadMedia, identify
from engine.nodes.files.paths import spelled_path
from engine.nodes.files.references import references_in
from engine.nodes.files.shrinking import shrunk
from engine.nodes.files.uploads import Uploads
from engine.nodes.messages.recipients import recipients_of
from tests.support.flows import build, run
from tests.support.media import bytes_of, clip, model, picture, sound, upload

SAMPLES = {
    "a.png": (picture(), "image"),
    "a.JPG": (picture(kind="JPEG"), "image"),
    "a.gif": (picture(kind="GIF"), "image"),
    "a.webp": (picture(kind="WEBP"), "image"),
    "a.svg": (b'\xef\xbb\xbf<?xml version="1.0"?>\r\n<svg width="9"><rect/></svg>\r\n', "image"),
    "a.wav": (sound(), "audio"),
    "a.ogg": (b"OggS\0" + bytes(21) + b"\x01\xc8" + bytes(200), "audio"),
    "a.mp3": (b"\xff\xfb\x90\0" + bytes(32) + b"Xing\0\0\0\x03\0\0\0\x01\0\0\x01\x00" + bytes(204), "audio"),
    "a.mp4": (clip(), "video"),
    "a.webm": (b"\x1a\x45\xdf\xa3\x87\x42\x82\x84webm\x18\x53\x80\x67\x40\xc8" + bytes(200), "video"),
    "a.glb": (model(), "model3d"),
}


def read(workspace, path, picked=False, **params):
    for consent in file_node.pick(str(path), workspace.home) if picked else ():
        workspace.grants.give("f_test", "f", consent.kind, consent.scope)
    return run(workspace, build({"f": ("input.file", {"path": str(path), **params})}))["nodes"]["f"]


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "my photo.png").write_bytes(picture())
    return path


@pytest.mark.parametrize("name", SAMPLES)
def test_a_whole_file_is_known_and_a_truncated_one_is_refused(tmp_path, name):
    content, kind = SAMPLES[name]
    (path := tmp_path / name).write_bytes(content)
    assert identify(path).kind == identify(path, "no suffix").kind == kind
    path.write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(BadMedia, match="truncated"):
        identify(path)


@given(st.sampled_from(list(SAMPLES)), st.integers(0, 300), st.binary(max_size=30), st.booleans())
def test_damage_is_never_a_crash(tmp_path, name, at, noise, keep_rest):
    content, kind = SAMPLES[name]
    (path := tmp_path / name).write_bytes(content[:at] + noise + (content[at + len(noise) :] if keep_rest else b""))
    try:
        assert identify(path).kind == kind
    except BadMedia as error:
        assert name in str(error)


def test_the_shared_models_are_whole(shared):
    assert {identify(path).kind for path in (shared / "glb").glob("*.glb")} == {"model3d"}


def test_a_mislabelled_file_says_what_it_is(workspace):
    assert "should be an image, but it is a video" in read(workspace, upload(workspace, clip(), "a.png"))["error"]
    assert (
        "should be audio, but it is text" in read(workspace, upload(workspace, b"hi", "a.txt"), kind="audio")["error"]
    )
    media = read(workspace, upload(workspace, picture(kind="JPEG"), "a.png"))["outputs"]["file"]["$media"]
    assert (media["file"], media["mime"]) == ("a.jpg", "image/jpeg")
    assert read(workspace, upload(workspace, b"hi", "a.png"), kind="file")["status"] == "done"


def test_a_typed_path_needs_a_pick_and_a_pick_is_for_that_file_alone(workspace, photo, tmp_path):
    assert "was not picked" in read(workspace, photo)["error"]
    (link := tmp_path / "link.png").symlink_to(photo)
    assert bytes_of(read(workspace, link, picked=True)["outputs"]["file"]) == picture()
    (other := tmp_path / "other.png").write_bytes(picture("red"))
    link.unlink()
    link.symlink_to(other)
    assert "was not picked" in read(workspace, link)["error"]


def test_an_upload_needs_no_pick_however_its_path_is_written(api, workspace, photo):
    copy = Path(upload_file(api, str(photo)))
    for text in (copy, f' "{copy}" \r\n', copy.as_uri(), f"{copy.parent.name}/{copy.name}"):
        assert bytes_of(read(workspace, text)["outputs"]["file"]) == picture()
    (link := copy.with_name("way-out.png")).symlink_to(photo)
    assert "was not picked" in read(workspace, link)["error"]


@pytest.mark.parametrize(
    "name",
    [
        *(".env", "project/.ENV.local", "auth.json", "config.yaml.bak", "mcp-tokens/server.json"),
        *("profiles/work/auth.json", "webhook_subscriptions.json", "plugin-data/clew/grant.key"),
    ],
)
def test_credentials_are_never_read(api, workspace, home, tmp_path, name):
    (secret := home / name).parent.mkdir(parents=True, exist_ok=True)
    secret.write_text("{}".ljust(32))
    (link := tmp_path / "notes.txt").symlink_to(secret)
    for path in (secret, link):
        workspace.grants.give("f_test", "f", "file", str(secret))
        assert "may hold credentials" in read(workspace, path)["error"]
        with pytest.raises(Refused):
            upload_file(api, str(path))


def test_a_hard_link_to_a_credential_is_that_credential(workspace, home, tmp_path):
    (home / ".env").write_text("KEY=1")
    (twin := tmp_path / "notes.txt").hardlink_to(home / ".env")
    with pytest.raises(Refused):
        file_node.pick(str(twin), workspace.home)


@pytest.mark.parametrize(
    "text",
    [
        *("../a.png", r"C:\a\..\b.png", r"\\server\share\a.png", "//server/share/a.png", r"\\?\C:\a.png"),
        *(
            r"\\.\pipe\a",
            "file://server/a.png",
            "/dev/zero",
            "/./dev/zero",
            "/proc/self/environ",
            r"C:\a\NUL.txt",
            "a\0",
        ),
    ],
)
def test_traversal_network_and_device_paths_are_refused_by_their_spelling(workspace, text):
    with pytest.raises(InvalidInput):
        spelled_path(text)
    assert workspace.catalog.graph(build({"f": ("input.file", {"path": text})})).errors


def test_a_drop_has_a_limit_and_must_be_a_file(api, tmp_path):
    with (big := tmp_path / "big.bin").open("wb") as stream:
        stream.truncate(26 * 1024**2)
    for path, cause in ((big, "the limit is 25 MiB"), (tmp_path, "a folder"), (tmp_path / "gone", "no file")):
        with pytest.raises(InvalidInput, match=cause):
            upload_file(api, str(path))


def test_only_copies_that_went_unused_for_30_days_are_swept(workspace):
    named, was_read, unused, recent = (Path(upload(workspace, picture((n, 0, 0)))) for n in range(4))
    workspace.library.add(build({"f": ("input.file", {"path": str(named)})}))
    (own := Uploads(workspace.home).folder / "mine").mkdir()
    for folder in (named.parent, was_read.parent, unused.parent, own):
        os.utime(folder, (0, time.time() - 31 * 86400))
    read(workspace, was_read)
    Uploads(workspace.home).sweep()
    assert [path.exists() for path in (named, was_read, unused, recent, own)] == [True, True, False, True, True]


def test_the_command_line_uploads_a_file_for_a_run(clew, photo):
    flow = clew("flow", "new", "--template", "describe-image", "--json").json["id"]
    refused = clew("flow", "run", flow, "--to", "Picture", "--input", f"Picture={photo}", "--json")
    assert (refused.status, "clew flow upload" in refused.out) == (1, True)
    copy = clew("flow", "upload", photo).out.strip()
    assert clew("flow", "run", flow, "--to", "Picture", "--input", f"Picture={copy}").status == 0


def test_only_whole_values_outside_prose_name_media():
    result = {
        "output": "/h/a.png",
        "description": "https://example.org/a.png",
        "detail": "saved to /h/b.png for you",
        "page": {"url": "https://example.org/about"},
        "images": [{"url": "https://example.org/made?id=1", "license": "https://example.org/terms"}],
        "saved": "/h/c.glb",
    }
    assert [(r.text, r.kind) for r in references_in(result, False)] == [
        ("https://example.org/made?id=1", "image"),
        ("/h/c.glb", "model3d"),
    ]
    assert not references_in({"result": "MEDIA:/h/a.png"}, False)


@pytest.mark.parametrize(("mib", "hours", "as_link"), [(0.5, 0, False), (2, 0, True), (2, 24, False), (9, 24, True)])
def test_a_link_that_may_have_expired_is_used_only_as_a_last_resort(mib, hours, as_link):
    media = {"source": "https://example.org/a.png", "fetched": time.time() - hours * 3600}
    assert goes_as_link(media, mib * 2**20) == as_link
    assert not goes_as_link({}, mib * 2**20)


def test_recipients_are_home_channels_and_seen_chats(workspace, home):
    (home / ".env").write_text("SIGNAL_HOME_CHANNEL=+15550101\n")
    chats = {"telegram": [{"id": "-100", "name": "Family"}, "junk"], "slack": None}
    (home / "channel_directory.json").write_text(json.dumps({"platforms": chats}))
    assert [(r.name, r.target) for r in recipients_of(workspace.home).recipients] == [
        ("Home channel", "signal"),
        ("Family", "telegram:-100"),
    ]


@pytest.mark.parametrize("text", ['{"platforms": {"signal": [{"id"', "", "[]", '{"platforms": []}'])
def test_a_damaged_directory_is_named_and_hides_no_home_channel(workspace, home, text):
    (home / ".env").write_text("SIGNAL_HOME_CHANNEL=+15550101\n")
    listed, fault = astuple(recipients_of(workspace.home))
    assert listed
    assert not fault
    (home / "channel_directory.json").write_text(text)
    still_listed, fault = astuple(recipients_of(workspace.home))
    assert still_listed == listed
    assert "channel_directory.json" in fault


@pytest.mark.parametrize(
    ("mode", "fill", "encoding", "mime", "pixel"),
    [
        ("RGBA", (200, 0, 0, 0), "PNG", "image/png", (0,)),
        ("RGBA", (200, 0, 0, 255), "PNG", "image/jpeg", (200, 0, 0)),
        ("I;16", 100 * 257, "TIFF", "image/jpeg", (100, 100, 100)),
        ("CMYK", (255, 0, 0, 0), "JPEG", "image/jpeg", (0, 255, 255)),
        ("L", 100, "BMP", "image/jpeg", (100, 100, 100)),
    ],
)
def test_a_smaller_copy_keeps_colour_and_transparency(tmp_path, mode, fill, encoding, mime, pixel):
    Image.new(mode, (8192, 400), fill).save(tmp_path / "large", encoding)
    copy = shrunk(tmp_path / "large", "large", 2000)
    image = Image.open(io.BytesIO(copy.content))
    assert (copy.mime, image.get_format_mimetype(), image.size) == (mime, mime, copy.size)
    assert len(copy.content) <= 2000
    assert image.getpixel((0, 0))[-len(pixel) :] == pytest.approx(pixel, abs=3)
