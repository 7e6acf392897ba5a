"""Feeds as publishers really write them, from our own loopback server."""

import gzip
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled, ClewError, InvalidInput
from engine.home.web_rules import WebRules
from engine.nodes.web.addresses import WebAccess
from engine.nodes.web.feed_dates import utc_of
from engine.nodes.web.feed_items import items_in_feed
from engine.nodes.web.feeds import read_feeds
from engine.nodes.web.urls import addresses_in
from tests.support.web import redirect

BASE = "https://news.test/blog/feed.xml"
ITEM = """<item><guid>7</guid><title>Café &amp; co</title><link>../a?x=1&amp;y=2</link>
<description>&lt;p&gt;One &lt;b&gt;bold&lt;/b&gt;.&lt;/p&gt;
&lt;script&gt;x&lt;/script&gt;&lt;p&gt;Two&lt;/p&gt;</description>
<pubDate>Tue, 05 Mar 2024 10:00:00 +0100</pubDate></item>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>7</id>
<title type="html">Caf&amp;eacute; &amp;amp; co</title>
<link rel="self" href="/self"/><link href="/a?x=1&amp;y=2"/><updated>2024-03-05T04:00:00-05:00</updated>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>One <b>bold</b>.</p><p>Two</p></div></content>
</entry></feed>"""
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
xmlns:dc="http://purl.org/dc/elements/1.1/"><channel/><item rdf:about="7">
<title>Café &amp; co</title><link>/a?x=1&amp;y=2</link>
<description><![CDATA[One <b>bold</b>.<br>Two]]></description><dc:date>2024-03-05T09:00Z</dc:date></item></rdf:RDF>"""
WANTED = {
    "id": "7",
    "title": "Café & co",
    "link": "https://news.test/a?x=1&y=2",
    "summary": "One bold. Two",
    "published": "2024-03-05T09:00:00Z",
    "feed": "feed",
}


def rss(items=ITEM):
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


def read(*urls, cancellation=None, **limits):
    return read_feeds(urls, WebAccess(WebRules(allow_private=True)), cancellation or Cancellation(), **limits)


@pytest.mark.parametrize(
    "text",
    [
        rss(),
        ATOM,
        RDF,
        f"\n\nWarning: PHP\n<?xml version='1.0'?>{rss()}<!-- cached -->junk",
        rss().replace("Café &amp;", "Caf&eacute; &"),
        '<!DOCTYPE rss [<!ENTITY e "&#233;">]>' + rss().replace("é", "&e;"),
    ],
)
def test_every_format_gives_the_same_item(text):
    assert items_in_feed(text, BASE, "feed") == [WANTED]


@pytest.mark.parametrize(
    "written",
    [
        *("Tue, 05 Mar 2024 09:00:00 GMT", "5 Mar 24 04:00 EST", "Tue, 05 Mar 2024 10:00:00 CET", "1709629200"),
        *("2024-03-05T10:00:00.123+01:00", "2024-03-05 09:00:00", "2024/03/05 09:00", "05.03.2024 09:00"),
        *("March 5th, 2024 at 9:00 am", "Di, 05 Mär 2024 10:00:00 +0100", "mar., 05 mars 2024 10:00:00 +01:00"),
        *("Tue Mar 05 2024 11:00:00 GMT+0200 (EET)", "2024年3月5日 09:00", "Tuesday, March 5, 2024 - 09:00"),
    ],
)
def test_date_styles(written):
    assert utc_of(written) == "2024-03-05T09:00:00Z"


def test_a_date_is_never_guessed():
    assert utc_of("25/03/2024") == utc_of("03/25/2024") == "2024-03-25T00:00:00Z"
    assert {utc_of(text) for text in ("", "soon", "05/03/2024", "5 March", "5 Mar 2024 09:00 XYZ")} == {None}


@given(st.text("0123456789 :-+/.TZMar,", max_size=25))
def test_no_date_raises(text):
    assert (found := utc_of(text)) is None or found.endswith("Z")


def test_items_with_no_id_get_one_that_is_their_own_and_stays():
    items = "<item><link>/a</link></item>" + "".join(f"<item><title>{t}</title><link>/s</link></item>" for t in "xy")
    ids = [item["id"] for item in items_in_feed(rss(items), BASE, "feed")]
    later = [item["id"] for item in items_in_feed(rss(f"<item><title>new</title></item>{items}"), BASE, "feed")]
    assert (ids[0], later[1:], len(set(later))) == ("https://news.test/a", ids, 4)
    assert items_in_feed(rss("<item><guid>7</guid></item>"), BASE, "feed")[0]["link"] == ""
    assert items_in_feed(rss(""), BASE, "feed") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html><link type='application/rss+xml' href='/rss'>", "web page.*https://news.test/rss"),
        ('{"items": []}', "not an RSS or Atom feed"),
        (" ", "empty"),
        (rss(ITEM * 2)[:-60], "cut off"),
        ('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + rss("<item><title>&b;</title></item>"), "entities"),
        ('<!DOCTYPE r [<!ENTITY a SYSTEM "own.txt">]>' + rss("<item><title>&a;</title></item>"), "entities"),
    ],
)
def test_what_is_no_whole_feed_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        items_in_feed(text, BASE, "feed")


def test_charsets_and_packing(site):
    def declared(charset):
        return f'<?xml version="1.0" encoding="{charset}"?>{rss()}'

    site.routes = {
        "/latin": (200, declared("ISO-8859-1").encode("latin-1"), {"Content-Type": "text/xml; charset=utf-8"}),
        "/mislabelled": (200, declared("utf-8").encode(), {"Content-Type": "text/html; charset=ISO-8859-1"}),
        "/undeclared": rss().encode("cp1252"),
        "/wide": declared("utf-16").encode("utf-16"),
        "/marked": rss().encode("utf-8-sig"),
        "/packed": (200, gzip.compress(rss().encode()), {"Content-Encoding": "gzip"}),
        "/feed.gz": gzip.compress(rss().encode()),
        "/moved": redirect("/packed"),
    }
    found = read(*(site.url + path for path in site.routes))
    assert [item["title"] for item in found.items] == ["Café & co"] * len(site.routes)
    site.routes["/ru"] = declared("windows-1251").replace("Café", "Кафе").encode("cp1251")
    assert read(f"{site.url}/ru").items[0]["title"] == "Кафе & co"


def test_bad_feeds_are_named_beside_the_rest_and_all_bad_fails(site):
    release = threading.Event()
    site.routes = {"/good": rss().encode(), "/page": b"<html>", "/slow": lambda request: release.wait(60) and b""}
    bad = [f"{site.url}/gone", f"{site.url}/page", f"{site.url}/slow", "no address"]
    found = read(*bad, f"{site.url}/good", seconds=1)
    release.set()
    assert [item["feed"] for item in found.items] == [f"{site.url}/good"]
    assert [one.feed for one in found.failed] == bad
    assert all(words in found.warning for words in (*bad, "4 of 5", "404", "web page", "took more than"))
    with pytest.raises(ClewError, match="2 of 2 feeds"):
        read(*bad[:2])


def test_stop_ends_the_wait(site):
    release, stop = threading.Event(), Cancellation()
    site.routes["/slow"] = lambda request: stop.cancel() or (release.wait(60) and b"")
    with pytest.raises(Cancelled):
        read(f"{site.url}/slow", cancellation=stop)
    release.set()


@pytest.mark.parametrize(
    "text",
    [
        '["http://a/?x=1,2","http://b/c[]"]',
        '[\n "http://a/?x=1,2",\n "http://b/c[]"\n]',
        "# mine\nhttp://a/?x=1,2, http://b/c[]",
    ],
)
def test_each_spelling_of_a_list_of_feeds(text):
    assert addresses_in(text.splitlines()) == ["http://a/?x=1,2", "http://b/c[]"]
