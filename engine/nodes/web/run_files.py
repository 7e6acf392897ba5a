"""The bytes of a file that arrives on a wire."""

from pathlib import Path
from typing import Any

from engine.flow.values import media_of
from engine.nodes.definition import Call
from engine.nodes.files.paths import readable
from engine.storage.files import read_bytes


def bytes_of(call: Call, value: Any, limit: int) -> bytes:
    media = media_of(value)
    assert media
    return read_bytes(readable(Path(media["path"]), call.services.home), limit)
