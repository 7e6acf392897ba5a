"""The Extract from HTML node, on pages as people write them."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from engine.nodes.web.html_tables import rows_of
from tests.support.web import run_node

PAGE = """\ufeff<UL><li id=a class=x><A HREF="/1?a&amp;b">Caf&eacute;&nbsp;<b>one</b>s</a><br>new<script>x</script>
<li id=b><i>two</i><i>2</i><!-- no --></ul><p>unclosed"""


def extract(workspace, page=PAGE, **params):
    return run_node(workspace, "html.extract", params, {"html": page})


def table(text, header="auto"):
    return rows_of(LexborHTMLParser(f"<table>{text}").css_first("table"), header)


def test_with_no_fields_each_match_gives_its_text_once(workspace):
    assert extract(workspace, selector="li, .x")["outputs"]["items"] == ["Café ones new", "two2"]
    assert extract(workspace, selector="a@href", base_url="https://a.test/x/")["outputs"]["items"] == [
        "https://a.test/1?a&b"
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "a", "link": "a@href", "id": "@id"},
        '{"name": "a::text", "link": "a::attr(href)", "id": "::attr(id)"}',
        {"name": {"selector": "a"}, "link": {"selector": "a", "attribute": "href"}, "id": {"attr": "id"}},
        "name: > a\nlink: a @href\nid: li@id",
        [{"name": "name", "selector": "a"}, {"name": "link", "selector": "a@href"}, {"name": "id", "attribute": "id"}],
    ],
)
def test_each_spelling_of_fields(workspace, fields):
    assert extract(workspace, selector="li", fields=fields)["outputs"]["items"] == [
        {"name": "Café ones", "link": "/1?a&b", "id": "a"},
        {"name": None, "link": None, "id": "b"},
    ]


def test_all_matches_of_a_field_and_the_match_itself(workspace):
    fields = {"all": ["i"], "own": "", "inner": "i@html"}
    assert extract(workspace, selector="#b", fields=fields)["outputs"]["items"] == [
        {"all": ["two", "2"], "own": "two2", "inner": "two"}
    ]


def test_what_is_wrong_is_said(workspace):
    assert "not a CSS selector" in extract(workspace, selector="li[")["error"]
    assert "not a CSS selector" in extract(workspace, selector="h1", fields={"a": "//a"})["error"]
    assert "Nothing was found for h1" in extract(workspace, selector="h1")["note"]
    assert "elements open" in extract(workspace, "<div>" * 60_000, selector="h1")["error"]
    assert "page's text" in extract(workspace, {"a": 1}, selector="h1")["error"]
    assert (
        "1,000,000 cells" in extract(workspace, "<table>" + "<tr><td colspan=999>x" * 1100, selector="table")["error"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "<tr><th>Name<th>Price<tr><td>Tea<td>007",
        "<caption>Menu</caption><thead><tr><td>Name<td>Price<tbody><tr><th>Tea<td> 007 <tr><td><td>",
        "<tr><td colspan=2>Menu<tr><th>Name<th>Price<tr><td>Tea<td>007<tr><th>Name<th>Price",
        "<thead><tr><th colspan=2>Menu<tr><th>Name<th>Price</thead><tr><td>Tea<td>007",
        "<tr><td>Name<td>Price<tr><td>Tea<td>007",
        "<tr><td><b>Name</b><td><b>Price</b><tr><td><table><tr><td>Tea</table><td>007",
    ],
)
def test_a_table_gives_rows_by_its_header(workspace, text):
    assert extract(workspace, f"<table>{text}", selector="body > table")["outputs"]["items"] == [
        {"Name": "Tea", "Price": "007"}
    ]


def test_spans_and_repeated_headers():
    head = "<tr><th rowspan=2>City<th colspan=2>Temp<th rowspan=2>City<tr><th>Min<th>Max"
    assert table(f"{head}<tr><td rowspan=2>A<td colspan='2px'>1<td>x<tr><td>2<td>3<td>y<td>extra") == [
        {"City": "A", "Temp Min": "1", "Temp Max": "1", "City_2": "x", "column_5": ""},
        {"City": "A", "Temp Min": "2", "Temp Max": "3", "City_2": "y", "column_5": "extra"},
    ]


def test_a_table_with_no_header_loses_no_row():
    text = "<tr><th>Colour<td>red<tr><th>Shape<td>round"
    assert table(text) == [{"column_1": "Colour", "column_2": "red"}, {"column_1": "Shape", "column_2": "round"}]
    assert table(text, "first row") == [{"Colour": "Shape", "red": "round"}]


@given(st.lists(st.lists(st.text("a_2<&", min_size=1, max_size=3), min_size=3, max_size=3), min_size=1, max_size=5))
def test_no_cell_is_lost_whatever_the_header_says(rows):
    text = "".join(
        "<tr>" + "".join(f"<{'td' if number else 'th'}>{html.escape(cell)}" for cell in row)
        for number, row in enumerate(rows)
    )
    assert [list(row.values()) for row in table(text)] == rows[1:]
