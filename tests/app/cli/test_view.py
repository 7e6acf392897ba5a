import base64
import json
import os

import pytest
from PIL import Image

from tests.support.clips import write_clip
from tests.support.models import Glb, doughnut


@pytest.fixture
def snapshot(clew, qapp, tmp_path):
    def take(path, *options, **environment):
        done = clew("view", path, "--snapshot", tmp_path / "out.png", "--json", *options, env=os.environ | environment)
        done.image = Image.open(tmp_path / "out.png").convert("RGBA") if done.status == 0 else None
        return done

    return take


def test_a_model(snapshot, tmp_path):
    (tmp_path / "ring.GLB").write_bytes(doughnut())
    done = snapshot(tmp_path / "ring.GLB", "--size", "300x200")
    assert (done.json["triangles"], done.image.size) == (2304, (300, 200))
    assert done.image.getpixel((0, 0))[3] == 0 and done.image.getpixel((150, 120))[3] == 255

    done = snapshot(tmp_path / "ring.GLB", QT_QPA_PLATFORM="offscreen")
    assert done.status == 2 and "need OpenGL 3.3" in done.err


def test_a_gltf_is_drawn_if_it_holds_its_geometry(snapshot, tmp_path):
    glb = Glb()
    glb.place(glb.mesh())

    def take(uri):
        (tmp_path / "square.GLTF").write_text(json.dumps(glb.tree | {"buffers": [{"uri": uri}]}), "utf-8-sig")
        return snapshot(tmp_path / "square.GLTF", "--size", "60x60").json

    assert take(f"data:application/octet-stream;base64,{base64.b64encode(glb.binary).decode()}")["size"] == [2, 2, 0]
    assert "another file (square.bin)" in take("square.bin")["error"]
    (tmp_path / "point.obj").write_text("v 0 0 0")
    assert "Export it as .glb" in snapshot(tmp_path / "point.obj").json["error"]


def test_a_video_gives_a_frame_from_a_little_way_in(snapshot, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4")
    done = snapshot(clip)
    assert done.image.size == (320, 180) and done.err == ""
    assert done.image.getpixel((160, 90))[:3] == pytest.approx((0x20, 0xB0, 0x40), abs=25)

    clip.write_bytes(clip.read_bytes()[:900])
    assert "truncated" in snapshot(clip).json["error"]


def test_a_photo_is_turned_upright(snapshot, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (400, 200)).save(tmp_path / "photo.jpg", exif=exif)
    assert snapshot(tmp_path / "photo.jpg", "--size", "100x100").image.size == (50, 100)


def test_bad_files_are_explained(snapshot, clew, tmp_path):
    Image.effect_noise((300, 300), 60).save(tmp_path / "whole.jpg")
    (tmp_path / "half.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:9000])
    (tmp_path / "page.png").write_text("<html>Bad gateway</html>")
    for name, cause in (
        ("half.jpg", "truncated"),
        ("page.png", "a web page"),
        ("gone.png", "not there"),
        (".", "not a file"),
    ):
        done = snapshot(tmp_path / name)
        assert done.status == 2 and cause in done.json["error"], name
    assert not (tmp_path / "out.png").exists()
    assert "itself" in clew("view", tmp_path / "whole.jpg", "--snapshot", tmp_path / "whole.jpg").err


def test_an_svg_is_drawn_unless_it_names_another_file(snapshot, tmp_path):
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 2"><rect width="2" height="2" fill="red"/>{}</svg>'
    )
    (tmp_path / "a.svg").write_text(drawing.format(""))
    image = snapshot(tmp_path / "a.svg", "--size", "200x200").image
    assert (image.size, image.getpixel((50, 50)), image.getpixel((150, 50))[3]) == ((200, 100), (255, 0, 0, 255), 0)
    (tmp_path / "a.svg").write_text(drawing.format('<image href="out.png" width="4" height="2"/>'))
    assert "outside" in snapshot(tmp_path / "a.svg").json["error"]
