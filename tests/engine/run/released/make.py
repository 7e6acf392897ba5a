"""Makes `data.zip`: the runs of the first release. Run it in a checkout of that release, with the zip's path."""

import json
import os
import sys
import tempfile
import zipfile
from pathlib import Path

from engine.run.options import RunOptions
from engine.run.view import RunView
from msgspec.structs import replace

from engine.errors import ClewError
from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.flows import build


def model(method, params, **_):
    prompt = params["messages"][-1]["content"]
    if prompt.startswith("kill"):
        os._exit(0)
    if prompt.startswith("fail"):
        raise ClewError("The provider is down.")
    reply = {"model": "mock-1", "asked": "mock-1", "finish": "stop", "input_tokens": 10, "output_tokens": 4}
    return reply | {"text": f"re: {prompt}", "cost_usd": 0.25 if prompt == "priced" else None}


def llm(prompt):
    return "llm.complete", {"template": prompt}


def template(text):
    return "text.template", {"template": text}


def main(target):
    workspace = Workspace(Home(Path(tempfile.mkdtemp())))
    workspace.bridge.call = model
    ids = {}

    def run(name, nodes, *wires, **options):
        flow = build(nodes, *wires, flow_id=f"f_{name}", name=name.title())
        header = workspace.prepare_run(flow, RunOptions(**options)).execute()
        ids[name] = header.id
        return header

    run("done", {"a": llm("priced"), "b": llm("{{x}}?")}, "a.text b.x")
    run("cached", {"a": llm("priced")})
    run("failed", {"a": llm("first"), "b": llm("fail {{x}}")}, "a.text b.x")
    workspace.prepare_resume(ids["failed"]).execute()
    run("waiting", {"a": llm("draft"), "ask": "logic.ask"}, "a.text ask.value")
    header = run("unsent", {"a": template("news")}, origin="webhook", deliver=["slack", "telegram:1"])
    workspace.runs.finish(replace(header, error="Not delivered to telegram:1: It is down."))
    chain = {"a": ("input.text", {"value": "é" * 300}), "b": template("<{{x}}>"), "c": template("{{x}}.")}
    run("echo", chain, "a.text b.x", "b.text c.x")
    table = [f"row {number}" for number in range(500)]
    nodes = {"rows": ("input.json", {"value": table[:40]}), "table": ("input.json", {"value": table})}
    nodes |= {"each": "logic.foreach", "if": ("logic.if", {"op": "contains"})}
    run("large", nodes, "rows.value each.list", "table.value if.value", "each.item if.compare")
    records = {name: RunView.load(workspace.runs, run_id).record() for name, run_id in ids.items()}
    workspace.close()
    # A killed run also leaves its last commits in the write-ahead log.
    if os.fork() == 0:
        import engine.run.pool

        engine.run.pool.start = lambda work: work()
        run("killed", {"a": llm("before"), "b": llm("kill {{x}}")}, "a.text b.x")
    os.wait()
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("records.json", json.dumps(records))
        for path in sorted(workspace.data_dir.rglob("*")):
            name = path.relative_to(workspace.data_dir).as_posix()
            if path.is_file() and name.startswith("runs") and not name.endswith("-shm"):
                archive.write(path, name)


if __name__ == "__main__":
    main(sys.argv[1])
