"""The engine beside dask and Node-RED. Every result is checked. Each clock runs from a graph to its result."""

import json
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import dask
import dask.threaded

import app  # noqa: F401  For the collector's setting, which every `clew` process has.
from engine.flow.library import write_flow
from engine.home.profiles import find_home
from engine.records.options import RunOptions
from engine.workspace import Workspace
from tests.benchmarks import node_red
from tests.benchmarks.figures import Figure, elapsed_ms, peak_mib, side_by_side
from tests.support.flows import add_blocking_type, build

SIZE = 1000
_DOT = ("text.template", {"template": "{{text}}."})
_THREADED = partial(dask.threaded.get, num_workers=8)
_SLEEPS = (0.2, 0.01, 0.03, 0.06)
_DASK_SCRIPT = """
import dask.threaded
def dot(text): return text + "."
graph = {"n0": "x", **{f"n{n + 1}": (dot, f"n{n}") for n in range(4)}}
print(dask.threaded.get(graph, "n4"))
"""
_DASK_CHAIN = """
import dask
def dot(text): return text + "."
graph = {"n0": "x", **{f"n{n + 1}": (dot, f"n{n}") for n in range(10_000)}}
print(dask.get(graph, "n10000"))
"""


def dot(text):
    return text + "."


def chain(size):
    """The flow, the same as a dask graph, and the result."""
    nodes = {"n0": ("input.text", {"value": "x"})} | {f"n{n + 1}": _DOT for n in range(size - 1)} | {"end": _DOT}
    keys = list(nodes)
    flow = build(nodes, *(f"{keys[n]}.text {keys[n + 1]}.text" for n in range(size)))
    return flow, {"n0": "x"} | {keys[n + 1]: (dot, keys[n]) for n in range(size)}, "x" + "." * size


def loop(size):
    items = [str(n) for n in range(size)]
    nodes = {"items": ("input.json", {"value": items}), "each": "logic.foreach", "a": _DOT, "b": _DOT, "c": _DOT}
    wires = ("items.value each.list", "each.item a.text", "a.text b.text", "b.text c.text", "c.text end.value")
    graph = {"end": (list, [f"c{item}" for item in items])}
    for item in items:
        graph |= {f"a{item}": (dot, item), f"b{item}": (dot, f"a{item}"), f"c{item}": (dot, f"b{item}")}
    return build(nodes | {"end": "logic.collect"}, *wires), graph, [f"{item}..." for item in items]


def by_clew(workspace, flow, **options):
    """Validating, planning, running and recording, as dask's one call orders its graph and runs it."""
    ms, run_id = timed_run(workspace, flow, **options)
    return ms, next(iter(workspace.runs.view(run_id).outputs("end").values()))


def timed_run(workspace, flow, **options):
    began = time.perf_counter()
    header = workspace.prepare_run(flow, RunOptions(fresh=True, **options)).execute()
    return (time.perf_counter() - began) * 1000, header.id


def by_dask(get, graph):
    began = time.perf_counter()
    value = get(graph, "end")
    return (time.perf_counter() - began) * 1000, value


def medians(*trials, rounds=15, warm_up=3):
    """A trial is a function that gives its time and its value, and the value that is right. They take turns."""
    times = [[] for _ in trials]
    for _ in range(warm_up + rounds):
        for own, (run, expected) in zip(times, trials, strict=True):
            ms, value = run()
            assert value == expected, (run, value)
            own.append(ms)
    return [statistics.median(own[warm_up:]) for own in times]


def throughput(workspace):
    node_red.install()
    with node_red.node_red(SIZE) as by_node_red:
        for work, title in ((chain, "Chain of 1,000 templates"), (loop, "1,000 items through 3 templates")):
            (flow, graph, value), (large, _, large_value) = work(SIZE), work(10 * SIZE)
            ours, *peers = medians(
                (partial(by_clew, workspace, flow), value),
                (partial(by_dask, _THREADED, graph), value),
                (partial(by_dask, dask.get, graph), value),
                (partial(by_node_red, work.__name__), value),
            )
            names = ("dask.threaded.get", "dask.get", "Node-RED, already deployed")
            for name, goal, peer in zip(names, (4, None, 2 if work is loop else 1), peers, strict=True):
                yield Figure(title, ours, baseline=peer, baseline_name=name, times_better=goal)
            planning = [workspace.prepare_run(flow, RunOptions(fresh=True)).plan.ms for _ in range(15)]
            yield Figure("Of that, validating and planning", statistics.median(planning))
            # Checked once: reading back a result of 50 MB between rounds would slow the round after it.
            assert by_clew(workspace, large)[1] == large_value
            rounds = [[timed_run(workspace, each)[0] for each in (flow, large)] for _ in range(21)]
            usual, tenfold = map(statistics.median, zip(*rounds, strict=True))
            yield Figure("The same at ten times the size", tenfold / usual, "× the time", at_most=12)


