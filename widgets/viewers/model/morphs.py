"""Applies morph targets at their default weights, which is a model's shape at rest. trimesh ignores them."""

from copy import deepcopy

from widgets.viewers.model.container import DRACO, Container, GltfJson
from widgets.viewers.model.data import Array
from widgets.viewers.model.plain_geometry import as_floats, fill_in_sparse, read_accessor

_FLOAT = 5126
_MORPHED = ("POSITION", "NORMAL", "TEXCOORD_0", "TEXCOORD_1", "COLOR_0")


def apply_default_weights(container: Container) -> None:
    meshes = container.tree.get("meshes", [])
    # A node's own weights replace its mesh's, so each such pair needs a mesh of its own.
    copies: dict[tuple[int, tuple[float, ...]], int] = {}
    for node in container.tree.get("nodes", ()):
        if "mesh" in node and "weights" in node:
            pair = (node["mesh"], tuple(node["weights"]))
            if pair not in copies:
                copies[pair] = len(meshes)
                meshes.append(deepcopy(meshes[node["mesh"]]) | {"weights": node["weights"]})
            node["mesh"] = copies[pair]
    for mesh in meshes:
        for primitive in mesh["primitives"]:
            pairs = zip(mesh.get("weights", ()), primitive.pop("targets", ()), strict=False)
            weighted = [(weight, target) for weight, target in pairs if weight]
            if weighted and DRACO in primitive.get("extensions", {}):
                container.note("Morph targets of a Draco mesh are left out: this is its base shape.")
            elif weighted:
                _morph(primitive["attributes"], weighted, container)


def _morph(attributes: GltfJson, weighted: list[tuple[float, GltfJson]], container: Container) -> None:
    accessors = container.tree["accessors"]
    for name in _MORPHED:
        shifts = [(weight, accessors[target[name]]) for weight, target in weighted if name in target]
        if name in attributes and shifts:
            base = accessors[attributes[name]]
            container.count_values(base["count"] * len(shifts))
            values = _values(base, container)
            for weight, shift in shifts:
                moved = _values(shift, container)
                values[:, : moved.shape[1]] += weight * moved
            attributes[name] = len(accessors)
            view = container.add_view(values.tobytes())
            accessors.append({"componentType": _FLOAT, "type": base["type"], "count": len(values), "bufferView": view})


def _values(accessor: GltfJson, container: Container) -> Array:
    if "sparse" in accessor:
        fill_in_sparse(accessor, container)
    return as_floats(read_accessor(accessor, container), accessor).astype("<f4")
