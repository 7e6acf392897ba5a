"""The HTTP request node against our own loopback server: what it sends, and what it makes of the answer."""

import gzip
import io
import json
import ssl
import threading
import zlib
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import pytest
from PIL import Image

from engine.bridge.cancellation import Cancellation
from engine.nodes.web import client
from engine.records.options import RunOptions
from tests.support.agent import agent_of, grant_all
from tests.support.flows import build, run
from tests.support.web import HANG_UP, Site, in_turn, redirect, run_node

AWKWARD = 'a"b\\ &c=/é?#\n{{x}}'


@pytest.fixture
def ask(workspace, site):
    """Runs the node, granted. A `url` that starts with / is on the site."""

    def ask_(url="/", values=None, **params):
        params["url"] = site.url + url if url.startswith("/") else url
        return run_node(workspace, "http.request", params, values, grant=True)

    site.routes["/"] = {"ok": True}
    return ask_


def test_the_outputs(ask, site):
    site.routes["/"] = (201, [1, {"$media": {"path": "/x"}}], {"X-Total": "2"})
    outputs = ask(method="get")["outputs"]
    assert outputs["body"] == outputs["items"] == [1, {"_$media": {"path": "/x"}}]
    assert (outputs["status"], outputs["headers"]["x-total"]) == (201, "2")


def test_a_value_in_the_address_is_escaped_unless_it_starts_it(ask, site):
    ask("/u/{{ v }}?q={{ v }}&e={{ v | urlencode }}", {"v": AWKWARD})
    assert site.requests[0].query == {"q": AWKWARD, "e": AWKWARD}
    assert site.targets[0].startswith("/u/a%22b%5C%20%26c%3D%2F%C3%A9%3F%23%0A")
    assert ask("{{ u }}", {"u": f"{site.url}/?a=1&b=%26"})["status"] == "done"
    assert ask("{{ base }}/?c={{ n }}", {"base": site.url, "n": 5})["status"] == "done"
    assert site.targets[1:] == ["/?a=1&b=%26", "/?c=5"]
    assert "another path" in ask("/u/{{ v }}/x", {"v": ".."})["error"]


@pytest.mark.parametrize(
    "written",
    [
        {"a": "{{ v }}", "n": 2},
        '{"a": "{{ v }}", "n": 2}',
        '{"a": {{ v }}, "n": 2}',
        "a: {{ v }}\n\nn: 2",
        [{"name": "a", "value": "{{ v }}"}, {"key": "n", "value": 2}],
    ],
)
def test_each_spelling_of_query_and_headers(ask, site, written):
    value = 'x", "b": "é&c=1'
    assert ask("/?a=old&keep=%2f", {"v": value}, query=written, headers=written)["status"] == "done"
    (request,) = site.requests
    assert request.query == {"keep": "/", "a": value, "n": "2"}
    assert request.target.startswith("/?keep=%2f&")
    assert (request.headers["a"].encode("latin-1").decode(), request.headers["n"]) == (value, "2")


def test_lists_nulls_and_text_in_a_query(ask, site):
    ask(query={"t": [1, 2], "none": None, "on": True})
    ask(values={"v": "1&x=2"}, query="?a={{ v }}&b=c%20d")
    assert site.targets == ["/?t=1&t=2&on=true", "/?a=1%26x%3D2&b=c%20d"]


@pytest.mark.parametrize("headers", [{"X-A": "{{ v }}"}, "X-A: {{ v }}", {"{{ v }}": "1"}])
def test_a_value_adds_no_header(ask, site, headers):
    assert "Headers:" in ask(values={"v": "1\r\nX-B: 2"}, headers=headers)["error"]
    assert not site.requests


@pytest.mark.parametrize(
    "body",
    [
        {"s": "<{{ v }}>", "n": "{{ n }}", "v": "{{ v }}"},
        '{"s": "<{{ v }}>", "n": {{ n }}, "v": {{ v | tojson }}}',
        '{{ {"s": "<" ~ v ~ ">", "n": n, "v": v} }}',
        '{{ {"s": "<" ~ v ~ ">", "n": n, "v": v} | tojson }}',
    ],
)
def test_a_json_body_stays_json(ask, site, body):
    assert ask(values={"v": AWKWARD, "n": [1, None]}, method="POST", body=body)["status"] == "done"
    assert json.loads(site.requests[0].body) == {"s": f"<{AWKWARD}>", "n": [1, None], "v": AWKWARD}
    assert site.requests[0].headers["Content-Type"] == "application/json"


