"""The nodes that remember between runs. The run itself does their work: see `engine/run/memory.py`."""

from engine.flow.ports import AFTER, Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = ("state.",)
NEW_ITEMS, CHANGED, GET, SET = "state.new_items", "state.changed", "state.get", "state.set"
_NAME = Setting("name", "line", "value", help="Recall and Remember share a value by this name, within one flow.")
_KEYWORDS = ("state", "memory", "variable", "static data", "store", "counter", "cursor", "last")


def node_types(catalog: Catalog) -> list[NodeType]:
    specs = (
        NodeSpec(
            id=NEW_ITEMS,
            title="New items",
            category="Memory",
            description="Keeps only the items that no earlier run saw. They are remembered once the run is done.",
            icon="funnel",
            keywords=("state", "memory", "seen", "unseen", "remove duplicates", "dedupe", "watch", "poll"),
            inputs=(Port("list", "json", required=True), AFTER),
            outputs=(Port("list", "json"),),
            settings=(
                Setting(
                    "key",
                    "line",
                    "",
                    help="What tells one item from another. Blank compares whole items.",
                    syntax="expression",
                    given=("item", "index"),
                    example="item.id",
                ),
                Setting("limit", "integer", help="Take only this many. The others come in later runs.", minimum=0),
            ),
            summary=("key",),
        ),
        NodeSpec(
            id=CHANGED,
            title="Changed",
            category="Memory",
            description="Goes on only if the value is not as it was last time. The first run counts as a change.",
            icon="git-diff",
            keywords=("state", "memory", "watch", "monitor", "different", "compare", "alert"),
            inputs=(Port("value", required=True), AFTER),
            outputs=(Port("changed"), Port("previous")),
            settings=(
                Setting(
                    "name",
                    "line",
                    "",
                    help="Each name has its own last value. Blank has one, or in a loop one for each item.",
                    example="{{ url }}",
                    advanced=True,
                ),
            ),
        ),
        NodeSpec(
            id=GET,
            title="Recall",
            category="Memory",
            description="Gives the value that Remember stored under a name. With none stored, it gives its input.",
            icon="download-simple",
            keywords=("get", "read", *_KEYWORDS),
            inputs=(Port("value", label="default"), AFTER),
            outputs=(Port("value"),),
            settings=(_NAME, Setting("value", "json", None, "Default", "Used when nothing is stored or wired in.")),
            summary=("name",),
        ),
        NodeSpec(
            id=SET,
            title="Remember",
            category="Memory",
            description="Stores a value under a name for later runs, once this run is done, and passes it on.",
            icon="upload-simple",
            keywords=("set", "save", *_KEYWORDS),
            inputs=(Port("value", required=True), AFTER),
            outputs=(Port("value"),),
            settings=(_NAME, Setting("value", "json", None, help="Used when nothing is wired in.")),
            summary=("name",),
        ),
    )
    return [NodeType(spec, effects="none") for spec in specs]
