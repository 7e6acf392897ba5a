"""Flows of thirty nodes, in the shapes that are hardest to show."""

from msgspec.structs import replace

from tests.support.flows import build

TITLES = [
    f"{verb} {thing}"
    for thing in ("orders", "the invoices", "contacts", "new tickets", "prices", "the report")
    for verb in ("Fetch", "Clean", "Check", "Sort", "Send")
]
_STEP = ("text.template", {"template": "{{text}}."})


def _titled(nodes, wires, name):
    flow = build(nodes, *wires, name=name, flow_id=f"f_{name.lower()}")
    titled = {key: replace(node, title=title) for (key, node), title in zip(flow.nodes.items(), TITLES, strict=True)}
    return replace(flow, nodes=titled)


def _fed_by(feeder, name):
    nodes = {"n0": ("input.text", {"value": "Hello"})} | {f"n{n}": _STEP for n in range(1, 30)}
    return _titled(nodes, [f"n{feeder(n)}.text n{n}.text" for n in range(1, 30)], name)


def chain():
    return _fed_by(lambda n: n - 1, "Chain")


def fan():
    return _fed_by(lambda n: 0, "Fan")


def tree():
    return _fed_by(lambda n: (n - 1) // 2, "Tree")


def mixed(failing=False):
    """With a loop, a branch, two groups and a note."""
    check = ("data.compute", {"expression": "text.no.such.field"}) if failing else _STEP
    nodes = {
        "n0": ("input.json", {"value": '["pear", "fig", "plum"]'}),
        "n1": "list.deduplicate",
        "n2": "logic.foreach",
        "n3": _STEP,
        "n4": _STEP,
        "n5": "logic.collect",
        "n6": "text.join",
        **{f"n{n}": _STEP for n in range(7, 27)},
        "n27": check,
        "n28": "output.preview",
        "n29": ("note", {"text": "Runs each morning. Ask Ada before you change the prices."}),
    }
    wires = ["n0.value n1.list", "n1.list n2.list", "n2.item n3.text", "n3.text n4.text", "n4.text n5.value"]
    feeders = {10: 6, 13: 6, 20: 16, 24: 16}
    wires += ["n5.list n6.list", *(f"n{feeders.get(n, n - 1)}.text n{n}.text" for n in range(7, 28))]
    groups = [
        {"id": "g1", "name": "Tidy up", "nodes": ["n7", "n8", "n9"], "colour": "teal"},
        {"id": "g2", "name": "Publish", "nodes": ["n20", "n21", "n22", "n23"], "colour": "pink"},
    ]
    return replace(_titled(nodes, [*wires, "n26.text n28.value"], "Mixed"), extra={"groups": groups})