@pytest.mark.parametrize(
    ("params", "sent", "content_type"),
    [
        ({"body": {"a": "{{ v }}"}, "body_type": "form"}, "a=%3C%26", "application/x-www-form-urlencoded"),
        (
            {"body": "a={{ v }}&b=1", "headers": "content-type: application/x-www-form-urlencoded"},
            "a=%3C%26&b=1",
            "app",
        ),
        ({"body": "[{{ v }}] down"}, "[<&] down", "text/plain"),
        ({"body": "<a>{{ v }}</a>", "headers": {"Content-Type": "text/xml"}}, "<a>&lt;&amp;</a>", "text/xml"),
        ({"body": "{{ v }}", "body_type": "JSON"}, '"<&"', "application/json"),
    ],
)
def test_other_bodies(ask, site, params, sent, content_type):
    ask(values={"v": "<&"}, method="PUT", **params)
    assert site.requests[0].body.decode() == sent
    assert site.requests[0].headers["Content-Type"].startswith(content_type)


def test_a_typed_body_names_no_file(ask, site, tmp_path):
    (file := tmp_path / "own.txt").write_text("private")
    typed = {"$media": {"path": str(file), "mime": "text/plain"}}
    for body in (typed, json.dumps(typed), "{{ v }}", "{{ v | tojson | fromjson }}"):
        ask(values={"v": typed} if "{{" in str(body) else None, method="POST", body=body)
    assert site.requests
    assert not any(b"private" in request.body for request in site.requests)


def test_a_body_that_can_not_be_meant_is_not_sent(ask, site):
    assert "has no body" in ask(body={"a": 1})["error"]
    assert "not valid JSON" in ask(method="POST", body='{"a": 1,}')["error"]
    assert not site.requests


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        ((200, b'\xef\xbb\xbf {"a": "\xc3\xa9"}', {"Content-Type": "text/html; charset=iso-8859-1"}), {"a": "é"}),
        ((200, '{"a": 1}'.encode("utf-16"), {}), {"a": 1}),
        ((200, b'[NaN, "a\nb", 12345678901234567890123]', {}), [None, "a\nb", 12345678901234567890123]),
        ((200, b'{"a": 1}\n{"a": 2}\n', {"Content-Type": "application/x-ndjson"}), [{"a": 1}, {"a": 2}]),
        ((200, b"OK", {"Content-Type": "application/json"}), "OK"),
        ((200, b"007", {"Content-Type": "text/plain"}), "007"),
        ((200, b"[info] up", {}), "[info] up"),
        ((200, b"caf\xe9 \x80", {"Content-Type": "text/plain; charset=ISO-8859-1"}), "café €"),
        ((200, "<meta charset=sjis>日本".encode("cp932"), {"Content-Type": "text/html"}), "<meta charset=sjis>日本"),
        ((200, gzip.compress(b"[1,") + gzip.compress(b"2]"), {"Content-Encoding": "gzip"}), [1, 2]),
        ((200, zlib.compress(b"[1]"), {"Content-Encoding": "deflate"}), [1]),
        ((200, zlib.compress(b"[1]", wbits=-15), {"Content-Encoding": "deflate"}), [1]),
        ((200, b"2\r\n[1\r\n1\r\n]\r\n0\r\n\r\n", {"Transfer-Encoding": "chunked", "Content-Length": None}), [1]),
        ((204, b"", {"Content-Encoding": "gzip"}), None),
        (lambda request: request.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n") and [1], [1]),
    ],
)
def test_answers_as_servers_send_them(ask, site, reply, body):
    site.routes["/"] = reply
    assert ask()["outputs"]["body"] == body


def test_head(ask):
    outputs = ask(method="HEAD")["outputs"]
    assert (outputs["body"], outputs["items"], outputs["headers"]["content-length"]) == (None, [], "12")


