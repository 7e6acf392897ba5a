"""A home of 200 jobs behind a real sshd, with 100 ms of round trip, beside the same work on this machine."""

import contextlib
import os
import random
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from msgspec.structs import replace

from engine.api import Actor, ConnectionState, crons, flows, hermes, nodes, open_api, profiles, runs, settings, texts
from engine.api.cron_health import CronHealth
from engine.api.crons import job_list
from engine.api.notifications import Notification
from engine.api.texts import TextRef
from engine.remote.client import open_remote
from tests.benchmarks.crons import jobs_of
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.crons import put, write_jobs
from tests.support.flows import build
from tests.support.slow_link import SlowLink
from tests.support.ssh_server import SshServer

ROUND_TRIP_MS = 100
PERSON = Actor("person")
IDLE_S = 20
# What an open window listens for.
WINDOW_EVENTS = (
    *(CronHealth, Notification, flows.FlowsChanged, hermes.HermesState, nodes.CatalogChanged),
    *(runs.RunAdvanced, runs.RunsChanged, settings.SettingsChanged),
)


def measure():
    with contextlib.closing(SshServer()) as server:
        os.environ["PATH"] = f"{server.path}{os.pathsep}{os.environ['PATH']}"
        for home in (server.hermes_home, Path("home")):
            write_jobs(home, *jobs_of(200))
            put(home / "scripts" / "collect-1.py", "")
        put(server.hermes_home / "plugin-data" / "clew" / "uploads" / "a" / "clip.mp4", "").write_bytes(
            os.urandom(30_000_000)
        )
        server.hand_over()
        with contextlib.closing(SlowLink(server.port, ROUND_TRIP_MS / 1000)) as link:
            address = server.address(link.port)
            yield from launching(address)
            with open_remote(PERSON, address) as api, open_api(PERSON) as local:
                yield from selecting(api, local)
                yield from idling(api, server, link)
                yield from hearing(api, server)
                yield from fetching(api, link)
                yield from cutting(api, link)


def launching(address):
    def listing(*words):
        return lambda: subprocess.run(
            [sys.executable, "-m", "app", *words, "cron", "list"], capture_output=True, check=True
        )

    remote, local = side_by_side(listing("--remote", address), listing(), repeats=5)
    yield Figure("`clew cron list` of 200 jobs over SSH", remote, "ms", local, "Locally", at_most=2000)


def selecting(api, local):
    for work, call in (("The list of jobs", job_list.listing), ("One job", lambda on: crons.show(on, "Job 7"))):
        remote, here = side_by_side(lambda call=call: call(api), lambda call=call: call(local))
        yield Figure(f"{work}: round trips more than locally", (remote - here) / ROUND_TRIP_MS, "", at_most=1.5)


def idling(api, server, link):
    for kind in WINDOW_EVENTS:
        api.subscribe(kind, lambda event: None)
    time.sleep(5)
    processes = [*server.processes("serve"), *server.processes("engine")]

    def spent():
        return link.bytes_passed, sum(sum(process.cpu_times()[:2]) for process in processes)

    bytes_before, cpu_before = spent()
    time.sleep(IDLE_S)
    bytes_after, cpu_after = spent()
    yield Figure("Idle: traffic", (bytes_after - bytes_before) / IDLE_S, "bytes/s", at_most=1000)
    yield Figure("Idle: the server's CPU", (cpu_after - cpu_before) / IDLE_S * 100, "%", at_most=1)
    memory = sum(process.memory_info().rss for process in processes) / 2**20
    yield Figure("Idle: the server's memory, both processes", memory, "MiB", at_most=100)


def hearing(api, server):
    heard, dice, times = SimpleQueue(), random.Random(1), []
    with contextlib.closing(api.subscribe(CronHealth, heard.put)):
        for size in range(199, 189, -1):
            time.sleep(1 + dice.random())
            write_jobs(server.folder, *jobs_of(size))
            os.chown(draft := server.folder / "cron" / "jobs.json", server.uid, -1)
            began = time.perf_counter()
            draft.replace(server.hermes_home / "cron" / "jobs.json")
            while heard.get(timeout=30).jobs != size:
                pass
            job_list.listing(api)
            times.append((time.perf_counter() - began) * 1000)
    yield Figure("A job changes on the server, to the new list here: median", statistics.median(times), at_most=500)
    yield Figure("The same, the slowest of 10", max(times), at_most=500)


def fetching(api, link):
    link.bytes_per_s, waits = 5_000_000, []
    with ThreadPoolExecutor() as pool:
        fetch = pool.submit(elapsed_ms, lambda: api.local_file("uploads/a/clip.mp4"))
        while not fetch.done():
            waits.append(elapsed_ms(lambda: profiles.current(api)))
    link.bytes_per_s = float("inf")
    yield Figure("Fetching 30 MB over a link of 5 MB/s", fetch.result() / 1000, "s")
    yield Figure("The slowest small call meanwhile", max(waits))


def cutting(api, link):
    """Each cut comes at a random moment after the link is back."""
    dice, online, done = random.Random(16), threading.Event(), threading.Event()
    api.subscribe(ConnectionState, lambda state: state.status == "online" and online.set())

    def cut():
        for _ in range(100):
            online.wait()
            time.sleep(dice.uniform(0, 0.4))
            online.clear()
            link.cut()
        done.set()

    flow = flows.get(api, flows.add(api, build({"a": "input.text"})).id)
    script, text = TextRef("job", "Job 1", "script"), ""
    first, rounds, wrong, started = flow.revision, 0, 0, []
    threading.Thread(target=cut, daemon=True).start()
    while not done.is_set():
        rounds += 1
        flow = flows.save(api, replace(flow, description=str(rounds)), flow)
        texts.save(api, script, text, text := f"{text}print({rounds})\n")
        started.append(runs.start(api, flow.id, runs.RunChoices()).id)
        wrong += runs.wait(api, started[-1], 60).status != "done"
        wrong += {run.id for run in runs.recent(api, flow.id, 2)} != set(started[-2:])
    wrong += abs(flows.get(api, flow.id).revision - first - rounds) + (texts.read(api, script) != text)
    yield Figure(f"100 cuts in {rounds} saves, edits and runs each: lost or done twice", wrong, "", at_most=0)
