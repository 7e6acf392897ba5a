"""Expressions in the arguments of tools, on real Hermes."""

import pytest

from engine.errors import InvalidInput
from engine.flow.first_schema import from_first_schema
from engine.flow.operations import apply_ops
from tests.support.agent import grant_all
from tests.support.flows import build, run

VALUE = 'it\'s $(echo no); "x" {{ 1 }}'


def test_values_stay_text_and_grants_hold(hermes, workspace, tmp_path):
    workspace.refresh_tools()

    def saved(kind, params, port="row"):
        nodes = {"row": ("input.json", {"value": {"name": VALUE}}), "it": (kind, params)}
        flow = workspace.library.add(build(nodes, f"row.value it.{port}", flow_id=""))
        grant_all(workspace, flow)
        return flow

    def result(flow):
        node = run(workspace, flow)["nodes"]["it"]
        return node["error"] or node["outputs"]["text"].strip()

    echo = saved("tool:terminal", {"command": 'printf "%s|" {{ row.name }} "<{{ row.name | length }}>"'})
    assert result(echo) == f"{VALUE}|<{len(VALUE)}>|"
    edit = {"op": "update_node", "node": "it", "params": {"command": "echo {{ row.name }}"}}
    assert "blocked" in result(apply_ops(echo, [edit], workspace.catalog).flow)
    assert result(saved("tool:terminal", {"command": "cat <<END\n{{ row.name }}\nEND"})) == VALUE
    assert "no person approved" in result(saved("tool:terminal", {"command": "echo {{ row.name }} | sh"}))
    with pytest.raises(InvalidInput, match="inside a plain string"):
        result(saved("tool:execute_code", {"code": "print({{ row.name }})"}))

    # The wire feeds the expression, and does not replace the path that is typed.
    result(saved("tool:write_file", {"path": str(tmp_path / "a.txt"), "content": "{{ path.name }}"}, "path"))
    assert (tmp_path / "a.txt").read_text() == VALUE

    old = from_first_schema(build({"it": ("tool:terminal", {"command": "echo '{{.Names}} {{x}}'"})}))
    grant_all(workspace, old := workspace.library.add(old))
    assert result(old) == "{{.Names}} {{x}}"
