"""The inspector's part about a skill: what it is, who uses it, and its relatives."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QSizePolicy, QWidget

from app.pages.skills.cards import MAX_CARDS
from app.pages.skills.ranking import use_in_words
from app.pipeline.cards import preview
from app.pipeline.inspector import FactTable, InspectorSection, MaskedLabel
from app.text.cron_words import outcome_in_words
from app.text.words import relative
from engine.api.own_files import size_in_words
from engine.api.pipelines import Problem
from engine.api.skills.activity import RECENT_DAYS, SkillActivity
from engine.api.skills.browsing import SkillRow
from engine.api.skills.details import RULES, RelatedSkill, SkillDetails, Use
from widgets.item_list import ItemList, ListItem
from widgets.parts import column, label
from widgets.theme import Space

_Go = Callable[[str, str], object]
_ROW, _MOST_ROWS = 42, 6


class LinkRows(InspectorSection):
    """Rows that lead elsewhere. The id of each is `page:target`."""

    def __init__(self, title: str, when_empty: str, go: _Go) -> None:
        self.list, self._empty = ItemList(title, row_height=_ROW), label(when_empty, "muted", wrap=True)
        super().__init__(title, self.list, self._empty)
        self._items: Sequence[ListItem] | None = None
        self.list.search.hide()
        # A fixed height alone would still draw the inspector's spare room into this section.
        self.list.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.list.view.clicked.connect(self.list.activate)
        self.list.activated.connect(lambda link: go(*link.split(":", 1)))

    def set(self, items: Sequence[ListItem]) -> None:
        if items == self._items:
            return
        self._items = items
        self.list.set_items(items)
        self.list.select("")
        self.list.setFixedHeight(min(len(items), _MOST_ROWS) * _ROW + Space.XS)
        self.list.setVisible(bool(items))
        self._empty.setVisible(not items)


class SkillDetailsPane(QWidget):
    def __init__(self, go: _Go) -> None:
        super().__init__()
        self.description, self.place, self.rule = MaskedLabel(), MaskedLabel(), label(role="muted", wrap=True)
        self.place.setProperty("role", "muted")
        self.used_by = LinkRows("Used by", "No cron job or route names this skill.", go)
        self.related = LinkRows("Related skills", "", go)
        self.twins, self.activity = LinkRows("Near twins", "", go), FactTable()
        self._unused = label(f"Unused: Hermes has not loaded it in {RECENT_DAYS} days.", "warn", wrap=True)
        about, reading = (
            InspectorSection("About", self.description, self.place, self.activity, self._unused),
            InspectorSection("Rule for its steps", self.rule),
        )
        self.setLayout(column(about, self.used_by, self.twins, self.related, reading, spacing=Space.L + Space.XS))

    @staticmethod
    def texts_of(skill: SkillDetails) -> tuple[str, str]:
        """Its description and its place, in which a click reveals secrets."""
        # A label breaks a long path only where it is told that it may.
        return skill.facts.description, f"{skill.folder}\n{skill.locked}".strip().replace("/", "/\u200b")

    def show_activity(self, activity: SkillActivity, twins: Sequence[SkillRow]) -> None:
        size, added = size_in_words(activity.size), relative(activity.created)
        self.activity.set([("Used", use_in_words(activity)), ("Size", size), ("Added", added)])
        # Of one that came only lately, Used says all that there is to say.
        self._unused.setVisible(activity.unused and not activity.new)
        self.twins.set([ListItem(f"skills:{each.id}", each.name, each.description, "copy") for each in twins])
        self.twins.setVisible(bool(twins))

    def set(self, skill: SkillDetails) -> None:
        description, place = self.texts_of(skill)
        self.description.set(description)
        self.place.set(place)
        self.rule.setText(f"{RULES[skill.workflow.rule]}.")
        self.used_by.set([_use_item(use) for use in skill.uses])
        self.related.set([_related_item(relative) for relative in skill.relatives])
        self.related.setVisible(bool(skill.relatives))


def problems_of(skill: SkillDetails) -> list[Problem]:
    problems = []
    if fault := skill.facts.problem or skill.unreadable:
        problems.append(Problem("skill", fault, "bad"))
    unloaded = dict.fromkeys(f"{use.name}: {use.problem}" for use in skill.uses[:5] if use.problem)
    problems += [Problem("skill", warning, "warn") for warning in skill.cautions or unloaded]
    if (beyond := len(skill.workflow.parts) - MAX_CARDS) > 0:
        note = f"The last {beyond:,} parts have no card. The SKILL.md view has them."
        problems.append(Problem("skill", note, "muted"))
    return problems


def _use_item(use: Use) -> ListItem:
    return ListItem(
        f"{use.kind}s:{use.id}",
        preview(use.name),
        preview(f"{use.kind.capitalize()} · {outcome_in_words(use.status)} · to {', '.join(use.targets)}"),
        status=use.status,
        badge="Not loaded" if use.problem else "",
    )


def _related_item(skill: RelatedSkill) -> ListItem:
    if skill.skill_id:
        return ListItem(f"skills:{skill.skill_id}", preview(skill.name), preview(skill.description), icon="book-open")
    words = "Hermes has it, outside this list" if skill.status == "found" else "Not installed"
    return ListItem(f"skills:{skill.name}", preview(skill.name), words, icon="circle-dashed", tone="faint")
