"""A tool node gives all of its data, free of what Hermes adds for a model, or it fails."""

import io
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from engine.nodes.tools.whole_results import PartialResult, whole_result
from tests.support.flows import build, run
from tests.support.hermes import HERMES_IS_0_19, MCP_SERVER_PYTHON
from tests.support.tool_flows import attended, call, chain, step

LONG_NAME = "a_tool_with_a_name_that_is_far_too_long_for_a_provider_to_take_whole"
SERVER = f"""
import io
from mcp.server.fastmcp import FastMCP, Image
from PIL import Image as Picture
from pydantic import BaseModel
server = FastMCP("own")

class Total(BaseModel):
    total: int

@server.tool()
def total() -> Total:
    return Total(total=7)

@server.tool()
def picture():
    Picture.new("RGB", (3000, 20), "red").save(stream := io.BytesIO(), "PNG")
    return ["A red line.", Image(data=stream.getvalue(), format="png")]

@server.tool(structured_output=False)
def flood() -> str:
    return "x" * 2_100_000

@server.tool()
def {LONG_NAME}() -> str:
    return "Reached."

server.run()
"""
ROWS = "".join(f"{n},12|row {n}\n" for n in range(1, 5001))
FILES = {
    "rows": ROWS,
    "no last line end": ROWS.rstrip(),
    "blank lines at the end": "a\n\n\n",
    "crlf": "a\r\nb\r\n",
    "one long line": json.dumps(list(range(60_000))),
    "looks numbered": "1|a\n2|b\n",
    "looks secret": "key = 'sk-proj-" + "a1B2" * 8 + "'\nPASSWORD=hunter2hunter2\n",
    "quotes a notice": "a\n\n... [OUTPUT TRUNCATED - 60,000 chars omitted out of 110,000 total] ...\n\nb\n",
    "empty": "",
    "accents": "Zoë, 東京\n",
}


def config(folder, providers):
    (folder / "server.py").write_text(SERVER)
    model = {"provider": "custom", "default": "mock-1", "api_key": "none", "base_url": f"{providers.url}/v1"}
    return {
        "mcp_servers": {"own": {"command": str(MCP_SERVER_PYTHON), "args": [str(folder / "server.py")]}},
        "model": model | {"context_length": 128000, "supports_vision": True},
    }


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_read_and_written_is_the_same_file_on_every_run(workspace, tmp_path, name):
    source, copy = tmp_path / "source.txt", tmp_path / "copy.txt"
    source.write_bytes(FILES[name].encode())
    assert call(workspace, "read_file", path=str(source))["outputs"]["text"] == FILES[name]
    if name in ("rows", "looks secret"):
        nodes = {"r": ("tool:read_file", {"path": str(source)}), "w": ("tool:write_file", {"path": str(copy)})}
        for _ in range(2):
            assert run(workspace, build(nodes, "r.text w.content"))["status"] == "done"
            assert copy.read_bytes() == source.read_bytes()
            copy.write_text("Changed meanwhile.")


def test_a_page_of_a_file_is_given_only_when_asked_for(workspace, tmp_path):
    (path := tmp_path / "rows.csv").write_text("\ufeff" + ROWS)
    assert call(workspace, "read_file", path=str(path))["outputs"]["text"] == ROWS
    page = call(workspace, "read_file", path=str(path), offset=2, limit=2)
    assert page["outputs"]["text"] == "2,12|row 2\n3,12|row 3" and "5,000 lines" in page["note"]


