"""Dragging fields into settings, typing expressions, and the run form, with a real mouse and keys, over a link."""

import json

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QPlainTextEdit

from app.viewer.values.browser import ValueBrowser
from engine.triggers.schedules import scheduled
from tests.support.agent import grant_all
from tests.support.flows import add_blocking_type, build, run
from tests.support.media import picture as png
from tests.support.pages.expression_fields import ExpressionFieldsPage
from tests.support.pages.media import ViewerPage
from tests.support.pages.node_data import NodeDataObject
from tests.support.window_link import WindowServer
from widgets.forms.result_box import ResultBox
from widgets.viewers.image_view import ImageView


def asked(calls):
    """Apart from keeping the draft, and what the rest of the window does meanwhile."""
    about_flows = ("flows.", "grants.", "runs.", "node_data.", "values.", "crons.")
    return [call for call in calls if call.startswith(about_flows) and not call.endswith("keep_draft")]


def titled(flow, **titles):
    return replace(flow, nodes={key: replace(node, title=titles.get(key, "")) for key, node in flow.nodes.items()})


@pytest.fixture
def opened(open_window, user, workspace):
    def open_(flow):
        server = WindowServer(workspace)
        page = ExpressionFieldsPage(open_window(flow.id, server=server), user)
        page.wait_for_flow()
        user.settle(page.canvas)
        user.focus(page.canvas)
        page.server = server
        return page, server.link.calls

    return open_


@pytest.fixture
def shop(workspace):
    """Gives a flow in which Orders has run, with these further nodes."""
    rows = [{"id": n, "customer": f"Zoë {n}", "Unit price": n / 4} for n in range(2000)]
    add_blocking_type(workspace, "test.orders", lambda call: {"value": rows})

    def shop_(nodes, *wires):
        first = {"orders": "test.orders", "shop": ("input.json", {"value": {"name": "Tea & Co", "most": 5}})}
        flow = workspace.library.add(titled(build(first | nodes, *wires), orders="Orders", shop="Shop"))
        run(workspace, replace(flow, nodes={key: flow.nodes[key] for key in first}, edges=()))
        return flow

    return shop_


def test_a_dragged_field_is_one_step_and_typing_completes_and_previews_with_no_call(shop, opened, user):
    nodes = {"kept": "list.sort", "ask": ("llm.complete", {"template": "Write to  today."})}
    page, calls = opened(shop(nodes, "orders.value kept.list", "orders.value ask.after"))
    page.select("kept")
    data = NodeDataObject(page.window, user).wait_for("kept")
    page.drag_field(data.cell(data.input, 1, "Unit price"), page.box("by"))
    assert page.params("kept") == {"by": 'item["Unit price"]'}
    assert user.until(lambda: page.result("by")[0]) == "0.0\n0.25\n0.5"
    page.drag_field(data.cell(data.input, 3, "id"), page.field("limit"))

    page.select("ask")
    data.wait_for("ask")
    before = page.flow
    page.drag_field(data.cell(data.input, 1, "customer"), page.behind("template", "Write to "))
    assert page.params("ask")["template"] == "Write to {{ orders[1].customer }} today."
    assert ("orders", "ask", "orders") in page.wires
    assert user.until(lambda: page.result("template")[0]) == "Write to Zoë 1 today."
    assert {"orders", "customer"} <= set(page.coloured("template"))
    after = page.flow
    user.press("ctrl+z")
    assert page.flow.same_content(before) and page.box("template").toPlainText() == "Write to  today."
    user.press("ctrl+shift+z")
    assert page.flow.same_content(after)

    made = len(calls)
    user.press("ctrl+End")
    user.type(" From {{ sho")
    assert page.completions == ["shop"]
    user.type("\n.")
    assert page.completions == ["name", "most"]
    user.type("\t | up")
    user.type("\n }}, of {{ orders | length }}.")
    assert page.params("ask")["template"].endswith("From {{ shop.name | upper }}, of {{ orders | length }}.")
    user.until(lambda: "From TEA & CO, of" in page.result("template")[0] and "sample" in page.result("template")[1])
    user.type(" {{ shop.nome }}")
    user.until(lambda: "Its fields are: name, most" in page.result("template")[0])
    user.qtbot.wait(700)
    assert not asked(calls[made:])


