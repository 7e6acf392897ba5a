"""Reads a glb or gltf file into a Model. trimesh decodes the geometry and walks the nodes."""

import io
import json
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from widgets.viewers.errors import Unviewable
from widgets.viewers.model.container import DRACO, Container, GltfJson
from widgets.viewers.model.data import LINES, POINTS, TRIANGLES, Array, Material, Mesh, Model3D, PlacedMesh
from widgets.viewers.model.materials import Materials
from widgets.viewers.model.morphs import apply_default_weights
from widgets.viewers.model.plain_geometry import WIDTHS, as_floats, make_plain
from widgets.viewers.model.stand_in import MOST_LOOKS, Look, stand_in

MAX_INDICES = 60_000_000
MAX_PARTS = 50_000
# trimesh flips, rounds or drops these, but hands over an attribute whose name starts with _ as it is stored.
_AS_STORED = {"NORMAL": "_normal", "COLOR_0": "_tint", "TEXCOORD_0": "_uv0", "TEXCOORD_1": "_uv1"}
_NAMES = {"POSITION": "position", "COLOR_0": "tint"} | {name: name[1:] for name in _AS_STORED.values()}
_DAMAGE = (AssertionError, AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


def load_model(path: Path, rehearse: Callable[[Model3D], None] = lambda model: None) -> Model3D:
    """Read a glb or gltf file. `rehearse` is given a stand-in early on, to compile the shaders with."""
    try:
        with np.errstate(all="ignore"):
            return _load(Container(path), rehearse)
    except (*_DAMAGE, struct.error, NotImplementedError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or "its parts do not fit together"
        raise Unviewable(f"The model is damaged: {cause[:200]}.") from None


def _load(container: Container, rehearse: Callable[[Model3D], None]) -> Model3D:
    primitives, materials = _prepare(container), Materials(container)
    rehearse(stand_in(list(dict.fromkeys(_look(one, container, materials) for one in primitives[:MOST_LOOKS]))))
    from trimesh.exchange.gltf import load_gltf

    buffers: Any = {str(index): data for index, data in enumerate(container.buffers)}
    description = container.tree | {"buffers": [{"uri": name} for name in buffers]}
    scene = load_gltf(io.BytesIO(json.dumps(description).encode()), resolver=buffers, skip_materials=True)
    meshes = {
        name: _mesh(decoded, primitive, container, materials)
        for (name, decoded), primitive in zip(scene["geometry"].items(), primitives, strict=True)
    }
    places, parts = {scene["base_frame"]: np.eye(4)}, []
    for edge in scene["graph"]:
        matrix = places[edge["frame_to"]] = places[edge["frame_from"]] @ edge["matrix"]
        if (mesh := meshes.get(edge.get("geometry"))) and np.linalg.matrix_rank(matrix[:3, :3]) > 1:
            parts.append(PlacedMesh(mesh, matrix))
    if not parts:
        raise Unviewable(" ".join(["The model has nothing to draw.", *container.notes]))
    if sum(part.mesh.indices.size for part in parts) > MAX_INDICES:
        raise Unviewable(f"It has more than {MAX_INDICES // 3:,} triangles, which is the limit.")
    bounds = np.array([_bounds(part) for part in parts])
    if not np.isfinite(bounds).all():
        raise ValueError("a position is not a number")
    triangles = sum(part.mesh.indices.size // 3 for part in parts if part.mesh.mode == TRIANGLES)
    return Model3D(parts, bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0), triangles, container.notes)


def _prepare(container: Container) -> list[GltfJson]:
    """Edits the description so that trimesh loses nothing. Gives the primitives in the order that it reads them."""
    tree, kept = container.tree, []
    placed = sum(len(tree["meshes"][node["mesh"]]["primitives"]) for node in tree.get("nodes", ()) if "mesh" in node)
    if max(placed, sum(len(mesh["primitives"]) for mesh in tree.get("meshes", ()))) > MAX_PARTS:
        raise Unviewable(f"It has more than {MAX_PARTS:,} parts, which is the limit.")
    apply_default_weights(container)
    for mesh in tree.get("meshes", ()):
        mesh["primitives"] = [entry for entry in mesh["primitives"] if "POSITION" in entry["attributes"]]
        kept += mesh["primitives"]
    make_plain(kept, container)
    for primitive in kept:
        if primitive.get("mode") != POINTS:
            for holder in (primitive, primitive.get("extensions", {}).get(DRACO)):
                if holder:
                    holder["attributes"] = {_AS_STORED.get(k, k): index for k, index in holder["attributes"].items()}
    for node in tree.get("nodes", ()):
        node.pop("camera", None)  # trimesh skips the mesh and the place of a camera's node.
    return kept


def _material(primitive: GltfJson, materials: Materials) -> Material:
    if "material" in primitive:
        return materials.get(primitive["material"])
    return Material(colour=(1, 1, 1, 1)) if "tint" in map(_NAMES.get, primitive["attributes"]) else Material()


def _look(primitive: GltfJson, container: Container, materials: Materials) -> Look:
    accessors, named = container.tree["accessors"], primitive["attributes"].items()
    widths = ((_NAMES[name], WIDTHS.get(accessors[index]["type"], 1)) for name, index in named if name in _NAMES)
    return _material(primitive, materials), tuple(widths)


def _mesh(decoded: GltfJson, primitive: GltfJson, container: Container, materials: Materials) -> Mesh | None:
    stored = {"POSITION": decoded["vertices"], **decoded.get("vertex_attributes", {})}
    if "vertex_colors" in decoded:
        stored["COLOR_0"] = decoded["vertex_colors"]
    attributes = {
        _NAMES[name]: as_floats(values, container.tree["accessors"][primitive["attributes"][name]])
        for name, values in stored.items()
        if name in _NAMES
    }
    positions = attributes["position"]
    mode, indices = _indices(decoded)
    if DRACO in primitive.get("extensions", {}) and not positions.any():
        raise ValueError("its Draco data can't be decoded")
    if not indices.size:
        return None
    if positions.shape[1] != 3 or any(len(values) != len(positions) for values in attributes.values()):
        raise ValueError("the attributes of a mesh differ in length")
    if indices.min() < 0 or indices.max() >= len(positions):
        raise ValueError("a triangle names a vertex that is not there")
    material = _material(primitive, materials)
    return Mesh(mode, np.ascontiguousarray(indices, np.uint32), attributes, material, *_extent(positions))


def _indices(decoded: GltfJson) -> tuple[int, Array]:
    if "faces" in decoded:
        return TRIANGLES, np.asarray(decoded["faces"]).ravel()
    if "entities" in decoded:
        return LINES, np.concatenate([np.repeat(line.points, 2)[1:-1] for line in decoded["entities"]])
    return POINTS, np.arange(len(decoded["vertices"]))


def _extent(points: Array) -> tuple[Array, Array]:
    # NumPy is many times quicker along rows.
    axes = np.ascontiguousarray(points.T)
    return axes.min(axis=1).astype(float), axes.max(axis=1).astype(float)


def _bounds(part: PlacedMesh) -> tuple[Array, Array]:
    turn, shift = part.matrix[:3, :3], part.matrix[:3, 3]
    is_square_on = np.count_nonzero(turn) <= 3
    points = np.array([part.mesh.low, part.mesh.high]) if is_square_on else part.mesh.attributes["position"]
    low, high = _extent(points @ turn.T)
    return low + shift, high + shift
