"""A client and its session, over pipes that break, fall silent or lead to a new engine."""

import json
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import pytest
from msgspec.structs import replace

from engine.api import ConnectionState, Progress, cache, chat, flows, media, profiles, runs, schedules, texts
from engine.api.core import serialised
from engine.api.flows import FlowDocument
from engine.api.texts import TextRef
from engine.errors import Cancelled, ClewError, Conflict, InvalidInput, NotFound, Refused
from engine.flow.document import flow_to_bytes
from engine.remote import handshake, messages, session
from engine.remote.channel import Channel
from engine.remote.errors import CannotConnect, Offline, OutcomeUnknown
from engine.remote.fetched_files import FetchedFiles
from tests.engine.api.test_chat import AGENT
from tests.support.crons import KEY, job, put, write_jobs
from tests.support.flows import add_blocking_type, build
from tests.support.piped import QUICK, PipedServer
from tests.support.windows import IS_WINDOWS

PATIENCE_S = 30


@pytest.fixture
def server(workspace):
    return PipedServer(workspace)


@pytest.fixture
def api(server):
    with server.api() as opened:
        profiles.current(opened)
        yield opened


@pytest.fixture
def aside():
    with ThreadPoolExecutor(8) as pool:
        yield pool.submit


class Held:
    """Stands in for a use case's work: it counts its calls, and ends when it is let go or stopped."""

    def __init__(self, use_case, monkeypatch):
        self.begun, self.let_go, self.calls = SimpleQueue(), threading.Event(), 0
        serialised.signature_of(use_case.name)
        monkeypatch.setattr(use_case, "function", self)

    def __call__(self, context, **arguments):
        self.calls += 1
        self.begun.put(None)
        context.report("begun")
        while not self.let_go.wait(0.005):
            context.cancellation.raise_if_cancelled()
        context.report("ending")
        return 7

    def wait(self):
        self.begun.get(timeout=PATIENCE_S)


def states_of(api):
    """Gives `next_one(status)`."""
    heard = SimpleQueue()
    api.subscribe(ConnectionState, heard.put)

    def next_one(status):
        while (state := heard.get(timeout=PATIENCE_S)).status != status:
            pass
        return state

    return next_one


def test_cuts_at_100_random_moments_lose_nothing_and_repeat_nothing(api, server, workspace, home):
    dice, effects, rounds = random.Random(16), [], 0
    add_blocking_type(workspace, "effect", lambda call: effects.append(call.inputs["value"]) or call.inputs)
    write_jobs(home, job(script="note.sh"))
    script, text = TextRef("job", "job1", "script"), "echo\n"
    put(home / "scripts" / "note.sh", text)
    flow = workspace.library.add(build({"a": ("input.text", {"value": ""}), "b": "effect"}, "a.text b.value"))
    first = flow.revision

    def cut_soon():
        if server.pipes[-1].budget is None:
            server.pipes[-1].budget = dice.randrange(1500)

    while len(server.pipes) <= 100:
        rounds += 1
        cut_soon()
        flow = flows.save(api, replace(flow, description=f"Saved {rounds} times"), flow)
        cut_soon()
        texts.save(api, script, text, text := f"{text}echo {rounds}\n")
        cut_soon()
        flows.create(api, f"Flow {rounds}")
        cut_soon()
        run_id = runs.start(api, flow.id, runs.RunChoices(inputs={"a": str(rounds)})).id
        cut_soon()
        assert runs.wait(api, run_id, PATIENCE_S).status == "done"
    assert workspace.library.get(flow.id) == flow and flow.revision == first + rounds
    assert (home / "scripts" / "note.sh").read_text() == text
    assert len(workspace.library.entries()) == rounds + 1
    assert effects == [str(number) for number in range(1, rounds + 1)]


def test_a_command_that_is_under_way_at_a_cut_ends_once_and_its_progress_is_heard(api, server, monkeypatch, aside):
    held, state, news, task = Held(cache.clear, monkeypatch), states_of(api), [], api.new_task()
    api.subscribe(Progress, lambda event: news.append(event.text))
    result = aside(cache.clear, task)
    held.wait()
    assert cache.size(api) == 0
    server.is_reachable = False
    server.cut()
    assert state("offline").fault == "lost"
    held.let_go.set()
    server.is_reachable = True
    assert (result.result(PATIENCE_S), held.calls, news) == (7, 1, ["begun", "ending"])
    assert not state("online").engine_restarted


def test_stop_reaches_long_work(api, monkeypatch, aside):
    held, task = Held(cache.clear, monkeypatch), api.new_task()
    result = aside(cache.clear, task)
    held.wait()
    task.stop()
    with pytest.raises(Cancelled):
        result.result(PATIENCE_S)


