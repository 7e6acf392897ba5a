"""Which proxy a request goes through, by the usual variables, and how a tunnel through one is opened."""

import base64
import socket
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from ipaddress import ip_address, ip_network

from engine.errors import InvalidInput
from engine.nodes.web.urls import Url, parse_url


def proxy_for(url: Url, variables: Mapping[str, str]) -> Url | None:
    """`variables` are by their names in small letters."""
    name = f"{url.scheme}_proxy" if variables.get(f"{url.scheme}_proxy") else "all_proxy"
    exceptions = variables.get("no_proxy", "").lower().replace(",", " ").split()
    if not (address := variables.get(name)) or any(_covers(entry, url) for entry in exceptions):
        return None
    with suppress(InvalidInput):
        if (proxy := parse_url(address if "://" in address else f"http://{address}")).scheme == "http":
            return proxy
    raise InvalidInput(
        f"{name.upper()} is not the address of an http:// proxy, the only kind that Clew can use. "
        f"Set {url.scheme.upper()}_PROXY to one, or add {url.host} to NO_PROXY."
    )


def login_headers(proxy: Url) -> dict[str, str]:
    return {"Proxy-Authorization": f"Basic {base64.b64encode(proxy.login.encode()).decode()}"} if proxy.login else {}


def open_tunnel(line: socket.socket, proxy: Url, url: Url) -> None:
    """Has the proxy at the other end of `line` join it to the host. Raises OSError if it does not."""
    place = f"[{url.host}]:{url.port}" if ":" in url.host else f"{url.host}:{url.port}"
    headers = "".join(f"{name}: {value}\r\n" for name, value in {"Host": place, **login_headers(proxy)}.items())
    line.sendall(f"CONNECT {place} HTTP/1.1\r\n{headers}\r\n".encode())
    with HTTPResponse(line, method="CONNECT") as answer:
        try:
            answer.begin()
        except HTTPException:
            raise OSError("it gave no valid answer") from None
        if answer.status != 200:
            raise OSError(f"it answered {answer.status} {answer.reason[:60]}")


def _covers(entry: str, url: Url) -> bool:
    """An entry of NO_PROXY is `*`, a domain with its subdomains and perhaps a port, an address or a range."""
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.removesuffix(f":{url.port}").lstrip("*.")
    return entry == "*" or f".{url.host}".endswith(f".{domain}")
