"""A large CSV file through read, filter, map, group, sort and write, and Python in a loop. Every result is checked."""

import csv
import json
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from engine.flow.library import write_flow
from tests.benchmarks import node_red
from tests.benchmarks.engine import medians
from tests.benchmarks.figures import Figure, peak_mib
from tests.support.file_flows import looping
from tests.support.flows import build

ROWS = 100_000
ITEMS = 10_000
CLEW = Path(sys.executable).with_name("clew")
_SCRIPT = """
import csv, sys
with open(sys.argv[1], newline="") as stream:
    rows = list(csv.DictReader(stream))
paid = [row for row in rows if row["status"] == "paid" and float(row["price"]) > 10]
lines = [{"customer": row["customer"], "total": float(row["price"]) * int(row["quantity"])} for row in paid]
groups = {}
for line in lines:
    groups.setdefault(line["customer"], []).append(line)
sums = [
    {"customer": key, "orders": len(items), "total": round(sum(item["total"] for item in items), 2)}
    for key, items in groups.items()
]
sums.sort(key=lambda row: row["total"], reverse=True)
with open(sys.argv[2], "w", newline="") as stream:
    writer = csv.DictWriter(stream, ["customer", "orders", "total"])
    writer.writeheader()
    writer.writerows(sums)
"""
_JSONATA = (
    'payload[status = "paid" and price > 10]',
    'payload.{"customer": customer, "total": price * quantity}',
    "payload{customer: [total]}",
    '$each(payload, function($t, $key) {{"customer": $key, "orders": $count($t), "total": $round($sum($t), 2)}})',
)
_JAVASCRIPT = """
const lines = msg.payload.filter(row => row.status === "paid" && row.price > 10)
  .map(row => ({customer: row.customer, total: row.price * row.quantity}))
const groups = new Map()
for (const line of lines) (groups.get(line.customer) ?? groups.set(line.customer, []).get(line.customer)).push(line)
msg.payload = [...groups].map(([customer, items]) => (
  {customer, orders: items.length, total: Math.round(100 * items.reduce((sum, item) => sum + item.total, 0)) / 100}))
return msg
"""


def write_orders(path, count):
    chance = random.Random(1)
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "day", "customer", "status", "price", "quantity"])
        for number in range(1, count + 1):
            day, customer = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}", chance.randrange(1000)
            status = chance.choice(["paid", "paid", "open", "refunded"])
            price, quantity = chance.randint(100, 20_000) / 100, chance.randint(1, 9)
            writer.writerow([number, day, f"Customer {customer}", status, price, quantity])


def totals_flow():
    summed = (
        '{"customer": item.key, "orders": item.items | length, "total": item.items | sum(attribute="total") | round(2)}'
    )
    nodes = {
        "read": ("file.read", {"path": "orders.csv"}),
        "paid": ("list.filter", {"op": "where", "where": 'item.status == "paid" and item.price > 10'}),
        "lines": ("list.map", {"to": '{"customer": item.customer, "total": item.price * item.quantity}'}),
        "groups": ("list.group", {"by": "item.customer"}),
        "sums": ("list.map", {"to": summed}),
        "sorted": ("list.sort", {"by": "item.total", "descending": True}),
        "write": ("file.write", {"path": "totals.csv"}),
    }
    wires = ("read.value paid.list", "paid.list lines.list", "lines.list groups.list", "groups.list sums.list")
    return build(nodes, *wires, "sums.list sorted.list", "sorted.list write.value")


def node_red_line(name, source, target, middle):
    return node_red.line(
        name,
        '""',
        [
            {"type": "file in", "filename": str(source), "filenameType": "str", "format": "utf8"},
            {"type": "csv", "spec": "rfc", "sep": ",", "hdrin": True, "multi": "mult", "temp": "", "strings": True},
            *middle,
            {"type": "sort", "target": "payload", "targetType": "msg", "msgKey": "total", "msgKeyType": "jsonata"}
            | {"order": "descending", "as_num": True},
            {"type": "csv", "spec": "rfc", "sep": ",", "hdrout": "all", "temp": "customer,orders,total", "ret": "\\n"},
            {"type": "file", "filename": str(target), "filenameType": "str", "overwriteFile": "true"},
        ],
    )


