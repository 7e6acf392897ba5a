import json
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.flow.expressions import scope
from engine.flow.expressions.bound import BoundTemplate, parse_setting
from engine.flow.expressions.preview import builtins_help, evaluate, names_in, render
from engine.flow.expressions.scope import RunClock
from engine.flow.values import all_media

# Half past midnight in Berlin, on the day that its clocks go forward.
CLOCK = RunClock(datetime(2026, 3, 28, 23, 30, tzinfo=UTC).timestamp(), lambda: ZoneInfo("Europe/Berlin"))
ROWS = [
    {"name": "pear", "price": 2.5, "shop": "b", "tags": ["x"]},
    {"name": "Apple", "price": 10, "shop": "a", "tags": []},
    {"name": "fig", "price": 2.5, "shop": "b", "tags": ["y", "z"], "sale": True},
]
VALUES = {
    "rows": ROWS,
    "order": {"items": [1, 2], "keys": "k", "note": None},
    "answer": 'Here it is:\n```json\n{"a": [{"b": 7}]}\n```',
    "braces": "{{ rows }}",
    "file": {"$media": {"kind": "file", "file": "a.txt", "path": "/run/a.txt"}},
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("order.items", [1, 2]),
        ("order.keys", "k"),
        ("order.keys()", ["items", "keys", "note"]),
        ("answer.a[0].b", 7),
        ("braces", "{{ rows }}"),
        ("{{ 1 + 1 }}", 2),
        ("file.path", "/run/a.txt"),
        ("order.nope.deeper | default(3)", 3),
        ("order.note | default('none')", "none"),
        ("nobody is defined", False),
        ("order.note is none and order.note == null", True),
        ("(1, 2), {1: 2}", [[1, 2], {"1": 2}]),
        ("1 < 2 <= 2.0 != 3", True),
        ("rows | map(attribute='name') | sort", ["Apple", "fig", "pear"]),
        ("rows | sort(attribute='price,name') | map(attribute='name') | first", "fig"),
        ("rows | selectattr('sale', 'defined') | length", 1),
        ("rows | selectattr('price', '>', 3) | map(attribute='name') | map('upper') | join", "APPLE"),
        ("rows | map(attribute='sale', default=false)", [False, False, True]),
        ("rows | sum(attribute='price')", 15),
        ("rows | map(attribute='tags') | flatten", ["x", "y", "z"]),
        ("[] | max | default(0)", 0),
        ("rows[0] | merge({'n': 1}) | pick('name', 'n')", {"name": "pear", "n": 1}),
        ("'a, b'.split(', ')[-1].upper()", "B"),
        ("'-' * 3 ~ 1.0 ~ true ~ none", "---1true"),
        ("'%05.1f' | format(2.25)", "002.2"),
        ("1234.5 | format_number(2, ',')", "1.234,50"),
        ("1.1 | round(2, 'ceil')", 1.1),
        ("'a b/ä&' | urlencode", "a%20b%2F%C3%A4%26"),
        ("{'q': 'a b', 'n': [1, 2]} | urlencode", "q=a+b&n=1&n=2"),
        ("{'é': [1, none]} | tojson", '{"é": [1, null]}'),
        ("'<p>a</p><p>b &amp; c<script>x</script>' | striptags", "a b & c"),
        (r"'order 12, 345' | regex_find('\d+')", "12"),
        (r"'v1.2' | regex_find('\bv(\d)')", "1"),
        (r"'a=1' | regex_replace('(\w)=(\d)', '\2=\1')", "1=a"),
        ("'abc' | regex_find('x') | default('-')", "-"),
        ("['ab', 'ba'] | select('match', 'a')", ["ab"]),
        ("[('2026-04-01' | date - today()).days, ('2026-03-27' | date - now()).days]", [3, -2]),
        ("'ü:1' | base64 | from_base64", "ü:1"),
        ("now()", "2026-03-29T00:30:00+01:00"),
        ("[today(), {'d': today() | shift(months=-1)}]", ["2026-03-29", {"d": "2026-02-28"}]),
        ("now() | shift(days=1)", "2026-03-30T00:30:00+02:00"),
        ("now() | shift(hours=24)", "2026-03-30T01:30:00+02:00"),
        ("now() | timezone('UTC') | date('%d %H:%M')", "28 23:30"),
        ("now().year", 2026),
        ("'1965-03-02' | date('%Y年%-m月%-d日 [%e] %k%P 100%%')", "1965年3月2日 [ 2]  0am 100%"),
        ("'Sat, 28 Mar 2026 18:00:00 EST' | date | timezone('UTC')", "2026-03-28T23:00:00+00:00"),
        ("'Sat, 28 Mar 2026 18:00:00 GMT+2' | date", "2026-03-28T18:00:00+02:00"),
        ("'2026-03-28T23:45:00Z' > now()", True),
        ("'2026-03-28T23:45:00Z' == today()", True),
        ("['3.4.2026', '25/12/2026', 'March 5, 2026'] | map('date')", ["2026-04-03", "2026-12-25", "2026-03-05"]),
        ("'03/04/2026' | to_date('%m/%d/%Y')", "2026-03-04"),
        ("1774740600000 | date", "2026-03-29T00:30:00+01:00"),
        ("now() | timestamp", 1774740600),
        ("today() | days_between('2026-04-01')", 3),
    ],
)
def test_values(source, expected):
    assert evaluate(source, VALUES, CLOCK) == expected


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1.234,56 €", 1234.56),
        ("$1,234.56", 1234.56),
        ("-$5", -5),
        ("(12.50)", -12.5),
        ("1\u00a0234,5", 1234.5),
        ("CHF 1'234.-", 1234),
        ("1,234,567", 1234567),
        ("12,34,567", 1234567),
        ("0,125", 0.125),
        ("1.234", 1.234),
        (" 007 ", 7),
        ("1e3", 1000),
        ("\u22123,5 %", -3.5),
    ],
)
def test_numbers_as_people_write_them(text, number):
    assert evaluate("text | number", {"text": text}) == number


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("'5' > 10", "can't compare the text '5' and the number 10"),
        ("'5' == 5", "can't compare"),
        ("5 in ['5', '6']", "can't compare"),
        ("'5' in [5, 'a']", "can't compare"),
        ("true == 'true'", "can't compare"),
        ("[1, 'a'] < [1, 2]", "can't compare"),
        ("order.note > 1", "default"),
        ("'a' + 1", "join texts with ~"),
        ("'5' * 2", "| number"),
        ("1 / 0", "by zero"),
        ("1e308 * 10", "too large"),
        ("(-8) ** 0.5", "no real number"),
        ("'nan' | float", "can't read a number"),
        ("'abc' | int", "can't read a number"),
        ("'1,234' | number", "thousands or decimals"),
        ("'1.234 €' | number", "thousands or decimals"),
        ("'1,2,3' | number", "can't read a number"),
        ("'1.5' | number(',')", "can't read a number"),
        ("'5k' | number", "can't read a number"),
        ("['1', '2'] | sum", "item 1 is the text '1'"),
        ("[1, none] | sort", "Item 2"),
        ("[1, '2'] | max", "item 2 has the text '2'"),
        ("[1, '1'] | unique", "both as a number and as text"),
        ("rows[0].nope", "rows[0] has no field 'nope'. Its fields are: name, price, shop, tags."),
        ("[{'a': nobody}]", "There is no nobody. The names are: rows, order"),
        ("rows | map(attribute='sale') | default([])", "Item 1 of the list has no field 'sale'"),
        ("rows | selectattr('sale')", "no field 'sale'"),
        ("rows.name", "map(attribute='name')"),
        ("rows | uper", "Did you mean upper"),
        ("rows | join(1, 2, 3)", "is used as join(d='', attribute=None)"),
        ("rows >", "It ends too soon"),
        ("rows && 1", "Write and in place of &&"),
        ("'03/04/2026' | date", "day or the month"),
        ("'March' | date", "is not a date"),
        ("'1 May 2026 10:00 IST' | date", "IST is not known"),
        ("now() - 1", "shift"),
        ("['9', 'n/a', '10'] | sort", "'10' would come before '9'"),
        ("['$950', '$1,200.50'] | max", "Use `| number`"),
        ("['3,50 €'][0] > '12,00 €'", "Use `| number`"),
        ("['Mon, 04 Jan 2027 10:00 GMT', 'Fri, 08 Jan 2027 10:00 GMT'] | sort", "Use `| date`"),
        ("['31.01.2027'][0] < '01.02.2027'", "Use `| date`"),
        ("now() | date('YYYY')", "%Y"),
        ("{'$media': file['$media']}", "can't have"),
        ("{'$' ~ 'media': 1}", "can't have"),
        ("dict([['$media', {}]])", "can't have"),
        ("rows.__class__", "no field '__class__'"),
        ("''.wordwrap(1)", "no method named wordwrap"),
        ("secret('KEY')", "only in an HTTP request"),
        ("9 ** (9 ** 9)", "too large"),
        ("'x' * 10 ** 10", "longer than"),
        ("[0] * 10 ** 10", "more than"),
        ("range(10 ** 9)", "at most"),
        ("[[0] * 10 ** 6] * 10 ** 6", "more than"),
        ("([['x' * 10 ** 6] * 10] * 10) | tojson", "more than"),
        ("range(1000) | map('center', 10 ** 6)", "too large in all"),
        ("'%999999999d' | format(1)", "four digits"),
        ("('x' * 10 ** 6) | replace('x', 'y' * 1000)", "longer than"),
        ("('a' * 60 ~ '!') | regex_find('(a|aa)+$')", "stopped after"),
        ("(" * 2000 + "1" + ")" * 2000, "nested too deeply"),
        ("1" + " + 1" * 3000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_what_would_be_a_wrong_answer_is_a_fault(source, cause):
    with pytest.raises(InvalidInput) as raised:
        evaluate(source, VALUES, CLOCK)
    assert cause in str(raised.value)


def test_json_text_cannot_pass_for_a_file():
    assert not all_media(evaluate("[file | tojson | from_json, ([file] | tojson)[0]]", VALUES))


def test_loops_inside_loops_are_stopped(monkeypatch):
    monkeypatch.setattr(scope, "MAX_SECONDS", 0.05)
    with pytest.raises(InvalidInput, match="stopped after"):
        render("{% set n = range(9999) %}{% for a in n %}{% for b in n %}{% endfor %}{% endfor %}", {})


@pytest.mark.parametrize(
    "text",
    [
        "{% for r in rows if r.price < 5 %}{{ loop.index }}/{{ loop.length }} {{ r.name | title }}\n{% endfor %}",
        "{% for r in [] %}x{% else %}none{% endfor %} {# a comment #}{% raw %}{{ x }}{% endraw %}\n",
        "{% for shop, group in rows | groupby('shop') %}{{ shop }}={{ group | length }};{% endfor %}",
        "{% for g in rows | groupby('shop') -%}\n {{ g.grouper }}: {{ g.list | join(', ', 'name') }} {%- endfor %}",
        "{% set ns = namespace(n=0) %}{% for r in rows %}{% set ns.n = ns.n + r.tags | length %}{% endfor %}{{ ns.n }}",
        "{% set n = 1 %}{% for r in rows %}{% set n = n + 1 %}{% endfor %}{{ n }}",
        "{% for k, v in rows[0].items() %}{% if k == 'name' %}a{% elif v is number %}b{% endif %}{% endfor %}",
        "{% set line %}<{{ braces }}>{% endset %}{{ line | replace('rows', 'x') | center(20) }}|{{ 7 // 2 % 2 }}",
    ],
)
def test_blocks_give_what_jinja_gives(text):
    assert render(text, VALUES) == jinja2.Environment(keep_trailing_newline=True).from_string(text).render(VALUES)


def test_names_are_those_that_come_from_outside():
    text = "{% set a = b %}{% for c in d %}{{ a ~ c.e ~ loop.index ~ f | default(g) ~ now() }}{% endfor %}{{ c }}"
    assert names_in(text) == ["b", "d", "f", "g", "c"]
    reads = parse_setting("{{ a.x | default(b) }}{% if c is defined %}{{ c }}{% endif %}").reads
    assert reads.names == {"a": False, "b": True, "c": False}


def test_a_fault_does_not_show_a_secret():
    template = BoundTemplate("Headers", parse_setting("{{ secret('KEY') | upper | number }}"), {}, CLOCK)
    with pytest.raises(InvalidInput, match="can't read a number") as raised:
        template.render(secret=lambda name: "hunter2")
    assert "hunter2" not in str(raised.value).lower()


def test_a_plain_placeholder_does_not_load_jinja():
    code = (
        "import sys; from engine.flow.expressions.preview import render; import engine.run.plan;"
        "assert render('a {{ b }}', {'b': 1}) == 'a 1' and 'jinja2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_builtin_has_help():
    assert len(builtins_help()) > 100 and all(entry.help.endswith(".") for entry in builtins_help())


_NUMBERS = st.recursive(
    st.sampled_from(["0", "1", "7", "2.5", "a", "b.c"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["+", "-", "*", "/", "//", "%", "and", "or"]), inner),
        st.builds("({})".format, inner),
        st.builds("-({})".format, inner),
        st.builds("({} if {} > {} else 3)".format, inner, inner, inner),
        st.builds("([{}, {}] | {})".format, inner, inner, st.sampled_from(["sum", "max", "min", "first", "length"])),
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(_NUMBERS)
def test_arithmetic_agrees_with_jinja(source):
    values = {"a": -3, "b": {"c": 0.5}}
    try:
        expected = jinja2.Environment().compile_expression(source)(**values)
    except ZeroDivisionError:
        with pytest.raises(InvalidInput, match="by zero"):
            evaluate(source, values)
    else:
        assert evaluate(source, values) == expected


_ANY_VALUE = ["rows", "order", "answer", "file", "none", "true", "-1", "2.5", "'a'", "''", "[]", "[1, 'a']", "now()"]


def test_no_builtin_crashes_or_gives_what_is_no_json():
    forms = {"filter": "({}) | {}({})", "test": "({}) is {}({})", "method": "({}).{}({})", "function": "{1}({0}, {2})"}
    entries = {(entry.kind, entry.help): entry for entry in builtins_help() if entry.name.isidentifier()}
    for number, entry in enumerate(entries.values()):
        for place, value in enumerate(_ANY_VALUE):
            for argument in ("", _ANY_VALUE[(number + place) % len(_ANY_VALUE)]):
                with suppress(InvalidInput):
                    result = evaluate(forms[entry.kind].format(value, entry.name, argument), VALUES, CLOCK)
                    assert json.loads(json.dumps(result, allow_nan=False)) == result


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"{}%#|.()[]'\\ -1a\n", "{{", "}}", "{%", "%}", "if ", "for a in ", "endif"])).map(
        "".join
    )
)
def test_any_text_is_filled_or_refused(text):
    with suppress(InvalidInput):
        json.dumps(render(text, {"a": [1]}))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text())
def test_a_value_stays_one_value_in_json_text(value):
    template = parse_setting('{"quoted": "<{{ v }}>", "bare": {{ v }}, "encoded": {{ v | tojson }}}', "json")
    filled = BoundTemplate("Body", template, {"v": value}, CLOCK).render()
    assert json.loads(filled) == {"quoted": f"<{value}>", "bare": value, "encoded": value}
