"""A home that the first release made, on Hermes 0.19, opens whole and keeps working. The tests share one."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest

from app.cli.main import main
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.records.json_record import run_record
from engine.routines.service import RoutineService
from engine.workspace import Workspace
from tests.support.chats import replay
from tests.support.flows import run
from tests.support.hermes import REPO, python_of_hermes
from tests.support.media import MediaProviders, bytes_of, clip
from tests.support.providers import Providers
from tests.support.scratch import is_personal

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The first release was never run on Windows.")

FIRST_RELEASE = "ebafacf"
GREETING = "Hello, Zoë! Keep {braces} and {% this %}."
# A route says that no gateway listens, and more tools are blocked by default.
CHANGED_ON_PURPOSE = ("flow schedules[].status: 'ok' is now 'offline'", "settings.blocked_tools:")
# As Hermes loads a plugin, and calls one of its tools.
CALL_PLUGIN = """
import runpy, sys, unittest.mock
hermes = unittest.mock.Mock()
runpy.run_path(sys.argv[1])["register"](hermes)
tools = {call.kwargs["name"]: call.kwargs["handler"] for call in hermes.register_tool.call_args_list}
print(tools["flow_run"]({"flow": "Greeting"}, session_id="chat"))
"""


def install_first_release(folder):
    parts = ("app", "engine", "resources", "widgets", "tests/support")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, *parts], cwd=REPO, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout lacks the commit {FIRST_RELEASE}: {archive.stderr.decode().strip()}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(folder)


def use_machine(patch, variables):
    for name in filter(is_personal, list(os.environ)):
        patch.delenv(name)
    for name, value in variables.items():
        patch.setenv(name, str(value))


def clew(*words):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as printed:
        main([*words, "--json"])
    return json.loads(printed.buffer.getvalue())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, hermes_python):
    folder = tmp_path_factory.mktemp("upgrade")
    install_first_release(installed := folder / "clew")
    with closing(Providers()) as providers, pytest.MonkeyPatch.context() as patch:
        media = MediaProviders(providers)
        media.job_status = lambda polls: "IN_PROGRESS"
        config = media.config(later=True)
        config["platform_toolsets"]["cli"] += ["terminal", "file"]
        variables = {"HOME": folder, "CLEW_MEDIA_HOSTS": media.host, "CLEW_HERMES_PYTHON": python_of_hermes("0.19")}
        use_machine(patch, variables)
        maker = [sys.executable, Path(__file__).with_name("make_home.py"), media.url, json.dumps(config)]
        environment = os.environ | {"PYTHONPATH": str(installed)}
        subprocess.run([*maker, folder / "made.json"], cwd=folder, env=environment, check=True, timeout=600)
        made = json.loads((folder / "made.json").read_text())

        # Today's Clew takes the old one's place, which the scripts and the plugin name.
        shutil.rmtree(installed)
        installed.symlink_to(REPO)
        variables |= {"CLEW_HERMES_PYTHON": hermes_python, "HERMES_HOME": made["home"]}
        use_machine(patch, variables)
        answers = [(words, then, clew(*words)) for words, then in made["answers"]]
        patch.undo()
        with Workspace(Home(Path(made["home"]))) as workspace:
            parts = {"folder": folder, "workspace": workspace, "media": media, "variables": variables}
            yield SimpleNamespace(**made | parts | {"answers": answers})


@pytest.fixture
def old(upgraded, monkeypatch):
    use_machine(monkeypatch, upgraded.variables)
    return upgraded


def differences(then, now, place=""):
    """A key that was gained is none."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [found for key in then for found in differences(then[key], now.get(key, "gone"), f"{place}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [found for pair in zip(then, now, strict=True) for found in differences(*pair, f"{place}[]")]
    return [] if then == now else [f"{place}: {then!r} is now {now!r}"]


