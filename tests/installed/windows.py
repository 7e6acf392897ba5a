"""Windows, under Wine: the engine's tests, and the installer from its build to its removal."""

import json
import subprocess
import time

from engine import VERSION
from engine.flow.document import flow_to_json
from tests.installed.linux_server import LinuxServer
from tests.installed.root import HOME
from tests.installed.steps import step, until
from tests.installed.uses import FOUND, call_a_tool, let_hermes_run, use_the_chat, use_the_demo
from tests.installed.wine import CHECKOUT, HERMES_PYTHON, PYTHON, Wine
from tests.support.flows import build
from tests.support.hermes import make_hermes_home
from tests.support.providers import Providers

INSTALLER = f"clew-{VERSION}-windows-setup.exe"
_LOCAL = "users/ada/AppData/Local"
_FOLDER = rf"C:\{_LOCAL}\Programs\Clew".replace("/", "\\")
_CLEW, _WINDOW = ("wine", rf"{_FOLDER}\clew.exe"), ("wine", rf"{_FOLDER}\clew-window.exe")
_HERMES = ("wine", r"C:\hermes\Scripts\hermes.exe")
_MAX_DOWNLOAD = 120_000_000
_FOREIGN_TEXT = "Grüße → 世界"


def run_tests(options):
    with Wine(options.work) as wine:
        wine.copy_checkout()
        step("The engine's tests run, with a Windows Hermes")
        pytest = ("wine", PYTHON, "-m", "pytest", "-q")
        in_checkout = ("env", "-C", f"{HOME}/.wine/drive_c/clew", f"TEST_HERMES={HERMES_PYTHON}")
        # Most other tests of Hermes use its terminal or its file tools, whose bash hangs under Wine.
        for chosen in (
            ("-m", "not hermes", "tests/engine"),
            ("-m", "hermes", "tests/engine/bridge", "tests/engine/triggers"),
        ):
            subprocess.run(wine.command(*in_checkout, *pytest, *chosen), stdin=subprocess.DEVNULL, check=True)


def build_installer(options):
    with Wine(options.work) as wine:
        wine.copy_checkout()
        step("PyInstaller freezes Clew")
        # The pip that comes with Python 3.11 neither knows nor needs that option.
        for_pip = (*wine.trust_for_pip(), "PIP_USE_DEPRECATED=")
        wine.as_user(*for_pip, "wine", PYTHON, rf"{CHECKOUT}\packaging\build.py", "--freeze-only", r"--work=C:\build")
        step("Debian's makensis packs it")
        drive = f"{HOME}/.wine/drive_c"
        defines = (f"-DVERSION={VERSION}", f"-DPROGRAM={drive}/build/frozen/clew", f"-DINSTALLER={drive}/{INSTALLER}")
        # NSIS makes a 32-bit installer by default, which this Wine can't run.
        wine.as_user(
            "makensis", "-V2", "-WX", "-XTarget amd64-unicode", *defines, f"{drive}/clew/packaging/windows/clew.nsi"
        )
        size = (wine.drive / INSTALLER).stat().st_size
        step(f"The installer has {size / 1e6:.1f} MB")
        assert size <= _MAX_DOWNLOAD


def use_installer(options):
    with Wine(options.work) as wine:
        providers, program = Providers(), wine.drive / _LOCAL / "Programs/Clew"
        wine.forget(f"{_LOCAL}/hermes", f"{_LOCAL}/clew")
        # Clew must bring all that it needs.
        wine.path_folders = [r"C:\hermes\Scripts"]
        step("The installer runs, and makes an entry in the Start menu")
        wine.as_user("wine", rf"C:\{INSTALLER}", "/S")
        assert VERSION in wine.as_user(*_CLEW, "--version") and _menu_entries(wine)
        _check_files(program / "_internal")
        use_the_demo(wine, *_CLEW)
        _use_the_libraries(wine)
        _use_a_server(wine, options.work / "linux-server")

        home = make_hermes_home(wine.drive / _LOCAL / "hermes", providers.url)
        wine.hand_over(home)
        flow = call_a_tool(wine, *_CLEW)
        with wine.window(*_WINDOW):
            use_the_chat(wine, providers, flow)
        job = json.loads(wine.as_user(*_CLEW, "flow", "schedule", flow, "every 1h", "--json"))["job_id"]
        wine.as_user(*_CLEW, "connect")
        let_hermes_run(wine, providers, flow, job, _CLEW, _HERMES)
        assert any(FOUND in output.read_text("utf-8") for output in home.glob(f"cron/output/{job}/*.md"))
        assert not list(home.rglob("clew.log"))

        step("It is installed again over itself, and the schedule and the plugin keep working")
        wine.as_user("wine", rf"C:\{INSTALLER}", "/S")
        let_hermes_run(wine, providers, flow, job, _CLEW, _HERMES)

        step("Removing it leaves nothing of the program, and the user's data")
        wine.as_user("wine", rf"{_FOLDER}\uninstall.exe", "/S")
        until(lambda: not program.exists() and not _menu_entries(wine))
        assert list(home.glob("plugin-data/clew/flows/*.json"))
        providers.close()


def _menu_entries(wine):
    return list(wine.drive.glob("users/ada/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Clew.lnk"))


def _check_files(bundle):
    step("It has its licences, and neither of the DLLs that stand in for Windows' own")
    assert "===\nLGPL-3.0" in (bundle / "THIRD-PARTY.txt").read_text("utf-8")
    assert not [path for name in ("icuuc.dll", "mscms.dll") for path in bundle.rglob(name)]


def _use_the_libraries(wine):
    step("A flow runs Python, writes a workbook and reads it, and pipes out text from beyond the code page")
    path = f"{_FOREIGN_TEXT}.xlsx"
    nodes = {
        "rows": ("code.python", {"code": f"def main():\n    return [{{'word': {_FOREIGN_TEXT!r}}}]"}),
        "write": ("file.write", {"path": path}),
        "read": ("file.read", {"path": path}),
        "out": "output.preview",
    }
    flow = build(nodes, "rows.value write.value", "write.path read.after", "read.value out.value")
    (wine.home / "libraries.json").write_text(json.dumps(flow_to_json(flow)))
    assert _FOREIGN_TEXT in wine.as_user(*_CLEW, "--demo", "flow", "run", "libraries.json")


def _use_a_server(wine, folder):
    step("The command and the window work on a Linux server")
    with LinuxServer(folder, wine.drive / "relay.py") as server:
        remote = ("--remote", rf"exec:{HERMES_PYTHON} C:\relay.py", "--demo")
        assert "Morning briefing" in wine.as_user(*_CLEW, *remote, "cron", "list")
        runs = ("--demo", "flow", "runs", "List clean-up")
        before = len(server.ask(*runs))
        with wine.window(*_WINDOW, *remote, "List clean-up"):
            until(lambda: _press_run(wine) or len(server.ask(*runs)) > before)
            until(lambda: server.ask(*runs)[0]["status"] == "done")
            time.sleep(3)
            wine.screen("server")


def _press_run(wine):
    # Wine's balloon for a notification takes the keys.
    wine.focus(wine.window_named("Clew$"))
    wine.xdotool("key", "ctrl+Return")
