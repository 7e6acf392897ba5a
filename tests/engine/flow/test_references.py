"""A reference means one flow, whatever happens to names."""

import pytest
from msgspec.structs import replace

from app.common.flow_files import read_flow_file, write_flow_file
from engine.api import flows
from engine.errors import InvalidInput, NotFound
from engine.flow.library import write_flow
from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.flows import build, run
from tests.support.serialised import api_of


def giving(text, name):
    return build({"t": ("input.text", {"value": text})}, name=name)


def calling(reference):
    return build({"sub": ("flow.run", {"flow": reference})}, flow_id="f_outer", name="Outer")


def result(workspace):
    return run(workspace, workspace.library.find("Outer"))["nodes"]["sub"]["outputs"]["Text"]


@pytest.fixture(params=["saved now", "stored by name by the first release"])
def prices(request, workspace):
    library = workspace.library
    library.add(giving("old", "Prices OLD"))
    prices = library.add(giving("new", "Prices"))
    if request.param == "saved now":
        library.add(calling("prices"))
    else:
        write_flow(library.path("f_outer"), calling("prices"))
    assert result(workspace) == "new"
    return prices


def test_it_follows_a_rename_even_when_another_flow_takes_the_name(workspace, prices):
    library = workspace.library
    library.save(replace(prices, name="Costs"), prices)
    library.add(giving("other", "Prices"))
    assert result(workspace) == "new"
    assert workspace.catalog.graph(library.find("Outer")).vertices["sub"].title == "Costs"


def test_a_namesake_does_not_take_its_place(workspace, prices):
    library = workspace.library
    other = library.add(giving("other", "Prices"))
    assert result(workspace) == "new"
    with pytest.raises(InvalidInput, match=f"(?=.*{prices.id})(?=.*{other.id})"):
        library.find("Prices")
    library.delete(prices.id)
    with pytest.raises(InvalidInput, match="Prices is in the trash"):
        result(workspace)
    library.restore(prices.id)
    assert result(workspace) == "new"


def test_it_holds_while_its_own_flow_is_in_the_trash(workspace, prices):
    library = workspace.library
    library.delete(library.find_id("Outer"))
    library.save(replace(prices, name="Costs"), prices)
    library.restore("Outer")
    assert result(workspace) == "new"


@pytest.mark.parametrize("inner_first", [True, False])
@pytest.mark.parametrize("inner_has_id", [True, False])
def test_it_holds_across_export_and_import(api, prices, tmp_path, inner_first, inner_has_id):
    files = [tmp_path / "outer.json", tmp_path / "inner.json"]
    inner = replace(prices, name="Renamed") if inner_has_id else replace(prices, id="")
    for source, file in zip(["Outer", flows.FlowDocument(inner)], files, strict=True):
        write_flow_file(file, flows.export(api, source).flow)
    (tmp_path / "elsewhere").mkdir()
    with Workspace(Home(tmp_path / "elsewhere")) as elsewhere:
        for file in reversed(files) if inner_first else files:
            flows.import_file(api_of(elsewhere), read_flow_file(file))
        assert result(elsewhere) == "new"


def test_nothing_is_found_by_a_part_of_its_name(workspace, prices):
    workspace.templates.save(prices)
    workspace.library.delete(workspace.library.find_id("Prices OLD"))
    for find in (workspace.library.find_id, workspace.library.restore, workspace.templates.delete):
        with pytest.raises(NotFound):
            find("Pri")


def test_namesakes_among_templates_and_in_the_trash_are_an_error(workspace):
    for _ in range(2):
        workspace.templates.save(giving("", "Twin"))
        workspace.library.delete(workspace.library.add(giving("", "Twin")).id)
    for find in (workspace.templates.delete, workspace.library.restore):
        with pytest.raises(InvalidInput, match="fits several"):
            find("Twin")


def test_the_command_line(workspace, clew, tmp_path):
    inner = workspace.library.add(build({"k": ("input.text", {"value": "sk-ant-api03-" + "aB3x" * 20})}, name="Prices"))
    workspace.library.add(calling(inner.id))
    assert "flow.run: Prices" in clew("flow", "show", "Outer").out
    assert clew("flow", "export", "Prices", tmp_path / "out.json", "--json").json["left_out"] == ["k"]
    assert "aB3x" not in (tmp_path / "out.json").read_text()
    [issue] = workspace.catalog.graph(workspace.library.open(str(tmp_path / "out.json"))).issues
    assert "left out" in issue.message

    workspace.templates.save(giving("first", "Mine"))
    clew("flow", "delete-template", "Mine")
    workspace.templates.save(giving("second", "Mine"))
    [trashed] = clew("flow", "templates", "--trash", "--json").json
    restored = clew("flow", "restore-template", trashed["id"], "--json").json
    values = [workspace.templates.get(key).flow.nodes["t"].params["value"] for key in (restored["id"], "u-mine")]
    assert values == ["first", "second"]
