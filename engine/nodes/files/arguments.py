"""Hands files to tools, in the form that each argument takes."""

import base64
import re
import time
from pathlib import Path
from typing import Any, Literal

from engine.errors import InvalidInput, Refused
from engine.flow.values import media_of
from engine.nodes.definition import Call
from engine.nodes.files.formats import identify, kind_of_name
from engine.nodes.files.paths import is_inside, readable, spelled_path
from engine.nodes.files.uploads import Uploads
from engine.storage.files import MIB, read_bytes, size_in_words

FileForm = Literal["data_url", "base64", "url", "path"]
MAX_INLINE_BYTES = 8 * MIB
# Providers take a link more readily than a large request, but links to generated files expire.
_SMALL_BYTES, _LINK_LIFE_S = MIB, 30 * 60
_MEDIA_WORDS = {"image", "images", "video", "audio", "mask", "mesh", "photo", "picture", "attachment", "attachments"}
_LINK_WORDS = {"url", "urls", "uri"}
_CARRIER_WORDS = {"path", "paths", "file", "files", "base64", "b64", "dataurl", *_LINK_WORDS}


def takes_files(argument: str) -> bool:
    """Whether an argument takes files, by its name: `image`, `maskDataUrl` and `path` do; `image_detail` does not."""
    return not {*words_of(argument)[-1:]}.isdisjoint(_MEDIA_WORDS | _CARRIER_WORDS)


def form_of(argument: str) -> FileForm:
    words = words_of(argument)
    if "dataurl" in "".join(words) or "datauri" in "".join(words):
        return "data_url"
    if "base64" in words or "b64" in words:
        return "base64"
    return "path" if _LINK_WORDS.isdisjoint(words) else "url"


def as_argument(call: Call, value: Any, form: FileForm, may_shrink: bool = False) -> Any:
    """Media becomes a path, a link or its bytes. Text becomes bytes only if it names an upload or this run's file.

    `may_shrink` is for a model that only looks at an image. Any other tool may need the very bytes.
    """
    if isinstance(value, list):
        return [as_argument(call, item, form, may_shrink) for item in value]
    if media := media_of(value):
        real = readable(spelled_path(media["path"]), call.services.home)
        if not is_inside(real, call.services.data_dir):
            raise Refused(f"{media['path']} is not a file of a run, so it is not sent.")
        if form == "path":
            return media["path"]
        size, shrinks = real.stat().st_size, may_shrink and media["kind"] == "image"
        if form == "url" and goes_as_link(media, min(size, MAX_INLINE_BYTES) if shrinks else size):
            return media["source"]
        if shrinks and size > MAX_INLINE_BYTES:
            return _inline_smaller(call, real, media["file"], form)
        return _inline(real, media["file"], form)
    if form in ("data_url", "base64") and isinstance(value, str) and _names_a_file(value):
        return _inline(trusted_file(call, value), value, form)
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


def _inline(path: Path, name: str, form: FileForm) -> str:
    if path.stat().st_size > MAX_INLINE_BYTES:
        raise InvalidInput(
            f"{name} is {size_in_words(path.stat().st_size)}, and a file inside a tool call may be "
            f"{size_in_words(MAX_INLINE_BYTES)}."
        )
    content = read_bytes(path, MAX_INLINE_BYTES)
    return _encoded(content, "" if form == "base64" else identify(path).mime, form)


def _inline_smaller(call: Call, path: Path, name: str, form: FileForm) -> str:
    from engine.nodes.files.shrinking import shrunk

    copy = shrunk(path, name, MAX_INLINE_BYTES)
    note = f"{name} is over {size_in_words(MAX_INLINE_BYTES)}, so a copy of {copy.size[0]} × {copy.size[1]} was sent."
    call.info["note"] = f"{call.info.get('note', '')} {note}".strip()
    return _encoded(copy.content, copy.mime, form)


def _encoded(content: bytes, mime: str, form: FileForm) -> str:
    encoded = base64.b64encode(content).decode()
    return encoded if form == "base64" else f"data:{mime};base64,{encoded}"


def words_of(name: str) -> list[str]:
    """The words of a name in snake case or camel case."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", re.sub("3[dD]", "_3d_", name))
    return re.findall(r"3d|[a-z][a-z0-9]*", spaced.lower())
