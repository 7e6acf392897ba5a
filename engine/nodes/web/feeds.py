"""Fetches feeds side by side, for the Read feeds node and for polls. It needs no run and no Hermes."""

import time
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled, ClewError, InvalidInput, explain
from engine.nodes.web.addresses import WebAccess
from engine.nodes.web.charsets import decoded
from engine.nodes.web.client import GZIP_START, WebClient, WebRequest, too_large, unpacked
from engine.nodes.web.connections import WebError, time_limit
from engine.nodes.web.urls import addresses_in, parse_url
from engine.storage.files import MIB

MAX_FEEDS = 500
MAX_FEED_BYTES = 16 * MIB
SECONDS_FOR_A_FEED = 30
SECONDS_FOR_ALL = 600
_AT_ONCE = 8
_NAMED = 5
_ACCEPT = {"Accept": "application/atom+xml, application/rss+xml, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5"}


class FetchedFeed(Struct, frozen=True):
    """A feed's text, which a poll need not parse if it is as it was."""

    text: str
    base: str
    """The address that it came from, after redirects."""
    name: str

    def items(self) -> list[dict[str, Any]]:
        from engine.nodes.web.feed_items import items_in_feed

        return items_in_feed(self.text, self.base, self.name)


class BadFeed(Struct, frozen=True):
    feed: str
    error: str


class FeedsRead(Struct, frozen=True):
    items: list[dict[str, Any]]
    """Feed after feed, each in its own order."""
    failed: list[BadFeed]
    count: int

    @property
    def warning(self) -> str:
        """Names the feeds that could not be read. Empty if all were."""
        if not self.failed:
            return ""
        named = " ".join(f"{bad.feed}: {bad.error}" for bad in self.failed[:_NAMED])
        others = f" Also {', '.join(bad.feed for bad in self.failed[_NAMED:])}." if self.failed[_NAMED:] else ""
        return (
            f"{len(self.failed)} of {self.count} feeds could not be read. {named}{others}" if self.count > 1 else named
        )


def read_feeds(
    urls: Iterable[str], access: WebAccess, cancellation: Cancellation, seconds: float = SECONDS_FOR_ALL
) -> FeedsRead:
    """Raises only if none of them can be read. Those that have not answered after `seconds` count as bad."""
    from concurrent.futures import ThreadPoolExecutor

    addresses = addresses_in(urls)
    if not addresses:
        raise InvalidInput("There is no feed to read. Give at least one address.")
    if len(addresses) > MAX_FEEDS:
        raise InvalidInput(f"There are {len(addresses):,} feeds; the limit is {MAX_FEEDS}.")

    deadline = time.monotonic() + seconds

    def read(address: str) -> list[dict[str, Any]] | BadFeed:
        if (left := round(deadline - time.monotonic(), 1)) <= 0:
            return BadFeed(_name_of(address), "The time was up before its turn came.")
        try:
            return fetch_feed(address, access, cancellation, min(left, SECONDS_FOR_A_FEED)).items()
        except Cancelled:
            raise
        except Exception as error:
            # The parser, too, can trip over what a stranger wrote.
            return BadFeed(_name_of(address), explain(error))

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        results = list(pool.map(read, addresses))
    items = [item for result in results if isinstance(result, list) for item in result]
    found = FeedsRead(items, [result for result in results if isinstance(result, BadFeed)], len(addresses))
    if len(found.failed) == len(addresses):
        raise WebError(found.warning)
    return found


def fetch_feed(
    address: str, access: WebAccess, cancellation: Cancellation, seconds: float = SECONDS_FOR_A_FEED
) -> FetchedFeed:
    request = WebRequest("GET", parse_url(address), _ACCEPT)
    with time_limit(seconds, cancellation) as late:
        deadline = time.monotonic() + seconds
        response = WebClient(access=access, cancellation=late, deadline=deadline, max_bytes=MAX_FEED_BYTES).fetch(
            request
        )
    if not 200 <= response.status < 300:
        raise ClewError(f"{response.status_line}.")
    url, content = response.request.url, response.content
    if content.startswith(GZIP_START):
        content = _unpacked_file(content, url.place)
    return FetchedFeed(decoded(content, response.headers.get("content-type", "")), url.text, _name_of(address))


def _unpacked_file(content: bytes, place: str) -> bytes:
    """A feed.xml.gz, which its server sends as it is."""
    whole = bytearray()
    for chunk in unpacked(iter([content]), place):
        whole += chunk
        if len(whole) > MAX_FEED_BYTES:
            raise too_large(place, MAX_FEED_BYTES)
    return bytes(whole)


def _name_of(address: str) -> str:
    """As it was written, but without a password."""
    try:
        url = parse_url(address)
    except InvalidInput:
        return address[:200]
    return url.text if url.login else address
