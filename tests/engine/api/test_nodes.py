"""A front end's copy of the catalog judges flows exactly as the engine does."""

import json
from queue import SimpleQueue

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple, replace

from engine.api import Actor, Api, nodes
from engine.errors import ClewError
from engine.flow.model import Edge, Flow, Node
from engine.flow.operations import apply_ops
from engine.in_hermes.tool_names import names_of
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.nodes.steps.store import RoutineStore
from tests.support.crons import KEY
from tests.support.flows import build

LONG_TOOL = "mcp__server__" + "long_name_" * 7
TOOLS = {
    "terminal": {"command": {"type": "string"}, "timeout": {"type": "integer", "minimum": 1}},
    "process_manage": {"data": {"type": "string"}},
    "image_generate": {"prompt": {"type": "string"}, "aspect_ratio": {"enum": ["square", "portrait"]}},
    "send_message": {"message": {"type": "string"}},
    "mcp__shop__find": {"query": {"type": "string"}, "cache": {"type": "boolean"}},
    names_of(LONG_TOOL)[1]: {"text": {"type": "string"}},
}
UNLISTED = ["nonsense", "tool:gone", "tool:flow_run", "tool:process", f"tool:{LONG_TOOL}", "preset.vision~other"]
VALUES = [
    *("", " ", "{{a}} {{ b }}", "{{a.b}}", "[", "regex", "route", "$media", "a,b:c", "../up", "file:///dev/null", 7),
    *("terminal", "flow_run", "mcp__shop__find", "file_exists", ["a", "cwd"], ["a"], {"command": "eval {{a}}"}),
    [{"step": "s1", "kind": "value"}],
    {"command": "date > out.txt; cat out.txt"},
]


@pytest.fixture
def references(workspace):
    """A profile with tools, broken needs, flows and routines, and each way to refer to the last two."""
    tools = [{"name": name, "parameters": {"properties": shapes}} for name, shapes in TOOLS.items()]
    library, routines = workspace.library, RoutineStore(workspace.data_dir)
    inner = library.add(build({"in": "input.number", "out": "output.preview"}, "in.number out.value", name="Inner"))
    (workspace.data_dir / "tools.json").write_text(json.dumps({"tools": tools}))
    vars(workspace.toolbox).pop("schemas", None)
    workspace.toolbox._broken_others = {"shell": "No shell.", "mcp": "No MCP.", "models": "No models."}
    twins = [library.add(Flow(name="Twin")) for _ in range(3)]
    library.delete(twins[0].id)
    (library.folder / "f_bad.json").write_text("{")
    saved = [
        routines.save(
            Routine(name=name, parameters={"who": ""}, steps=(RoutineStep("s1", tool, {}, Checkpoint("not_error")),)),
            None,
        )
        for name, tool in (("look-up", "web_search"), ("blocked", "terminal"))
    ]
    (routines.folder / "rt_0123456789.json").write_text("{")
    flows = [inner.id, " INNER ", "twin", twins[0].id, twins[1].id, "f_bad"]
    return [*flows, saved[0].id, "Look up", "blocked", "rt_0123456789", "nobody", " "]


def outline(graph):
    # These two hold objects that are equal only to themselves. The ports show what they hold.
    vertices = [replace(vertex, peers={}, expressions=()) for vertex in graph.vertices.values()]
    return graph.issues, graph.order, [(vertex.title, *astuple(vertex)) for vertex in vertices]


def edited(flow, ops, catalog):
    try:
        return apply_ops(flow, ops, catalog).flow.nodes
    except ClewError as error:
        return str(error)


def test_every_type_has_the_same_description_and_issues(api, workspace, references):
    copy = nodes.catalog(api)
    assert copy.offered == workspace.catalog.offered and len(copy.offered) > 35
    for type_id in (*copy.types, *UNLISTED):
        assert copy.get(type_id) == workspace.catalog.get(type_id)
        names = [setting.name for setting in copy.get(type_id).settings] if copy.get(type_id) else []
        for params in ({}, *({name: value} for name in names for value in VALUES)):
            flow = build({"n": (type_id, params)})
            assert outline(copy.graph(flow)) == outline(workspace.catalog.graph(flow))


def test_flows_and_routines_are_found_or_missed_alike(api, workspace, references):
    copy, said = nodes.catalog(api), []
    for kind in ("flow", "routine"):
        for reference in references:
            flow = build({"n": (f"{kind}.run", {kind: reference})})
            assert outline(copy.graph(flow)) == outline(workspace.catalog.graph(flow))
            said += [issue.message for issue in copy.graph(flow).issues]
    for words in ("fits several flows", "is in the trash", "f_bad.json", "No flow has", "until a person allows"):
        assert any(words in message for message in said)
    vertex = copy.graph(build({"n": ("flow.run", {"flow": "inner"})})).vertices["n"]
    assert (vertex.title, list(vertex.inputs), list(vertex.outputs)) == ("Inner", ["Number", "after"], ["Preview"])


