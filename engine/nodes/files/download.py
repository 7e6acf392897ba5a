"""Fetches a URL that a tool gave, trusting neither it nor the server."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from ssl import SSLContext

import httpx

from engine import VERSION
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, Refused, explain
from engine.nodes.files.addresses import check_addresses
from engine.nodes.files.store import MAX_BYTES
from engine.storage.files import MIB, size_in_words

MAX_REDIRECTS = 5
MAX_SECONDS = 120
_CONNECT_S = 15
_PORTS = {"http": 80, "https": 443}


class DownloadFailed(ClewError):
    code = "download_failed"


def download(
    url: str, target: Path, cancellation: Cancellation, max_bytes: int = MAX_BYTES, max_seconds: float = MAX_SECONDS
) -> None:
    """Download a URL into `target`. Errors name the host alone, since a link's query is often a credential."""
    late, host = Cancellation(), "the link"
    timer = threading.Timer(max_seconds, late.cancel)
    timer.daemon = True
    timer.start()
    try:
        with cancellation.waking(late.cancel):
            place = httpx.URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                host = place.host or host
                with _get(place, late) as response:
                    if response.status not in (301, 302, 303, 307, 308):
                        _save(response, target, host, max_bytes)
                        return late.raise_if_cancelled()
                    place = place.join(response.getheader("Location", ""))
            raise Refused(f"The download from {host} was redirected more than {MAX_REDIRECTS} times.")
    except (ClewError, OSError, HTTPException, httpx.InvalidURL, UnicodeError) as error:
        cancellation.raise_if_cancelled()
        if late.cancelled:
            raise DownloadFailed(f"The download from {host} took more than {max_seconds:g} s.") from None
        if isinstance(error, ClewError):
            raise
        raise DownloadFailed(f"The download from {host} failed: {explain(error)}") from None
    finally:
        timer.cancel()


@contextmanager
def _get(place: httpx.URL, late: Cancellation) -> Iterator[HTTPResponse]:
    """On a socket of our own: no proxy variable applies, and no second look-up can give another address."""
    if place.scheme not in _PORTS or not place.host or not 0 <= (place.port or 0) < 65536:
        raise Refused("Clew downloads only from http and https links.")
    host, port = place.raw_host.decode(), place.port or _PORTS[place.scheme]
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    check_addresses(host, port, addresses, os.environ.get("CLEW_MEDIA_HOSTS", "").casefold().replace(",", " ").split())
    with ExitStack() as stack:
        line = stack.enter_context(_connect(addresses, port, late))
        # Shutting a twin wakes a read on the socket, even when TLS has taken it over.
        twin = stack.enter_context(line.dup())
        stack.enter_context(late.waking(lambda: _hang_up(twin)))
        line.settimeout(None)
        connection = HTTPConnection(host, port)
        connection.sock = _tls().wrap_socket(line, server_hostname=host) if place.scheme == "https" else line
        stack.callback(connection.close)
        headers = {"Host": place.netloc.decode(), "User-Agent": f"Clew/{VERSION}", "Accept": "*/*"}
        connection.request("GET", place.raw_path.decode(), headers=headers)
        yield stack.enter_context(connection.getresponse())


def _connect(addresses: list[str], port: int, late: Cancellation) -> socket.socket:
    for address in addresses[:-1]:
        late.raise_if_cancelled()
        with suppress(OSError):
            return socket.create_connection((address, port), _CONNECT_S)
    return socket.create_connection((addresses[-1], port), _CONNECT_S)


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


def _save(response: HTTPResponse, target: Path, host: str, max_bytes: int) -> None:
    if response.status != 200:
        raise DownloadFailed(f"The download from {host} failed: HTTP {response.status}.")
    too_big = Refused(f"The file at {host} is larger than {size_in_words(max_bytes)}.")
    promised = response.length or 0
    if promised > max_bytes:
        raise too_big
    with target.open("wb") as stream:
        while chunk := response.read(MIB):
            if stream.tell() + len(chunk) > max_bytes:
                raise too_big
            stream.write(chunk)
        if stream.tell() < promised:
            raise DownloadFailed(f"The download from {host} was truncated at {stream.tell():,} of {promised:,} bytes.")
