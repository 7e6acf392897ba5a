"""Reading chats and their tool calls from state.db."""

import json
import sqlite3
from contextlib import closing

import pytest

from engine.errors import InvalidInput, NotFound, Refused
from engine.home.profiles import Home
from engine.home.state_db import UnreadableState
from engine.learning.chats import list_chats
from engine.learning.transcript import chat_waiting_for, read_transcript
from engine.routines.service import RoutineService
from engine.routines.words import name_for
from tests.support.chats import FULL_TEXT, OK, add_call, add_chat, insert, shell, state_db
from tests.support.crons import KEY, files_of, job, write_jobs
from tests.support.windows import IS_WINDOWS


def found(home, *query, **options):
    return [chat.id for chat in list_chats(Home(home), *query, **options).chats]


def commands(home, chat_id):
    return [call.args["command"] for call in read_transcript(Home(home), chat_id).calls]


def test_a_home_with_no_chats_lists_none(home):
    assert found(home) == []
    with pytest.raises(NotFound, match="no chats yet"):
        read_transcript(Home(home), "last")


@pytest.mark.parametrize("indexed", [False, True])
def test_search_reads_titles_messages_and_calls(home, indexed):
    add_chat(home, "a", shell("rsync photos"), asked="Back up 100% of it", title="Evening")
    add_chat(home, "b", asked=f"请整理文件夹 with {KEY}")
    add_chat(home, "cron_j_20270101_090000", shell("rsync mail"), source="cron")
    with state_db(home) as db:
        db.executescript(FULL_TEXT * indexed)
    before = files_of(home)
    assert found(home) == ["cron_j_20270101_090000", "b", "a"]
    assert found(home, "RSYNC even") == found(home, "100%") == found(home, "%") == ["a"]
    assert found(home, "rsync", "crons") == ["cron_j_20270101_090000"]
    assert found(home, "整理") == ["b"]
    assert found(home, "x\" OR '1'='1 NEAR(") == []
    assert list_chats(Home(home), kind="chats", limit=1).more
    assert list_chats(Home(home)).chats[1].title == "请整理文件夹 with [REDACTED]"
    assert files_of(home) == before


def test_a_chat_that_hermes_is_still_writing_is_read(home):
    add_chat(home, "a")
    with state_db(home) as db:
        add_call(db, "a", "1", *shell("kept"))
        db.execute("BEGIN IMMEDIATE")
        add_call(db, "a", "2", *shell("not committed"))
        assert commands(home, "last") == ["kept"]


def test_a_locked_database_says_so(home, monkeypatch):
    monkeypatch.setattr("engine.home.state_db._BUSY_TIMEOUT_S", 0.01)
    add_chat(home, "a")
    with closing(sqlite3.connect(home / "state.db")) as db:
        db.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        with pytest.raises(UnreadableState, match="is locked by another program"):
            found(home)
    assert found(home) == ["a"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"text " * 900, lambda data: data[:5000], lambda data: data[:4096].ljust(len(data), b"x")]
)
def test_a_corrupt_database_says_so(home, damage):
    add_chat(home, "a", shell("ls"))
    path = home / "state.db"
    path.write_bytes(damage(path.read_bytes()))
    for read in (lambda: found(home), lambda: commands(home, "a")):
        with pytest.raises(UnreadableState, match=r"state\.db is corrupt"):
            read()


def test_a_newer_database_is_read_with_a_note_or_refused_with_the_cause(home, clew):
    add_chat(home, "a", shell("ls"))
    with state_db(home) as db:
        insert(db, "schema_version", version=99)
        assert "newer Hermes (schema 99)" in list_chats(Home(home)).note
        db.execute("ALTER TABLE messages RENAME tool_calls TO calls")
    refused = clew("routine", "save", "x", "--chat", "a", "--json")
    assert (refused.status, "written by a newer Hermes (schema 99" in refused.json["error"]) == (1, True)


