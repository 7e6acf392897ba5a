"""Each glTF feature, judged by the pixels that are drawn."""

import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.models import SQUARE, Glb, doughnut, paint, torus
from widgets.viewers.errors import Unviewable
from widgets.viewers.model.camera import OrbitCamera
from widgets.viewers.model.loading import load_model
from widgets.viewers.model.renderer import Shot
from widgets.viewers.model.stage import stage

RED, GREEN, BLUE, YELLOW = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255, 255, 0, 255)
NOTHING, QUARTERS, NEAREST = (0, 0, 0, 0), [[RED, GREEN], [BLUE, YELLOW]], 9728
BALL = torus(48, 24, hole=0, thickness=1)


@pytest.fixture
def load(tmp_path):
    def read(glb):
        (tmp_path / "model.glb").write_bytes(bytes(glb))
        return load_model(tmp_path / "model.glb")

    return read


@pytest.fixture
def draw(qapp, load):
    """Gives RGBA rows, 100 × 100, seen from the front."""

    def pixels(glb, lighting="Unlit", yaw=0, **options):
        model = load(glb)
        shot = Shot(OrbitCamera(yaw, 0).fitted(model, 1), 100, 100, lighting, **options)
        image = stage().draw(model, shot).result()
        stage().forget(model)
        image = image.convertToFormat(image.Format.Format_RGBA8888)
        return np.frombuffer(image.constBits(), np.uint8).reshape(100, 100, 4).astype(int)

    return pixels


def quarters(pixels):
    return [[tuple(pixels[y, x]) for x in (30, 70)] for y in (30, 70)]


def one(shape=SQUARE, material=None, glb=None, **primitive):
    glb = glb or Glb()
    glb.place(glb.mesh(shape, material, **primitive))
    return glb


def textured(shape=SQUARE, reference=None, **sampler):
    glb = Glb()
    return one(shape, paint(texture=glb.texture(QUARTERS, magFilter=NEAREST, **sampler) | (reference or {})), glb)


@pytest.mark.parametrize(
    "shape",
    [
        SQUARE,
        {name: SQUARE[name][SQUARE["indices"]] for name in ("POSITION", "TEXCOORD_0")},
        SQUARE | {"TEXCOORD_0": (SQUARE["TEXCOORD_0"] * 65535).astype(np.uint16)},
        SQUARE | {"POSITION": (SQUARE["POSITION"] * 32767).astype(np.int16)},
        SQUARE | {"POSITION": SQUARE["POSITION"] * 1e-5},
        SQUARE | {"POSITION": SQUARE["POSITION"] * 1e5},
    ],
    ids=["plain", "no indices", "quantised uv", "quantised position", "tiny", "huge"],
)
def test_a_texture_is_upright_and_keeps_its_colours(draw, shape):
    assert quarters(draw(textured(shape))) == QUARTERS


def test_draco(draw):
    glb = Glb()
    glb.place(glb.draco_mesh(SQUARE, paint(texture=glb.texture(QUARTERS, magFilter=NEAREST))))
    assert quarters(draw(glb)) == QUARTERS


def test_samplers_transforms_and_the_second_uv_set(draw):
    moved = {"extensions": {"KHR_texture_transform": {"offset": [0.5, 0]}}}
    assert quarters(draw(textured(reference=moved))) == [[GREEN, RED], [YELLOW, BLUE]]
    assert quarters(draw(textured(reference=moved, wrapS=33071))) == [[GREEN, GREEN], [YELLOW, YELLOW]]
    both = SQUARE | {"TEXCOORD_1": 1 - SQUARE["TEXCOORD_0"]}
    assert quarters(draw(textured(both, {"texCoord": 1}))) == [[YELLOW, BLUE], [GREEN, RED]]