def test_after_the_engine_has_died_a_query_is_asked_again_and_a_command_is_not(api, server, monkeypatch, aside):
    command, query, state = Held(cache.clear, monkeypatch), Held(cache.size, monkeypatch), states_of(api)
    changes = SimpleQueue()
    api.subscribe(Progress, changes.put)
    cleared, size = aside(cache.clear, api), aside(cache.size, api)
    command.wait(), query.wait()
    server.start_engine()
    server.cut()
    with pytest.raises(OutcomeUnknown, match="outcome is unknown"):
        cleared.result(PATIENCE_S)
    command.let_go.set(), query.let_go.set()
    assert (size.result(PATIENCE_S), command.calls, query.calls) == (7, 1, 2)
    assert state("offline") and state("online").engine_restarted
    cache.size(api.new_task())
    assert changes.get(timeout=PATIENCE_S).text == "begun"


def test_a_silent_link_is_noticed_and_listeners_are_told_to_catch_up(server, monkeypatch):
    monkeypatch.setattr("engine.remote.channel.HEARTBEAT_S", 0.05)
    monkeypatch.delitem(session.WATCHERS, flows.FlowsChanged)
    with server.api(times=replace(QUICK, silence_s=0.4)) as api:
        state, changes = states_of(api), SimpleQueue()
        api.subscribe(flows.FlowsChanged, changes.put)
        state("online")
        server.pipes[-1].silent = True
        assert cache.size(api) == 0
        assert "Nothing has arrived" in state("offline").detail
        assert changes.get(timeout=PATIENCE_S) == flows.FlowsChanged()


def test_a_call_that_gives_up_on_a_long_outage_is_never_made_later(server, workspace):
    with server.api(times=replace(QUICK, offline_s=0.2)) as api:
        state = states_of(api)
        state("online")
        server.is_reachable = False
        server.cut()
        state("offline")
        with pytest.raises(Offline):
            flows.create(api, "Given up")
        server.is_reachable = True
        state("online")
        flows.create(api, "Later")
    assert [entry.name for entry in workspace.library.entries()] == ["Later"]


def test_a_chat_goes_on_across_a_cut(api, server, monkeypatch):
    monkeypatch.setattr("engine.chat.session._launch", lambda *_: ([sys.executable, "-c", AGENT], {}))
    heard, passages = SimpleQueue(), {}
    for kind in (chat.ChatUpdated, chat.ChatToolUsed):
        api.subscribe(kind, lambda event: heard.put(event.news))
    chat_id = chat.start(api)
    chat.send(api, chat_id, "Hello")
    server.cut()
    while not isinstance(news := heard.get(timeout=60), chat.TurnEnded):
        if isinstance(news, chat.ChatText):
            passages[news.number] = news.text
        elif isinstance(news, chat.PermissionRequest):
            server.cut()
            chat.answer(api, chat_id, news.id, "yes")
            server.cut()
    assert list(passages.values()) == ["It is [REDACTED].", "yes"]


@pytest.mark.parametrize("difference", ["version", "protocol", "signatures", "only the source"])
def test_clews_that_cannot_talk_say_so_before_anything_is_changed(server, home, monkeypatch, difference):
    welcome = session.ServedSession._welcome
    other = {
        "version": {"version": "9.0"},
        "protocol": {"protocol": 0},
        "signatures": {"signatures": "other"},
        "only the source": {"signatures": handshake.signatures_digest()},
    }[difference]
    monkeypatch.setattr(session.ServedSession, "_welcome", lambda *given: replace(welcome(*given), **other))
    with server.api() as api:
        if difference == "only the source":
            assert flows.create(api, "Made").name == "Made"
            return
        with pytest.raises(CannotConnect, match=r"nothing was changed\. `clew remote setup ssh://server`"):
            flows.create(api, "Made")
        assert states_of(api)("failed").fault == "version"
        assert not list(home.iterdir())
        monkeypatch.setattr(session.ServedSession, "_welcome", welcome)
        api.reconnect()
        assert flows.create(api, "Made").name == "Made"


def test_the_signatures_digest_follows_a_field_deep_inside_a_type():
    import msgspec

    def outer(field_type):
        return list[msgspec.defstruct("Outer", [("inner", msgspec.defstruct("Inner", [("size", field_type)]) | None)])]

    assert handshake._shape(outer(int)) == handshake._shape(outer(int)) != handshake._shape(outer(str))


def test_the_server_holds_an_agent_to_its_limits_whatever_it_claims(workspace, home):
    write_jobs(home, job(prompt=f"Use {KEY}"))
    with PipedServer(workspace, caller=b"agent").api() as api:
        assert KEY not in texts.read(api.revealing(), TextRef("job", "job1", "prompt"))
        for request in (lambda: chat.start(api), lambda: api.local_file("runs/r_1/1.jsonl")):
            with pytest.raises(Refused, match="An agent can't"):
                request()


