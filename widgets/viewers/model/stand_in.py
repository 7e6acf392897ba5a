"""Makes a tiny model with the real one's kinds of material, so that shaders compile while the real one is read."""

from dataclasses import replace

import numpy as np

from widgets.viewers.model.data import TRIANGLES, Map, Material, Mesh, Model3D, PlacedMesh

Look = tuple[Material, tuple[tuple[str, int], ...]]
"""A material, and the name and width of each attribute."""
MOST_LOOKS = 8


def stand_in(looks: list[Look]) -> Model3D:
    low, high, parts = np.zeros(3), np.ones(3), []
    for material, widths in looks:
        attributes = {name: np.eye(3, width, dtype=np.float32) for name, width in widths}
        dressed = replace(material, maps={name: _small(entry) for name, entry in material.maps.items()})
        parts.append(
            PlacedMesh(Mesh(TRIANGLES, np.arange(3, dtype=np.uint32), attributes, dressed, low, high), np.eye(4))
        )
    return Model3D(parts, low, high, len(parts), [])


def _small(entry: Map) -> Map:
    # Software GL has other shaders for a side that is a power of two.
    height, width = (4 if side.bit_count() == 1 else 3 for side in entry.texture.pixels.shape[:2])
    return replace(entry, texture=replace(entry.texture, pixels=np.zeros((height, width, 4), np.uint8)))
