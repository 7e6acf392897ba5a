"""Layers, seen from a skill: the Customise command, badges for updates, and the way to Update."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.editing.skill_links import EDIT_SKILL, UPDATE_LAYER
from app.pages.skills.state import SkillsState
from app.pipeline.inspector import InspectorSection, notice
from app.pipeline.page import PipelinePage
from engine.api.layers.reports import LayerSummary
from engine.api.skills.browsing import SkillRow
from engine.api.skills.notes import SkillNotes
from widgets.parts import button, label, row

_AT_RISK = "It came with Hermes, which stops updating it once it is edited. Customise it, and you keep both."


class LayerLinks:
    def __init__(self, page: PipelinePage, state: SkillsState) -> None:
        self._page, self._state = page, state
        self._notes = SkillNotes()

    @property
    def can_customise(self) -> bool:
        skill = self._state.chosen
        return skill is not None and not self._page.read_only and not self._is_copy(skill)

    @action("skill.customise", "Customise", icon="stack", when="can_customise")
    def customise_chosen(self) -> None:
        self.customise(self._page.current)

    def customise(self, skill_id: str) -> None:
        from engine.api.layers import customising

        page = self._page

        def undone(name: str) -> None:
            page.shell.toast(f"Hermes uses {name} again.")
            page.show_target(skill_id)
            page.reload()

        def done(made: customising.Customised) -> None:
            page.banners.dismiss("outcome")
            if not made.copy:
                page.shell.go("layers", made.layer_id)
                return
            undo = {"Undo": partial(page.background.run, partial(customising.undo, page.api, made.layer_id), undone)}
            tone = "warn" if made.warnings or made.copy.kept or made.copy.callers else "good"
            page.banners.post("outcome", " ".join([made.copy.message, *made.warnings]), tone, undo)
            page.show_target(EDIT_SKILL + made.copy.skill_id)

        def failed(error: Exception) -> None:
            page.banners.dismiss("outcome")
            page.background.report(error)

        page.banners.post("outcome", "Making your copy…", "accent")
        page.background.run(partial(customising.customise, page.api, skill_id), done, failed)

    def take(self, notes: SkillNotes) -> None:
        self._notes = notes

    def badges(self, skill: SkillRow) -> list[str]:
        current = [layer for layer in self._layers_of(skill) if layer.preferred == skill.name]
        if current:
            return ["update" if any(layer.update_available for layer in current) else "copy"]
        return ["edited"] if skill.id in self._notes.edited else []

    def section(self, skill: SkillRow, external: bool) -> QWidget | None:
        """Its part of the inspector."""
        layers, go = self._layers_of(skill), self._page.shell.go
        section = InspectorSection("Customising")
        for layer in layers:
            if skill.id == layer.source:
                text = f"The original of your copy {layer.preferred or layer.label}."
            else:
                which = "Your" if skill.name == layer.preferred else "An earlier version of your"
                text = f"{which} copy of {layer.source_name}."
            versions = button("See versions", partial(go, "layers", layer.id))
            if layer.update_available and not self._page.read_only:
                section.body.addWidget(notice("warn", f"{text} The original has changed."))
                update = button("Update", partial(go, "layers", UPDATE_LAYER + layer.id), "primary")
                section.body.addLayout(row(update, versions, None))
            else:
                section.body.addWidget(label(text, wrap=True))
                section.body.addLayout(row(versions, None))
        stranded = skill.id in self._notes.edited and not any(layer.source_holds_edit for layer in layers)
        if stranded:
            text = "It has been edited, so Hermes has stopped updating it. Customise moves your edit into a copy."
            section.body.addWidget(notice("warn", text))
        at_risk = self.can_customise and not (layers or stranded or external) and skill.name in self._notes.bundled
        if at_risk:
            section.body.addWidget(label(_AT_RISK, "muted", wrap=True))
        return section if layers or stranded or at_risk else None

    def _is_copy(self, skill: SkillRow) -> bool:
        return any(skill.name in layer.copies for layer in self._notes.layers)

    def _layers_of(self, skill: SkillRow) -> list[LayerSummary]:
        return [layer for layer in self._notes.layers if skill.id == layer.source or skill.name in layer.copies]
