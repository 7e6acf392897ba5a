"""The grants that requests and feeds need. Each names its hosts, and is known before the run."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from engine.errors import ClewError, InvalidInput
from engine.flow.expressions.bound import parse_setting
from engine.flow.graph import Vertex
from engine.flow.values import all_texts, sample, to_text
from engine.home.env_file import read_env
from engine.home.profiles import Home
from engine.home.web_rules import web_rules
from engine.nodes.definition import Call, Consent
from engine.nodes.web.addresses import WebAccess, looks_private
from engine.nodes.web.urls import READING_METHODS, addresses_in, parse_url

SENT_SETTINGS = ("url", "headers", "query", "body")
_VALUE = "\0"
_EXPRESSION = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_AUTHORITY = re.compile(r"""(https?)://([^\s/?#"'<>\\,]+)""", re.IGNORECASE)
_BARE_HOST = re.compile(r"localhost(?::\d+)?|[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+")


class _TypedRequest(Struct, frozen=True):
    method: str
    """Empty if an expression gives it."""
    hosts: list[str]
    are_listed: bool
    """The hosts are those of the Hosts setting."""
    secrets: list[str]
    address_secrets: list[str]
    """Those from which the host comes."""


def request_consents(vertex: Vertex, home: Home) -> list[Consent]:
    typed = _typed_request(vertex)
    hosts = typed.hosts + _hosts_in_secrets(typed.address_secrets, home)
    if not needs_named_host(vertex):
        return _reading_consents(hosts, typed.are_listed, home)
    if not hosts:
        return []
    # As for a blocked tool: whoever edits what is sent, an agent included, needs the grant again.
    sent = {name: vertex.node.params.get(name) for name in ("method", *SENT_SETTINGS, "next")}
    scope = {"hosts": hosts, "secrets": typed.secrets, "sent": sent, "wires": vertex.data_wires}
    what = f"{typed.method} requests" if typed.method else "requests of any method"
    secrets = f" with the secret {' and '.join(typed.secrets)}" if typed.secrets else ""
    return [Consent("host", scope, f"Let this node send {what}{secrets} to {_in_words(hosts)}, also unattended?")]


def feed_consents(vertex: Vertex, home: Home, urls: Iterable[str]) -> list[Consent]:
    """`urls` are as they are typed."""
    listed = _listed_hosts(vertex)
    return _reading_consents(listed or _hosts_of(vertex, tuple(addresses_in(urls))), bool(listed), home)


def needs_named_host(vertex: Vertex) -> bool:
    """Whether a request goes only to the hosts of its grant."""
    typed = _typed_request(vertex)
    return bool(typed.secrets) or typed.method not in READING_METHODS


def access_of(call: Call, consents: list[Consent]) -> WebAccess:
    return granted_access(call.services.home, filter(call.granted, consents))


def granted_access(home: Home, granted: Iterable[Consent]) -> WebAccess:
    return WebAccess(web_rules(home), [host for consent in granted for host in consent.scope["hosts"]])


def check_listed_hosts(vertex: Vertex) -> None:
    for text in vertex.params.get("hosts") or ():
        if not _hosts_in_list(text):
            raise InvalidInput(f"Hosts: {sample(text)} is not a host, such as api.example.com or *.example.com.")


def _reading_consents(hosts: list[str], are_listed: bool, home: Home) -> list[Consent]:
    """A name can't be looked up before the run, so listing a host says that it may be private."""
    private = hosts if are_listed else [host for host in hosts if looks_private(_without_port(host))]
    with suppress(ClewError):
        if not private or web_rules(home).allow_private:
            return []
    question = f"Let this node read from {_in_words(private)}, though that may be on this machine or your own network?"
    return [Consent("private host", {"hosts": private}, question)]


