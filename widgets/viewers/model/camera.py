"""Where a model is seen from. Lengths are in radii of the model, so that its scale does not matter."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from widgets.viewers.model.data import Array, Model3D

_HALF_HEIGHT = math.tan(math.radians(15))
"""Of what is seen at distance 1."""
_MARGIN = 1.08


@dataclass(frozen=True)
class OrbitCamera:
    yaw: float = math.radians(30)
    pitch: float = math.radians(20)
    distance: float = 4
    target: tuple[float, ...] = (0, 0, 0)

    @property
    def axes(self) -> Array:
        """Rows for right, up and back."""
        cos = math.cos(self.pitch)
        back = np.array([math.sin(self.yaw) * cos, math.sin(self.pitch), math.cos(self.yaw) * cos])
        right = np.array([math.cos(self.yaw), 0, -math.sin(self.yaw)])
        return np.array([right, np.cross(back, right), back])

    def orbited(self, across: float, down: float) -> "OrbitCamera":
        """The camera moved around the model. Angles are in radians, as the model seems to turn."""
        return replace(self, yaw=self.yaw - across, pitch=max(-math.pi / 2, min(math.pi / 2, self.pitch + down)))

    def panned(self, across: float, down: float) -> "OrbitCamera":
        """The camera moved sideways. Distances are in heights of the view, as the model seems to move."""
        right, up, _ = self.axes
        step = 2 * _HALF_HEIGHT * self.distance
        return replace(self, target=tuple(self.target + (up * down - right * across) * step))

    def zoomed(self, factor: float) -> "OrbitCamera":
        return replace(self, distance=max(0.02, min(100, self.distance / factor)))

    def fitted(self, model: Model3D, aspect: float) -> "OrbitCamera":
        """The camera on the same side, as near as shows all of the model."""
        corners = np.array(list(itertools.product(*zip(model.low, model.high, strict=True))))
        x, y, z = self.axes @ ((corners - model.centre) / model.radius).T
        needed = z + _MARGIN * np.maximum(abs(x) / aspect, abs(y)) / _HALF_HEIGHT
        return replace(self, distance=max(float(needed.max()), 0.5), target=(0, 0, 0))

    def view(self, model: Model3D) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3] = self.axes / model.radius
        matrix[:3, 3] = -self.axes @ (model.centre / model.radius + self.target) - (0, 0, self.distance)
        return matrix

    def projection(self, aspect: float) -> Array:
        depth = self.distance + float(self.axes[2] @ self.target)
        near = max(depth - 1.05, self.distance / 100)
        far = max(depth + 1.05, 2 * near)
        return np.array(
            [
                [1 / (_HALF_HEIGHT * aspect), 0, 0, 0],
                [0, 1 / _HALF_HEIGHT, 0, 0],
                [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)],
                [0, 0, -1, 0],
            ]
        )
