"""What a profile lets Hermes reach on the web: private addresses or none, its website block list, and its proxy."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.bridge.source import HermesFeature
from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.home.config import read_config, section
from engine.home.hermes_lookup import hermes_at
from engine.home.profiles import Home
from engine.home.variables import read_variables
from engine.storage.files import MIB, Mark, change_mark, read_text

_TAKES_FAKE_IP_RANGES = HermesFeature("tools/url_safety.py", "fake_ip_ranges")
_VARIABLE = "HERMES_ALLOW_PRIVATE_URLS"
_VARIABLE_WORDS = dict.fromkeys(("true", "1", "yes"), True) | dict.fromkeys(("false", "0", "no"), False)
# Real hosts live here, so no range that touches one of these is a proxy's.
_NEVER_FAKE = "0.0.0.0/32 127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 169.254.0.0/16 100.64.0.0/10"
_NEVER_FAKE += " ::/127 fc00::/7 fe80::/10"
_MAX_LIST_BYTES = 64 * MIB
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_FROM_THE_PROCESS = (_VARIABLE, *_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES))


class WebRules(Struct, frozen=True):
    allow_private: bool = False
    blocked_domains: frozenset[str] = frozenset()
    """Each covers its subdomains."""
    blocked_patterns: tuple[str, ...] = ()
    """Such as `*.example.com`."""
    fake_ip_ranges: tuple[IPv4Network | IPv6Network, ...] = ()
    """A local proxy answers look-ups of public names with these, so they are not private."""
    proxy_variables: dict[str, str] = {}
    """Those that are set, by their names in small letters."""

    def rule_against(self, host: str) -> str:
        """The entry of the block list that covers a host. Empty if none does."""
        domain = host
        while domain and domain not in self.blocked_domains:
            domain = domain.partition(".")[2]
        return domain or next((pattern for pattern in self.blocked_patterns if fnmatchcase(host, pattern)), "")


_known: dict[tuple[Path, tuple[str | None, ...]], tuple[WebRules, dict[Path, Mark | None]]] = {}


def web_rules(home: Home) -> WebRules:
    """The rules as they are now. Raises Refused if they can't be read, since a block list may be among them."""
    key = (home.path, tuple(map(os.environ.get, _FROM_THE_PROCESS)))
    if (known := _known.get(key)) and all(_mark(path) == mark for path, mark in known[1].items()):
        return known[0]
    marks = {path: _mark(path) for path in (home.config_file, home.path / ".env")}
    try:
        rules = _read(home, marks)
    except (ClewError, OSError) as error:
        raise Refused(f"Hermes' web rules can't be read, so nothing is fetched. {explain(error)}") from None
    _known[key] = rules, marks
    return rules


def _mark(path: Path) -> Mark | None:
    try:
        return change_mark(path)
    except OSError:
        return None


def _read(home: Home, marks: dict[Path, Mark | None]) -> WebRules:
    """Adds the files of the block list to `marks`."""
    config = read_config(home.config_file)
    block_list = section(config, "security", "website_blocklist")
    entries: list[Any] = []
    if _is_on(block_list.get("enabled")):
        entries += _listed(block_list.get("domains"))
        for name in _listed(block_list.get("shared_files")):
            path = home.path / Path(str(name)).expanduser()
            marks[path] = _mark(path)
            # Hermes, too, goes on without a list that it can't read.
            with suppress(InvalidInput, OSError):
                entries += read_text(path, _MAX_LIST_BYTES).splitlines()
    hosts = {_host_of(entry) for entry in entries if isinstance(entry, str)} - {""}
    patterns = {host for host in hosts if host.startswith("*.")}
    in_config = any(_is_on(section(config, name).get("allow_private_urls")) for name in ("security", "browser"))
    variables = read_variables(home, config)
    proxies = {name: variables.get(name) or variables.get(name.upper(), "") for name in _PROXY_VARIABLES}
    word = variables.get(_VARIABLE, "").strip().lower()
    return WebRules(
        _VARIABLE_WORDS.get(word, in_config),
        frozenset(hosts - patterns),
        tuple(sorted(patterns)),
        _fake_ip_ranges(home, _listed(section(config, "security").get("fake_ip_ranges"))),
        {name: value.strip() for name, value in proxies.items() if value.strip()},
    )


def _is_on(value: Any) -> bool:
    return value.strip().lower() in ("1", "true", "yes", "on") if isinstance(value, str) else bool(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _host_of(entry: str) -> str:
    """An entry may be a whole address, of which only the host counts."""
    text = entry.strip().lower()
    host = "" if text.startswith("#") else text.split("://", 1)[-1].partition("/")[0].strip()
    host = host.rstrip(".").removeprefix("www.")
    with suppress(UnicodeError):
        return host if host.isascii() else host.encode("idna").decode()
    return host


def _fake_ip_ranges(home: Home, entries: list[Any]) -> tuple[IPv4Network | IPv6Network, ...]:
    if not entries or not hermes_at(home.path).has(_TAKES_FAKE_IP_RANGES):
        return ()
    ranges = []
    for entry in entries:
        with suppress(ValueError):
            ranges.append(ip_network(str(entry).strip(), strict=False))
    real = [ip_network(text) for text in _NEVER_FAKE.split()]
    return tuple(one for one in ranges if not any(one.version == it.version and one.overlaps(it) for it in real))
