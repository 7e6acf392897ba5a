"""`clew remote setup`: once whole, over a real sshd; then each mishap, with a small Clew and a stand-in for docker."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grimp
import psutil
import pytest
from msgspec.structs import replace
from packaging.utils import canonicalize_name as plain

from app.cli.main import main
from engine.api import Actor, flows, plugin, runs
from engine.errors import Cancelled, Refused
from engine.home.clew_command import source_folder
from engine.remote.address import SERVER_FOLDER
from engine.remote.client import open_remote
from engine.remote.errors import CannotConnect
from engine.remote.setup import client, parcel
from engine.remote.setup.client import ServerSetup, SetupFailed
from engine.remote.setup.parcel import own_parcel
from tests.support.flows import build
from tests.support.ssh_server import NoSshServer, SshServer, script
from tests.support.wheelhouse import with_dependencies, write_wheel, write_wheelhouse

pytestmark = pytest.mark.skipif(os.name == "nt", reason="A server runs Linux or macOS.")
PERSON = Actor("person")
PATIENCE_S = 60
OWN = own_parcel()
PYTHON = os.path.realpath(sys.executable)
# With "wait", it imports only after it is told to, as a long run may.
SMALL_CLEW = """
import sys
if sys.argv[1:]:
    print("started", flush=True)
    input()
from app.name import NAME
print(NAME)
"""


class Container:
    """A bare one, with a few of the system's programs. The Clew that it is sent only prints its name."""

    def __init__(self, folder, monkeypatch):
        self._monkeypatch, self._scratch = monkeypatch, folder
        self.home, self.programs = folder / "Zoë's $home", folder / "programs"
        self.folder = self.home / SERVER_FOLDER
        self.clew = self.folder / "bin" / "clew"
        for made in (self.home, self.programs):
            made.mkdir()
        for name in ("sh", "cat", "tail", "tr", "sed", "dirname", "readlink", "id", "stat", "mkdir", "ln"):
            (self.programs / name).symlink_to(shutil.which(name))
        (self.programs / "python3").symlink_to(PYTHON)
        self.enter_with("")
        monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("THERE", str(self.home))
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setattr(ServerSetup, "_shake_hands", lambda self: [])
        self.use_pip("")

    def enter_with(self, line):
        enter = f'shift 2; [ "$1" = -u ] && shift 2; shift; HOME=$THERE PATH={self.programs} exec "$@"'
        script(self._scratch / "bin" / "docker", f"{line}\n{enter}")

    def use_pip(self, code):
        (self._scratch / "pip.py").write_text(code)
        self._monkeypatch.setattr(client, "pip_files", lambda: {"pip/__main__.py": self._scratch / "pip.py"})

    def use_real_pip(self, **settings):
        self._monkeypatch.setattr(client, "pip_files", parcel.pip_files)
        for name, value in settings.items():
            self._monkeypatch.setenv(f"PIP_{name.upper()}", str(value))

    def send(self, name="one", check="pass", requirements=("first",), **changes):
        source = {name: content for name, content in OWN.source.items() if name.endswith(("installer.py", ".sh"))}
        source["engine/remote/setup/self_check.py"] = f"def check(): {check}".encode()
        source |= {"app/__main__.py": SMALL_CLEW.encode(), "app/name.py": f"NAME = {name!r}".encode()}
        small = replace(OWN, source=source, requirements=list(requirements), **{"pins": "", **changes})
        self._monkeypatch.setattr(client, "own_parcel", lambda: small)

    def set_up(self, *what, python="", **how):
        self.send(*what, **how)
        self.steps = []
        return ServerSetup(PERSON, "docker://box", python=python).run(lambda news: self.steps.append(news.step))

    def name(self):
        return subprocess.check_output([self.clew], text=True).strip()

    def count(self):
        return tuple(len(list((self.folder / kind).iterdir())) for kind in ("releases", "libraries"))

    def let_time_pass(self):
        for lock in self.folder.glob("releases/*/in-use"):
            os.utime(lock, (0, 0))


@pytest.fixture
def box(tmp_path, monkeypatch):
    return Container(tmp_path, monkeypatch)


@pytest.fixture
def sshd(monkeypatch):
    try:
        server = SshServer("my home", has_clew=False)
    except NoSshServer as lack:
        pytest.skip(str(lack))
    monkeypatch.setenv("PATH", f"{server.path}{os.pathsep}{os.environ['PATH']}")
    yield server
    server.close()


