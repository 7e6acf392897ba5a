import struct
import sys

import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWidgets import QMenu

from app.viewer.window import open_file
from engine.nodes.files.formats import identify
from tests.support.clips import COLOURS, write_clip, write_tone
from tests.support.flows import build, run
from tests.support.media import picture as png
from tests.support.media import upload
from tests.support.media_flows import click_part, flow_of_files
from tests.support.models import doughnut
from tests.support.pages.media import MediaFlowsPage, ViewerPage
from widgets.viewers.image_view import ImageView
from widgets.viewers.model.view import ModelView

pytestmark = pytest.mark.qt_log_ignore("No audio device detected", "PulseAudioService", extend=True)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4")


@pytest.fixture
def look_at(user):
    windows = []

    def open_(path):
        windows.append(open_file(path, identify(path).kind))
        return ViewerPage(user, windows[-1])

    yield open_
    for viewer in windows:
        viewer.close()


def picture(path, colour, size=(2000, 1500)):
    Image.new("RGB", size, colour).save(path)
    return path


def centre_of(image):
    return image.pixelColor(image.rect().center())


def test_cards_show_thumbnails_that_open_the_viewer(open_window, user, workspace, tmp_path, clip, monkeypatch):
    (tmp_path / "ring.glb").write_bytes(doughnut())
    (tmp_path / "bad.png").write_bytes(picture(tmp_path / "red.png", "red").read_bytes()[:2000])
    files = [
        tmp_path / "red.png",
        clip,
        tmp_path / "ring.glb",
        tmp_path / "bad.png",
        picture(tmp_path / "5.png", "blue"),
    ]
    page = MediaFlowsPage(open_window(flow_of_files(workspace, files).id), user)
    page.wait_for_flow()
    user.focus(page.canvas)
    user.push("Run")
    user.until(lambda: page.rows("files") and page.state("files").more and "truncated" in page.rows("files")[3].text)
    user.until(lambda: all(row.image.width() > 1 for row in page.rows("files")[:3]), seconds=120)
    image, frame, model, bad = (row.image for row in page.rows("files"))
    assert centre_of(image) == QColor("red") and image.height() == 240 and bad is None
    assert frame.pixelColor(9, 9).green() > 150 and model.pixelColor(212, 150).alpha() == 255

    page.click("files", "item:2")
    viewer = ViewerPage(user)
    viewer.view(ModelView)
    user.press("Next")
    assert "truncated" in user.until(lambda: viewer.problem)
    viewer.push("Next")
    assert centre_of(viewer.view(ImageView).surface.sizes[0]) == QColor("blue")
    assert not viewer.can("next")

    opened, (run_id,) = [], (folder.name for folder in workspace.data_dir.glob("runs/*/"))
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()) or True)
    viewer.push("Show in folder")
    assert user.until(lambda: opened) == [str(workspace.runs.folder(run_id))]
    viewer.save("Save as", tmp_path / "kept.png")
    assert (tmp_path / "kept.png").read_bytes() == files[4].read_bytes()
    viewer.close()

    page.click("files", "more")
    viewer = ViewerPage(user)
    assert user.until(lambda: viewer.file_name) == "5.png"


def test_the_viewer_steps_through_all_the_files_of_a_run(open_window, user, workspace):
    files = {key: ("input.file", {"path": upload(workspace, png(key), f"{key}.png")}) for key in ("red", "blue")}
    flow = build(files | {"again": "output.preview"}, "red.file again.value")
    page = MediaFlowsPage.showing(flow, open_window, user, workspace)
    user.focus(page.canvas)
    user.push("Run")
    user.until(lambda: page.rows("again") and page.ending)
    page.click("again", "port:value")
    viewer = ViewerPage(user)
    assert user.until(lambda: viewer.file_name) == "red.png"
    assert viewer.facts.startswith("File")
    assert viewer.can("next") != viewer.can("previous")
    user.press("Next" if viewer.can("next") else "Prior")
    user.until(lambda: viewer.file_name == "blue.png")
    assert viewer.can("next") != viewer.can("previous")


def test_a_past_run_has_thumbnails_and_the_viewer(open_window, user, workspace, tmp_path):
    flow = flow_of_files(workspace, [picture(tmp_path / "red.png", "red"), write_tone(tmp_path / "tone.wav")])
    run(workspace, flow)
    page = MediaFlowsPage(open_window(flow.id), user)
    page.wait_for_flow()
    page.do("flow.runs")
    card = user.until(lambda: page.review and page.review.canvas.board.cards.get("files"))
    user.until(lambda: card.state and card.state.rows[0].image.width() > 1)
    assert card.state.rows[1].text == "tone.wav" and card.state.rows[1].clip
    click_part(user, page.review.canvas, "files", "item:0")
    viewer = ViewerPage(user)
    assert user.until(lambda: viewer.file_name) == "red.png" and viewer.can("next")


