import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.display import use_own_display
from tests.support.hermes import HERMES_PYTHON, REPO, SHARED, make_hermes_home
from tests.support.providers import Providers
from tests.support.scratch import is_personal
from tests.support.serialised import api_of
from tests.support.windows import IS_WINDOWS, IS_WINE, make_fixtures_portable

settings.register_profile(
    "clew", derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
# Wine takes many times as long over a file.
settings.register_profile("wine", settings.get_profile("clew"), max_examples=15)
settings.load_profile("wine" if IS_WINE else "clew")
if IS_WINDOWS:
    make_fixtures_portable()


@pytest.fixture(autouse=True)
def _own_machine(tmp_path, monkeypatch):
    """No test sees the developer's home, Hermes or proxy."""
    for name in list(os.environ):
        if is_personal(name):
            monkeypatch.delenv(name)
    user = tmp_path / "user"
    user.mkdir(exist_ok=True)
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(user))
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(user / "no-hermes"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty Hermes home, with no Hermes installed."""
    folder = tmp_path / "home"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("HERMES_HOME", str(folder))
    return folder


@pytest.fixture
def workspace(home):
    with Workspace(Home(home)) as opened:
        yield opened


@pytest.fixture
def api(workspace):
    """A person's. Every call goes through its serialised form."""
    with api_of(workspace) as opened:
        yield opened


@pytest.fixture
def providers():
    server = Providers()
    yield server
    server.close()


@pytest.fixture(scope="session")
def hermes_python():
    """Every test that starts Hermes needs this, directly or through a fixture, so that it is run on each version."""
    assert HERMES_PYTHON.exists(), f"There is no Hermes at {HERMES_PYTHON}. Run packaging/test."
    return HERMES_PYTHON


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "hermes_python" in item.fixturenames:
            item.add_marker("hermes")


@pytest.fixture
def hermes(home, providers, hermes_python, monkeypatch):
    """Makes `home` that of real Hermes. Gives `configure(env=, **config)`, to call before Hermes starts."""
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))

    def configure(**config):
        return make_hermes_home(home, providers.url, **config)

    configure()
    return configure


@pytest.fixture
def clew(home):
    """Runs the command in a process of its own. With --json, the result has the document as `json`."""

    def run(*arguments, stdin="", **options):
        command = [sys.executable, "-m", "app", *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", cwd=REPO, timeout=200, **options
        )
        document = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return SimpleNamespace(status=done.returncode, out=done.stdout, err=done.stderr, json=document)

    return run


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("The shared data is not beside this checkout.")
    return SHARED


@pytest.fixture(scope="session")
def qapp(tmp_path_factory):
    use_own_display()
    from PySide6.QtCore import QSettings

    from app.shell.startup import start_qt

    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path_factory.mktemp("qt")))
    return start_qt()


@pytest.fixture
def user(qtbot):
    if sys.platform != "linux":
        pytest.skip("Real mouse and key events are sent through X11.")
    from tests.support.user import User

    return User(qtbot)


@pytest.fixture
def open_window(qtbot, workspace, request):
    """Gives `open(target="flows", workspace=workspace, server=None)`.

    Any exception in the window fails the test, and so does a call that its GUI thread makes over a link.
    """
    from PySide6.QtCore import QEvent, QSettings
    from PySide6.QtWidgets import QApplication

    from app.cli.main_window import EXTENSIONS, new_main_window
    from tests.support.window_link import WindowServer, goes_through_the_pipe

    QSettings().clear()
    windows, servers = [], []

    def open_(target="flows", workspace=workspace, server=None):
        if server := server or (goes_through_the_pipe(request.module) and WindowServer(workspace)):
            servers.append(server)
        window = new_main_window(server.window_api() if server else api_of(workspace))
        windows.append(window)
        window.open_target(target)
        window.move(0, 0)
        with qtbot.waitExposed(window):
            window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow, timeout=30_000)
        # They add to the header, which moves what a test is about to click.
        qtbot.waitUntil(lambda: len(window.extensions) == len(EXTENSIONS), timeout=60_000)
        return window

    yield open_
    for window in windows:
        window.close_now()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for server in servers:
        server.close()
    assert not [call for server in servers for call in server.link.on_gui_thread]