def test_a_server_is_set_up_and_upgraded_under_a_running_engine(sshd, monkeypatch, capfd):
    write_wheelhouse(sshd.folder / "wheels", OWN.requirements)
    (sshd.home / ".pip").mkdir()
    (sshd.home / ".pip" / "pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {sshd.folder}/wheels\n")
    assert main(["remote", "setup", sshd.address(), "--yes", "--json", "--python", sshd.python]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["changed"] and result["command"] == str(sshd.home / SERVER_FOLDER / "bin" / "clew")
    link_file = sshd.hermes_home / "plugins" / "clew" / "clew.json"
    with open_remote(PERSON, sshd.address()) as old:
        plugin.connect(old)
        link = json.loads(link_file.read_bytes())
        assert link["command"] == [result["command"]]
        link_file.write_text(json.dumps(link | {"environment": {"CLEW_DATA_DIR": "/kept"}}))

        tools = json.dumps([{"name": "new_tool"}]).encode()
        newer = replace(OWN, source=OWN.source | {"resources/agent_tools.json": tools})
        monkeypatch.setattr(client, "own_parcel", lambda: newer)
        steps = []
        upgrade = ServerSetup(PERSON, sshd.address()).run(lambda news: steps.append(news.step))
        assert upgrade.changed and "was renewed" in upgrade.notes[0] and "Installing" not in " ".join(steps)
        renewed = link | {"environment": {"CLEW_DATA_DIR": "/kept"}, "tools": [{"name": "new_tool"}]}
        assert json.loads(link_file.read_bytes()) == renewed

        flow = flows.add(old, build({"sum": ("code.python", {"code": "def main():\n    return 6 * 7"})}))
        assert runs.wait(old, runs.start(old, flow.id, runs.RunChoices()).id, PATIENCE_S).status == "done"


def test_a_server_gets_each_library_that_the_engine_imports_and_no_other():
    graph = grimp.build_graph("engine", include_external_packages=True, cache_dir=None)
    own = [module for module in graph.modules if module.startswith("engine") and "in_hermes" not in module]
    imported = {name for module in own for name in graph.find_modules_directly_imported_by(module)}
    imported = {name.partition(".")[0] for name in imported} - {"engine", "resources", *sys.stdlib_module_names}

    def modules_of(libraries):
        return {file.parts[0].partition(".")[0] for library in libraries for file in library.files}

    assert imported <= modules_of(with_dependencies(OWN.requirements))
    for name in set(map(parcel.name_of_library, OWN.requirements)) - {"tzdata"}:
        # pydantic-monty has no module of its own, and leads to pydantic-monty-client.
        own_parts = [each for each in with_dependencies([name]) if plain(each.name).startswith(plain(name))]
        assert modules_of(own_parts) & imported, name
    assert "tzdata" in OWN.requirements


def test_a_bundle_and_an_installed_package_send_the_same_clew(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(source_folder() / "packaging")
    import bundle

    for path, folder in bundle.data_files():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / Path(path).name).symlink_to(path)
    pip = set(parcel.pip_files())
    monkeypatch.setattr("engine.home.clew_command._SOURCE", tmp_path)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert own_parcel() == OWN and set(parcel.pip_files()) == pip
    assert all(path.is_relative_to(tmp_path) for path in parcel.pip_files().values())

    (source_folder() / "packaging" / "constraints.txt").unlink()
    (tmp_path / "clew-1.dist-info").mkdir()
    needs = ("msgspec>=1", "numpy", 'tzdata; sys_platform == "win32"', 'ruff; extra == "dev"')
    facts = ["Name: clew", "Requires-Python: <3.14,>=3.11", *(f"Requires-Dist: {each}" for each in needs)]
    (tmp_path / "clew-1.dist-info" / "METADATA").write_text("\n".join(facts))
    monkeypatch.syspath_prepend(tmp_path)
    installed = own_parcel()
    assert (installed.requirements, installed.oldest_python, installed.newest_python) == (
        ["msgspec>=1", "tzdata"],
        11,
        13,
    )


def test_it_asks_first_and_is_not_for_agents(box, monkeypatch, capfd):
    box.send()
    assert main(["--remote", "docker://box", "remote", "setup"]) == 1
    assert f"to docker://box, into ~/{SERVER_FOLDER}" in capfd.readouterr().err
    monkeypatch.setattr("app.cli.commands._has_terminal", lambda: True)
    monkeypatch.setattr("app.cli.commands.Console.ask", lambda self, question: "")
    assert main(["remote", "setup", "docker://box"]) == 1
    for words in ([], ["exec:true"], ["docker://box", "--remote", "docker://other"]):
        assert main(["remote", "setup", "--yes", *words]) == 2
    with pytest.raises(Refused):
        ServerSetup(Actor("person", read_only=True), "docker://box")
    with monkeypatch.context() as agent:
        agent.setenv("HERMES_SESSION_ID", "chat")
        assert main(["remote", "setup", "docker://box", "--yes"]) == 1
    assert not list(box.home.iterdir())
    monkeypatch.setattr("app.cli.commands.Console.ask", lambda self, question: "y")
    assert main(["--remote", "docker://box", "remote", "setup"]) == 0
    assert box.name() == "one"


def test_the_same_clew_is_not_sent_again_unless_it_is_damaged(box):
    assert box.set_up().changed
    assert not box.set_up().changed and "Sending Clew" not in box.steps
    for damaged in ("releases/*/source/app/name.py", "libraries/*/bin/python", "bin/clew"):
        for path in box.folder.glob(damaged):
            path.unlink()
        assert box.set_up().changed and box.name() == "one"


def test_a_newer_clew_is_not_replaced_by_an_older_one(box, monkeypatch):
    monkeypatch.setattr(client, "VERSION", "0.10.0")
    box.set_up("newer")
    monkeypatch.setattr(client, "VERSION", "0.9.0")
    with pytest.raises(SetupFailed, match=r"It has Clew 0\.10\.0"):
        box.set_up("older")
    assert box.name() == "newer"


def test_a_running_clew_keeps_its_code_and_old_ones_go_once_they_have_ended(box):
    box.set_up("one")
    with subprocess.Popen([box.clew, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as running:
        running.stdout.readline()
        box.set_up("two", requirements=["second"])
        box.set_up("three", requirements=["second"])
        assert (box.name(), box.count()) == ("three", (3, 2))
        box.let_time_pass()
        box.set_up("three", requirements=["second"])
        assert box.count() == (2, 2)
        assert running.communicate("\n")[0] == "one\n"
    box.set_up("three", requirements=["second"])
    assert (box.name(), box.count()) == ("three", (1, 1))


@pytest.mark.parametrize(
    ("pip", "check", "words"),
    [
        ("", "import missing_library", "does not start .* 'missing_library'"),
        ("raise OSError(28, 'No space left on device')", "pass", "is full. Make room"),
        ("raise SystemExit('ERROR: odd')", "pass", 'pip could not install the libraries: "ERROR: odd"'),
    ],
)
def test_a_failed_upgrade_leaves_the_old_clew_and_nothing_else(box, pip, check, words):
    box.set_up("one")
    box.use_pip(pip)
    with pytest.raises(SetupFailed, match=words):
        box.set_up("two", check, ["second"])
    assert (box.name(), box.count()) == ("one", (1, 1))


def test_no_network_is_told_from_a_missing_wheel_and_a_missing_pin_is_not_fatal(box, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        box.use_real_pip(index_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/simple", extra_index_url="")
        with pytest.raises(SetupFailed, match=r"could not reach the package index.*pip\.conf"):
            box.set_up()
    write_wheel(tmp_path / "wheels", "first", "1.0", {"first.py": ""})
    box.use_real_pip(no_index=1, find_links=tmp_path / "wheels")
    with pytest.raises(SetupFailed, match="no build of second for Python 3"):
        box.set_up(requirements=["second"])
    assert box.set_up(check="import first", pins="first==2.0").changed


@pytest.mark.parametrize("mishap", ["stop", "kill"])
def test_an_interrupted_upgrade_leaves_the_old_clew_and_the_next_one_works(box, mishap):
    box.set_up("one")
    box.use_pip("import os, time; print('Collecting', os.getpid()); time.sleep(600)")
    box.send("two", requirements=["second"])
    setup, pips = ServerSetup(PERSON, "docker://box"), []

    def interrupt(news):
        if news.detail:
            pips.append(psutil.Process(int(news.detail.split()[1])))
            if mishap == "stop":
                setup.stop()
            else:
                pips[0].parent().kill()
                pips[0].kill()

    with pytest.raises(Cancelled if mishap == "stop" else CannotConnect, match=r"Stopped|cut short"):
        setup.run(interrupt)
    assert box.name() == "one"
    box.use_pip("")
    box.set_up("two", requirements=["second"])
    assert (box.name(), box.count()) == ("two", (2, 2))
    assert mishap == "kill" or not pips[0].is_running()


def test_a_second_setup_waits_for_the_first(box, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    box.use_pip(f"print('Collecting first'); open({str(gate)!r}).read()")
    box.send()
    is_installing = threading.Event()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ServerSetup(PERSON, "docker://box").run, lambda news: news.detail and is_installing.set())
        assert is_installing.wait(PATIENCE_S)
        second = ServerSetup(PERSON, "docker://box").run(lambda news: "Waiting" in news.step and gate.write_text(""))
    assert (first.result().changed, second.changed, box.count()) == (True, False, (1, 1))


def test_a_home_that_cannot_be_written_is_named(box):
    (box.home / ".local").write_text("")
    with pytest.raises(SetupFailed, match=r"\.local.*a home folder that it can write to"):
        box.set_up()


def test_a_python_that_is_too_old_is_named_and_one_that_is_newer_is_tried(box):
    minor = sys.version_info.minor
    with pytest.raises(SetupFailed, match=rf"Python 3\.{minor} is too old.* Install Python 3\.40 to 3\.41"):
        box.set_up(oldest_python=40, newest_python=41)
    with pytest.raises(SetupFailed, match="/nowhere/python is no Python"):
        box.set_up(python="/nowhere/python")
    assert box.set_up(oldest_python=minor - 1, newest_python=minor - 1).changed


def test_hermes_own_python_is_used_and_left_as_it_was(box, monkeypatch):
    environment = box.home / ".hermes" / "hermes-agent" / "venv"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", environment], check=True)
    (box.programs / "python3").unlink()
    before = {path: path.lstat().st_mtime_ns for path in environment.rglob("*")}
    box.set_up()
    assert {path: path.lstat().st_mtime_ns for path in environment.rglob("*")} == before
    shutil.rmtree(environment)
    assert box.name() == "one"


def test_uv_fetches_a_python_into_clews_folder_if_there_is_none(box, tmp_path):
    (box.programs / "python3").unlink()
    # No real Python is new enough, and this one says that it is.
    script(tmp_path / "fetched", f'[ "$1" = -E ] && echo 0 || exec {PYTHON} "$@"')
    script(box.programs / "uv", "echo no route >&2; exit 1")
    with pytest.raises(SetupFailed, match="uv could not fetch one: no route"):
        box.set_up(oldest_python=40, newest_python=40)
    there = '"$UV_PYTHON_INSTALL_DIR/$3/bin"'
    script(box.programs / "uv", f"mkdir -p {there} && ln -s {tmp_path}/fetched {there}/python3")
    assert box.set_up(oldest_python=40, newest_python=40).changed
    assert (box.folder / "pythons" / "3.40").is_dir()


def test_a_container_is_set_up_as_the_owner_of_its_home_and_a_login_may_be_noisy(box, tmp_path):
    for name, answer in (("id", 0), ("stat", 10000)):
        (box.programs / name).unlink()
        script(box.programs / name, f"echo {answer}")
    box.enter_with(f'echo "$3 $4" >> {tmp_path}/log; printf "Welcome, with no newline"')
    box.set_up()
    assert (tmp_path / "log").read_text().splitlines() == ["box sh", "-u 10000"]
    box.enter_with("echo 'Error response from daemon: No such container: box' >&2; exit 1")
    with pytest.raises(CannotConnect, match="`docker ps`"):
        box.set_up()
    box.enter_with("echo 'This account is not available.'; exit 1")
    with pytest.raises(CannotConnect, match=r"did not start on box.*not available"):
        box.set_up()


def test_what_names_another_clew_is_left_to_it(api, workspace, monkeypatch):
    assert plugin.renew(api) == plugin.PluginRenewal(changed=False, uses_other_clew=False)
    assert plugin.state(api).state == "disconnected"
    plugin.connect(api)
    monkeypatch.setattr(sys, "executable", "/other/python")
    assert plugin.renew(api) == plugin.PluginRenewal(changed=False, uses_other_clew=True)
    assert plugin.state(api).state == "outdated"
