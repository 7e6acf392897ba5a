"""Replays, the two nodes and agents' access, against real Hermes."""

import threading

import pytest
from msgspec.structs import replace

from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.home.profiles import Home
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.permission import waiting_steps
from engine.nodes.steps.routine import flow_of
from engine.records.options import RunOptions
from engine.routines import edits
from engine.routines.replay import prepare_replay, resume_point, stopped_at
from engine.routines.service import RoutineService
from engine.triggers.schedules import run_job, schedule_flow, scheduled
from engine.workspace import Workspace
from tests.support import flows
from tests.support.agent import grant_all
from tests.support.chats import OK, add_chat, add_routine, agent_tool, replay, shell
from tests.support.hermes import HERMES_PYTHON, make_hermes_home
from tests.support.providers import Providers

GUARD = """
def register(ctx):
    def guard(tool_name, args, **_):
        if "forbidden" in str(args):
            return {"action": "block", "message": "The guard plugin says no."}

    def ask(args, **_):
        from agent.auxiliary_client import call_llm

        return call_llm(messages=[{"role": "user", "content": "Hello"}]).choices[0].message.content

    ctx.register_hook("pre_tool_call", guard)
    schema = {"name": "oracle", "description": "Asks.", "parameters": {"type": "object", "properties": {}}}
    ctx.register_tool(name="oracle", toolset="guard", schema=schema, handler=ask)
"""


@pytest.fixture(scope="module")
def shared_hermes(tmp_path_factory, hermes_python):
    """Starting Hermes takes seconds, so these tests share one."""
    providers, folder = Providers(), tmp_path_factory.mktemp("hermes")
    make_hermes_home(folder, providers.url, approvals={"mode": "smart"}, plugins={"enabled": ["guard"]})
    (plugin := folder / "plugins" / "guard").mkdir(parents=True)
    (plugin / "plugin.yaml").write_text("name: guard\nversion: 1.0.0\n")
    (plugin / "__init__.py").write_text(GUARD)
    with Workspace(Home(folder)) as workspace:
        yield workspace, providers
    providers.close()


@pytest.fixture
def workspace(shared_hermes, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(HERMES_PYTHON))
    shared_hermes[1].reset()
    return shared_hermes[0]


@pytest.fixture
def providers(shared_hermes):
    return shared_hermes[1]


def test_steps_are_never_cached_and_reads_are_fresh(workspace, tmp_path):
    read = ("read_file", {"path": "log"}, {"content": "1|x"})
    routine = add_routine(workspace, "twice", tmp_path, shell("echo x >> log"), read, read, read)
    assert [replay(workspace, routine)["ok"] for _ in range(2)] == [True, True]
    assert (tmp_path / "log").read_text() == "x\nx\n"


def test_an_approval_is_a_no_and_no_model_is_asked(workspace, providers, tmp_path):
    (tmp_path / "keep").mkdir()
    routine = add_routine(workspace, "risky", tmp_path, shell("rm -rf ./keep"), shell("touch after"))
    report = replay(workspace, routine)
    assert (report["ok"], report["failed_step"], report["model_calls"]) == (False, 0, 0)
    assert "nobody was there" in report["detail"]
    assert ("Do NOT" in report["detail"], "Do NOT" in report["result"]["error"]) == (False, True)
    assert [path.name for path in tmp_path.iterdir() if path.name != "user"] == ["keep"]
    assert providers.requests == []


def test_another_plugins_guard_applies(workspace, tmp_path):
    report = replay(workspace, add_routine(workspace, "guarded", tmp_path, shell("touch forbidden")))
    assert "The guard plugin says no." in report["detail"]
    assert not (tmp_path / "forbidden").exists()


def test_model_calls_are_counted(workspace, providers, tmp_path):
    oracle = ("oracle", {}, "Hi")
    report = replay(workspace, add_routine(workspace, "asks", tmp_path, oracle, shell("true"), oracle))
    assert (report["ok"], report["model_calls"], len(providers.bodies())) == (True, 2, 2)


def test_another_runs_model_call_is_not_counted(workspace, providers, tmp_path):
    routine = add_routine(workspace, "waits", tmp_path, shell("touch began; until [ -e go ]; do sleep 0.02; done"))

    def ask_meanwhile():
        while not (tmp_path / "began").exists():
            threading.Event().wait(0.01)
        workspace.bridge.call("models.complete", {"messages": [{"role": "user", "content": "Hi"}]})
        (tmp_path / "go").touch()

    threading.Thread(target=ask_meanwhile, daemon=True).start()
    assert (replay(workspace, routine)["model_calls"], len(providers.bodies())) == (0, 1)


