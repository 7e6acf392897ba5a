"""A node that runs another flow. The plan puts that flow's nodes into the same run."""

from engine.errors import ClewError, InvalidInput, explain
from engine.flow.graph import Vertex
from engine.flow.interface import RUN_FLOW, ports_of
from engine.flow.model import Flow, Params
from engine.flow.spec import Port, Setting
from engine.nodes.definition import Consent, NodeType
from engine.nodes.services import Services


def node_types(services: Services) -> list[NodeType]:
    def inner(params: Params) -> Flow:
        if not params["flow"].strip():
            raise InvalidInput("Choose the flow to run.")
        try:
            return services.library.peek(params["flow"])
        except (ClewError, OSError) as error:
            raise InvalidInput(explain(error)) from None

    def name(params: Params) -> str:
        try:
            return inner(params).name
        except InvalidInput:
            return ""

    def ports(params: Params) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
        try:
            return ports_of(inner(params), services.catalog)
        except InvalidInput:
            return (), ()

    def consents(vertex: Vertex) -> list[Consent]:
        """Otherwise any flow, an agent's included, could borrow another's grants by running it."""
        try:
            flows = services.flows_within(inner(vertex.params))
        except InvalidInput:
            return []
        guarded = sorted(
            (flow.id, other.node.id, other.title)
            for flow in flows
            for other in services.catalog.graph(flow).vertices.values()
            if other.node.type != RUN_FLOW and services.consents(flow.id, other)
        )
        titles = ", ".join(title for _, _, title in guarded)
        question = f"Let this node use what you allow in {flows[0].name} ({titles}), with the values wired here?"
        return [Consent("subflow", [flows[0].id, [entry[:2] for entry in guarded]], question)] if guarded else []

    return [
        NodeType(
            id=RUN_FLOW,
            title="Run flow",
            category="Logic",
            description="Runs another flow. Its input nodes are the inputs here, and its Previews the outputs.",
            icon="flow-arrow",
            inputs=lambda params: ports(params)[0],
            outputs=lambda params: ports(params)[1],
            settings=(Setting("flow", "line", "", help="Its id or whole name. A name is stored as the id."),),
            subject=name,
            check=inner,
            subflow=inner,
            consents=consents,
        )
    ]
