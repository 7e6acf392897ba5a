"""What a person must agree to before a trigger's data may reach a granted node."""

from msgspec import Struct

from engine.errors import Refused
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.nodes.definition import Consent
from engine.nodes.triggers.kinds import FEED, FLOW, FOLDER, JOB, POLLED, SCHEDULE, WEBHOOK, place_of, source_of
from engine.run.limits import guarded_after
from engine.storage.files import digest
from engine.triggers.active_flows import trigger_nodes
from engine.workspace import Workspace

Claim = tuple[str, Consent]
"""A node's id, and what it needs."""
NEEDS_ACTIVATING = (
    "Its data would reach a granted node. Activate the flow again, in Clew or at a terminal, to allow that."
)
_WHO_DECIDES = {
    WEBHOOK: "whoever can call this flow's route",
    FEED: "whoever writes the feed {url}",
    FOLDER: "whoever can put files in {folder}",
    JOB: "the answers of the cron job {job}",
    FLOW: "the results of the flow {flow}",
}


class ActivationConsent(Struct, frozen=True):
    """All that a person must agree to for a flow's triggers."""

    question: str
    key: str
    """It stands for exactly what was asked."""


class ActivationNeedsConsent(Refused):
    consent: ActivationConsent

    def __init__(self, consent: ActivationConsent) -> None:
        super().__init__(
            "Outside data would reach a granted node, so only a person can activate this flow: in Clew's window, "
            f"or with `clew flow activate` at a terminal. {consent.question}"
        )
        self.consent = consent


def missing_trigger_consent(workspace: Workspace, graph: Graph, node_id: str) -> Consent | None:
    vertex = graph.vertices[node_id]
    # To read the file that has arrived is what the folder's own grant is for.
    harmless = source_of(vertex).consents(workspace, vertex) if vertex.spec.id == FOLDER else []
    guarded = [
        other
        for other in guarded_after(workspace, graph, [node_id])
        if other is not vertex and any(consent not in harmless for consent in workspace.catalog.consents(other))
    ]
    if vertex.spec.id == SCHEDULE or not guarded:
        return None
    scope = [place_of(vertex), sorted(other.node.id for other in guarded)]
    if workspace.grants.holds(graph.flow.id, node_id, "trigger", scope):
        return None
    who, titles = _WHO_DECIDES[vertex.spec.id].format_map(vertex.params), (other.title for other in guarded[:10])
    return Consent("trigger", scope, f"Let {who} decide what reaches {', '.join(titles)}?")


def missing_claims(workspace: Workspace, flow: Flow) -> list[Claim]:
    graph, claims = workspace.catalog.graph(flow), []
    for node in trigger_nodes(flow):
        needed = [
            *_hidden_by_test_value(workspace, flow, graph.vertices[node.id]),
            missing_trigger_consent(workspace, graph, node.id),
        ]
        claims += [(node.id, consent) for consent in needed if consent]
    return claims


def as_one_consent(claims: list[Claim]) -> ActivationConsent:
    # The key is short enough not to be taken for a secret, and masked.
    key = digest([(node_id, consent.kind, consent.scope) for node_id, consent in claims])[:20]
    return ActivationConsent("\n".join(dict.fromkeys(consent.question for _, consent in claims)), key)


def _hidden_by_test_value(workspace: Workspace, flow: Flow, vertex: Vertex) -> list[Consent]:
    """With a test value a trigger runs with no grant, and so has not asked for the one that its polls need."""
    if vertex.spec.id not in POLLED or not vertex.params["value"].strip():
        return []
    needed = source_of(vertex).consents(workspace, vertex)
    return [one for one in needed if not one.is_held(workspace, flow.id, vertex.node.id)]
