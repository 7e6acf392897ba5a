import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from engine.flow.document import flow_to_json
from tests.support.flows import build
from tests.support.hermes import REPO
from tests.support.terminal import at_terminal


@pytest.fixture
def file_of(tmp_path):
    def write(flow):
        path = tmp_path / "flow.json"
        path.write_text(json.dumps(flow_to_json(flow)))
        return path

    return write


def test_run_status_and_inputs(clew, file_of):
    path = file_of(build({"n": "input.number", "t": ("text.template", {"template": "n={{text}}"})}, "n.number t.text"))
    result = clew("flow", "run", path, "--input", "number=4.0", "--json")
    assert (result.status, result.json["nodes"]["t"]["outputs"], result.json["nodes"]["t"]["error"]) == (
        0,
        {"text": "n=4"},
        None,
    )
    assert clew("--json", "flow", "status", result.json["id"]).json == result.json
    assert clew("flow", "run", path).out == "n=0\n"
    wrong = clew("flow", "run", path, "--input", "nope=1")
    assert wrong.status == 2 and "inputs are: Number" in wrong.err


def test_a_local_run_loads_neither_qt_nor_a_lock(home, file_of):
    code = "import sys; from app.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "flow", "run", file_of(build({"t": "input.text"}))]
    loaded = set(subprocess.run(command, capture_output=True, text=True, cwd=REPO).stdout.split())
    assert "engine.run.runner" in loaded and not loaded & {"PySide6", "filelock", "psutil", "PIL"}


def test_bad_files_exit_2_and_failed_runs_exit_1(clew, file_of, tmp_path):
    (tmp_path / "broken.json").write_text('{"nodes": [}')
    with (tmp_path / "huge.json").open("wb") as stream:
        stream.truncate(100_000_000)
    cycle = file_of(build({"a": "output.preview"}, "a.value a.value"))
    for path, cause in (
        (tmp_path / "broken.json", "line 1"),
        (tmp_path / "huge.json", "limit"),
        (cycle, "cycle"),
        ("nothing", "No flow"),
    ):
        result = clew("flow", "run", path, "--json")
        assert result.status == 2 and cause in result.json["error"] and cause in result.err
    assert clew("flow", "validate", cycle, "--json").json["ok"] is False
    result = clew("flow", "run", file_of(build({"t": "tool:web_search"})), "--json")
    assert result.status == 1 and "Hermes' Python" in result.json["nodes"]["t"]["error"]


def test_secrets_are_masked_and_escapes_defused(clew, file_of):
    path = file_of(build({"t": ("input.text", {"value": "\x1b[2J key sk-abcdefghijklmnopqrstuv"})}))
    assert clew("flow", "run", path).out == "\ufffd[2J key [REDACTED]\n"
    assert "sk-abcdefghijklmnopqrstuv" in clew("flow", "run", path, "--json", "--reveal").out


def test_the_library_from_the_command_line(clew, tmp_path):
    def flow(*arguments, **options):
        result = clew("flow", *arguments, "--json", **options)
        assert result.status == 0, result.err
        return result.json

    made = flow("new", "Tidy", "--template", "local-list-cleanup")
    flow("apply", "Tidy", stdin=json.dumps([{"op": "update_node", "node": "One line", "params": {"separator": "+"}}]))
    assert clew("flow", "apply", "Tidy", "--ops", "[]", "--base-revision", "1").status == 1
    assert len(flow("diff", "Tidy", "1")["changed"]) == 1 and flow("versions", "Tidy")[0]["author"] == "agent"
    first = flow("run", "Tidy")
    flow("revert", "Tidy", "1")
    assert len(flow("plan", "Tidy")["stale"]) == 2
    assert [one["title"] for one in flow("compare", first["id"], flow("run", "Tidy")["id"]) if not one["same"]] == [
        "One line",
        "Tidy list",
    ]
    assert flow("inspect", first["id"], "One line")[0]["inputs"] == {"list": ["oats", "lemons", "basil"]}
    flow("pin", "Tidy", "Drop repeats", "--value", '["a", "b"]')
    assert clew("flow", "run", "Tidy").out == "a, b\n"
    flow("unpin", "Tidy", "Drop repeats")
    flow("extract", "Tidy", "Clean", "Drop blanks", "Drop repeats")
    assert clew("flow", "run", "Tidy").out == "oats, lemons, basil\n"
    flow("picture", "Tidy", tmp_path / "tidy.svg")
    assert "Shopping list" in (tmp_path / "tidy.svg").read_text()
    flow("export", "Tidy", tmp_path / "tidy.json")
    flow("delete", "Tidy")
    assert [entry["name"] for entry in flow("import", tmp_path / "tidy.json")] == ["Tidy"]
    assert flow("restore", made["id"])["id"] == made["id"] and len(flow("list")) == 3


