"""500 HTTP calls in a loop, 16 at a time, to a loopback server that takes 20 ms. Every result is checked."""

import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from engine.flow.library import write_flow
from tests.benchmarks import node_red
from tests.benchmarks.figures import Figure
from tests.support.flows import build
from tests.support.web import ALLOW_PRIVATE

CALLS, AT_ONCE, SERVER_MS = 500, 16, 20
IDEAL_MS = math.ceil(CALLS / AT_ONCE) * SERVER_MS
ROUNDS = 7
# In a process of its own and with next to no work, so that the figure is the client's.
_SERVER = f"""
import socket, threading, time
def serve(line):
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with line:
        while request := line.recv(65536):
            time.sleep({SERVER_MS / 1000})
            body = b'{{"n": %s}}' % request.split()[1][1:]
            head = b"HTTP/1.1 200 OK\\r\\nContent-Type: application/json\\r\\nContent-Length: %d\\r\\n\\r\\n"
            line.sendall(head % len(body) + body)
server = socket.create_server(("127.0.0.1", 0), backlog=512)
print(server.getsockname()[1], flush=True)
while True:
    threading.Thread(target=serve, args=[server.accept()[0]], daemon=True).start()
"""
_PLAIN_SCRIPT = f"""
import http.client, json, sys, threading
results = [None] * {CALLS}
def work(first):
    connection = http.client.HTTPConnection(sys.argv[1])
    for n in range(first, {CALLS}, {AT_ONCE}):
        connection.request("GET", f"/{{n}}")
        results[n] = json.load(connection.getresponse())
threads = [threading.Thread(target=work, args=[first]) for first in range({AT_ONCE})]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(json.dumps(results))
"""


@contextlib.contextmanager
def slow_server():
    with subprocess.Popen([sys.executable, "-c", _SERVER], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.kill()


def calls_flow(place):
    nodes = {"items": ("input.json", {"value": list(range(CALLS))}), "each": "logic.foreach"}
    nodes |= {"get": ("http.request", {"url": f"http://{place}/{{{{ n }}}}"}), "end": "logic.collect"}
    return build(nodes, "items.value each.list", "each.item get.n", "get.body end.value")


def node_red_line(place):
    """It has no limit on calls at once, so a Function node lets one more through for each answer."""
    line = list(
        node_red.line(
            "calls",
            f"Array.from({{length: {CALLS}}}, (_, index) => index)",
            [
                {"type": "split", "arraySplt": 1},
                {"type": "function", "func": _GATE},
                {"type": "http request", "method": "GET", "ret": "obj", "persist": True}
                | {"url": f"http://{place}/{{{{payload}}}}", "paytoqs": "ignore"},
                {"type": "join", "mode": "auto"},
            ],
        )
    )
    gate, request = line[3:5]
    request["wires"][0].append(gate["id"])
    return line


_GATE = f"""
const state = context.get("state") || {{busy: 0, waiting: []}};
context.set("state", state);
if (msg.statusCode) state.busy--; else state.waiting.push(msg);
if (state.busy < {AT_ONCE} && state.waiting.length) {{ state.busy++; return state.waiting.shift() }}
"""


def timed(command):
    began = time.perf_counter()
    printed = subprocess.check_output(command)
    return (time.perf_counter() - began) * 1000, json.loads(printed)


def measure():
    home = Path(os.environ["HERMES_HOME"])
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.yaml").write_text(ALLOW_PRIVATE)
    wanted = [{"n": n} for n in range(CALLS)]
    node_red.install()
    with slow_server() as place, node_red.node_red(1, node_red_line(place)) as by_node_red:
        write_flow(Path("calls.json"), calls_flow(place))
        clew = [Path(sys.executable).with_name("clew"), "flow", "run", "calls.json", "--json"]
        rounds = []
        for _ in range(ROUNDS + 2):
            whole, record = timed([*clew, "--max-parallel", str(AT_ONCE)])
            plain, by_script = timed([sys.executable, "-c", _PLAIN_SCRIPT, place])
            peer, by_peer = by_node_red("calls")
            assert record["nodes"]["end"]["outputs"]["list"] == by_script == by_peer == wanted
            rounds.append((whole, record["ms"], plain, peer))
    whole, recorded, plain, peer = (statistics.median(times) / IDEAL_MS for times in zip(*rounds[2:], strict=True))
    work, unit = f"{CALLS} HTTP calls of {SERVER_MS} ms, {AT_ONCE} at a time", f"× the ideal {IDEAL_MS} ms"
    yield Figure(f"{work}, whole process", whole, unit, plain, "A plain Python script", at_most=1.15)
    yield Figure("The same by the record's clock", recorded, unit, peer, "Node-RED, already deployed", at_most=1.15)
