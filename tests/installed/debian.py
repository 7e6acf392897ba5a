"""The .deb and the tarball in a minimal Debian: install, use, upgrade and remove."""

import json
import os
import re
import shutil
import statistics
import sys
import time
from functools import partial

from PIL import ImageColor

from engine.flow.document import flow_to_json
from engine.storage.files import write_json
from tests.installed.root import HOME, Root
from tests.installed.steps import run, step, use_without_a_window
from tests.support.agent import script_model
from tests.support.clips import COLOURS, write_clip
from tests.support.flows import build
from tests.support.hermes import make_hermes_home
from tests.support.models import Glb, paint, torus
from tests.support.providers import Providers

HERMES = "hermes-agent[acp,mcp]==0.19.0"
PAGES = ("Flows", "Crons", "Webhooks", "Skills", "Layers", "Routines")
_OPTIONAL = re.compile(r"libqgtk3|libQt6FFmpegStub")
"""Used only where the desktop has GTK, or loaded by name."""


def try_out(dist, work):
    deb, tarball = (max(dist.glob(pattern), key=os.path.getmtime) for pattern in ("*.deb", "*.tar.xz"))
    root, providers = Root(work), Providers()
    clew = partial(root.as_user, "clew")
    shutil.copy(deb, root.path / "tmp/new.deb")
    step("An earlier version installs with only what it declares, and brings no Python")
    root.install(_as_earlier(deb, root))
    assert not list(root.path.glob("usr/bin/python*"))
    _check_files(root)
    use_without_a_window(clew)
    _use_the_window(root)
    _use_the_viewer(root)
    _install_hermes(root, work, providers)

    step("A tool is called through that Hermes")
    flow = build({"find": ("tool:web_search", {"query": "thread"}), "out": "output.preview"}, "find.text out.value")
    write_json(root.home / "search.json", flow_to_json(flow))
    root.hand_over()
    clew("flow", "import", "search.json")
    assert "About thread." in clew("flow", "run", flow.name, "--json")
    job = json.loads(clew("flow", "schedule", flow.name, "every 1h", "--json"))["job_id"]
    clew("connect")
    _let_hermes_run(root, providers, flow, job)

    step("Upgrade")
    root.install("/tmp/new.deb")
    assert "~" not in root.as_root("dpkg-query", "--show", "clew")
    clew("connect", "--check")
    _let_hermes_run(root, providers, flow, job)

    step("Removing it leaves nothing of the program, and all of the user's data")
    data = _contents(root.home / ".hermes/plugin-data")
    root.as_root("apt-get", "purge", "--yes", "clew")
    assert not (root.path / "opt/clew").exists() and not (root.path / "usr/bin/clew").is_symlink()
    assert data and data == _contents(root.home / ".hermes/plugin-data")

    step("The tarball runs from a folder with a space in its name, and finds that data")
    (root.home / "my apps").mkdir()
    run("tar", "--extract", "-f", tarball, "-C", root.home / "my apps")
    root.as_user("my apps/clew/add-to-menu")
    assert flow.name in root.as_user(".local/bin/clew", "flow", "list")
    with root.window("Clew$", ".local/bin/clew", "--demo"):
        root.as_user(".local/bin/clew", "connect")
    _let_hermes_run(root, providers, flow, job, ".local/bin/clew")
    providers.close()


