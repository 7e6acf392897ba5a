import json
import os

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QLineEdit, QPlainTextEdit, QPushButton

from app.viewer.window import ValueWindow
from engine.flow.document import flow_to_json
from engine.flow.operations import apply_ops
from engine.home.profiles import Home
from engine.storage.notices import untold_notices
from engine.workspace import Workspace
from tests.support.flows import build
from tests.support.flows_page import GREETING, finished, opened, state
from tests.support.user import card_part, card_title, on_canvas, port
from widgets.picker import Picker


def test_build_and_run_a_flow_with_the_mouse(open_window, user, workspace):
    window = open_window()
    user.push("New empty flow")
    editor = window.page.editor
    session, canvas = user.until(lambda: editor.session), editor.canvas

    user.click(canvas.mapToGlobal(QPoint(60, 200)), times=2)
    user.find(Picker)
    user.type("text\n")
    (text,) = session.flow.nodes
    user.click(user.find(QPlainTextEdit, "Value"))
    user.type("b,a,b")

    start = port(canvas, text, "text", True)
    user.drag(start, start + QPoint(70, 0))
    user.type("split\n")
    split = canvas.selection[0]
    separator = user.find(QComboBox, "Separator")
    assert separator.currentText() == "Line break"
    user.click(separator)
    user.press("ctrl+a")
    user.type(",")

    user.click(canvas.mapToGlobal(QPoint(400, 480)), times=2)
    user.type("dedup\n")
    unique = canvas.selection[0]
    assert canvas.board.cards[unique].card.problem == "list needs a wire."
    lit = []
    user.drag(
        port(canvas, split, "list", True),
        port(canvas, unique, "list", False),
        midway=lambda: lit.extend(canvas.board.cards[key].lit for key in (unique, text)),
    )
    assert lit == [{("list", False)}, set()]
    assert not canvas.board.cards[unique].card.problem

    user.push("Run")
    assert user.until(lambda: finished(session)) == "done"
    assert [row.text for row in state(canvas, unique).rows] == ["b", "a"]
    user.press("ctrl+s")
    user.until(lambda: not session.dirty)
    assert len(workspace.library.get(session.flow.id).edges) == 2

    user.click(card_part(canvas, unique, "index:1:list"))
    viewer = user.find(ValueWindow)
    assert user.until(lambda: viewer.text) == "a"


def test_every_edit_can_be_undone_and_redone(open_window, user, workspace):
    _, _, session, canvas = opened(open_window, user, GREETING, workspace)
    history = [session.flow]

    def changed():
        assert not session.flow.same_content(history[-1])
        history.append(session.flow)

    user.drag(card_title(canvas, "greet"), card_title(canvas, "greet") + QPoint(30, 120))
    changed()
    moved = session.flow.nodes["greet"]
    assert (moved.x, moved.y) == pytest.approx((380 + 30 / canvas.zoom, 80 + 120 / canvas.zoom), abs=1.5)
    user.drag(on_canvas(canvas, QPointF(40, 20)), on_canvas(canvas, QPointF(500, 260)))
    assert canvas.selection == ["name", "greet"]
    user.press("ctrl+c", "ctrl+v")
    changed()
    assert (len(session.flow.nodes), len(session.flow.edges)) == (4, 2)
    user.press("ctrl+x")
    changed()
    user.drag(port(canvas, "greet", "text", False), on_canvas(canvas, QPointF(200, 380)))
    changed()
    assert not session.flow.edges
    user.press("ctrl+a", "ctrl+d")
    changed()
    user.press("ctrl+l")
    changed()
    user.press("ctrl+a", "Delete")
    changed()
    assert not canvas.board.cards

    for expected in reversed(history[:-1]):
        user.press("ctrl+z")
        assert session.flow.same_content(expected)
        assert {key: (item.x(), item.y()) for key, item in canvas.board.cards.items()} == {
            key: (node.x, node.y) for key, node in expected.nodes.items()
        }
    assert not session.dirty
    user.press(*["ctrl+shift+z"] * 2)
    assert session.flow.same_content(history[2])


def test_foreign_text_on_the_clipboard_changes_nothing(open_window, user, workspace):
    _, _, session, canvas = opened(open_window, user, GREETING, workspace)
    QGuiApplication.clipboard().setText('{"some": "json"}')
    user.click(on_canvas(canvas, QPointF(200, 320)))
    user.press("ctrl+v")
    assert not session.dirty


def test_a_node_is_dragged_from_the_palette(open_window, user, workspace):
    window, _, session, canvas = opened(open_window, user, GREETING, workspace)
    window.page.tabs.setCurrentIndex(1)
    palette = window.page.node_palette
    user.click(palette.search)
    user.type("preview")
    # A drag runs an event loop of its own, so the whole gesture is sent at once.
    start, end = palette.view.mapToGlobal(QPoint(80, 20)), on_canvas(canvas, QPointF(300, 320))
    moves = [
        part
        for n in range(1, 7)
        for p in [start + (end - start) * (n / 6)]
        for part in ("mousemove", p.x(), p.y(), "sleep", 0.1)
    ]
    user.send("mousemove", start.x(), start.y(), "mousedown", 1, *moves, "mouseup", 1)
    user.until(lambda: [node.type for node in session.flow.nodes.values()][2:] == ["output.preview"])


