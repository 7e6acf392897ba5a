import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import resources
from engine.agent.table import tools
from engine.agent.truncate import MAX_RESULT_BYTES, bounded
from engine.flow.describe import CUT, OPERATIONS_GUIDE
from engine.flow.operations import OPERATIONS
from tests.support.agent import GREETING, agent_of, grant_all
from tests.support.flows import build

SECRET = "sk-proj-abcdefghijklmnop1234"


@pytest.fixture
def agent(workspace):
    return agent_of(workspace)


def size(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def test_the_original_plugins_names_and_arguments_are_kept():
    originals = {
        "flow_list": "",
        "flow_get": "flow*",
        "flow_node_types": "query category",
        "flow_apply": "ops* flow name template base_revision",
        "flow_run": "flow* inputs target_node fresh wait",
        "flow_status": "run* wait",
        "flow_template_save": "flow* name description clear_inputs replace",
        "save_routine": "name* checkpoints",
        "run_routine": "name*",
        "list_routines": "",
        "skill_layers_list": "",
        "skill_layers_status": "layer_id*",
        "skill_layers_diff": "candidate_id*",
    }
    for name, arguments in originals.items():
        shape = tools()[name].schema()["parameters"]
        assert set(arguments.replace("*", "").split()) <= shape["properties"].keys()
        assert shape["required"] == re.findall(r"(\w+)\*", arguments)
    assert all(
        "type" in field for tool in tools().values() for field in tool.schema()["parameters"]["properties"].values()
    )
    assert all(name in OPERATIONS_GUIDE for name in OPERATIONS.keys() - {"paste"})


def test_the_skills_example_builds_a_valid_flow_and_names_only_real_tools(agent):
    texts = {path.parent.name: path.read_text("utf-8") for path in (resources.ROOT / "skills").glob("*/SKILL.md")}
    made = agent("flow_apply", **json.loads(re.search(r"```json\n(.*?)```", texts["flows"], re.DOTALL)[1]))
    assert (made["flow"]["name"], made["issues"]) == ("Greeting", [])
    assert set(re.findall(r"`(flow_\w+|skill_layers_\w+|\w+_routines?)`", "".join(texts.values()))) <= tools().keys()


def test_build_read_and_change(agent, workspace):
    made = agent("flow_apply", name="Greeting", ops=GREETING)
    assert agent("flow_list")["flows"][0]["id"] == made["flow"]["id"]
    read = agent("flow_get", flow="greeting")
    assert read["nodes"][1]["inputs"] == {"name": "text"}
    assert [edge["to"] for edge in read["edges"]] == [f"{made['refs']['line']}.name", f"{made['refs']['out']}.value"]
    change = [{"op": "update_node", "node": "Name", "params": {"value": "Grace"}}]
    assert agent("flow_apply", flow="Greeting", ops=change, base_revision="1")["flow"]["revision"] == 2
    assert agent("flow_apply", flow="Greeting", ops=change, base_revision=1)["code"] == "conflict"
    assert [version["author"] for version in agent("flow_versions", flow="Greeting")["versions"]] == ["agent"] * 2
    assert agent("flow_versions", flow="Greeting", revision=1)["changes"]["changed"] == [made["refs"]["who"]]
    assert agent("flow_restore", flow="Greeting", revision=1)["flow"]["revision"] == 3
    assert workspace.library.find("Greeting").nodes[made["refs"]["who"]].params == {"value": "Ada"}


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "cause"),
    [
        ("flow_apply", {"flow": "Greeting", "ops": [{"op": "remove_node", "node": "Name"}, {}]}, "op_error", "1"),
        ("flow_apply", {"flow": "Greeting", "ops": "nonsense"}, "bad_request", "ops"),
        ("flow_apply", {"flow": "Greeting", "ops": [], "name": "Other"}, "bad_request", "set_meta"),
        ("flow_apply", {"ops": [], "template": "none"}, "not_found", "template"),
        ("flow_get", {}, "bad_request", "flow"),
        ("flow_get", {"flow": "../../config"}, "not_found", "config"),
        ("flow_run", {"flow": "Greeting", "person_present": True}, "bad_request", "person_present"),
        ("flow_run", {"flow": "Greeting", "wait": 901}, "bad_request", "900"),
        ("flow_run", {"flow": "Greeting", "inputs": {"Nobody": 1}}, "bad_request", "inputs are: Name"),
        ("flow_status", {"run": "r_0"}, "not_found", "r_0"),
        ("flow_grant", {}, "not_found", "flow_apply"),
    ],
)
def test_nonsense_names_its_cause_and_changes_nothing(agent, workspace, tool, arguments, code, cause):
    agent("flow_apply", name="Greeting", ops=GREETING)
    before = workspace.library.find("Greeting")
    answer = agent(tool, **arguments)
    assert answer["code"] == code
    assert cause in answer["error"]
    assert [workspace.library.get(entry.id) for entry in workspace.library.entries()] == [before]


