"""Sends through Hermes' platforms. Hermes asks no approval for this, so Clew's consent is the only guard."""

import importlib
import json
import threading
from typing import Any

from .calls import BridgeCall, Refusal, method

_one_unrecorded = threading.Lock()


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


@method
def send_unrecorded(call: BridgeCall, target: str, message: str) -> Any:
    """Sends without the copy that Hermes puts in the chat's session. `chats` names the chat that it went to."""
    from gateway import mirror

    ids: list[str | None] = []
    sender = threading.get_ident()

    def note_chat(platform: str, chat_id: str, *rest: Any, **more: Any) -> bool:
        if threading.get_ident() != sender:
            return bool(copy_to_session(platform, chat_id, *rest, **more))
        # On Discord a thread is a chat of its own.
        ids.extend([chat_id, more.get("thread_id") if platform == "discord" else None])
        return False

    with _one_unrecorded:
        copy_to_session, mirror.mirror_to_session = mirror.mirror_to_session, note_chat
        try:
            result = send(call, target, message)
        finally:
            mirror.mirror_to_session = copy_to_session
    platform, all_ids = target.partition(":")[0].strip(), [*ids, result.get("chat_id")] if ids else []
    return result | {"chats": list(dict.fromkeys(f"{platform}:{one}" for one in all_ids if one))}
