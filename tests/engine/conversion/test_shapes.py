import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.conversion.checks import with_checks
from engine.conversion.learning_shapes import Reliance, learn_shape
from engine.nodes.shapes import differences, read_shape
from tests.support.flows import build

FOR_A_MODEL, IN_A_TEMPLATE = Reliance(), Reliance(on_constants=True)
IN_A_CONDITION, UNSEEN = Reliance(True, True), Reliance(True, True, True, thresholds=(80,))
ISSUES = [json.dumps({"total": n, "items": [{"id": n, "title": f"Issue {'ab' * n}"}]}) for n in (1, 2, 3, 4)]
NEWS = [f"{word} rises\nMore on {word}\nAnd the weather" for word in ("Oil", "Gold", "Tin", "Rye")]
DISK = [f"Filesystem Use%\n/dev/sda1 {n}%" for n in (61, 75, 66, 70)]
BACKUP = [f"2026-03-0{n} 04:00:1{n} saved {n + 9} files as 3fa{n}bc91, 0 errors" for n in (1, 3, 2, 4)]
STATUS = ["active", "active", "failed", "active", "active"]
HEALTH = [{"ok": True, "state": "green", "ms": n, "alerts": []} for n in (20, 31, 25)]


def fault(history, reliance, value):
    shape = read_shape(msgspec.json.encode(learn_shape(history, reliance)).decode())
    return next(differences(value, shape), "")


@pytest.mark.parametrize(
    ("history", "reliance", "value", "cause"),
    [
        (ISSUES, FOR_A_MODEL, "<!DOCTYPE html><p>Sign in", "an HTML page"),
        (ISSUES, FOR_A_MODEL, '{"total": 1, "items": [{"id"', "is text"),
        (ISSUES, FOR_A_MODEL, '{"total": 1, "items": [{"id": 1}]}', "items[0] lacks the field title"),
        (ISSUES, FOR_A_MODEL, '{"total": "1", "items": [{"id": 1, "title": ""}]}', "total is a number as text"),
        (ISSUES, FOR_A_MODEL, '{"total": 0, "items": []}', "an empty list"),
        (ISSUES, FOR_A_MODEL, ISSUES[0][:-1] + ', "error": "partial"}', "reports an error"),
        (NEWS, FOR_A_MODEL, " \n", "is empty"),
        (NEWS, FOR_A_MODEL, "429 Too Many Requests", "like an error"),
        (NEWS, FOR_A_MODEL, NEWS[0] + "\nTraceback (most recent call last):", "like an error"),
        (["<html><title>Prices</title>"] * 3, FOR_A_MODEL, "<html><title>502 Bad Gateway</title>", "like an error"),
        (DISK, UNSEEN, "Filesystem Use%\n/dev/sda1 80%", "has 80, unlike"),
        (DISK, Reliance(True, thresholds=(80,)), "Filesystem Use%\n/dev/sda1 91%", "has 91, unlike"),
        (DISK, UNSEEN, "Filesystem Use%", "lacks the line"),
        (BACKUP, IN_A_TEMPLATE, BACKUP[0].replace("0 errors", "2 errors"), "has 2, unlike"),
        (BACKUP, UNSEEN, BACKUP[0].replace("10 files", "0 files"), "has 0, unlike"),
        (STATUS, IN_A_CONDITION, "activating", "a line unlike"),
        (["", "", ""], UNSEEN, "disk is read-only", "is text, and not empty"),
        (HEALTH, UNSEEN, HEALTH[0] | {"state": "amber"}, "state has a line unlike"),
        (HEALTH, UNSEEN, HEALTH[0] | {"ok": False}, "ok is false"),
        (HEALTH, UNSEEN, HEALTH[0] | {"alerts": ["fan"]}, "alerts is a list"),
    ],
)
def test_a_fault_is_caught(history, reliance, value, cause):
    assert cause in fault(history, reliance, value)


@pytest.mark.parametrize(
    ("history", "reliance", "value"),
    [
        (ISSUES, IN_A_TEMPLATE, json.dumps({"total": 900, "new": 1, "items": [{"id": 7, "title": "Error: x"}] * 9})),
        (NEWS, FOR_A_MODEL, "Talks failed\nAn error in the count\nThe bank denied it"),
        (NEWS, IN_A_CONDITION, "Copper falls\nAnd the weather"),
        (DISK, UNSEEN, "Filesystem  Use%\n/dev/sda1   78%"),
        (DISK, IN_A_CONDITION, "Filesystem Use%\n/dev/sda1 99%"),
        (BACKUP, UNSEEN, "2027-01-01 05:10:00 saved 15 files as abcdef12, 0 errors"),
        (STATUS, IN_A_CONDITION, "failed"),
        (HEALTH, UNSEEN, HEALTH[0] | {"ms": 38}),
    ],
)
def test_ordinary_new_data_passes(history, reliance, value):
    assert fault(history, reliance, value) == ""


TEXTS = st.text("ab 01.-\n<{[", max_size=8) | st.sampled_from([*DISK, *BACKUP, *ISSUES, "Error: no", "<html>failed"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 10**6) | st.floats(-9, 9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "error"]), inner),
    max_leaves=6,
)


@given(st.lists(VALUES, min_size=1, max_size=5), st.sampled_from([FOR_A_MODEL, IN_A_TEMPLATE, IN_A_CONDITION, UNSEEN]))
def test_all_of_the_history_has_its_shape(history, reliance):
    assert [fault(history, reliance, value) for value in history] == [""] * len(history)


def test_a_check_stands_before_each_use_and_is_as_strict_as_that_use_needs(workspace):
    nodes = {
        "disk": ("shell.command", {"command": "df"}),
        "news": ("shell.command", {"command": "news"}),
        "ask": ("llm.complete", {"template": "Sum up {{news}}"}),
    }
    flow = build(nodes, "disk.exit_code news.after", "news.text ask.news")
    seen = {"disk": [{"text": text} for text in DISK], "news": [{"text": text} for text in NEWS]}
    checked = with_checks(flow, workspace.catalog, seen, "Warn me at 80%.")
    graph = workspace.catalog.fully_checked(checked)
    assert not graph.errors
    assert graph.downstream(["disk_text_shape"]) >= {"news", "ask"} and "ask" in graph.downstream(["news_text_shape"])
    disk, news = (read_shape(checked.nodes[f"{key}_text_shape"].params["shape"]) for key in ("disk", "news"))
    assert disk.lines["/dev/sda1 ‹n›%"] == [(47, 79.95)] and not news.lines
