"""Hermes' web rules and the judging of addresses, as pure functions: nothing is looked up or connected to."""

import json
import subprocess
from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput, Refused
from engine.home.profiles import Home
from engine.home.web_rules import WebRules, web_rules
from engine.nodes.web.addresses import WebAccess, fault_of, is_named, looks_private
from engine.nodes.web.urls import parse_url

FAULTS = {
    "loopback": "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1",
    "link-local": "169.254.1.1 fe80::1%eth0 64:ff9b::a9fe:101",
    "cloud metadata": "100.100.100.200 ::ffff:100.100.100.200 fd00:ec2::254",
    "private": "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd00::1 fec0::1 224.0.0.1 2002:a00:1::",
    None: "93.184.216.34 2606:2800:220:1::1",
}
BLOCK_LIST = """security:
  website_blocklist:
    enabled: true
    domains: [Example.COM., 'https://www.news.test/page', '*.wild.test', '# no', 5]
    shared_files: [lists/more.txt, missing.txt]
"""
HOSTS = ["example.com", "a.example.com", "notexample.com", "news.test", "wild.test", "a.b.wild.test", "listed.test"]


@pytest.mark.parametrize(("address", "fault"), [(a, fault) for fault, all_ in FAULTS.items() for a in all_.split()])
def test_the_kind_of_an_address(address, fault):
    assert fault_of(address) == fault


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    wrapped = (f"::ffff:{address}", f"64:ff9b::{address}", str(IPv6Address(0x2002 << 112 | int(address) << 80)))
    assert {fault_of(one) for one in wrapped} == {fault_of(str(address))}


def test_one_private_address_refuses_a_host_that_is_not_named():
    access = WebAccess(WebRules(), ["nas:80"])
    access.check_addresses(parse_url("http://nas"), ["10.0.0.1"])
    with pytest.raises(Refused, match="add nas:81 to"):
        access.check_addresses(parse_url("http://nas:81"), ["93.184.216.34", "10.0.0.1"])


def test_nothing_opens_the_addresses_that_hermes_always_blocks():
    access = WebAccess(WebRules(allow_private=True), ["nas", "metadata.goog"])
    for address in f"{FAULTS['link-local']} {FAULTS['cloud metadata']}".split():
        with pytest.raises(Refused, match="never"):
            access.check_addresses(parse_url("http://nas"), [address])
        assert not looks_private(address)
    with pytest.raises(Refused, match="never"):
        access.check_host(parse_url("http://Metadata.Goog./"))


@pytest.mark.parametrize(
    ("host", "named", "not_named"),
    [
        ("a.test", "https://A.test./x", "https://a.test:8443 https://a.test.evil.test https://a.test@evil.test"),
        ("a.test:*", "http://a.test:81 http://a.test", "http://b.a.test"),
        ("*.a.test", "http://b.a.test", "http://a.test http://ba.test"),
        ("[::1]:81", "http://[::1]:81", "http://1:81"),
    ],
)
def test_what_a_named_host_covers(host, named, not_named):
    assert all(is_named(parse_url(url), [host]) for url in named.split())
    assert not any(is_named(parse_url(url), [host]) for url in not_named.split())


def test_an_address_is_sent_as_ascii_and_a_bad_one_is_refused():
    assert parse_url(" HTTP://Straße.test:80/Köln x?q=a b%26#top ").text == (
        "http://xn--strae-oqa.test/K%C3%B6ln%20x?q=a%20b%26"
    )
    for text in ("a.test/x", "file:///x", "http://", "http://a:99999", "http://a b/", "http://a..b", "http://[x"):
        with pytest.raises(InvalidInput, match="address"):
            parse_url(text)


@given(st.text(max_size=30))
def test_no_text_puts_a_space_or_a_line_break_into_a_request(text):
    try:
        url = parse_url(f"http://a{text}")
    except InvalidInput:
        return
    assert url.text.isascii()
    assert url.text.isprintable()
    assert " " not in url.text


@pytest.mark.parametrize(
    ("config", "in_process", "in_file", "allowed"),
    [
        ("", None, "", False),
        ("security: {allow_private_urls: 'Yes'}", None, "", True),
        ("security: {allow_private_urls: 'false'}", None, "", False),
        ("browser: {allow_private_urls: true}", None, "", True),
        ("security: {allow_private_urls: true}", "0", "", False),
        ("", "TRUE", "", True),
        ("", "true", "HERMES_ALLOW_PRIVATE_URLS=no", False),
    ],
)
def test_who_allows_private_addresses(home, monkeypatch, config, in_process, in_file, allowed):
    web_rules(Home(home))
    (home / "config.yaml").write_text(config)
    (home / ".env").write_text(in_file)
    if in_process:
        monkeypatch.setenv("HERMES_ALLOW_PRIVATE_URLS", in_process)
    assert web_rules(Home(home)).allow_private is allowed


def test_the_block_list_is_read_as_hermes_reads_it(home, hermes_python, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))
    (home / "config.yaml").write_text(f"{BLOCK_LIST}  fake_ip_ranges: [198.18.0.0/15, 10.0.0.0/7, nonsense]\n")
    (home / "lists").mkdir()
    (home / "lists" / "more.txt").write_bytes(b"# note\r\n\r\n Listed.test \r\n")
    script = (
        "import json, sys; from tools import url_safety as s, website_policy as w\n"
        "ranges = s._resolve_fake_ip_ranges() if hasattr(s, '_resolve_fake_ip_ranges') else ()\n"
        "print(json.dumps([[h for h in sys.argv[1:] if w.check_website_access(h)], list(map(str, ranges))]))"
    )
    blocked, ranges = json.loads(subprocess.check_output([hermes_python, "-c", script, *HOSTS]))
    rules = web_rules(Home(home))
    assert [host for host in HOSTS if rules.rule_against(host)] == blocked != []
    assert list(map(str, rules.fake_ip_ranges)) == ranges
    if ranges:
        WebAccess(rules).check_addresses(parse_url("http://a.test"), ["198.18.0.9"])
    (home / "lists" / "more.txt").write_text("")
    assert not web_rules(Home(home)).rule_against("listed.test")


def test_a_list_that_is_off_blocks_nothing_and_a_damaged_config_blocks_all(home):
    (home / "config.yaml").write_text(BLOCK_LIST.replace("true", "false"))
    assert web_rules(Home(home)) == WebRules()
    (home / "config.yaml").write_text("security: [")
    with pytest.raises(Refused, match="can't be read"):
        web_rules(Home(home))
