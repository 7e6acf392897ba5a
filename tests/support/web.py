"""A web server on loopback that keeps connections open and records what it is asked."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

from tests.support.flows import build, run

HANG_UP = object()
ALLOW_PRIVATE = "security:\n  allow_private_urls: true\n"


class Site:
    """`routes` maps a path to a reply, or to `handler(request) -> reply`.

    A reply is JSON, bytes, (status, reply[, headers]) or HANG_UP. A header set to None is left out.
    """

    def __init__(self, tls=None):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.place = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.place}"
        self.routes = {}
        self.requests = []
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    @property
    def targets(self):
        return [request.target for request in self.requests]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


def redirect(to, status=302):
    return status, b"", {"Location": to}


def in_turn(*replies):
    """A handler that gives these one after another, and then the last one for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def run_node(workspace, type_id, params, values=None, grant=False, **options):
    """The record of one node, with each of `values` wired to the input of its name."""
    nodes = {name: ("input.json", {"value": json.dumps(value)}) for name, value in (values or {}).items()}
    flow = build(nodes | {"it": (type_id, params)}, *(f"{name}.value it.{name}" for name in nodes))
    if grant:
        for consent, _ in workspace.consents(flow.id, workspace.catalog.graph(flow).vertices["it"]):
            workspace.grants.give(flow.id, "it", consent.kind, consent.scope)
    return run(workspace, flow, **options)["nodes"]["it"]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        pass  # Stop and limits hang up.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        path, _, query = self.path.partition("?")
        request = SimpleNamespace(
            method=self.command,
            target=self.path,
            query=dict(parse_qsl(query, keep_blank_values=True)),
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            port=self.client_address[1],
            write=self.wfile.write,
        )
        self.server.site.requests.append(request)
        reply = self.server.site.routes.get(path, (404, {"error": "not found"}))
        reply = reply(request) if callable(reply) else reply
        if reply is HANG_UP:
            self.close_connection = True
            return
        status, content, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        usual = {"Content-Type": None if data is content else "application/json", "Content-Length": len(data)}
        self.send_response_only(status)
        for name, value in (usual | headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *arguments):
        pass
