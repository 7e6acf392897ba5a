"""Requests through a proxy of our own, on loopback. No name is really looked up."""

import socket
import socketserver
import threading

import pytest

from engine.errors import InvalidInput
from engine.nodes.web.proxies import proxy_for
from engine.nodes.web.urls import parse_url
from tests.support.web import run_node


@pytest.fixture(autouse=True)
def _only_the_proxy_knows_names(monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Unknown name")
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


def get(workspace, url):
    return run_node(workspace, "http.request", {"url": url})


def test_the_profiles_proxy_is_used_under_the_same_rules(workspace, home, other_site):
    (home / ".env").write_text(f"HTTP_PROXY=http://me:pw@{other_site.place}\n")
    (home / "config.yaml").write_text("security:\n  website_blocklist: {enabled: true, domains: [bad.test]}\n")
    other_site.routes |= {"http://api.test/a": [1], "http://api.test/in": (302, b"", {"Location": "http://nas/"})}
    assert get(workspace, "http://api.test/a?b=1")["outputs"]["body"] == [1]
    assert other_site.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="
    assert "website_blocklist" in get(workspace, "http://bad.test/")["error"]
    assert "nas was not found" in get(workspace, "http://api.test/in")["error"]
    assert other_site.targets == ["http://api.test/a?b=1", "http://api.test/in"]


def test_this_machine_is_reached_directly(workspace, site, other_site, monkeypatch):
    monkeypatch.setenv("http_proxy", other_site.url)
    site.routes["/"] = [1]
    assert get(workspace, site.url)["outputs"]["body"] == [1] and not other_site.requests


@pytest.mark.parametrize(("status", "cause"), [("200 OK", "Could not connect"), ("407 Who?", "it answered 407 Who?")])
def test_https_goes_through_a_tunnel(workspace, monkeypatch, status, cause):
    heard = []

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            heard.append(self.request.recv(4096))
            self.request.sendall(f"HTTP/1.1 {status}\r\n\r\n".encode())
            heard.append(self.request.recv(4096))

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        (serving := threading.Thread(target=proxy.handle_request, daemon=True)).start()
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.server_address[1]}")
        assert cause in get(workspace, "https://api.test/private")["error"]
        serving.join()
    assert heard[0].startswith(b"CONNECT api.test:443 ") and b"private" not in b"".join(heard)
    assert heard[1].startswith(b"\x16\x03") == (status == "200 OK")


def test_which_proxy_the_variables_name():
    def goes_direct(url, exceptions):
        return proxy_for(parse_url(url), {"all_proxy": "proxy.test:3128", "no_proxy": exceptions}) is None

    assert all(goes_direct("https://api.a.test", one) for one in ("*", "a.test", "b, .A.test", "*.a.test:443"))
    assert not any(goes_direct("https://api.a.test", one) for one in ("", "i.a.test", "a.test:80", "10.0.0.0/8"))
    assert goes_direct("http://10.1.2.3", "10.0.0.0/8")
    with pytest.raises(InvalidInput, match="ALL_PROXY is not"):
        proxy_for(parse_url("https://a.test"), {"all_proxy": "socks5://proxy.test"})
