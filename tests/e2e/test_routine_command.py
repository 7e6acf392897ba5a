"""A chat with real Hermes becomes a routine, through `clew routine` alone."""

import base64
import json
import shutil

from tests.support.agent import hermes_cli, script_model
from tests.support.chats import add_chat, chat_with_hermes, shell
from tests.support.hermes import MCP_SERVER_PYTHON
from tests.support.pages.routines import RoutinesUser

FILES = {"beach day.jpg": "picture", "tax.pdf": "paper", "ünïcode.txt": "words"}
INDEX = "  Sorted {{ date }} —\ttwo kinds \n\n"


def put_files_back(inbox, folders=("photos", "papers")):
    shutil.rmtree(inbox, ignore_errors=True)
    for name in folders:
        (inbox / name).mkdir(parents=True)
    for name, text in FILES.items():
        (inbox / name).write_text(text)


def contents(inbox):
    return {path.relative_to(inbox).as_posix(): path.read_bytes() for path in inbox.rglob("*") if path.is_file()}


def test_sorting_a_folder_is_saved_replayed_stopped_and_resumed(hermes, providers, clew, tmp_path):
    inbox = tmp_path / "work" / "inbox"
    put_files_back(inbox)
    chat_with_hermes(
        providers,
        inbox.parent,
        "Sort my inbox",
        ("terminal", {"command": "cd inbox && echo ran >> log"}),
        ("terminal", {"command": "ls no-such-folder"}),
        ("terminal", {"command": "mv *.jpg photos/"}),
        ("terminal", {"command": "mv *.pdf papers/"}),
        ("write_file", {"path": "INDEX.md", "content": INDEX}),
    )
    sorted_by_agent = contents(inbox)
    assert sorted_by_agent["INDEX.md"] == INDEX.encode()

    saved = clew("routine", "save", "sort-inbox", "--chat", "last", "--json")
    assert (saved.status, saved.json["steps"]) == (0, 4)
    assert "Left out call 1 (terminal): failed" in saved.err

    put_files_back(inbox)
    providers.reset()
    replayed = clew("routine", "run", "sort-inbox", "--json")
    expected = {"ok": True, "model_calls": 0, "steps_done": 4, "failed_step": None}
    assert (replayed.status, {key: replayed.json[key] for key in expected}) == (0, expected)
    assert contents(inbox) == sorted_by_agent

    put_files_back(inbox, folders=["photos"])
    stopped = clew("routine", "run", "sort-inbox", "--json")
    assert (stopped.status, stopped.json["failed_step"], stopped.json["steps_done"]) == (1, 2, 2)
    assert stopped.json["args"] == {"command": "mv *.pdf papers/"}
    assert stopped.json["result"]["exit_code"] == 1
    assert not (inbox / "INDEX.md").exists()

    assert (
        clew("routine", "edit-step", "sort-inbox", 2, "--set", "command=mkdir papers && mv *.pdf papers/").status == 0
    )
    resumed = clew("routine", "resume", "sort-inbox")
    assert resumed.status == 0
    assert "4 of 4 steps done, 0 model calls" in resumed.err
    assert contents(inbox) == sorted_by_agent
    assert providers.requests == []
    assert [run["origin"] for run in clew("flow", "runs", "--json").json] == ["routine"] * 2


def test_the_other_verbs(home, clew, tmp_path):
    secret = "sk-proj-" + "a1B2" * 6
    add_chat(home, "c1", shell(f"MY_API_KEY={secret} ./fetch march"), shell("ls march"), cwd=str(tmp_path))
    assert [chat["id"] for chat in clew("routine", "chats", "fetch", "--json").json] == ["c1"]
    saved = clew("routine", "save", "Monthly Report", "--chat", "c1", "--checkpoint", "1=file_exists:march/a.csv")
    assert "Step 0 holds what looks like a secret" in saved.err
    again = clew("routine", "save", "monthly-report", "--chat", "c1")
    assert (again.status, "already" in again.err) == (1, True)

    assert clew("routine", "parameter", "monthly-report", "month", "march").status == 0
    assert clew("routine", "move-step", "monthly-report", 1, 0).status == 0
    shown = clew("routine", "rename", "monthly-report", "report", "--json")
    assert shown.json["calls"][0]["args"] == {"command": "ls {{month}}"}
    assert shown.json["calls"][0]["checkpoint"] == {"kind": "file_exists", "expect": "{{month}}/a.csv"}
    assert secret not in saved.out + shown.out + clew("routine", "calls", "last").out

    flow = clew("routine", "to-flow", "report", "--json").json
    assert len(flow["needs_grant"]) == 2
    assert clew("flow", "validate", flow["id"]).status == 0
    assert clew("routine", "delete", "report").status == 0
    assert clew("routine", "list", "--json").json == []
    assert clew("routine", "run", "report").status == 2


def test_a_command_run_by_an_agent_allows_nothing(home, clew, tmp_path, monkeypatch):
    add_chat(home, "c1", shell("ls"), cwd=str(tmp_path))
    monkeypatch.setenv("HERMES_SESSION_ID", "c1")
    assert clew("routine", "save", "mine", "--chat", "c1", "--json").json["status"] == "blocked"
    assert clew("routine", "allow", "mine").status == 1
    refused = clew("routine", "run", "mine", "--json")
    assert (refused.status, refused.json["ok"], refused.json["failed_step"]) == (1, False, 0)


