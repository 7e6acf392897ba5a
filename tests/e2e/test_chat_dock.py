import queue
import re
import sys
import threading
from types import SimpleNamespace

from PySide6.QtWidgets import QApplication

from app.chat.transcript import Transcript
from app.editing.ask_box import AskBox
from engine.api.chat import ChatText
from engine.chat.plugin import connect
from engine.chat.session import ChatSession
from engine.flow.model import Flow
from engine.flow.operations import apply_ops, find_node
from engine.home.scripts import Script
from engine.home.skills.document import SkillDocument
from engine.home.skills.scan import scan_skills
from tests.support.chat_model import GREETER, script, tool_call
from tests.support.hermes import HERMES_IS_0_19
from tests.support.pages.chat import ChatUser, chat_processes, is_alive
from tests.support.pages.routines import RoutinesUser

SECRET = "ghp_" + "A1" * 18


def test_a_chat_edits_the_open_flow(hermes, providers, workspace, open_window, user):
    flow = workspace.library.add(apply_ops(Flow(), GREETER, workspace.catalog).flow)
    window = open_window(flow.id)
    session = user.until(lambda: window.page.editor.session)
    window.page.editor.edit("Rename", [{"op": "set_meta", "name": "Unsaved name"}])
    chat = ChatUser(user, window).open()
    chat.push("Discuss the open flow")
    user.until(lambda: chat.typed, 60)
    assert f'"Unsaved name" (id {flow.id})' in chat.typed
    assert (workspace.library.get(flow.id).name, providers.bodies(), chat_processes()) == ("Unsaved name", [], [])

    change = {"op": "update_node", "node": "Who", "params": {"value": "Grace"}}
    call = tool_call("mcp__clew__flow_apply", flow=flow.id, base_revision=flow.revision + 1, ops=[change])
    nonsense = tool_call("mcp__clew__flow_apply", flow=flow.id, base_revision=flow.revision + 1, ops=[{"op": "frob"}])
    nonsense["tool_calls"][0]["id"] = "first"
    script(providers, nonsense, call, f"It greets **Grace** now. <b>x</b> {SECRET}")
    chat.say("Greet Grace")
    chat.wait_for_the_answer()
    user.until(lambda: find_node(session.flow.nodes, "Who").params["value"] == "Grace")
    assert [(call.title, call.status) for call in chat.calls] == [
        ("Flow apply", "error"),
        ("Flow apply", "done"),
    ]
    assert chat.calls[0].failure.startswith("Operation 0")
    assert workspace.library.get(flow.id).revision == flow.revision + 2
    user.until(lambda: chat.replies[0] == "It greets Grace now. <b>x</b> [REDACTED]")

    [hermes_process] = chat_processes()
    family = [hermes_process, *hermes_process.children(recursive=True)]
    window.close_now()
    user.until(lambda: not any(map(is_alive, family)))


def test_permissions_stop_a_crash_and_save_as_routine(hermes, home, providers, open_window, user, tmp_path):
    hermes(approvals={"mode": "manual"})
    (home / "active_profile").write_text("not-this-one")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    window = open_window()
    chat = ChatUser(user, window).open()

    for choice, survives in (("Deny", True), ("Allow once", False)):
        words = f"Asking for {choice}."
        script(providers, tool_call("terminal", command=f"rm -rf {scratch}") | {"content": words}, "Finished.")
        chat.say("Tidy up")
        user.until(lambda: chat.is_asked, 180)
        user.until(lambda words=words: words in chat.replies[-1])
        assert (scratch.exists(), chat.is_busy) == (True, True)
        chat.push(choice)
        chat.wait_for_the_answer()
        assert scratch.exists() == survives

    asked, release = threading.Event(), threading.Event()

    def hang(body):
        asked.set()
        release.wait(100)
        return "Too late."

    endings = {
        "Stopped.": lambda: chat.push("Stop"),
        "Hermes stopped": lambda: chat_processes()[0].kill(),
    }
    for words, end in endings.items():
        asked.clear()
        script(providers, hang)
        chat.say("Take your time")
        user.until(asked.is_set, 60)
        end()
        chat.wait_for_the_answer()
        assert chat.notes[-1].startswith(words)
    release.set()

    script(providers, lambda body: f"I remember: {'Tidy up' in str(body['messages'])}")
    chat.say("Still there?")
    chat.wait_for_the_answer()
    user.until(lambda: chat.replies[-1] == "I remember: True")
    assert not any("started again" in note for note in chat.notes)
    chat.push("Save as routine")
    page = RoutinesUser(user, window)
    user.until(lambda: page.ticked)
    page.push("Save as routine")
    routine = page.wait_for_a_routine().routine
    assert [(step.tool, step.args) for step in routine.steps] == [("terminal", {"command": f"rm -rf {scratch}"})]


