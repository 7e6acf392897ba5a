"""However a run is put together from earlier results, it gives what one fresh, whole run gives."""

import itertools
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.errors import ClewError
from engine.records.options import RunOptions
from engine.storage.files import digest
from tests.support.flows import add_blocking_type, build, wait_for_calls


def stages(inner):
    """Each takes a text and gives a text."""
    some = st.lists(inner, min_size=1, max_size=2)
    return st.one_of(
        st.tuples(st.just("loop"), some, st.sampled_from(["finish", "continue"])),
        st.tuples(st.just("branch"), some, some),
        st.tuples(st.sampled_from(["flow", "rounds"]), some),
    )


STAGE = st.recursive(
    st.tuples(st.sampled_from(["model", "model", "tool", "picky", "routed", "template", "write and read", "wait"])),
    stages,
    max_leaves=4,
)
PIPELINES = st.lists(STAGE, min_size=1, max_size=3)
TEXTS = st.lists(st.sampled_from("abx"), min_size=1, max_size=3).map(",".join)


class Killed(BaseException):
    pass


class World:
    """Node types whose calls are counted and can be made to fail, and a builder of flows from them."""

    def __init__(self, workspace):
        self.workspace, self.calls, self.files, self.fails_in = workspace, [], {}, -1
        self.numbers = itertools.count()
        self.add("model", lambda call: self.answer(call.inputs["value"]), reuse="always", effects="none")
        self.add("tool", lambda call: call.inputs["value"], reuse="opt_in")
        self.add("picky", self.refuse_x, reuse="always", effects="none")
        self.add("write", self.write, reuse="opt_in")
        self.add("read", lambda call: self.files[call.params["file"]], reuse="briefly", effects="none")

    def add(self, name, work, **fields):
        def perform(call):
            self.calls.append(name)
            if name != "picky":
                self.fails_in -= 1
                if self.fails_in == -1:
                    raise ClewError("An outage.")
            return {"value": work(call)}

        add_blocking_type(self.workspace, name, perform, **fields)

    def answer(self, text):
        return ",".join("abx"[int(digit, 16) % 3] for digit in digest(text)[:2])

    def refuse_x(self, call):
        if call.inputs["value"] == "x":
            raise ClewError("Not x.")
        return call.inputs["value"]

    def write(self, call):
        self.files[call.params["file"]] = call.inputs["value"]
        return "written"

    def flow(self, pipeline, in_loop=False, may_carry_on=True):
        nodes, wires = {"Text": ("input.text", {"value": "a"})}, []

        def node(kind, wire_from, port="value", **params):
            key = f"n{next(self.numbers)}"
            nodes[key] = (kind, params)
            wires.extend(f"{source} {key}.{port}" for source in wire_from)
            return key

        def chain(some, source, in_loop):
            for kind, *parts in some:
                if kind == "loop":
                    listed = node("text.split", [source], "text", separator=",")
                    mode = parts[1] if may_carry_on else "finish"
                    each = node("logic.foreach", [f"{listed}.list"], "list", on_item_error=mode)
                    gathered = node("logic.collect", [chain(parts[0], f"{each}.item", True)])
                    source = node("text.join", [f"{gathered}.list"], "list", separator=",") + ".text"
                elif kind == "branch":
                    test = node("logic.if", [source], compare="a")
                    ends = [chain(parts[0], f"{test}.true", in_loop), chain(parts[1], f"{test}.false", in_loop)]
                    source = node("logic.merge", ends) + ".value"
                elif kind == "flow":
                    inner = self.workspace.library.add(self.flow(parts[0], in_loop, may_carry_on))
                    source = node("flow.run", [source], "Text", flow=inner.id) + ".Preview"
                elif kind == "rounds":
                    inner = self.workspace.library.add(self.flow(parts[0], True, may_carry_on))
                    source = node("flow.run", [source], "Text", flow=inner.id, until="round == 2") + ".Preview"
                elif kind == "wait":
                    source = node("logic.wait", [source], seconds=0.001) + ".value"
                elif kind == "routed":
                    key = node("picky", [source], on_error="route")
                    why = node("json.pick", [f"{key}.error"], "data", path="message")
                    source = node("logic.merge", [f"{key}.value", f"{why}.value"]) + ".value"
                elif kind == "template":
                    source = node("text.template", [source], "text", template="{{text}},b") + ".text"
                elif kind == "write and read" and not in_loop:
                    file = next(self.numbers)
                    source = node("read", [node("write", [source], file=file) + ".value"], file=file) + ".value"
                else:
                    source = node("tool" if kind == "write and read" else kind, [source]) + ".value"
            return source

        wires.append(f"{chain(pipeline, 'Text.text', in_loop)} end.value")
        return build(
            nodes | {"end": "output.preview"}, *wires, flow_id=f"f_{next(self.numbers)}", name=f"n{len(nodes)}"
        )

    def prepare(self, flow, text, **options):
        return self.workspace.prepare_run(with_text(flow, text), RunOptions(**options))

    def result(self, header):
        view = self.workspace.runs.view(header.id)
        return view.header.status, view.outputs("end")

    def whole(self, flow, text):
        """Under another id and with nothing stored, so that it leaves no trace for the run that it is compared with."""
        files, self.files, self.fails_in = self.files, {}, -1
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.workspace.cache, "put", lambda *_: None)
            result = self.result(self.prepare(replace(flow, id="f_whole"), text, fresh=True).execute())
        self.files = files
        return result


