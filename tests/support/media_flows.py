"""A flow whose loop gives files that a test chooses, and clicks on its cards."""

import json
import shutil
from pathlib import Path

from app.viewer.pages import file_value
from engine.nodes.files.formats import kind_of_name
from engine.storage.files import private_dir
from tests.support.flows import add_blocking_type, build
from tests.support.user import card_part


def flow_of_files(workspace, items, path_of=Path):
    """The node `files` gives `path_of(item)` for each item."""

    def perform(call):
        path = path_of(call.inputs["value"])
        # A run's files lie in its own folder, and the window can fetch no others.
        path = Path(shutil.copy(path, private_dir(call.folder)))
        return {"value": file_value(path, kind_of_name(path.name))}

    add_blocking_type(workspace, "test.file", perform)
    nodes = {
        "items": ("input.json", {"value": json.dumps(list(map(str, items)))}),
        "each": "logic.foreach",
        "files": "test.file",
    }
    return workspace.library.add(build(nodes, "items.value each.list", "each.item files.value"))


def click_part(user, canvas, card_id, key):
    """Follows the part with the pointer first, since a banner or a fit may be moving the canvas."""
    for _ in range(100):
        point = card_part(canvas, card_id, key)
        user.send("mousemove", point.x() + 1, point.y(), "mousemove", point.x(), point.y())
        if canvas.board.cards[card_id].hovered == key and card_part(canvas, card_id, key) == point:
            return user.send("click", 1)
    raise AssertionError(f"{key} never came under the pointer.")
