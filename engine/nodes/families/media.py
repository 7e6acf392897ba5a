"""The media preset nodes, for pictures, video, speech and 3D. `engine.nodes.media` has their code."""

from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = ("preset.",)


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.media.preset_node import preset_types

    return preset_types(catalog.profile.toolbox.schemas)
