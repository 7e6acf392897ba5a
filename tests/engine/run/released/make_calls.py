"""Makes `calls.zip`: a failed run of the first release, with a finished call of each kind.

Run it in a checkout of that release, with the zip's path, and CLEW_HERMES_PYTHON naming Hermes 0.19.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

from engine.run.options import RunOptions
from engine.run.view import RunView

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.agent import grant_all
from tests.support.chats import add_routine, shell
from tests.support.flows import build
from tests.support.hermes import make_hermes_home
from tests.support.providers import Providers

SIGNAL = {"SIGNAL_ACCOUNT": "+15550100", "SIGNAL_HOME_CHANNEL": "+15550101"}


def main(target):
    folder, providers = Path(tempfile.mkdtemp(prefix="released")), Providers()
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": {"timestamp": 1}}
    workspace = Workspace(Home(make_hermes_home(folder, providers.url, SIGNAL | {"SIGNAL_HTTP_URL": providers.url})))
    made = shell("echo build-$((20260 + 7))-final", {"output": "build-20267-final", "exit_code": 0})
    add_routine(workspace, "chores", "/", made, shell("echo build-20267-final is out"))
    inner = workspace.library.add(
        build({"in": "input.text", "llm": "llm.complete"}, "in.text llm.prompt", name="Inner")
    )
    nodes = {
        "when": "trigger.schedule",
        "items": ("input.json", {"value": ["a", "b"]}),
        "each": "logic.foreach",
        "llm": ("llm.complete", {"template": "Say {{word}}", "temperature": 0.5}),
        "sub": ("flow.run", {"flow": inner.id}),
        "search": ("preset.web_search", {"query": "foxes"}),
        "page": ("preset.web_extract", {"url": f"{providers.url}/page"}),
        "tool": ("tool:terminal", {"command": "echo tool", "timeout": 30}),
        "step": ("routine.step", {"tool": "terminal", "arguments": {"command": "echo step"}, "cwd": "/"}),
        "routine": ("routine.run", {"routine": "chores"}),
        "send": ("output.send_message", {"target": "signal", "message": "Hello"}),
        "fails": ("json.pick", {"path": "missing"}),
    }
    wires = ["items.value each.list", "each.item llm.word", "llm.text sub.Text", "items.value fails.data"]
    flow = workspace.library.add(build(nodes, *wires, name="Calls"))
    grant_all(workspace, flow)
    header = workspace.prepare_run(flow, RunOptions()).execute()
    view = RunView.load(workspace.runs, header.id)
    assert [key for key in nodes if view.status(key) != "done"] == ["fails"], view.record()
    workspace.close()
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(workspace.data_dir.rglob("*")):
            name = path.relative_to(workspace.data_dir).as_posix()
            if path.is_file() and name.startswith(("runs", "flows", "routines")) and not name.endswith("-shm"):
                archive.write(path, name)
        archive.write(folder / "state.db", "state.db")


if __name__ == "__main__":
    main(sys.argv[1])
