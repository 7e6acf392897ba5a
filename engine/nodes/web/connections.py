"""Connections to addresses that have been checked. Stop hangs them up, and idle ones are used again."""

import atexit
import os
import selectors
import socket
import ssl
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPConnection

from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.nodes.web.addresses import WebAccess, fault_of
from engine.nodes.web.proxies import open_tunnel, proxy_for
from engine.nodes.web.urls import Url

_CONNECT_S = 15
_IDLE_S = 4
_MAX_IDLE = 64


class WebError(ClewError):
    """A request that got no answer, or a bad one."""

    code = "web_failed"


class HostConnection:
    """On a socket of our own, so that no second look-up can give another address."""

    def __init__(self, url: Url, address: str, line: socket.socket, proxy: Url | None) -> None:
        self.proxy = proxy
        self.origin = url.origin
        self.address = address
        self.line = line
        self.http = HTTPConnection(url.host, url.port)
        self.http.sock = line
        self.http.auto_open = 0
        self.idle_since = 0.0


_idle: list[HostConnection] = []
"""Oldest first."""
_lock = threading.Lock()


def connect(url: Url, access: WebAccess, cancellation: Cancellation) -> HostConnection:
    variables = access.rules.proxy_variables
    try:
        found = socket.getaddrinfo(url.host, url.port, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        # Often only the proxy can look names up. What may lead to its own network still needs the grant.
        if proxy_for(url, variables) is None or not access.allows_unresolved(url):
            raise WebError(f"The host {url.host} was not found: {error.strerror}.") from None
        found = []
    addresses = [str(target[0]) for *_, target in found]
    access.check_addresses(url, addresses)
    proxy = None if "loopback" in map(fault_of, addresses) else proxy_for(url, variables)
    cause = ""
    try:
        found = socket.getaddrinfo(proxy.host, proxy.port, type=socket.SOCK_STREAM) if proxy else found
    except socket.gaierror as error:
        found, cause = [], str(error.strerror)
    for family, kind, protocol, _, target in found:
        try:
            line = _dial(socket.socket(family, kind, protocol), target, url, proxy, cancellation)
            return HostConnection(url, str(target[0]), line, proxy)
        except ssl.SSLCertVerificationError as error:
            raise WebError(f"The certificate of {url.host} is not trusted: {error.verify_message}.") from None
        except OSError as error:
            cancellation.raise_if_cancelled()
            cause = error.strerror or str(error)
    way = f" through the proxy {proxy.place}" if proxy else ""
    raise WebError(f"Could not connect to {url.place}{way}: {cause}.")


def take_idle(url: Url, access: WebAccess) -> HostConnection | None:
    origin = url.origin
    with _lock:
        _close_stale()
        found = next((connection for connection in reversed(_idle) if connection.origin == origin), None)
        if found:
            # It may have been opened under another node's grant.
            access.check_addresses(url, [found.address])
            _idle.remove(found)
    if found and _has_news(found.line):
        found.http.close()
        return None
    return found


def keep_idle(connection: HostConnection) -> None:
    with _lock:
        connection.idle_since = time.monotonic()
        _idle.append(connection)
        _close_stale()


def hang_up(line: socket.socket) -> None:
    """Wakes whoever waits on it. A TLS socket's own `shutdown` would take its state from under them."""
    with suppress(OSError):
        socket.socket.shutdown(line, socket.SHUT_RDWR)
    if sys.platform == "win32":
        import ctypes

        # There, a read that has begun goes on waiting.
        ctypes.windll.kernel32.CancelIoEx(ctypes.c_void_p(line.fileno()), None)


@contextmanager
def time_limit(seconds: float, cancellation: Cancellation) -> Iterator[Cancellation]:
    """Gives a cancellation that follows this one, and also comes after that long."""
    late = Cancellation()
    timer = threading.Timer(seconds, late.cancel)
    timer.daemon = True
    timer.start()
    try:
        with cancellation.waking(late.cancel):
            yield late
    except ClewError:
        cancellation.raise_if_cancelled()
        if late.cancelled:
            raise WebError(f"The answer took more than {seconds:g} s.") from None
        raise
    finally:
        timer.cancel()


def _dial(
    line: socket.socket, target: tuple[object, ...], url: Url, proxy: Url | None, cancellation: Cancellation
) -> socket.socket:
    try:
        with cancellation.waking(lambda: hang_up(line)):
            line.settimeout(_CONNECT_S)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            line.connect(target)
            if url.scheme == "https":
                if proxy:
                    open_tunnel(line, proxy, url)
                context = _tls(os.environ.get("SSL_CERT_FILE"))
                line = secure = context.wrap_socket(line, server_hostname=url.host, do_handshake_on_connect=False)
                cancellation.raise_if_cancelled()
                secure.do_handshake()
            line.settimeout(None)
    except BaseException:
        line.close()
        raise
    return line


@cache
def _tls(own_authorities: str | None) -> ssl.SSLContext:
    """Trusts the system's authorities, with those of SSL_CERT_FILE, and Mozilla's, which some systems lack."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _has_news(line: socket.socket) -> bool:
    """On an idle connection that is its end, or bytes that would be taken for the next answer."""
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(line, selectors.EVENT_READ)
        return bool(selector.select(0))


def _close_stale() -> None:
    while _idle and (len(_idle) > _MAX_IDLE or time.monotonic() - _idle[0].idle_since > _IDLE_S):
        _idle.pop(0).http.close()


@atexit.register
def _close_all() -> None:
    with _lock:
        while _idle:
            _idle.pop().http.close()
