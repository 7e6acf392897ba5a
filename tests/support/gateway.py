"""A real `hermes gateway run` that takes webhooks on a loopback port."""

import hashlib
import hmac
import json
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager, suppress

import psutil

from tests.support.hermes import HERMES_BIN

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def webhook_settings(**extra):
    """The value for `platforms` in config.yaml."""
    return {"webhook": {"enabled": True, "extra": {"host": "127.0.0.1", "port": free_port(), **extra}}}


def signal_variables(providers, account="+15550100", chat="+15550101"):
    """For a profile's .env. Profiles that share a gateway need an account each."""
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": {"timestamp": 1}}
    return {"SIGNAL_HTTP_URL": providers.url, "SIGNAL_ACCOUNT": account, "SIGNAL_HOME_CHANNEL": chat}


def eventually(condition, why=lambda: "", seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, why()
        time.sleep(0.1)
    return value


def post(url, secret, payload, event="push"):
    """Signs as GitHub does. Gives the HTTP status and the answer."""
    body = json.dumps(payload).encode()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": uuid.uuid4().hex,
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest(),
    }
    try:
        reply = _DIRECT.open(urllib.request.Request(url, body, headers), timeout=200)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, json.load(reply) if reply.headers.get_content_type() == "application/json" else {}


@contextmanager
def running_gateway(folder, providers):
    """Of the home or profile in `folder`. Enters once it runs, and gives a function that reads what it printed."""
    log = folder / "gateway-output.txt"
    providers.routes["/api/v1/check"] = lambda body: {}
    providers.routes["/api/v1/events"] = lambda body: (200, b"", {"Content-Type": "text/event-stream"})
    # Whatever else it asks of the network ends at the mock.
    loopback_only = {"HTTP_PROXY": providers.url, "HTTPS_PROXY": providers.url, "NO_PROXY": "127.0.0.1,localhost"}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [HERMES_BIN / "hermes", "gateway", "run"],
            env=os.environ | loopback_only | {"HERMES_HOME": str(folder)},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )

    def printed():
        return log.read_text("utf-8", "replace")

    def is_up():
        assert process.poll() is None, printed()
        with suppress(OSError, ValueError):
            state = json.loads((folder / "gateway_state.json").read_bytes())
            # On Windows, `hermes` is a launcher that starts Python.
            own = [process.pid, *(child.pid for child in psutil.Process(process.pid).children(recursive=True))]
            return state["pid"] in own and state["gateway_state"] in ("running", "degraded")

    try:
        eventually(is_up, printed)
        yield printed
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
