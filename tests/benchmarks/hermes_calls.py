"""Flows that call Hermes once, as whole processes. Every result is checked."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from engine.flow.library import write_flow
from tests.benchmarks.engine import medians
from tests.benchmarks.figures import Figure
from tests.benchmarks.tables import CLEW
from tests.support.flows import build
from tests.support.hermes import HERMES_BIN, make_hermes_home
from tests.support.providers import Providers

_SLOW_SERVER = {"slow": {"command": sys.executable, "args": ["-c", "import time; time.sleep(20)"]}}


def trial(home, wanted, *command):
    def timed():
        began = time.perf_counter()
        printed = subprocess.check_output(
            ["env", f"HERMES_HOME={home}", *command], stderr=subprocess.DEVNULL, text=True
        )
        return (time.perf_counter() - began) * 1000, wanted in printed

    return timed, True


def measure():
    providers = Providers()
    plain = make_hermes_home(Path("plain").absolute(), providers.url)
    with_server = make_hermes_home(Path("with-server").absolute(), providers.url, mcp_servers=_SLOW_SERVER)
    write_flow(Path("ask.json"), build({"ask": ("llm.complete", {"template": "Hello"})}))
    write_flow(Path("search.json"), build({"search": ("preset.web_search", {"query": "thread"})}))

    answering = partial(trial, plain, "Answer to: Hello")
    ours, theirs = medians(
        answering(CLEW, "flow", "run", "ask.json", "--fresh"),
        answering(HERMES_BIN / "hermes", "chat", "-q", "Hello"),
        rounds=7,
        warm_up=1,
    )
    title = "A flow with one model call, whole process"
    yield Figure(title, ours, baseline=theirs, baseline_name="`hermes chat -q`", times_better=4)

    search = ("About thread.", CLEW, "flow", "run", "search.json", "--fresh")
    slow, usual = medians(trial(with_server, *search), trial(plain, *search), rounds=7, warm_up=1)
    title = "A web search, with a slow MCP server set up but unused"
    yield Figure(title, slow, baseline=usual, baseline_name="Without it", times_better=0.95)
    providers.close()
