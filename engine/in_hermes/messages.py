"""Sends through Hermes' platforms. Hermes asks no approval for this, so Clew's consent is the only guard."""

import importlib
import json
from typing import Any

from .calls import BridgeCall, Refusal, method


@method
def prepare(call: BridgeCall, message: str, files: list[str]) -> None:
    """Proves that Hermes finds just these files in the message. It would drop a file and still report success."""
    from gateway.platforms.base import BasePlatformAdapter

    for module in ("tools.send_message_tool", "model_tools"):
        importlib.import_module(module)
    tagged = BasePlatformAdapter.extract_media(message)[0]
    if [path for path, _ in tagged] != files:
        raise Refusal("Hermes would read other attachments out of this message than were meant. Nothing was sent.")
    if len(BasePlatformAdapter.filter_media_delivery_paths(tagged)) != len(files):
        raise Refusal(
            "Hermes attaches no files from Clew's data folder. Add that to HERMES_MEDIA_ALLOW_DIRS. Nothing was sent."
        )


@method
def send(call: BridgeCall, target: str, message: str) -> Any:
    from tools.send_message_tool import send_message_tool

    call.stop_if_cancelled()
    return json.loads(send_message_tool({"action": "send", "target": target, "message": message}))