def edit_elsewhere(workspace, flow_id, node, **params):
    stored = workspace.library.get(flow_id)
    edited = apply_ops(stored, [{"op": "update_node", "node": node, "params": params}], workspace.catalog).flow
    workspace.library.save(edited, stored)


def test_a_change_elsewhere_joins_unsaved_edits_as_one_undo_step(open_window, user, workspace):
    _, editor, session, canvas = opened(open_window, user, GREETING, workspace)
    editor.edit("Edit", [{"op": "update_node", "node": "name", "params": {"value": "Grace"}}])
    edit_elsewhere(workspace, session.flow.id, "greet", template="Bye {{text}}")
    user.until(lambda: canvas.board.cards["greet"].card.body == "Bye {{text}}")
    assert canvas.board.cards["greet"].card.mark == "changed"
    assert session.flow.nodes["name"].params == {"value": "Grace"}
    session.history.undo()
    assert [node.params for node in session.flow.nodes.values()] == [{"value": "Grace"}, {"template": "Hi {{text}}"}]


def test_a_clash_loses_neither_side(open_window, user, workspace):
    _, editor, session, _ = opened(open_window, user, GREETING, workspace)
    editor.edit("Edit", [{"op": "update_node", "node": "name", "params": {"value": "mine"}}])
    edit_elsewhere(workspace, session.flow.id, "name", value="theirs")
    user.press("ctrl+s")
    user.push("Keep mine")
    user.until(lambda: not session.dirty)
    values = {e.name: workspace.library.get(e.id).nodes["name"].params["value"] for e in workspace.library.entries()}
    assert values == {"Test": "mine", "Test (changed elsewhere)": "theirs"}


def test_unsaved_work_of_a_dead_process_comes_back(open_window, user, workspace):
    saved = workspace.library.add(GREETING)
    drafts = workspace.data_dir / "drafts"
    drafts.mkdir()
    draft = {"version": 1, "base": flow_to_json(saved), "flow": flow_to_json(replace(saved, description="typed"))}
    (drafts / f"{saved.id}--99999999.json").write_text(json.dumps(draft))
    editor = open_window(saved.id).page.editor
    assert user.until(lambda: editor.session).flow.description == "typed"
    assert editor.session.dirty and "unsaved changes" in editor.banners.text("draft")


def test_rename_trash_and_restore_by_keyboard(open_window, user, workspace):
    window, editor, _, _ = opened(open_window, user, GREETING, workspace)
    user.press("F2")
    user.focus(user.find(QLineEdit, "Rename the flow"))
    user.type("Greeter\n")
    user.until(lambda: workspace.library.entries()[0].name == "Greeter")
    user.focus(window)
    user.press("ctrl+k")
    user.type("move flow to the trash\n")
    user.until(lambda: workspace.library.trashed() and editor.session is None)
    user.push("Undo", window.page.banners)
    assert user.until(lambda: editor.session).flow.name == "Greeter"


def test_arachne_flows_are_offered_at_first_start(open_window, user, workspace, home):
    folder = home / "plugin-data" / "flowcanvas" / "flows"
    folder.mkdir(parents=True)
    (folder / "f_1.json").write_text(json.dumps(flow_to_json(GREETING) | {"schema": "flowcanvas/1"}))
    window = open_window()
    user.push("Import")
    assert user.until(lambda: window.page.editor.session).flow.nodes == GREETING.nodes


def test_research_digest_runs_through_hermes(hermes, providers, open_window, user, workspace):
    digest = workspace.templates.get("web-research-digest").flow
    _, _, session, canvas = opened(open_window, user, digest, workspace)
    user.push("Run")
    assert user.until(lambda: finished(session), 90) == "done"
    assert state(canvas, "digest").caption == "mock-1 · 30 tokens"
    assert "heat pumps" in state(canvas, "result").rows[0].text
    user.press("ctrl+Return")
    user.until(lambda: state(canvas, "digest").status == "cached" and finished(session))
    user.click(user.find(QPushButton, "Run"), holding="shift")
    user.until(lambda: len(providers.bodies()) == 2 and finished(session))


def test_a_dangerous_command_waits_on_its_card(hermes, open_window, user, workspace, tmp_path):
    victim = tmp_path / "victim"
    victim.mkdir()
    flow = build({"sh": ("tool:terminal", {"command": "rm -rf victim", "workdir": str(tmp_path)})})
    window, _, session, canvas = opened(open_window, user, flow, workspace)
    user.until(lambda: canvas.board.cards["sh"].card.buttons and canvas.board.cards["sh"].card.inputs, 90)
    user.click(card_part(canvas, "sh", "grant"))
    user.push("Allow", user.find(QDialog, "Allow Terminal?"))
    user.until(lambda: not canvas.board.cards["sh"].card.buttons)
    user.focus(window)

    for answer, status, survives in ((1, "error", True), (0, "done", False)):
        user.push("Run")
        buttons = user.until(lambda: state(canvas, "sh") and state(canvas, "sh").buttons, 60)
        assert state(canvas, "sh").message == "rm -rf victim" and victim.exists()
        canvas.fit()
        user.click(card_part(canvas, "sh", buttons[answer][0]))
        assert user.until(lambda: finished(session)) == status
        assert victim.exists() == survives