def test_a_deleted_or_replaced_routine_comes_back(home, clew, tmp_path):
    def commands(name):
        return [call["args"]["command"] for call in clew("routine", "show", name, "--json").json["calls"]]

    for chat in ("first", "second"):
        add_chat(home, chat, shell(f"echo {chat}"), cwd=str(tmp_path))
        clew("routine", "save", "mine", "--chat", chat, "--replace")
    assert clew("routine", "restore", "mine", "--json").json["status"] == "blocked"
    assert commands("mine") == ["echo first"]
    clew("routine", "delete", "mine")
    assert [entry["name"] for entry in clew("routine", "trash", "--json").json] == ["mine", "mine"]
    clew("routine", "save", "mine", "--chat", "second")
    assert clew("routine", "restore", "mine", "--json").json["name"] == "mine-2"
    assert (commands("mine"), commands("mine-2")) == (["echo second"], ["echo first"])


SHOP = """
import pathlib, sys
from mcp.server.fastmcp import FastMCP

server, book = FastMCP("shop"), pathlib.Path(sys.argv[1])

@server.tool()
def open_order() -> dict:
    return {"order": 4821 + len(book.read_text().splitlines())}

@server.tool()
def book_order(order: int, note: str) -> str:
    book.write_text(f"{book.read_text()}{order} {note}\\n")
    return "Booked."

server.run()
"""
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="


def test_shell_file_mcp_and_model_steps_replay_from_a_terminal_the_window_and_a_chat(
    hermes, providers, clew, tmp_path, open_window, user
):
    (desk := tmp_path / "desk").mkdir()
    rows, book, report = desk / "rows", tmp_path / "book", desk / "report"
    for path, text in {rows: "5\n10\n", book: "", report: "old\n", tmp_path / "shop.py": SHOP}.items():
        path.write_text(text)
    (desk / "scan.png").write_bytes(base64.b64decode(PIXEL))
    hermes(mcp_servers={"shop": {"command": str(MCP_SERVER_PYTHON), "args": [str(tmp_path / "shop.py"), str(book)]}})
    assert clew("connect").status == 0

    def model(caption, *turns):
        results, agent = script_model(providers, *turns), providers.answer
        providers.answer = lambda body: agent(body) if body.get("tools") else caption
        return results

    told = model(
        "A paid invoice",
        ("terminal", {"command": "awk '{s+=$1} END {print s}' rows"}),
        ("vision_analyze", {"image_url": str(desk / "scan.png"), "question": "What is it?"}),
        ("mcp__shop__open_order", {}),
        ("mcp__shop__book_order", {"order": 4821, "note": "Total: 15"}),
        ("read_file", {"path": "report"}),
        ("write_file", {"path": "report", "content": "A paid invoice\nTotal: 15\n"}),
    )
    assert hermes_cli("chat", "-q", "Book the rows", cwd=desk).returncode == 0
    assert book.read_text() == "4821 Total: 15\n", told
    saved = clew("routine", "save", "book", "--chat", "last", "--json").json
    assert saved["calls"][3]["dependencies"] == ['Follows step 2 for "4821".', 'Follows step 0 for "15".']

    def check(order, total, caption):
        assert book.read_text().splitlines()[-1] == f"{order} Total: {total}"
        assert report.read_text() == f"{caption}\nTotal: {total}\n"

    rows.write_text("30\n2\n")
    model("A reminder")
    replayed = clew("routine", "run", "book", "--json").json
    assert (replayed["ok"], replayed["steps_done"], replayed["model_calls"]) == (True, 6, 1), replayed
    check(4822, 32, "A reminder")

    rows.write_text("7\n")
    told = model("A receipt", ("run_routine", {"name": "book"}))
    assert hermes_cli("chat", "-q", "Again", cwd=tmp_path).returncode == 0
    assert json.loads(told[0])["ok"], told
    check(4823, 7, "A receipt")

    rows.write_text("1\n2\n")
    page = RoutinesUser(user, open_window("routines")).wait_for_a_routine()
    page.push("Replay")
    user.until(lambda: page.has_replayed, 120)
    check(4824, 3, "A receipt")


def test_an_agent_at_a_shell_steers_no_blocked_step(home, clew, tmp_path, monkeypatch):
    add_chat(home, "c1", shell("test -d a"), shell("touch a/made"), cwd=str(tmp_path))
    clew("routine", "save", "users", "--chat", "c1")
    clew("routine", "parameter", "users", "folder", "a")
    monkeypatch.setenv("HERMES_SESSION_ID", "c2")
    requests = {
        "only a person may set its folder": ("run", "users", "--input", "folder=b"),
        "only a person may choose where to start": ("run", "users", "--from", 1),
        "only its own chat": ("save", "copy", "--chat", "c1"),
    }
    for words, request in requests.items():
        refused = clew("routine", *request, "--json")
        assert (refused.status, words in refused.json["error"]) == (1, True)
