"""The palette, the forms of the everyday nodes, and the dialogs that go with them, with a real mouse and keys."""

import json

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from app.pages.flows.palette import palette_items
from engine.api import Api, grants
from engine.errors import InvalidInput
from engine.flow.catalog import ToolForm, tool_spec
from engine.home.env_file import read_env
from tests.support.crons import job, write_jobs
from tests.support.flows import add_blocking_type, build
from tests.support.pages.node_forms import NodeFormsPage
from tests.support.user import on_canvas
from tests.support.web import Site
from widgets.theme import icon

FEED = """<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>
<item><guid>1</guid><title>Old heat pumps</title><link>https://example.org/1</link></item>
<item><guid>2</guid><title>New heat pumps</title><link>https://example.org/2</link></item></channel></rss>"""
ORDERS = "\ufeffcity;amount\r\nOslo;10,5\r\nRome;4\r\nOslo;20\r\nBern;30\r\n"


@pytest.fixture
def edit(workspace, open_window, user):
    def edit_(nodes, *wires):
        page = NodeFormsPage.showing(build(nodes, *wires), open_window, user, workspace)
        user.focus(page.canvas)
        return page

    return edit_


@pytest.fixture
def feed_url():
    with Site() as site:
        site.routes["/news.xml"] = FEED.encode()
        yield f"{site.url}/news.xml"


def test_a_settings_fault_shows_in_the_form_or_on_the_card(edit, user):
    page = edit({"line": ("text.template", {"template": "{{ a +"})})

    def is_on_card():
        return any(block.kind == "problem" for block in page.canvas.board.cards["line"].blocks)

    assert is_on_card()
    page.canvas.select(["line"])
    user.until(lambda: page.inspector.form.isVisible() and not is_on_card())
    page.inspector.hide()
    assert is_on_card()


def test_the_palette_knows_the_words_that_people_type(edit):
    page = edit({})
    first = {
        "http": "http.request",
        "api": "http.request",
        "rss": "feed.read",
        "csv": "file.read",
        "date": "data.compute",
        "sort": "list.sort",
        "code": "code.python",
        "write": "file.write",
        "agent": "agent.run",
        "split out": "logic.foreach",
        "aggregate": "logic.collect",
        "merge": "logic.merge",
        "wait": "logic.wait",
        "loop": "logic.foreach",
    }
    assert {words: page.found_by(words)[0] for words in first} == first
    page.found_by("")
    page.left_pane.setCurrentIndex(0)
    page.add("sort")
    listed = page.found_by("")
    assert listed[0] == "list.sort" and len(listed) == len(set(listed))
    assert page.found_by("sort").count("list.sort") == 1


def test_a_tool_is_not_listed_beside_the_node_that_wraps_it(qapp, workspace):
    tools = [
        tool_spec(name, ToolForm("", (), ()), workspace.catalog.as_data().forbidden_tools)
        for name in ("web_search", "todo")
    ]
    listed = [item.id for item in palette_items([*workspace.catalog.offered, *tools])]
    assert {"preset.web_search", "tool:todo"} <= set(listed) and "tool:web_search" not in listed


def test_every_node_has_an_icon_that_can_be_drawn(qapp, workspace):
    for kind in workspace.catalog.offered:
        assert not icon(kind.icon).isNull()


def test_a_table_is_filtered_grouped_and_written_from_an_empty_canvas(edit, user, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "orders {{ May }}.csv").write_text(ORDERS)
    page = edit({})
    read = page.add("csv")
    page.push("Choose a file")
    page.browse_to(tmp_path, "shop", "orders {{ May }}.csv")
    assert page.params(read)["path"].startswith(str(tmp_path / "shop" / "orders ")) and not page.faults
    kept = page.add("filter", after=f"{read} value")
    page.choose("op", "where")
    page.fill("where", "item.amount >")
    user.press("Escape")
    assert page.faults
    user.type(" 5")
    assert not page.faults
    groups = page.add("group", after=f"{kept} list")
    page.fill("by", "item.city")
    totals = page.add("map", after=f"{groups} list")
    page.fill("to", '{"city": item.key, "total": item.items | sum(attribute="amount")}')
    write = page.add("write", after=f"{totals} list")
    page.fill("path", str(tmp_path / "totals.csv"))

    user.press("ctrl+Return")
    dialog = page.dialog()
    assert str(tmp_path / "shop") in page.words_of(dialog)
    assert page.ending_of(lambda: page.answer(dialog, "Allow all and run")) == "done"
    assert (tmp_path / "totals.csv").read_text("utf-8-sig").split() == ["city,total", "Oslo,30.5", "Bern,30"]

    (tmp_path / "totals.csv").write_text("Mine.")
    assert page.ending_of(lambda: page.do("run.dry")) == "done"
    assert page.state(write).caption.startswith("Would") and (tmp_path / "totals.csv").read_text() == "Mine."
    user.push("What it would do")
    dialog = page.dialog()
    assert "Would replace" in page.words_of(dialog)
    page.answer(dialog, "Close")
    assert page.ending_of(lambda: page.do("run.all")) == "done"
    user.push("Details of the step")
    user.push("Restore the old file…")
    page.answer(page.dialog(), "Restore")
    user.until(lambda: (tmp_path / "totals.csv").read_text() == "Mine.")