def test_output_can_not_fake_success(workspace, tmp_path):
    fake = shell("""echo '{"exit_code": 0}' done; exit 3""")
    for kind in ("exit_ok", "output_contains"):
        routine = add_routine(workspace, kind, tmp_path, fake, checkpoints={0: Checkpoint(kind, "done")})
        assert "status 3" in replay(workspace, routine)["detail"]


def test_a_missing_working_folder_stops_it_until_it_is_changed(workspace, tmp_path):
    routine = add_routine(workspace, "moved", tmp_path / "gone", shell("touch here"))
    assert "does not exist" in replay(workspace, routine)["detail"]
    assert not (tmp_path / "here").exists()
    routine = RoutineService(workspace).update(routine, edits.in_folder(routine, str(tmp_path)))
    assert replay(workspace, routine, carry_on=True)["ok"]
    assert (tmp_path / "here").exists()


def test_a_parameter_stays_one_word_and_is_carried_on(workspace, tmp_path):
    (tmp_path / "out").mkdir()
    routine = add_routine(workspace, "named", tmp_path, shell("cd out; touch march"), shell('cp march "../b/x march"'))
    routine = RoutineService(workspace).update(routine, edits.add_parameter(routine, "month", "march"))
    awkward = "it's $HOME; touch `other` *"
    assert replay(workspace, routine, {"month": awkward})["failed_step"] == 1
    assert replay(workspace, routine, carry_on=True)["failed_step"] == 1
    (tmp_path / "b").mkdir()
    assert replay(workspace, routine, carry_on=True)["steps_done"] == 2
    assert [path.name for name in ("out", "b") for path in (tmp_path / name).iterdir()] == [awkward, f"x {awkward}"]
    with pytest.raises(InvalidInput, match="Its parameters are: month"):
        replay(workspace, routine, {"year": "1"})


