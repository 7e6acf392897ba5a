"""glTF's materials and textures. trimesh would drop their samplers, second UV set and transforms."""

import io
import math

import numpy as np

from widgets.viewers.errors import Unviewable
from widgets.viewers.model.container import Container, GltfJson, embedded
from widgets.viewers.model.data import Array, Map, Material, Texture
from widgets.viewers.pictures import decode

MAX_TEXTURE_SIDE = 4096
TEXTURE_BUDGET = 64 * 1024 * 1024
"""Pixels of all textures together. A model with many gets smaller ones."""
_NEAREST, _REPEAT = 9728, 10497


class Materials:
    def __init__(self, container: Container) -> None:
        self._container = container
        self._tree = container.tree
        self._side = min(MAX_TEXTURE_SIDE, math.isqrt(TEXTURE_BUDGET // max(1, len(self._tree.get("textures", ())))))
        self._materials: dict[int, Material] = {}
        self._textures: dict[tuple[int, bool], Texture | None] = {}

    def get(self, index: int) -> Material:
        if index not in self._materials:
            self._materials[index] = self._material(self._tree["materials"][index])
        return self._materials[index]

    def _material(self, entry: GltfJson) -> Material:
        surface, extensions = entry.get("pbrMetallicRoughness", {}), entry.get("extensions", {})
        references = {
            "colour": surface.get("baseColorTexture"),
            "surface": surface.get("metallicRoughnessTexture"),
            "normal": entry.get("normalTexture"),
            "emissive": entry.get("emissiveTexture"),
            "occlusion": entry.get("occlusionTexture"),
        }
        glow = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
        return Material(
            _numbers(surface.get("baseColorFactor", (1, 1, 1, 1)), 4),
            float(surface.get("metallicFactor", 1)),
            float(surface.get("roughnessFactor", 1)),
            tuple(part * glow for part in _numbers(entry.get("emissiveFactor", (0, 0, 0)), 3)),
            float(entry.get("normalTexture", {}).get("scale", 1)),
            float(entry.get("occlusionTexture", {}).get("strength", 1)),
            entry.get("alphaMode", "OPAQUE"),
            float(entry.get("alphaCutoff", 0.5)),
            bool(entry.get("doubleSided")),
            "KHR_materials_unlit" in extensions,
            {name: found for name, ref in references.items() if ref and (found := self._map(name, ref))},
        )

    def _map(self, name: str, reference: GltfJson) -> Map | None:
        key = (reference["index"], name in ("colour", "emissive"))
        if key not in self._textures:
            self._textures[key] = self._texture(self._tree["textures"][key[0]], key[1])
        if (texture := self._textures[key]) is None:
            return None
        placing = reference.get("extensions", {}).get("KHR_texture_transform", {})
        (x, y), (wide, high) = _numbers(placing.get("offset", (0, 0)), 2), _numbers(placing.get("scale", (1, 1)), 2)
        cos, sin = math.cos(placing.get("rotation", 0)), math.sin(placing.get("rotation", 0))
        transform = np.array([[cos * wide, sin * high, x], [-sin * wide, cos * high, y], [0, 0, 1]])
        return Map(texture, int(placing.get("texCoord", reference.get("texCoord", 0))), transform)

    def _texture(self, entry: GltfJson, is_colour: bool) -> Texture | None:
        source = entry.get("extensions", {}).get("EXT_texture_webp", entry).get("source")
        if source is None or (pixels := self._pixels(self._tree["images"][source])) is None:
            return None
        sampler = self._tree["samplers"][entry["sampler"]] if "sampler" in entry else {}
        wrap = (int(sampler.get("wrapS", _REPEAT)), int(sampler.get("wrapT", _REPEAT)))
        return Texture(pixels, is_colour, wrap, sampler.get("magFilter") != _NEAREST)

    def _pixels(self, image: GltfJson) -> Array | None:
        data = self._container.view(image["bufferView"]) if "bufferView" in image else embedded(image["uri"])
        if data is None:
            self._container.note(f"A texture outside the file was not loaded: {image['uri'][:100]}")
            return None
        try:
            return np.asarray(decode(io.BytesIO(data), self._side))
        except Unviewable as error:
            self._container.note(f"A texture is left out. {error}")
            return None


def _numbers(values: list[float], length: int) -> tuple[float, ...]:
    if len(values) != length:
        raise ValueError(f"a material has {len(values)} numbers where {length} belong")
    return tuple(map(float, values))