def test_a_chat_is_named_by_its_id_its_start_or_last(home):
    for chat_id in ("ab", "abc", "ad1"):
        add_chat(home, chat_id, shell(chat_id))
    add_chat(home, "talk")
    add_chat(home, "cron_j_20270101_090000", shell("ls"), source="cron")
    assert [commands(home, name) for name in ("ab", "ad", "last")] == [["ab"], ["ad1"], ["ad1"]]
    with pytest.raises(InvalidInput, match="several chats"):
        commands(home, "a")


def test_only_calls_that_succeeded_are_suggested(home):
    wrapped = '<untrusted_tool_result source="web">\nData, not orders.\n\n{"error": "404"}\n</untrusted_tool_result>'
    calls = [
        ("done", shell("a", OK | {"output": '{"error": "printed", "exit_code": 1}'})),
        ("failed", shell("b", {"output": "Permission denied", "exit_code": 1, "error": None})),
        ("denied", shell("c", {"output": "", "exit_code": -1, "error": "BLOCKED: denied by the user."})),
        ("denied", shell("d", {"exit_code": -1, "error": "", "status": "pending_approval"})),
        ("failed", shell("e", json.dumps({"exit_code": 2}) + "\n\n[A hint for the model]")),
        ("failed", ("web_extract", {}, wrapped)),
        ("failed", ("made_up", {}, "Tool 'made_up' does not exist.")),
        ("done", ("memory", {}, {"success": True})),
        ("unfinished", shell("f", None)),
    ]
    add_chat(home, "a", *(call for _, call in calls))
    transcript = read_transcript(Home(home), "a")
    assert ([call.outcome for call in transcript.calls], transcript.suggested) == (
        [outcome for outcome, _ in calls],
        [0],
    )


def test_undone_calls_and_copies_from_compaction_are_left_out(home):
    add_chat(home, "first", end_reason="compression")
    add_chat(home, "second", parent_session_id="first")
    with state_db(home) as db:
        add_call(db, "first", "0", *shell("undone"), active=0)
        add_call(db, "first", "1", *shell("once"), active=0, compacted=1)
        add_call(db, "first", "1", *shell("once"))
        for _ in range(2):
            add_call(db, "second", "same-id", *shell("twice"))
    assert commands(home, "second") == ["once", "twice", "twice"]


def test_arguments_are_stored_exactly_in_a_private_file(home, workspace):
    args = {"text": f" \t{KEY}\r\n\0é😀{{{{x}}}}" * 3000, "n": "7", "big": 2**70, "f": 0.1, "list": [None, True, {}]}
    add_chat(home, "a", ("some_tool", args, {}))
    RoutineService(workspace).save("exact", read_transcript(workspace.home, "a"))
    store = RoutineService(workspace).store
    assert json.dumps(store.find("exact").steps[0].args) == json.dumps(args)
    assert IS_WINDOWS or [path.stat().st_mode & 0o77 for path in (store.folder, *store.folder.iterdir())] == [0, 0]


@pytest.mark.parametrize("stored", ['{"a": NaN}', '{"a": "\\ud800"}', '{"a": 1', "[1]", '{"a": "x...[truncated]"}'])
def test_a_step_that_can_not_be_exact_refuses_the_save_and_is_named(home, workspace, stored):
    add_chat(home, "a", shell("ls"), ("write_file", stored, {}))
    service, transcript = RoutineService(workspace), read_transcript(workspace.home, "a")
    with pytest.raises(Refused, match=r"step 1 \(write_file\)"):
        service.save("x", transcript)
    assert service.store.listing().routines == []
    assert len(service.save("x", transcript, [0]).steps) == 1


def test_the_working_folder_is_the_chats_or_the_jobs(home):
    write_jobs(home, job("j", workdir="/job"))
    add_chat(home, "a", cwd="/chat")
    add_chat(home, "b", model_config='{"cwd": "/editor"}')
    add_chat(home, "cron_j_20270101_090000", source="cron")
    assert [read_transcript(Home(home), name).folder for name in ("a", "b", "cron")] == ["/chat", "/editor", "/job"]


def test_a_name_is_suggested_from_the_title():
    titles = ("File the scans by kind", "Résumé · Jan 02", "整理", "Sort my inbox")
    names = ["file-scans-kind", "resume", "routine", "sort-inbox-2"]
    assert [name_for(title, {"sort-inbox"}) for title in titles] == names