def test_a_file_that_is_not_text_fails(workspace, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
    (tmp_path / "latin.txt").write_bytes(("Zoe " * 500 + "Zoë\n").encode("latin-1"))
    assert call(workspace, "read_file", path=str(tmp_path / "a.png"))["status"] == "error"
    assert "UTF-8" in call(workspace, "read_file", path=str(tmp_path / "latin.txt"))["error"]


def test_a_command_gives_all_that_it_printed(workspace):
    assert call(workspace, "terminal", command="seq 1 200000")["outputs"]["text"].split() == [
        str(n) for n in range(1, 200_001)
    ]
    assert call(workspace, "terminal", command=r"printf ' M a\nM  b\n'")["outputs"]["text"] == " M a\nM  b"
    assert (
        "16,777,216"
        in call(workspace, "terminal", command="head -c 30000000 /dev/zero | tr '\\0' ' ' | fold | cat -E")["error"]
    )


def test_a_table_keeps_its_outer_cells_and_bytes_that_are_no_text_fail(workspace):
    assert call(workspace, "terminal", command=r"printf '\ta\tb\t\n'")["outputs"]["text"] == "\ta\tb\t"
    flow = build({"t": ("tool:terminal", {"command": r"printf 'caf\xe9'"}), "p": "output.preview"}, "t.text p.value")
    assert "not UTF-8" in run(workspace, flow)["error"]


def test_a_notebook_is_its_own_text_and_a_sheet_has_all_its_rows(workspace, tmp_path):
    notebook = json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": ["print(1)"], "outputs": []}]})
    (tmp_path / "a.ipynb").write_text(notebook)
    assert call(workspace, "read_file", path=str(tmp_path / "a.ipynb"))["outputs"]["text"] == notebook
    space = "http://schemas.openxmlformats.org"
    rows = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}</v></c></row>' for n in range(1, 6001))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{space}/spreadsheetml/2006/main" xmlns:r="{space}/officeDocument/2006/relationships">'
            '<sheets><sheet name="S" r:id="r1"/></sheets></workbook>',
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            f'<Relationships xmlns="{space}/package/2006/relationships"><Relationship Id="r1" Target="s.xml"/>'
            "</Relationships>",
        )
        book.writestr(
            "xl/s.xml", f'<worksheet xmlns="{space}/spreadsheetml/2006/main"><sheetData>{rows}</sheetData></worksheet>'
        )
    assert call(workspace, "read_file", path=str(tmp_path / "a.xlsx"))["outputs"]["text"].split()[-1] == "6000"


@pytest.mark.parametrize(("code", "error"), [("'database is down'", "database is down"), ("3", "3"), ("0", None)])
def test_code_that_exits_badly_fails(workspace, code, error):
    record, _ = attended(workspace, chain(step(f"import sys; print('half'); sys.exit({code})", tool="execute_code")))
    assert error in record["error"] if error else record["status"] == "done"


