"""Draws one frame of a model into an image. It lives on the thread that has the OpenGL context."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage

import resources
from widgets.viewers.errors import Unviewable
from widgets.viewers.model import gl as names
from widgets.viewers.model.camera import OrbitCamera
from widgets.viewers.model.data import TRIANGLES, Array, Mesh, Model3D, PlacedMesh
from widgets.viewers.model.gl import Gl, Program
from widgets.viewers.model.uploads import GpuUploads

LIGHTINGS = {"Studio": (1.0, 1.0), "Sun": (0.25, 2.0), "Soft": (1.5, 0.0), "Unlit": (0.0, 0.0)}
"""The strength of the surroundings, and of the main light."""
_SOLID = 0.99
_SAMPLES = 4


@dataclass(frozen=True)
class Shot:
    camera: OrbitCamera
    width: int
    height: int
    lighting: str = "Studio"
    wire_colour: tuple[float, ...] | None = None
    """Set for a wireframe."""
    smooth: bool = True


class Renderer:
    def __init__(self, gl: Gl) -> None:
        self._gl = gl
        self._uploads: dict[Model3D, GpuUploads] = {}
        self._programs: dict[frozenset[str], Program] = {}
        self._sources = [(resources.ROOT / "shaders" / f"model.{end}").read_text("utf-8") for end in ("vert", "frag")]
        gl.Enable(names.DEPTH_TEST)
        gl.BlendFunc(names.ONE, names.ONE_MINUS_SRC_ALPHA)
        gl.PolygonOffset(1.0, 1.0)
        gl.PointSize(3.0)

    def forget(self, model: Model3D) -> None:
        if uploads := self._uploads.pop(model, None):
            uploads.free()

    def draw(self, model: Model3D, shot: Shot) -> QImage:
        """Draw one frame. The background is left transparent."""
        gl, size = self._gl, (shot.width, shot.height)
        if model not in self._uploads:
            self._uploads[model] = GpuUploads(gl, model)
        image = QImage(*size, QImage.Format.Format_ARGB32_Premultiplied)
        with self._target(*size, 0) as plain, self._target(*size, _SAMPLES if shot.smooth else 0):
            gl.Viewport(0, 0, *size)
            gl.DepthMask(1)
            gl.Clear(names.COLOR_BUFFER_BIT | names.DEPTH_BUFFER_BIT)
            self._draw_parts(model, shot)
            gl.BindFramebuffer(names.DRAW_FRAMEBUFFER, plain)
            gl.BlitFramebuffer(0, 0, *size, 0, 0, *size, names.COLOR_BUFFER_BIT, names.NEAREST)
            gl.BindFramebuffer(names.FRAMEBUFFER, plain)
            gl.ReadPixels(0, 0, *size, names.BGRA, names.UNSIGNED_BYTE, np.frombuffer(image.bits(), np.uint8))
        if gl.GetError() == names.OUT_OF_MEMORY:
            raise Unviewable("The model does not fit in the memory of the graphics card.")
        return image

    @contextmanager
    def _target(self, width: int, height: int, samples: int) -> Iterator[int]:
        gl = self._gl
        frame, layers = gl.make("Framebuffers"), [gl.make("Renderbuffers"), gl.make("Renderbuffers")]
        gl.BindFramebuffer(names.FRAMEBUFFER, frame)
        uses = ((names.RGBA8, names.COLOR_ATTACHMENT0), (names.DEPTH_COMPONENT24, names.DEPTH_ATTACHMENT))
        try:
            for layer, (stored_as, attachment) in zip(layers, uses, strict=True):
                gl.BindRenderbuffer(names.RENDERBUFFER, layer)
                gl.RenderbufferStorageMultisample(names.RENDERBUFFER, samples, stored_as, width, height)
                gl.FramebufferRenderbuffer(names.FRAMEBUFFER, attachment, names.RENDERBUFFER, layer)
            if gl.CheckFramebufferStatus(names.FRAMEBUFFER) != names.FRAMEBUFFER_COMPLETE:
                raise Unviewable(f"This machine's OpenGL can't draw a picture of {width} × {height}.")
            yield frame
        finally:
            gl.delete("Framebuffers", [frame])
            gl.delete("Renderbuffers", layers)

    def _draw_parts(self, model: Model3D, shot: Shot) -> None:
        gl, view, uploads = self._gl, shot.camera.view(model), self._uploads[model]
        # Upside down, since OpenGL reads rows from the bottom.
        projection = np.diag([1, -1, 1, 1]) @ shot.camera.projection(shot.width / shot.height)
        shared = {"projection": projection, "sky": shot.camera.axes[:, 1], "lights": LIGHTINGS[shot.lighting]}

        def draw(parts: list[PlacedMesh], *flags: str, culled: tuple[int, ...] = (0,)) -> None:
            dressed, program = None, None
            for part in parts:
                if part.mesh is not dressed or program is None:
                    dressed, program = part.mesh, self._dress(part.mesh, uploads, shot, flags)
                    program.set(**shared)
                self._place(program, view @ part.matrix)
                for side in culled if part.mesh.material.double_sided else (names.BACK,):
                    gl.switch(names.CULL_FACE, bool(side))
                    gl.CullFace(side or names.BACK)
                    gl.DrawElements(part.mesh.mode, part.mesh.indices.size, names.UNSIGNED_INT, None)

        gl.Disable(names.BLEND)
        gl.switch(names.POLYGON_OFFSET_FILL, bool(shot.wire_colour))
        # The solid pixels of blended parts go first, with depth: exporters mark many an opaque model as blended.
        draw(model.parts)
        gl.Enable(names.BLEND)
        gl.DepthMask(0)
        blended = [part for part in model.parts if part.mesh.material.alpha_mode == "BLEND"]
        blended.sort(key=lambda part: view[2, :3] @ part.centre)
        draw(blended, "TRANSLUCENT", culled=(names.FRONT, names.BACK))
        if shot.wire_colour:
            gl.PolygonMode(names.FRONT_AND_BACK, names.LINE)
            draw(model.parts, "WIRE")
            gl.PolygonMode(names.FRONT_AND_BACK, names.FILL)

    def _place(self, program: Program, matrix: Array) -> None:
        x, y, z = matrix[:3, :3].T / np.abs(matrix[:3, :3]).max()
        # Cofactors, unlike an inverse, exist for a part that is scaled flat.
        cofactors = np.cross((y, z, x), (z, x, y)).T
        is_mirrored = x @ cofactors[:, 0] < 0
        self._gl.FrontFace(names.CCW if is_mirrored else names.CW)
        program.set(placing=matrix, normal_placing=-cofactors if is_mirrored else cofactors)

    def _dress(self, mesh: Mesh, uploads: GpuUploads, shot: Shot, flags: tuple[str, ...]) -> Program:
        gl, material = self._gl, mesh.material
        maps = {name: entry for name, entry in material.maps.items() if f"uv{entry.uv_set}" in mesh.attributes}
        chosen = {*flags, *(f"HAS_{name.upper()}" for name in mesh.attributes)}
        chosen |= {f"{name.upper()}_UV uv{entry.uv_set}" for name, entry in maps.items()}
        if material.unlit or shot.lighting == "Unlit" or mesh.mode != TRIANGLES:
            chosen.add("UNLIT")
        if material.alpha_mode in ("MASK", "BLEND"):
            chosen.add("CUT")
        program = self._program(frozenset(chosen))
        gl.UseProgram(program.name)
        gl.BindVertexArray(uploads.meshes[mesh])
        program.set(
            colour=shot.wire_colour if "WIRE" in flags else material.colour,
            surface=(material.metallic, material.roughness, material.normal_scale, material.occlusion_strength),
            emissive=material.emissive,
            cutoff=_SOLID if material.alpha_mode == "BLEND" else material.alpha_cutoff,
        )
        for unit, (name, entry) in enumerate(maps.items()):
            gl.ActiveTexture(names.TEXTURE0 + unit)
            gl.BindTexture(names.TEXTURE_2D, uploads.textures[entry.texture])
            program.set(**{f"{name}_map": unit, f"{name}_map_placing": entry.transform})
        return program

    def _program(self, flags: frozenset[str]) -> Program:
        """One per mix of features: software GL would pay for each branch that is not taken."""
        if flags not in self._programs:
            head = "#version 330 core\n" + "".join(f"#define {flag}\n" for flag in sorted(flags))
            self._programs[flags] = Program(self._gl, *(head + source for source in self._sources))
        return self._programs[flags]