def test_a_secret_is_masked_and_the_mask_is_never_written_back(agent, workspace):
    flow = workspace.library.add(build({"a": ("input.text", {"value": f"Use {SECRET} here"})}))
    shown = agent("flow_get", flow=flow.id)["nodes"][0]["params"]
    assert SECRET not in shown["value"]
    assert agent("flow_apply", flow=flow.id, ops=[{"op": "update_node", "node": "a", "params": shown}])["index"] == 0
    assert workspace.library.get(flow.id) == flow


def test_an_edit_ends_the_grants_but_a_call_that_changes_nothing_does_not(agent, workspace):
    flow = workspace.library.add(build({"sh": ("tool:terminal", {"command": "true"})}))
    grant_all(workspace, flow)
    assert "needs_grant" not in agent("flow_apply", flow=flow.id, ops=[])
    assert agent("flow_apply", flow=flow.id, ops=[{"op": "set_meta", "name": "New"}])["needs_grant"] == ["sh"]


def test_templates(agent, workspace):
    agent("flow_apply", name="Greeting", ops=GREETING)
    saved = agent("flow_template_save", flow="Greeting", name="Hello", clear_inputs=True)["template"]
    assert agent("flow_node_types")["templates"][saved["id"]] == "Hello"
    made = agent("flow_apply", template=saved["id"], name="Second", ops=[])
    assert next(iter(workspace.library.get(made["flow"]["id"]).nodes.values())).params == {}
    assert agent("flow_template_save", flow="Second", replace=saved["id"])["template"]["id"] == saved["id"]
    assert agent("flow_template_save", flow="Second", replace="local-list-cleanup")["code"] == "bad_request"


def test_node_types(agent):
    (split,) = agent("flow_node_types", query="text.split")["types"]
    assert split["inputs"]["text"] == "text, required"
    assert split["params"]["keep_empty"] == {"type": "boolean", "default": True}
    assert {kind["category"] for kind in agent("flow_node_types", category="logic")["types"]} == {"Logic"}


def test_a_large_flow_is_read_whole_in_pages(agent, workspace):
    nodes = {f"n{n}": ("text.template", {"template": "{{text}}" + "x" * (40_000 if n == 7 else 9)}) for n in range(400)}
    flow = workspace.library.add(build(nodes, *(f"n{n}.text n{n + 1}.text" for n in range(399))))
    pages = [agent("flow_get", flow=flow.id)]
    while "next_offset" in pages[-1]:
        pages.append(agent("flow_get", flow=flow.id, offset=pages[-1]["next_offset"]))
    assert [node["id"] for page in pages for node in page["nodes"]] == list(nodes)
    assert sum(len(page["edges"]) for page in pages) == 399
    assert max(map(size, pages)) <= MAX_RESULT_BYTES


@given(
    st.recursive(
        st.integers(0, 9) | st.builds(lambda text, times: text * times, st.text(max_size=3), st.integers(0, 15_000)),
        lambda inner: (
            st.builds(lambda items, times: items * times, st.lists(inner, max_size=2), st.sampled_from([1, 1, 9]))
            | st.dictionaries(st.text(max_size=3), inner, max_size=4)
        ),
        max_leaves=5,
    )
)
def test_any_result_fits_and_says_when_it_was_cut(value):
    result = bounded({"value": value})
    assert size(result) <= MAX_RESULT_BYTES
    assert result == {"value": value} or CUT in json.dumps(result, ensure_ascii=False)


@pytest.mark.parametrize("before", [490, 7990, 23_990, 31_990])
def test_a_cut_never_bares_the_start_of_a_secret(before):
    for copies in (1, 3, 40):
        assert "sk-proj" not in json.dumps(bounded([" " * before + SECRET + " " * 40_000] * copies))


def test_each_description_says_what_matters_in_the_60_characters_that_hermes_shows():
    openings = {name: tool.schema()["description"].partition(". ")[0].rstrip(".") for name, tool in tools().items()}
    assert {name: text for name, text in openings.items() if len(text) >= 60} == {}
