"""Fills a home by means of the first release, in whose source it runs. `make_home.py PROVIDERS_URL CONFIG OUT`.

It writes to OUT what it made, and what that release's commands said of it.
"""

import io
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from engine.agent.connect import connect
from engine.agent.routes import add_flow_route, link_for
from engine.agent.schedules import schedule_flow
from engine.home.demo import demo_home
from engine.run.options import RunOptions
from msgspec.structs import replace

from app.cli.main import main
from engine.flow.document import flow_to_json
from engine.flow.library import Draft
from engine.home.config import read_config
from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.agent import grant_all
from tests.support.flows import build, run
from tests.support.hermes import make_hermes_home

url, config, out = sys.argv[1], json.loads(sys.argv[2]), Path(sys.argv[3])
# The demo home has jobs, routes, skills, chats, two routines, and a layer whose source has changed.
home = Home(demo_home().path)
make_hermes_home(home.path, url, **read_config(home.config_file) | config)


def clew(*words):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as printed:
        status = main(["--home", str(home.path), *words, "--json"])
    document = json.loads(printed.buffer.getvalue())
    assert status == 0, (words, document)
    return document


def greeting(name, template="Hello, {{name}}! Keep {braces} and {% this %}."):
    nodes = {
        "who": ("input.text", {"value": "Zoë"}),
        "line": ("text.template", {"template": template}),
        "out": "output.preview",
    }
    return build(nodes, "who.text line.name", "line.text out.value", name=name)


with Workspace(home) as workspace:
    library = workspace.library
    first = library.add(greeting("Greeting", "Hi {{name}}"))
    saved = library.save(replace(first, nodes=greeting("").nodes), first)
    draft = replace(saved, description="Not saved yet")
    library.keep_draft(Draft(base=saved, flow=draft))
    library.delete(library.add(greeting("Deleted")).id)

    nodes = {"text": ("input.text", {"value": "Send it?"}), "ask": "logic.ask", "out": "output.preview"}
    asking = library.add(build(nodes, "text.text ask.value", "ask.approved out.value", name="Asking"))
    nodes = {"text": ("input.text", {"value": "no JSON"}), "pick": ("json.pick", {"path": "a"})}
    failing = library.add(build(nodes, "text.text pick.data", name="Failing"))
    granted = library.add(build({"sh": ("tool:terminal", {"command": "echo granted"})}, name="Granted"))
    nodes = {"body": "input.text", "write": ("tool:write_file", {"path": str(out.with_name("payload.txt"))})}
    hooked = library.add(build(nodes, "body.text write.content", name="Hooked"))
    for flow in (granted, hooked):
        grant_all(workspace, flow)

    video = library.add(build({"film": ("preset.text_to_video", {"prompt": "waves"})}, name="Video"))
    filming = workspace.prepare_run(video, RunOptions())
    filming.execute(lambda steps: any("job" in (step[6] or {}).get("kept", {}) for step in steps) and filming.stop())

    runs = {
        "done": run(workspace, saved)["id"],
        "loop": run(workspace, library.find("List clean-up"))["id"],
        "waiting": run(workspace, asking, unattended=True, origin="cron")["id"],
        "error": run(workspace, failing)["id"],
        "cancelled": filming.header.id,
    }
    job = schedule_flow(workspace, saved.id, "0 9 * * *")
    add_flow_route(workspace, link_for(workspace, hooked, hooked.id, "hooked", "", "local"), lambda consent: True)
    connect(home)

(arachne := home.path / "plugin-data" / "arachne-flow" / "flows").mkdir(parents=True)
(arachne / "old.json").write_text(json.dumps(flow_to_json(greeting("From Arachne"))))
assert [flow["name"] for flow in clew("flow", "import")] == ["From Arachne"]
clew("flow", "save-template", "Greeting", "--name", "Mine")
clew("flow", "pin", "Failing", "text", "--value", '{"a": 7}')
clew("settings", "max_parallel=7")
clew("cron", "edit", "Nightly backup check", "script", "--text", "print('edited')")
clew("webhook", "edit", "github-pr", "prompt", "--text", "Edited")

questions = [
    ["flow", "list"],
    ["flow", "list", "--trash"],
    *(["flow", "show", entry["id"]] for entry in clew("flow", "list")),
    ["flow", "versions", "Greeting"],
    ["flow", "diff", "Greeting", "1"],
    ["flow", "runs"],
    *(["flow", "status", run_id] for run_id in runs.values()),
    ["flow", "schedules"],
    ["cron", "history", "Nightly backup check", "script"],
    ["webhook", "history", "github-pr", "prompt"],
    ["routine", "list"],
    ["routine", "show", "file-scans"],
    ["routine", "show", "pack-notes"],
    ["layers", "list"],
    ["layers", "status", "Team style"],
    ["layers", "changes"],
    ["settings"],
]
answers = [(words, clew(*words)) for words in questions]
out.write_text(json.dumps({"home": str(home.path), "runs": runs, "job": job, "answers": answers}))
