"""A model's meshes and textures in OpenGL's memory."""

import ctypes
from collections import defaultdict

from widgets.viewers.model import gl as names
from widgets.viewers.model.data import Array, Mesh, Model3D, Texture
from widgets.viewers.model.gl import Gl

ATTRIBUTES = ("position", "normal", "tint", "uv0", "uv1")
"""In the order of their locations in model.vert."""


class GpuUploads:
    def __init__(self, gl: Gl, model: Model3D) -> None:
        self._gl = gl
        self._owned: dict[str, list[int]] = defaultdict(list)
        self.meshes = {mesh: self._mesh(mesh) for mesh in {part.mesh for part in model.parts}}
        textures = {entry.texture for mesh in self.meshes for entry in mesh.material.maps.values()}
        self.textures = {texture: self._texture(texture) for texture in textures}

    def free(self) -> None:
        for kind, owned in self._owned.items():
            self._gl.delete(kind, owned)

    def _make(self, kind: str) -> int:
        self._owned[kind].append(self._gl.make(kind))
        return self._owned[kind][-1]

    def _buffer(self, target: int, values: Array) -> None:
        self._gl.BindBuffer(target, self._make("Buffers"))
        self._gl.BufferData(target, ctypes.c_ssize_t(values.nbytes), values, names.STATIC_DRAW)

    def _mesh(self, mesh: Mesh) -> int:
        gl, array = self._gl, self._make("VertexArrays")
        gl.BindVertexArray(array)
        self._buffer(names.ELEMENT_ARRAY_BUFFER, mesh.indices)
        for name, values in mesh.attributes.items():
            self._buffer(names.ARRAY_BUFFER, values)
            gl.EnableVertexAttribArray(ATTRIBUTES.index(name))
            gl.VertexAttribPointer(ATTRIBUTES.index(name), values.shape[1], names.FLOAT, 0, 0, None)
        return array

    def _texture(self, texture: Texture) -> int:
        gl, name, flat = self._gl, self._make("Textures"), names.TEXTURE_2D
        height, width, _ = texture.pixels.shape
        stored_as = names.SRGB8_ALPHA8 if texture.is_colour else names.RGBA8
        gl.BindTexture(flat, name)
        gl.TexImage2D(flat, 0, stored_as, width, height, 0, names.RGBA, names.UNSIGNED_BYTE, texture.pixels)
        gl.GenerateMipmap(flat)
        gl.TexParameteri(flat, names.TEXTURE_MIN_FILTER, names.LINEAR_MIPMAP_LINEAR)
        gl.TexParameteri(flat, names.TEXTURE_MAG_FILTER, names.LINEAR if texture.is_smooth else names.NEAREST)
        gl.TexParameteri(flat, names.TEXTURE_WRAP_S, texture.wrap[0])
        gl.TexParameteri(flat, names.TEXTURE_WRAP_T, texture.wrap[1])
        return name
