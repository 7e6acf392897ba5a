"""Spells out the geometry that trimesh would skip or read as zeros: sparse accessors, fans, line strips and loops."""

from collections.abc import Callable

import numpy as np

from widgets.viewers.model.container import Container, GltfJson
from widgets.viewers.model.data import LINES, TRIANGLES, Array

WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_UINT32 = 5125
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", _UINT32: "<u4", 5126: "<f4"}
_LINE_LOOP, _LINE_STRIP, _FAN = 2, 3, 6
# By mode: the plain mode, and the columns of its corners.
_SPELLED_OUT: dict[int, tuple[int, Callable[[Array], tuple[Array, ...]]]] = {
    _LINE_LOOP: (LINES, lambda order: (order, np.roll(order, -1))),
    _LINE_STRIP: (LINES, lambda order: (order[:-1], order[1:])),
    _FAN: (TRIANGLES, lambda order: (order[1:-1], order[2:], np.repeat(order[:1], len(order[2:])))),
}


def make_plain(primitives: list[GltfJson], container: Container) -> None:
    accessors = container.tree.get("accessors", [])
    made: dict[tuple[int, int], int] = {}
    for primitive in primitives:
        for index in (*primitive["attributes"].values(), primitive.get("indices")):
            if index is not None and "sparse" in accessors[index]:
                fill_in_sparse(accessors[index], container)
        if (mode := primitive.get("mode")) in _SPELLED_OUT:
            source = primitive.get("indices", primitive["attributes"]["POSITION"])
            primitive["mode"], columns = _SPELLED_OUT[mode]
            if (mode, source) not in made:
                given = accessors[source]
                container.count_values(3 * given["count"])
                order = read_accessor(given, container).ravel() if "indices" in primitive else np.arange(given["count"])
                indices = np.column_stack(columns(order)).astype(_COMPONENTS[_UINT32])
                made[mode, source] = len(accessors)
                accessors.append({"componentType": _UINT32, "type": "SCALAR", "count": indices.size})
                accessors[-1]["bufferView"] = container.add_view(indices.tobytes())
            primitive["indices"] = made[mode, source]


def fill_in_sparse(accessor: GltfJson, container: Container) -> None:
    sparse = accessor.pop("sparse")
    values, few = read_accessor(accessor, container).copy(), accessor | {"count": sparse["count"], "byteOffset": 0}
    places = read_accessor(few | sparse["indices"] | {"type": "SCALAR"}, container).ravel()
    values[places] = read_accessor(few | sparse["values"], container)
    accessor |= {"bufferView": container.add_view(values.tobytes()), "byteOffset": 0}


def read_accessor(accessor: GltfJson, container: Container) -> Array:
    kind, shape = np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], WIDTHS[accessor["type"]])
    if "bufferView" not in accessor:
        return np.zeros(shape, kind)
    view = accessor["bufferView"]
    stride = container.tree["bufferViews"][view].get("byteStride", shape[1] * kind.itemsize)
    return np.ndarray(shape, kind, container.view(view), accessor.get("byteOffset", 0), (stride, kind.itemsize))


def as_floats(values: Array, accessor: GltfJson) -> Array:
    floats = np.ascontiguousarray(values, np.float32).reshape(len(values), -1)
    if floats.shape[1] > 4:
        raise ValueError("an attribute has too many components")
    if accessor.get("normalized") and values.dtype.kind in "iu":
        return np.maximum(floats / np.float32(np.iinfo(values.dtype).max), -1)
    return floats
