"""Finds the address of the next page."""

import re
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.flow.values import is_empty, sample
from engine.nodes.secrets import CallSecrets
from engine.nodes.web.client import WebResponse
from engine.nodes.web.urls import Url

_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r""";\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))""", re.IGNORECASE)


def links_in(header: str) -> dict[str, str | None]:
    """The addresses of a Link header, by relation. `next` is always there."""
    links: dict[str, str | None] = {"next": None}
    for address, parameters in _LINK.findall(header):
        if relation := _RELATION.search(parameters):
            links |= dict.fromkeys((relation[1] or relation[2] or "").lower().split(), address)
    return links


def next_url(given: Any, response: WebResponse, body: Any, first: Url, secrets: CallSecrets) -> Url | None:
    """`given` is what the node's `next` gave, and `first` is the first page's address."""
    if isinstance(given, str) and given.lstrip().startswith("<"):
        given = links_in(given)["next"]
    if given is False or is_empty(given):
        return None
    if not isinstance(given, str):
        raise InvalidInput(
            f'Next page gave {sample(given)}, which is no address. Build one, as in "?page=" ~ (page + 1).'
        )
    url = response.request.url.join(given)
    if not first.shares_secrets_with(url):
        return url
    # A server's address has all that it needs but our key. One that the flow builds would lose its filters.
    in_headers = (*response.headers.values(), *links_in(response.headers.get("link", "")).values())
    is_the_servers = given in in_headers or msgspec.json.encode(given) in msgspec.json.encode(body)
    present = dict(url.query_pairs)
    missing = [(name, value) for name, value in first.query_pairs if name not in present]
    return url.with_query([(name, value) for name, value in missing if not is_the_servers or secrets.are_in(value)])
