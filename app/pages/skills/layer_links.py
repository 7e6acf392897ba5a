"""Layers, seen from a skill: the Derive command, badges for updates, and the way to each layer."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.editing.skill_links import DERIVE_FROM
from app.pages.skills.state import SkillsState
from app.pipeline.inspector import InspectorSection, notice
from app.shell.page import Page
from engine.api.layers.reports import LayerSummary
from engine.api.skills.browsing import SkillRow
from engine.api.skills.notes import SkillNotes
from widgets.parts import button, label, row

_AT_RISK = "It came with Hermes, which stops updating it once it is edited. Edit a layer instead, and keep both."


class LayerLinks:
    def __init__(self, page: Page, state: SkillsState) -> None:
        self._page, self._state = page, state
        self._notes = SkillNotes()

    @property
    def can_derive(self) -> bool:
        return self._state.chosen is not None and not self._page.read_only

    @action("skill.derive", "Derive a layer", icon="stack", when="can_derive")
    def derive(self) -> None:
        if skill := self._state.chosen:
            self._page.shell.go("layers", DERIVE_FROM + skill.id)

    def take(self, notes: SkillNotes) -> None:
        self._notes = notes

    def badges(self, skill: SkillRow) -> list[str]:
        layers = self._layers_of(skill)
        if any(layer.update_available for layer in layers):
            return ["update"]
        if any(layer.preferred == skill.name for layer in layers):
            return ["layer"]
        return ["edited"] if skill.id in self._notes.edited else []

    def section(self, skill: SkillRow, external: bool) -> QWidget | None:
        """Its part of the inspector."""
        layers, go = self._layers_of(skill), self._page.shell.go
        section = InspectorSection("Layers")
        for layer in layers:
            if skill.id == layer.source:
                text = f"The source of {layer.label}."
            else:
                which = "The preferred" if skill.name == layer.preferred else "An earlier"
                text = f"{which} copy of {layer.source_name}."
            section.body.addWidget(
                notice("warn", f"{text} An update is waiting.") if layer.update_available else label(text, wrap=True)
            )
            section.body.addLayout(row(button("Open the layer", partial(go, "layers", layer.id)), None))
        stranded = skill.id in self._notes.edited and not any(layer.source_holds_edit for layer in layers)
        if stranded:
            section.body.addWidget(notice("warn", "It has been edited, so Hermes has stopped updating it."))
            section.body.addLayout(row(button("Move the edit into a layer", partial(go, "layers", skill.id)), None))
        at_risk = self.can_derive and not (layers or stranded or external) and skill.name in self._notes.bundled
        if at_risk:
            section.body.addWidget(label(_AT_RISK, "muted", wrap=True))
            section.body.addLayout(row(button("Edit it in a layer", self.derive), None))
        return section if layers or stranded or at_risk else None

    def _layers_of(self, skill: SkillRow) -> list[LayerSummary]:
        return [layer for layer in self._notes.layers if skill.id == layer.source or skill.name in layer.copies]
