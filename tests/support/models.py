"""Builds glb files, byte by byte."""

import io
import json
import struct

import numpy as np
from PIL import Image

_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
SQUARE = {
    "POSITION": np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32),
    "TEXCOORD_0": np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float32),
    "indices": np.array([0, 1, 2, 0, 2, 3], np.uint16),
}


class Glb:
    def __init__(self, **tree):
        self.tree = {"asset": {"version": "2.0"}, "scenes": [{"nodes": []}], **tree}
        self.binary = bytearray()

    def add(self, kind, entry):
        self.tree.setdefault(kind, []).append(entry)
        return len(self.tree[kind]) - 1

    def view(self, data):
        index = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values, stored=True):
        entry = {
            "componentType": _COMPONENTS[values.dtype.name],
            "count": len(values),
            "type": "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}",
            "normalized": values.ndim > 1 and values.dtype.kind != "f",
        }
        return self.add("accessors", entry | ({"bufferView": self.view(values.tobytes())} if stored else {}))

    def texture(self, rows, encoding="PNG", **sampler):
        """`rows` of RGB or RGBA pixels, top first. Gives what a material refers to it by."""
        stream = io.BytesIO()
        Image.fromarray(np.array(rows, np.uint8)).save(stream, encoding, lossless=True)
        image = self.add("images", {"bufferView": self.view(stream.getvalue())})
        return {"index": self.add("textures", {"source": image, "sampler": self.add("samplers", sampler)})}

    def mesh(self, shape=SQUARE, material=None, **primitive):
        attributes = {name: self.accessor(values) for name, values in shape.items() if name != "indices"}
        if "indices" in shape:
            primitive["indices"] = self.accessor(shape["indices"])
        if material is not None:
            primitive["material"] = self.add("materials", material)
        return self.add("meshes", {"primitives": [{"attributes": attributes, **primitive}]})

    def draco_mesh(self, shape, material):
        import DracoPy

        faces, uv = shape["indices"].reshape(-1, 3), shape["TEXCOORD_0"].astype(float)
        data = DracoPy.encode(shape["POSITION"], faces, tex_coord=uv)
        ids = {int(found["attribute_type"]): found["unique_id"] for found in DracoPy.decode(data).attributes}
        packed = {"bufferView": self.view(data), "attributes": {"POSITION": ids[0], "TEXCOORD_0": ids[3]}}
        primitive = {
            "attributes": {name: self.accessor(shape[name], stored=False) for name in packed["attributes"]},
            "indices": self.accessor(shape["indices"], stored=False),
            "material": self.add("materials", material),
            "extensions": {"KHR_draco_mesh_compression": packed},
        }
        self.tree["extensionsRequired"] = self.tree["extensionsUsed"] = ["KHR_draco_mesh_compression"]
        return self.add("meshes", {"primitives": [primitive]})

    def place(self, mesh=None, parent=None, **node):
        index = self.add("nodes", node if mesh is None else {"mesh": mesh, **node})
        holder = self.tree["scenes"][0]["nodes"] if parent is None else self.tree["nodes"][parent]
        (holder if parent is None else holder.setdefault("children", [])).append(index)
        return index

    def __bytes__(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}]} | self.tree).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.binary), b"BIN\0")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body) + len(self.binary)) + body + self.binary


def paint(colour=(1, 1, 1, 1), texture=None, metallic=0, roughness=0.5, **material):
    surface = {"baseColorFactor": list(colour), "metallicFactor": metallic, "roughnessFactor": roughness}
    return {"pbrMetallicRoughness": surface | ({"baseColorTexture": texture} if texture else {}), **material}


def torus(around=48, through=24, hole=1.0, thickness=0.4):
    """It has 2 × around × through triangles. With no hole it is a ball."""
    u, v = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 1, around + 1), np.linspace(0, 1, through + 1)))
    turn, roll = u * 2 * np.pi, (v * 2 * np.pi if hole else (v - 0.5) * np.pi)
    outward = np.stack([np.sin(turn), 0 * u, np.cos(turn)], axis=1)
    normals = outward * np.cos(roll)[:, None] + np.outer(np.sin(roll), (0, 1, 0))
    corner = (np.arange(through)[:, None] * (around + 1) + np.arange(around)).ravel()[:, None]
    return {
        "POSITION": (outward * hole + normals * thickness).astype(np.float32),
        "NORMAL": normals.astype(np.float32),
        "TEXCOORD_0": np.stack([u, 1 - v], axis=1).astype(np.float32),
        "indices": (corner + np.array([0, 1, around + 2, 0, around + 2, around + 1])).ravel().astype(np.uint32),
    }


def doughnut(around=48, through=24):
    """The bytes of a textured model."""
    glb = Glb()
    stripes = [[(236, 92, 150) if (x + y // 2) % 4 < 2 else (255, 236, 214) for x in range(64)] for y in range(32)]
    glb.place(glb.mesh(torus(around, through), paint(texture=glb.texture(stripes), roughness=0.35)))
    return bytes(glb)