def test_a_feed_digest_is_built_from_an_empty_canvas_and_its_memory_reset(edit, user, feed_url):
    page = edit({})
    feed = page.add("rss")
    page.fill("urls", feed_url)
    new = page.add("new items", after=f"{feed} items")
    digest = page.add("template", after=f"{new} list")
    page.fill("template", "{% for post in posts %}- {{ post.title }}\n{% endfor %}")
    assert page.inputs(digest) == ["posts"] and (new, digest, "posts") in page.wires

    user.press("ctrl+Return")
    dialog = page.dialog()
    assert "127.0.0.1" in page.words_of(dialog)
    assert page.ending_of(lambda: page.answer(dialog, "Allow and run")) == "done"
    assert "- New heat pumps" in page.state(digest).rows[0].text
    assert page.ending_of(lambda: page.do("run.all")) == "done"
    assert "heat pumps" not in str(page.state(digest).rows)

    page.canvas.select([new])
    page.push("Reset New items")
    page.answer(page.dialog(), "Reset")
    user.until(lambda: not page.can("flow.reset_memory"))
    assert page.ending_of(lambda: page.do("run.all")) == "done"
    assert "- Old heat pumps" in page.state(digest).rows[0].text


def test_a_folder_is_picked_and_a_file_where_a_remote_hermes_lives(edit, user, tmp_path, monkeypatch):
    monkeypatch.setattr(Api, "is_remote", True)
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox" / "note.txt").write_text("Hello.")
    page = edit({"list": ("file.list", {"folder": f"{tmp_path}/inbox/gone"}), "file": "input.file"})
    page.select("list")
    page.push("Choose a folder")
    dialog = page.dialog()
    user.until(lambda: dialog.listing)
    page.answer(dialog, "Choose this folder")
    assert page.params("list")["folder"] == str(tmp_path / "inbox")
    page.select("file")
    page.push("Browse where Hermes lives…")
    page.browse_to(tmp_path, "inbox", "note.txt")
    page.answer(page.dialog("Allow File?"), "Allow")
    assert page.params("file")["path"] == str(tmp_path / "inbox" / "note.txt")
    user.until(lambda: not page.cards["file"].problem)


def test_a_half_typed_name_loses_no_wire(edit, user):
    nodes = {"a": "input.number", "b": "input.number", "sum": ("data.compute", {"expression": "price + tax"})}
    page = edit(nodes, "a.number sum.price", "b.number sum.tax")
    wired = page.wires
    page.select("sum")
    page.fill("expression", "(price + tax")
    page.fill(" title", "Total")
    assert page.wires == wired and len(page.faults) == 1
    page.enter("expression")
    user.press("End")
    user.type(") * count")
    assert page.wires == wired and page.inputs("sum") == ["price", "tax", "count"]
    user.press("Escape")
    while page.can("edit.undo"):
        user.press("ctrl+z")
    assert page.wires == wired and page.inputs("sum") == ["price", "tax"]


def test_the_after_port_shows_only_with_its_wire(edit, user):
    page = edit({"text": "input.text", "save": ("file.write", {"path": "a.txt"})})
    assert page.inputs("save") == ["value"] and page.cards["save"].title_input.hidden
    beside_title = on_canvas(page.canvas, page.canvas.card_area("save").topLeft() + QPointF(2, 13))
    user.drag(page.output_of("text", "text"), beside_title)
    assert page.wires == [("text", "save", "after")] and not page.cards["save"].title_input.hidden


def test_a_request_takes_rows_a_secret_and_an_expression_for_a_choice(edit, user, home):
    page = edit({"call": ("http.request", {"url": "https://example.org", "query": '{"page": 2}'})})
    page.select("call")
    page.enter("headers")
    user.type("Authorization\tBearer ")
    page.push("Insert a secret into Headers")
    page.pick("add")
    page.dialog("Add a secret")
    user.type("SHOP_TOKEN\tplain words\n")
    user.until(lambda: page.params("call")["headers"] == {"Authorization": 'Bearer {{ secret("SHOP_TOKEN") }}'})
    assert read_env(home)["SHOP_TOKEN"] == "plain words"

    user.focus(page.window)
    page.enter("query")
    user.press("Tab", "Tab", "Tab")
    user.type("q\t{{ word }}")
    assert page.params("call")["query"] == {"page": 2, "q": "{{ word }}"}
    page.push("Use an expression for Method")
    user.type("verb")
    assert page.params("call")["method"] == "{{ verb }}" and sorted(page.inputs("call")) == ["verb", "word"]


