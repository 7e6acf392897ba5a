"""Layers, seen from a skill: Derive, badges for updates, and the way to each layer."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.extensions.layers import show_alert
from app.pages.skills.feature import SkillFeature
from app.pipeline.inspector import InspectorSection, notice
from engine.home.skills import Skill, SkillSet
from engine.layers.bundled import edited_skills, installed_hashes
from engine.layers.reports import Report, Reports
from widgets.parts import button, label, row

_Found = tuple[tuple[Report, ...], frozenset[str], frozenset[str]]
"""The layers, the ids of the edited bundled skills, and the names of all bundled skills."""


class Layering(SkillFeature):
    order = 60
    toolbar = ("skill.derive",)
    _layers: tuple[Report, ...] = ()
    _edited: frozenset[str] = frozenset()
    _bundled: frozenset[str] = frozenset()

    @property
    def can_derive(self) -> bool:
        return self.skill is not None and not self.page.read_only

    @action("skill.derive", "Derive a layer", icon="stack", when="can_derive")
    def derive(self) -> None:
        from app.pages.layers.page import LayersPage

        skill, page = self.skill, self.page.shell.go("layers")
        if skill and isinstance(page, LayersPage):
            page.workflow.derive_from(skill)

    def survey(self, skills: SkillSet) -> _Found:
        home = self.workspace.home
        edited = frozenset(skill.id for skill in edited_skills(home, skills))
        return tuple(Reports(home, skills).layers()), edited, frozenset(installed_hashes(home))

    def surveyed(self, result: _Found) -> None:
        self._layers, self._edited, self._bundled = result
        show_alert(self.page.shell, self._layers)

    def badges(self, skill: Skill) -> list[str]:
        if any(layer["update_available"] for layer in self._layers_of(skill)):
            return ["update"]
        if any(layer["preferred"] == skill.name for layer in self._layers):
            return ["layer"]
        return ["edited"] if skill.id in self._edited else []

    def details(self, skill: Skill) -> QWidget | None:
        layers, go = self._layers_of(skill), self.page.shell.go
        section = InspectorSection("Layers")
        for layer in layers:
            if skill.id == layer["source"]:
                text = f"The source of {layer['label']}."
            else:
                which = "The preferred" if skill.name == layer["preferred"] else "An earlier"
                text = f"{which} copy of {layer['source_name']}."
            update = layer["update_available"]
            section.body.addWidget(
                notice("warn", f"{text} An update is waiting.") if update else label(text, wrap=True)
            )
            section.body.addLayout(row(button("Open the layer", partial(go, "layers", layer["id"])), None))
        stranded = skill.id in self._edited and not any(layer["source_holds_edit"] for layer in layers)
        if stranded:
            section.body.addWidget(notice("warn", "It has been edited, so Hermes has stopped updating it."))
            section.body.addLayout(row(button("Move the edit into a layer", partial(go, "layers", skill.id)), None))
        at_risk = self.can_derive and not (layers or stranded or skill.external) and skill.name in self._bundled
        if at_risk:
            text = (
                "It came with Hermes, which stops updating it once it is edited. Edit a layer instead, and keep both."
            )
            section.body.addWidget(label(text, "muted", wrap=True))
            section.body.addLayout(row(button("Edit it in a layer", self.derive), None))
        return section if layers or stranded or at_risk else None

    def _layers_of(self, skill: Skill) -> list[Report]:
        return [layer for layer in self._layers if skill.id == layer["source"] or skill.name in layer["copies"]]


FEATURE = Layering
