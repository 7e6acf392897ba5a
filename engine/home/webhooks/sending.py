"""Sends a signed event to a route of the home's own gateway, on this machine."""

import json
import time
import uuid
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec import Struct

from engine.errors import ClewError, Refused
from engine.home.config import section
from engine.home.lenient_reading import text_of
from engine.home.webhooks.events import RouteEvent
from engine.home.webhooks.stored import WholeRoute

if TYPE_CHECKING:
    import socket

_PATIENCE_S = 30
_LONGEST_ANSWER = 65536
_TAKEN = {
    "accepted": "The gateway took the event, and has started on it.",
    "delivered": "The gateway delivered the message.",
    "coalesced": "The gateway took the event, and waits for the burst to end.",
}
_IGNORED = {
    "filter": "The gateway ignored the event: it does not meet the filters.",
    "script": "The gateway ran the script, which dropped the event or failed.",
    "": "The gateway ignored the event: the route does not take its kind.",
}
_REFUSED = {
    401: "The gateway refused the signature. It reads a secret in config.yaml or .env only when it restarts.",
    403: "The gateway refused the event: the route is disabled.",
    404: "The gateway does not know the route. It reads config.yaml only when it restarts.",
    413: "The gateway refused the payload as too large.",
    429: "The gateway refused the event: the route has had too many in this minute.",
    502: "The gateway took the event, but could not deliver the message. Its log says why.",
}


class GatewayAnswer(Struct, frozen=True):
    url: str
    http_status: int
    is_taken: bool
    words: str


def refuse_unsendable(whole: WholeRoute) -> None:
    """With no gateway of this home's listening, another program may have the port."""
    route = whole.route
    if whole.holder.demo:
        raise Refused("The demo home has no gateway to send to.")
    if why := route.offline or next((problem.message for problem in route.refusals), ""):
        raise Refused(f"Nothing was sent. {why}")


def send_event(whole: WholeRoute, event: RouteEvent, runs_flow: bool) -> GatewayAnswer:
    """No proxy is used and no redirect followed."""
    import hmac
    import http.client

    refuse_unsendable(whole)
    event.parsed()
    url, body = urlsplit(whole.route.url), event.body
    headers = {"X-Request-ID": f"clew-test-{uuid.uuid4().hex}"} | event.all_headers()
    if whole.route.signature != "off":
        stamp = str(int(time.time()))
        signature = hmac.new(whole.secret.encode(), f"{stamp}.".encode() + body, "sha256").hexdigest()
        headers |= {"X-Webhook-Timestamp": stamp, "X-Webhook-Signature-V2": signature}
    patience = _PATIENCE_S + whole.listener.script_timeout_s
    try:
        with closing(http.client.HTTPConnection(url.netloc, timeout=patience)) as connection:
            connection.sock = _connect_here(connection.host, connection.port, patience)
            connection.request("POST", url.path, body, {name: value.encode() for name, value in headers.items()})
            reply = connection.getresponse()
            status, answer = reply.status, _parsed(reply.read(_LONGEST_ANSWER))
    except (OSError, http.client.HTTPException) as error:
        raise ClewError(f"The gateway at {url.netloc} did not answer ({error}). It may still run the event.") from None
    outcome, reason = text_of(answer.get("status")), text_of(answer.get("reason"))
    if runs_flow and reason == "script":
        return GatewayAnswer(whole.route.url, status, True, "The gateway ran the flow's script. See the flow's runs.")
    words = _TAKEN.get(outcome) or (_IGNORED.get(reason) if outcome == "ignored" else _REFUSED.get(status))
    other = f"The gateway answered {status} {text_of(answer.get('error')) or outcome}".strip() + "."
    return GatewayAnswer(whole.route.url, status, outcome in _TAKEN, words or other)


def _connect_here(host: str, port: int, patience: float) -> "socket.socket":
    import socket

    for family, kind, _, _, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        with suppress(OSError), socket.socket(family, kind) as own:
            # Only an address of this machine can be bound.
            own.bind((address[0], 0, *address[2:]))
            own.settimeout(patience)
            own.connect(address)
            return own.dup()
    raise Refused(f"Nothing was sent: no gateway listens at {host}, port {port}, on Hermes' machine.")


def _parsed(answer: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return section(json.loads(answer))
    return {}
