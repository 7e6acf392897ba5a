import pytest

from engine.flow.scratch_files import shared_scratch_files
from tests.support.flows import build
from tests.support.tool_flows import step


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("echo {{x}} > tmp.txt", "cat tmp.txt", True),
        ("curl -s {{x}} -o ./page.html", "wc -c <page.html", True),
        ("echo {{x}} > tmp-{{x}}.txt", "cat tmp-*.txt", False),
        ("echo {{x}} >> log.txt", "wc -l log.txt", False),
        ("echo {{x}} > tmp.txt", "cat other-tmp.txt", False),
        ("echo {{x}} > /dev/null 2>&1", "true > /dev/null", False),
        ("cd {{x}} && make > out.txt", "cat out.txt", False),
    ],
)
def test_a_file_that_every_item_writes_and_reads_back_is_a_fault(workspace, first, second, shared):
    nodes = {"l": ("input.text", {"value": "a\nb"}), "each": "logic.foreach"}
    nodes |= {"a": step(first, parameters=["x"]), "b": step(second)}
    graph = workspace.catalog.graph(build(nodes, "l.text each.list", "each.item a.x", "a.cwd b.cwd"))
    assert [issue.node for issue in shared_scratch_files(graph)] == (["a"] if shared else [])
