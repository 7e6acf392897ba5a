"""Random edits to a small flow, for property tests."""

from hypothesis import strategies as st

from tests.support.flows import build

START = build({key: ("text.template", {"template": "{{x}}{{y}}"}) for key in "abc"}, "a.text b.x", "b.text c.y")
edits = st.tuples(
    st.sampled_from(["add", "remove", "move", "retype", "wire", "unwire", "group"]),
    st.integers(0, 5),
    st.integers(0, 5),
)


def op_for(flow, edit):
    kind, first, second = edit
    ids = list(flow.nodes) or ["none"]
    one, other, port = ids[first % len(ids)], ids[second % len(ids)], "xy"[second % 2]
    return {
        "add": {"op": "add_node", "type": "text.template", "params": {"template": "{{x}}"}},
        "remove": {"op": "remove_node", "node": one},
        "move": {"op": "update_node", "node": one, "x": second},
        "retype": {"op": "update_node", "node": one, "params": {"template": f"{second}{{{{{port}}}}}"}},
        "wire": {"op": "connect", "from": f"{one}.text", "to": f"{other}.{port}"},
        "unwire": {"op": "disconnect", "to": f"{one}.{port}"},
        "group": {"op": "group", "nodes": [one, other]},
    }[kind]
