"""Hermes is found, and does its work, in each layout that it is installed in. Each is built around its real code."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from engine.bridge import locate
from engine.home.installed_hermes import installed_hermes
from tests.support.flows import build, run
from tests.support.hermes import HERMES_BIN, HERMES_IS_0_19
from tests.support.hermes_source import Checkout

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The launchers are POSIX scripts.")
since_0_22 = pytest.mark.skipif(HERMES_IS_0_19, reason="Hermes 0.19 has no such layout.")

# Hermes' own code writes the launcher, and says where it looks for the libraries.
PUBLISH = """
import sys
from pathlib import Path
source = Path(sys.argv[1])
sys.path.insert(0, str(source))
from hermes_cli._launchers import mint_launcher
from pm.environments import install_state_dir
(source / ".hermes" / "bin").mkdir(parents=True)
mint_launcher("hermes", source, source / ".hermes" / "bin", Path(sys.executable), None)
print(install_state_dir(source))
"""


@pytest.fixture(scope="module")
def _checkout(tmp_path_factory, hermes_python):
    return Checkout(hermes_python, tmp_path_factory.mktemp("checkout") / "source")


@pytest.fixture
def checkout_at(_checkout):
    """Moves the one copy of the source into place, and back afterwards."""
    kept = _checkout.source

    def move(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        _checkout.source = _checkout.source.rename(folder)
        return _checkout

    yield move
    for added in (".hermes", "venv"):
        shutil.rmtree(_checkout.source / added, ignore_errors=True)
    _checkout.source = _checkout.source.rename(kept)


@pytest.fixture
def works(hermes, workspace, tmp_path, monkeypatch):
    """Asserts that Clew finds this source by itself, and runs a command and a model call through it."""
    hermes(plugins={"config": {"clew": {"allow_tools": ["terminal"]}}})
    monkeypatch.delenv("CLEW_HERMES_PYTHON")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")

    def check(source):
        nodes = {"sh": ("tool:terminal", {"command": "echo Hi"}), "llm": "llm.complete"}
        record = run(workspace, build(nodes, "sh.text llm.prompt"))
        assert record["nodes"]["llm"]["outputs"] == {"text": "Answer to: Hi"}, record["error"]
        assert installed_hermes(workspace.home).folder.resolve() == source.resolve()

    return check


def on_path(tmp_path, launcher):
    (link := tmp_path / "user" / ".local" / "bin" / "hermes").parent.mkdir(parents=True)
    link.symlink_to(launcher)


def manage(checkout):
    state = subprocess.check_output([checkout.bare_python, "-I", "-c", PUBLISH, checkout.source], text=True).strip()
    checkout.environment(environment := Path(state) / "environments" / "1")
    (environment.parents[1] / "facts.json").write_text(
        json.dumps({"packages": {"venv": {"environment": str(environment)}}})
    )
    return checkout.source / ".hermes" / "bin" / "hermes"


def test_pip_pipx_and_uv(works, tmp_path):
    on_path(tmp_path, HERMES_BIN / "hermes")
    works(next(HERMES_BIN.parent.glob("lib/python3*/site-packages")))


@pytest.mark.parametrize("system_wide", [False, True])
def test_the_old_installer(works, checkout_at, home, tmp_path, monkeypatch, system_wide):
    monkeypatch.setattr(locate, "_SYSTEM_SOURCE", tmp_path / "lib" / "hermes-agent")
    checkout = checkout_at(locate._SYSTEM_SOURCE if system_wide else home / "hermes-agent")
    checkout.environment(checkout.source / "venv")
    works(checkout.source)


@since_0_22
def test_the_managed_install_beside_a_stale_environment(works, checkout_at, home):
    checkout = checkout_at(home / "hermes-agent")
    subprocess.run([checkout.bare_python, "-m", "venv", "--without-pip", checkout.source / "venv"], check=True)
    manage(checkout)
    works(checkout.source)


@since_0_22
@pytest.mark.parametrize("named", [False, True])
def test_a_managed_install_elsewhere(works, checkout_at, tmp_path, monkeypatch, named):
    checkout = checkout_at(tmp_path / "Zoë's programs" / "hermes agent")
    launcher = manage(checkout)
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(launcher)) if named else on_path(tmp_path, launcher)
    works(checkout.source)


@since_0_22
def test_the_desktop_bundle(works, checkout_at, tmp_path):
    bundle = tmp_path / "Hermes.app" / "payload"
    checkout = checkout_at(bundle / "hermes-agent")
    site = checkout.environment(bundle / "venv")
    (bundle / "manifest.json").write_text(json.dumps({"repo": "hermes-agent", "venv": "venv", "store": "tools"}))
    for folder in ("bin", "tools"):
        (bundle / folder).mkdir()
    (bundle / "tools" / "python3").symlink_to(checkout.bare_python)
    (bundle / "bin" / "hermes").write_text(
        '#!/bin/sh\nPYTHON="$ROOT/tools/python3"\nREPO="$ROOT/hermes-agent"\n'
        f'SITE="$ROOT/{site.relative_to(bundle)}"\nexit 2\n'
    )
    (bundle / "bin" / "hermes").chmod(0o755)
    on_path(tmp_path, bundle / "bin" / "hermes")
    works(checkout.source)
