"""OpenGL 3.3 through ctypes, which lets other threads run during a call.

PySide's own wrappers hold the interpreter, so the window would stand still for as long as software GL draws.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtGui import QOpenGLContext

from widgets.viewers.errors import Unviewable

ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER, STATIC_DRAW = 0x8892, 0x8893, 0x88E4
UNSIGNED_BYTE, UNSIGNED_INT, FLOAT = 0x1401, 0x1405, 0x1406
RGBA, BGRA, RGBA8, SRGB8_ALPHA8, DEPTH_COMPONENT24 = 0x1908, 0x80E1, 0x8058, 0x8C43, 0x81A6
TEXTURE_2D, TEXTURE0 = 0x0DE1, 0x84C0
TEXTURE_MAG_FILTER, TEXTURE_MIN_FILTER, TEXTURE_WRAP_S, TEXTURE_WRAP_T = 0x2800, 0x2801, 0x2802, 0x2803
NEAREST, LINEAR, LINEAR_MIPMAP_LINEAR = 0x2600, 0x2601, 0x2703
FRAMEBUFFER, DRAW_FRAMEBUFFER, RENDERBUFFER = 0x8D40, 0x8CA9, 0x8D41
COLOR_ATTACHMENT0, DEPTH_ATTACHMENT, FRAMEBUFFER_COMPLETE = 0x8CE0, 0x8D00, 0x8CD5
COLOR_BUFFER_BIT, DEPTH_BUFFER_BIT = 0x4000, 0x0100
DEPTH_TEST, CULL_FACE, BLEND, POLYGON_OFFSET_FILL = 0x0B71, 0x0B44, 0x0BE2, 0x8037
FRONT, BACK, FRONT_AND_BACK, CW, CCW, LINE, FILL = 0x0404, 0x0405, 0x0408, 0x0900, 0x0901, 0x1B01, 0x1B02
ONE, ONE_MINUS_SRC_ALPHA, OUT_OF_MEMORY = 1, 0x0303, 0x0505
VERTEX_SHADER, FRAGMENT_SHADER, LINK_STATUS = 0x8B31, 0x8B30, 0x8B82

if sys.platform == "win32":
    _prototype = ctypes.WINFUNCTYPE(ctypes.c_int)
else:
    _prototype = ctypes.CFUNCTYPE(ctypes.c_int)


class Gl:
    """OpenGL's functions: `gl.Clear(...)` calls glClear. A float is passed as one, and an array as its address."""

    def __init__(self, context: QOpenGLContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Callable[..., int]:
        address = int(self._context.getProcAddress(f"gl{name}".encode()) or 0)
        if not address:
            raise Unviewable(f"This machine's OpenGL lacks gl{name}.")
        function = _prototype(address)

        def call(*arguments: Any) -> int:
            return function(*map(_for_c, arguments))

        setattr(self, name, call)
        return call

    def make(self, kind: str) -> int:
        """A new name among Buffers, Textures and the like."""
        name = np.zeros(1, np.uint32)
        getattr(self, f"Gen{kind}")(1, name)
        return int(name[0])

    def delete(self, kind: str, names: list[int]) -> None:
        getattr(self, f"Delete{kind}")(len(names), np.array(names, np.uint32))

    def switch(self, ability: int, on: bool) -> None:
        (self.Enable if on else self.Disable)(ability)


def _for_c(value: Any) -> Any:
    if isinstance(value, float):
        return ctypes.c_float(value)
    return ctypes.c_void_p(value.ctypes.data) if isinstance(value, np.ndarray) else value


class Program:
    def __init__(self, gl: Gl, vertex: str, fragment: str) -> None:
        self._gl = gl
        self.name = gl.CreateProgram()
        self._places: dict[str, int] = {}
        for kind, source in ((VERTEX_SHADER, vertex), (FRAGMENT_SHADER, fragment)):
            shader = gl.CreateShader(kind)
            gl.ShaderSource(shader, 1, ctypes.byref(ctypes.c_char_p(source.encode())), None)
            gl.CompileShader(shader)
            gl.AttachShader(self.name, shader)
            gl.DeleteShader(shader)
        gl.LinkProgram(self.name)
        linked, log = np.zeros(1, np.int32), ctypes.create_string_buffer(400)
        gl.GetProgramiv(self.name, LINK_STATUS, linked)
        if not linked[0]:
            gl.GetProgramInfoLog(self.name, len(log), None, log)
            raise Unviewable(f"This machine's OpenGL refused the shaders: {log.value.decode(errors='replace')}")

    def set(self, **uniforms: Any) -> None:
        for name, value in uniforms.items():
            if name not in self._places:
                self._places[name] = self._gl.GetUniformLocation(self.name, name.encode())
            place = self._places[name]
            if isinstance(value, int):
                self._gl.Uniform1i(place, value)
            elif (numbers := np.ascontiguousarray(value, np.float32)).ndim == 2:
                getattr(self._gl, f"UniformMatrix{len(numbers)}fv")(place, 1, 1, numbers)
            else:
                getattr(self._gl, f"Uniform{len(numbers)}fv")(place, 1, numbers)
