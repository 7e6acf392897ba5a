"""Downloads from our own loopback server."""

import socket
import threading

import pytest

from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled, Refused
from engine.home.web_rules import WebRules
from engine.nodes.files.download import DownloadFailed, download
from tests.support.providers import Providers


@pytest.fixture
def fetch(providers, tmp_path, monkeypatch):
    monkeypatch.setenv("CLEW_MEDIA_HOSTS", providers.url.removeprefix("http://"))
    providers.routes["/file"] = lambda body: b"content"

    def fetch_(path, cancellation=None, rules=None, **limits):
        download(
            providers.url + path,
            tmp_path / "file",
            rules or WebRules(allow_private=True),
            cancellation or Cancellation(),
            **limits,
        )
        return (tmp_path / "file").read_bytes()

    return fetch_


@pytest.fixture
def other():
    server = Providers()
    yield server
    server.close()


def redirect(to):
    return lambda body: (302, b"", {"Location": to})


def test_loopback_is_refused_by_default(fetch, providers, monkeypatch):
    monkeypatch.delenv("CLEW_MEDIA_HOSTS")
    with pytest.raises(Refused, match="loopback"):
        fetch("/file")
    assert not providers.requests


def test_five_redirects_are_followed_and_each_is_checked(fetch, providers, other):
    providers.routes |= {f"/{n}": redirect(f"/{n - 1}" if n > 1 else "file") for n in range(1, 7)}
    providers.routes |= {"/away": redirect(f"{other.url}/file"), "/disk": redirect("file:///a.png")}
    assert fetch("/5") == b"content"
    for path, cause in (("/6", "more than 5 times"), ("/away", "loopback"), ("/disk", "start with http")):
        with pytest.raises(Refused, match=cause):
            fetch(path)
    assert not other.requests


def test_hermes_block_list_holds(fetch, providers):
    with pytest.raises(Refused, match="website_blocklist"):
        fetch("/file", rules=WebRules(blocked_domains=frozenset({"127.0.0.1"})))
    assert not providers.requests


def test_the_name_is_looked_up_once_and_the_checked_address_is_used(fetch, providers, tmp_path, monkeypatch):
    port, asked, real = providers.url.rpartition(":")[2], [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: asked.append(host) or real("127.0.0.1", *a, **k))
    monkeypatch.setenv("CLEW_MEDIA_HOSTS", f"files.test:{port}")
    download(f"http://files.test:{port}/file", tmp_path / "file", WebRules(), Cancellation())
    assert asked == ["files.test"]


def test_size_truncation_and_errors_are_named_without_the_query(fetch, providers):
    providers.routes["/short"] = lambda body: (200, b"content", {"Content-Length": 99})
    providers.routes["/unsized"] = lambda body: (200, b"content", {"Content-Length": "unknown"})
    for path in ("/file", "/unsized"):
        with pytest.raises(Refused, match="larger than 5 bytes"):
            fetch(path, max_bytes=5)
    with pytest.raises(DownloadFailed, match="truncated at 7 of 99"):
        fetch("/short")
    with pytest.raises(DownloadFailed, match=r"^The download from 127.0.0.1 failed: HTTP 404.$"):
        fetch("/gone?signature=secret")


def test_a_silent_server_ends_at_the_time_limit_or_at_stop(fetch, providers):
    release, stop = threading.Event(), Cancellation()
    providers.routes["/slow"] = lambda body: release.wait(60) and b""
    providers.routes["/stop"] = lambda body: stop.cancel() or (release.wait(60) and b"")
    with pytest.raises(DownloadFailed, match=r"more than 0\.2 s"):
        fetch("/slow", max_seconds=0.2)
    with pytest.raises(Cancelled):
        fetch("/stop", stop)
    release.set()
