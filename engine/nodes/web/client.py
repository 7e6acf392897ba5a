"""Makes an HTTP request, trusting neither the address nor the server. It needs no run and no Hermes.

It stands on http.client, whose socket Stop can reach, and which loads and calls several times faster than httpx.
"""

import base64
import io
import time
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import BinaryIO
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from engine import VERSION
from engine.bridge.cancellation import Cancellation
from engine.errors import InvalidInput, Refused
from engine.nodes.web.addresses import WebAccess, is_named
from engine.nodes.web.connections import HostConnection, WebError, connect, hang_up, keep_idle, take_idle
from engine.nodes.web.proxies import login_headers
from engine.nodes.web.urls import READING_METHODS, URL_PUNCTUATION, Url
from engine.storage.files import MIB, size_in_words

MAX_RESPONSE_BYTES = 64 * MIB
MAX_REDIRECTS = 10
RETRIES_WHEN_BUSY = 3
_REDIRECTS = (301, 302, 303, 307, 308)
_USUAL_HEADERS = {"User-Agent": f"Clew/{VERSION}", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
# Any other header may be a credential, whatever its name.
_HEADERS_FOR_ANY_HOST = ("accept", "accept-encoding", "accept-language", "content-type", "range", "user-agent")
GZIP_START = b"\x1f\x8b"
_CHUNK = 256 * 1024


class NoAnswer(WebError):
    """The request was sent, and nobody knows what came of it."""


class WebRequest(Struct, frozen=True):
    method: str
    url: Url
    headers: dict[str, str] = {}
    body: bytes | None = None


class WebResponse(Struct, frozen=True):
    request: WebRequest
    """The last one, after redirects."""
    status: int
    reason: str
    headers: dict[str, str]
    """Names are in lower case, and the values of a repeated one are joined by commas."""
    content: bytes
    """Unpacked."""

    @property
    def status_line(self) -> str:
        return f"{self.request.url.place} answered {self.status} {self.reason[:60]}".strip()

    @property
    def retry_after(self) -> float | None:
        """How many seconds the server asks us to wait."""
        asked = self.headers.get("retry-after", "").strip()
        if asked.isascii() and asked.replace(".", "", 1).isdigit():
            return float(asked)
        if (moment := _moment_of(asked)) is None:
            return None
        # By the server's clock, which may differ from ours.
        return max(0, moment - (_moment_of(self.headers.get("date", "")) or time.time()))

    @property
    def is_busy(self) -> bool:
        """The server says that it did nothing, and is to be asked again."""
        return self.status == 429 or (self.status == 503 and self.retry_after is not None)


class WebClient(Struct, kw_only=True):
    """The rules and limits for the requests of one piece of work."""

    access: WebAccess
    cancellation: Cancellation
    deadline: float = 0
    """By `time.monotonic`. A busy server is not waited for beyond it. The cancellation is what enforces it."""
    retries: int = RETRIES_WHEN_BUSY
    max_bytes: int = MAX_RESPONSE_BYTES
    max_redirects: int = MAX_REDIRECTS
    holds_secret: Callable[[str], bool] = lambda text: False
    on_wait: Callable[[str], object] = lambda words: None
    has_acted: bool = False
    """A server has taken a request that may change something, and has redirected it."""

    def fetch(self, request: WebRequest, sink: BinaryIO | None = None) -> WebResponse:
        """Follows redirects, and waits for a busy server. Any status is given back. A 200's body goes to `sink`."""
        for _ in range(self.max_redirects + 1):
            response = self._when_not_busy(request, sink)
            if response.status not in _REDIRECTS or "location" not in response.headers:
                return response
            if response.status == 303 or (response.status < 303 and request.method == "POST"):
                self.has_acted |= request.method not in READING_METHODS
                headers = {name: value for name, value in request.headers.items() if name.lower() != "content-type"}
                request = WebRequest("HEAD" if request.method == "HEAD" else "GET", request.url, headers)
            try:
                url = request.url.join(response.headers["location"])
            except InvalidInput as error:
                raise Refused(f"{request.url.place} redirects to an address that Clew can't follow. {error}") from None
            request = self.moved(request, url)
        raise Refused(f"The request was redirected more than {self.max_redirects} times, last by {request.url.place}.")

    def moved(self, request: WebRequest, url: Url) -> WebRequest:
        """The request for an address that a server gave. Another host gets no secret, and no header that may be one."""
        if request.url.shares_secrets_with(url):
            return replace(request, url=url)
        body = (request.body or b"").decode(errors="replace")
        if self.holds_secret(f"{url.login} {url.text}") or self.holds_secret(body):
            raise Refused(
                f"{request.url.place} leads on to {url.scheme}://{url.place}, which would get a secret. "
                "A secret never follows to another host."
            )
        headers = {
            name: value
            for name, value in request.headers.items()
            if name.lower() in _HEADERS_FOR_ANY_HOST and not self.holds_secret(value)
        }
        return replace(request, url=url, headers=headers)

    def _when_not_busy(self, request: WebRequest, sink: BinaryIO | None) -> WebResponse:
        response = self._exchange(request, sink)
        for retry in range(self.retries):
            if not response.is_busy:
                break
            wait = 2**retry if (asked := response.retry_after) is None else asked
            if time.monotonic() + wait >= self.deadline:
                break
            self.on_wait(f"{response.status_line}; again in {wait:.3g} s.")
            self.cancellation.sleep(wait)
            response = self._exchange(request, sink)
        return response

    def _exchange(self, request: WebRequest, sink: BinaryIO | None) -> WebResponse:
        url, only_reads = request.url, request.method in READING_METHODS
        self.cancellation.raise_if_cancelled()
        self.access.check_host(url)
        if not only_reads and not is_named(url, self.access.own_hosts):
            raise Refused(f"No grant names {url.place}, so no {request.method} is sent there.")
        # The server may close an idle connection at any moment, and only a reading request can then be made again.
        idle = take_idle(url, self.access) if only_reads else None
        connection = idle or connect(url, self.access, self.cancellation)
        answer, is_reusable = None, False
        try:
            with self.cancellation.waking(lambda: hang_up(connection.line)):
                answer = _ask(connection, request)
                response = self._read(request, answer, sink)
            # To a body of no stated length, a hang-up looks like the end.
            self.cancellation.raise_if_cancelled()
            # A proxy's connection has no address of the host that the next node's rules could be held against.
            is_reusable = only_reads and not answer.will_close and not connection.proxy
            return response
        except (OSError, HTTPException) as error:
            self.cancellation.raise_if_cancelled()
            if not idle or answer:
                raise NoAnswer(f"{url.place} gave no whole answer: {_cause_of(error)}.") from None
        finally:
            if answer:
                answer.close()
            if is_reusable:
                keep_idle(connection)
            else:
                connection.http.close()
        return self._exchange(request, sink)

    def _read(self, request: WebRequest, answer: HTTPResponse, sink: BinaryIO | None) -> WebResponse:
        headers: dict[str, str] = {}
        for name, value in answer.msg.raw_items():
            name, value = name.lower(), value if value.isascii() else _header_text(name, value)
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        place, buffer, size = request.url.place, io.BytesIO(), 0
        target = sink if sink and answer.status == 200 else buffer
        chunks = _chunks(answer, place, self.max_bytes)
        packing = headers.get("content-encoding", "").strip().lower()
        if packing in ("gzip", "x-gzip", "deflate"):
            chunks = unpacked(chunks, place)
        elif packing in ("br", "zstd", "compress") and answer.length != 0:
            raise WebError(f"{place} packed its answer with {packing}. Clew unpacks gzip and deflate.")
        for chunk in chunks:
            if (size := size + len(chunk)) > self.max_bytes:
                raise too_large(place, self.max_bytes)
            target.write(chunk)
        return WebResponse(request, answer.status, answer.reason, headers, buffer.getvalue())


class _FinalResponse(HTTPResponse):
    """Passes over early hints, which http.client would take for the answer."""

    def begin(self) -> None:
        super().begin()
        while self.status in (102, 103):
            self.headers = None  # type: ignore[assignment]
            super().begin()


def too_large(place: str, max_bytes: int) -> Refused:
    return Refused(f"The answer of {place} is larger than {size_in_words(max_bytes)}, which is the limit.")


def unpacked(chunks: Iterator[bytes], place: str) -> Iterator[bytes]:
    """Gzip or deflate, a little at a time, so that a bomb is refused before it takes the memory."""
    stream = None
    try:
        for chunk in chunks:
            while chunk:
                if stream is None or stream.eof:
                    if stream and not chunk.startswith(GZIP_START[:1]):
                        break
                    # Some servers leave the zlib header off their deflate.
                    has_header = chunk[0] == GZIP_START[0] or chunk[0] & 15 == zlib.DEFLATED
                    stream = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
                yield stream.decompress(chunk, _CHUNK)
                chunk = stream.unused_data if stream.eof else stream.unconsumed_tail
        if stream:
            yield stream.flush()
    except zlib.error:
        raise WebError(f"The packed answer of {place} is damaged.") from None
    if stream and not stream.eof:
        raise NoAnswer(f"The packed answer of {place} is truncated.")


def basic_login(login: str) -> str:
    return base64.b64encode(login.encode()).decode()


def _ask(connection: HostConnection, request: WebRequest) -> HTTPResponse:
    url = request.url
    usual = {"Host": url.place, **_USUAL_HEADERS}
    if url.login:
        usual["Authorization"] = f"Basic {basic_login(url.login)}"
    target = url.target
    if connection.proxy and url.scheme == "http":
        target, usual = url.text, usual | login_headers(connection.proxy)
    by_name = {name.lower(): (name, value) for name, value in (*usual.items(), *request.headers.items())}
    headers = {name: value.encode() for name, value in by_name.values()}
    connection.http.request(request.method, target, request.body, headers)
    connection.http.response_class = _FinalResponse
    return connection.http.getresponse()


def _chunks(answer: HTTPResponse, place: str, max_bytes: int) -> Iterator[bytes]:
    promised, size = answer.length or 0, 0
    if promised > max_bytes:
        raise too_large(place, max_bytes)
    while chunk := answer.read(_CHUNK):
        if (size := size + len(chunk)) > max_bytes:
            raise too_large(place, max_bytes)
        yield chunk
    if size < promised:
        raise NoAnswer(f"The answer of {place} was truncated at {size:,} of {promised:,} bytes.")


def _header_text(name: str, value: str) -> str:
    """http.client reads headers as Latin-1, and servers write UTF-8."""
    octets = value.encode("latin-1", "replace")
    return quote(octets, URL_PUNCTUATION + "#") if name.lower() == "location" else octets.decode(errors="replace")


def _cause_of(error: Exception) -> str:
    if isinstance(error, ConnectionError | IncompleteRead):
        return "it closed the connection"
    return error.strerror or str(error) if isinstance(error, OSError) else "what it sent is not valid HTTP"


def _moment_of(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
