"""Replay beside the bare bridge call, the chat list on a large state.db, and the redactor."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
from PySide6.QtWidgets import QApplication

from app.cli.main_window import new_main_window
from app.shell.startup import start_qt
from engine.home.profiles import Home
from engine.learning.chats import list_chats
from engine.learning.transcript import read_transcript
from engine.storage.redact import redact
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure, side_by_side
from tests.support.chats import FULL_TEXT, OK, add_routine, agent_tool, replay, shell, state_db
from tests.support.display import use_own_display
from tests.support.hermes import HERMES_PYTHON, REPO, make_hermes_home
from tests.support.providers import Providers
from tests.support.serialised import local_api_of

# Named as a tool that acts, so that no step is held to the result of the one before.
_IDLE_TOOL = """
def register(ctx):
    schema = {"name": "send", "description": "Does nothing.", "parameters": {"type": "object", "properties": {}}}
    ctx.register_tool(name="send", toolset="send", schema=schema, handler=lambda args, **_: '{"result": "ok"}')
"""
_COUNTING = "WITH RECURSIVE n(i) AS (SELECT ?1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?2)"
_PER_CHAT = 40
_LOG = (
    '2027-01-02 09:00:01 INFO GET https://example.org/items?page=2 -> {"id": 17, "key": "name", "input_tokens": 1200}\n'
    "The job passed its checks, and the author's notes on keyboard access were filed under docs/reports.\n"
    * 20
    + "export MY_API_KEY=q7Zp2Lx9Vb4Nc8Rt5Kw3\n"
)
_PEER_REDACTOR = """
import sys, time
from agent.redact import redact_sensitive_text
text = sys.stdin.read()
start = time.process_time()
assert redact_sensitive_text(text, force=True) != text
print((time.process_time() - start) * 1000)
"""


def measure():
    providers, home = Providers(), Home(Path("home").absolute())
    # Blocked, as the terminal is, so that each step's grant is checked too.
    plugins = {"enabled": ["send"], "config": {"clew": {"blocked_tools": ["send"]}}}
    make_hermes_home(home.path, providers.url, plugins=plugins)
    (plugin := home.path / "plugins" / "send").mkdir(parents=True)
    (plugin / "plugin.yaml").write_text("name: send\nversion: 1.0.0\n")
    (plugin / "__init__.py").write_text(_IDLE_TOOL)
    with Workspace(home) as workspace:
        for steps in (20, 200):
            yield from _replays(workspace, steps)
        yield from _replays_in_a_window(workspace)
    providers.close()
    for messages in (20_000, 200_000):
        yield from _chats(messages)
    yield from _redaction(home)


def _replays(workspace, steps):
    routine = add_routine(workspace, f"idle-{steps}", Path.cwd(), *[("send", {"n": n}, {}) for n in range(steps)])

    def bare():
        for number in range(steps):
            workspace.bridge.call("toolbox.run", {"name": "send", "arguments": {"n": number}})

    def replayed():
        assert (report := replay(workspace, routine))["steps_done"] == steps, report

    def by_agent():
        assert agent_tool(workspace, "run_routine", name=routine.name)["ok"]

    calls, ours, agents = side_by_side(bare, replayed, by_agent, repeats=41 if steps < 100 else 15)
    yield Figure(f"What replay adds to the bare bridge call, per step of {steps}", (ours - calls) / steps, at_most=1)
    yield Figure(f"The agent tool run_routine, {steps} steps", agents)


def _replays_in_a_window(workspace):
    window = _window(workspace)
    view = window.page.routine_view

    def open_and_replay(steps):
        start = time.perf_counter()
        window.page.show_target(f"idle-{steps}")
        _until(lambda: len(view.current.routine.steps) == steps and view.replays.run and view.canvas.hasFocus())
        opened, earlier = time.perf_counter(), view.replays.run.header.id
        view.replays.start()
        stall = _until(lambda: view.replays.run.header.id != earlier and not view.replays.running)
        return (opened - start) * 1000, (time.perf_counter() - opened) * 1000, stall

    rounds = [{steps: open_and_replay(steps) for steps in (200, 20)} for _ in range(7)]
    for steps in (200, 20):
        opened, replayed, stall = map(statistics.median, zip(*(each[steps] for each in rounds), strict=True))
        yield Figure(f"The window opens a routine of {steps} steps", opened)
        yield Figure(f"The window replays {steps} steps", replayed)
        yield Figure(f"Its longest stall meanwhile, {steps} steps", stall, at_most=100)
    window.close_now()


def _chats(messages):
    (folder := Path(f"chats-{messages}").absolute()).mkdir()
    _fill(folder, messages)
    home, size = Home(folder), f"{messages:,} messages"
    command = [sys.executable, "-m", "app", "--home", folder, "routine"]
    searched, thread, listed, saved = side_by_side(
        lambda: list_chats(home, "photos"),
        lambda: read_transcript(home, "last"),
        lambda: subprocess.run([*command, "chats"], cwd=REPO, capture_output=True, check=True),
        lambda: subprocess.run(
            [*command, "save", "x", "--chat", "last", "--replace"], cwd=REPO, capture_output=True, check=True
        ),
        repeats=3,
    )
    child = [sys.executable, "-m", __name__, folder]
    samples = [json.loads(subprocess.check_output(child, cwd=REPO)) for _ in range(3)]
    opened, grown = map(statistics.median, zip(*samples, strict=True))
    yield Figure(f"The window's chat list opens, {size}", opened, at_most=300)
    yield Figure(f"Memory that the list and a search add to the window, {size}", grown, "MB", at_most=20)
    yield Figure(f"Search for a word that every chat holds, {size}", searched)
    yield Figure(f"Read one chat's calls, {size}", thread)
    yield Figure(f"`clew routine chats`, {size}", listed)
    yield Figure(f"`clew routine save`, {size}", saved)


def _fill(folder, messages):
    tool, args, _ = shell("mv *.jpg photos/")
    calls = json.dumps([{"id": "c", "function": {"name": tool, "arguments": json.dumps(args)}}])
    with state_db(folder) as db:
        db.execute(
            f"{_COUNTING} INSERT INTO sessions (id, source, started_at, tool_call_count) "
            f"SELECT 'chat' || i, 'cli', 1790000000 + i, {_PER_CHAT // 2 - 1} FROM n",
            (0, messages // _PER_CHAT),
        )
        db.execute(
            f"{_COUNTING} INSERT INTO messages (session_id, timestamp, role, content, tool_calls, tool_call_id) "
            f"SELECT 'chat' || (i / {_PER_CHAT}), i, "
            f"iif(i % {_PER_CHAT} < 2, 'user', iif(i % 2, 'tool', 'assistant')), "
            f"iif(i % {_PER_CHAT} < 2, 'Sort folder ' || i, iif(i % 2, ?3, NULL)), iif(i % 2, NULL, ?4), 'c' FROM n",
            (0, messages, json.dumps(OK | {"output": "moved a file\n" * 30}), calls),
        )
        db.executescript(FULL_TEXT)


def _redaction(home):
    for megabytes in (1, 10):
        text = _LOG * (megabytes * 2**20 // len(_LOG))
        start = time.process_time()
        assert redact(text) != text
        ours = (time.process_time() - start) * 1000
        peer = subprocess.run(
            [HERMES_PYTHON, "-I", "-c", _PEER_REDACTOR],
            input=text.encode(),
            env=os.environ | {"HERMES_HOME": str(home.path)},
            stdout=subprocess.PIPE,
            check=True,
        )
        yield Figure(f"Redact a log of {megabytes} MiB", ours, "ms", float(peer.stdout), "Hermes' redactor", 2)


def _window(workspace):
    use_own_display()
    start_qt()
    window = new_main_window(local_api_of(workspace))
    window.open_target("routines")
    window.show()
    window.activateWindow()
    _until(lambda: window.page.current.details and window.isActiveWindow())
    window.repaint()
    return window


def _until(condition):
    """Gives the most CPU time, in ms, that one turn of the event loop took."""
    longest = 0
    while not condition():
        start = time.thread_time()
        QApplication.processEvents()
        longest = max(longest, time.thread_time() - start)
        time.sleep(0.001)
    return longest * 1000


def _open_chats(folder):
    """In a process of its own, so that its memory is the window's alone."""
    with Workspace(Home(folder)) as workspace:
        window = _window(workspace)
        page = window.page
        before, start = psutil.Process().memory_info().rss, time.perf_counter()
        page.new()
        _until(lambda: page.chats.visible_items)
        window.repaint()
        opened = (time.perf_counter() - start) * 1000
        page.chats.search.setText("photos")
        _until(lambda: page.chats.visible_items and page.chats.visible_items[0].keywords)
        print(json.dumps([opened, (psutil.Process().memory_info().rss - before) / 1e6]))
        window.close_now()


if __name__ == "__main__":
    _open_chats(Path(sys.argv[1]))
