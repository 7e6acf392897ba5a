"""Each format, from bytes to values and back."""

import datetime
import io
import re
import zipfile

import pypdf
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from engine.errors import InvalidInput
from engine.nodes.file_data import contents, spreadsheets
from engine.nodes.file_data.options import options_for
from engine.nodes.file_data.reading import value_of

BLANK = {"format": "auto", "delimiter": "", "encoding": "", "decimal": "auto", "sheet": ""}
ROWS = [
    {"id": "007", "name": "Zoë", "price": 1234.5, "count": 2},
    {"id": "12", "name": "Al", "price": -3, "count": None},
]
CLEAN = "id,name,price,count\n007,Zoë,1234.5,2\n12,Al,-3,\n"
GERMAN = "id;name;price;count\r\n007;Zoë;1.234,50;2\r\n12;Al;-3;\r\n"


def options(name, **params):
    return options_for(name, BLANK | params, lambda: None)


def read(data, name="a.csv", **params):
    return value_of(data.encode() if isinstance(data, str) else data, options(name, **params))


def written(value, name, **params):
    return contents.whole_content(value, options(name, **params))


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in rows.items():
                sheet.write_row(place, row)
    return stream.getvalue()


SCAN = object()


def pdf(*texts, password=None):
    writer, stream = pypdf.PdfWriter(), io.BytesIO()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in texts:
        page, content = writer.add_blank_page(200, 200), DecodedStreamObject()
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        words = f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode() if text else b""
        content.set_data(b"q BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q" if text is SCAN else words)
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1234.5", '"1,234.50"'),
        "\n\n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
        "Sales\n" + CLEAN,
        "Sales,,,\n,,,\n" + CLEAN,
        "Sales, March\nExported:,2026-03-01\n\n" + CLEAN,
        "Who,,What,\n" + CLEAN,
        GERMAN,
        GERMAN.encode("cp1252"),
        GERMAN.replace("1.234", "1\u202f234"),
        "sep=;\r\n" + GERMAN,
        "Umsatz, März\r\n" + GERMAN,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert read(data, "A.CSV") == ROWS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", []),
        ("a,b\n", []),
        ('a,b\r\n"x\r\ny","5"" disk"\r\n', [{"a": "x\ny", "b": '5" disk'}]),
        ("a,a,,a_2\n1,2,3,4\n", [{"a": 1, "a_3": 2, "column_3": 3, "a_2": 4}]),
        (",value\nx,y\n", [{"column_1": "x", "value": "y"}]),
        ("name\nAl\nDoe, Jo\nBo\n", [{"name": "Al"}, {"name": "Doe, Jo"}, {"name": "Bo"}]),
        ("price\n1,5\n2,25\n", [{"price": 1.5}, {"price": 2.25}]),
        ("name;price, EUR\nA;1,5\n", [{"name": "A", "price, EUR": 1.5}]),
        ("a;b\n1.234;2,5\n", [{"a": 1234, "b": 2.5}]),
        ("a;b\n1.234;2.5\n", [{"a": 1.234, "b": 2.5}]),
        ("a,b\n1.234,x\n", [{"a": 1.234, "b": "x"}]),
        ("Region,2025,2026\nNorth,1,2\n", [{"Region": "North", "2025": 1, "2026": 2}]),
        ("$media,b\nx,y\n", [{"_$media": "x", "b": "y"}]),
    ],
)
def test_odd_tables(text, rows):
    assert read(text) == rows


