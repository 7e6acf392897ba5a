"""Whatever happens between polls, each event is taken once, and in order."""

import tempfile
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.nodes.triggers.feed import new_among
from engine.nodes.triggers.folder import FolderMemory, changes_among
from engine.nodes.triggers.source import Findings
from engine.nodes.triggers.store import TriggerStore


def item(number):
    return {"id": f"id{number}", "title": str(number), "link": "", "summary": "", "published": None}


POLLS = st.lists(st.tuples(st.lists(st.integers(0, 12), max_size=6), st.integers(0, 3), st.booleans()), max_size=8)


@settings(max_examples=50)
@given(st.lists(st.integers(0, 12), max_size=4), POLLS)
def test_each_item_that_was_not_there_at_first_is_taken_once_in_the_order_seen(at_first, polls):
    def look(store, numbers, memory):
        events, seen = new_among([item(number) for number in numbers], memory and memory.decode().split()[1:])
        store.take("feed", memory, Findings(events, " ".join(["seen", *seen]).encode()))

    taken = []

    def take(store, most):
        while most and (waiting := store.next_event()):
            taken.append(int(waiting.event.label))
            store.finish([waiting.number])
            most -= 1

    with tempfile.TemporaryDirectory() as folder, closing(TriggerStore(Path(folder), "flow", "node")) as store:
        look(store, at_first, None)
        for numbers, most, overlaps in polls:
            memory = store.memory("feed")
            for _ in range(2 if overlaps else 1):
                look(store, numbers, memory)
            take(store, most)
        take(store, 100)
    shown = dict.fromkeys(number for numbers, _, _ in polls for number in numbers)
    assert taken == [number for number in shown if number not in at_first]


LOOKS = st.lists(st.dictionaries(st.sampled_from("abc"), st.sampled_from(["write", "keep"])), min_size=1, max_size=12)


@given(LOOKS)
def test_each_version_of_a_file_that_two_looks_saw_fires_once_and_no_other_does(looks):
    """At each look a file has been written again, has been left alone, or is missing."""
    versions, history = dict.fromkeys("abc", 0), []
    for look in looks:
        versions |= {name: versions[name] + 1 for name, what in look.items() if what == "write"}
        history.append({name: (versions[name], 1) for name in look})
    memory, fired = FolderMemory(history[0]), []
    for files in history[1:]:
        changes, memory = changes_among(files, memory)
        fired += [(name, files[name]) for name in changes]
    settled = {file for one, other in pairwise(history) for file in one.items() & other.items()}
    assert sorted(fired) == sorted(settled - history[0].items())
