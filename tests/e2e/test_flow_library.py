"""Names, the templates' trash, the palette and the minimap, in the window."""

from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLabel

from app.common.flow_files import read_flow_file
from app.pages.flows.gallery import Gallery
from engine.api import flows
from tests.support.flows import build
from tests.support.flows_page import GREETING, opened
from tests.support.user import card_title
from widgets.canvas.minimap import Minimap
from widgets.picker import Picker


def test_a_run_flow_node_shows_the_present_name_of_its_flow(open_window, user, workspace):
    inner = workspace.library.add(replace(GREETING, name="Prices"))
    window, _, session, canvas = opened(open_window, user, build({"sub": ("flow.run", {"flow": "Prices"})}), workspace)
    user.click(card_title(canvas, "sub"))
    assert canvas.board.cards["sub"].card.title == "Prices"
    workspace.library.save(replace(inner, name="Costs"), inner)
    user.until(lambda: canvas.board.cards["sub"].card.title == "Costs")
    assert "Runs Costs" in [line.text() for line in window.page.inspector.findChildren(QLabel) if line.isVisible()]

    session.edit("Name it", [{"op": "add_node", "type": "flow.run", "params": {"flow": "costs"}}])
    session.save()
    user.until(lambda: not session.dirty)
    assert [node.params["flow"] for node in session.flow.nodes.values()] == [inner.id, inner.id]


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
    opened(open_window, user, GREETING, workspace)
    user.press("ctrl+k", "ctrl+k")
    user.type("Duplicate flow\n")
    user.until(lambda: len(workspace.library.entries()) == 2)


def test_the_minimap_is_whole_after_the_inspector_is_dragged(open_window, user, workspace):
    flow = build({f"n{n}": "input.text" for n in range(20)})
    window, _, _, canvas = opened(open_window, user, flow, workspace)
    minimap, inspector = user.find(Minimap), window.page.inspector
    for pixels in (-150, 90):
        width, edge = canvas.width(), inspector.mapToGlobal(QPoint(-1, 300))
        user.drag(edge, edge + QPoint(pixels, 0))
        user.until(lambda before=width: canvas.width() != before)
        user.settle(minimap)
        corner = minimap.mapTo(window, QPoint())
        on_screen = window.screen().grabWindow(
            window.winId(), corner.x(), corner.y(), minimap.width(), minimap.height()
        )
        drawn = minimap.grab().toImage()
        assert on_screen.toImage().convertToFormat(drawn.format()) == drawn


def test_discarded_changes_can_be_imported_from_the_trash(open_window, user, workspace):
    window, _, session, _ = opened(open_window, user, GREETING, workspace)
    session.edit("Rename", [{"op": "set_meta", "name": "Unsaved"}])
    window.page.commands["flow.revert"].trigger()
    user.until(lambda: not session.dirty and not window.page.writer.busy)
    [kept] = (workspace.data_dir / "trash").glob("*/*.json")
    assert flows.import_file(window.api, read_flow_file(kept)).name == "Unsaved"
