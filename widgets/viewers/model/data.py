"""A model as it is drawn. Arrays are ready for OpenGL, and colours are linear."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
POINTS, LINES, TRIANGLES = 0, 1, 4
"""glTF numbers its modes as OpenGL does."""


@dataclass(eq=False)
class Texture:
    pixels: Array
    """RGBA rows, top first."""
    is_colour: bool
    wrap: tuple[int, int]
    is_smooth: bool


@dataclass
class Map:
    texture: Texture
    uv_set: int
    transform: Array


@dataclass(eq=False)
class Material:
    colour: tuple[float, ...] = (0.6, 0.6, 0.62, 1)
    metallic: float = 0
    roughness: float = 0.6
    emissive: tuple[float, ...] = (0, 0, 0)
    normal_scale: float = 1
    occlusion_strength: float = 1
    alpha_mode: str = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = True
    unlit: bool = False
    maps: dict[str, Map] = field(default_factory=dict)
    """By the names that the shader has for them: colour, surface, normal, emissive and occlusion."""


@dataclass(eq=False)
class Mesh:
    mode: int
    indices: Array
    attributes: dict[str, Array]
    """position, and any of normal, tint, uv0 and uv1."""
    material: Material
    low: Array
    high: Array


@dataclass
class PlacedMesh:
    """A mesh in its place. Several parts may share one."""

    mesh: Mesh
    matrix: Array

    @property
    def centre(self) -> Array:
        return (self.matrix @ np.append((self.mesh.low + self.mesh.high) / 2, 1))[:3]


@dataclass(eq=False)
class Model3D:
    parts: list[PlacedMesh]
    low: Array
    high: Array
    triangles: int
    notes: list[str]
    """What the file holds that is not drawn."""

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.high - self.low)) / 2 or 1

    @property
    def description(self) -> str:
        lengths = " × ".join(f"{length:,.0f}" if length >= 100 else f"{length:.3g}" for length in self.high - self.low)
        return f"{self.triangles:,} triangle{'' if self.triangles == 1 else 's'} · {lengths} m"