@pytest.mark.parametrize(
    "cell", ["007", "12345678901234567", "+4930123", "1e5", "1_000", "NaN", "1.2.3", "192.168.100.200", "1-2", "١٢"]
)
def test_one_cell_that_is_no_plain_number_keeps_its_column_text(cell):
    assert read(f"a,b\n{cell},1\n") == [{"a": cell, "b": 1}]
    if cell.count(".") < 3:
        assert read(f"a,b\n5,1\n{cell},2\n") == [{"a": "5", "b": 1}, {"a": cell, "b": 2}]


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        ("a,b\n1,2\n\n3,4,5\n", "a.csv", "line 4: the row has 3 cells, but the header has 2"),
        ("a,b\n1,2,3\n4,5,6\n", "a.csv", "line 2: the row has 3 cells"),
        ('a,b\n1,2\n"x,3\n4,5\n', "a.csv", "line 3: a cell begins with a quote"),
        ("a,b,c\n1,2,3\nMade by X\n", "a.csv", "line 3: 'Made by X' is one cell"),
        ("Al,1.5\nBo,2\n", "a.csv", "seems to have no header"),
        ("a;b\n1.234;x\n", "a.csv", "in the column a, 1.234 may be 1234 or"),
        ('a,b\n"1,234",x\n', "a.csv", "Set the Decimal mark"),
        ("a,b;c\nd,e;f\n", "a.csv", "Set the Delimiter"),
        ("name\nDoe, Jo\nRoe, Al\n", "a.csv", "may be one column"),
        ("имя\nпривет\n".encode("cp1251"), "a.csv", "name its Encoding"),
        ("é\n".encode() + b"\xff\n", "a.txt", "not UTF-8 text (line 2)"),
        (b"\x89PNG\0\0", "a.png", "is not text"),
        ('{"a": 1}\n\n{"a": \n', "a.jsonl", "line 3"),
        ('{\n"a": 1,\n}', "a.json", "line 3"),
        ("a: [\nb: c", "a.yaml", "is not valid YAML"),
        ("a: 1\na: 2\n", "a.yml", "line 2"),
        ("a: .nan", "a.yaml", "NaN at ['a']"),
        ("a: &a [*a]", "a.yaml", "or itself"),
        ("[" * 100_000, "a.yaml", "nested more than 64"),
        (
            "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)).replace("*a0", "x"),
            "a.yaml",
            "aliases",
        ),
        ("a,b", "a.xlsx", "is no xlsx workbook"),
        ("a,b", "a.xls", "Save it as .xlsx"),
        ("text", "a.pdf", "is no PDF"),
        (pdf(""), "a.pdf", "If it is scanned"),
        (pdf("one", SCAN), "a.pdf", "page 2: it is a picture"),
        ("name,city,total\nAl,Rome,5\nBo,7\n", "a.csv", "line 3: the row has 2 of the header's 3 cells"),
        (pdf("x", password="secret"), "a.pdf", "is encrypted"),
        (workbook(S={"A1": ["a"], "XFD1048576": [1]}), "a.xlsx", "more than 20,000,000 cells"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_can_not_be_read_for_sure_names_its_cause(data, name, cause):
    with pytest.raises(InvalidInput, match=re.escape(cause)):
        read(data, name)


def test_gaps_pass_if_they_hide_nothing_or_are_allowed():
    assert read(pdf("one", "", "two"), "a.pdf") == read(pdf("one", SCAN, "two"), "a.pdf", skip_scanned_pages=True)
    assert read("a,b,c,\n1,2,3\n") == [{"a": 1, "b": 2, "c": 3}]
    assert read("a,b,c\n1,2,3\n4,5\n", allow_short_rows=True)[1] == {"a": 4, "b": 5, "c": None}


def test_settings_settle_what_a_file_leaves_open():
    assert read("a;b\n1.234;5\n", decimal="comma", text_columns=["b"]) == [{"a": 1234, "b": "5"}]
    assert read("a,b;c\nd,e;f\n", delimiter=";") == [{"a,b": "d,e", "c": "f"}]
    assert read("x,y\na,b\n1,2\n", header_line=2) == [{"a": 1, "b": 2}]
    assert read("a,b\n1,2\n\nTotal,2\n,\n", footer_lines=1) == [{"a": 1, "b": 2}]
    assert read("1,2\n", header_line=0) == [{"column_1": 1, "column_2": 2}]
    assert read("имя\nАня\n".encode("cp1251"), encoding="windows-1251") == [{"имя": "Аня"}]
    assert read("a\tb\n1,5\tx, y\n", "a.txt", format="tsv") == [{"a": 1.5, "b": "x, y"}]


def test_a_sheet_gives_dates_as_text_and_whole_numbers_whole():
    rows = {
        "B2": ["Orders"],
        "B4": ["id", "day", "count", "paid", "mixed"],
        "B5": ["007", datetime.date(2026, 3, 1), 2, True, 5],
        "B7": [12, datetime.datetime(2026, 3, 2, 9, 30), None, False, "6.5"],
    }
    data = workbook(Empty={}, Orders=rows, Other={"A1": ["x"], "A2": [1.5]})
    assert read(data, "a.XLSX") == [
        {"id": "007", "day": "2026-03-01", "count": 2, "paid": True, "mixed": 5},
        {"id": "12", "day": "2026-03-02T09:30:00", "count": None, "paid": False, "mixed": 6.5},
    ]
    assert type(read(data, "a.xlsx")[0]["count"]) is int
    assert read(data, "a.xlsx", sheet="other") == read(data, "a.xlsx", sheet="3") == [{"x": 1.5}]
    with pytest.raises(InvalidInput, match="It has: Empty, Orders, Other"):
        read(data, "a.xlsx", sheet="Sums")


def test_a_workbook_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", 1024)
    with pytest.raises(InvalidInput, match="unpacks to"):
        read(workbook(S={"A1": ["a"]}), "a.xlsx")


def test_rows_appended_to_a_workbook_leave_the_rest_of_it_alone():
    data = workbook(Log={"B1": ["Log"], "B2": ["a", "b"], "B3": ["x", 1]}, Sums={"A1": ["=1+1"]})
    longer = contents.content_with(data, [{"b": 2.5, "a": "=1+1 <&\x07"}], options("a.xlsx"))
    assert read(longer, "a.xlsx") == [{"a": "x", "b": 1}, {"a": "=1+1 <&\x07", "b": 2.5}]
    old, new = (zipfile.ZipFile(io.BytesIO(one)) for one in (data, longer))
    assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet1.xml"]


def test_documents():
    assert read("day: 2026-03-01\nzip: 007\nland: no\n1: [&a {x: 1}, *a]\n", "a.yaml") == {
        "day": "2026-03-01",
        "zip": "007",
        "land": "no",
        "1": [{"x": 1}, {"x": 1}],
    }
    assert read('\ufeff{"a": "\u2028"}\r\n\r\n[2]', "a.ndjson") == [{"a": "\u2028"}, [2]]
    assert read('{"\\u0024media": {"path": "/x"}}', "a.json") == {"_$media": {"path": "/x"}}
    assert read("\ufeffa\r\nb\r\n", "notes.md") == "a\nb\n"
    assert read(pdf("One", "Two"), "a.PDF") == read(pdf("One", "Two", password=""), "a.pdf") == "One\n\nTwo"


def test_a_formula_stays_text_and_a_negative_number_a_number():
    rows = [{"=a": "=1+1", "b": -5, "c": "@x"}, {"=a": "'=2", "b": -0.5, "c": "-"}]
    assert written(rows, "a.csv") == b"'=a,b,c\n'=1+1,-5,'@x\n''=2,-0.5,-\n"
    assert written("a,b\n=1+1,-5\n", "a.csv") == b"a,b\n'=1+1,-5\n"
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(written(rows, "a.xlsx"))).read("xl/worksheets/sheet1.xml")
    assert read(written(rows, "a.csv")) == read(written(rows, "a.xlsx"), "a.xlsx") == rows


