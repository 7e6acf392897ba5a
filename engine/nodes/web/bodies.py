"""The body of an answer as a value: JSON, text or a file."""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import msgspec

from engine.errors import InvalidInput, Refused
from engine.flow.values import check_size, defuse
from engine.nodes.definition import Call
from engine.nodes.secrets import CallSecrets
from engine.nodes.web.charsets import decoded
from engine.nodes.web.client import WebResponse
from engine.storage.byte_order_marks import byte_order_mark
from engine.storage.files import parse_json

_TEXT_TYPE = re.compile(r"^text/|json|[/+]xml$|javascript|yaml|urlencoded|csv")
_FILE_TYPE = re.compile(r"(?:image|audio|video|model|font)/|application/(?:pdf|zip|gzip)")
_FILE_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff")
_JSON_LINES = re.compile(r"ndjson|jsonl")
_FILE_NAME = re.compile(r"""filename\*?=(?:[\w-]+'[\w-]*')?"?([^";]+)""", re.IGNORECASE)


def is_file(response: WebResponse) -> bool:
    """By its bytes as well as its type, which servers often get wrong."""
    content, kind = response.content, _type_of(response)
    if content.startswith(_FILE_STARTS) or (content and _FILE_TYPE.match(kind)):
        return True
    if byte_order_mark(content) or "utf-16" in response.headers.get("content-type", "").lower():
        return False
    if b"\0" in content[:8192]:
        return True
    return not _TEXT_TYPE.search(kind) and b"<html" not in content[:1024].lower() and not _is_utf8(content)


def text_of_answer(response: WebResponse) -> str:
    return decoded(response.content, response.headers.get("content-type", ""))


def value_of(response: WebResponse, read_as: str) -> Any:
    """None for an answer with no body."""
    text, kind = text_of_answer(response), _type_of(response)
    says_json = "json" in kind or read_as == "json"
    if not text.strip() and (says_json or response.status in (204, 205, 304) or response.request.method == "HEAD"):
        return None
    opens_as_json = text.lstrip()[:1] in ("{", "[")
    if read_as == "text" or not (says_json or opens_as_json):
        return check_size(text)
    source = f"The answer of {response.request.url.place}"
    value: Any
    try:
        if _JSON_LINES.search(kind):
            value = [_parsed(line, source) for line in text.split("\n") if line.strip()]
        else:
            value = _parsed(text, source)
    except InvalidInput:
        # Half a JSON document must not pass for text.
        if read_as == "json" or (says_json and opens_as_json):
            raise
        value = text
    check_size(value)
    return defuse(value) if "$" in text or "\\u0024" in text else value


def file_of(response: WebResponse, call: Call, secrets: CallSecrets) -> Any:
    import mimetypes

    from engine.nodes.files.formats import BadMedia
    from engine.nodes.files.store import draft_in, keep

    url = response.request.url
    if secrets.are_in(response.content.decode(errors="replace")):
        raise Refused(f"The file that {url.place} sent holds a secret of the request, so it was not kept.")
    named = _FILE_NAME.search(response.headers.get("content-disposition", ""))
    name = PurePosixPath(secrets.hide(unquote(named[1] if named else url.path))).name or "download"
    if "." not in name:
        name += mimetypes.guess_extension(_type_of(response)) or ""
    with draft_in(call.folder) as draft:
        draft.write_bytes(response.content)
        with suppress(BadMedia):
            return keep(draft, name)
        return keep(draft, name, "file")


def _parsed(text: str, source: str) -> Any:
    try:
        return parse_json(text, source)
    except InvalidInput:
        # Servers also write NaN, raw line breaks and half a surrogate pair.
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            value = json.loads(text, strict=False, parse_constant=lambda word: None)
            return msgspec.json.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        raise


def _type_of(response: WebResponse) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
