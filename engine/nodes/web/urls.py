"""An http or https address, taken apart once so that what is checked is what is sent."""

import re
from collections.abc import Container, Iterable
from urllib.parse import parse_qsl, quote, unquote, unquote_plus, urlencode, urljoin, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput

DEFAULT_PORTS = {"http": 80, "https": 443}
READING_METHODS = ("GET", "HEAD")
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+(?:%\w+)?")
_BETWEEN_ADDRESSES = re.compile(r'(?:\s|",)(?="?https?://)')
_AROUND_ADDRESS = re.compile(r'^[\s\ufeff["]+|(?:"\]|^\]|"?,?)\s*$')
URL_PUNCTUATION = "/%:@!$&'*+,;=?()[]"


class Url(Struct, frozen=True):
    scheme: str
    host: str
    """In lower case and ASCII, with no brackets and no final dot."""
    port: int
    path: str
    query: str
    login: str = ""
    """`user:password`, where the address has them."""

    @property
    def place(self) -> str:
        """The host, and its port unless that is the usual one. A grant names this."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.place}"

    @property
    def text(self) -> str:
        return self.origin + self.target

    @property
    def query_pairs(self) -> list[tuple[str, str]]:
        return parse_qsl(self.query, keep_blank_values=True)

    def shares_secrets_with(self, other: "Url") -> bool:
        """Whether what was meant for this address may go to the other: the same host and port, and no less safely."""
        is_upgrade = (self.scheme, self.port, other.scheme, other.port) == ("http", 80, "https", 443)
        return self.host == other.host and (is_upgrade or (self.scheme, self.port) == (other.scheme, other.port))

    def join(self, reference: str) -> "Url":
        try:
            joined = parse_url(urljoin(self.text, reference.strip()))
        except ValueError:
            raise InvalidInput("The address is not valid.") from None
        return replace(joined, login=joined.login or self.login) if self.shares_secrets_with(joined) else joined

    def with_query(self, pairs: list[tuple[str, str]], replaced: Container[str] = ()) -> "Url":
        """With these added, and without the names in `replaced`. The rest stays exactly as it was written."""
        kept = [pair for pair in self.query.split("&") if pair and _name_of(pair) not in replaced]
        return replace(self, query="&".join([*kept, urlencode(pairs, quote_via=quote)])) if pairs else self


def parse_url(text: str) -> Url:
    """Errors don't quote the address, which is often a credential."""
    try:
        parts = urlsplit(text.strip())
        host, port = (parts.hostname or "").rstrip("."), parts.port
        host = host if host.isascii() else _in_ascii(host)
    except ValueError:
        raise InvalidInput("The address has no valid host and port.") from None
    if parts.scheme not in DEFAULT_PORTS:
        raise InvalidInput("The address must start with http:// or https://.")
    if not _HOST.fullmatch(host) or not all(0 < len(label) < 64 for label in host.split(".")):
        raise InvalidInput("The address has no valid host.")
    login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username or parts.password else ""
    path, query = quote(parts.path, URL_PUNCTUATION) or "/", quote(parts.query, URL_PUNCTUATION)
    return Url(parts.scheme, host, DEFAULT_PORTS[parts.scheme] if port is None else port, path, query, login)


def whole_link(base: str, link: str) -> str:
    """A link of the page at `base`. One that is no address stays as it is."""
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def addresses_in(lines: Iterable[str]) -> list[str]:
    """Each once, from a list that may have several on a line, comments, or be the JSON text of a list."""
    parts = (part for line in lines if not line.lstrip().startswith("#") for part in _BETWEEN_ADDRESSES.split(line))
    return list(dict.fromkeys(address for part in parts if (address := _AROUND_ADDRESS.sub("", part))))


def _in_ascii(host: str) -> str:
    # Python's own codec would turn straße.de into strasse.de, which is another host.
    import idna

    return idna.encode(host, uts46=True).decode()


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])