def uneven_branches(workspace):
    """The critical path is the longest branch by the time that its sleeps really took."""
    slept = [0] * 8

    def sleep(row, step, _=None):
        began = time.perf_counter()
        time.sleep(_SLEEPS[(row + step) % 4])
        slept[row] += (time.perf_counter() - began) * 1000
        return "woke"

    def over_the_path(run):
        slept[:] = [0] * 8
        ms, value = run()
        return ms / max(slept), value

    add_blocking_type(workspace, "test.sleep", lambda call: {"value": sleep(*call.params["place"])})
    keys = {(row, step): f"s{row}{step}" for row in range(8) for step in range(4)} | {(7, 3): "end"}
    before = {key: keys[row, step - 1] for (row, step), key in keys.items() if step}
    nodes = {key: ("test.sleep", {"place": place}) for place, key in keys.items()}
    flow = build(nodes, *(f"{source}.value {key}.value" for key, source in before.items()))
    graph = {f"_{key}": (sleep, *place, key in before and f"_{before[key]}") for place, key in keys.items()}
    graph["end"] = (min, [f"_{keys[row, 3]}" for row in range(8)])
    runs = (partial(by_clew, workspace, flow, max_parallel=8), partial(by_dask, _THREADED, graph))
    ours, theirs = medians(*((partial(over_the_path, run), "woke") for run in runs), rounds=9, warm_up=1)
    yield Figure("8 uneven blocking branches", ours, "× the critical path", theirs, "dask.threaded.get", at_most=1.03)


def whole_process():
    write_flow(Path("five.json"), chain(4)[0])
    ours = [Path(sys.executable).with_name("clew"), "flow", "run", "five.json", "--json"]
    theirs = [sys.executable, "-c", _DASK_SCRIPT]
    assert json.loads(subprocess.check_output(ours))["nodes"]["end"]["outputs"] == {"text": "x...."}
    ms, dask_ms = side_by_side(*(partial(subprocess.check_output, command) for command in (ours, theirs)), repeats=11)
    title = "`clew flow run` on 5 local nodes, whole process"
    yield Figure(title, ms, baseline=dask_ms, baseline_name="dask script", times_better=1 / 1.5)
    yield Figure("Its peak memory", peak_mib(ours), "MiB", peak_mib(theirs), "dask script", at_most=50)
    for size in (SIZE, 10 * SIZE):
        write_flow(Path("five.json"), loop(size)[0])
        [ms] = side_by_side(partial(subprocess.check_output, ours), repeats=3)
        yield Figure(f"`clew flow run` on {size:,} items through 3 templates, whole process", ms)


def long_chain():
    flow, _, value = chain(10 * SIZE)
    write_flow(Path("chain.json"), flow)

    def trial(*command):
        began = time.perf_counter()
        printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)
        return (time.perf_counter() - began) * 1000, printed.strip()

    commands = (
        (Path(sys.executable).with_name("clew"), "flow", "run", "chain.json"),
        (sys.executable, "-c", _DASK_CHAIN),
    )
    ms, dask_ms = medians(*((partial(trial, *command), value) for command in commands), rounds=7, warm_up=1)
    title = "Chain of 10,000 templates, whole process"
    yield Figure(title, ms, baseline=dask_ms, baseline_name="dask.get script", times_better=2)


def resuming(workspace):
    """The last of 10,000 calls fails. The time runs until that call is made again."""
    size, calls = 10 * SIZE, []

    def call_out(call):
        calls.append(time.perf_counter())
        if len(calls) == size:
            raise OSError("The provider is down.")
        return {"value": call.inputs["value"]}

    workspace.home.config_file.write_text(f"plugins: {{config: {{clew: {{max_items: {size}}}}}}}")
    with Workspace(workspace.home) as roomy:
        add_blocking_type(roomy, "test.call", call_out)
        nodes = {"items": ("input.json", {"value": list(range(size))}), "each": "logic.foreach", "call": "test.call"}
        wires = ("items.value each.list", "each.item call.value", "call.value end.value")
        run = roomy.prepare_run(build(nodes | {"end": "logic.collect"}, *wires), RunOptions(fresh=True))
        yield Figure("10,000 blocking calls in a loop, each recorded", elapsed_ms(run.execute))
        began = time.perf_counter()
        assert roomy.prepare_resume(run.header.id).execute().status == "done"
    assert len(calls) == size + 1
    yield Figure("Resuming that loop, until its failed last item is tried", (calls[-1] - began) * 1000, at_most=1000)


def measure():
    with Workspace(find_home()) as workspace:
        yield from throughput(workspace)
        yield from uneven_branches(workspace)
        yield from whole_process()
        yield from long_chain()
        yield from resuming(workspace)
