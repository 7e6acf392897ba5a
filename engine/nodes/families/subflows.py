"""The Run flow node. The plan puts the other flow's nodes into the same run."""

from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.interface import RUN_FLOW
from engine.flow.model import Flow, Params
from engine.flow.setting import ALL_NAMES, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Consent, NodeType

DEFAULT_ROUNDS = 10
_SETTINGS = (
    Setting("flow", "line", "", help="Its id or whole name. A name is stored as the id.", editor="flow"),
    Setting(
        "until",
        "line",
        "",
        "Repeat until",
        "Sees the flow's outputs by name, and round. An output feeds the input of the same name. Blank runs it once.",
        syntax="expression",
        given=(ALL_NAMES,),
        example='status == "ready"',
    ),
    Setting(
        "max_rounds",
        "integer",
        DEFAULT_ROUNDS,
        "Most rounds",
        "It fails if this many do not get there.",
        minimum=1,
        maximum=10_000,
    ),
)


def node_types(catalog: Catalog) -> list[NodeType]:
    def inner(params: Params) -> Flow:
        return catalog.flows.flow(params["flow"])

    def consents(vertex: Vertex) -> list[Consent]:
        """Otherwise any flow, an agent's included, could borrow another's grants by running it."""
        try:
            flows = catalog.flows_within(inner(vertex.params))
        except InvalidInput:
            return []
        guarded = sorted(
            (flow.id, other.node.id, other.title)
            for flow in flows
            for other in catalog.graph(flow).vertices.values()
            if other.node.type != RUN_FLOW and catalog.consents(other)
        )
        titles = ", ".join(title for _, _, title in guarded)
        question = f"Let this node use what you allow in {flows[0].name} ({titles}), with the values wired here?"
        return [Consent("subflow", [flows[0].id, [entry[:2] for entry in guarded]], question)] if guarded else []

    return [
        NodeType(
            NodeSpec(
                id=RUN_FLOW,
                title="Run flow",
                category="Logic",
                description="Runs another flow. Its input nodes are the inputs here, and its Previews the outputs.",
                icon="flow-arrow",
                keywords=("sub-flow", "subflow", "execute workflow", "call", "repeat", "until", "while", "poll"),
                settings=_SETTINGS,
                runs="flow",
            ),
            subflow=inner,
            consents=consents,
        )
    ]
