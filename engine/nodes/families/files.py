"""The File node and the Send message node."""

from engine.flow.checks import (
    FormatCheck,
    PathCheck,
)
from engine.flow.interface import FILE, SEND
from engine.flow.ports import Port
from engine.flow.setting import TIMEOUT, Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import FILE_TYPES
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = (FILE, SEND)
_RECIPIENT = FormatCheck(
    "target",
    r"[A-Za-z][\w-]*(?::[^,\x00-\x1f]{1,300})?",
    "The recipient is one platform, or one platform:chat, such as telegram:12345.",
)


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.files import file_node
    from engine.nodes.messages import sending

    return [
        NodeType(
            NodeSpec(
                id=FILE,
                title="File",
                category="Inputs",
                description=(
                    "A picture, a sound, a video, a 3D model or any other file. Browse, or drop one on the canvas."
                ),
                icon="file",
                keywords=("upload", "image", "picture", "attachment"),
                role="input",
                outputs=(Port("file"),),
                settings=(
                    Setting(
                        "path", "line", "", help="A typed path works only in the uploads folder, until you allow it."
                    ),
                    Setting("kind", "choice", "auto", choices=("auto", *FILE_TYPES), advanced=True),
                ),
                summary=("path",),
                checks=(PathCheck("path"),),
            ),
            consents=lambda vertex: file_node.consents(vertex.params["path"], catalog.profile.home),
            permit=file_node.permit,
            perform=file_node.read,
            effects="none",
        ),
        NodeType(
            NodeSpec(
                id=SEND,
                title="Send message",
                category="Output",
                description="Sends a text, and perhaps a file, to one recipient. It is off until you allow it.",
                icon="paper-plane-tilt",
                keywords=("notify", "telegram", "slack", "discord", "email", "whatsapp", "sms", "alert"),
                # A single port would take the first of a list and drop the rest unseen.
                inputs=(Port("message", "text"), Port("attachment", "file", multi=True)),
                outputs=(Port("result", "json"), Port("text", "text")),
                settings=(
                    Setting(
                        "target",
                        "line",
                        "",
                        "Recipient",
                        "A platform for its home channel, or platform:chat.",
                    ),
                    Setting("message", "text", "", help="Used when nothing is wired in."),
                    TIMEOUT,
                ),
                summary=("target",),
                checks=(_RECIPIENT,),
                hermes_needs=("messages",),
            ),
            consents=sending.consents,
            permit=sending.permit,
            perform=sending.send,
            dry_run=sending.describe,
            effects="once",
            private_inputs=True,
            timeout_s=45,
        ),
    ]
