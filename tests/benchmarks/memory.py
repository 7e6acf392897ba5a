"""New items against a large memory, as a whole process. Each result is checked."""

import json
import subprocess
import sys
from pathlib import Path

from engine.flow.library import write_flow
from engine.records.memory import MAX_KEYS
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.flows import build

REMEMBERED = 100_000


def clew(*words):
    return json.loads(subprocess.check_output([sys.executable, "-m", "app", "flow", *words, "--json"]))


def write_watcher():
    nodes = {
        "first": "input.number",
        "last": "input.number",
        "items": ("data.compute", {"expression": "range(first, last) | list"}),
        "entries": ("list.map", {"to": "{'id': 'https://example.test/post/' ~ item}"}),
        "new": ("state.new_items", {"key": "item.id"}),
    }
    wires = ("first.number items.first", "last.number items.last", "items.value entries.list", "entries.list new.list")
    write_flow(Path("watch.json"), build(nodes, *wires))


def poll(first, last, new):
    record = clew("run", "watch.json", "--input", f"first={first}", "--input", f"last={last}")
    assert len(record["nodes"]["new"]["outputs"]["list"]) == new, record["error"]


def measure():
    write_watcher()
    yield Figure(f"Remember {REMEMBERED:,} items", elapsed_ms(lambda: poll(0, REMEMBERED, REMEMBERED)))
    end = REMEMBERED

    def with_news():
        nonlocal end
        end += 10
        poll(end - 1000, end, 10)

    some, none = side_by_side(with_news, lambda: poll(0, 1000, 0))
    yield Figure(f"1,000 items, 10 of them new, against {REMEMBERED:,} remembered", some, at_most=300)
    yield Figure("The same with none new", none, at_most=300)
    for _ in range(MAX_KEYS // REMEMBERED):
        poll(end, end := end + REMEMBERED, REMEMBERED)
    [entry] = clew("memory", "watch.json")
    yield Figure(f"Keys kept after {end:,} items", entry["count"], "keys", at_most=MAX_KEYS)
    yield Figure("1,000 items, 10 of them new, with the memory full", *side_by_side(with_news), at_most=300)
