"""What every way of installing must give. `program` is the installed command."""

import json
import time
from functools import partial

from PIL import ImageColor

from app.cli.main_window import PAGES
from engine.flow.document import flow_to_json
from tests.installed.steps import step, until
from tests.support.agent import script_model
from tests.support.clips import COLOURS, write_clip
from tests.support.flows import build
from tests.support.models import Glb, paint, torus

FOUND = "About thread."
"""What the flow in search.json gives."""


def use_the_demo(machine, *program):
    def ask(*words):
        return json.loads(machine.as_user(*program, "--demo", *words, "--json"))

    step("The demo home has crons, webhooks, skills, layers and routines, and a local flow runs")
    assert all(ask(noun, "list") for noun in ("cron", "webhook", "skill", "routine"))
    assert ask("layers", "list")["data"]
    record = ask("flow", "run", "List clean-up")
    assert record["status"] == "done" and any(node["outputs"] for node in record["nodes"].values())

    step("The window runs that flow, and each page and the monitor open")
    with machine.window(*program, "--demo", "List clean-up"):
        # The key does nothing until the flow is loaded.
        until(lambda: machine.xdotool("key", "ctrl+Return") or len(ask("flow", "runs", "List clean-up")) > 1)
        until(lambda: ask("flow", "runs", "List clean-up")[0]["status"] == "done")
        for number, page in enumerate(PAGES, 1):
            machine.xdotool("key", f"ctrl+{number}")
            until(partial(machine.window_named, f"^{page.title}"))
            _look(machine, page.title.lower())
    with machine.window(*program, "--demo", "monitor"):
        _look(machine, "monitor")
    assert not (logs := [log.read_text() for log in machine.home.rglob("clew.log")]), logs


def _look(machine, name):
    time.sleep(3)  # A fault in background work must have time to show.
    machine.screen(name)


def use_the_viewer(machine, program):
    def shows(name, *colours):
        seen = machine.screen(name).reduce(4).getcolors(1 << 20)
        return any(
            sum(n for n, found in seen if max(map(abs, map(int.__sub__, found, wanted))) < 25) > 3000
            for wanted in map(ImageColor.getrgb, colours)
        )

    step("The viewer draws a Draco model, and plays a video to its last second")
    glb = Glb()
    magenta = paint(texture=glb.texture([[(255, 0, 255)]]), extensions={"KHR_materials_unlit": {}})
    glb.place(glb.draco_mesh(torus(), magenta))
    (machine.home / "ring.glb").write_bytes(bytes(glb))
    write_clip(machine.home / "clip.mp4")
    with machine.window(program, "view", "ring.glb"):
        until(partial(shows, "model", "magenta"))
    with machine.window(program, "view", "clip.mp4"):
        until(partial(shows, "video", COLOURS[-1]))


def call_a_tool(machine, *program):
    """Gives the name of the flow that does, which stays in the library."""
    step("A tool is called through Hermes")
    flow = build({"find": ("tool:web_search", {"query": "thread"}), "out": "output.preview"}, "find.text out.value")
    (machine.home / "search.json").write_text(json.dumps(flow_to_json(flow)))
    machine.as_user(*program, "flow", "import", "search.json")
    assert FOUND in machine.as_user(*program, "flow", "run", flow.name, "--json")
    return flow.name


def let_hermes_run(machine, providers, flow, job, program=("clew",), hermes=(".local/bin/hermes",)):
    def origins():
        runs = json.loads(machine.as_user(*program, "flow", "runs", "--json"))
        return [run["origin"] for run in runs if run["status"] == "done"]

    step("Hermes runs the flow on its schedule, and from a chat through the plugin")
    before = origins()
    machine.as_user(*hermes, "cron", "run", job)
    results = script_model(providers, ("flow_run", {"flow": flow, "fresh": True}))
    machine.as_user(*hermes, "-z", "Run it")
    assert FOUND in results[0], results
    assert origins() == ["chat", "cron", *before]


def use_the_chat(machine, providers, flow):
    step("Hermes runs the flow from the chat dock, through `clew mcp`")
    results = script_model(providers, ("mcp__clew__flow_run", {"flow": flow, "fresh": True}))
    machine.xdotool("key", "ctrl+j", "sleep", "3", "type", "Run it")
    machine.xdotool("key", "Return")
    try:
        until(lambda: results, 240)
    finally:
        machine.screen("chat")
    assert FOUND in results[0], results
