"""Which addresses a download may connect to. Nothing here touches the network."""

from collections.abc import Collection, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from engine.errors import Refused

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible, translated and NAT64.
_WRAPPING = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96")))


def unwrapped(address: str) -> IPv4Address | IPv6Address:
    """The address that packets end up at."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address) or ip.is_loopback:
        return ip
    if any(ip in network for network in _WRAPPING):
        return IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.sixtofour or ip


def fault_of(address: str) -> str | None:
    """What kind of address it is, unless it is a public one."""
    ip = unwrapped(address)
    if ip.is_loopback or ip.is_unspecified:
        return "loopback"
    if ip.is_link_local:
        return "link-local"
    if not ip.is_global or ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False):
        return "private"
    return None


def check_addresses(host: str, port: int, addresses: Sequence[str], own_hosts: Collection[str] = ()) -> None:
    """Raise if any address of a host may not be connected to. `own_hosts` are the user's, each as `host:port`."""
    place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    for address in addresses:
        fault = fault_of(address)
        if fault == "link-local":
            raise Refused(f"{host} is a link-local address, so Clew does not download from it.")
        if fault and place.casefold() not in own_hosts:
            raise Refused(
                f"{host} is a {fault} address, so Clew does not download from it. "
                f"If it is a server of yours, add {place} to CLEW_MEDIA_HOSTS."
            )