def test_rows_with_differing_keys_lose_nothing():
    rows = [{"a": 1}, {"b": [1, {"c": 2}], "a": None}, {"c": True}]
    assert written(rows, "a.tsv") == b'a\tb\tc\n1\t\t\n\t"[1,{""c"":2}]"\t\n\t\ttrue\n'


_TEXT = st.text("ab =+-@'\",;|\t\né0", max_size=6).map(lambda text: text + "x")
_NUMBERS = st.integers(-(10**14), 10**14) | st.floats(-1e9, 1e9, allow_subnormal=False).map(lambda x: round(x, 4))


@st.composite
def tables(draw):
    names = draw(st.lists(_TEXT.map(str.strip), min_size=1, max_size=4, unique=True))
    kinds = {name: draw(st.sampled_from([_TEXT, _NUMBERS])) for name in names}
    return draw(st.lists(st.fixed_dictionaries(kinds), min_size=1, max_size=4))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.yaml", "a.xlsx"])
@settings(max_examples=60)
@given(rows=tables())
def test_what_is_written_is_read_back_the_same(name, rows):
    assert read(written(rows, name), name) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_json_file_keeps_its_bom_when_it_is_appended_to(encoding):
    longer = contents.content_with("\ufeff[1]".encode(encoding), [2], options("a.json"))
    assert "".join(longer.decode(encoding).split()) == "\ufeff[1,2]"
