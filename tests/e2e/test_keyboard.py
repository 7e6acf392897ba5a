"""The window with no mouse."""

import pytest
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from engine.demo.home import demo_home
from engine.workspace import Workspace
from tests.support.flows import build
from tests.support.pages.flows import GREETING, FlowsPageObject
from widgets.dialogs import ask_text
from widgets.focus import FocusRing
from widgets.forms import Field, Form
from widgets.parts import column, frame, label, scrolled
from widgets.picker import Picker


@pytest.fixture
def demo(open_window):
    with Workspace(demo_home()) as workspace:
        window = open_window(workspace=workspace)
        yield window
        window.close_now()


def focused():
    widget = QApplication.focusWidget()
    assert widget.isVisible()
    return QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)


def round_trip(user, key):
    start, names = QApplication.focusWidget(), []
    while not names or QApplication.focusWidget() is not start:
        assert len(names) < 60
        user.press(key)
        names.append(focused())
    return names


def test_tab_goes_round_a_page_in_reading_order(demo, user):
    user.press("ctrl+4")
    user.until(lambda: demo.page.current and demo.page.list.view.hasFocus())
    forth = round_trip(user, "Tab")
    assert forth[:4] == ["Copy address", "Edit the route", "Steps", "Steps"]
    assert forth[-4:] == ["Profile", "Search routes", "New route", "routes"]
    assert round_trip(user, "shift+Tab")[:-1] == forth[-2::-1]


def test_tab_reaches_the_list_of_flows_and_rings_the_canvas(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    user.until(page.canvas.hasFocus)
    assert not page.canvas.findChild(FocusRing)
    assert {"Search flows", "New flow", "flows", "More actions"} <= set(round_trip(user, "Tab"))
    assert page.canvas.findChild(FocusRing).isVisible()
    user.press("Tab")
    assert not any(ring.isVisible() for ring in page.canvas.findChildren(FocusRing))


def test_a_pane_of_text_alone_is_scrolled_by_keys(open_window, user):
    dialog = ask_text(open_window(), "Name", "Rename", print)
    area = scrolled(frame(column(label("line\n" * 200))))
    dialog.layout().insertWidget(2, area)
    user.focus(dialog)
    user.press("Tab", "Next")
    assert area.verticalScrollBar().value() > 0


def test_tab_stays_in_the_command_palette(open_window, user):
    open_window()
    user.press("ctrl+k", "Tab")
    assert user.find(Picker).list.search.hasFocus()


def test_enter_presses_the_focused_button_and_not_the_verb(open_window, user):
    taken, results = [], []
    dialog = ask_text(open_window(), "Name", "Rename", taken.append, "New name")
    dialog.finished.connect(results.append)
    user.focus(dialog)
    user.press("Tab", "Return")
    assert (results, taken) == ([0], [])


def test_enter_on_a_node_skips_settings_that_are_folded_away(open_window, user, workspace):
    page = FlowsPageObject.showing(build({"show": "output.preview"}), open_window, user, workspace)
    user.until(page.canvas.hasFocus)
    user.press("Right", "Return")
    assert focused() == "Title"


def test_coming_back_to_a_page_puts_the_focus_on_what_is_showing(demo, user):
    page = FlowsPageObject(demo, user)
    page.wait_for_flow()
    user.press("ctrl+shift+h", "ctrl+7", "ctrl+n", "ctrl+2")
    assert user.until(lambda: page.review.list.view.hasFocus())
    user.press("ctrl+7")
    assert focused() == "Search chats"


def test_showing_the_runs_of_a_job_focuses_their_table(demo, user):
    page = demo.go("crons")
    user.until(lambda: page.view and not page.background.busy)
    page.commands["crons.runs"].trigger()
    user.until(QApplication.focusWidget().isVisible)
    assert focused() == "Runs"


def test_an_empty_page_focuses_its_action_and_leaves_the_chat_its_focus(open_window, user):
    window = open_window()
    user.press("ctrl+3")
    user.until(lambda: window.page.loaded)
    assert focused() == "New job"
    user.press("ctrl+j")
    window.page.reload()
    user.until(lambda: not window.page.background.busy)
    assert focused() == "Message to Hermes"
    user.press("ctrl+j")
    assert focused() == "New job"


def test_a_field_is_tied_to_its_label(qtbot):
    form = Form([Field("name", "line", "Name", "")], {})
    qtbot.addWidget(form)
    buddies = [title.buddy() for title in form.findChildren(QLabel)]
    assert form.findChild(QLineEdit) in buddies


def test_the_palette_says_why_there_is_no_hermes(open_window, user):
    window = open_window()
    user.until(lambda: window.hermes.pill.text == "No Hermes")
    user.press("ctrl+k")
    user.find(Picker)
    user.type("state of hermes\n")
    assert "CLEW_HERMES_PYTHON" in user.until(lambda: window.banners.text("hermes"))


def test_a_flow_with_no_past_runs_offers_to_run(open_window, user, workspace):
    flow = workspace.library.add(build({"text": "input.text"}))
    page = FlowsPageObject(open_window(flow.id), user)
    page.wait_for_flow()
    user.press("ctrl+h")
    user.push("Run it")
    user.until(lambda: [run.status for run in workspace.runs.recent(flow.id)] == ["done"] and not page.review)