def test_an_image_zooms_about_the_pointer_and_pans(look_at, user, tmp_path):
    picture(tmp_path / "b.png", "blue")
    viewer = look_at(picture(tmp_path / "a.png", "red"))
    surface = user.find(ImageView).surface
    fitted, middle = surface.zoom, surface.mapToGlobal(surface.rect().center())
    assert fitted < 1 and "2000 × 1500" in viewer.facts
    user.click(middle + QPoint(0, 100), button=4, times=4)
    assert surface.zoom == pytest.approx(fitted * 1.25**4) and surface.offset.y() < -100
    before = surface.offset
    user.drag(middle, middle + QPoint(40, 30))
    assert (surface.offset - before).toTuple() == pytest.approx((40, 30))
    user.press("1")
    assert surface.zoom == 1
    user.press("f", "Right")
    user.until(lambda: viewer.file_name == "b.png")


def test_a_model_turns_and_its_tools_work(look_at, user, tmp_path):
    (tmp_path / "ring.glb").write_bytes(doughnut())
    viewer = look_at(tmp_path / "ring.glb")
    surface = user.find(ModelView).surface
    middle, frames = surface.mapToGlobal(surface.rect().center()), []

    def new_camera():
        user.until(lambda: surface.shown == surface.wanted and surface.shown.smooth)
        frames.append(surface.grab().toImage())
        assert frames.count(frames[-1]) == 1
        return surface.shown.camera

    first = new_camera()
    assert "2,304 triangles · 2.8 × 0.8 × 2.8 m" in viewer.facts
    user.drag(middle, middle + QPoint(80, 60))
    turned = new_camera()
    assert turned.yaw < first.yaw and turned.pitch > first.pitch
    user.drag(middle, middle + QPoint(80, 0), button=3)
    assert new_camera().target != turned.target
    user.click(middle, button=4)
    assert new_camera().distance < turned.distance
    user.press("f")
    assert new_camera().target == (0, 0, 0)
    user.press("w")
    new_camera()
    for key, choice in (("l", 3), ("b", -2)):
        user.press(key)
        menu = user.find(QMenu, within=viewer.window)
        user.click(menu.mapToGlobal(menu.actionGeometry(menu.actions()[choice]).center()))
        new_camera()
        user.focus(viewer.window)
    viewer.save("Save a snapshot", tmp_path / "shot.png")
    shot = Image.open(tmp_path / "shot.png").convert("RGB")
    assert shot.size == surface.size().toTuple() and shot.getpixel((1, 1)) == (0, 0, 0)
    user.push("Rotate by itself")
    user.until(lambda: surface.shown.camera.yaw < turned.yaw - 0.1)


def test_a_video_plays_seeks_and_has_a_volume(look_at, user, clip):
    viewer = look_at(clip)
    view = user.until(lambda: viewer.player).parent()
    user.until(lambda: view.player.position() > 0)
    user.until(lambda: not view.player.isPlaying())
    user.click(view.seek)
    assert view.player.position() == pytest.approx(1500, abs=100)
    wanted = pytest.approx(QColor(COLOURS[1]).getRgb(), abs=25)
    user.until(lambda: centre_of(view.player.videoSink().videoFrame().toImage()).getRgb() == wanted)
    user.click(view.volume)
    assert view.sound.volume() == pytest.approx(0.25, abs=0.03)
    user.press("m", "r", "space")
    assert view.sound.isMuted() and user.until(view.player.isPlaying)


def test_a_phones_upright_clip_is_described_as_it_is_shown(look_at, user, clip, tmp_path):
    content = bytearray(clip.read_bytes())
    struct.pack_into(">5i", content, content.find(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    (tmp_path / "upright.mov").write_bytes(content)
    viewer = look_at(tmp_path / "upright.mov")
    user.until(lambda: "180 × 320" in viewer.facts)


def test_audio_plays(look_at, user, tmp_path):
    viewer = look_at(write_tone(tmp_path / "tone.wav"))
    player = user.until(lambda: viewer.player)
    user.until(lambda: player.position() > 0)
    assert player.duration() == 2000


def test_without_multimedia_it_says_what_is_missing(look_at, user, clip, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6.QtMultimediaWidgets", None)
    viewer = look_at(clip)
    assert "libpulse0" in user.until(lambda: viewer.problem)


def test_a_text_file_is_masked(look_at, user, tmp_path):
    (tmp_path / "notes.txt").write_text("api_key=sk-abcdefghijklmnopqrstuvwxyz012345")
    viewer = look_at(tmp_path / "notes.txt")
    assert "abcdefghijkl" not in user.until(lambda: viewer.text)
    user.push("Reveal secrets")
    user.until(lambda: "abcdefghijkl" in viewer.text)
