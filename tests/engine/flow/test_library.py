import json
import os
import time

import pytest
from msgspec.structs import replace

from engine.errors import InvalidInput, NotFound
from engine.flow import listing
from engine.flow.document import flow_to_json, read_flow
from engine.flow.library import Draft, StaleRevision
from engine.flow.listing import FlowListing
from engine.flow.versions import VERSIONS_KEPT
from engine.home.settings import load_settings
from engine.importers.arachne import ArachneImport
from engine.records.options import RunOptions
from tests.support.flows import build

SHELL = build({"sh": ("tool:terminal", {"command": "date"})}, name="Shell")


def granted(workspace, flow, give=False):
    ((consent, held),) = workspace.consents(flow.id, workspace.catalog.graph(flow).vertices["sh"])
    if give:
        workspace.grants.give(flow.id, "sh", consent.kind, consent.scope)
    return held


def test_a_stale_save_is_refused_even_if_the_revision_was_not_raised(workspace):
    library = workspace.library
    first = library.add(SHELL)
    second = library.save(replace(first, description="theirs"), first)
    with pytest.raises(StaleRevision):
        library.save(replace(first, description="mine"), first)
    library.path(first.id).write_text(library.path(first.id).read_text().replace("theirs", "by hand"))
    with pytest.raises(StaleRevision) as caught:
        library.save(replace(second, description="mine"), second)
    assert (caught.value.stored.description, caught.value.stored.revision) == ("by hand", 2)


def test_search_find_and_one_bad_file(workspace):
    library = workspace.library
    shell, _ = library.add(SHELL), library.add(build({}, name="Shelf"))
    (library.folder / "f_bad.json").write_text("{")
    assert [entry.id for entry in library.entries("TERMINAL")] == [shell.id]
    assert sorted(bool(entry.problem) for entry in library.entries()) == [False, False, True]
    assert library.find("shell").id == shell.id
    with pytest.raises(NotFound):
        library.find("../../config")


def test_the_trash_lasts_thirty_days(workspace, monkeypatch):
    library = workspace.library
    flow = library.add(SHELL)
    library.delete(flow.id)
    assert library.restore("Shell") == flow
    library.delete(flow.id)
    library.empty_old_trash()
    assert len(library.trashed()) == 1
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    library.empty_old_trash()
    assert not library.trashed()


def test_what_keeps_a_grant_and_what_drops_it(workspace, tmp_path):
    library = workspace.library
    flow = library.add(SHELL)
    granted(workspace, flow, give=True)
    flow = library.save(replace(flow, description="An ordinary save"), flow)
    assert granted(workspace, flow)
    (tmp_path / "copy.json").write_text(json.dumps(flow_to_json(flow)))
    assert not any(
        granted(workspace, other) for other in (library.duplicate(flow), library.open(str(tmp_path / "copy.json")))
    )

    def change_and_back():
        changed = library.save(
            replace(flow, nodes=build({"sh": ("tool:terminal", {"command": "id"})}).nodes), library.get(flow.id)
        )
        library.save(flow, changed)

    for drop in (
        change_and_back,
        lambda: library.save(flow, library.get(flow.id), "agent"),
        lambda: library.restore_version(flow.id, 1),
        lambda: library.delete(flow.id) or library.restore(flow.id),
    ):
        granted(workspace, flow, give=True)
        drop()
        assert not granted(workspace, flow)


@pytest.mark.parametrize("name", ["Inner", "Renamed"])
def test_an_agents_edit_drops_the_grants_of_flows_that_run_it(workspace, name):
    inner = workspace.library.add(build({}, name="Inner"))
    middle = workspace.library.add(build({"sub": ("flow.run", {"flow": "inner"})}))
    outer = workspace.library.add(
        replace(SHELL, nodes=SHELL.nodes | build({"sub": ("flow.run", {"flow": middle.id})}).nodes)
    )
    granted(workspace, outer, give=True)
    workspace.library.save(replace(inner, name=name), inner, "agent")
    assert not granted(workspace, outer)


def test_versions_are_bounded_and_name_their_author(workspace, monkeypatch):
    flow = workspace.library.add(SHELL, "import")
    assert workspace.library.versions.list(flow.id)[0].author == "import"
    for number in range(VERSIONS_KEPT + 2):
        flow = workspace.library.save(replace(flow, description=str(number)), flow, "agent")
    assert len(workspace.library.versions.list(flow.id)) == flow.revision
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    flow = workspace.library.save(flow, flow, "agent")
    kept = workspace.library.versions.list(flow.id)
    assert (len(kept), kept[0].revision, kept[0].author) == (VERSIONS_KEPT, flow.revision, "agent")
    assert workspace.library.restore_version(flow.id, 10).description == "8"


def test_templates_get_free_names_and_fresh_ids(workspace):
    assert [workspace.templates.save(SHELL).id for _ in range(2)] == ["u-shell", "u-shell-2"]
    (node,) = workspace.templates.instantiate("u-shell", workspace.catalog).nodes.values()
    assert node.id != "sh" and node.params == {"command": "date"}


