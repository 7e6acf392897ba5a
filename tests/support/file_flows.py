"""Flows of the file nodes and the Python node."""

from engine.nodes.files.folders import own_folder
from engine.storage.files import private_dir
from tests.support.flows import build


def folder_of(workspace, flow_id="f_test"):
    return private_dir(own_folder(workspace.home, flow_id))


def writing(value, path, **params):
    nodes = {"value": ("input.json", {"value": value}), "write": ("file.write", {"path": path, **params})}
    return build(nodes, "value.value write.value")


def looping(items, node, port="value"):
    """The node is called `each_item`, and its first output is collected by `all`."""
    nodes = {"items": ("input.json", {"value": items}), "each": "logic.foreach", "each_item": node}
    output = "path" if node[0] == "file.write" else "value"
    wires = ("items.value each.list", f"each.item each_item.{port}", f"each_item.{output} all.value")
    return build(nodes | {"all": "logic.collect"}, *wires)
