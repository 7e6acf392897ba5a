"""The presets for pictures, video, speech and 3D."""

from engine.nodes.definition import NodeType
from engine.nodes.services import Services

LAZY = True
"""Their settings come from the list of tools, which a flow without them need not read."""


def node_types(services: Services) -> list[NodeType]:
    from engine.nodes.media.preset_node import preset_types

    return preset_types(services.toolbox.schemas)
