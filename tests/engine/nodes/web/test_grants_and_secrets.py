"""Where a request may go, and where its secrets may not. Only our own loopback servers are connected to."""

import base64
import json
from urllib.parse import quote

import pytest

from engine.flow.secrets import for_export
from engine.nodes.readiness import obstacles
from engine.storage.redact import MASK, redact_value
from tests.support.agent import grant_all
from tests.support.flows import build, run
from tests.support.web import ALLOW_PRIVATE, redirect, run_node

KEY = '{{ secret("THING") }}'
FEED = b"<rss><channel><item><title>One</title></item></channel></rss>"


def asked(workspace, params, nodes=None, *wires, kind="http.request"):
    """The hosts that the node's grant would name. Nothing is run."""
    flow = build((nodes or {}) | {"it": (kind, params)}, *wires)
    consents = workspace.catalog.consents(workspace.catalog.graph(flow).vertices["it"])
    return [host for consent in consents for host in consent.scope["hosts"]]


@pytest.mark.parametrize(
    ("params", "hosts"),
    [
        ({"url": "https://a.test/x"}, []),
        ({"url": "http://10.0.0.1:81/{{ x }}"}, ["10.0.0.1:81"]),
        ({"url": "http://nas.local"}, ["nas.local"]),
        ({"url": "https://me:{{ x }}@A.test?q", "method": "post"}, ["a.test"]),
        ({"url": "https://a.test", "method": "{{ x }}"}, ["a.test"]),
        ({"url": "https://a.test", "headers": {"A": KEY}}, ["a.test"]),
        ({"url": "https://{{ x }}.a.test:{{ y }}/", "method": "PUT"}, ["*.a.test:*"]),
        ({"url": "https://{{ x }}.test/", "method": "PUT"}, []),
        ({"url": "https://a.test{{ x }}", "method": "PUT"}, ["a.test"]),
        ({"url": "{{ x }}", "hosts": "a.test, b.test:81\nhttps://c.test/x"}, ["a.test:*", "b.test:81", "c.test"]),
        ({"url": KEY}, ["hooks.test"]),
    ],
)
def test_a_grant_names_the_host_as_it_is_typed(workspace, home, params, hosts):
    (home / ".env").write_text("THING=https://hooks.test/T1/abc")
    assert asked(workspace, params) == hosts


def test_an_address_on_a_wire_is_found_where_it_was_typed(workspace):
    nodes = {"all": ("input.json", {"value": ["https://a.test/1", "http://nas/2"]}), "each": "logic.foreach"}
    nodes["note"] = ("input.text", {"value": "https://other.test"})
    wires = ("all.value each.list", "each.item it.u", "note.text it.b")
    assert asked(workspace, {"url": "{{ u }}", "method": "POST", "body": "{{ b }}"}, nodes, *wires) == ["a.test", "nas"]
    assert asked(workspace, {"urls": "{{ u }}"}, nodes, "all.value it.u", kind="feed.read") == ["nas"]


@pytest.mark.parametrize(
    ("kind", "params", "setting"),
    [
        ("http.request", {"url": "https://a.test", "method": "POST"}, "body"),
        ("shell.command", {}, "command"),
    ],
)
def test_a_grant_covers_a_wire_named_after_only_where_that_brings_a_value(workspace, kind, params, setting):
    def scope(typed, source):
        flow = build({source: "input.text", "it": (kind, params | {setting: typed})}, f"{source}.text it.after")
        return workspace.catalog.consents(workspace.catalog.graph(flow).vertices["it"])[0].scope

    assert scope("echo {{ after }}", "one") != scope("echo {{ after }}", "other")
    assert scope("echo", "one") == scope("echo", "other")