def test_only_a_person_at_a_terminal_answers_ask_me(clew, file_of):
    nodes = {"in": ("input.text", {"value": "draft"}), "ask": "logic.ask", "out": "output.preview"}
    waiting = clew("flow", "run", file_of(build(nodes, "in.text ask.value", "ask.approved out.value")), "--json").json
    assert waiting["status"] == "waiting"
    assert clew("flow", "answer", waiting["id"], stdin="a\n").status == 1
    status, shown = at_terminal("flow", "answer", waiting["id"], replies={"for later:": "e", "go on with:": "final"})
    assert status == 0 and "draft" in shown
    assert clew("flow", "status", waiting["id"], "--json").json["nodes"]["out"]["outputs"] == {"value": "final"}


def test_grants_and_approvals_at_a_terminal(hermes, clew, file_of, tmp_path):
    (victim := tmp_path / "victim").mkdir()
    path = file_of(build({"sh": ("tool:terminal", {"command": f"rm -rf {victim}"})}))
    assert clew("flow", "grant", path, stdin="y\n").status == 1
    assert at_terminal("flow", "grant", path, replies={"[y/N]": "y"})[0] == 0
    assert at_terminal("flow", "run", path, replies={"[y/N]": ""})[0] == 1 and victim.exists()
    assert at_terminal("flow", "run", path, replies={"[y/N]": "y"})[0] == 0 and not victim.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It sends SIGKILL.")
def test_resume_after_kill_9(hermes, providers, clew, file_of):
    hanging, release = threading.Event(), threading.Event()

    def answer(body):
        prompt = body["messages"][-1]["content"]
        if prompt == "c" and not hanging.is_set():
            hanging.set()
            release.wait(60)
        return prompt.upper()

    providers.answer = answer
    nodes = {
        "in": ("input.text", {"value": "a\nb\nc\nd"}),
        "each": "logic.foreach",
        "llm": "llm.complete",
        "all": "logic.collect",
    }
    path = file_of(build(nodes, "in.text each.list", "each.item llm.prompt", "llm.text all.value"))
    process = subprocess.Popen(
        [sys.executable, "-m", "app", "flow", "run", path, "--unattended", "--max-parallel=1"], cwd=REPO
    )
    assert hanging.wait(90)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    release.set()
    (record,) = clew("flow", "runs", "--json").json
    assert record["status"] == "interrupted"
    refused = clew("flow", "resume", record["id"], "--json")
    assert (refused.status, [call["id"] for call in refused.json["calls"]]) == (1, ["llm#3"])
    by_agent = clew("flow", "resume", record["id"], "--repeat", "*", env=os.environ | {"HERMES_SESSION_ID": "chat"})
    assert by_agent.status == 1 and "Only the user" in by_agent.err
    resumed = clew("flow", "resume", record["id"], "--repeat", "llm#3", "--json")
    assert resumed.json["nodes"]["all"]["outputs"] == {"list": list("ABCD")}
    assert [body["messages"][-1]["content"] for body in providers.bodies()] == list("abccd")


def test_doctor(hermes, clew, monkeypatch):
    checks = {check["name"]: check for check in clew("doctor", "--json").json["checks"]}
    assert (checks["Hermes"]["status"], checks["Approvals"]["status"]) == ("ok", "ok")
    monkeypatch.setenv("CLEW_HERMES_PYTHON", "nowhere")
    assert "Local flows work without it" in clew("doctor").out


def test_an_agent_at_a_shell_is_refused_the_edits_that_its_tools_are(clew, workspace):
    flow = workspace.library.add(build({"text": "input.text", "ask": "logic.ask"}, "text.text ask.value"))
    bypass = json.dumps([{"op": "update_node", "node": "ask", "bypass": True}])
    for words in (("pin", flow.id, "ask", "--value", "Yes"), ("unpin", flow.id, "ask")):
        assert clew("flow", *words).status == 0
    for words in (
        ("pin", flow.id, "ask", "--value", "Yes"),
        ("apply", flow.id, "--ops", bypass),
        ("revert", flow.id, 2),
    ):
        refused = clew("flow", *words, env=os.environ | {"HERMES_SESSION_ID": "chat"})
        assert (refused.status, "the user's to answer" in refused.err) == (1, True)
    assert workspace.library.get(flow.id).revision == 3
