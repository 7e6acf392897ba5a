"""The wheel, and `pip install git+file://`, each used from outside the checkout."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from PIL import Image

from engine.flow.document import flow_to_json
from engine.storage.files import write_json
from tests.installed.steps import run, step, use_without_a_window
from tests.support.display import start_display
from tests.support.flows import build
from tests.support.hermes import HERMES_PYTHON, REPO, make_hermes_home
from tests.support.models import doughnut
from tests.support.providers import Providers
from tests.support.scratch import is_personal


def try_out(dist, work):
    """Both install what is committed."""
    source, folder = work / "source", work / "pip"
    for old in (source, folder):
        shutil.rmtree(old, ignore_errors=True)
    run("git", "clone", REPO, source)
    run(sys.executable, "-m", "venv", folder)
    pip = (folder / "bin" / "python", "-m", "pip")
    run(*pip, "wheel", "--no-deps", "--wheel-dir", dist, source)
    wheel = max(dist.glob("clew-*.whl"), key=os.path.getmtime)
    tracked = (
        run("git", "-C", source, "ls-files", "-z", "app", "widgets", "engine", "resources").strip("\0").split("\0")
    )
    assert not (missing := set(tracked) - set(zipfile.ZipFile(wheel).namelist())), f"The wheel lacks {missing}"
    for requirement in (wheel, f"git+{REPO.as_uri()}"):
        step(f"pip install {requirement}")
        run(*pip, "install", requirement)
        with tempfile.TemporaryDirectory() as elsewhere:
            _use(folder / "bin" / "clew", Path(elsewhere))
        run(*pip, "uninstall", "--yes", "clew")


def _use(program, user):
    inherited = {name: value for name, value in os.environ.items() if not is_personal(name) and name != "PYTHONPATH"}
    own = {"HOME": str(user), "DISPLAY": start_display(), "CLEW_HERMES_PYTHON": str(HERMES_PYTHON)}

    def clew(*words):
        return run(program, *words, cwd=user, env=inherited | own)

    use_without_a_window(clew)
    step("A model is drawn, and a tool is called through Hermes")
    (user / "ring.glb").write_bytes(doughnut())
    clew("view", "ring.glb", "--snapshot", "ring.png")
    assert Image.open(user / "ring.png").getbbox()
    providers = Providers()
    make_hermes_home(user / ".hermes", providers.url)
    write_json(user / "search.json", flow_to_json(build({"find": ("tool:web_search", {"query": "thread"})})))
    assert "About thread." in clew("flow", "run", "search.json", "--json")
    providers.close()
