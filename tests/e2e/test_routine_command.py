"""A chat with real Hermes becomes a routine, through `clew routine` alone."""

import shutil

from tests.support.chats import add_chat, chat_with_hermes, shell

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
    assert [run["origin"] for run in clew("flow", "runs", "--json").json] == ["routine"] * 3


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