def test_node_transforms_nest_and_a_mirror_is_not_culled(draw):
    glb = textured()
    glb.tree["scenes"][0]["nodes"].clear()
    glb.place(0, glb.place(rotation=[0, 0, 0.5**0.5, 0.5**0.5], camera=0), scale=[-1, 1, 1])
    assert quarters(draw(glb)) == [[RED, BLUE], [GREEN, YELLOW]]


def test_instances_count_towards_triangles_and_size(load):
    glb = one()
    glb.place(0, glb.place(scale=[2, 2, 2]), matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 3, 0, 1, 1])
    assert load(glb).description == "4 triangles · 9 × 4 × 2 m"


@pytest.mark.parametrize("material", [None, paint()])
@pytest.mark.parametrize(("full", "kind"), [(1, np.float32), (255, np.uint8), (65535, np.uint16)])
def test_vertex_colours_are_linear(draw, material, full, kind):
    tint = (np.tile((1, 0.2, 0), (4, 1)) * full).astype(kind)
    assert tuple(draw(one(SQUARE | {"COLOR_0": tint}, material))[50, 50]) == pytest.approx((255, 124, 0, 255), abs=1)


@pytest.mark.parametrize(
    ("material", "alpha"),
    [
        ({}, 255),
        ({"alphaMode": "MASK"}, 0),
        ({"alphaMode": "MASK", "alphaCutoff": 0.3}, 255),
        ({"alphaMode": "BLEND"}, 102),
    ],
)
def test_alpha_modes(draw, material, alpha):
    assert draw(one(material=paint((1, 0, 0, 0.4), **material)))[50, 40, 3] == pytest.approx(alpha, abs=1)


@pytest.mark.parametrize(("alpha", "seen"), [(0.5, (170, 0, 85, 191)), (1, RED)])
def test_blended_parts_are_drawn_from_the_back(draw, alpha, seen):
    glb = Glb()
    for colour, depth in (((1, 0, 0), 0.2), ((0, 0, 1), 0)):
        glb.place(glb.mesh(SQUARE, paint((*colour, alpha), alphaMode="BLEND")), translation=[0, 0, depth])
    assert tuple(draw(glb)[50, 40]) == pytest.approx(seen, abs=2)


def test_only_a_double_sided_material_has_a_back(draw):
    assert tuple(draw(one(material=paint()), yaw=np.pi)[50, 40]) == NOTHING
    both = one(SQUARE | {"NORMAL": np.tile(np.float32((0, 0, 1)), (4, 1))}, paint(doubleSided=True))
    assert draw(both, "Sun", yaw=np.pi)[50, 50] == pytest.approx(draw(both, "Sun")[50, 50], abs=2)


def test_missing_normals_are_lit_as_stored_ones(draw):
    bare = {name: values for name, values in BALL.items() if name != "NORMAL"}
    stored, derived = (draw(one(shape, paint((0.5, 0.5, 0.5, 1), roughness=1)), "Sun") for shape in (BALL, bare))
    assert stored[35, 40, 0] > stored[72, 68, 0] + 50
    assert np.abs(stored - derived).mean() < 3


def test_metal_mirrors_and_roughness_blurs(draw):
    def grey(**surface):
        return draw(one(BALL, paint((0.5, 0.5, 0.5, 1), **surface)), "Studio")[28:72, 28:72, 0]

    shiny_metal, rough_metal, plastic = (
        grey(metallic=1, roughness=0.1),
        grey(metallic=1, roughness=1),
        grey(roughness=1),
    )
    assert shiny_metal.max() > rough_metal.max() + 40
    assert np.median(shiny_metal) < np.median(plastic) - 20
    glb = Glb()
    mapped = paint((0.5, 0.5, 0.5, 1), metallic=1, roughness=1)
    mapped["pbrMetallicRoughness"]["metallicRoughnessTexture"] = glb.texture([[(0, 255, 0)]])
    assert np.abs(draw(one(BALL, mapped, glb), "Studio")[28:72, 28:72, 0] - plastic).max() <= 1


