import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import ClewError
from engine.records import journal_file, shared_values
from engine.records.header import RunSetup
from engine.records.journal_file import JournalWriter, folder_size, journal_path, read_steps
from engine.records.options import RunOptions
from engine.records.steps import Step
from tests.support.flows import build, run

SETUP = RunSetup(
    build(dict.fromkeys("abc", "text.template"), "a.text b.x", "b.text c.x", "a.text c.y"), RunOptions(), {}
)
PIECES = st.sampled_from(["", "x", "é\n" * 140, "ab" * 200, "".join(map(str, range(200))), '"\\' * 130])
TEXTS = st.lists(PIECES, max_size=4).map("".join)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, list(range(100)), [1.0] * 100, [True] * 100, [1] * 200]) | TEXTS,
    lambda parts: (
        st.lists(parts, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "0", "links"]), parts, max_size=3)
        | parts.map(lambda part: [part] * 40)
    ),
    max_leaves=5,
)


def step(node, value, facts=None):
    return Step(node, (), "done", 0.0, 1.0, {"value": value}, facts)


def size_of(workspace, flow):
    header = workspace.prepare_run(flow, RunOptions()).execute()
    assert header.status == "done", header.error
    return workspace.runs.view(header.id), folder_size(workspace.runs.folder(header.id))


@given(st.lists(VALUES, min_size=1, max_size=5), st.data(), st.booleans())
def test_steps_come_back_as_they_were_however_they_are_read(tmp_path, monkeypatch, values, data, forgetful):
    monkeypatch.setattr(shared_values, "_REMEMBERED_BYTES", 0 if forgetful else 10**9)
    some = st.sampled_from(values)
    steps = st.builds(
        step, st.sampled_from("abc"), some | st.lists(some, max_size=2), st.fixed_dictionaries({"f": some})
    )
    batches = data.draw(st.lists(st.lists(steps, min_size=1, max_size=4), min_size=1, max_size=4))
    before = msgspec.json.encode(batches)
    writer, followed, bookmark = JournalWriter(path := tmp_path / "journal", SETUP), [], 0
    for number, batch in enumerate(batches, 1):
        writer.append(number, batch)
        read_steps(path, bookmark)
        new, bookmark = read_steps(path, bookmark)
        followed.append(new)
    assert msgspec.json.encode(followed) == msgspec.json.encode(batches) == before
    assert read_steps(path)[0] == [one for batch in batches for one in batch]
    assert read_steps(path, len(batches) - 1)[0] == batches[-1]


def test_a_lookup_stores_its_table_once(workspace):
    table = [f"customer-{number:010}" for number in range(1000)]
    nodes = {"rows": ("input.json", {"value": table}), "table": ("input.json", {"value": list(reversed(table))})}
    nodes |= {"each": "logic.foreach", "if": ("logic.if", {"op": "contains"})}
    view, size = size_of(
        workspace, build(nodes, "rows.value each.list", "table.value if.value", "each.item if.compare")
    )
    given_on = [one.outputs["true"] for one in view.nodes["if"].steps.values()]
    assert size < 300_000
    assert (len(given_on), len(set(map(id, given_on))), given_on[0]) == (1000, 1, table[::-1])


@pytest.mark.parametrize(
    "make",
    [
        lambda table, row: list(table),
        lambda table, row: {"row": row, "deep": {"table": table}},
        lambda table, row: f"Row {row} of {table}, again {row}",
    ],
    ids=["a copy", "inside", "as text"],
)
def test_a_large_value_is_stored_once_in_whatever_form_it_returns(tmp_path, make):
    table = [f"customer-{number}" for number in range(1000)]
    writer = JournalWriter(path := tmp_path / "journal", SETUP)
    steps = [step("a", make(table, row)) for row in range(200)]
    for number, one in enumerate(steps, 1):
        writer.append(number, [one])
    assert path.stat().st_size < 80_000
    assert read_steps(path)[0] == steps


def test_texts_that_differ_in_one_letter_stay_apart(tmp_path):
    steps = [step("a", "x" * place + "y" + "x" * (1000 - place)) for place in (*range(1000), 5)]
    JournalWriter(path := tmp_path / "journal", SETUP).append(1, steps)
    assert read_steps(path)[0] == steps


def test_chains_of_growing_texts_take_only_what_each_node_adds(workspace):
    nodes, wires = {f"{side}0": ("input.text", {"value": side * 20_000}) for side in "ab"}, []
    for number in range(1, 200):
        for side in "ab":
            nodes[f"{side}{number}"] = ("text.template", {"template": "<{{x}}>"})
            wires.append(f"{side}{number - 1}.text {side}{number}.x")
    view, size = size_of(workspace, build(nodes, *wires))
    assert size < 300_000
    assert view.outputs("b199") == {"text": "<" * 199 + "b" * 20_000 + ">" * 199}


def test_half_a_line_is_not_read_and_does_not_spoil_the_next(tmp_path):
    writer = JournalWriter(path := tmp_path / "journal", SETUP)
    writer.append(1, [step("a", 1)])
    with path.open("ab") as stream:
        stream.write(b'{"number":2,"steps":[["b"')
    steps, bookmark = read_steps(path)
    writer.append(3, [step("c", 3)])
    assert (steps, read_steps(path, bookmark)[0]) == ([step("a", 1)], [step("c", 3)])


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-5], lambda data: data.replace(b'"steps"', b"\xff"), lambda _: b""]
)
def test_a_damaged_journal_says_so_and_hides_no_other_run(workspace, spoil):
    flow = build({"a": "input.text"})
    bad, good = (run(workspace, flow)["id"] for _ in range(2))
    path = journal_path(workspace.runs.folder(bad), 1)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ClewError, match=f"run {bad} is damaged"):
        workspace.runs.view(bad)
    assert workspace.runs.view(good).status("a") == "done"


def test_a_run_whose_results_pass_the_limit_fails_and_names_it(workspace, monkeypatch):
    monkeypatch.setattr(journal_file, "MAX_RESULT_BYTES", 1024**2)
    nodes = {"rows": ("input.json", {"value": list(range(200))}), "each": "logic.foreach"}
    nodes["text"] = ("text.template", {"template": "x" * 10_000 + "{{row}}"})
    record = run(workspace, build(nodes, "rows.value each.list", "each.item text.row"))
    assert record["status"] == "error" and "passed 1 MiB" in record["error"]