def test_another_profile_shares_the_link_and_stays_read_only(api, server, home):
    put(home / "profiles" / "work" / "config.yaml", "")
    with pytest.raises(NotFound, match="no profile"):
        api.in_profile("play")
    with api.in_profile("work", read_only=True) as other:
        api.close()
        assert (profiles.current(other).name, profiles.current(other).address) == ("work", "ssh://server")
        with pytest.raises(Refused, match="read-only"):
            flows.create(other, "Made")
    assert len(server.pipes) == 1


def test_a_bug_on_the_server_is_an_error_of_that_call_alone(api, monkeypatch, caplog):
    serialised.signature_of(cache.clear.name)
    monkeypatch.setattr(cache.clear, "function", lambda context, **_: {}[KEY])
    with pytest.raises(ClewError, match=r"on the server: KeyError: '\[REDACTED\]'"):
        cache.clear(api)
    assert cache.size(api) == 0


def test_an_error_from_the_server_imports_nothing():
    sys.modules.pop("engine.demo.home", None)
    kinds = ["engine.demo.home:Fault", "os:system", "engine.errors:Conflict"]
    details = {"calls": [1], "__class__": 1, "args": 2}
    sent = {"kinds": kinds, "message": "No.", "code": "conflict", "exit_status": 0, "details": details}
    error = serialised.decode_error(json.dumps(sent).encode())
    assert (type(error), str(error), error.calls, error.exit_status) == (Conflict, "No.", [1], 1)
    assert "engine.demo.home" not in sys.modules


def test_a_file_of_the_clients_machine_is_not_taken_for_the_servers_at_that_path(api, workspace):
    saved = workspace.library.add(build({"a": "input.text"}, name="On the server"))
    document = FlowDocument(build({"b": "input.text"}, name="Sent"), str(workspace.library.path(saved.id)), (1, 2, 3))
    assert (flows.get(api, document).name, flows.get(api, document).id != saved.id) == ("Sent", True)


def test_media_comes_in_pieces_into_a_private_folder_that_goes_with_the_link(api, server, workspace, monkeypatch):
    monkeypatch.setattr(messages, "PIECE_BYTES", 100_000)
    content, original = random.Random(1).randbytes(350_000), workspace.data_dir / "uploads" / "a" / "my photo.png"
    original.parent.mkdir(parents=True)
    original.write_bytes(content)
    server.pipes[-1].budget = 150_000
    file_id = media.file_id(api, str(original))
    copy = api.local_file(file_id)
    assert (copy.read_bytes(), copy.suffix) == (content, ".png")
    assert IS_WINDOWS or copy.parent.stat().st_mode & 0o077 == 0
    before = len(server.traffic)
    assert api.local_file(file_id) == copy and len(server.traffic) - before < 1000
    original.write_bytes(b"changed")
    assert api.local_file(file_id).read_bytes() == b"changed" and not copy.exists()
    api.close()
    assert not copy.parent.exists()


def test_fetched_files_are_bounded_and_named_here():
    files = FetchedFiles(limit=25)
    names = ("../../.bashrc/", "a.png/../../x", "C:\\b.mp4")
    copies = [files.fetch(name, name, lambda *_: ((0, 10, 0), bytes(10))) for name in names]
    assert [(copy.exists(), copy.suffix) for copy in copies] == [(False, ""), (True, ""), (True, ".mp4")]
    with pytest.raises(InvalidInput, match="up to 25 bytes"):
        files.fetch("large", "large", lambda *_: ((0, 26, 0), b"x"))
    with pytest.raises(Conflict):
        files.fetch("endless", "endless", lambda *_: ((0, 10, 0), bytes(7)))
    assert set(copies[0].parent.iterdir()) == set(copies[1:])
    files.close()


def test_a_link_that_greets_and_then_breaks_each_time_is_given_up(server, monkeypatch):
    def break_off(self, pipe, *_):
        pipe.close()
        return "What arrived was damaged."

    monkeypatch.setattr(Channel, "carry", break_off)
    with server.api(times=replace(QUICK, offline_s=0.2)) as api, pytest.raises(Offline, match="damaged"):
        cache.size(api)


@pytest.mark.parametrize("add", [partial(schedules.add_job, when="every 1h"), schedules.add_route])
def test_a_job_or_a_route_runs_a_copy_of_the_clients_file(api, workspace, tmp_path, add, hermes):
    """The server has another flow at the same path."""
    path = put(tmp_path / "digest.json", flow_to_bytes(build({"a": "input.text"}, name="The server's")).decode())
    sent = FlowDocument(build({"a": "input.text"}, name="Mine"), str(path))
    assert "a copy" in add(api, sent).warnings[0]
    (listed,) = schedules.listing(api, sent)
    runs_there = workspace.library.open(listed.flow)
    assert (runs_there.name, runs_there.id) == ("Mine", flows.get(api, sent).id)