def test_a_normal_map_tilts_towards_the_light(draw):
    glb = Glb()
    up, down, left, right = (128, 218, 218), (128, 38, 218), (38, 128, 218), (218, 128, 218)
    bumps = glb.texture([[up, down], [left, right]], magFilter=NEAREST)
    (up, down), (left, right) = quarters(draw(one(SQUARE, paint((0.4, 0.4, 0.4, 1), normalTexture=bumps), glb), "Sun"))
    assert up[0] > down[0] + 30 and left[0] > right[0] + 30


def test_wireframe_draws_the_edges(draw):
    pixels = draw(one(material=paint((1, 0, 0, 1))), wire_colour=(0, 0, 1, 1), smooth=False)
    assert tuple(pixels[30, 30]) == RED and BLUE in map(tuple, pixels[50, 45:55])


def test_strips_points_and_lines(draw, load):
    assert (
        quarters(draw(one(SQUARE | {"indices": np.uint8([0, 1, 3, 2])}, paint((1, 0, 0, 1)), mode=5)))
        == [[RED] * 2] * 2
    )
    for mode in (0, 1):
        assert 0 < np.count_nonzero(draw(one(mode=mode))[..., 3]) < 1500


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("mode", "corners"), [(2, [0, 1, 1, 2, 2, 3, 3, 0]), (3, [0, 1, 1, 2, 2, 3]), (6, [1, 2, 0, 2, 3, 0])]
)
def test_loops_line_strips_and_fans(load, mode, corners, indexed):
    shape = {"POSITION": SQUARE["POSITION"]} | ({"indices": np.uint8([0, 1, 2, 3])} if indexed else {})
    assert load(one(shape, mode=mode)).parts[0].mesh.indices.tolist() == corners


@pytest.mark.parametrize("stored", [True, False])
def test_a_sparse_accessor_replaces_some_values(load, stored):
    glb = one()
    positions = glb.tree["accessors"][0]
    places, values = np.uint8([1, 2]), np.float32([(5, -1, 0), (5, 7, 0)])
    positions["sparse"] = {
        "count": 2,
        "indices": {"bufferView": glb.view(places.tobytes()), "componentType": 5121},
        "values": {"bufferView": glb.view(values.tobytes())},
    }
    if not stored:
        del positions["bufferView"]
    expected = SQUARE["POSITION"] * stored
    expected[places] = values
    assert load(glb).parts[0].mesh.attributes["position"].tolist() == expected.tolist()
    positions["sparse"]["count"] = 200
    with pytest.raises(Unviewable, match="damaged"):
        load(glb)


def test_an_unsupported_extension_is_named(load):
    with pytest.raises(Unviewable, match="needs EXT_meshopt_compression"):
        load(one(glb=Glb(extensionsRequired=["EXT_meshopt_compression"])))
    assert "without KHR_materials_sheen" in load(one(glb=Glb(extensionsUsed=["KHR_materials_sheen"]))).notes[0]


def test_nothing_outside_the_file_is_loaded(load, draw, tmp_path, providers):
    glb = textured()
    inside = glb.tree["bufferViews"][0]
    picture = bytes(glb.binary[: inside["byteLength"]])
    (tmp_path / "beside.png").write_bytes(picture)
    for uri in ("beside.png", str(tmp_path / "beside.png"), f"{providers.url}/beside.png"):
        glb.tree["images"] = [{"uri": uri}]
        model = load(glb)
        assert not model.parts[0].mesh.material.maps and "outside the file" in model.notes[0]
    glb.tree["images"] = [{"uri": f"data:image/png;base64,{base64.b64encode(picture).decode()}"}]
    assert quarters(draw(glb)) == QUARTERS
    (tmp_path / "beside.bin").write_bytes(glb.binary)
    glb.tree["buffers"] = [{"uri": "beside.bin", "byteLength": len(glb.binary)}]
    with pytest.raises(Unviewable, match="another file"):
        load(glb)


