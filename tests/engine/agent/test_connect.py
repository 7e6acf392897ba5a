import json
import shlex
import subprocess
import sys

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from engine.agent.table import tools
from engine.home import clew_command as command_module
from engine.home.clew_command import clew_command
from engine.home.profiles import Home
from tests.support.agent import GREETING, hermes_cli, script_model
from tests.support.flows import build, run
from tests.support.hermes import HERMES_PYTHON


def test_the_command_works_from_any_folder(home, tmp_path, monkeypatch):
    (tmp_path / "engine.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = subprocess.run([*clew_command(Home(home)), "flow", "list", "--json"], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout) == []


def test_the_command_of_a_wheel_and_of_a_frozen_build_names_no_source(monkeypatch, tmp_path):
    monkeypatch.setattr(command_module, "_SOURCE", tmp_path / "python3.11" / "site-packages")
    assert clew_command()[-2:] == ["-m", "app"]
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "clew-window.exe"))
    assert clew_command() == [str(tmp_path / "clew.exe")]


def test_connect_and_disconnect_keep_the_config_and_the_data(clew, home):
    config = b'# Mine\r\nplugins:\r\n  enabled: ["other"]  # on\r\nmodel: x\r\n'
    (home / "config.yaml").write_bytes(config)
    clew("flow", "new", "Kept")
    assert clew("connect", "--check").status == 1
    assert clew("connect", "--json").json == {
        "state": "connected",
        "path": str(home / "plugins" / "clew"),
        "clashes": [],
    }
    assert (home / "config.yaml").read_bytes() == config.replace(b'"other"', b'"other", "clew"')
    (home / "plugins" / "clew" / "clew.json").write_text("{}")
    assert clew("connect", "--check", "--json").json["state"] == "outdated"
    assert clew("connect").status == clew("disconnect").status == clew("disconnect").status == 0
    assert (home / "config.yaml").read_bytes() == config
    assert not (home / "plugins" / "clew").exists()
    assert "Kept" in clew("flow", "list").out


def test_clashes_are_reported(clew, home):
    enabled = "[clew, flowcanvas, taskreel, hermes-skill-layers, renamed, arachne-flow, other]"
    (home / "config.yaml").write_text(f"plugins:\n  enabled: {enabled}\n  disabled: [arachne-flow, clew]\n")
    (home / "plugins" / "renamed").mkdir(parents=True)
    (home / "plugins" / "renamed" / "plugin.yaml").write_text("name: ariadne-thread\n")
    standing = clew("connect", "--json").json
    assert standing["state"] == "connected"
    assert [clash["plugin"] for clash in standing["clashes"]] == [
        "flowcanvas",
        "hermes-skill-layers",
        "renamed",
        "taskreel",
    ]


@pytest.mark.parametrize("verb", ["connect", "disconnect"])
def test_a_strangers_folder_and_a_broken_config_are_left_alone(clew, home, verb):
    (home / "config.yaml").write_text("plugins: [\n")
    assert "line 2" in clew(verb).err
    assert not (home / "plugins").exists()
    (home / "config.yaml").unlink()
    (home / "plugins" / "clew").mkdir(parents=True)
    (home / "plugins" / "clew" / "__init__.py").write_text("mine")
    assert clew(verb).status == 1
    assert (home / "plugins" / "clew" / "__init__.py").read_text() == "mine"


def test_mcp_serves_the_table(home):
    async def talk():
        program, *arguments = [*clew_command(Home(home)), "mcp"]
        async with stdio_client(StdioServerParameters(command=program, args=arguments)) as streams:  # noqa: SIM117
            async with ClientSession(*streams) as session:
                await session.initialize()
                listed = (await session.list_tools()).tools
                calls = (
                    ("flow_apply", {"name": "Greeting", "ops": GREETING}),
                    ("flow_run", {"flow": "Greeting"}),
                    ("flow_get", {"flow": "none"}),
                )
                return listed, [json.loads((await session.call_tool(*call)).content[0].text) for call in calls]

    listed, (_, ran, missing) = anyio.run(talk)
    assert {tool.name: tool.input_schema for tool in listed} == {
        n: t.schema()["parameters"] for n, t in tools().items()
    }
    assert ran["results"] == {"Greeting": "Hello, Ada!"}
    assert missing["code"] == "not_found"


def test_hermes_agent_saves_and_replays_a_routine_and_reads_layers(hermes, providers, clew, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("A note\n")
    clew("connect")
    results = script_model(
        providers,
        ("read_file", {"path": str(notes)}),
        ("no_such_tool", {}),
        ("save_routine", {"name": "notes"}),
        ("run_routine", {"name": "notes"}),
        ("list_routines", {}),
        ("skill_layers_list", {}),
        ("skill_view", {"name": "clew:flows"}),
    )
    assert "Finished" in hermes_cli("-z", "Go", cwd=tmp_path).stdout
    replayed, listed, layers, skill = map(json.loads, results[3:])
    assert (replayed["ok"], replayed["steps_done"], replayed["model_calls"]) == (True, 1, 0)
    assert [routine["name"] for routine in listed["routines"]] == ["notes"]
    assert layers["layers"] == []
    assert "flow_apply" in skill["content"]


def test_the_agents_terminal_does_not_pass_for_a_person(hermes, providers, workspace, tmp_path):
    waiting = run(workspace, build({"text": "input.text", "ask": "logic.ask"}, "text.text ask.value"))["id"]
    answer = shlex.join([*clew_command(workspace.home), "flow", "answer", waiting, "--json"])
    script_model(
        providers,
        ("terminal", {"command": f"test -t 0 && {answer} > said; touch ended", "pty": True, "background": True}),
        ("terminal", {"command": "for n in $(seq 600); do test -e ended && break; sleep 0.1; done"}),
    )
    hermes_cli("-z", "Answer it", cwd=tmp_path)
    assert json.loads((tmp_path / "said").read_text())["code"] == "refused"
    assert workspace.runs.header(waiting).status == "waiting"


def test_hermes_has_the_slash_command_and_the_layers_command(hermes, clew, home):
    clew("connect")
    clew("flow", "new", "Listed")
    ask = (
        "from hermes_cli import plugins; "
        "print(plugins.resolve_plugin_command_result(plugins.get_plugin_command_handler('flow')('')))"
    )

    def say():
        return subprocess.run([HERMES_PYTHON, "-I", "-c", ask], capture_output=True, text=True).stdout

    assert "Listed" in say()
    listed, missing = hermes_cli("skill-layers", "list"), hermes_cli("skill-layers", "status", "none", "--json")
    assert (listed.returncode, json.loads(listed.stdout)["ok"]) == (0, True)
    assert (missing.returncode > 0, json.loads(missing.stdout)["ok"]) == (True, False)
    link = home / "plugins" / "clew" / "clew.json"
    link.write_text(json.dumps(json.loads(link.read_text()) | {"command": [str(home / "gone")]}))
    assert "run `clew connect` again" in say()