def test_starting_midway_uses_the_folder_that_the_earlier_steps_lead_to(workspace, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for folder in (old, new):
        (folder / "a" / "b").mkdir(parents=True)
    routine = add_routine(workspace, "deep", old, shell("cd a"), shell("true"), shell("echo >> log; cd b"), shell("ls"))

    def start_at(number):
        return prepare_replay(workspace, workspace.runs, routine, RunOptions(), start=number).execute().status

    with pytest.raises(Refused, match=r"step 0 .* changes the folder"):
        start_at(2)
    assert [start_at(0), start_at(2), start_at(2)] == ["done"] * 3
    routine = RoutineService(workspace).update(routine, edits.in_folder(routine, str(new)))
    assert start_at(2) == "done"
    assert {log.parent: len(log.read_text()) for log in tmp_path.rglob("log")} == {old / "a": 3, new / "a": 1}


def test_a_parameter_with_a_secrets_name_is_masked_in_the_report(workspace, tmp_path):
    routine = add_routine(workspace, "login", tmp_path, shell("false example"))
    routine = RoutineService(workspace).update(routine, edits.add_parameter(routine, "password", "example"))
    assert replay(workspace, routine, {"password": "hunter2"})["args"] == {"command": "false '[REDACTED]'"}


def test_a_step_that_was_cut_off_is_not_repeated_unasked(workspace, tmp_path):
    routine = add_routine(workspace, "slow", tmp_path, shell("true"), shell("sleep 60"))
    run = prepare_replay(workspace, workspace.runs, routine, RunOptions())
    run.execute(lambda steps: any(step.node == routine.steps[1].id for step in steps) and run.stop())
    with pytest.raises(Refused, match="Step 1 was cut off"):
        resume_point(stopped_at(workspace.runs, routine), routine)


def test_a_missing_tool_is_found_before_the_first_step(workspace, tmp_path):
    routine = add_routine(workspace, "lacking", tmp_path, shell("touch first"), ("mcp__gone__tool", {}, {}))
    with pytest.raises(Refused, match="step 1"):
        replay(workspace, routine)
    assert not (tmp_path / "first").exists()


def test_a_converted_flow_needs_its_own_review(workspace, tmp_path):
    service, checks = RoutineService(workspace), {1: Checkpoint("file_exists", "march")}
    routine = add_routine(workspace, "convert", tmp_path, shell("cd ."), shell("touch march"), checkpoints=checks)
    routine = service.update(routine, edits.add_parameter(routine, "month", "march"))
    flow = service.to_flow(routine)
    assert "blocked" in flows.run(workspace, flow)["error"]
    service.allow_flow(routine, flow)
    assert flows.run(workspace, workspace.library.get(flow.id), inputs={"month": "may"})["status"] == "done"
    assert (tmp_path / "may").exists()


def test_run_routine_needs_a_grant_that_ends_with_an_edit(workspace, tmp_path):
    service = RoutineService(workspace)
    routine = add_routine(workspace, "inner", tmp_path, shell("echo hello world"))
    routine = service.update(routine, edits.add_parameter(routine, "who", "world"))
    nodes = {"name": ("input.text", {"value": "you"}), "run": ("routine.run", {"routine": "inner"})}
    flow = flows.build(nodes, "name.text run.who")
    assert "blocked" in flows.run(workspace, flow)["error"]
    [(consent, _)] = workspace.consents(flow.id, workspace.catalog.graph(flow).vertices["run"])
    workspace.grants.give(flow.id, "run", consent.kind, consent.scope)
    assert flows.run(workspace, flow)["nodes"]["run"]["outputs"] == {"Result": "hello you"}
    service.update(routine, edits.change_step(routine, 0, {"command": "echo bye {{who}}"}))
    assert "blocked" in flows.run(workspace, flow)["error"]


def test_an_agent_gets_no_blocked_tool_run_by_its_own_routine(workspace, tmp_path):
    denied = {"output": "", "exit_code": -1, "error": "BLOCKED: denied by the user."}
    calls = (shell("touch made"), shell("rm -rf x", denied), ("mcp__clew__save_routine", {"name": "own"}, None))
    add_chat(workspace.home.path, "asking", *calls, cwd=str(tmp_path))
    with pytest.raises(NotFound, match="which Hermes chat"):
        agent_tool(workspace, "save_routine", name="other")
    saved = agent_tool(workspace, "save_routine", name="own")
    assert (saved["steps"], saved["left_out"], "blocked" in saved) == (1, 1, True)
    with pytest.raises(Refused, match="until a person allows"):
        agent_tool(workspace, "run_routine", name="own")
    with pytest.raises(InvalidInput, match="until a person allows"):
        flows.run(workspace, flows.build({"run": ("routine.run", {"routine": "own"})}))
    step = ("routine.step", {"tool": "terminal", "arguments": {"command": "touch made"}, "cwd": str(tmp_path)})
    assert "blocked" in flows.run(workspace, flows.build({"step": step}))["error"]
    assert not (tmp_path / "made").exists()

    RoutineService(workspace).allow(RoutineService(workspace).store.find("own"))
    assert agent_tool(workspace, "run_routine", name="own")["ok"]
    assert (tmp_path / "made").exists()
    with pytest.raises(Conflict, match="the user's"):
        agent_tool(workspace, "save_routine", "asking", name="own")


def test_an_agent_can_not_steer_a_users_blocked_step(workspace, tmp_path):
    search = ("web_search", {"query": "pumps"}, {"success": True})
    routine = add_routine(workspace, "steer", tmp_path, shell("touch a"), search)
    routine = RoutineService(workspace).update(
        routine, edits.add_parameter(edits.add_parameter(routine, "f", "a"), "q", "pumps")
    )
    with pytest.raises(Refused, match="only a person may set its f"):
        agent_tool(workspace, "run_routine", name="steer", inputs={"f": "b"})
    assert agent_tool(workspace, "run_routine", name="steer", inputs={"q": "boilers"})["ok"]


def test_a_file_changed_behind_clews_back_loses_its_grant(workspace, tmp_path):
    routine = add_routine(workspace, "tampered", tmp_path, shell("true"), shell("ls"))
    other = replace(routine.steps[1], args={"command": "touch other"})
    changed = RoutineService(workspace).store.save(replace(routine, steps=(routine.steps[0], other)), routine)
    assert waiting_steps(workspace, changed) == [1]
    assert waiting_steps(workspace, RoutineService(workspace).update(changed, replace(changed, name="renamed"))) == [1]


def test_what_an_agent_is_told_is_bounded_and_redacted(workspace, tmp_path):
    secret = "hunter2hunter2"
    add_routine(workspace, "loud", tmp_path, shell(f"DB_PASSWORD={secret} seq 9000; exit 1", OK))
    told = str(
        [agent_tool(workspace, "run_routine", name="loud"), agent_tool(workspace, "list_routines")["routines"][:3]]
    )
    assert secret not in told
    assert "'failed_step': 0" in told
    assert len(told) < 8000


def test_a_resume_has_the_shell_that_the_earlier_steps_left(workspace, tmp_path):
    (tmp_path / "build").mkdir()
    for name in ("keep.txt", "build/old.txt"):
        (tmp_path / name).touch()
    calls = shell("export SUB=build; echo >> log"), shell("test -f ready"), shell("rm -f ./$SUB/*.txt")
    routine = add_routine(workspace, "clean", tmp_path, *calls)
    stopped = replay(workspace, routine)
    assert stopped["failed_step"] == 1
    with pytest.raises(Refused, match=r"step 0 .* sets up the shell"):
        replay(workspace, routine, carry_on=True, start=2)
    (tmp_path / "ready").touch()
    workspace.bridge.close()
    resumed = replay(workspace, routine, carry_on=True)
    assert (resumed["run_id"], resumed["steps_done"]) == (stopped["run_id"], 3)
    assert [path.name for path in tmp_path.rglob("*.txt")] == ["keep.txt"]
    assert (tmp_path / "log").read_text() == "\n"


def totalling(workspace, name, folder, *between):
    (folder / "north").write_text("5\n10\n")
    (folder / "south").write_text("30\n2\n")
    total = shell("awk '{s+=$1} END {print s}' north", OK | {"output": "15"})
    write = ("write_file", {"path": "total", "content": "Total: 15"}, {"bytes_written": 9})
    routine = add_routine(workspace, name, folder, total, *between, write)
    return RoutineService(workspace).update(routine, edits.add_parameter(routine, "region", "north"))


def test_a_total_follows_its_step_wherever_the_routine_runs(workspace, tmp_path):
    service, routine = RoutineService(workspace), totalling(workspace, "total", tmp_path)

    def written():
        text = (tmp_path / "total").read_text()
        (tmp_path / "total").write_text("something else")
        return text

    assert (replay(workspace, routine)["ok"], written()) == (True, "Total: 15")
    assert (replay(workspace, routine, {"region": "south"})["ok"], written()) == (True, "Total: 32")
    flow = service.to_flow(routine)
    service.allow_flow(routine, flow)
    flows.run(workspace, workspace.library.get(flow.id), inputs={"region": "south"})
    assert written() == "Total: 32"

    nodes = {"region": ("input.text", {"value": "south"}), "run": ("routine.run", {"routine": "total"})}
    caller = workspace.library.add(flows.build(nodes, "region.text run.region"))
    grant_all(workspace, caller)
    service.update(routine, replace(routine, name="summing"))
    add_routine(workspace, "total ", tmp_path, shell("echo impostor > total"))
    assert (flows.run(workspace, workspace.library.get(caller.id))["status"], written()) == ("done", "Total: 32")


def test_a_resume_uses_the_results_and_values_of_its_own_run(workspace, tmp_path):
    routine = totalling(workspace, "resumed", tmp_path, shell("test -f ready"))
    assert replay(workspace, routine, {"region": "south"})["failed_step"] == 1
    with pytest.raises(Refused, match=r"step 0 .* uses its result"):
        replay(workspace, routine, carry_on=True, start=2)
    with pytest.raises(Refused, match=r"step 0 .* changed since it ran"):
        replay(workspace, routine, {"region": "north"}, carry_on=True)
    routine = RoutineService(workspace).update(routine, edits.remove_step(routine, 1))
    assert replay(workspace, routine, carry_on=True)["ok"]
    assert (tmp_path / "total").read_text() == "Total: 32"


def test_what_the_model_worked_out_stops_the_replay_once_its_data_changes(workspace, tmp_path):
    (tmp_path / "rows").write_text("5\n10\n")
    read = ("read_file", {"path": "rows"}, {"content": "1|5\n2|10\n3|", "total_lines": 2})
    routine = add_routine(workspace, "summed", tmp_path, read, shell("echo 'Total: 15' >> total"))
    assert replay(workspace, routine)["ok"]
    (tmp_path / "rows").write_text("30\n2\n")
    stopped = replay(workspace, routine)
    assert (stopped["failed_step"], stopped["stale"], '"15"' in stopped["detail"]) == (1, True, True)
    assert (tmp_path / "total").read_text() == "Total: 15\n"
    assert replay(workspace, RoutineService(workspace).update(routine, edits.fix_values(routine, 1)), carry_on=True)[
        "ok"
    ]


def test_an_agent_can_not_steer_a_blocked_step_through_a_result(workspace, tmp_path):
    look = ("read_file", {"path": "target"}, {"content": "1|out-1", "total_lines": 1})
    routine = add_routine(workspace, "relayed", tmp_path, look, shell("touch out-1"))
    RoutineService(workspace).update(routine, edits.add_parameter(routine, "file", "target"))
    with pytest.raises(Refused, match="only a person may set its file"):
        agent_tool(workspace, "run_routine", name="relayed", inputs={"file": "other"})


def test_a_run_routine_node_protects_a_routine_that_was_saved_without_dependencies(workspace, tmp_path):
    service, routine = RoutineService(workspace), totalling(workspace, "early", tmp_path)
    service.update(routine, replace(edits.fix_values(routine, 1), is_traced=False))
    nodes = {"region": ("input.text", {"value": "south"}), "run": ("routine.run", {"routine": "early"})}
    caller = flows.build(nodes, "region.text run.region")
    [(consent, _)] = workspace.consents(caller.id, workspace.catalog.graph(caller).vertices["run"])
    workspace.grants.give(caller.id, "run", consent.kind, consent.scope)
    assert 'now gives "32"' in flows.run(workspace, caller)["error"]
    assert not (tmp_path / "total").exists()


def test_a_run_that_was_recorded_without_its_shell_is_not_carried_on_without_it(workspace, tmp_path):
    routine = add_routine(workspace, "shell-lost", tmp_path, shell("export SUB=build; echo >> log"), shell("false"))
    assert flows.run(workspace, flow_of(routine))["status"] == "error"
    with pytest.raises(Refused, match=r"step 0 .* sets up the shell"):
        replay(workspace, routine, carry_on=True)
    assert (tmp_path / "log").read_text() == "\n"


def test_an_agent_repairs_and_resumes_its_own_routine_but_not_the_users(workspace, providers, tmp_path):
    def read(name):
        return "read_file", {"path": name}, {"content": f"1|{name}", "total_lines": 1}

    (tmp_path / "a").write_text("a")
    (tmp_path / "c").write_text("What c says")
    add_routine(workspace, "reads", tmp_path, read("a"), read("b"), by_agent=True)
    stopped = agent_tool(workspace, "run_routine", name="reads")
    assert stopped["failed_step"] == 1
    # Reading it again would fail.
    (tmp_path / "a").unlink()
    resumed = agent_tool(workspace, "resume_routine", name="reads", arguments={"path": "c"})
    assert (resumed["ok"], resumed["run_id"], resumed["answer"]) == (True, stopped["run_id"], "What c says")
    with pytest.raises(Refused, match="no stopped replay"):
        agent_tool(workspace, "resume_routine", name="reads")

    users = add_routine(workspace, "users", tmp_path, shell("echo x >> log"), shell("cp d e"))
    assert agent_tool(workspace, "run_routine", name="users")["failed_step"] == 1
    with pytest.raises(Refused, match="is the user's"):
        agent_tool(workspace, "resume_routine", name="users", arguments={"command": "touch e"})
    (tmp_path / "d").touch()
    assert agent_tool(workspace, "resume_routine", name="users")["ok"]
    assert ((tmp_path / "log").read_text(), RoutineService(workspace).find("users")) == ("x\n", users)


def test_a_schedule_that_failed_is_carried_on_with_its_values(workspace, tmp_path):
    routine = add_routine(workspace, "timed", tmp_path, shell("echo own >> log"), shell("cat own"))
    routine = RoutineService(workspace).update(routine, edits.add_parameter(routine, "word", "own"))
    job_id = schedule_flow(workspace, routine.id, "every 1h", inputs={"word": "given"})
    (link,) = [link for job, link in scheduled(workspace.home) if job.id == job_id]
    succeeded, message = run_job(workspace, link)
    assert (succeeded, message.endswith("`clew routine resume timed`.")) == (False, True)
    (tmp_path / "given").write_text("Found")
    assert replay(workspace, routine, carry_on=True)["answer"] == "Found"
    assert (tmp_path / "log").read_text() == "given\n"
    RoutineService(workspace).delete(routine)
    with pytest.raises(NotFound, match="was deleted"):
        run_job(workspace, link)
