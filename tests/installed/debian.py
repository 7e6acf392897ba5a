"""The .deb and the tarball in a minimal Debian: install, use, upgrade and remove."""

import json
import os
import re
import shutil
import statistics
import sys
from functools import partial
from pathlib import Path

from engine import VERSION
from tests.installed.root import HOME, Root
from tests.installed.steps import run, step
from tests.installed.uses import call_a_tool, let_hermes_run, use_the_chat, use_the_demo, use_the_viewer
from tests.support.hermes import REPO, make_hermes_home
from tests.support.providers import Providers

HERMES = "hermes-agent[acp,mcp]==0.19.0"
_EARLIER = re.sub(r"\d", "0", VERSION)
_OPTIONAL = re.compile(r"libqgtk3|libQt6FFmpegStub")
"""Used only where the desktop has GTK, or loaded by name."""


def try_out(options):
    deb, tarball = (max(options.dist.glob(pattern), key=os.path.getmtime) for pattern in ("*.deb", "*.tar.xz"))
    root, providers = Root(options.work, "deb"), Providers()
    clew = partial(root.as_user, "clew")
    step("An earlier version installs with only what it declares, and brings no Python")
    root.install(_as_earlier(deb, root))
    assert not list(root.path.glob("usr/bin/python*")) and _EARLIER in clew("--version")
    _check_files(root)
    use_the_demo(root, "clew")
    _time_the_window(root)
    use_the_viewer(root, "clew")

    _install_hermes(root, providers)
    flow = call_a_tool(root, "clew")
    job = json.loads(clew("flow", "schedule", flow, "every 1h", "--json"))["job_id"]
    clew("connect")
    let_hermes_run(root, providers, flow, job)

    step("It is upgraded while its window is open")
    shutil.copy(deb, root.path / "tmp/new.deb")
    with root.window("clew"):
        root.install("/tmp/new.deb")
        assert VERSION in clew("--version")
        use_the_chat(root, providers, flow)
    let_hermes_run(root, providers, flow, job)
    assert not list(root.home.rglob("clew.log"))

    step("Removing it leaves nothing of the program, and all of the user's data")
    data = _contents(root.home / ".hermes/plugin-data")
    root.as_root("apt-get", "purge", "--yes", "clew")
    assert not (root.path / "opt/clew").exists() and not (root.path / "usr/bin/clew").is_symlink()
    assert data and data == _contents(root.home / ".hermes/plugin-data")

    step("The tarball runs from a folder with a space in its name, and finds that data")
    (root.home / "my apps").mkdir()
    run("tar", "--extract", "-f", tarball, "-C", root.home / "my apps")
    root.as_user("my apps/clew/add-to-menu")
    assert f'Exec="{HOME}/.local/bin/clew"' in (root.home / ".local/share/applications/clew.desktop").read_text()
    with root.window(".local/bin/clew", flow):
        root.as_user(".local/bin/clew", "connect")
    let_hermes_run(root, providers, flow, job, [".local/bin/clew"])
    providers.close()


def _as_earlier(deb, root):
    """The same program under a lower version, so that the plugin that it writes is out of date afterwards."""
    tree = root.path / "tmp/earlier"
    run("dpkg-deb", "--raw-extract", deb, tree)
    for file in (tree / "DEBIAN/control", tree / "opt/clew/_internal/engine/__init__.pyc"):
        file.write_bytes(file.read_bytes().replace(VERSION.encode(), _EARLIER.encode(), 1))
    run("dpkg-deb", "-Znone", "--build", tree, root.path / "tmp/earlier.deb")
    shutil.rmtree(tree)
    return "/tmp/earlier.deb"


def _check_files(root):
    step("It has a menu entry, an icon, AppStream data, licences, and every library and module that it uses")
    share, bundle = root.path / "usr/share", root.path / "opt/clew/_internal"
    assert "Exec=clew" in (share / "applications/clew.desktop").read_text()
    assert (share / "icons/hicolor/scalable/apps/clew.svg").exists() and list(share.glob("metainfo/*Clew*.xml"))
    notices = root.as_user("cat", "/usr/share/doc/clew/THIRD-PARTY.txt")
    for title in ("LGPL-3.0", "Python 3", "trimesh", "numpy", "NodeGraphQt", "QtAwesome", "libxcb-cursor"):
        assert f"===\n{title}" in notices, title
    libraries = [path for path in bundle.rglob("*.so*") if not _OPTIONAL.search(path.name)]
    inside = (f"/{path.relative_to(root.path)}" for path in libraries if not path.is_symlink())
    links = root.as_root("env", "LD_LIBRARY_PATH=/opt/clew/_internal", "ldd", *inside)
    assert not (missing := set(re.findall(r"(\S+) => not found", links))), missing
    assert not (failed := run(sys.executable, "-ISB", Path(__file__).with_name("imports.py"), REPO, bundle)), failed


def _time_the_window(root):
    waits = []
    for _ in range(5):
        with root.window("clew", "--demo") as seconds:
            waits.append(seconds)
    step(f"The window showed {statistics.median(waits):.2f} s after launch (median of five)")


def _install_hermes(root, providers):
    step("Hermes is installed by itself, in the user's home")
    root.install("python3-venv")
    root.as_user("python3", "-m", "venv", "hermes")
    root.as_user(*root.trust_for_pip(), "hermes/bin/pip", "install", "--no-compile", HERMES)
    (root.home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (root.home / ".local/bin/hermes").symlink_to(f"{HOME}/hermes/bin/hermes")
    make_hermes_home(root.home / ".hermes", providers.url)
    root.hand_over()


def _contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
