"""The items in the text of an RSS or Atom feed."""

import io
import re
from collections import Counter
from typing import Any

import feedparser

from engine.errors import InvalidInput
from engine.nodes.web.feed_dates import utc_of
from engine.nodes.web.html_text import parse_html, text_of_html
from engine.nodes.web.urls import whole_link
from engine.storage.files import digest

_MAX_ENTITY_LENGTH = 200
_MAX_ENTITY_USES = 10_000
_ROOT = re.compile(r"<((?:\w{1,20}:)?(?:rss|feed|RDF))[\s>/]", re.IGNORECASE)
_EMPTY_ELEMENT = re.compile(r"<[^<>]*/>")
_PAGE = re.compile(r"<(?:!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_ENTITY = re.compile(r"""<!ENTITY\s+([\w.-]{1,80})\s+(?:"([^"<]*)"|'([^'<]*)')\s*>""")
_REFERENCE = re.compile(r"&([\w.-]{1,80});")
_IS_ADDRESS = re.compile(r"https?://", re.IGNORECASE).match


def items_in_feed(text: str, base: str, feed: str) -> list[dict[str, Any]]:
    """`base` is the address that the text came from, and `feed` what each item is to name as its feed."""
    document = _feed_element(text, base)
    # A stream, since feedparser takes text or bytes for an address or a path to open.
    parsed = feedparser.parse(
        io.BytesIO(document.encode(errors="replace")),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    if parsed.bozo and len(parsed.entries) < len(re.findall(r"</(?:item|entry)>", _without_cdata(document))):
        raise InvalidInput("Its XML is too damaged for all of its items to be read.")
    links = [_link_of(entry, base) for entry in parsed.entries]
    uses = Counter(links)
    items = []
    for entry, link in zip(parsed.entries, links, strict=True):
        title = _plain(entry.get("title_detail"))
        summary = _plain(entry.get("summary_detail")) or _plain(next(iter(entry.get("content", ())), None))
        date = dict.get(entry, "published") or dict.get(entry, "updated") or dict.get(entry, "created") or ""
        own_id = (entry.get("id") or "").strip() or (link if uses[link] == 1 else "")
        items.append(
            {
                "id": own_id or digest([feed, link, title, date, "" if title else summary])[:24],
                "title": title,
                "link": link,
                "summary": summary,
                "published": utc_of(date),
                "feed": feed,
            }
        )
    return items


def _feed_element(text: str, base: str) -> str:
    """Without what stands before and after it, so that no parser sees a declaration of an entity."""
    root, page = _ROOT.search(text), _PAGE.search(text)
    if page and (not root or page.start() < root.start()):
        raise InvalidInput(f"It is a web page, not a feed.{_feed_of_page(text, base)}")
    if not root:
        raise InvalidInput("It is not an RSS or Atom feed." if text.strip() else "It is empty.")
    endings = list(re.finditer(rf"</{root[1]}\s*>", text, re.IGNORECASE))
    if not endings and not _EMPTY_ELEMENT.match(text, root.start()):
        raise InvalidInput("It is cut off before its end.")
    prologue, element = text[: root.start()], text[root.start() : endings[-1].end() if endings else None]
    if "<!ENTITY" not in prologue:
        return element
    entities = {name: double or single for name, double, single in _ENTITY.findall(prologue)}
    uses = sum(name in entities for name in _REFERENCE.findall(element))
    if (
        len(entities) < prologue.count("<!ENTITY")
        or uses > _MAX_ENTITY_USES
        or any(len(value) > _MAX_ENTITY_LENGTH or _REFERENCE.search(value) for value in entities.values())
    ):
        raise InvalidInput("It declares XML entities that could grow without bound or read a file, so it is not read.")
    return _REFERENCE.sub(lambda found: entities.get(found[1], found[0]), element)


def _without_cdata(document: str) -> str:
    first, *others = document.split("<![CDATA[")
    return first + "".join(part.partition("]]>")[2] or part for part in others)


def _feed_of_page(html: str, base: str) -> str:
    link = parse_html(html[:100_000]).css_first('link[type*="rss"][href], link[type*="atom"][href]')
    return f" It names its feed: {whole_link(base, link.attributes['href'] or '')[:200]}" if link else ""


def _link_of(entry: Any, base: str) -> str:
    pages = (link.get("href") for link in entry.get("links", ()) if link.get("rel") == "alternate")
    # feedparser offers any id as the link of an item that has none.
    link = "" if entry.get("guidislink") and not _IS_ADDRESS(entry.get("link", "")) else entry.get("link", "")
    link = (link or next(filter(None, pages), "")).strip()
    return whole_link(base, link) if link else ""


def _plain(detail: Any) -> str:
    text = detail.get("value", "") if detail else ""
    is_markup = text and "html" in detail.get("type", "") and ("<" in text or "&" in text)
    return text_of_html(text) if is_markup else " ".join(text.split())
