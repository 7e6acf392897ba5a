"""The inspector's part about a skill: what it is, who uses it, and its relatives."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QSizePolicy, QWidget

from app.pages.skills.loaded_skill import MAX_CARDS, LoadedSkill
from app.pipeline.cards import masked
from app.pipeline.inspector import InspectorSection, MaskedLabel
from engine.home.problems import Problem
from engine.home.skills import Resolution
from engine.home.skills.steps import RULES
from engine.home.skills.usage import Use
from widgets.item_list import ItemList, ListItem
from widgets.parts import column, label
from widgets.theme import Space

Go = Callable[[str, str], object]
_ROW, _MOST_ROWS = 42, 6


class LinkRows(InspectorSection):
    """Rows that lead elsewhere. The id of each is `page:target`."""

    def __init__(self, title: str, when_empty: str, go: Go) -> None:
        self.list, self._empty = ItemList(title, row_height=_ROW), label(when_empty, "muted", wrap=True)
        super().__init__(title, self.list, self._empty)
        self.list.search.hide()
        # A fixed height alone would still draw the inspector's spare room into this section.
        self.list.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.list.view.clicked.connect(self.list.activate)
        self.list.activated.connect(lambda link: go(*link.split(":", 1)))

    def set(self, items: Sequence[ListItem]) -> None:
        self.list.set_items(items)
        self.list.select("")
        self.list.setFixedHeight(min(len(items), _MOST_ROWS) * _ROW + Space.XS)
        self.list.setVisible(bool(items))
        self._empty.setVisible(not items)


class SkillDetailsPane(QWidget):
    def __init__(self, go: Go) -> None:
        super().__init__()
        self.description, self.place, self.rule = MaskedLabel(), MaskedLabel(), label(role="muted", wrap=True)
        self.place.setProperty("role", "muted")
        self.used_by = LinkRows("Used by", "No cron or webhook names this skill.", go)
        self.related = LinkRows("Related skills", "", go)
        about, reading = (
            InspectorSection("About", self.description, self.place),
            InspectorSection("Rule for its steps", self.rule),
        )
        self.setLayout(column(about, self.used_by, self.related, reading, spacing=Space.L + Space.XS))

    def set(self, shown: LoadedSkill, uses: list[Use]) -> None:
        skill = shown.skill
        self.description.set(skill.description)
        folder = skill.id if skill.external else f"skills/{skill.relative}"
        # A label breaks a long path only where it is told that it may.
        self.place.set(f"{folder}\n{shown.locked}".strip().replace("/", "/\u200b"))
        self.rule.setText(f"{RULES[shown.workflow.rule]}.")
        self.used_by.set([_use_item(use) for use in uses])
        self.related.set([_related_item(name, found) for name, found in shown.relatives.items()])
        self.related.setVisible(bool(shown.relatives))


def problems_of(shown: LoadedSkill, uses: list[Use]) -> list[Problem]:
    skill, beyond = shown.skill, len(shown.workflow.parts) - MAX_CARDS
    notes = {
        **dict.fromkeys(filter(None, [skill.problem or shown.unreadable]), "bad"),
        **dict.fromkeys(skill.cautions, "warn"),
        **{f"{use.name}: {use.problem}": "warn" for use in uses[:5] if use.problem and not skill.cautions},
        **({f"The last {beyond:,} parts have no card. The SKILL.md view has them.": "muted"} if beyond > 0 else {}),
    }
    return [Problem("skill", message, tone) for message, tone in notes.items()]


def _use_item(use: Use) -> ListItem:
    return ListItem(
        f"{use.kind}s:{use.id}",
        masked(use.name),
        masked(f"{use.kind.capitalize()} · {use.status} · to {', '.join(use.targets)}"),
        status=use.status,
        badge="not loaded" if use.problem else "",
    )


def _related_item(name: str, resolution: Resolution) -> ListItem:
    if found := resolution.skills:
        return ListItem(f"skills:{found[0].id}", masked(name), masked(found[0].description), icon="book-open")
    words = "Hermes has it, outside this list" if resolution.status == "found" else "Not installed"
    return ListItem(f"skills:{name}", masked(name), words, icon="circle-dashed", tone="faint")