def test_generated_flows_get_the_same_issues_and_edits(api, workspace, references):
    copy, values = nodes.catalog(api), st.sampled_from([*VALUES, *references])
    types = st.sampled_from([*copy.types, *UNLISTED, *["logic.foreach", "routine.step", "tool:terminal"] * 5])

    @settings(derandomize=True, max_examples=150, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def check(data):
        made = {}
        for number, type_id in enumerate(data.draw(st.lists(types, min_size=1, max_size=6))):
            names = ["on_error", *(setting.name for setting in getattr(copy.get(type_id), "settings", ()))]
            params = data.draw(st.dictionaries(st.sampled_from(names), values, max_size=4))
            made[f"n{number}"] = Node(f"n{number}", type_id, params=params)
        vertices = copy.graph(Flow(nodes=made)).vertices
        outputs = st.sampled_from([(key, port) for key in made for port in (*vertices[key].outputs, "stray")])
        inputs = st.sampled_from([(key, port) for key in made for port in (*vertices[key].inputs, "stray")])
        *wires, (source, target) = data.draw(st.lists(st.tuples(outputs, inputs), min_size=1, max_size=8))
        flow = Flow(nodes=made, edges=tuple(Edge(f"e{n}", *one, *other) for n, (one, other) in enumerate(wires)))
        assert outline(copy.graph(flow)) == outline(workspace.catalog.graph(flow))
        ops = [{"op": "connect", "from": ".".join(source), "to": ".".join(target)}]
        assert edited(flow, ops, copy) == edited(flow, ops, workspace.catalog)

    check()


def test_the_copy_warns_of_wired_code_and_of_what_hermes_breaks(api, references):
    flow = build({"text": "input.text", "sh": "tool:terminal"}, "text.text sh.command")
    broken, wired = (issue.message for issue in nodes.catalog(api).graph(flow).issues)
    assert broken == "No shell." and wired.startswith("Its command arrives whole on a wire")


def test_a_secret_in_a_flows_name_is_masked(api, workspace):
    flow = workspace.library.add(Flow(name=f"With {KEY}"))
    for actor in (Actor("person"), Actor("agent")):
        assert KEY.casefold() not in repr(nodes.catalog(Api(api.connection, actor))).casefold()
    assert nodes.catalog(api.revealing()).target("flow", flow.id).name == flow.name


def test_a_change_to_a_flows_ports_or_to_the_settings_is_an_event(api, workspace, home):
    inner = workspace.library.add(build({"in": "input.text"}))
    heard = SimpleQueue()
    api.subscribe(nodes.CatalogChanged, heard.put)
    heard.get(timeout=30)
    workspace.library.save(replace(inner, nodes={"in": replace(inner.nodes["in"], title="Topic")}), inner)
    heard.get(timeout=30)
    assert [port.name for port in nodes.catalog(api).target("flow", inner.id).inputs] == ["Topic"]
    (home / "config.yaml").write_text("plugins: {config: {clew: {allowed_models: [small]}}}")
    heard.get(timeout=30)
    assert ("small",) in [setting.choices for setting in nodes.catalog(api).get("llm.complete").settings]


def test_readiness_has_the_issues_the_missing_grants_and_all_that_stops_an_unattended_run(api, workspace):
    send = ("output.send_message", {"target": "telegram:1"})
    flow = workspace.library.add(build({"send": send, "join": "text.join"}))
    found = nodes.readiness(api, flow.id)
    assert ([issue.node for issue in found.issues], found.needs_grant) == (["join"], ["send"])
    assert [obstacle.partition(":")[0] for obstacle in found.obstacles] == ["Join", "Send message"]
    workspace.grants.give(flow.id, "send", "send", "telegram:1")
    assert nodes.readiness(api, flow.id).needs_grant == []


def test_a_read_only_actor_gets_the_catalog_and_readiness_and_nothing_is_written(api, home, references):
    reader = Api(api.connection, Actor("person", read_only=True))
    before = {path: path.stat().st_mtime_ns for path in home.rglob("*")}
    assert nodes.catalog(reader).offered and not nodes.readiness(reader, "Inner").obstacles
    assert {path: path.stat().st_mtime_ns for path in home.rglob("*")} == before