@lru_cache(64)
def _typed_request(vertex: Vertex) -> _TypedRequest:
    params = vertex.params
    secrets = {name: parsed.reads.secrets if (parsed := vertex.parsed(name)) else [] for name in SENT_SETTINGS}
    method, url, listed = to_text(params["method"]).strip(), to_text(params["url"]), _listed_hosts(vertex)
    return _TypedRequest(
        method.upper() if method.isalpha() else "",
        listed or _hosts_of(vertex, (url,)),
        bool(listed),
        sorted({secret for names in secrets.values() for secret in names}),
        [] if listed or _typed_host(url) else secrets["url"],
    )


def _ports_in(url: str) -> list[str]:
    """Validation reports an address that can't be read."""
    try:
        return list(parse_setting(url, "text").reads.names)
    except InvalidInput:
        return []


@lru_cache(64)
def _hosts_of(vertex: Vertex, urls: tuple[str, ...]) -> list[str]:
    """Where an address starts with a value, those of the addresses that are typed on the way to it."""
    hosts = set()
    for url in urls:
        if host := _typed_host(url):
            hosts.add(host)
            continue
        for text in (url, *_texts_upstream(vertex, _ports_in(url))):
            hosts.update(_hosts_in(text, may_be_bare="://{{" in url))
    return sorted(hosts)


def _typed_host(url: str) -> str:
    """A value right after the host adds nothing to the grant, so it can't lead to another."""
    found = _AUTHORITY.match(_EXPRESSION.sub(_VALUE, url.strip()))
    return _host_pattern(found[1], found[2]) if found else ""


def _hosts_in(text: str, may_be_bare: bool) -> list[str]:
    places = _AUTHORITY.findall(text) + _AUTHORITY.findall(_EXPRESSION.sub(_VALUE, text))
    if may_be_bare and _BARE_HOST.fullmatch(text.strip()):
        places.append(("https", text.strip()))
    return [host for scheme, authority in places if (host := _host_pattern(scheme, authority))]


def _host_pattern(scheme: str, authority: str) -> str:
    """A value may stand for the port, or for a subdomain. Empty if it stands for more, or this is no host."""
    place = authority.rpartition("@")[2]
    any_port, any_subdomain = place.endswith(f":{_VALUE}"), _VALUE in place.partition(".")[0].partition(":")[0]
    place = place.removesuffix(f":{_VALUE}").rstrip(_VALUE)
    place = place.partition(".")[2] if any_subdomain else place
    try:
        url = parse_url(f"{scheme.lower()}://{place}")
    except InvalidInput:
        return ""
    if any_subdomain and ("." not in url.host or url.host[-1].isdigit()):
        return ""
    return f"{'*.' if any_subdomain else ''}{url.place}{':*' if any_port else ''}"


def _listed_hosts(vertex: Vertex) -> list[str]:
    return sorted({host for text in vertex.params.get("hosts") or () for host in _hosts_in_list(text)})


def _hosts_in_list(line: str) -> list[str]:
    hosts = []
    for text in line.replace(",", " ").replace("*", _VALUE).split():
        any_port = "" if re.search(r":[\d\0]+$", text) else f":{_VALUE}"
        hosts.append(_typed_host(text if "://" in text else f"https://{text}{any_port}"))
    return hosts if all(hosts) else []


def _hosts_in_secrets(names: list[str], home: Home) -> list[str]:
    """A webhook's whole address is often the secret."""
    with suppress(ClewError, OSError):
        variables = read_env(home.path) if names else {}
        return sorted({_typed_host(variables.get(name, "")) for name in names} - {""})
    return []


def _texts_upstream(vertex: Vertex, ports: list[str]) -> Iterator[str]:
    """What is typed into the nodes that feed these ports. What a call gives is not known before the run."""
    pending, seen = [edge.source for edge in vertex.incoming if edge.target_port in ports], set()
    while pending:
        source = vertex.peers[pending.pop()]
        if source not in seen and not source.spec.does_work:
            seen.add(source)
            pending += (edge.source for edge in source.incoming)
            yield from all_texts(source.node.params)


def _without_port(host: str) -> str:
    return re.sub(r":(?:\d+|\*)$", "", host).strip("[]")


def _in_words(hosts: list[str]) -> str:
    return ", ".join(f"{host[:-2]} (any port)" if host.endswith(":*") else host for host in hosts)