def in_hermes(old, *arguments, stdin=""):
    command = [old.variables["CLEW_HERMES_PYTHON"], *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", cwd=old.home, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_commands_say_what_they_said(old):
    assert all(then for _, then, _ in old.answers)
    found = [line for words, then, now in old.answers for line in differences(then, now, " ".join(words))]
    assert [line for line in found if not line.startswith(CHANGED_ON_PURPOSE)] == []


def test_a_flow_its_earlier_version_its_draft_and_its_pin_give_what_they_gave(old):
    library = old.workspace.library
    flow = library.find("Greeting")
    draft = library.claim_draft(flow.id)
    assert (draft.base, draft.flow.description) == (flow, "Not saved yet")
    for version, text in ((flow, GREETING), (draft.flow, GREETING), (library.versions.get(flow.id, 1), "Hi Zoë")):
        assert run(old.workspace, version)["nodes"]["out"]["outputs"]["value"] == text
    assert run(old.workspace, library.find("Failing"))["nodes"]["pick"]["outputs"]["value"] == 7
    clew("flow", "new", "From a template", "--template", "Mine")
    clew("flow", "restore", "Deleted")
    for name in ("From a template", "Deleted", "From Arachne"):
        (result,) = (node for node in clew("flow", "run", name)["nodes"].values() if node["type"] == "output.preview")
        assert result["outputs"]["value"] == GREETING


def test_a_waiting_run_is_answered_and_finishes(old):
    run_id = old.runs["waiting"]
    (question,) = old.workspace.runs.view(run_id).questions()
    assert old.workspace.answer(run_id, question.id, True).execute().status == "done"
    assert run_record(old.workspace.runs.view(run_id))["nodes"]["out"]["outputs"]["value"] == "Send it?"


def test_a_granted_node_runs_unasked_and_its_copy_does_not(old):
    flow = old.workspace.library.find("Granted")
    record = run(old.workspace, flow, unattended=True)
    assert record["status"] == "done", record
    assert record["nodes"]["sh"]["outputs"]["text"].strip() == "granted"
    assert run(old.workspace, old.workspace.library.duplicate(flow), unattended=True)["status"] == "error"


def test_a_paid_job_is_fetched_and_not_submitted_again(old):
    old.media.job_status = lambda polls: "COMPLETED"
    record = run(old.workspace, old.workspace.library.find("Video"))
    assert record["status"] == "done", record
    assert bytes_of(record["nodes"]["film"]["outputs"]["video"]) == clip()
    assert len(old.media.submitted) == 1


def test_the_schedules_script_prints_the_result(old):
    script = read_jobs(old.workspace.home).find(old.job).script
    assert in_hermes(old, f"scripts/{script}").strip() == GREETING


def test_the_routes_script_carries_the_payload_to_its_granted_node(old):
    script = json.loads(Path(old.home, "webhook_subscriptions.json").read_text())["hooked"]["script"]
    in_hermes(old, f"scripts/{script}", stdin='{"order": 12}')
    flow_id, deadline = old.workspace.library.find_id("Hooked"), time.monotonic() + 200
    while not (ended := [one for one in old.workspace.runs.recent(flow_id) if one.ended]):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert (ended[0].status, ended[0].error) == ("done", "")
    assert json.loads((old.folder / "payload.txt").read_text()) == {"order": 12}


def test_the_plugin_runs_a_flow(old):
    answer = json.loads(in_hermes(old, "-c", CALL_PLUGIN, "plugins/clew/__init__.py"))
    assert answer["status"] == "done", answer
    assert GREETING in json.dumps(answer, ensure_ascii=False)


def test_the_routines_replay(old):
    routines, desk = RoutineService(old.workspace), Path(old.home, "desk")
    for name, values in (("file-scans", None), ("pack-notes", {"month": "april"})):
        report = replay(old.workspace, routines.store.find(name), values)
        assert report["ok"], report
    assert (desk / "filed" / "INDEX").read_text().count("\n") == 3
    assert (desk / "todo-april.txt").read_text() == "TODO book the train\n"


def test_the_layer_is_refreshed_and_published_with_both_sides(old):
    candidate = clew("layers", "refresh", "Team style")["data"]["candidate_id"]
    review = clew("layers", "diff", candidate)["data"]
    assert len(review["conflicts"]) == 1
    clew(
        "layers",
        "resolve",
        candidate,
        f"--revision={review['revision']}",
        "--path=SKILL.md",
        "--conflict=1",
        "--take=yours",
    )
    review = clew("layers", "diff", candidate)["data"]
    words = ("publish", candidate, f"--revision={review['revision']}", f"--review-hash={review['review_hash']}")
    text = Path(clew("layers", *words)["data"]["path"], "SKILL.md").read_text()
    assert all(part in text for part in ("do not sign it", "under 60 words", "the same word each time"))


def test_an_edit_is_reverted_from_its_history(old):
    place = ("Nightly backup check", "script")
    clew("cron", "revert", *place, "1")
    assert "edited" not in (text := Path(old.home, "scripts", "check_backup.py").read_text())
    assert "backup" in text.lower()


def test_what_was_imported_is_not_imported_again(old):
    assert clew("flow", "import") == []
