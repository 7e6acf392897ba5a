"""Finds the places in a tool's result that name media. Nothing here touches the disk or the network."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from engine.flow.values import to_json
from engine.nodes.files.formats import kind_of_mime, kind_of_name

_PROSE = frozenset(
    """text content output stdout stderr answer analysis message summary markdown response description title caption
    snippet prompt question query transcript body error note reason diff command raw""".split()  # noqa: SIM905
)
_KEY_KINDS = {"image": "image", "video": "video", "audio": "audio", "mesh": "model3d", "screenshot": "image"}
_MEDIA_KEY = re.compile(rf"({'|'.join(_KEY_KINDS)})s?(?:_?(?:url|uri|path)s?)?", re.IGNORECASE)
_LINK_KEYS = ("url", "urls", "uri", "path", "file_path")
# Hermes writes these lines in place of an MCP server's image, audio and resource blocks.
_BLOCK_LINE = re.compile(r"^(?:MEDIA:(.+)|\[MCP resource saved to (.+) \([^()\n]*\) — .*\])$", re.MULTILINE)
_RESOURCE_LINK = re.compile(r"^\[MCP resource link: uri=([^\s,]+),[^\n]* mimeType=([\w.+/-]+)", re.MULTILINE)
_PLACE_IN_PROSE = re.compile(r"""(?:https?://|file://|(?<!\S)/)[^\s"'<>()`\]]+""")


class Reference(Struct, frozen=True):
    way: Literal["url", "data", "path", "block", "resource"]
    """`block` is a path that must lie in Hermes' cache; `resource` is kept by the MCP server."""
    text: str
    kind: str | None
    """What its name, or else its field, says that it is."""

    @property
    def name(self) -> str:
        return "" if self.way == "data" else _name_in(self.text)


def payload_of(result: Any) -> Any:
    """What an MCP server itself returned, out of Hermes' envelope."""
    if not isinstance(result, dict):
        return result
    return result["structuredContent"] if "structuredContent" in result else to_json(result.get("result", result))


def references_in(result: Any, from_mcp: bool, expected: str | None = None) -> list[Reference]:
    """The places in a result that name media. With `expected`, every link field counts, whatever its name."""
    found = list(_walk(payload_of(result) if from_mcp else result, expected, "url"))
    text = result.get("result") if from_mcp and isinstance(result, dict) else None
    if isinstance(text, str):
        paths = (image or resource for image, resource in _BLOCK_LINE.findall(text))
        found += [Reference("block", path, kind) for path in paths if (kind := kind_of_name(path))]
        for uri, mime in _RESOURCE_LINK.findall(text):
            if (kind := kind_of_mime(mime)) and (reference := _reference(uri, kind)):
                found.append(reference)
    unique: dict[str, Reference] = {}
    for reference in found:
        unique.setdefault(reference.text, reference)
    return list(unique.values())


def with_links_from_prose(result: Any, kind: str) -> Any:
    """For a tool that was asked to make a file, and only says in a sentence where that is."""
    text = payload_of(result)
    if not isinstance(text, str) or references_in(result, True, kind):
        return result
    places = (place.rstrip(".,;:!") for place in _PLACE_IN_PROSE.findall(text))
    return {"structuredContent": {"urls": [place for place in places if kind_of_name(_name_in(place)) == kind]}}


def _walk(value: Any, hint: str | None, key: str) -> Iterator[Reference]:
    if isinstance(value, str):
        is_link = key in _LINK_KEYS or _MEDIA_KEY.fullmatch(key)
        if key not in _PROSE and (reference := _reference(value.strip(), hint if is_link else None)):
            yield reference
    elif isinstance(value, list):
        for item in value:
            yield from _walk(item, hint, key)
    elif isinstance(value, dict):
        mime = value.get("mimeType") or value.get("mime_type") or value.get("content_type")
        hint = kind_of_mime(str(mime)) or hint
        for name, item in value.items():
            if name not in ("_$media", "_$large", "raw"):
                named = _MEDIA_KEY.fullmatch(name)
                yield from _walk(item, _KEY_KINDS[named[1].lower()] if named else hint, name.lower())


def _reference(text: str, hint: str | None) -> Reference | None:
    """Only a value that is wholly a link or a path is one."""
    if data := re.match(r"data:([\w.+/-]+);base64,", text):
        kind = kind_of_mime(data[1]) or hint
        return Reference("data", text, kind) if kind else None
    if len(text) > 8192 or "\n" in text:
        return None
    if re.match(r"/|~/|[A-Za-z]:[/\\]|file://", text):
        way: Literal["url", "path", "resource"] = "path"
    elif link := re.fullmatch(r"([a-z][a-z0-9+.-]*)://\S+", text, re.IGNORECASE):
        way = "url" if link[1].lower() in ("http", "https") else "resource"
    else:
        return None
    kind = kind_of_name(_name_in(text)) or hint
    return Reference(way, text, kind) if kind else None


def _name_in(text: str) -> str:
    return re.split(r"[/\\]", re.split(r"[?#]", text)[0] if "://" in text else text)[-1]