def with_text(flow, text):
    return replace(flow, nodes=flow.nodes | {"Text": replace(flow.nodes["Text"], params={"value": text})})


@pytest.fixture
def world(workspace):
    return World(workspace)


@settings(max_examples=60)
@given(
    PIPELINES,
    TEXTS,
    st.lists(st.tuples(st.sampled_from(["kill", "stop", "fail"]), st.integers(0, 8), st.none() | TEXTS), max_size=3),
    st.integers(1, 3),
)
@example([("write and read",), ("tool",)], "a", [("fail", 2, "b"), ("fail", 2, "a")], 1)
@example([("loop", [("model",), ("tool",)], "finish")], "a,b,a", [("kill", 4, "b,a,x")], 1)
def test_a_run_broken_anywhere_and_edited_resumes_to_the_whole_run(world, monkeypatch, pipeline, text, breaks, limit):
    # A loop that carries on after an outage has dealt with it, and rightly gives less.
    flow = world.flow(pipeline, may_carry_on=all(how != "fail" for how, _, _ in breaks))
    store, append = world.workspace.runs, world.workspace.runs.append
    current = world.prepare(flow, text, max_parallel=limit, unattended=True)
    for how, point, edit in (*breaks, ("none", 0, None)):
        writes, world.fails_in = itertools.count(), point if how == "fail" else -1

        def write(header, number, steps, how=how, point=point, writes=writes, current=current):
            is_time = next(writes) >= point
            if is_time and how == "kill":
                raise Killed
            append(header, number, steps)
            if is_time and how == "stop":
                current.stop()

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(store, "append", write)
            current.execute()
        wait_for_calls()
        if how == "none" or store.header(current.header.id).status == "done":
            break
        text = edit or text
        current = world.workspace.prepare_resume(current.header.id, with_text(flow, text), {"*": "repeat"})
    assert world.result(current.header) == world.whole(flow, text)


@settings(max_examples=40)
@given(PIPELINES, st.lists(st.tuples(TEXTS, st.sampled_from([None, None, "end"])), min_size=2, max_size=3))
def test_a_run_with_the_cache_equals_one_without_and_makes_the_calls_foreseen(world, pipeline, runs):
    flow, workspace = world.flow(pipeline), world.workspace
    workspace.cache.clear()
    for text, from_node in runs:
        foreseen = workspace.forecast(workspace.catalog.graph(with_text(flow, text)))
        world.calls.clear()
        header = world.prepare(flow, text, from_node=from_node).execute()
        made = len(world.calls)
        assert world.result(header) == world.whole(flow, text)
        # A call that fails keeps later ones from being made, which nobody can foresee.
        if not from_node and not workspace.runs.view(header.id).has_failures:
            assert made >= foreseen.calls if foreseen.at_least else made == foreseen.calls


@settings(max_examples=40)
@given(PIPELINES, TEXTS)
def test_a_dry_run_has_no_effect_and_changes_no_later_run(world, pipeline, text):
    flow, world.calls, world.files = world.flow(pipeline), [], {}
    dry = world.result(world.prepare(flow, text, dry_run=True).execute())
    assert not {"tool", "write"} & set(world.calls)
    real = world.result(world.prepare(flow, text).execute())
    assert real == world.whole(flow, text)
    # What it could tell is true.
    assert dry in (real, ("done", {})) or dry[0] == real[0] == "error"