def test_damage_is_named(load):
    looped, draco = one(), Glb()
    looped.tree["nodes"][0]["children"] = [0]
    draco.place(draco.draco_mesh(SQUARE, paint()))
    draco.binary[:] = bytes(len(draco.binary))
    for data, cause in (
        (doughnut()[:5000], "cut short: it has 5,000 of"),
        (b"<html>Not found</html>", "not a glb"),
        (Glb(), "nothing to draw"),
        (looped, "own ancestor"),
        (draco, "Draco"),
        (one(SQUARE | {"indices": np.uint16([0, 1, 9])}), "vertex that is not there"),
        (one(SQUARE | {"POSITION": SQUARE["POSITION"] * np.float32("nan")}), "not a number"),
        (one(SQUARE | {"NORMAL": SQUARE["POSITION"][:2]}), "differ in length"),
    ):
        with pytest.raises(Unviewable, match=cause):
            load(data)


def _places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in inner for place in ((*path, key), *_places(item, (*path, key)))]


def test_any_edit_of_the_description_loads_or_is_explained(draw):
    @given(st.data())
    def check(data):
        glb = textured()
        *path, last = data.draw(st.sampled_from(_places(glb.tree)))
        holder = glb.tree
        for key in path:
            holder = holder[key]
        holder[last] = data.draw(st.sampled_from([None, -1, 0, 1, 3, 2**40, 0.5, "x", [], {}, [1], True]))
        try:
            assert draw(glb).shape == (100, 100, 4)
        except Unviewable as error:
            assert str(error).endswith(".")

    check()


def test_the_shared_models(draw, shared):
    for path in (shared / "glb").glob("*.glb"):
        data = path.read_bytes()
        pixels = draw(data, "Studio")
        assert np.count_nonzero(pixels[..., 3]) > 500 and not pixels[[0, -1], :, 3].any(), path.name
    assert (
        np.abs(draw((shared / "glb/Box_Draco.glb").read_bytes()) - draw((shared / "glb/Box.glb").read_bytes())).mean()
        < 1
    )


def test_the_stand_in_needs_the_same_shaders_as_its_model(qapp, tmp_path):
    glb = Glb()
    glb.place(glb.mesh(BALL, paint(texture=glb.texture(QUARTERS), alphaMode="BLEND")))
    glb.place(glb.mesh(SQUARE | {"COLOR_0": np.ones((4, 3), np.float32)}))
    (tmp_path / "model.glb").write_bytes(bytes(glb))
    models, compiled, programs = [], [], stage()._renderer.result()._programs
    models.append(load_model(tmp_path / "model.glb", models.append))
    for model in models:
        programs.clear()
        stage().draw(model, Shot(OrbitCamera(), 8, 8)).result()
        stage().forget(model)
        compiled.append(set(programs))
    assert len(compiled[0]) == 3
    assert compiled[0] == compiled[1]


def test_morph_targets_apply_at_their_default_weights(load):
    glb = Glb()
    up = glb.accessor(np.array([(0, 0, 0), (0, 0, 0), (0, 2, 0), (0, 2, 0)], np.float32))
    out = glb.accessor(np.zeros((4, 3), np.float32), stored=False)
    glb.tree["accessors"][out]["sparse"] = {
        "count": 1,
        "indices": {"bufferView": glb.view(bytes([0])), "componentType": 5121},
        "values": {"bufferView": glb.view(np.array([0, 0, 4], np.float32).tobytes())},
    }
    mesh = glb.mesh(targets=[{"POSITION": up}, {"POSITION": out}])
    glb.place(mesh)
    assert load(glb).high.tolist() == [1, 1, 0]
    glb.tree["meshes"][mesh]["weights"] = [0.5, 0.25]
    assert load(glb).high.tolist() == [1, 2, 1]
    glb.place(mesh, weights=[1, 0])
    assert [part.mesh.high.tolist() for part in sorted(load(glb).parts, key=lambda part: part.mesh.high[1])] == [
        [1, 2, 1],
        [1, 3, 0],
    ]