def _as_earlier(deb, root):
    tree = root.path / "tmp/earlier"
    run("dpkg-deb", "--raw-extract", deb, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>~earlier", control.read_text()))
    run("dpkg-deb", "-Znone", "--build", tree, root.path / "tmp/earlier.deb")
    return "/tmp/earlier.deb"


def _check_files(root):
    step("It has a menu entry, an icon, AppStream data and licences, and every library that it links is there")
    share = root.path / "usr/share"
    assert "Exec=clew" in (share / "applications/clew.desktop").read_text()
    assert (share / "icons/hicolor/scalable/apps/clew.svg").exists() and list(share.glob("metainfo/*Clew*.xml"))
    notices = root.as_user("cat", "/usr/share/doc/clew/THIRD-PARTY.txt")
    assert all(name in notices for name in ("LESSER GENERAL PUBLIC", "trimesh", "numpy", "Phosphor", "Python 3"))
    libraries = [path for path in (root.path / "opt/clew").rglob("*.so*") if not _OPTIONAL.search(path.name)]
    inside = (f"/{path.relative_to(root.path)}" for path in libraries if not path.is_symlink())
    links = root.as_root("env", "LD_LIBRARY_PATH=/opt/clew/_internal", "ldd", *inside)
    assert not (missing := set(re.findall(r"(\S+) => not found", links))), missing


def _use_the_window(root):
    waits = []
    for _ in range(5):
        with root.window("Clew$", "clew", "--demo") as seconds:
            waits.append(seconds)
    step(f"The window shows {statistics.median(waits):.2f} s after launch (median of five); each page opens")
    with root.window("Clew$", "clew", "--demo"):
        for number, page in enumerate(PAGES, 1):
            root.xdotool("key", f"ctrl+{number}")
            root.until(partial(root.window_named, f"^{page}"))
            time.sleep(2)  # A fault in a page's background work must have time to show.
            root.screen(page.lower())
    with root.window("Clew$", "clew", "--demo", "monitor"):
        time.sleep(2)
        root.screen("monitor")
    assert not [log.read_text() for log in root.home.rglob("clew.log")]


def _use_the_viewer(root):
    def shows(name, colour):
        wanted = ImageColor.getrgb(colour)
        seen = root.screen(name).reduce(4).getcolors(1 << 20)
        return sum(n for n, found in seen if max(map(abs, map(int.__sub__, found, wanted))) < 25) > 3000

    step("The viewer draws a Draco model, and plays a video to its last second")
    glb = Glb()
    glb.place(
        glb.draco_mesh(torus(), paint(texture=glb.texture([[(255, 0, 255)]]), extensions={"KHR_materials_unlit": {}}))
    )
    (root.home / "ring.glb").write_bytes(bytes(glb))
    write_clip(root.home / "clip.mp4")
    with root.window("Clew$", "clew", "view", "ring.glb"):
        root.until(partial(shows, "model", "magenta"))
    with root.window("Clew$", "clew", "view", "clip.mp4"):
        root.until(lambda: shows("video", COLOURS[0]) or shows("video", COLOURS[1]))
        root.until(partial(shows, "video", COLOURS[-1]))


def _install_hermes(root, work, providers):
    step("Hermes is installed by itself, in the user's home")
    root.install("python3-venv")
    # Fetched out here, where pip is set up to reach an index.
    run(
        sys.executable,
        "-m",
        "pip",
        "download",
        "--python-version=3.11",
        "--only-binary=:all:",
        "-d",
        work / "wheels",
        HERMES,
    )
    shutil.copytree(work / "wheels", root.path / "tmp/wheels")
    root.as_user("python3", "-m", "venv", "hermes")
    root.as_user("hermes/bin/pip", "install", "--no-index", "--no-compile", "--find-links=/tmp/wheels", HERMES)
    (root.home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (root.home / ".local/bin/hermes").symlink_to(f"{HOME}/hermes/bin/hermes")
    make_hermes_home(root.home / ".hermes", providers.url)


def _let_hermes_run(root, providers, flow, job, program="clew"):
    def origins():
        runs = json.loads(root.as_user(program, "flow", "runs", "--json"))
        return [run["origin"] for run in runs if run["status"] == "done"]

    step("Hermes runs the flow on its schedule, and from a chat through the plugin")
    before = origins()
    root.as_user(".local/bin/hermes", "cron", "run", job)
    results = script_model(providers, ("flow_run", {"flow": flow.name}))
    root.as_user(".local/bin/hermes", "-z", "Run it")
    assert "About thread." in results[0], results
    assert origins() == ["chat", "cron", *before]


def _contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