def test_a_private_host_needs_a_grant_which_covers_no_other(workspace, home, site, other_site):
    (home / "config.yaml").write_text("")
    site.routes = {"/": FEED, "/away": redirect(other_site.url), "/page": {"next": other_site.url}}
    for kind, params in (("http.request", {"url": site.url}), ("feed.read", {"urls": [site.url]})):
        assert site.place in run_node(workspace, kind, params)["error"]
    assert not site.requests
    assert run_node(workspace, "feed.read", {"urls": site.url}, grant=True)["outputs"]["items"][0]["title"] == "One"
    for params in ({"url": f"{site.url}/away"}, {"url": f"{site.url}/page", "next": "body.next"}):
        assert "loopback" in run_node(workspace, "http.request", params, grant=True)["error"]
    assert not other_site.requests


def test_an_open_connection_does_not_lend_a_grant(workspace, home, site):
    (home / "config.yaml").write_text("")
    site.routes["/"] = {"url": site.url}
    nodes = {"a": ("http.request", {"url": site.url}), "b": ("http.request", {"url": "{{ got.url }}"})}
    grant_all(workspace, flow := build(nodes, "a.body b.got"))
    assert "Hosts" in run(workspace, flow)["nodes"]["b"]["error"]
    assert len(site.requests) == 1


def test_the_block_list_holds_at_a_redirect_whatever_is_granted(workspace, home, site, other_site):
    (home / "config.yaml").write_text(f"{ALLOW_PRIVATE}  website_blocklist: {{enabled: true, domains: [localhost]}}")
    blocked = other_site.url.replace("127.0.0.1", "localhost")
    site.routes["/"] = redirect(blocked)
    for params in ({"url": site.url}, {"url": blocked, "method": "POST"}):
        assert "website_blocklist" in run_node(workspace, "http.request", params, grant=True)["error"]
    assert not other_site.requests


def test_a_post_goes_only_to_its_granted_host_as_it_was_granted(workspace, site, other_site):
    site.routes = {"/": {"url": other_site.url}, "/away": redirect(other_site.url, 307)}
    post = {"url": site.url, "method": "POST"}
    assert "blocked until" in run_node(workspace, "http.request", post)["error"]
    assert run_node(workspace, "http.request", post, grant=True)["status"] == "done"
    assert run_node(workspace, "http.request", post | {"timeout_s": 50})["status"] == "done"
    assert "blocked until" in run_node(workspace, "http.request", post | {"body": "more"})["error"]
    assert "No grant" in run_node(workspace, "http.request", post | {"url": f"{site.url}/away"}, grant=True)["error"]
    for hosts, cause in (([], "Hosts"), ([site.place], "nothing is sent"), ([other_site.place], "404")):
        assert not other_site.requests
        nodes = {"a": ("http.request", {"url": site.url})}
        nodes["b"] = ("http.request", {"url": "{{ got.url }}", "method": "POST", "hosts": hosts})
        grant_all(workspace, flow := build(nodes, "a.body b.got"))
        assert bool(obstacles(workspace, flow)) == (not hosts)
        assert cause in run(workspace, flow)["nodes"]["b"]["error"]


@pytest.mark.parametrize("secret", ["q7z", "918273645", "plain w/ords&é", "Zx9" * 40])
@pytest.mark.parametrize("status", [200, 401])
def test_a_secret_is_sent_and_stored_nowhere(workspace, home, site, secret, status):
    def echo(request):
        seen = {"headers": dict(request.headers), "target": request.target, secret: json.loads(request.body)}
        return status, {"number": int(secret) if secret.isdigit() else 0} | seen, {"X-Echo": quote(secret)}

    (home / ".env").write_text(f"THING='{secret}'\n", encoding="utf-8")
    site.routes["/"] = echo
    params = {"url": f"http://me:{KEY}@{site.place}/?a={KEY}", "method": "POST", "body": {"b": KEY}}
    params["query"] = {"loud": '{{ ("key" ~ secret("THING")) | upper | replace(" ", "") | replace("&", "") }}'}
    node = run_node(workspace, "http.request", params, grant=True)
    (request,) = site.requests
    login = base64.b64encode(f"me:{secret}".encode()).decode()
    assert (request.query["a"], json.loads(request.body)["b"]) == (secret, secret)
    assert request.headers["Authorization"] == f"Basic {login}"
    assert MASK in json.dumps(node)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name != ".env")
    for form in (secret[:20], quote(secret, ""), login, quote(request.query["loud"], "")):
        assert form.encode() not in stored


