"""Node-RED on loopback, running the engine's workloads with its stock nodes. Installed into .tools at first use."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

import httpx

from tests.support.hermes import REPO

_NODE = REPO / ".tools" / "node"
_FOLDER = REPO / ".tools" / "node-red"
_PROGRAM = _FOLDER / "node_modules" / "node-red" / "red.js"
_SETTINGS = """module.exports = {
  uiHost: "127.0.0.1", httpAdminRoot: false, flowFile: "flows.json", telemetry: {enabled: false},
  externalModules: {palette: {allowInstall: false}}, editorTheme: {palette: {catalogues: []}},
  functionGlobalContext: {now: () => performance.now()}, logging: {console: {level: "error"}}}"""


def install():
    if not _PROGRAM.exists():
        npm = [_NODE / "bin" / "node", _NODE / "lib" / "node_modules" / "npm" / "bin" / "npm-cli.js"]
        flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel", "error"]
        subprocess.run([*npm, "install", "--prefix", _FOLDER, *flags, "node-red@5"], check=True, capture_output=True)


def line(name, payload, middle):
    clock = 'global.get("now")()'
    nodes = [
        {"type": "http in", "url": f"/{name}", "method": "get"},
        {"type": "function", "func": f"msg.payload = {payload}; msg.began = {clock}; return msg"},
        *middle,
        {"type": "function", "func": f"msg.payload = {{ms: {clock} - msg.began, value: msg.payload}}; return msg"},
        {"type": "http response"},
    ]
    for index, node in enumerate(nodes):
        following = [[f"{name}{index + 1}"]] if index + 1 < len(nodes) else []
        yield node | {"id": f"{name}{index}", "z": "tab", "outputs": 1, "wires": following}


@contextlib.contextmanager
def node_red(size, more_nodes=()):
    """Gives `run(name)` for `chain`, `loop` or a line among `more_nodes`: the time between its ends, and its value."""
    template = {"type": "template", "field": "payload", "syntax": "mustache", "template": "{{{payload}}}."}
    loop = [{"type": "split", "arraySplt": 1}, *[template] * 3, {"type": "join", "mode": "auto"}]
    flows = [
        {"id": "tab", "type": "tab"},
        *line("chain", '"x"', [template] * size),
        *line("loop", f"Array.from({{length: {size}}}, (_, index) => String(index))", loop),
        *more_nodes,
    ]
    folder = Path("node-red").absolute()
    folder.mkdir()
    (folder / "flows.json").write_text(json.dumps(flows))
    (folder / "settings.js").write_text(_SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [_NODE / "bin" / "node", _PROGRAM, "--no-telemetry", "--userDir", folder, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server, httpx.Client(timeout=60) as client:

        def run(name):
            answer = client.get(f"http://127.0.0.1:{port}/{name}").raise_for_status().json()
            return answer["ms"], answer["value"]

        try:
            for _ in range(300):
                with contextlib.suppress(httpx.HTTPError):
                    run("chain")
                    break
                time.sleep(0.2)
            yield run
        finally:
            server.kill()
