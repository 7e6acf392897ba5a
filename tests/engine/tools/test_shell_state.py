"""What a shell carries between steps follows the wires, and is the same after a resume."""

import pytest
from msgspec.structs import replace

from engine.records.json_record import run_record
from tests.support.flows import build, run
from tests.support.hermes import HERMES_IS_0_19
from tests.support.tool_flows import attended, call, chain, step


def text(record, node):
    assert record["status"] == "done", record["error"]
    return record["nodes"][node]["outputs"]["text"]


def resumed(workspace, record, **options):
    return run_record(workspace.runs.view(workspace.prepare_resume(record["id"], **options).execute().id))


def test_a_resume_in_a_new_process_has_the_exports_of_the_steps_before_it(workspace, tmp_path):
    (tmp_path / "build").mkdir()
    for path in (kept := tmp_path / "keep.txt", built := tmp_path / "build" / "out.txt"):
        path.touch()
    steps = ("export SUB=build", "test -f ready", "rm -f ./$SUB/*.txt")
    record = run(workspace, chain(*(step(command, tmp_path) for command in steps)))
    assert record["status"] == "error" and "build" not in str(record["nodes"]["s0"])
    (tmp_path / "ready").touch()
    with type(workspace)(workspace.home) as later:
        assert resumed(later, record)["status"] == "done"
    assert kept.exists() and not built.exists()


def test_relative_paths_lead_to_where_the_run_began_wherever_it_is_resumed(workspace, tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "old.txt").touch()
    monkeypatch.chdir(tmp_path / "first")
    record = run(workspace, build({"t": ("tool:terminal", {"command": "test -f ../ready && rm old.txt"})}))
    (tmp_path / "ready").touch()
    monkeypatch.chdir(tmp_path / "second")
    assert resumed(workspace, record)["status"] == "done"
    assert [path.parent.name for path in tmp_path.glob("*/old.txt")] == ["second"]


@pytest.mark.parametrize("value", ["a b", "it's $HOME `x`", "two\nlines", "Zoë 東京", "", "*", "~", "a=b"])
def test_an_export_keeps_its_exact_value(workspace, value):
    nodes = {
        "v": ("input.text", {"value": value}),
        "a": step("IFS=,; set -eu; export V={{v}}; unset HOME; exec >/dev/null 2>&1", parameters=["v"]),
        "b": step('printf "[%s]%s" "${V-unset}" "${HOME-gone}"'),
    }
    assert text(run(workspace, build(nodes, "v.text a.v", "a.cwd b.cwd")), "b") == f"[{value}]gone"


def test_runs_items_and_branches_share_nothing(workspace):
    nodes = {
        "start": step("export BASE=1"),
        "items": ("input.json", {"value": '["a", "b", "c", "d", "e"]'}),
        "each": "logic.foreach",
        "add": step('export SEEN="$SEEN"{{item}}', parameters=["item"]),
        "show": step("echo $BASE$SEEN"),
        "all": "logic.collect",
        "last": step("echo $BASE$SEEN"),
        "aside": step("sleep 0.3; echo x$BASE$SEEN"),
    }
    wires = ("items.value each.list", "each.item add.item", "start.text add.after", "add.cwd show.cwd")
    flow = build(nodes, *wires, "show.text all.value", "all.list last.after")
    for _ in range(2):
        record = run(workspace, flow)
        assert text(record, "show") == ["1a", "1b", "1c", "1d", "1e"]
        assert (text(record, "last"), text(record, "aside")) == ("1", "x")


def test_a_retry_starts_from_the_state_before_the_failed_attempt(workspace, tmp_path):
    counting = step(
        "export N=$((N + 1)); test -f tried || { touch tried; false; }", tmp_path, retries=1, retry_wait_s=0
    )
    assert text(run(workspace, chain(counting, step("echo $N"))), "s1") == "1"


def test_a_resume_after_an_edit_runs_again_what_the_new_state_reaches(workspace, tmp_path):
    def flow(name):
        return chain(*(step(command, tmp_path) for command in (f"export F={name}", "touch $F", "test -f right")))

    assert resumed(workspace, run(workspace, flow("wrong")), flow=flow("right"))["status"] == "done"


def test_one_calls_folder_is_not_the_next_calls(workspace, tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (inner / "only-here.txt").write_text("inner")
    before = call(workspace, "terminal", command="pwd")["outputs"]["text"]
    search = step({"pattern": "*.txt", "target": "files"}, tool="search_files")
    record = run(
        workspace, chain(step("cd inner", tmp_path), search, step({"path": "only-here.txt"}, tool="read_file"))
    )
    assert "only-here.txt" in text(record, "s1") and text(record, "s2") == "inner"
    assert call(workspace, "terminal", command="pwd")["outputs"]["text"] == before
    assert call(workspace, "read_file", path="only-here.txt")["status"] == "error"


@pytest.mark.parametrize(("command", "works"), [("export SUB=build", False), (". ./env.sh", False), ("date", True)])
def test_a_pin_that_hides_shell_state_stops_the_steps_after_it(workspace, tmp_path, command, works):
    flow = chain(step(command, tmp_path), step("touch ran"))
    pinned = replace(flow.nodes["s0"], extra={"pin": {"cwd": str(tmp_path), "text": "", "result": {}}})
    record = run(workspace, replace(flow, nodes=flow.nodes | {"s0": pinned}))
    assert (tmp_path / "ran").exists() == works
    assert works or "Unpin it" in record["error"]


def test_a_missing_command_fails_a_step_whatever_its_checkpoint(workspace):
    assert "status 1" in run(workspace, chain(step("false")))["error"]
    assert "127" in run(workspace, chain(step("no-such-command", checkpoint="not_error")))["error"]
    assert run(workspace, chain(step("grep x /dev/null", checkpoint="not_error")))["status"] == "done"


@pytest.mark.skipif(HERMES_IS_0_19, reason="Hermes 0.19 keeps no variables between calls.")
def test_python_variables_last_as_in_a_chat_or_the_step_says_why_not(workspace, tmp_path):
    def python(*cells):
        return chain(*(step(code, tmp_path, tool="execute_code") for code in cells))

    assert text(attended(workspace, python("x = 41", "y = 1", "print(x + y)"))[0], "s2") == "42\n"
    assert "NameError" in attended(workspace, python("print(x)"))[0]["error"]
    for last, outcome in (("n += 1; open('ready'); print(n)", "is gone"), ("n = 5; open('ready'); print(n)", "5\n")):
        (tmp_path / "ready").unlink(missing_ok=True)
        record, _ = attended(workspace, python("n = 0", last))
        (tmp_path / "ready").touch()
        record, _ = attended(workspace, workspace.prepare_resume(record["id"], person_present=True))
        assert outcome in (record["error"] or text(record, "s1"))
