"""A file coming in, and a message going out. Their work is imported when one of them is used."""

import re
from importlib import import_module
from typing import Any

from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.spec import Port, Setting
from engine.flow.values import FILE_TYPES
from engine.nodes.definition import TIMEOUT, NodeType
from engine.nodes.placeholders import refuse_placeholders
from engine.nodes.services import Services

FILE, SEND = "input.file", "output.send_message"


def _work(module: str) -> Any:
    return import_module(f"engine.nodes.{module}")


def _check_message(params: Params) -> None:
    target = params["target"].strip()
    if target and not re.fullmatch(r"[A-Za-z][\w-]*(?::[^,\x00-\x1f]{1,300})?", target):
        raise InvalidInput("The recipient is one platform, or one platform:chat, such as telegram:12345.")
    refuse_placeholders(params["message"])


def node_types(services: Services) -> list[NodeType]:
    return [
        NodeType(
            id=FILE,
            title="File",
            category="Inputs",
            description="A picture, a sound, a video, a 3D model or any other file. Browse, or drop one on the canvas.",
            icon="file",
            role="input",
            outputs=(Port("file"),),
            settings=(
                Setting("path", "line", "", help="A typed path works only in the uploads folder, until you allow it."),
                Setting("kind", "choice", "auto", choices=("auto", *FILE_TYPES), advanced=True),
            ),
            summary=("path",),
            check=lambda params: params["path"].strip() and _work("files.paths").spelled_path(params["path"]),
            consents=lambda vertex: _work("files.file_node").consents(vertex.params["path"], services.home),
            permit=lambda call: _work("files.file_node").permit(call),
            perform=lambda call: _work("files.file_node").read(call),
            effects="none",
        ),
        NodeType(
            id=SEND,
            title="Send message",
            category="Output",
            description="Sends a text, and perhaps a file, to one fixed recipient. It is off until you allow it.",
            icon="paper-plane-tilt",
            # A single port would take the first of a list and drop the rest unseen.
            inputs=(Port("message", "text"), Port("attachment", "file", multi=True)),
            outputs=(Port("result", "json"), Port("text", "text")),
            settings=(
                Setting("target", "line", "", "Recipient", "A platform for its home channel, or platform:chat."),
                Setting("message", "text", "", help="Used when nothing is wired in."),
                TIMEOUT,
            ),
            summary=("target",),
            check=_check_message,
            consents=lambda vertex: _work("messages.sending").consents(vertex),
            permit=lambda call: _work("messages.sending").permit(call),
            perform=lambda call: _work("messages.sending").send(call),
            effects="once",
            private_inputs=True,
            timeout_s=45,
        ),
    ]
