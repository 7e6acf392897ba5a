"""Opens a glb or gltf file, and refuses what would be drawn wrong or would reach outside it."""

import base64
import json
import struct
from codecs import BOM_UTF8
from collections import Counter
from pathlib import Path
from typing import Any

from widgets.viewers.errors import Unviewable

DRACO = "KHR_draco_mesh_compression"
SUPPORTED = {
    DRACO,
    "EXT_texture_webp",
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
MAX_BYTES = 512 * 1024 * 1024
MAX_NODES = 50_000
MAX_ELEMENTS = 200_000_000

GltfJson = dict[str, Any]


class Container:
    def __init__(self, path: Path) -> None:
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise Unviewable(f"The viewer opens models of up to {MAX_BYTES >> 20} MiB.")
        description, binary = (path.read_bytes(), b"") if _is_json(path) else _chunks(path, size)
        self.tree: GltfJson = json.loads(description.decode("utf-8-sig").rstrip("\0"))
        if (version := str(self.tree.get("asset", {}).get("version", "2"))).startswith("1"):
            raise Unviewable(f"It is glTF {version[:10]}; the viewer opens glTF 2.")
        if needed := sorted(set(self.tree.get("extensionsRequired", ())) - SUPPORTED):
            raise Unviewable(f"It needs {_names(needed)}, which the viewer does not support. Export it without.")
        self.notes: list[str] = []
        if optional := sorted(set(self.tree.get("extensionsUsed", ())) - SUPPORTED):
            self.note(f"Drawn without {_names(optional)}, which the viewer does not support.")
        if self.tree.get("animations") or self.tree.get("skins"):
            self.note("Animation is not played: this is the model at rest.")
        self.buffers = [_buffer(entry, binary) for entry in self.tree.get("buffers", ())]
        self._values = 0
        self._check_sizes()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def view(self, index: int) -> bytes:
        view = self.tree["bufferViews"][index]
        start = view.get("byteOffset", 0)
        return self.buffers[view["buffer"]][start : start + view["byteLength"]]

    def count_values(self, more: int) -> None:
        """Count vertex values before they are made, and raise Unviewable past the limit."""
        self._values += more
        if self._values > MAX_ELEMENTS:
            raise Unviewable(f"It has more than {MAX_ELEMENTS:,} vertex values.")

    def add_view(self, data: bytes) -> int:
        views = self.tree.setdefault("bufferViews", [])
        views.append({"buffer": len(self.buffers), "byteLength": len(data)})
        self.buffers.append(data)
        return len(views) - 1

    def _check_sizes(self) -> None:
        nodes = self.tree.get("nodes", ())
        if len(nodes) > MAX_NODES:
            raise Unviewable(f"It has {len(nodes):,} nodes; the limit is {MAX_NODES:,}.")
        self.count_values(sum(abs(accessor["count"]) for accessor in self.tree.get("accessors", ())))
        scene = self.tree["scenes"][self.tree.get("scene", 0)] if self.tree.get("scenes") else {}
        parents = Counter(child for node in nodes for child in node.get("children", ()))
        if not scene:
            self.tree["scenes"] = [{"nodes": [index for index in range(len(nodes)) if index not in parents]}]
        parents.update(scene.get("nodes", ()))
        if max(parents.values(), default=0) > 1:
            raise Unviewable("It is damaged: a node has two parents, or is its own ancestor.")


def embedded(uri: str) -> bytes | None:
    """The bytes of a data URI. Any other address is outside the file."""
    return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else None


def _is_json(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(1024).removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def _chunks(path: Path, size: int) -> tuple[bytes, bytes]:
    with path.open("rb") as stream:
        head = stream.read(12)
        if len(head) < 12 or not head.startswith(b"glTF"):
            raise Unviewable("It is not a glb file: it does not start as one.")
        version, length = struct.unpack("<II", head[4:])
        if version != 2:
            raise Unviewable(f"It is glTF {version}; the viewer opens glTF 2.")
        chunks: dict[bytes, bytes] = {}
        while len(chunks) < 2 and stream.tell() + 8 <= min(size, length):
            chunk_length, name = struct.unpack("<I4s", stream.read(8))
            length = max(length, stream.tell() + chunk_length)
            if length <= size:
                chunks[name] = stream.read(chunk_length)
            else:
                break
        if length > size:
            raise Unviewable(f"It is cut short: it has {size:,} of {length:,} bytes.")
    return chunks[b"JSON"], chunks.get(b"BIN\0", b"")


def _buffer(entry: GltfJson, binary: bytes) -> bytes:
    data = embedded(entry["uri"]) if "uri" in entry else binary
    if data is None:
        raise Unviewable(
            f"Its geometry is in another file ({entry['uri'][:100]}), and a model may not load one. Export it as .glb."
        )
    return data


def _names(extensions: list[str]) -> str:
    return ", ".join(name[:60] for name in extensions[:8])
