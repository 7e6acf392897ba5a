"""How a flow looks to one that runs it: its input nodes and its results, as ports."""

from msgspec import Struct

from engine.flow.graph import node_ports
from engine.flow.model import Flow
from engine.flow.ports import Port
from engine.flow.spec import Specs
from engine.flow.targets import RunTarget

ASK_ME = "logic.ask"
PREVIEW = "output.preview"
RUN_FLOW = "flow.run"
TOOL_STEP = "routine.step"
FILE = "input.file"
SEND = "output.send_message"


class Interface(Struct, frozen=True):
    """Ports, by the id of the node behind each. A port is named by that node's title."""

    inputs: dict[str, Port]
    results: dict[str, Port]


def result_ids(flow: Flow) -> list[str]:
    """The Previews; with none, the nodes that feed no other."""
    feeding = {edge.source for edge in flow.edges}
    previews = [key for key, node in flow.nodes.items() if node.type == PREVIEW]
    return previews or [key for key, node in flow.nodes.items() if key not in feeding and node.type != "note"]


def interface_of(flow: Flow, specs: Specs) -> Interface:
    def add(ports: dict[str, Port], key: str, title: str, port_type: str) -> None:
        # A dot would split "node.port".
        name = (flow.nodes[key].title or title).replace(".", " ").strip()
        taken = name in ("", "error") or any(port.name == name for port in ports.values())
        ports[key] = Port(f"{name} {key}".strip() if taken else name, port_type)

    interface = Interface({}, {})
    for key, node in flow.nodes.items():
        spec = specs.get(node.type)
        if spec is None or spec.role != "input":
            continue
        _, outputs = node_ports(node, specs)
        if len(outputs) == 1:
            add(interface.inputs, key, spec.title, next(iter(outputs.values())).type)
    for key in result_ids(flow):
        spec = specs.get(flow.nodes[key].type)
        add(interface.results, key, spec.title if spec else key, "any")
    return interface


def as_target(flow: Flow, specs: Specs) -> RunTarget:
    interface = interface_of(flow, specs)
    return RunTarget(flow.id, flow.name, tuple(interface.inputs.values()), tuple(interface.results.values()))
