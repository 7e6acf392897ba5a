"""A value never becomes shell or Python code without a person seeing it."""

import pytest

from engine.errors import InvalidInput
from engine.flow.quote_command import with_commands_quoted
from engine.flow.step_parameters import fill_arguments
from engine.nodes.steps.nodes import unquotable_arguments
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


RUNS_THE_VALUE = [
    'echo "echo {{v}}" | sh 2>&1',
    "echo {{v}} | env bash",
    "echo {{v}} | sudo /bin/bash -s x",
    'echo "$(echo {{v}} | sh)"',
    "python3 <<< {{v}}",
    "cd x && {{v}} --now",
    "echo {{v}} | xargs -I% sh -c 'echo %'",
    'T={{v}}; eval "echo $T"',
    'T={{v}}; sh -c "echo $T"',
    "T={{v}}; echo $((T + 1))",
    'flock lock -c "echo {{v}}"',
    '"$SHELL" -c "echo {{v}}"',
    'echo "echo {{v}}" > i.sh; sh i.sh',
    'echo "echo {{v}}" > i.sh; chmod +x i.sh; ./i.sh',
    "echo {{v}} > vars; . ./vars",
    "echo {{v}} | at now",
    "sed -i 's/old/{{v}}/' notes.txt",
]
KEEPS_IT_TEXT = [
    "curl {{v}} | python3 -m json.tool",
    "cat {{v}} | shuf | sha256sum",
    "python3 report.py {{v}} > out.txt 2>&1",
    "source venv/bin/activate && ./run.sh {{v}}",
    """sh -c 'echo "$1"' _ {{v}}""",
    "grep -c {{v}} log.txt",
    "grep -e {{v}} sh",
    "sed -n '1,5p' {{v}}",
    "ssh host uptime; echo {{v}}",
    'git commit -m "Fix {{v}} in bash"',
    "cat > {{v}} <<'END'\nIt's for sh\nEND",
    'echo "$(date) {{v}}" >> log',
]


def needs_a_person(tool, name, code, value="a/b; $(touch ran) it's"):
    return bool(unquotable_arguments(tool, {name: code}, fill_arguments(tool, {name: code}, {"v": value})))


@pytest.mark.parametrize("command", RUNS_THE_VALUE + KEEPS_IT_TEXT)
def test_commands_in_which_quoting_does_not_help(command):
    assert needs_a_person("terminal", "command", command) == (command in RUNS_THE_VALUE)


def test_other_code_in_which_quoting_does_not_help():
    assert not needs_a_person("terminal", "command", "sed -i 's/old/{{v}}/' notes.txt", "1.2.3")
    assert needs_a_person("execute_code", "code", "os.system('echo {{v}}')")
    assert not needs_a_person("execute_code", "code", "print(re.compile('{{v}}'))")
    assert needs_a_person("process", "data", "{{v}}")
