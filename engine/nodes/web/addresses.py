"""Which hosts and addresses may be connected to. Nothing here touches the network."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from msgspec import Struct

from engine.errors import Refused
from engine.home.web_rules import WebRules
from engine.nodes.web.urls import Url

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible, translated and NAT64.
_WRAPPING = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96")))
# Clouds hand out credentials here, and at link-local addresses.
_METADATA_HOSTS = ("metadata.google.internal", "metadata.goog")
_METADATA_ADDRESSES = (ip_address("100.100.100.200"), ip_address("fd00:ec2::254"))
_NEVER_ALLOWED = ("link-local", "cloud metadata")
_LOCAL_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


def unwrapped(address: str) -> IPv4Address | IPv6Address:
    """The address that packets end up at."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address) or ip.is_loopback:
        return ip
    if any(ip in network for network in _WRAPPING):
        return IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.sixtofour or ip


@lru_cache(256)
def fault_of(address: str) -> str | None:
    """What kind of address it is, unless it is a public one."""
    ip = unwrapped(address)
    if ip in _METADATA_ADDRESSES:
        return "cloud metadata"
    if ip.is_loopback or ip.is_unspecified:
        return "loopback"
    if ip.is_link_local:
        return "link-local"
    if not ip.is_global or ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False):
        return "private"
    return None


def looks_private(host: str) -> bool:
    """Whether a host's name alone says that it is private, and that a grant could open it."""
    try:
        return fault_of(host) in ("loopback", "private")
    except ValueError:
        return host not in _METADATA_HOSTS and ("." not in host or host.endswith(_LOCAL_ENDINGS))


def is_named(url: Url, hosts: Iterable[str]) -> bool:
    """A host may be written `*.example.com` for its subdomains, and `host:*` for any port."""
    place = url.place
    with_port = place if place.endswith(f":{url.port}") else f"{place}:{url.port}"
    return any(fnmatchcase(form, host.replace("[", "[[]")) for host in hosts for form in (place, with_port))


class WebAccess(Struct, frozen=True):
    """Where one piece of work may connect."""

    rules: WebRules
    own_hosts: Sequence[str] = ()
    """Those that the user has named. They may be private, and may be sent more than a GET."""
    remedy: str = "If it is a server of yours, add {place} to this node's Hosts and grant it."

    def check_host(self, url: Url) -> None:
        """Raises for a host that is not even to be looked up."""
        if url.host in _METADATA_HOSTS:
            raise Refused(f"{url.host} is a cloud metadata address, which Clew never connects to.")
        if rule := self.rules.rule_against(url.host):
            raise Refused(f"{url.host} is blocked by the entry {rule} of Hermes' security.website_blocklist.")

    def check_addresses(self, url: Url, addresses: Iterable[str]) -> None:
        """Raises if any of the host's addresses may not be connected to."""
        for address in addresses:
            fault = fault_of(address)
            if fault in _NEVER_ALLOWED:
                raise Refused(f"{url.host} is a {fault} address, which Clew never connects to.")
            if fault and not (self.rules.allow_private or is_named(url, self.own_hosts) or self._is_fake(address)):
                remedy = self.remedy.format(place=url.place)
                raise Refused(f"{url.host} is a {fault} address, so Clew does not connect to it. {remedy}")

    def allows_unresolved(self, url: Url) -> bool:
        """Whether a proxy may be left to look up a host whose addresses can't be checked here."""
        is_public_name = not looks_private(url.host) and url.host.rpartition(".")[2][:1].isalpha()
        return is_public_name or self.rules.allow_private or is_named(url, self.own_hosts)

    def _is_fake(self, address: str) -> bool:
        return any(unwrapped(address) in network for network in self.rules.fake_ip_ranges)
