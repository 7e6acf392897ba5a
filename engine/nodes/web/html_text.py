"""The text of a piece of HTML, as a reader sees it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from engine.errors import InvalidInput

MAX_OPEN_ELEMENTS = 50_000
_CLOSES_ITSELF = r"(?:a|area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|td|th|tr|wbr)\b"
_OPENING, _CLOSING = (re.compile(rf"{start}(?!{_CLOSES_ITSELF})[a-z]", re.IGNORECASE) for start in ("<", "</"))
_UNSEEN = frozenset(("script", "style", "template", "-comment"))
_BLOCKS = frozenset(
    (
        *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt"),
        *("fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr"),
        *("li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th", "title", "ul"),
    )
)


def parse_html(html: str) -> LexborHTMLParser:
    """The parser's time grows with the square of the depth, and Stop can't reach it."""
    if html.count("<") > MAX_OPEN_ELEMENTS:
        left_open = len(_OPENING.findall(html)) - len(_CLOSING.findall(html)) - html.count("/>")
        if left_open > MAX_OPEN_ELEMENTS:
            raise InvalidInput(f"The HTML leaves more than {MAX_OPEN_ELEMENTS:,} elements open, which is the limit.")
    return LexborHTMLParser(html)


def text_in(element: LexborNode) -> str:
    """On one line, with a space where a block ends. A script or a `pre` that is itself asked for keeps its lines."""
    if element.tag in ("script", "style", "pre", "textarea"):
        return element.text().strip("\r\n")
    parts: list[str] = []
    pending: list[LexborNode | str | None] = [element.first_child]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node is not None:
            pending.append(node.next)
            if (tag := node.tag) == "-text":
                parts.append(node.text_content or "")
            elif tag in _BLOCKS:
                pending += (" ", node.first_child, " ")
            elif tag not in _UNSEEN:
                pending.append(node.first_child)
    return " ".join("".join(parts).split())


def text_of_html(html: str) -> str:
    body = parse_html(f"<body>{html}").body
    return text_in(body) if body else ""