def test_bytes_become_a_file_which_can_be_sent_on(workspace, site):
    Image.new("RGB", (2, 2)).save(picture := io.BytesIO(), "PNG")
    site.routes = {"/p": picture.getvalue(), "/up": {}}
    site.routes["/b"] = (200, b"\0\1", {"Content-Disposition": 'attachment; filename="../../a.bin"'})
    nodes = {name: ("http.request", {"url": f"{site.url}/{name}"}) for name in "pb"}
    nodes["up"] = ("http.request", {"url": f"{site.url}/up", "method": "PUT", "body": "{{ file }}"})
    grant_all(workspace, flow := build(nodes, "p.body up.file"))
    found = run(workspace, flow)["nodes"]
    image, other = (found[name]["outputs"]["body"]["$media"] for name in "pb")
    assert (image["kind"], other["file"], Path(other["path"]).read_bytes()) == ("image", "a.bin", b"\0\1")
    sent = next(request for request in site.requests if request.method == "PUT")
    assert (sent.body, sent.headers["Content-Type"]) == (picture.getvalue(), "image/png")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, {"message": "No such user"}), 'answered 404 Not Found to GET /. {"message": "No such user"}'),
        ((500, b"<html><style>x</style><h1>Oh</h1>no"), "500 Internal Server Error to GET /. Oh no"),
        ((200, b'{"a": [1,', {"Content-Type": "application/json"}), "not valid JSON"),
        ((200, b"short", {"Content-Length": 99, "Connection": "close"}), "truncated at 5 of 99"),
        ((200, gzip.compress(b"[1]")[:-6], {"Content-Encoding": "gzip"}), "truncated"),
        ((200, b"", {"Content-Length": 2**40}), "larger than 64 MiB"),
        (redirect("/"), "more than 10 times"),
        (HANG_UP, "closed the connection"),
    ],
)
def test_a_bad_answer_fails_with_its_cause(ask, site, reply, cause):
    site.routes["/"] = reply
    assert cause in ask("/?key=hidden")["error"]


def test_a_bomb_is_refused(ask, site):
    site.routes["/"] = (200, gzip.compress(bytes(2**20)) * 10_000, {"Content-Encoding": "gzip"})
    assert "larger than 64 MiB" in ask()["error"]


def test_an_allowed_status_is_given(ask):
    assert ask("/gone", allow_status="410, 4xx")["outputs"]["status"] == 404


def pages(request, last=3):
    number = int(request.query.get("page", 1))
    more = {"next": f"/p?page={number + 1}", "cursor": number + 1} if number < last else {}
    link = {"Link": f'</p?page=1>; rel="first", <{more["next"]}>; rel="next"'} if more else {}
    return 200, {"rows": [number, -number], **more}, link


@pytest.mark.parametrize(
    "following", ["body.next", "links.next", "headers.Link", "headers.link", '"?page=" ~ body.cursor if body.cursor']
)
def test_paging(ask, site, following):
    site.routes["/p"] = pages
    node = ask("/p", items="body.rows", next=following, max_pages=3)
    assert node["outputs"]["items"] == [1, -1, 2, -2, 3, -3]
    assert not node.get("warning")
    if "body" not in following:
        assert ask("/p?page=3", items="body.rows", next=following)["outputs"]["items"] == [3, -3]


def test_an_address_that_the_flow_builds_keeps_the_query(ask, site):
    site.routes["/p"] = pages
    ask("/p?own=1", query={"state": "open", "page": 1}, next='"?page=" ~ (page + 1) if page < 2')
    ask("/p", query={"since": "1"}, next="body.next", max_pages=2)
    assert site.targets == ["/p?own=1&state=open&page=1", "/p?page=2&own=1&state=open", "/p?since=1", "/p?page=2"]


def test_paging_is_never_cut_short_in_silence(ask, site):
    site.routes = {"/p": lambda request: pages(request, 10**6), "/loop": {"next": "loop"}}
    node = ask("/p", items="body.rows", next="body.next", max_pages=2)
    assert (node["outputs"]["items"], "there are more" in node["warning"]) == ([1, -1, 2, -2], True)
    assert "more than 100 pages" in ask("/p", next="body.next")["error"]
    assert "never ends" in ask("/loop", next="body.next")["error"]
    assert "no field 'nxt'" in ask("/p", next="body.nxt")["error"]
    assert "no address" in ask("/p", next="body.cursor")["error"]
    assert "not a list" in ask("/p", items="body")["error"]
    site.routes["/p"] = in_turn({"next": "?page=2"}, (500, b""))
    assert "(page 2)" in ask("/p", next="body.next")["error"]


