"""Names, the templates' trash, the palette and the minimap, in the window."""

from msgspec.structs import replace
from PySide6.QtCore import QPoint

from app.common.flow_files import read_flow_file
from app.pages.flows.gallery import Gallery
from engine.api import flows
from tests.support.flows import build
from tests.support.pages.flows import GREETING, FlowsPageObject
from widgets.canvas.minimap import Minimap
from widgets.picker import Picker


def test_a_run_flow_node_shows_the_present_name_of_its_flow(open_window, user, workspace):
    inner = workspace.library.add(replace(GREETING, name="Prices"))
    page = FlowsPageObject.showing(build({"sub": ("flow.run", {"flow": "Prices"})}), open_window, user, workspace)
    page.select("sub")
    assert page.cards["sub"].title == "Prices"
    workspace.library.save(replace(inner, name="Costs"), inner)
    user.until(lambda: page.cards["sub"].title == "Costs")
    user.until(lambda: "Runs Costs" in page.inspector_texts)

    page.edit({"op": "add_node", "type": "flow.run", "params": {"flow": "costs"}})
    page.do("flow.save")
    user.until(lambda: page.is_saved)
    assert [node.params["flow"] for node in page.flow.nodes.values()] == [inner.id, inner.id]


def test_a_template_goes_to_the_trash_and_comes_back(open_window, user, workspace):
    own = workspace.templates.save(replace(GREETING, name="Mine"))
    open_window()
    user.push("Start from a template")
    gallery = user.find(Gallery)
    user.focus(gallery)
    assert not gallery.restore.isVisible()
    user.push("Move to the trash")
    user.push("Restore from the trash…")
    assert own.id not in [item.id for item in gallery.choices.visible_items]
    user.find(Picker)
    user.press("Return")
    user.until(lambda: gallery.choices.current == own.id)
    assert gallery.isVisible() and not workspace.templates.trashed()


def test_the_palette_opened_twice_still_runs_its_command(open_window, user, workspace):
    FlowsPageObject.showing(GREETING, open_window, user, workspace)
    user.press("ctrl+k", "ctrl+k")
    user.type("Duplicate flow\n")
    user.until(lambda: len(workspace.library.entries()) == 2)


def test_the_minimap_is_whole_after_the_inspector_is_dragged(open_window, user, workspace):
    flow = build({f"n{n}": "input.text" for n in range(20)})
    page = FlowsPageObject.showing(flow, open_window, user, workspace)
    page.do("flow.settings")
    page.do("view.actual")
    minimap, inspector = user.find(Minimap), page.inspector
    for pixels in (-150, 90):
        width, edge = page.canvas.width(), inspector.mapToGlobal(QPoint(-1, 300))
        user.drag(edge, edge + QPoint(pixels, 0))
        user.until(lambda before=width: page.canvas.width() != before)
        user.settle(minimap)
        corner = minimap.mapTo(page.window, QPoint())
        on_screen = page.window.screen().grabWindow(
            page.window.winId(), corner.x(), corner.y(), minimap.width(), minimap.height()
        )
        drawn = minimap.grab().toImage()
        assert on_screen.toImage().convertToFormat(drawn.format()) == drawn


def test_discarded_changes_can_be_imported_from_the_trash(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    page.edit({"op": "set_meta", "name": "Unsaved"})
    page.do("flow.revert")
    user.until(lambda: page.is_saved and page.is_idle)
    [kept] = (workspace.data_dir / "trash").glob("*/*.json")
    assert flows.import_file(page.window.api, read_flow_file(kept)).name == "Unsaved"
