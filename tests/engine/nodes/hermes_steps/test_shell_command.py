"""The Shell command node, through real Hermes."""

import os

import pytest

from engine.nodes.files.folders import own_folder
from engine.nodes.readiness import obstacles
from engine.storage.redact import MASK
from tests.support.agent import grant_all
from tests.support.flows import build, run
from tests.support.tool_flows import attended

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The commands are for a POSIX system.")
AWKWARD = '~/it\'s "a" $(touch made) `touch made` $HOME \\ * ; é\n\tEND {{v}}'


def flow_of(command, settings=None, **values):
    nodes = {name: ("input.json", {"value": {"it": value}}) for name, value in values.items()}
    nodes |= {f"{name}_it": ("data.compute", {"expression": "given.it"}) for name in values}
    wires = [wire for name in values for wire in (f"{name}.value {name}_it.given", f"{name}_it.value sh.{name}")]
    return build(nodes | {"sh": ("shell.command", {"command": command} | (settings or {}))}, *wires)


def shell(live, command, settings=None, **values):
    flow = flow_of(command, settings, **values)
    grant_all(live, flow)
    return run(live, flow)["nodes"]["sh"]


def test_it_needs_a_grant_for_that_very_command(live):
    assert "blocked until you allow it" in run(live, flow_of("echo one"))["nodes"]["sh"]["error"]
    assert shell(live, "echo one")["outputs"] == {"text": "one", "exit_code": 0, "stderr": ""}
    assert "blocked until you allow it" in run(live, flow_of("echo two"))["nodes"]["sh"]["error"]


def test_a_value_is_one_word_wherever_it_stands(live):
    value = AWKWARD.removesuffix(" {{v}}")
    command = "printf '<%s>' {{v}} '{{v}}' \"{{v}}\" {{many}} x{{ 1 + 1 }}\ncat <<END2\n<{{v}}>\nEND2\n"
    record = shell(live, command, v=value, many=["a b", "", 7])
    assert record["outputs"]["text"] == f"<{value}>" * 3 + f"<a b><><7><x2><{value}>\n"
    assert not (own_folder(live.home, "f_test") / "made").exists()


def test_a_value_in_the_script_of_another_shell_is_one_word_too(live):
    flow = flow_of("sh -c 'printf \"<%s>\" {{v}}'", v="it's $(touch made)")
    grant_all(live, flow)
    record, _ = attended(live, flow)
    assert record["nodes"]["sh"]["outputs"]["text"] == "<it's $(touch made)>"


@pytest.mark.parametrize("command", ["echo {{v}} | sh", "{{v}}", "sh -c 'echo {{v}} | sh'", "sh <<END\n{{v}}\nEND"])
def test_a_value_that_would_be_run_needs_a_person(live, command):
    assert "must approve it each time" in shell(live, command, v="true")["error"]
    assert "must approve it each time" in obstacles(live, flow_of(command, v="true"))[0]


def test_a_place_where_no_quoting_holds_is_an_error_while_editing(workspace):
    (issue,) = workspace.catalog.graph(flow_of("eval echo {{v}}", v="x")).errors
    assert "one quoted word" in issue.message


def test_input_and_output_are_whole_and_errors_are_apart(live):
    text = "  \x1b[1mAPI_KEY=abcdefgh12345678 é\r\n" * 60_000 + "\n"
    record = shell(live, "echo one >/dev/stderr; cat; echo two >/dev/stderr; exit 0", stdin=text)
    assert record["outputs"] == {"text": text, "exit_code": 0, "stderr": "one\ntwo"}


def test_too_much_is_refused(live):
    assert "more than 16 MiB" in shell(live, "yes " + "y" * 1000)["error"]
    assert "Wire a long value to its stdin" in shell(live, "echo {{v}}", v="x" * 200_000)["error"]


def test_a_status_other_than_0_fails_unless_it_is_allowed(live):
    assert shell(live, "echo out; echo why >&2; exit 3")["error"] == "It exited with status 3. why"
    assert "status 1" in shell(live, "grep x /dev/null")["error"]
    assert shell(live, "grep x /dev/null", {"allow_exit_codes": "1, 2"})["outputs"]["exit_code"] == 1


def test_it_starts_in_its_folder_and_leaves_nothing_for_the_next(live, tmp_path):
    folder = tmp_path / "Zoë's (files)"
    folder.mkdir()
    assert shell(live, "export LEFT=1; pwd; cd /", {"folder": str(folder)})["outputs"]["text"] == str(folder)
    assert shell(live, 'echo "$PWD$LEFT"')["outputs"]["text"] == str(own_folder(live.home, "f_test"))
    assert "does not exist" in shell(live, "pwd", {"folder": str(folder / "gone")})["error"]


def test_hermes_approvals_and_hooks_hold(live, tmp_path):
    (victim := tmp_path / "victim").mkdir()
    assert "background=true" not in shell(live, "true &")["error"]
    assert "The hook says no" in shell(live, "echo {{v}}", v="forbidden-word")["error"]
    assert "nobody gave one" in shell(live, "rm -rf {{v}}", {"allow_exit_codes": "any"}, v=str(victim))["error"]
    assert victim.exists()
    record, shown = attended(live, flow_of("rm -rf {{v}}", v=str(victim)))
    assert (record["status"], shown, victim.exists()) == ("done", [f"rm -rf '{victim}'"], False)


def test_commands_in_a_loop_run_at_once_past_a_hook(live):
    nodes = {
        "names": ("input.json", {"value": ["a", "b", "c", "d"]}),
        "each": "logic.foreach",
        "sh": ("shell.command", {"command": "echo {{name}}"}),
        "all": "logic.collect",
    }
    grant_all(live, flow := build(nodes, "names.value each.list", "each.item sh.name", "sh.text all.value"))
    assert run(live, flow)["nodes"]["all"]["outputs"]["list"] == ["a", "b", "c", "d"]


def test_a_dry_run_and_a_timeout_leave_nothing_running(live, tmp_path):
    flow = flow_of("touch {{v}}", v=str(tmp_path / "made"))
    assert run(live, flow, dry_run=True)["nodes"]["sh"]["would"] == f"Would run: touch '{tmp_path}/made'"
    assert not (tmp_path / "made").exists()
    assert "timed out" in shell(live, "sleep 60", {"timeout_s": 0.3})["error"]


def test_a_secret_reaches_the_command_and_nothing_else(live, tmp_path):
    command = """printf '%s|' {{ secret("DOOR_CODE") }} 'a {{ secret("DOOR_CODE") | upper }}' | tee {{out}}/got
cat; echo "{{ secret("DOOR_CODE") }}" >&2; rm -rf {{out}}/nothing"""
    flow = flow_of(command, {"cache": True}, stdin="rest", out=str(tmp_path))
    grant_all(live, flow)
    record, shown = attended(live, flow)
    assert (tmp_path / "got").read_text() == r"open \ sesame%s|a OPEN \ SESAME%S|"
    assert record["nodes"]["sh"]["outputs"] == {"text": f"{MASK}|a {MASK}|rest", "exit_code": 0, "stderr": MASK}
    assert shown
    assert "sesame" not in repr(shown).lower()
    live.bridge.close()
    files = (path for path in live.home.path.rglob("*") if path.is_file() and path.name != ".env")
    assert [path for path in files if b"sesame" in path.read_bytes().lower()] == []