def totals_in(path):
    """And the file goes, so that the next round must write it again."""
    with path.open(newline="") as stream:
        rows = [(row["customer"], int(row["orders"]), float(row["total"])) for row in csv.DictReader(stream)]
    path.unlink()
    return rows


def timed(command, target):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return (time.perf_counter() - began) * 1000, totals_in(target)


def by_the_record(command, target):
    """The run's own time, from validating to its last step on record, which is what a warm server's time covers."""
    record = json.loads(subprocess.check_output([*command, "--json"]))
    return record["ms"], totals_in(target)


def prepared(rows):
    """Clew's command, the script's, the file that both write, and the right result."""
    write_flow(flow := Path(f"totals-{rows}.json").absolute(), totals_flow())
    folder = Path(json.loads(subprocess.check_output([CLEW, "flow", "folder", flow, "--json"]))["folder"])
    write_orders(folder / "orders.csv", rows)
    script = [sys.executable, "-c", _SCRIPT, folder / "orders.csv", target := folder / "totals.csv"]
    return [CLEW, "flow", "run", flow], script, target, timed(script, target)[1]


def csv_rows():
    ours, script, target, right = prepared(ROWS)
    changes = [
        {"type": "change", "rules": [{"t": "set", "p": "payload", "pt": "msg", "to": text, "tot": "jsonata"}]}
        for text in _JSONATA
    ]
    source = target.with_name("orders.csv")
    lines = [
        *node_red_line("stock", source, target, changes),
        *node_red_line("coded", source, target, [{"type": "function", "func": _JAVASCRIPT}]),
    ]
    node_red.install()
    with node_red.node_red(1, lines) as by_node_red:
        commands = (ours, [*ours, "--json"], script)
        trials = [partial(timed, command, target) for command in commands]
        trials += [partial(lambda name: (by_node_red(name)[0], totals_in(target)), name) for name in ("stock", "coded")]
        trials.append(partial(by_the_record, ours, target))
        ms, json_ms, script_ms, stock_ms, coded_ms, recorded_ms = medians(
            *((trial, right) for trial in trials), rounds=7, warm_up=1
        )
    stock = {"baseline": stock_ms, "baseline_name": "Warm Node-RED, Change and Sort nodes"}
    yield Figure("100,000 CSV rows, by the record's clock", recorded_ms, **stock, times_better=2)
    title = "100,000 CSV rows: read, filter, map, group, sort, write; whole process"
    for work, own in ((title, ms), ("The same with `--json`, which prints every node's rows", json_ms)):
        yield Figure(work, own, **stock)
        yield Figure(work, own, baseline=script_ms, baseline_name="Python script", times_better=1 / 4)
    yield Figure(title, ms, baseline=coded_ms, baseline_name="Warm Node-RED, JavaScript in a Function node")
    yield Figure("Its peak memory, with `--json`", peak_mib([*ours, "--json"]), "MiB", at_most=400)
    large, _, large_target, large_right = prepared(10 * ROWS)
    trials = ((partial(timed, ours, target), right), (partial(timed, large, large_target), large_right))
    usual, tenfold = medians(*trials, rounds=3, warm_up=0)
    yield Figure("The same at ten times the size", tenfold / usual, "× the time", at_most=12)


def python_loop():
    code = "def main(value):\n    return {'n': value, 'square': value * value}\n"
    write_flow(Path("loop.json"), looping(list(range(ITEMS)), ("code.python", {"code": code})))

    def trial():
        began = time.perf_counter()
        output = subprocess.check_output([CLEW, "flow", "run", "loop.json", "--json"])
        return (time.perf_counter() - began) * 1000, json.loads(output)["nodes"]["all"]["outputs"]["list"]

    [ms] = medians((trial, [{"n": n, "square": n * n} for n in range(ITEMS)]), rounds=5, warm_up=1)
    yield Figure("A Python node over 10,000 items in a loop, whole process", ms, at_most=2000)


def measure():
    yield from csv_rows()
    yield from python_loop()
