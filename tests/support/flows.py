"""Short ways to build and run flows."""

import threading

from engine.flow.model import Edge, Flow, Node
from engine.flow.ports import Port
from engine.flow.setting import CALL_SETTINGS
from engine.flow.spec import NodeSpec
from engine.nodes.definition import NodeType
from engine.records.json_record import run_record
from engine.records.options import RunOptions


def build(nodes, *wires, flow_id="f_test", name="Test"):
    """`nodes` maps an id to a type, or to (type, params). A wire is "a.out b.in"."""
    made = {}
    for index, (key, spec) in enumerate(nodes.items()):
        kind, params = (spec, {}) if isinstance(spec, str) else spec
        made[key] = Node(key, kind, "", 80 + 300 * index, 80, params)
    edges = (Edge(f"e{n}", *wire.replace(" ", ".").split(".")) for n, wire in enumerate(wires))
    return Flow(flow_id, name, nodes=made, edges=tuple(edges))


def run(workspace, flow, **options):
    """The record, as read back from the store."""
    header = workspace.prepare_run(flow, RunOptions(**options)).execute()
    return run_record(workspace.runs.view(header.id))


def wait_for_calls():
    """Until the threads of runs that have ended are gone."""
    for thread in threading.enumerate():
        if thread.name == "run call":
            thread.join(10)


def statuses(record):
    return {key: node["status"] for key, node in record["nodes"].items()}


def add_blocking_type(workspace, type_id, perform, **fields):
    """A node with one input and one output, both called `value`, that runs on the pool."""
    ports = (Port("value"),)
    described = {"id": type_id, "title": type_id, "category": "Test", "description": "", "icon": "flask"}
    described |= {"inputs": ports, "outputs": ports, "settings": CALL_SETTINGS}
    described |= {name: fields.pop(name) for name in NodeSpec.__struct_fields__ if name in fields}
    workspace.catalog.add(NodeType(NodeSpec(**described), perform=perform, **fields))