def test_without_acp_a_request_goes_to_the_clipboard(open_window, user, monkeypatch):
    # This interpreter has no `acp_adapter`, just as a Hermes without the extra has no `acp`.
    monkeypatch.setattr("engine.chat.session.find_runtime", lambda *_: SimpleNamespace(python=sys.executable, paths=[]))
    window = open_window()
    box = AskBox(window, "the file notes.md", lambda: f"```sh\nexport KEY={SECRET}\n```")
    window.page.layout().addWidget(box)
    user.click(user.find(AskBox).request)
    height = box.request.height()
    user.type("Make it")
    user.press("shift+Return")
    user.type("shorter")
    assert box.request.height() > height
    user.press("Return")
    assert re.search("clipboard.*no ACP support", user.until(lambda: window.banners.text("draft")))
    draft = QApplication.clipboard().text()
    assert draft.startswith("This is about the file notes.md.\n\nIt reads:\n````\n```sh\nexport KEY=[REDACTED]\n")
    assert (draft.endswith("Make it\nshorter"), ChatUser(user, window).was_opened, box.isVisible()) == (
        True,
        False,
        False,
    )


def test_a_message_that_hermes_never_got_comes_back(open_window, user):
    window = open_window()
    chat = ChatUser(user, window).open()
    user.type("Hello\n")
    user.until(lambda: chat.notes)
    assert "CLEW_HERMES_PYTHON" in chat.notes[-1]
    assert chat.typed == "Hello"


def test_a_long_reply_is_scrolled_by_keys(qtbot, user):
    transcript = Transcript()
    qtbot.addWidget(transcript)
    transcript.resize(300, 200)
    transcript.show()
    transcript.show_passage(ChatText(0, "A line.\n\n" * 100))
    user.focus(transcript)
    bar = transcript.verticalScrollBar()
    end = user.until(bar.value)
    transcript.rows[-1].setFocus()
    user.press("Prior")
    assert bar.value() < end


def test_what_the_agent_edits_is_in_history_and_clews_tools_come_once(
    hermes, home, providers, workspace, open_window, user
):
    (home / "scripts").mkdir(exist_ok=True)
    (home / "scripts" / "watch.sh").write_bytes(b"echo first\r\n")
    (skill := home / "skills" / "notes" / "SKILL.md").parent.mkdir(parents=True)
    skill.write_text(old := "---\nname: notes\ndescription: Takes notes.\n---\nWrite it down.\n")
    connect(workspace.home)
    window = open_window()
    chat = ChatUser(user, window).open()
    edit = f"cd {home}; echo 'echo second' > scripts/watch.sh; echo More. >> skills/notes/SKILL.md"
    refused = tool_call("mcp__clew__flow_get" if HERMES_IS_0_19 else "flow_get", flow="nothing")
    script(providers, tool_call("terminal", command=edit), refused, "Edited.")
    chat.say("Change them")
    chat.wait_for_the_answer()

    assert [version.content for version in Script(workspace.home, "watch.sh").history()] == ["echo first\r\n"]
    [notes] = (each for each in scan_skills(workspace.home).skills if each.name == "notes")
    assert [version.content for version in SkillDocument(workspace.home, notes).history()] == [old]
    assert [(call.status, "No flow" in call.failure) for call in chat.calls] == [
        ("done", False),
        ("error", True),
    ]
    offered = next(str(body["tools"]) + str(body["messages"][0]) for body in providers.bodies() if body.get("tools"))
    assert len(set(re.findall(r"\w*flow_template_save", offered))) == 1
    user.until(lambda: chat.title != "Chat" and chat.context_used.startswith("Context"))


def test_another_version_of_the_protocol_is_named(workspace, monkeypatch):
    agent = (
        "import json; asked = json.loads(input());"
        "print(json.dumps({'jsonrpc': '2.0', 'id': asked['id'], 'result': {'protocolVersion': 2}}), flush=True);"
        "input()"
    )
    monkeypatch.setattr("engine.chat.session._launch", lambda *_: ([sys.executable, "-c", agent], {}))
    events = queue.Queue()
    chat = ChatSession(workspace, events.put)
    chat.send("Hello")
    failed = events.get(timeout=60)
    chat.close(wait=True)
    assert ("speaks version 2" in failed.message, failed.was_sent) == (True, False)
