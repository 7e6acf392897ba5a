"""The choices above the list of skills: which to show, and in what order."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from app.text.words import count, relative
from engine.api.own_files import size_in_words
from engine.api.skills.activity import LARGE_BYTES, RECENT_DAYS, SkillActivity, SkillFilter, SkillOrder
from engine.api.skills.browsing import SkillRow
from widgets.item_list import ListItem
from widgets.parts import named, row
from widgets.theme import Space

_FILTERS: dict[SkillFilter | None, str] = {
    None: "All skills",
    "used": "In use",
    "unused": "Unused",
    "twins": "Near twins",
    "large": f"Over {size_in_words(LARGE_BYTES)}",
    "new": f"New in {RECENT_DAYS} days",
    "disabled": "Disabled",
}
_ORDERS: dict[SkillOrder | None, str] = {
    None: "By category",
    "use": "Most used",
    "last-used": "Last used",
    "size": "Largest",
    "newest": "Newest",
    "age": "Oldest",
}


def use_in_words(activity: SkillActivity) -> str:
    times = count(activity.uses, "time") if activity.uses else "Never"
    return f"{times}, last {relative(activity.last_used)}" if activity.last_used else times


class SkillRanking(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.filters, self.orders = named("Show", QComboBox()), named("Sort", QComboBox())
        for box, titles in ((self.filters, _FILTERS.values()), (self.orders, _ORDERS.values())):
            box.addItems(list(titles))
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.currentIndexChanged.connect(lambda _: self.changed.emit())
        self.setLayout(row(self.filters, self.orders, spacing=Space.XS, margins=(Space.S + 2, 0)))

    def show_counts(self, rows: Collection[SkillRow], twins: Collection[str]) -> None:
        """Say how many skills are unused, and how many have a twin."""
        numbers: dict[SkillFilter, int] = {"unused": sum(each.activity.unused for each in rows), "twins": len(twins)}
        for only, number in numbers.items():
            self.filters.setItemText(list(_FILTERS).index(only), f"{_FILTERS[only]} ({number:,})")

    def arranged(
        self, items: Mapping[str, ListItem], rows: Mapping[str, SkillRow], twins: Mapping[str, list[str]]
    ) -> list[ListItem]:
        """The items to list. Each says what it was chosen or sorted by."""
        only, order = list(_FILTERS)[self.filters.currentIndex()], list(_ORDERS)[self.orders.currentIndex()]
        if not only and not order:
            return list(items.values())
        shown = [
            each for each in rows.values() if not only or each.activity.passes(only, each.badges, each.id in twins)
        ]
        if order:
            shown.sort(key=lambda each: each.activity.sort_key(order))

        def caption(skill: SkillRow) -> str:
            by = order or only
            if only == "twins":
                return f"Like {', '.join(rows[other].name for other in twins[skill.id] if other in rows)}"
            if by in ("size", "large"):
                return size_in_words(skill.activity.size)
            if by in ("newest", "age", "new"):
                return f"Added {relative(skill.activity.created)}"
            return f"Used {use_in_words(skill.activity)}" if skill.activity.uses else "Never used"

        return [
            replace(item, subtitle=caption(each), group="" if order else item.group)
            for each in shown
            if (item := items.get(each.id))
        ]
