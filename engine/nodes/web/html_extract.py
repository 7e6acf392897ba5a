"""The Extract from HTML node: what CSS selectors match, as texts, objects or a table's rows."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from selectolax.lexbor import LexborNode, SelectolaxError

from engine.errors import InvalidInput
from engine.flow.values import MAX_CHARACTERS, check_size, defuse, media_of, sample, to_text
from engine.nodes.definition import Call, Values
from engine.nodes.web.charsets import decoded
from engine.nodes.web.html_tables import rows_of
from engine.nodes.web.html_text import parse_html, text_in
from engine.nodes.web.pairs import named_values
from engine.nodes.web.run_files import bytes_of
from engine.nodes.web.urls import whole_link

_WANTED = re.compile(r"""(?:/?@([\w:.-]+)|::?attr\(\s*["']?([\w:.-]+)["']?\s*\)|::(text|html))\s*$""", re.IGNORECASE)
_CHILD = re.compile(r"(?::scope|&)?\s*>(.+)")
_SCOPE_MARK = "data-clew-scope"
_LINKS = ("href", "src", "action", "poster", "data-src")
_ITSELF = ("", ".", "&", ":scope", ":self")
_FIELD_KEYS = {"selector", "css", "attribute", "attr", "all", "multiple", "name", "key"}


class HtmlField(Struct, frozen=True):
    """One value to take from each match."""

    selector: str
    """Empty for the match itself."""
    wanted: str = "text"
    """`text`, `html`, or the name of an attribute."""
    takes_all: bool = False


def extract(call: Call) -> Values:
    params, html = call.params, call.inputs.get("html")
    if media_of(html):
        html = decoded(bytes_of(call, html, MAX_CHARACTERS), "")
    elif isinstance(html, dict | list):
        raise InvalidInput(f"Input html takes a page's text, not {sample(html)}.")
    page = parse_html(to_text(html).removeprefix("\ufeff"))
    assert page.root
    whole = _field_of(params["selector"])
    fields = {name: _field_of(written) for name, written in _written_fields(params["fields"]).items()}
    if not whole.selector and not fields:
        raise InvalidInput("The selector is blank. Type a CSS selector, such as h2 or table.")
    base = params["base_url"].strip()
    if base and (declared := page.css_first("base[href]")):
        base = whole_link(base, declared.attributes["href"] or "")
    # A selector that can't be read is a fault also when nothing matches.
    for field in fields.values():
        _matches(parse_html("<p>").css("html")[0], field.selector)
    items: list[Any] = []
    size = 0
    for match in _matches(page.root, whole.selector):
        call.cancellation.raise_if_cancelled()
        if fields:
            found: list[Any] = [{name: _field_value(match, field, base) for name, field in fields.items()}]
        elif match.tag == "table" and whole.wanted == "text":
            found = rows_of(match, params["header"])
        else:
            found = [_value(match, whole.wanted, base)]
        items += found
        # Matches inside matches each repeat the text.
        if (size := size + len(str(found))) > 2 * MAX_CHARACTERS:
            raise InvalidInput(f"The matches hold more than {MAX_CHARACTERS:,} characters. Use a narrower selector.")
    if not items:
        call.info["note"] = f"Nothing was found for {whole.selector}."
    elif never := [name for name in fields if all(item[name] in (None, []) for item in items)]:
        call.info["note"] = f"Nothing was found for {', '.join(never)} in any match."
    return {"items": defuse(check_size(items))}


def _written_fields(stored: Any) -> dict[str, Any]:
    if isinstance(stored, list) and all(
        isinstance(row, dict) and "name" in row and "value" not in row for row in stored
    ):
        return {to_text(row["name"]): row for row in stored}
    return dict(named_values(stored, "Fields"))


def _field_of(written: Any) -> HtmlField:
    if isinstance(written, list) and len(written) == 1:
        return replace(_field_of(written[0]), takes_all=True)
    if isinstance(written, dict) and written.keys() <= _FIELD_KEYS:
        field = _field_of(written.get("selector") or written.get("css") or "")
        wanted = to_text(written.get("attribute") or written.get("attr") or field.wanted)
        return HtmlField(field.selector, wanted.lower(), bool(written.get("all") or written.get("multiple")))
    if not isinstance(written, str | None):
        raise InvalidInput(f"Fields: {sample(written)} is neither a selector nor {{selector, attribute, all}}.")
    text = (written or "").strip()
    ending = _WANTED.search(text)
    selector = text[: ending.start()].strip() if ending else text
    wanted = "".join(ending.groups("")).lower() if ending else "text"
    return HtmlField("" if selector in _ITSELF else selector, wanted)


def _matches(scope: LexborNode, selector: str) -> list[LexborNode]:
    """In the page's order, each once. The scope itself is among them if it matches."""
    if not selector:
        return [scope]
    try:
        if child := _CHILD.fullmatch(selector):
            return _matches_under_children(scope, child[1])
        return list({node.mem_id: node for node in scope.css(selector)}.values())
    except SelectolaxError:
        raise InvalidInput(f"{sample(selector)} is not a CSS selector that Clew can read.") from None


def _matches_under_children(scope: LexborNode, selector: str) -> list[LexborNode]:
    """The parser knows no `:scope`, so the scope is marked for a moment."""
    scope.attrs[_SCOPE_MARK] = ""
    try:
        return scope.css(f"[{_SCOPE_MARK}] > {selector}")
    finally:
        del scope.attrs[_SCOPE_MARK]


def _field_value(match: LexborNode, field: HtmlField, base: str) -> Any:
    found = _matches(match, field.selector)
    found = [node for node in found if node.mem_id != match.mem_id] or found
    values = (value for node in found if (value := _value(node, field.wanted, base)) is not None)
    return list(values) if field.takes_all else next(values, None)


def _value(node: LexborNode, wanted: str, base: str) -> str | None:
    if wanted == "text":
        return text_in(node)
    if wanted == "html":
        return node.inner_html
    attributes = {name.lower(): value for name, value in node.attributes.items()}
    if wanted not in attributes:
        return None
    value = (attributes[wanted] or "").strip()
    return whole_link(base, value) if base and wanted in _LINKS else value