def test_a_search_finds_files_whatever_their_names(workspace, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    names = {str(folder / name) for name in ("run-10:05:00.log", "my notes.txt", "a-1-b.txt")}
    for name in names:
        Path(name).write_text("fine\nERROR at 10:30:00\n")

    def search(**params):
        return call(workspace, "search_files", path=str(folder), pattern="ERROR", **params)["outputs"]["result"]

    assert set(search(output_mode="files_only")["files"]) == names
    assert {tuple(match.values()) for match in search()["matches"]} == {(n, 2, "ERROR at 10:30:00") for n in names}


def test_a_long_timeout_still_waits_for_the_command(workspace):
    assert "status 3" in call(workspace, "terminal", command="sleep 0.2; exit 3", timeout=900)["error"]


def test_code_gives_all_that_it_printed(workspace):
    code = "import sys\nprint('a warning', file=sys.stderr)\nfor n in range(50_000): print(n)"
    outputs = attended(workspace, chain(step(code, tool="execute_code")))[0]["nodes"]["s0"]["outputs"]
    assert outputs["text"].split() == [str(n) for n in range(50_000)]
    node = attended(workspace, chain(step("print('x ' * 600_000)", tool="execute_code")))[0]["nodes"]["s0"]
    assert len(node["outputs"]["text"]) > 1_199_990 if HERMES_IS_0_19 else "Write to a file" in node["error"]


def test_a_search_gives_every_match_whole_and_an_empty_list_for_none(workspace, tmp_path):
    (folder := tmp_path / "folder").mkdir()

    def search(**params):
        return call(workspace, "search_files", path=str(folder), **params)["outputs"]["result"]

    assert search(pattern="*.txt", target="files")["files"] == [] == search(pattern="x")["matches"]
    for n in range(300):
        (folder / f"{n}.txt").write_text("needle " + "y" * (900 if n == 7 else 1) + "\n")
    assert len(search(pattern="*.txt", target="files")["files"]) == 300
    assert sorted(len(match["content"]) for match in search(pattern="needle")["matches"]) == [8] * 299 + [907]


def test_a_page_is_whole_and_one_that_is_missing_fails(workspace, providers):
    text = "\n".join(f"| {n} | {'cell ' * 50}|" for n in range(3000))
    good, bad = f"{providers.url}/long", f"{providers.url}/gone"
    providers.routes["/extract"] = lambda body: {
        "results": [{"url": good, "title": "Long", "raw_content": text}],
        "failed_results": [{"url": bad, "error": "404"}] if bad in body["urls"] else [],
    }

    def extract(**params):
        return run(workspace, build({"x": ("preset.web_extract", {"url": good, **params})}))["nodes"]["x"]

    assert extract()["outputs"]["text"] == text
    assert extract(char_limit=100)["outputs"]["text"] == text[:100]
    assert "/gone could not be read" in call(workspace, "web_extract", urls=[good, bad])["error"]


def test_mcp_results_keep_their_shape(workspace):
    assert call(workspace, "mcp__own__total")["outputs"]["result"]["structuredContent"] == {"total": 7}
    assert call(workspace, f"mcp__own__{LONG_NAME}")["outputs"]["text"] == "Reached."
    outputs = call(workspace, "mcp__own__picture")["outputs"]
    assert outputs["text"].startswith("A red line.") and len(outputs["text"]) < 500
    assert Image.open(outputs["media"]["$media"]["path"]).size == (3000, 20)
    flood = call(workspace, "mcp__own__flood")
    assert len(flood["outputs"]["text"]) == 2_100_000 if HERMES_IS_0_19 else "limit is 2,000,000" in flood["error"]


def test_the_vision_tool_answers_in_words(workspace, providers, tmp_path):
    Image.new("RGB", (64, 64), "red").save(stream := io.BytesIO(), "PNG")
    (tmp_path / "a.png").write_bytes(stream.getvalue())
    providers.answer = lambda body: "A red square."
    seen = call(workspace, "vision_analyze", image_url=str(tmp_path / "a.png"), question="What?")
    assert seen["outputs"]["text"] == "A red square."


def test_nodes_saved_on_either_hermes_still_work(workspace, tmp_path):
    (path := tmp_path / "a.txt").write_text("one\n")
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-one\n+two\n*** End Patch"
    assert call(workspace, "patch", mode="patch", patch=patch)["status"] == "done" and path.read_text() == "two\n"
    for name in ("process", "process_manage"):
        assert call(workspace, name, action="list")["outputs"]["result"]["processes"] == []
    assert call(workspace, "terminal", command="echo hi", pty=True)["outputs"]["text"] == "hi"
    assert "no longer takes dry_run" in call(workspace, "terminal", command=f"rm {path}", dry_run=True)["error"]
    assert path.exists()


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        (
            "terminal",
            {
                "output": "a" * 40
                + "\n\n... [OUTPUT TRUNCATED - 900 chars omitted out of 1,000 total] ...\n\n"
                + "b" * 60
            },
        ),
        ("read_file", {"content": "1|a", "truncated": True, "total_lines": 9}),
        ("search_files", {"files": ["a"], "truncated": True}),
        ("web_extract", {"results": [{"url": "u", "content": "a\n──── [TRUNCATED] ────\nShowing 9 chars (head)"}]}),
        ("browser_snapshot", {"snapshot": "a\n[... 30 more lines truncated, use browser_snapshot for full content]"}),
        ("some_plugin_tool", {"rows": [1], "truncated": True}),
    ],
)
def test_a_limit_that_could_not_be_lifted_fails_the_node(tool, result):
    with pytest.raises(PartialResult):
        whole_result(SimpleNamespace(info={}), tool, {}, {"result": json.dumps(result), "folder": ""})
