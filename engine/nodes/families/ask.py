"""The Ask me node. The run's `Questions` do the asking."""

from engine.flow.graph import Vertex
from engine.flow.interface import ASK_ME
from engine.flow.ports import Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Consent, NodeType

TIME_LIMIT = Setting(
    "time_limit",
    "number",
    None,
    "Time limit (minutes)",
    "With no answer by then it is rejected, also while Clew is closed. Blank or 0 waits for ever.",
    minimum=0,
    maximum=366 * 1440,
    syntax="plain",
)
FROM_CHAT = Setting(
    "from_chat",
    "boolean",
    False,
    "Can be answered from the chat",
    "In a run of a schedule or a route, its chats get the question, the value and a one-time code.",
    syntax="plain",
)
CHAT_CONSENT = Consent(
    "answer_from_chat",
    True,
    "Send this node's value to the chats that its flow delivers to, and let whoever may use Hermes there answer it?",
)


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id=ASK_ME,
                title="Ask me",
                category="Logic",
                description="Shows a value and waits, also across a restart, until you approve, edit or reject it.",
                icon="hand-palm",
                role="ask",
                inputs=(Port("value", required=True),),
                outputs=(Port("approved"), Port("rejected"), Port("reason", "text")),
                settings=(Setting("question", "text", "Go on with this?"), TIME_LIMIT, FROM_CHAT),
                summary=("question",),
            ),
            consents=_consents,
        )
    ]


def _consents(vertex: Vertex) -> list[Consent]:
    return [CHAT_CONSENT] if vertex.params[FROM_CHAT.name] else []