def test_a_secret_is_read_when_the_call_is_made(workspace, home, site):
    params = {"url": site.url, "headers": {"A": KEY}}
    assert "no secret THING" in run_node(workspace, "http.request", params, grant=True)["error"]
    for value in ("one", "two"):
        (home / ".env").write_text(f"THING={value}")
        run_node(workspace, "http.request", params)
    assert [request.headers["A"] for request in site.requests] == ["one", "two"]


def test_a_secret_follows_to_no_other_host(workspace, home, site, other_site):
    (home / ".env").write_text("THING=hush-hush")
    other_site.routes["/"] = {"next": None}
    site.routes = {
        "/away": redirect(other_site.url),
        "/page": {"next": other_site.url},
        "/here": redirect("/page"),
        "/echo": lambda request: redirect(f"{other_site.url}/?k={request.query['k']}"),
        "/again": redirect(other_site.url, 307),
    }

    def ask(path, **more):
        params = {"url": site.url + path, "headers": {"X-Key": KEY, "Accept": KEY}, "query": {"k": KEY}}
        return run_node(workspace, "http.request", params | {"hosts": "127.0.0.1"} | more, grant=True)

    assert ask("/away")["status"] == ask("/here", next="body.next")["status"] == "done"
    assert site.requests[-1].headers["X-Key"] == "hush-hush"
    assert "never follows" in ask("/echo")["error"]
    assert "never follows" in ask("/again", method="POST", body={"k": KEY})["error"]
    assert len(other_site.requests) == 2
    assert not any("hush" in f"{request.target}{request.headers}" for request in other_site.requests)


def test_a_key_in_the_query_reaches_every_page(workspace, home, site):
    (home / ".env").write_text("THING=hush-hush")
    site.routes = {"/1": {"next": "/2?k=hush-hush"}, "/2": {"next": "/3"}, "/3": {}}
    run_node(workspace, "http.request", {"url": f"{site.url}/1?k={KEY}", "next": "body.next"}, grant=True)
    assert site.targets == [f"/{page}?k=hush-hush" for page in "123"]


def test_the_name_of_a_secret_is_neither_masked_nor_left_out_of_an_export():
    headers = {"Authorization": f"Bearer {KEY}", "X-Api-Key": KEY, "password": "{{secret('A_1')}}"}
    params = {"url": f"https://me:{KEY}@a.test/?api_key={KEY}", "headers": headers, "body": json.dumps(headers)}
    flow = build({"it": ("http.request", params)})
    assert for_export(flow).flow == flow
    assert redact_value(params) == params


def test_a_bad_feed_shows_on_the_node_and_on_the_run(workspace, site):
    site.routes["/"] = FEED
    record = run(workspace, build({"it": ("feed.read", {"urls": f"{site.url}/gone\r\n\r\n{site.url}"})}))
    node = record["nodes"]["it"]
    assert (record["status"], len(node["outputs"]["items"])) == ("done", 1)
    assert node["outputs"]["failed"][0]["feed"] == f"{site.url}/gone"
    assert f"{site.url}/gone" in node["warning"]
    assert f"{site.url}/gone" in record["warning"]


@pytest.mark.parametrize("path", ["/k3y", "/hooks/T01/abcdef123456"])
def test_an_address_that_is_a_secret_is_not_shown(workspace, home, site, path):
    (home / ".env").write_text(f"THING={site.url}{path}")
    site.routes[path] = (400, b"Bad token abcdef123456" if "hooks" in path else b"")
    error = run_node(workspace, "http.request", {"url": KEY, "method": "POST"}, grant=True)["error"]
    assert (site.targets, "400" in error, path.rpartition("/")[2] in error) == ([path], True, False)
