"""What the palette lists: each node type once, the ones used last at the top."""

from collections.abc import Iterable

from PySide6.QtCore import QSettings

from app.runs.flow_cards import tone_of
from engine.flow.spec import NodeSpec
from engine.flow.tools import TOOL_PREFIX
from widgets.item_list import ListItem

_RECENT_KEY = "flows/recent_nodes"
_RECENT_SHOWN = 5


def palette_items(offered: Iterable[NodeSpec]) -> list[ListItem]:
    kinds = {kind.id: kind for kind in offered}
    for tool in [tool for kind in kinds.values() if not kind.unavailable for tool in kind.wraps]:
        kinds.pop(TOOL_PREFIX + tool, None)
    recent = [kinds.pop(type_id) for type_id in _recent_ids() if type_id in kinds]
    by_category: dict[str, list[NodeSpec]] = {"Recent": recent}
    for kind in kinds.values():
        by_category.setdefault(kind.category, []).append(kind)
    return [_item(kind, group) for group, members in by_category.items() for kind in members]


def note_use(type_id: str) -> None:
    recent = [type_id, *(other for other in _recent_ids() if other != type_id)]
    QSettings().setValue(_RECENT_KEY, " ".join(recent[:_RECENT_SHOWN]))


def _recent_ids() -> list[str]:
    return list(dict.fromkeys(str(QSettings().value(_RECENT_KEY, "")).split()))


def _item(kind: NodeSpec, group: str) -> ListItem:
    is_tool = kind.id.startswith(TOOL_PREFIX)
    return ListItem(
        kind.id,
        kind.title,
        kind.description,
        kind.icon,
        tone_of(kind),
        badge="tool" if is_tool else "",
        group=group,
        keywords=f"{kind.id} {kind.category}".casefold(),
        minor=is_tool or kind.id.startswith("trigger."),
        aliases=tuple(word.casefold() for word in kind.keywords),
    )