def test_a_schema_is_built_from_fields_and_shown_as_json(edit, user):
    page = edit({"ask": "llm.complete"})
    page.select("ask")
    page.enter("schema")
    user.type("score\tN")
    schema = page.params("ask")["schema"]
    assert schema["properties"] == {"score": {"type": "number"}} and schema["required"] == ["score"]
    page.push("JSON")
    assert json.loads(user.find(QPlainTextEdit, within=page.field("schema")).toPlainText()) == schema
    assert page.params("ask")["schema"] == schema


def test_skills_jobs_and_flows_are_picked_by_name(edit, user, workspace, home):
    (home / "skills" / "notes").mkdir(parents=True)
    (home / "skills" / "notes" / "SKILL.md").write_text("---\nname: notes\ndescription: Keeps notes.\n---\nWrite.")
    write_jobs(home, job("j1", name="Morning brief"))
    other = workspace.library.add(build({}, name="Backup"))
    page = edit({"agent": "agent.run", "job": "trigger.job", "flow": "trigger.flow"})
    page.canvas.select(["agent"])
    page.push("Add a skill")
    page.pick("keeps")
    page.push("Remove web")
    assert page.params("agent") == {"skills": ["notes"], "toolsets": []}
    page.canvas.select(["job"])
    page.push("Choose a cron job…")
    page.pick("morning")
    assert page.params("job") == {"job": "j1"} and "Morning brief" in page.inspector_texts
    page.canvas.select(["flow"])
    page.push("Choose a flow…")
    page.pick("backup")
    assert page.params("flow") == {"flow": other.id} and page.cards["flow"].body.startswith("Backup")


def test_an_agents_transcript_is_shown_also_when_it_fails(edit, user, workspace):
    def turn(call):
        call.info["transcript"] = [{"role": "agent", "text": "I looked."}]
        raise InvalidInput("Out of turns.")

    add_blocking_type(workspace, "test.agent", turn)
    page = edit({"a": "test.agent"})
    page.select("a")
    assert page.ending_of(lambda: page.do("run.all")) == "error"
    assert user.find(QPlainTextEdit, "Transcript").toPlainText() == "Agent: I looked."


def test_python_is_edited_large_and_its_prints_are_shown(edit, user):
    page = edit({"code": "code.python"})
    page.select("code")
    page.push("Open Code large")
    dialog = page.dialog()
    user.press("ctrl+a")
    user.type("def main(n=2):\nprint('twice', n)\nreturn n * 2")
    page.answer(dialog, "Close")
    assert page.inputs("code") == ["n"]
    assert page.ending_of(lambda: page.do("run.all")) == "done"
    user.push("Details of the step")
    assert user.find(QPlainTextEdit, "Printed").toPlainText() == "twice 2"


def test_one_dialog_grants_a_sub_flow_and_shows_a_command_as_it_is(edit, user, api, workspace, tmp_path):
    inner = build({"save": ("file.write", {"path": str(tmp_path / "a.txt")})}, name="Saver")
    inner = workspace.library.add(inner)
    step = {"tool": "terminal", "arguments": json.dumps({"command": 'echo "a\\b"\nls'})}
    page = edit({"sub": ("flow.run", {"flow": inner.id}), "step": ("routine.step", step)})
    user.push("Review")
    dialog = page.dialog("Allow Test?")
    assert "in Saver" in page.words_of(dialog)
    assert 'echo "a\\b"\n' in user.find(QPlainTextEdit, "Details", dialog).toPlainText()
    page.answer(dialog, "Allow all")
    user.until(lambda: not page.can("flow.grant"))
    assert [one.held for one in grants.needed(api, inner.id)] == [True]


def test_a_run_at_its_limit_is_resumed_with_a_higher_one(edit, user, workspace):
    def ask(call):
        call.spend_call()
        asked.append(call.vertex.node.id)
        return {"value": 1}

    asked = []
    add_blocking_type(workspace, "test.model", ask, effects="none")
    page = edit({"a": "test.model", "b": "test.model"}, "a.value b.value")
    page.do("flow.settings")
    user.click(user.find(QLineEdit, "Most model calls in one run"))
    user.press("ctrl+a")
    user.type("1")
    assert page.ending_of(lambda: page.do("run.all")) == "error"
    user.push("Allow more…")
    assert page.ending_of(lambda: page.answer(page.dialog(), "Resume")) == "done"
    assert asked == ["a", "b"] and page.flow.extra["limits"] == {"max_calls": 1}


def test_a_long_wait_says_until_when_and_can_be_stopped(edit, user):
    page = edit({"text": "input.text", "wait": ("logic.wait", {"seconds": 7200})}, "text.text wait.value")
    assert page.ending_of(lambda: page.do("run.all")) == "waiting"
    assert page.state("wait").label.startswith("Waits until")
    assert page.ending_of(lambda: user.push("Stop it")) == "cancelled"