def test_arachne_import_copies_once_and_only_reads(workspace, home):
    send = build(
        {"s": ("output.send_message", {"target": "x", "send_enabled": True, "optin_token": "ab"})},
        flow_id="f_0123456789",
    )
    for name, content in {
        "arachne-flow/flows/a.json": json.dumps(flow_to_json(send) | {"schema": "arachne-flow/1"}),
        "flowcanvas/flows/b.json": json.dumps({"name": "Old", "nodes": []}),
        "flowcanvas/flows/broken.json": "{",
        "flowcanvas/templates/u-mine.json": json.dumps({"name": "Mine", "nodes": []}),
    }.items():
        (home / "plugin-data" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "plugin-data" / name).write_text(content)
    (home / "config.yaml").write_text("plugins:\n  config:\n    arachne-flow:\n      max_parallel: 7\n")
    before = {path: path.stat().st_mtime_ns for path in (home / "plugin-data").rglob("*.json")}
    importer = ArachneImport(workspace.home, workspace.library, workspace.templates)
    report = importer.run()
    assert (len(report.flows), report.templates, report.settings, len(report.problems)) == (
        2,
        ["u-mine"],
        ["max_parallel"],
        1,
    )
    assert workspace.library.get("f_0123456789").nodes["s"].params == {"target": "x"}
    assert load_settings(workspace.home).max_parallel == 7
    assert not importer.run().flows and not importer.worth_offering()
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_a_damaged_flow_can_be_reverted_or_deleted(workspace, clew):
    library = workspace.library
    kept, unwanted = library.add(SHELL), library.add(SHELL)
    for flow in (kept, unwanted):
        library.path(flow.id).write_text("{")
    clew("flow", "revert", kept.id, "1")
    clew("flow", "delete", unwanted.id)
    assert [(entry.id, entry.revision) for entry in library.entries()] == [(kept.id, 2)]
    assert len(library.trashed()) == 2


@pytest.mark.parametrize(
    "content", ["[]", "null", '"text"', "{}", '{"author": "user", "flow": [], "base": 1, "imported": [{}]}', "{"]
)
def test_a_stored_file_of_the_wrong_shape_is_a_clear_error(workspace, content):
    library = workspace.library
    flow = library.add(SHELL)
    library.keep_draft(Draft(flow, flow))
    template = workspace.templates.save(flow)
    (workspace.data_dir / "arachne-import.json").touch()
    for path in workspace.data_dir.rglob("*.json"):
        if path != library.path(flow.id):
            path.write_text(content)
    for read in (
        lambda: library.restore_version(flow.id, 1),
        lambda: library.claim_draft(flow.id),
        lambda: workspace.templates.get(template.id),
        ArachneImport(workspace.home, library, workspace.templates).run,
    ):
        with pytest.raises(InvalidInput, match=r"\.json"):
            read()
    assert (library.versions.list(flow.id), library.claim_draft(flow.id), library.get(flow.id)) == ([], None, flow)


@pytest.mark.parametrize("content", ["[]", '{"nodes": []}', '{"nodes": {"sh": 1}}'])
def test_a_grant_file_of_the_wrong_shape_grants_nothing(workspace, content):
    flow = workspace.library.add(SHELL)
    granted(workspace, flow, give=True)
    [file] = (workspace.data_dir / "grants").glob("*.json")
    file.write_text(content)
    assert not granted(workspace, flow)


def test_one_bad_arachne_setting_spares_the_others(workspace):
    config = "plugins:\n  config:\n    arachne-flow:\n      max_parallel: many\n      max_items: 7\n"
    workspace.home.config_file.write_text(config)
    report = ArachneImport(workspace.home, workspace.library, workspace.templates).run()
    assert load_settings(workspace.home).max_items == 7
    assert ["max_parallel" in problem for problem in report.problems] == [True]


def test_a_run_of_a_file_resumes_with_the_file_as_fixed(clew, workspace, tmp_path):
    def write(path):
        nodes = {"in": ("input.json", {"value": '{"a": 1}'}), "pick": ("json.pick", {"path": path})}
        file.write_text(json.dumps(flow_to_json(build(nodes, "in.value pick.data"))))

    file = tmp_path / "pick.json"
    write("b")
    run_id = workspace.prepare_run(workspace.library.open(str(file)), RunOptions()).execute().id
    write("a")
    clew("flow", "resume", run_id, "--file", str(file))
    assert workspace.runs.header(run_id).status == "done"


def test_a_new_process_lists_a_large_library_as_it_is_now(workspace, monkeypatch):
    library = workspace.library
    kept, edited, deleted, damaged, *_ = (library.add(replace(SHELL, name=f"Flow {n}")) for n in range(60))
    FlowListing(library.folder).entries()
    library.path(edited.id).write_text(library.path(edited.id).read_text().replace("Flow 1", "Flow X"))
    library.path(deleted.id).unlink()
    library.path(damaged.id).write_text("{")
    os.link(library.path(kept.id), library.path("f_link"))
    read = []
    monkeypatch.setattr(listing, "read_flow", lambda path: read.append(path.stem) or read_flow(path))
    entries = {entry.id: entry for entry in FlowListing(library.folder).entries()}
    # On Windows a new link leaves the file's times as they were, so it need not be read again.
    assert set(read) - {kept.id} == {edited.id, damaged.id, "f_link"}
    assert (entries[edited.id].name, entries["f_link"].name) == ("Flow X", "Flow 0")
    assert len(entries) == 60 and deleted.id not in entries and entries[damaged.id].problem
