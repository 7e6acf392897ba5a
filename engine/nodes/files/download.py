"""Fetches a URL that a tool gave, trusting neither it nor the server."""

import os
from pathlib import Path

from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, InvalidInput, Refused
from engine.home.web_rules import WebRules
from engine.nodes.files.store import MAX_BYTES
from engine.nodes.web.addresses import WebAccess
from engine.nodes.web.client import WebClient, WebRequest
from engine.nodes.web.connections import WebError, time_limit
from engine.nodes.web.urls import parse_url

MAX_REDIRECTS = 5
MAX_SECONDS = 120


class DownloadFailed(ClewError):
    code = "download_failed"


def download(
    url: str,
    target: Path,
    rules: WebRules,
    cancellation: Cancellation,
    max_bytes: int = MAX_BYTES,
    max_seconds: float = MAX_SECONDS,
) -> None:
    """Download a URL into `target`. Errors name the host alone, since a link's query is often a credential."""
    try:
        place = parse_url(url)
    except InvalidInput:
        raise Refused("Clew downloads only from http and https links.") from None
    own_hosts = os.environ.get("CLEW_MEDIA_HOSTS", "").casefold().replace(",", " ").split()
    # A link comes from a provider, so allowing private addresses for the user's own requests opens none to it.
    access = WebAccess(
        replace(rules, allow_private=False), own_hosts, "If it is a server of yours, add {place} to CLEW_MEDIA_HOSTS."
    )
    try:
        with time_limit(max_seconds, cancellation) as late, target.open("wb") as stream:
            client = WebClient(access=access, cancellation=late, max_bytes=max_bytes, max_redirects=MAX_REDIRECTS)
            status = client.fetch(WebRequest("GET", place), stream).status
    except WebError as error:
        raise DownloadFailed(f"The download from {place.host} failed. {error}") from None
    if status != 200:
        raise DownloadFailed(f"The download from {place.host} failed: HTTP {status}.")