def test_the_keyboard_fills_a_row_a_command_and_an_object(shop, opened, user):
    nodes = {
        "get": ("http.request", {"url": "https://shop.test/"}),
        "sh": ("shell.command", {"command": "echo "}),
        "make": "json.build",
    }
    page, calls = opened(shop(nodes))
    for node, setting in (("get", "query"), ("sh", "command"), ("make", "fields")):
        page.canvas.select([node])
        NodeDataObject(page.window, user).wait_for(node)
        page.enter(setting)
        user.press("End", "ctrl+shift+space")
        page.pick("shop.name")
        assert ("shop", node, "shop") in page.wires
        assert "Tea & Co" in user.until(lambda setting=setting: page.result(setting)[0])
    assert page.params("get")["query"] == {"name": "{{ shop.name }}"}
    assert page.params("sh")["command"] == "echo {{ shop.name }}"
    page.canvas.select(["sh"])
    page.enter("command")
    user.qtbot.wait(300)
    made = len(calls)
    user.type(" and more")
    user.qtbot.wait(700)
    assert not asked(calls[made:])


@pytest.fixture
def letter(workspace):
    nodes = {
        "who": ("input.text", {"value": "Ada"}),
        "days": ("input.number", {"value": 3}),
        "extras": ("input.json", {"value": '["tea"]'}),
        "text": (
            "text.template",
            {"template": "# Dear {{who}}\n\nSee you in **{{days}}** days: {{ extras | join(', ') }}."},
        ),
        "ask": "logic.ask",
        "out": "output.preview",
    }
    wires = (
        "who.text text.who",
        "days.number text.days",
        "extras.value text.extras",
        "text.text ask.value",
        "ask.approved out.value",
    )
    flow = titled(build(nodes, *wires, name="Invitation"), who="Guest", days="Days", extras="Extras", out="Letter")
    return workspace.library.add(replace(flow, description="Writes an invitation, for you to approve."))


def test_the_run_form_takes_inputs_asks_and_shows_the_result(letter, opened, user):
    page, _ = opened(letter)
    user.press("ctrl+alt+r")
    form = user.until(lambda: page.review)
    assert not page.canvas.isVisible()
    user.press("ctrl+a")
    user.type("Bo {{ x }}\tmany")
    user.press("ctrl+Return")
    assert page.ending is None
    user.press("ctrl+a")
    user.type("7")
    user.press("ctrl+Return")
    user.until(lambda: "waits for your answer" in form.note.text())
    user.push("Answer…")
    page.answer(page.dialog(), "Approve")
    view = user.until(lambda: form.results.view)
    assert form.results.tabText(0) == "Letter"
    assert "Dear Bo {{ x }}\n\nSee you in **7** days" in view.outline.text and view.look == "markdown"
    assert page.is_saved
    user.push("Edit the flow")
    assert page.canvas.isVisible()
    user.press("ctrl+alt+r")
    form = user.until(lambda: page.review)
    assert form.inputs.given() == {"Guest": "Bo {{ x }}", "Days": 7}
    user.push("Reset")
    assert form.inputs.given() == {} and form.inputs.values()["who"] == "Ada"


def test_the_run_form_takes_a_file_and_shows_a_picture_and_a_large_table(opened, user, workspace, tmp_path):
    (chosen := tmp_path / "a {{ b }}.png").write_bytes(png("red"))
    rows = [{"id": n, "customer": f"Zoë {n}", "api_key": f"hidden-{n}"} for n in range(20_000)]
    add_blocking_type(workspace, "test.orders", lambda call: {"value": rows})
    nodes = {"file": "input.file", "orders": "test.orders", "photo": "output.preview", "table": "output.preview"}
    flow = build(nodes, "file.file photo.value", "orders.value table.value")
    page, _ = opened(workspace.library.add(titled(flow, file="Picture", photo="Photo", table="Orders")))
    user.press("ctrl+alt+r")
    form = user.until(lambda: page.review)
    user.push("Choose Picture")
    user.focus(user.find(QFileDialog))
    user.type(f"{chosen}\n")
    user.until(lambda: (form.inputs.values()["file"] or "").endswith(chosen.name))
    user.focus(page.window)
    user.push("Run", form)
    user.until(lambda: form.results.count() == 2)
    tabs = {form.results.tabText(index): index for index in range(2)}
    form.results.setCurrentIndex(tabs["Photo"])
    surface = user.find(ImageView, within=form).surface
    user.until(lambda: surface.grab().toImage().pixelColor(surface.rect().center()).name() == "#ff0000")
    form.results.setCurrentIndex(tabs["Orders"])
    browser = user.find(ValueBrowser, within=form)
    assert NodeDataObject.row(browser, 1) == {"id": "1", "customer": "Zoë 1", "api_key": "[REDACTED]"}
    user.settle(browser)
    user.push("Open, copy or save…")
    viewer = ViewerPage(user)
    assert viewer.view(ValueBrowser).table.rows.total == 20_000
    user.settle(viewer.window)
    assert sum(map(len, page.server.link.arrived)) < 1_000_000
    viewer.push("Reveal secrets")
    user.until(lambda: NodeDataObject.row(viewer.view(ValueBrowser), 1).get("api_key") == "hidden-1")
    viewer.save("Save as", tmp_path / "orders.json")
    assert json.loads((tmp_path / "orders.json").read_text()) == rows


