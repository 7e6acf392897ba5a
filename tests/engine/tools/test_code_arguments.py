"""A value never becomes shell or Python code without a person seeing it."""

import pytest

from engine.errors import InvalidInput
from engine.nodes.steps.quoting import runs_text_as_code
from engine.nodes.tools.quote_command import with_commands_quoted
from tests.support.flows import build, run
from tests.support.tool_flows import attended, step

HEADLINE = 'Up $5 "today" $(touch ran) `touch ran`; it\'s here'


def logging_flow(folder, template='echo "{{title}}" >> log'):
    nodes = {
        "title": ("input.text", {"value": HEADLINE}),
        "line": ("text.template", {"template": template}),
        "sh": ("tool:terminal", {"workdir": str(folder), "retries": 2}),
        "out": "output.preview",
    }
    return build(nodes, "title.text line.title", "line.text sh.command", "sh.text out.value")


def test_a_command_on_a_wire_is_shown_each_time_and_refused_with_nobody_there(workspace, tmp_path):
    flow = logging_flow(tmp_path)
    assert [issue.node for issue in workspace.catalog.graph(flow).issues] == ["sh"]
    assert "no person approved" in run(workspace, flow, unattended=True)["error"]
    record, shown = attended(workspace, flow, answer=False)
    assert record["status"] == "error" and shown == [f'echo "{HEADLINE}" >> log']
    assert not (tmp_path / "log").exists() and not (tmp_path / "ran").exists()
    assert attended(workspace, logging_flow(tmp_path, "touch log # {{title}}"))[0]["status"] == "done"
    assert (tmp_path / "log").exists()


def test_the_pair_becomes_one_step_that_keeps_the_value_text(workspace, tmp_path):
    flow, _ = with_commands_quoted(workspace.catalog.graph(logging_flow(tmp_path)), workspace.catalog)
    assert sorted(node.type for node in flow.nodes.values()) == ["input.text", "output.preview", "routine.step"]
    assert not workspace.catalog.graph(flow).issues and len(flow.edges) == 2
    assert run(workspace, flow, unattended=True)["status"] == "done"
    assert (tmp_path / "log").read_text() == HEADLINE + "\n" and not (tmp_path / "ran").exists()
    with pytest.raises(InvalidInput, match="runs as code"):
        with_commands_quoted(workspace.catalog.graph(logging_flow(tmp_path, "eval {{title}}")), workspace.catalog)


def test_a_step_that_feeds_a_value_to_a_shell_needs_a_person_too(workspace, tmp_path):
    nodes = {"v": ("input.text", {"value": "touch ran"}), "s": step("echo {{v}} | sh", tmp_path, parameters=["v"])}
    assert "no person approved" in run(workspace, build(nodes, "v.text s.v"))["error"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("code", "language", "runs"),
    [
        ("echo {{v}} | sudo /bin/bash -s", "shell", True),
        ("python3 <<< {{v}}", "shell", True),
        ("cd x && {{v}} --now", "shell", True),
        ("curl {{v}} | python3 -m json.tool", "shell", False),
        ("cat {{v}} | shuf | sha256sum", "shell", False),
        ("python3 report.py {{v}}", "shell", False),
        ("os.system('echo {{v}}')", "python", True),
        ("print(re.compile('{{v}}'))", "python", False),
        ("{{v}}", "other", True),
    ],
)
def test_where_quoting_does_not_help(code, language, runs):
    assert runs_text_as_code(code, language) == runs