def test_a_busy_server_is_waited_for_as_long_as_it_asks(ask, site, monkeypatch):
    waits = []
    monkeypatch.setattr(Cancellation, "sleep", lambda self, seconds: waits.append(seconds))
    dated = {"Date": "Tue, 05 Mar 2024 09:00:00 GMT", "Retry-After": "Tue, 05 Mar 2024 09:00:09 GMT"}
    site.routes["/"] = in_turn((429, b"", {"Retry-After": "7"}), (503, b"", dated), (429, b""), [1])
    assert (ask(method="POST")["outputs"]["body"], waits) == ([1], [7, 9, 4])
    site.routes["/"] = (429, b"", {"Retry-After": "1"})
    assert "429" in ask(retries=1)["error"]
    site.routes["/"] = (429, b"", {"Retry-After": "3600"})
    assert "wait 3,600 s" in ask(retries=5)["error"]
    assert len(site.requests) == 4 + 2 + 1


@pytest.mark.parametrize("reply", [HANG_UP, (504, b""), redirect("/gone", 303)])
def test_a_post_whose_outcome_is_unknown_is_not_repeated(ask, site, reply):
    site.routes["/"] = reply
    assert ask(method="POST", retries=3, retry_wait_s=0)["status"] == "error"
    assert [request.method for request in site.requests].count("POST") == 1


def test_retries_repeat_a_get_that_may_yet_work(ask, site):
    site.routes["/"] = in_turn((500, b""), [1])
    assert ask(retries=1, retry_wait_s=0)["outputs"]["body"] == [1]
    assert ask("/gone", retries=3, retry_wait_s=0)["status"] == "error"
    assert site.targets == ["/", "/", "/gone"]


def test_a_connection_is_used_again_and_a_result_is_not(ask, site):
    site.routes["/"] = in_turn([1], [2], HANG_UP, [3])
    assert [ask()["outputs"]["body"] for _ in range(3)] == [[1], [2], [3]]
    assert len({request.port for request in site.requests}) == 2
    assert [ask(cache=True)["status"] for _ in range(2)] == ["done", "cached"]


def test_stop_and_the_timeout_hang_up(workspace, ask, site, monkeypatch):
    release, ended, real = threading.Event(), threading.Semaphore(0), client.WebClient.fetch

    def fetch(*arguments):
        try:
            return real(*arguments)
        finally:
            ended.release()

    def slow(request):
        request.write(b"HTTP/1.1 200 OK\r\n\r\n[1")
        running.stop()
        release.wait(60)

    monkeypatch.setattr(client.WebClient, "fetch", fetch)
    site.routes["/"] = slow
    running = workspace.prepare_run(build({"it": ("http.request", {"url": site.url})}), RunOptions())
    assert running.execute().status == "cancelled"
    assert ended.acquire(timeout=30)
    assert "timed out" in ask(timeout_s=0.1)["error"]
    release.set()


def test_a_dry_run_reads_and_sends_nothing(workspace, site):
    site.routes["/"] = {"n": 1}
    post = {"url": f"{site.url}/to", "method": "POST", "body": {"n": "{{ got.n }}"}}
    flow = build({"get": ("http.request", {"url": site.url}), "post": ("http.request", post)}, "get.body post.got")
    would = run(workspace, flow, dry_run=True)["nodes"]["post"]["would"]
    assert (site.targets, would) == (["/"], f'Would send POST {site.url}/to with 7 bytes: {{"n":1}}')


def test_an_agent_runs_a_long_loop_of_gets_and_a_resume_repeats_only_what_failed(workspace, site):
    site.routes = {f"/{n}": n for n in range(120)} | {"/119": in_turn((500, b""), 119)}
    nodes = {"all": ("input.json", {"value": list(range(120))}), "each": "logic.foreach", "end": "logic.collect"}
    nodes["get"] = ("http.request", {"url": site.url + "/{{ n }}"})
    flow = workspace.library.add(build(nodes, "all.value each.list", "each.item get.n", "get.body end.value"))
    agent = agent_of(workspace)
    assert "500" in json.dumps(agent("flow_run", flow=flow.id))
    (failed,) = workspace.runs.recent(flow.id)
    agent("flow_resume", run=failed.id)
    assert workspace.runs.view(failed.id).outputs("end")["list"] == list(range(120))
    assert len(site.requests) == 121


def test_https_needs_a_trusted_certificate(ask, tmp_path, monkeypatch):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=t"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    (file := tmp_path / "own.pem").write_bytes(
        builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
    with Site(tls) as secure:
        secure.routes["/"] = [1]
        assert "not trusted" in ask(secure.url)["error"]
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert [ask(secure.url)["outputs"]["body"] for _ in range(2)] == [[1], [1]]
        assert len({request.port for request in secure.requests}) == 1
