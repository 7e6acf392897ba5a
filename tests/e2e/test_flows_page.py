import json
import os

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QLineEdit, QPlainTextEdit, QPushButton

from engine.flow.document import flow_to_json
from engine.flow.operations import apply_ops
from engine.home.profiles import Home
from engine.storage.notices import untold_notices
from engine.workspace import Workspace
from tests.support.flows import build
from tests.support.pages.flows import GREETING, FlowsPageObject
from tests.support.pages.node_data import NodeDataObject
from widgets.picker import Picker


def test_build_and_run_a_flow_with_the_mouse(open_window, user, workspace):
    page = FlowsPageObject(open_window(), user)
    user.push("New empty flow")
    page.wait_for_flow()

    user.click(page.in_view(60, 200), times=2)
    user.find(Picker)
    user.type("text\n")
    (text,) = page.flow.nodes
    user.click(user.find(QPlainTextEdit, "Value"))
    user.type("b,a,b")

    start = page.output_of(text, "text")
    user.drag(start, start + QPoint(70, 0))
    user.type("split\n")
    split = page.selection[0]
    separator = user.find(QComboBox, "Separator")
    assert separator.currentText() == "Line break"
    user.click(separator)
    user.press("ctrl+a")
    user.type(",")

    user.click(page.in_view(400, 480), times=2)
    user.type("dedup\n")
    unique = page.selection[0]
    assert page.cards[unique].problem == "list needs a wire."
    lit = []
    user.drag(
        page.output_of(split, "list"),
        page.input_of(unique, "list"),
        midway=lambda: lit.extend(page.lit_ports(key) for key in (unique, text)),
    )
    assert lit == [{("list", False)}, set()]
    assert not page.cards[unique].problem

    user.push("Run")
    assert page.wait_for_ending() == "done"
    assert [row.text for row in page.state(unique).rows] == ["b", "a"]
    user.press("ctrl+s")
    user.until(lambda: page.is_saved)
    assert len(workspace.library.get(page.flow.id).edges) == 2

    user.click(page.part_of(unique, "index:1:list"))
    data = NodeDataObject(page.window, user).wait_for(unique)
    assert data.row(data.output, 1) == {None: "a"}


