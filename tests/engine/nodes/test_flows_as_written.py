"""Flows as someone writes them who has only seen the list of nodes."""

import pytest
from msgspec.structs import replace

from engine.api import flows
from engine.triggers.active_flows import ActiveFlow, write_active
from tests.support.agent import grant_all
from tests.support.file_flows import folder_of
from tests.support.flows import build, run
from tests.support.web import run_node


def text(value):
    return "input.text", {"value": value}


@pytest.mark.parametrize(
    ("node", "level", "words"),
    [
        (("list.sort", {"by": "item", "desc": True}), "error", "Did you mean descending?"),
        (("file.write", {"path": "log.txt", "append": True}), "error", "Did you mean mode?"),
        (("http.request", {"url": "https://a.test", "params": {"a": 1}}), "error", "Did you mean query?"),
        (("http.request", {"url": "https://a.test", "comment": "Mine"}), "warning", "has no effect"),
        (text("Due {{ today() }}"), "warning", "takes its braces as text"),
        (("trigger.schedule", {"schedule": "0 25 * * *"}), "error", "25"),
    ],
)
def test_a_setting_that_would_be_passed_over_is_named(workspace, node, level, words):
    issues = workspace.checked_graph(build({"it": node})).issues
    assert [issue.level for issue in issues if words in issue.message] == [level]


def test_the_format_method_fills_fields_and_reaches_nothing(workspace):
    def computed(expression):
        return run_node(workspace, "data.compute", {"expression": expression})

    assert computed("'{:,.2f} {unit}'.format(1234.5, unit='kg')")["outputs"]["value"] == "1,234.50 kg"
    assert "a name or a number" in computed("'{0.real}'.format(1)")["error"]
    assert "no value" in computed("'{} {}'.format(1)")["error"]


def test_a_folders_grant_covers_an_input_below_it_and_none_beside_it(workspace, tmp_path):
    inside = [tmp_path / "in" / "a.txt", tmp_path / "in" / "2027" / "b.txt", folder_of(workspace) / "c.txt"]
    for path in (*inside, beside := tmp_path / "inner" / "d.txt"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(path.stem)
    flow = build({"file": text(str(inside[0])), "read": ("file.read", {"path": "{{file}}"})}, "file.text read.file")
    grant_all(workspace, flow)
    nodes = [run(workspace, flow, inputs={"file": str(path)})["nodes"]["read"] for path in (*inside, beside)]
    assert [node["outputs"]["value"] for node in nodes[:3]] == ["a", "b", "c"]
    assert "blocked" in nodes[3]["error"]


@pytest.mark.parametrize(("logged", "status"), [("note.text", "done"), ("read.value", "error")])
def test_a_resume_reads_a_mended_file_unless_its_data_has_been_acted_on(workspace, logged, status):
    nodes = {
        "read": ("file.read", {"path": "a.txt"}),
        "note": text("bad"),
        "log": ("file.write", {"path": "log.txt", "mode": "append"}),
        "check": ("logic.check", {"condition": "value == 'good' and path"}),
    }
    flow = build(nodes, f"{logged} log.value", "read.value check.value", "log.path check.path")
    (path := folder_of(workspace) / "a.txt").write_text("bad")
    run_id = run(workspace, flow, max_parallel=1)["id"]
    path.write_text("good")
    assert workspace.prepare_resume(run_id).execute().status == status
    assert path.with_name("log.txt").read_text() == "bad\n"


def test_a_value_may_choose_the_recipient_under_a_grant_for_its_wire(workspace):
    send = "output.send_message", {"target": "telegram:{{ chat }}", "message": "Hello"}
    nodes = {"mine": text("42"), "other": text("7"), "send": send}
    flow, rewired = build(nodes, "mine.text send.chat"), build(nodes, "other.text send.chat")

    def lacking(flow):
        consents = workspace.consents(flow.id, workspace.catalog.graph(flow).vertices["send"])
        return [consent.question for consent, is_held in consents if not is_held]

    assert run(workspace, flow, dry_run=True)["nodes"]["send"]["would"] == "Would send to telegram:42: Hello"
    grant_all(workspace, flow)
    assert "platform:chat" in run(workspace, flow, inputs={"mine": "1,slack:2"})["error"]
    assert "platform:chat" in run(workspace, flow, inputs={"mine": ""})["error"]
    assert lacking(flow) == []
    assert lacking(rewired) == ["Let chat choose the recipient, which may be any chat on telegram?"]


def test_a_schedule_starts_a_run_by_hand_while_no_payload_has_arrived(workspace):
    flow = build(
        {"time": "trigger.schedule", "hook": "trigger.webhook", "out": "output.preview"}, "hook.body out.value"
    )
    record = run(workspace, flow)
    assert (record["status"], record["nodes"]["out"]["status"]) == ("done", "skipped")


def test_the_list_marks_an_active_flow(workspace, api):
    on, _ = (workspace.library.add(replace(build({}), name=name)) for name in ("On", "Off"))
    write_active(workspace.data_dir, on.id, ActiveFlow(on.id))
    assert {entry.name: entry.active for entry in flows.search(api)} == {"On": True, "Off": False}
