"""Hands files to tools, in the form that each argument takes."""

import base64
import re
import time
from pathlib import Path
from typing import Any, Literal

from engine.errors import InvalidInput, Refused
from engine.flow.values import media_of
from engine.nodes.definition import Call
from engine.nodes.media.formats import identify, kind_of_name
from engine.nodes.media.paths import is_inside, readable, spelled_path
from engine.nodes.media.uploads import Uploads
from engine.storage.files import MIB, read_bytes

Form = Literal["data_url", "base64", "url", "path"]
MAX_INLINE_BYTES = 8 * MIB
# Providers take a link more readily than a large request, but links to generated files expire.
_SMALL_BYTES, _LINK_LIFE_S = MIB, 30 * 60
_MEDIA_WORDS = {"image", "images", "video", "audio", "mask", "mesh", "photo", "picture", "attachment", "attachments"}
_LINK_WORDS = {"url", "urls", "uri"}
_CARRIER_WORDS = {"path", "paths", "file", "files", "base64", "b64", "dataurl", *_LINK_WORDS}


def takes_files(argument: str) -> bool:
    """By its name: `image`, `maskDataUrl` and `path` do; `image_detail` does not."""
    return not {*_words(argument)[-1:]}.isdisjoint(_MEDIA_WORDS | _CARRIER_WORDS)


def form_of(argument: str) -> Form:
    words = _words(argument)
    if "dataurl" in "".join(words) or "datauri" in "".join(words):
        return "data_url"
    if "base64" in words or "b64" in words:
        return "base64"
    return "path" if _LINK_WORDS.isdisjoint(words) else "url"


def as_argument(call: Call, value: Any, form: Form) -> Any:
    """Media becomes a path, a link or its bytes. Text becomes bytes only if it names an upload or this run's file."""
    if isinstance(value, list):
        return [as_argument(call, item, form) for item in value]
    if media := media_of(value):
        real = readable(spelled_path(media["path"]), call.services.home)
        if not is_inside(real, call.services.data_dir):
            raise Refused(f"{media['path']} is not a file of a run, so it is not sent.")
        if form == "path":
            return media["path"]
        return media["source"] if form == "url" and goes_as_link(media, real.stat().st_size) else _inline(real, form)
    if form in ("data_url", "base64") and isinstance(value, str) and _names_a_file(value):
        return _inline(trusted_file(call, value), form)
    return value


def goes_as_link(media: dict[str, Any], size: int) -> bool:
    is_fresh = time.time() - media.get("fetched", 0) < _LINK_LIFE_S
    return media.get("source", "").startswith("https://") and size > (_SMALL_BYTES if is_fresh else MAX_INLINE_BYTES)


def trusted_file(call: Call, text: str) -> Path:
    uploads = Uploads(call.services.home)
    real = readable(uploads.folder / spelled_path(text), call.services.home)
    if not uploads.holds(real) and not is_inside(real, call.folder):
        raise Refused(f"{text} was not picked, so it is not sent. Pick it in a File node, and wire that here.")
    return real


def _names_a_file(text: str) -> bool:
    # Base64 may start with a slash, as every JPEG's does, but it has no dots.
    is_path = re.match(r"\s*(?:/|~/|[A-Za-z]:[/\\]|file://)", text) and "." in text
    return len(text) < 4096 and bool(is_path or (":" not in text and kind_of_name(text.strip())))


def _inline(path: Path, form: Form) -> str:
    try:
        encoded = base64.b64encode(read_bytes(path, MAX_INLINE_BYTES)).decode()
    except InvalidInput as error:
        raise InvalidInput(f"The file can't travel inside a tool call. {error}") from None
    return encoded if form == "base64" else f"data:{identify(path).mime};base64,{encoded}"


def _words(argument: str) -> list[str]:
    return re.findall(r"[a-z][a-z0-9]*", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", argument).lower())