def test_settings_dialog_keeps_the_rest_of_the_config(open_window, user, workspace, home):
    (home / "config.yaml").write_text("# mine\nmodel: {default: x}\n")
    window = open_window()
    user.press("ctrl+comma")
    dialog = user.find(QDialog, "Settings")
    user.focus(dialog)
    user.click(user.find(QPlainTextEdit, "Allowed tools"))
    user.type("terminal")
    user.push("Save", dialog)
    user.until(lambda: window.workspace.settings.allow_tools == ["terminal"])
    assert (home / "config.yaml").read_text().startswith("# mine\nmodel: {default: x}\nplugins:\n")


def test_another_profile_is_read_only_until_chosen(open_window, user, home):
    (home / "profiles" / "work").mkdir(parents=True)
    (home / "profiles" / "work" / "SOUL.md").touch()
    with Workspace(Home(home, "work")) as other:
        other.library.add(GREETING)
    window = open_window()
    window.open_profile("work", read_only=True)
    editor = window.page.editor
    user.until(lambda: editor.session)
    assert editor.edit("Delete", [{"op": "remove_node", "node": "name"}]) is None
    assert not window.page.commands["run.all"].isEnabled()
    user.push("Work in it")
    user.until(lambda: window.page.editor.session and window.page.commands["run.all"].isEnabled())


def test_retyping_a_placeholder_keeps_its_wire(open_window, user, workspace):
    _, _, session, canvas = opened(open_window, user, GREETING, workspace)
    user.click(card_title(canvas, "greet"))
    user.click(user.find(QPlainTextEdit, "Template"))
    user.press("ctrl+a")
    user.type("Dear {{who}}")
    assert [(edge.id, edge.target_port) for edge in session.flow.edges] == [("e0", "who")]


def test_a_damaged_flow_is_mended_and_its_menu_spares_the_open_one(open_window, user, workspace):
    damaged = workspace.library.add(replace(GREETING, name="Damaged"))
    workspace.library.path(damaged.id).write_text('{"nodes": [')
    window, editor, session, _ = opened(open_window, user, GREETING, workspace)
    listing = window.page.library.list
    user.click(listing.view.viewport().mapToGlobal(QPoint(60, 20)), button=3)
    user.until(lambda: "not valid JSON" in window.page.banners.text("error") and not window.page.writer.busy)
    assert not QApplication.activePopupWidget() and listing.current == session.flow.id
    user.push("Restore the last save")
    user.until(lambda: editor.session.flow == damaged)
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
    window, *_ = opened(open_window, user, GREETING, workspace)
    page = window.page
    window.setMinimumWidth(0)
    window.resize(760, 600)
    user.until(page.tabs.isHidden)
    assert page.inspector.geometry().right() <= page.width()
    run_button = user.find(QPushButton, "Run")
    user.until(lambda: run_button.width() >= run_button.sizeHint().width())
    window.resize(1280, 600)
    user.until(page.tabs.isVisible)
    user.press("ctrl+backslash")
    user.until(page.tabs.isHidden)


def test_a_damaged_run_store_and_draft_hide_no_flow(open_window, user, workspace):
    flow = workspace.library.add(GREETING)
    drafts = workspace.data_dir / "drafts"
    drafts.mkdir()
    (drafts / f"{flow.id}--{os.getpid()}.json").write_text("{")
    (workspace.data_dir / "runs.db").write_text("not a database " * 100)
    window = open_window()
    page = window.page
    assert user.until(lambda: page.editor.session).flow == flow
    assert "can't be brought back" in page.editor.banners.text("draft")
    user.until(lambda: any("runs.db was damaged" in window.banners.text(key) for key in window.banners.shown))
    user.push("Got it", window)
    user.until(lambda: not untold_notices(workspace.data_dir))


def test_quitting_asks_first_when_no_draft_could_be_kept(open_window, user, workspace):
    window, editor, session, _ = opened(open_window, user, GREETING, workspace)
    (workspace.data_dir / "drafts").write_text("a file is in the folder's way")
    editor.edit("Delete", [{"op": "remove_node", "node": "name"}])
    user.until(lambda: session.at_risk)
    window.close()
    assert user.find(QDialog, "Quit Clew?") and window.isVisible()


def test_a_node_is_added_and_wired_by_keyboard(open_window, user, workspace):
    _, _, session, canvas = opened(open_window, user, build({"name": "input.text"}), workspace)
    user.until(canvas.hasFocus)
    user.press("Right", "n")
    user.type("template\n")
    user.press("Return", "Escape")
    assert canvas.hasFocus()
    user.press("Return", "Tab", "Tab", "space")
    user.find(Picker)
    user.press("Return")
    assert [edge.source for edge in session.flow.edges] == ["name"]