def test_a_field_is_used_by_key_and_dropped_in_the_large_view_and_large_code_shows_its_result(shop, opened, user):
    nodes = {"ask": ("llm.complete", {"template": "Write to  today."}), "sh": ("shell.command", {"command": "echo "})}
    page, _ = opened(shop(nodes, "orders.value ask.after", "orders.value sh.after"))
    page.select("ask")
    data = NodeDataObject(page.window, user).wait_for("ask")
    user.press("shift+Return")
    user.until(lambda: data.view.is_large)
    user.settle(data.view)
    page.drag_field(data.cell(data.input, 1, "customer"), page.behind("template", "Write to "))
    assert page.params("ask")["template"] == "Write to {{ orders[1].customer }} today."
    assert user.until(lambda: page.result("template")[0]) == "Write to Zoë 1 today." and data.view.is_large
    user.click(data.cell(data.input, 2, "id"))
    user.press("i")
    page.pick("Prompt")
    assert page.params("ask")["template"] == "Write to {{ orders[1].customer }}{{ orders[2].id }} today."
    user.press("Escape")
    user.until(page.canvas.isVisible)

    page.canvas.select(["sh"])
    data.wait_for("sh")
    user.click(data.cell(data.input, 1, "customer"))
    user.press("i")
    page.pick("Command")
    assert page.params("sh")["command"] == "echo {{ orders[1].customer }}"
    page.push("Open Command large")
    result = user.find(ResultBox, within=page.dialog())
    user.press("ctrl+End")
    user.type(" again")
    user.until(lambda: result.text == "echo Zoë 1 again")


def test_a_dangerous_command_in_a_try_waits_for_its_approval(hermes, opened, user, workspace, tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    flow = workspace.library.add(build({"sh": ("shell.command", {"command": f"rm -rf {folder} && echo gone"})}))
    grant_all(workspace, flow)
    page, _ = opened(flow)
    page.select("sh")
    data = NodeDataObject(page.window, user).wait_for("sh")
    for verb, status in (("Deny", "error"), ("Allow once", "done")):
        user.press("ctrl+t")
        dialog = user.until(QApplication.activeModalWidget, 90)
        user.focus(dialog)
        assert f"rm -rf {folder}" in user.find(QPlainTextEdit, "Command", dialog).toPlainText() and folder.exists()
        page.answer(dialog, verb)
        user.until(lambda status=status: data.view.at_hand.data.status == status and page.can("run.try"))
    assert not folder.exists() and data.output.outline.text.strip() == "gone" and not workspace.runs.listed()


def test_a_schedule_is_typed_with_no_call_and_given_an_input(hermes, letter, opened, user, workspace):
    page, calls = opened(letter)
    page.do("flow.schedule")
    dialog = page.dialog()
    user.until(lambda: "09:00" in page.words_of(dialog))
    made = len(calls)
    user.type("weekdays at 7am")
    user.until(lambda: "07:00" in page.words_of(dialog))
    assert not [call for call in calls[made:] if call.startswith("crons.")]
    user.click(user.find(QLineEdit, "Days", dialog))
    user.press("ctrl+a")
    user.type("14")
    user.push("Schedule", dialog)
    user.until(lambda: any("Days = 14" in text for text in page.inspector_texts), 60)
    assert [link.inputs for _, link in scheduled(workspace.home)] == [{"Days": "14"}]
    page.push("Inputs…")
    dialog = page.dialog()
    assert user.find(QLineEdit, "Days", dialog).text() == "14"
    user.click(user.find(QPlainTextEdit, "Guest", dialog))
    user.press("ctrl+a")
    user.type("Bo")
    page.answer(dialog, "Save")
    user.until(lambda: any("Guest = Bo" in text for text in page.inspector_texts), 60)
    ((_, link),) = scheduled(workspace.home)
    assert link.inputs == {"Guest": "Bo", "Days": "14"}
