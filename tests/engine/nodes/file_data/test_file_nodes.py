"""Read file, Write file and List files in runs: grants, modes, loops, resumes and dry runs."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engine.api import flow_files, grants, runs
from engine.errors import InvalidInput, NotFound
from engine.nodes.file_data import writing as file_writing
from engine.records.options import RunOptions
from tests.support.agent import agent_of, grant_all
from tests.support.file_flows import folder_of, looping, writing
from tests.support.flows import add_blocking_type, build, run


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "data"
    (folder / "in" / "deep").mkdir(parents=True)
    for name in ("private.txt", "in/a.txt", "in/B.TXT", "in/c.csv", "in/.hidden.txt", "in/deep/d.txt"):
        (folder / name).write_text(name)
    return folder


def reading(path, value="", **params):
    nodes = {"name": ("input.text", {"value": str(value)}), "read": ("file.read", {"path": str(path), **params})}
    return build(nodes, *(["name.text read.name"] if "{{" in str(path) else []))


def granted_run(workspace, flow, **options):
    grant_all(workspace, flow)
    return run(workspace, flow, **options)


def questions(workspace, flow, node):
    return [consent.question for consent in workspace.catalog.consents(workspace.catalog.graph(flow).vertices[node])]


def resumed(api, run_id, **choices):
    runs.resume(api, run_id, **choices)
    return runs.wait(api, run_id, 30)


def test_relative_paths_lead_to_the_flows_own_folder_with_no_grant(workspace, api):
    flow = workspace.library.add(writing([{"a": 1}], "out/rows.csv"))
    path = Path(run(workspace, flow)["nodes"]["write"]["outputs"]["path"])
    assert path == Path(flow_files.own_folder(api, flow.id)) / "out" / "rows.csv"
    assert path.read_text() == "a\n1\n"
    assert grants.needed(api, flow.id) == []
    assert "There is no file" in run(workspace, reading("out/rows.csv"))["error"]


def test_a_changed_file_is_read_anew(workspace):
    for text in ("one", "two"):
        (folder_of(workspace) / "a.txt").write_text(text)
        assert run(workspace, reading("a.txt"))["nodes"]["read"]["outputs"] == {"value": text}
    assert run(workspace, reading("no.csv", allow_missing=True))["nodes"]["read"]["outputs"] == {"value": []}


@pytest.mark.parametrize(
    ("path", "value", "params"),
    [
        ("{0}/in/a.txt", "", {}),
        ("{0}/in/{{{{ name }}}}.txt", "a", {}),
        ("{{{{ name }}}}", "{0}/in/a.txt", {}),
        ("{{{{ name }}}}/a.txt", "{0}/in", {}),
        ("{{{{ name }}}}", "a.txt", {"folder": "{0}/in"}),
    ],
)
def test_another_folder_needs_a_grant_that_names_it(workspace, outside, path, value, params):
    flow = reading(path.format(outside), value.format(outside), **{k: v.format(outside) for k, v in params.items()})
    assert questions(workspace, flow, "read") == [
        f"Let this node read files in {outside / 'in'}, and in the folders below?"
    ]
    assert "blocked until you allow it" in run(workspace, flow)["error"]
    assert granted_run(workspace, flow)["nodes"]["read"]["outputs"] == {"value": "in/a.txt"}


@pytest.mark.parametrize("path", ["{0}/in/{{{{ name }}}}", "{{{{ name }}}}"])
@pytest.mark.parametrize("value", ["../private.txt", "{0}/private.txt", "link.txt", "up/private.txt"])
def test_no_value_leaves_the_folder(workspace, outside, path, value):
    for folder in (outside / "in", folder_of(workspace)):
        (folder / "link.txt").symlink_to(outside / "private.txt")
        (folder / "up").symlink_to(outside)
    flow = reading(path.format(outside), outside / "in" / "a.txt")
    record = granted_run(workspace, flow, inputs={"name": value.format(outside)})
    assert record["nodes"]["read"]["status"] == "error"


@pytest.mark.parametrize("name", [".env", "auth.json", "config.yaml", "plugin-data/clew/grant.key"])
def test_credentials_stay_closed_even_in_a_granted_folder(workspace, home, name):
    flow = reading(f"{home}/{{{{ name }}}}", name)
    grant_all(workspace, flow)
    (home / name).touch()
    assert "never reads" in run(workspace, flow)["error"]
    assert "never writes" in granted_run(workspace, writing([1], str(home / name)))["error"]


@pytest.mark.parametrize("name", ["cron/jobs.json", "plugin-data/clew/flows/f_other.json"])
def test_no_flow_writes_what_steers_hermes_or_clew(workspace, home, name):
    assert "no flow may write it" in granted_run(workspace, writing([1], str(home / name)))["error"]
    assert not (home / name).exists()


@pytest.mark.parametrize("path", ["{{ item.path }}", "{{ item }}"])
def test_listed_files_feed_read_file(workspace, outside, path):
    (outside / "in" / "link.txt").symlink_to(outside / "private.txt")
    nodes = {
        "list": ("file.list", {"folder": str(outside / "in"), "pattern": "*.txt"}),
        "each": "logic.foreach",
        "read": ("file.read", {"path": path}),
        "write": ("file.write", {"path": "{{ item.stem }}.md"}),
        "all": "logic.collect",
    }
    wires = ("list.files each.list", "each.item read.item", "each.item write.item", "read.value write.value")
    flow = build(nodes, *wires, "read.value all.value")
    assert questions(workspace, flow, "write") == []
    assert granted_run(workspace, flow)["nodes"]["all"]["outputs"]["list"] == ["in/a.txt", "in/B.TXT"]
    assert sorted(path.name for path in folder_of(workspace).iterdir()) == ["B.md", "a.md"]


@pytest.mark.parametrize(
    ("params", "found"),
    [
        ({}, ["a.txt", "B.TXT", "c.csv"]),
        ({"pattern": "*.csv, a*"}, ["a.txt", "c.csv"]),
        ({"pattern": "**/[bd].{txt,md}"}, ["B.TXT", "deep/d.txt"]),
        ({"pattern": "{a,b}.{txt,md}, *.csv"}, ["a.txt", "B.TXT", "c.csv"]),
        ({"pattern": "*.{csv,xlsx}; a*"}, ["a.txt", "c.csv"]),
        ({"pattern": "deep/*"}, ["deep/d.txt"]),
        ({"pattern": "d*", "subfolders": True}, ["deep/d.txt"]),
        ({"pattern": ".*"}, [".hidden.txt"]),
    ],
)
def test_patterns(workspace, outside, params, found):
    record = granted_run(workspace, build({"list": ("file.list", {"folder": str(outside / "in"), **params})}))
    assert [entry["relative"] for entry in record["nodes"]["list"]["outputs"]["files"]] == found


def test_a_replaced_file_can_be_got_back(workspace, api):
    path = folder_of(workspace) / "a.json"
    path.write_bytes(b"old")
    path.chmod(0o640)
    mode = path.stat().st_mode
    record = run(workspace, looping([1, 2], ("file.write", {"path": "a.json"})))
    assert (path.read_text(), path.stat().st_mode) == ("2\n", mode)
    with pytest.raises(NotFound, match="It replaced"):
        flow_files.restore(api, record["id"], "b.json")
    assert flow_files.restore(api, record["id"]) == [str(path)]
    assert path.read_bytes() == b"old"
    assert [kept.read_text() for kept in workspace.data_dir.glob("trash/*/a.json")] == ["2\n"]


def test_new_never_replaces(workspace):
    assert run(workspace, writing([1], "a.json", mode="new"))["status"] == "done"
    assert "exists already" in run(workspace, writing([2], "a.json", mode="new"))["error"]
    assert json.loads((folder_of(workspace) / "a.json").read_text()) == [1]


@pytest.mark.parametrize(
    ("name", "old", "added", "encoding"),
    [
        ("a.csv", "\ufeffTitle\r\nb;a\r\n1,5;ä", "\r\n2,5;é\r\n", "utf-16-le"),
        ("a.csv", "b;a\r\n1.5;ä\r\n", "2.5;é\r\n", "cp1252"),
        ("a.csv", "\ufeffa,c,B\n", "é,,2.5\n", "utf-8"),
        ("a.csv", "", "a,b\né,2.5\n", "utf-8"),
        ("a.jsonl", '{"x": 1}', '\n{"a":"é","b":2.5}\n', "utf-8"),
        ("a.yaml", "# Log\n- x\n", "- a: é\n  b: 2.5\n", "utf-8"),
    ],
)
def test_an_append_keeps_the_files_bytes_and_its_style(workspace, name, old, added, encoding):
    (path := folder_of(workspace) / name).write_bytes(old.encode(encoding))
    assert run(workspace, writing({"a": "é", "b": 2.5}, name, mode="append"))["status"] == "done"
    assert path.read_bytes() == (old + added).encode(encoding)


@pytest.mark.parametrize(("row", "cause"), [({"c": 1}, "has no column 'c'"), ({"a": "→"}, "which has no '→'")])
def test_a_row_that_does_not_fit_changes_nothing(workspace, row, cause):
    (path := folder_of(workspace) / "a.csv").write_bytes(b"a,b\n\xe4,1\n")
    assert cause in run(workspace, writing([{"a": 1}, row], "a.csv", mode="append"))["error"]
    assert path.read_bytes() == b"a,b\n\xe4,1\n"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.yaml", "a.xlsx"])
def test_two_runs_append_every_item_in_its_order(workspace, name):
    rows = {who: [{"who": who, "n": n} for n in range(12)] for who in "ab"}
    flows = [looping(rows[who], ("file.write", {"path": name, "mode": "append"})) for who in rows]
    with ThreadPoolExecutor() as threads:
        assert {record["status"] for record in threads.map(lambda flow: run(workspace, flow), flows)} == {"done"}
    found = run(workspace, reading(name))["nodes"]["read"]["outputs"]["value"]
    assert {who: [row for row in found if row["who"] == who] for who in rows} == rows


def test_a_resume_repeats_no_append_though_the_file_is_read_again(workspace, api):
    (source := folder_of(workspace) / "in.csv").write_text("n\n1\n0\n2\n")

    def refuse_zero(call):
        if not call.inputs["value"]["n"]:
            raise InvalidInput("Zero.")
        return call.inputs

    add_blocking_type(workspace, "test.check", refuse_zero, effects="none")
    nodes = {"read": ("file.read", {"path": "in.csv"}), "each": "logic.foreach", "check": "test.check"}
    nodes["write"] = ("file.write", {"path": "out.csv", "mode": "append"})
    record = run(workspace, build(nodes, "read.value each.list", "each.item check.value", "check.value write.value"))
    assert record["status"] == "error"
    source.write_text("n\n1\n33\n2\n")
    assert resumed(api, record["id"], redo=["read"]).status == "done"
    assert sorted((source.parent / "out.csv").read_text().split()) == ["1", "2", "33", "n"]


@pytest.mark.parametrize("name", ["a.txt", "a.json"])
@pytest.mark.parametrize("step", ["_announce", "_append"])
def test_a_stop_amid_appends_loses_and_repeats_nothing(workspace, api, monkeypatch, name, step):
    flow = looping([1, 2, 3, 4], ("file.write", {"path": name, "mode": "append"}))
    attempt, real = workspace.prepare_run(flow, RunOptions()), getattr(file_writing, step)

    def then_stop(call, *arguments):
        real(call, *arguments)
        if call.inputs["value"] == 2:
            attempt.stop()
            call.cancellation.sleep(30)

    with monkeypatch.context() as patch:
        patch.setattr(file_writing, step, then_stop)
        assert attempt.execute().status == "cancelled"
    assert resumed(api, attempt.header.id).status == "done"
    assert [character for character in (folder_of(workspace) / name).read_text() if character.isdigit()] == list("1234")


def test_a_media_value_is_written_as_its_bytes(workspace):
    (upload := workspace.data_dir / "uploads" / "x.bin").parent.mkdir(parents=True)
    upload.write_bytes(content := bytes(range(256)))
    nodes = {"file": ("input.file", {"path": "x.bin", "kind": "file"}), "write": ("file.write", {"path": "copy.png"})}
    run(workspace, build(nodes, "file.file write.value"))
    assert (folder_of(workspace) / "copy.png").read_bytes() == content


def test_a_dry_run_writes_nothing_and_says_what_it_would(workspace, outside):
    record = run(workspace, writing([{"a": 1}], str(outside / "new" / "a.csv")), dry_run=True)
    told = f"Would create {outside / 'new/a.csv'} (1 item, 4 bytes)."
    assert json.dumps(told) in json.dumps(record["nodes"]["write"])
    assert not (outside / "new").exists()


def test_a_dry_run_does_not_read_what_it_would_have_written(workspace):
    nodes = {"text": ("input.text", {"value": "x"}), "write": ("file.write", {"path": "a.txt"})}
    nodes |= {"read": ("file.read", {"path": "{{ path }}"}), "show": "output.preview"}
    flow = build(nodes, "text.text write.value", "write.path read.path", "read.value show.value")
    record = run(workspace, flow, dry_run=True)
    assert (record["status"], record["nodes"]["show"]["status"]) == ("done", "skipped")
    assert run(workspace, flow)["nodes"]["show"]["outputs"] == {"value": "x"}


def test_only_new_files_are_read_behind_memory_and_python(workspace, outside):
    nodes = {
        "list": ("file.list", {"folder": str(outside / "in"), "pattern": "a*"}),
        "new": ("state.new_items", {"key": "item.path"}),
        "paths": ("code.python", {"code": "def main(files): return [file['path'] for file in files]"}),
        "each": "logic.foreach",
        "read": ("file.read", {"path": "{{ item }}"}),
        "all": "logic.collect",
    }
    wires = ("list.files new.list", "new.list paths.files", "paths.value each.list", "each.item read.item")
    flow = build(nodes, *wires, "read.value all.value")
    assert granted_run(workspace, flow)["nodes"]["all"]["outputs"]["list"] == ["in/a.txt"]
    (outside / "in" / "another.txt").write_text("later")
    assert run(workspace, flow)["nodes"]["all"]["outputs"]["list"] == ["later"]


def test_the_folder_triggers_file_can_be_read(workspace, outside):
    for port in ("path", "file"):
        nodes = {"new": ("trigger.folder", {"folder": str(outside / "in"), "pattern": "a.txt"})}
        flow = build(nodes | {"read": ("file.read", {"path": "{{ item }}"})}, f"new.{port} read.item")
        assert granted_run(workspace, flow)["nodes"]["read"]["outputs"] == {"value": "in/a.txt"}


def test_an_agent_and_a_terminal_find_the_same_folder(workspace, clew):
    flow = workspace.library.add(writing([1], "a.json"))
    found = agent_of(workspace)("flow_folder", flow=flow.id)["folder"]
    assert clew("flow", "folder", flow.id).out.strip() == found
    assert Path(found).is_dir()