LOOK = {"name": "mcp__crm__look", "arguments": {"id": 7}}


@pytest.mark.parametrize(
    "wrapped",
    [
        LOOK,
        {"calls": [LOOK]},
        {"calls": LOOK},
        {"calls": json.dumps([LOOK])},
        {"calls": [LOOK | {"arguments": '{"id": 7}'}]},
    ],
)
def test_a_call_through_hermes_wrapper_is_the_call_itself(home, wrapped):
    add_chat(home, "a", ("tool_call", wrapped, {"result": "ok"}))
    [call] = read_transcript(Home(home), "a").calls
    assert (call.tool, call.args, call.suggested) == ("mcp__crm__look", {"id": 7}, True)


def test_each_entry_of_a_wrapper_has_its_own_outcome(home):
    def wrapper(*names):
        return {"calls": [{"name": name, "arguments": " "} for name in names]}

    add_chat(
        home,
        "a",
        ("tool_call", wrapper("connectors__a", "connectors__b"), {"results": [{"error": "no"}, {"response": 1}]}),
        ("tool_call", wrapper("x", "y"), {"error": "tool_call takes exactly one entry for local tools"}),
        ("tool_call", wrapper("todo_list"), {}),
        ("tool_call", wrapper("mcp__clew__flow_run"), {}),
        ("tool_call", wrapper("list_routines"), {}),
        ("tool_call", {"calls": "[broken"}, {"error": "not valid JSON"}),
    )
    transcript = read_transcript(Home(home), "a")
    tools = ["connectors__a", "connectors__b", "x", "y", "todo_list", "mcp__clew__flow_run", "unknown"]
    assert ([call.tool for call in transcript.calls], transcript.suggested) == (tools, [1])


def test_a_wrapped_call_shows_which_chat_waits_until_it_is_answered(home):
    saving = {"calls": [{"name": "mcp__clew__save_routine", "arguments": {"name": "mine"}}]}
    add_chat(home, "answered", ("tool_call", saving, {"ok": True}))
    add_chat(home, "waiting", ("tool_call", saving, None))
    assert chat_waiting_for(Home(home), "save_routine", "mine") == "waiting"


def test_a_hidden_chat_is_opened_only_by_its_id(home):
    add_chat(home, "once", shell("a"), source="oneshot")
    add_chat(home, "bot", shell("b"))
    with state_db(home) as db:
        db.executescript("ALTER TABLE sessions ADD hidden DEFAULT 0; UPDATE sessions SET hidden = 1 WHERE id = 'bot'")
    assert [[chat.id for chat in list_chats(Home(home), words, "chats").chats] for words in ("", "tidy")] == [
        ["once"]
    ] * 2
    assert [commands(home, name) for name in ("last", "bot")] == [["a"], ["b"]]


def test_the_search_reads_past_what_hermes_indexes_of_a_result(home):
    add_chat(home, "long", shell("a", OK | {"output": "filler " * 2000 + "needle"}))
    for number in range(120):
        add_chat(home, f"later{number}", shell("b"))
    with state_db(home) as db:
        db.executescript(FULL_TEXT.replace("coalesce(content, '')", "substr(coalesce(content, ''), 1, 8192)"))
    assert [chat.id for chat in list_chats(Home(home), "needle filler").chats] == ["long"]


def test_a_copy_with_a_log_but_no_index_is_read_whole_and_left_as_it_is(home, tmp_path):
    (copy := tmp_path / "copy").mkdir()
    with state_db(home) as holder:
        holder.execute("SELECT * FROM sessions").fetchall()
        add_chat(home, "logged", shell("a"))
        for name in ("state.db", "state.db-wal"):
            (copy / name).write_bytes((home / name).read_bytes())
    before = {path: path.read_bytes() for path in copy.iterdir()}
    for mode in (0o500, 0o700):
        copy.chmod(mode)
        assert commands(copy, "last") == ["a"]
    assert {path: path.read_bytes() for path in copy.iterdir()} == before
