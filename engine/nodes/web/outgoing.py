"""Makes a request of a node's settings. A value stays a value in the address, a header and the body."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_plus, urlencode

import msgspec
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.expressions.addresses import address_of
from engine.flow.expressions.bound import BoundTemplate
from engine.flow.expressions.program import ValueText
from engine.flow.values import is_empty, media_of, sample, to_text
from engine.nodes.definition import Call
from engine.nodes.secrets import CallSecrets
from engine.nodes.web.client import WebRequest, basic_login
from engine.nodes.web.grants import SENT_SETTINGS
from engine.nodes.web.pairs import named_values, opens_json
from engine.nodes.web.urls import READING_METHODS, Url, parse_url
from engine.storage.files import parse_json
from engine.storage.redact import MASK

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SET_BY_CLIENT = ("content-length", "transfer-encoding")
_WORD = re.compile(r"""[^\s"&?,{}]{4,}""")
_MARKER = re.compile("\ue000(\\d+)\ue001")
_CONTENT_TYPES = {"json": "application/json", "form": "application/x-www-form-urlencoded"}


class RequestMaker:
    """Fills in the settings of one call."""

    def __init__(self, call: Call, secrets: CallSecrets) -> None:
        self._call = call
        self._params = call.params
        self._secrets = secrets

    def request(self) -> WebRequest:
        params, secrets = self._params, self._secrets
        for name in SENT_SETTINGS:
            self._learn_secrets(params[name])
        query = _flat(self._pairs(params["query"], "Query", is_query=True))
        url = self._url().with_query(query, {name for name, _ in query})
        if url.login and secrets.are_in(url.login):
            secrets.add(basic_login(url.login))
        headers = self._headers()
        declared = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
        body, content_type = self._body(declared.lower())
        if body is not None and params["method"] in READING_METHODS:
            raise InvalidInput(
                f"A {params['method']} request has no body. Choose a method such as POST, or clear Body."
            )
        if content_type and not declared:
            headers["Content-Type"] = content_type
        return WebRequest(params["method"], url, headers, body)

    def _learn_secrets(self, setting: BoundTemplate) -> None:
        """What a filter makes of a secret is as secret. It shows as the words that differ with a stand-in."""
        if setting.template.reads.secrets:
            real = self._secrets.hide(setting.render(secret=self._secrets.read))
            with suppress(InvalidInput):
                usual = set(_WORD.findall(to_text(setting.render(secret=lambda name: MASK))))
                for word in set(_WORD.findall(to_text(real))) - usual:
                    if MASK not in word:
                        self._secrets.add(word)

    def _url(self) -> Url:
        pieces = self._params["url"].pieces(self._secrets.read)
        text = address_of(pieces, lambda value: self._secrets.hide(value) == MASK)
        if not text.strip():
            raise InvalidInput("The URL is blank. Type an address, or {{ url }} to wire one in.")
        try:
            return parse_url(text)
        except InvalidInput as error:
            raise InvalidInput(f"URL: {error} It is {sample(self._secrets.hide(text).partition('?')[0])}.") from None

    def _headers(self) -> dict[str, str]:
        headers = {}
        for name, value in self._pairs(self._params["headers"], "Headers"):
            name = name.strip()
            text = ", ".join(map(_on_one_line, value)) if isinstance(value, list) else _on_one_line(value).strip()
            if not _HEADER_NAME.fullmatch(name):
                raise InvalidInput(f"Headers: {sample(name)} can't be the name of a header.")
            if _CONTROL.search(text):
                raise InvalidInput(f"Headers: the value of {name} has a line break or a control character in it.")
            if value is not None and name.lower() not in _SET_BY_CLIENT:
                headers[name] = text
        return headers

    def _pairs(self, setting: BoundTemplate, title: str, is_query: bool = False) -> list[tuple[str, Any]]:
        """Typed text is taken apart before its values go in, so that none of them can add a name."""
        template, values = setting.template, list[str]()
        if not template.shape:
            return []
        if template.is_single or template.form == "json" or isinstance(template.shape, dict):
            typed = setting.render(secret=self._secrets.read)
        elif isinstance(template.shape, list):
            return named_values(setting.render(secret=self._secrets.read), title)
        else:
            typed = self._text(setting, lambda value: _marked(value, values))
        if is_query and isinstance(typed, str) and not opens_json(typed):
            lines = re.split(r"[&\n]", typed.strip().removeprefix("?"))
            typed = [list(map(unquote_plus, line.strip().split("=", 1))) if "=" in line else line for line in lines]
        pairs = named_values(typed, title)
        return [(_unmarked(name, values), _unmarked(value, values)) for name, value in pairs] if values else pairs

    def _body(self, declared: str) -> tuple[bytes | None, str]:
        """The bytes, and the content type that suits them."""
        setting, kind = self._params["body"], self._params["body_type"]
        if setting.template.shape is None:
            return None, ""
        if kind == "auto" and declared:
            kind = "json" if "json" in declared else "form" if "urlencoded" in declared else "text"
        value = setting.render(secret=self._secrets.read)
        is_typed_text = isinstance(value, str) and not setting.template.is_single
        if value is None or (is_empty(value) and (is_typed_text or self._params["method"] in READING_METHODS)):
            return None, ""
        # Only a wire brings a file. Typed, the same object could name any path.
        if setting.template.is_single and (media := media_of(value)):
            from engine.nodes.files.store import MAX_BYTES
            from engine.nodes.web.run_files import bytes_of

            return bytes_of(self._call, value, MAX_BYTES), media["mime"]
        if kind == "form":
            return urlencode(_flat(self._pairs(setting, "Body", is_query=True))).encode(), _CONTENT_TYPES[kind]
        if not isinstance(value, str):
            return msgspec.json.encode(value), _CONTENT_TYPES["json"]
        if kind == "json" or (kind == "auto" and is_typed_text and re.match(r'\s*\{\s*"', value)):
            return self._json_text(setting, value), _CONTENT_TYPES["json"]
        if (
            kind == "auto"
            and opens_json(value)
            and _is_json(value)
            and (setting.template.form == "json" or not is_typed_text)
        ):
            return value.encode(), _CONTENT_TYPES["json"]
        if is_typed_text:
            import html

            value = self._text(setting, html.escape if "xml" in declared or "html" in declared else str)
        return value.encode(), "text/plain; charset=utf-8"

    def _json_text(self, setting: BoundTemplate, text: str) -> bytes:
        if setting.template.is_single:
            return text.encode() if opens_json(text) and _is_json(text) else msgspec.json.encode(text)
        if setting.template.form != "json":
            setting.template = replace(setting.template, form="json")
            text = setting.render(secret=self._secrets.read)
        parse_json(text, "Body")
        return text.encode()

    def _text(self, setting: BoundTemplate, escape: Callable[[str], str]) -> str:
        pieces = setting.pieces(self._secrets.read)
        return "".join(escape(piece) if isinstance(piece, ValueText) else piece for piece in pieces)


def _marked(value: str, values: list[str]) -> str:
    is_encoded = isinstance(value, ValueText) and value.encoded_by == "urlencode"
    values.append(unquote_plus(value) if is_encoded else value)
    return f"\ue000{len(values) - 1}\ue001"


def _unmarked(text: str, values: list[str]) -> str:
    return _MARKER.sub(lambda found: values[int(found[1])], text)


def _flat(pairs: list[tuple[str, Any]]) -> list[tuple[str, str]]:
    """A list repeats its name, and null leaves it out."""
    items = ((name, item) for name, value in pairs for item in (value if isinstance(value, list) else [value]))
    return [(name, _on_one_line(item)) for name, item in items if item is not None]


def _on_one_line(value: Any) -> str:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else to_text(value)


def _is_json(text: str) -> bool:
    try:
        parse_json(text, "")
    except InvalidInput:
        return False
    return True