def test_every_edit_can_be_undone_and_redone(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    history = [page.flow]

    def changed():
        assert not page.flow.same_content(history[-1])
        history.append(page.flow)

    user.drag(page.title_of("greet"), page.title_of("greet") + QPoint(30, 120))
    changed()
    moved = page.flow.nodes["greet"]
    assert (moved.x, moved.y) == pytest.approx((380 + 30 / page.canvas.zoom, 80 + 120 / page.canvas.zoom), abs=1.5)
    user.drag(page.at(40, 20), page.at(500, 260))
    assert page.selection == ["name", "greet"]
    user.press("ctrl+c", "ctrl+v")
    changed()
    assert (len(page.flow.nodes), len(page.flow.edges)) == (4, 2)
    user.press("ctrl+x")
    changed()
    user.drag(page.input_of("greet", "text"), page.at(200, 380))
    changed()
    assert not page.flow.edges
    user.press("ctrl+a", "ctrl+d")
    changed()
    user.press("ctrl+l")
    changed()
    user.press("ctrl+a", "Delete")
    changed()
    assert not page.cards

    for expected in reversed(history[:-1]):
        user.press("ctrl+z")
        assert page.flow.same_content(expected)
        assert page.places == {key: (node.x, node.y) for key, node in expected.nodes.items()}
    assert page.is_saved
    user.press(*["ctrl+shift+z"] * 2)
    assert page.flow.same_content(history[2])


def test_foreign_text_on_the_clipboard_changes_nothing(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    QGuiApplication.clipboard().setText('{"some": "json"}')
    user.click(page.at(200, 320))
    user.press("ctrl+v")
    assert page.is_saved


def test_a_node_is_dragged_from_the_palette(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    palette = page.show_palette()
    user.click(palette.search)
    user.type("preview")
    # A drag runs an event loop of its own, so the whole gesture is sent at once.
    start, end = palette.view.mapToGlobal(QPoint(80, 20)), page.at(300, 320)
    moves = [
        part
        for n in range(1, 7)
        for p in [start + (end - start) * (n / 6)]
        for part in ("mousemove", p.x(), p.y(), "sleep", 0.1)
    ]
    user.send("mousemove", start.x(), start.y(), "mousedown", 1, *moves, "mouseup", 1)
    user.until(lambda: [node.type for node in page.flow.nodes.values()][2:] == ["output.preview"])


def edit_elsewhere(workspace, flow_id, node, **params):
    stored = workspace.library.get(flow_id)
    edited = apply_ops(stored, [{"op": "update_node", "node": node, "params": params}], workspace.catalog).flow
    workspace.library.save(edited, stored)


def test_a_change_elsewhere_joins_unsaved_edits_as_one_undo_step(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    page.edit({"op": "update_node", "node": "name", "params": {"value": "Grace"}})
    edit_elsewhere(workspace, page.flow.id, "greet", template="Bye {{text}}")
    user.until(lambda: page.cards["greet"].body == "Bye {{text}}")
    assert page.cards["greet"].mark == "changed"
    assert page.flow.nodes["name"].params == {"value": "Grace"}
    page.do("edit.undo")
    assert [node.params for node in page.flow.nodes.values()] == [{"value": "Grace"}, {"template": "Hi {{text}}"}]


def test_a_clash_loses_neither_side(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    page.edit({"op": "update_node", "node": "name", "params": {"value": "mine"}})
    edit_elsewhere(workspace, page.flow.id, "name", value="theirs")
    user.press("ctrl+s")
    user.push("Keep mine")
    user.until(lambda: page.is_saved)
    values = {e.name: workspace.library.get(e.id).nodes["name"].params["value"] for e in workspace.library.entries()}
    assert values == {"Test": "mine", "Test (changed elsewhere)": "theirs"}


def test_unsaved_work_of_a_dead_process_comes_back(open_window, user, workspace):
    saved = workspace.library.add(GREETING)
    drafts = workspace.data_dir / "drafts"
    drafts.mkdir()
    draft = {"version": 1, "base": flow_to_json(saved), "flow": flow_to_json(replace(saved, description="typed"))}
    (drafts / f"{saved.id}--99999999.json").write_text(json.dumps(draft))
    page = FlowsPageObject(open_window(saved.id), user)
    assert page.wait_for_flow().description == "typed"
    assert not page.is_saved and "unsaved changes" in page.notice("draft")


def test_rename_trash_and_restore_by_keyboard(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    user.press("F2")
    user.focus(user.find(QLineEdit, "Rename the flow"))
    user.type("Greeter\n")
    user.until(lambda: workspace.library.entries()[0].name == "Greeter")
    user.focus(page.window)
    user.press("ctrl+k")
    user.type("move flow to the trash\n")
    user.until(lambda: workspace.library.trashed() and page.flow is None)
    user.push("Undo", page.notices.parentWidget())
    assert page.wait_for_flow().name == "Greeter"


def test_arachne_flows_are_offered_at_first_start(open_window, user, workspace, home):
    folder = home / "plugin-data" / "flowcanvas" / "flows"
    folder.mkdir(parents=True)
    (folder / "f_1.json").write_text(json.dumps(flow_to_json(GREETING) | {"schema": "flowcanvas/1"}))
    page = FlowsPageObject(open_window(), user)
    user.push("Import")
    assert page.wait_for_flow().nodes == GREETING.nodes


def test_research_digest_runs_through_hermes(hermes, providers, open_window, user, workspace):
    digest = workspace.templates.get("web-research-digest").flow
    page = FlowsPageObject.showing(digest, open_window, user, workspace)
    user.push("Run")
    assert page.wait_for_ending(90) == "done"
    assert page.state("digest").caption == "mock-1 · 30 tokens"
    assert "heat pumps" in page.state("result").rows[0].text
    user.press("ctrl+Return")
    user.until(lambda: page.state("digest").status == "cached" and page.ending)
    user.click(user.find(QPushButton, "Run"), holding="shift")
    user.until(lambda: len(providers.bodies()) == 2 and page.ending)


def test_a_dangerous_command_waits_on_its_card(hermes, open_window, user, workspace, tmp_path):
    victim = tmp_path / "victim"
    victim.mkdir()
    flow = build({"sh": ("tool:terminal", {"command": "rm -rf victim", "workdir": str(tmp_path)})})
    page = FlowsPageObject.showing(flow, open_window, user, workspace)
    user.until(lambda: page.cards["sh"].buttons and page.cards["sh"].inputs, 90)
    user.click(page.part_of("sh", "grant"))
    user.push("Allow", user.find(QDialog, "Allow Terminal?"))
    user.until(lambda: not page.cards["sh"].buttons)
    user.focus(page.window)

    for answer, status, survives in ((1, "error", True), (0, "done", False)):
        user.push("Run")
        buttons = user.until(lambda: page.state("sh") and page.state("sh").buttons, 60)
        assert page.state("sh").message == "rm -rf victim" and victim.exists()
        page.canvas.select([])
        user.settle(page.canvas)
        page.canvas.fit()
        user.click(page.part_of("sh", buttons[answer][0]))
        assert page.wait_for_ending() == status
        assert victim.exists() == survives


def test_settings_dialog_keeps_the_rest_of_the_config(open_window, user, workspace, home):
    (home / "config.yaml").write_text("# mine\nmodel: {default: x}\n")
    open_window()
    user.press("ctrl+comma")
    dialog = user.find(QDialog, "Settings")
    user.focus(dialog)
    user.click(user.find(QPlainTextEdit, "Allowed tools"))
    user.type("terminal")
    user.push("Save", dialog)
    user.until(lambda: workspace.settings.allow_tools == ["terminal"])
    assert (home / "config.yaml").read_text().startswith("# mine\nmodel: {default: x}\nplugins:\n")


def test_another_profile_is_read_only_until_chosen(open_window, user, home):
    (home / "profiles" / "work").mkdir(parents=True)
    (home / "profiles" / "work" / "SOUL.md").touch()
    with Workspace(Home(home, "work")) as other:
        other.library.add(GREETING)
    page = FlowsPageObject(open_window(), user)
    page.window.open_profile("work", read_only=True)
    page.wait_for_flow()
    assert not page.edit({"op": "remove_node", "node": "name"})
    assert not page.can("run.all")
    user.push("Work in it")
    user.until(lambda: page.flow and page.can("run.all"))


def test_retyping_a_placeholder_keeps_its_wire(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    page.select("greet")
    user.click(user.find(QPlainTextEdit, "Template"))
    user.press("ctrl+a")
    user.type("Dear {{who}}")
    assert [(edge.id, edge.target_port) for edge in page.flow.edges] == [("e0", "who")]


def test_a_damaged_flow_is_mended_and_its_menu_spares_the_open_one(open_window, user, workspace):
    damaged = workspace.library.add(replace(GREETING, name="Damaged"))
    workspace.library.path(damaged.id).write_text('{"nodes": [')
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    listing = page.flow_list
    user.click(listing.view.viewport().mapToGlobal(QPoint(60, 20)), button=3)
    user.until(lambda: "not valid JSON" in page.notice("error") and page.is_idle)
    assert not QApplication.activePopupWidget() and listing.current == page.flow.id
    user.push("Restore the last save")
    user.until(lambda: page.flow == damaged)
    assert len(workspace.library.trashed()) == 1


def test_settings_dialog_puts_a_bad_value_right(open_window, user, workspace, home):
    (home / "config.yaml").write_text("plugins:\n  config:\n    clew:\n      max_parallel: four\n")
    workspace.reload_settings()
    open_window()
    user.press("ctrl+comma")
    field = user.find(QLineEdit, "Calls at once")
    assert field.text() == "four"
    user.focus(field)
    user.click(field)
    user.press("ctrl+a")
    user.type("4")
    user.push("Save", field.window())
    user.until(lambda: not workspace.settings.problem)


def test_the_list_gives_way_in_a_narrow_window(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    page.window.setMinimumWidth(0)
    page.window.resize(760, 600)
    user.until(page.left_pane.isHidden)
    page.do("flow.settings")
    user.until(lambda: page.inspector.geometry().right() <= page.window.page.width())
    run_button = user.find(QPushButton, "Run")
    user.until(lambda: run_button.width() >= run_button.sizeHint().width())
    page.window.resize(1280, 600)
    user.until(page.left_pane.isVisible)
    user.press("ctrl+backslash")
    user.until(page.left_pane.isHidden)


def test_a_damaged_run_store_and_draft_hide_no_flow(open_window, user, workspace):
    flow = workspace.library.add(GREETING)
    drafts = workspace.data_dir / "drafts"
    drafts.mkdir()
    (drafts / f"{flow.id}--{os.getpid()}.json").write_text("{")
    (workspace.data_dir / "runs.db").write_text("not a database " * 100)
    window = open_window()
    page = FlowsPageObject(window, user)
    assert page.wait_for_flow() == flow
    assert "can't be brought back" in page.notice("draft")
    user.until(lambda: any("runs.db was damaged" in window.banners.text(key) for key in window.banners.shown))
    user.push("Got it", window)
    user.until(lambda: not untold_notices(workspace.data_dir))


def test_quitting_asks_first_when_no_draft_could_be_kept(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    (workspace.data_dir / "drafts").write_text("a file is in the folder's way")
    page.edit({"op": "remove_node", "node": "name"})
    user.until(lambda: page.would_lose_work)
    page.window.close()
    assert user.find(QDialog, "Quit Clew?") and page.window.isVisible()


def test_a_node_is_added_and_wired_by_keyboard(open_window, user, workspace):
    page = FlowsPageObject.showing(build({"name": "input.text"}), open_window, user, workspace)
    user.until(page.canvas.hasFocus)
    user.press("Right", "n")
    user.type("template\n")
    user.press("Return", "Escape")
    assert page.canvas.hasFocus()
    user.press("Return", "Tab", "Tab", "space")
    user.find(Picker)
    user.press("Return")
    assert [edge.source for edge in page.flow.edges] == ["name"]
