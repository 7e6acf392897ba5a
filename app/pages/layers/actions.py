"""The commands of the Layers page, and the dialogs that they open."""

from collections.abc import Callable
from functools import partial

from app.common.actions import action
from app.editing.skill_links import CUSTOMISE_SKILL, EDIT_SKILL
from app.editing.skill_trash import offer_trash
from app.pages.layers.model import LayersModel
from app.pages.layers.review_pane import ReviewPane
from app.shell.page import Page
from app.text.words import count, relative
from engine.api import skill_changes
from engine.api.layers import changes, customising, importing, survey
from engine.api.layers.changes import DiscardedCandidate, ForgottenLayer, PreparedCandidate
from engine.api.layers.customising import CopyInUse
from engine.api.layers.importing import ImportedLayers
from engine.api.layers.survey import DerivableSkill, LayerDetail
from widgets.dialogs import ask_text, confirm
from widgets.item_list import ListItem
from widgets.picker import Picker


class LayerActions:
    def __init__(self, page: Page, model: LayersModel, review_pane: ReviewPane) -> None:
        self._page, self._api, self._model, self._review_pane = page, page.api, model, review_pane

    @property
    def _detail(self) -> LayerDetail:
        assert self._model.detail
        return self._model.detail

    @property
    def can_change(self) -> bool:
        return self._model.can_change

    @property
    def has_layer(self) -> bool:
        return self.can_change and self._model.detail is not None

    @property
    def has_copy(self) -> bool:
        return self.has_layer and bool(self._detail.status.preferred)

    @property
    def has_candidate(self) -> bool:
        return self.has_layer and self._review_pane.reviewing is not None

    @property
    def can_publish(self) -> bool:
        review = self._review_pane.reviewing
        return review is not None and review.can_publish and self.can_change and not self._review_pane.outdated

    @property
    def can_use_only_copy(self) -> bool:
        return self.has_copy and bool(
            self._detail.is_disabled or self._detail.also_offered or self._detail.plan.possible
        )

    @property
    def can_undo(self) -> bool:
        return self.has_layer and bool(self._detail.undo_leads_to)

    @property
    def can_restore_source(self) -> bool:
        return self.has_copy and self._detail.status.source_holds_edit

    @property
    def has_edited_skill(self) -> bool:
        return self.can_change and self._model.edited_skill is not None

    def open_candidate(self, candidate_id: str = "") -> None:
        self._review_pane.leave(partial(self._model.open_candidate, candidate_id))

    @action("layers.derive", "Customise a skill", "Ctrl+N", icon="plus", when="can_change")
    def derive(self) -> None:
        def offer(skills: list[DerivableSkill]) -> None:
            items = [
                ListItem(each.id, each.name, each.description, "book-open", badge="External" if each.external else "")
                for each in skills
            ]
            Picker(self._page, "skills", items, lambda key: self._page.shell.go("skills", CUSTOMISE_SKILL + key))

        self._page.background.run(partial(survey.derivable_skills, self._api), offer, key="derive")

    @action("layers.move", "Customise", icon="stack", when="has_edited_skill")
    def move_edit(self) -> None:
        if skill := self._model.edited_skill:
            self._prepare(partial(changes.move_edit, self._api, skill.id))

    @action("layers.restore", "Restore the original", icon="arrow-u-up-left", when="can_restore_source")
    def restore_source(self) -> None:
        layer, page = self._detail.status, self._page
        text = (
            f"Your edit is in your copy, {layer.preferred}. This replaces the edited {layer.source_name} with the "
            "version that Hermes ships, and Hermes will update it again."
        )

        def restore() -> None:
            work = partial(changes.restore_source, self._api, layer.id)
            self._model.change(work, lambda name: page.shell.toast(f"Hermes updates {name} again."))

        confirm(page, f"Restore {layer.source_name}?", text, "Restore", restore).rejected.connect(self._model.reload)

    @action("layers.edit", "Edit your copy", "Ctrl+E", icon="pencil-simple", when="has_copy")
    def edit(self) -> None:
        self._page.shell.go("skills", EDIT_SKILL + self._detail.status.preferred)

    @action("layers.checkpoint", "Save a version", "Ctrl+S", icon="flag", when="has_copy")
    def checkpoint(self) -> None:
        page, layer = self._page, self._detail.status

        def keep(note: str) -> None:
            work = partial(changes.checkpoint, self._api, layer.id, note)
            self._model.change(work, lambda _: page.shell.toast("Saved this version."))

        ask_text(page, "A note to know this version by (optional)", "Save", keep)

    @action("layers.refresh", "Update", "Ctrl+R", icon="git-merge", when="has_copy")
    def refresh(self) -> None:
        self.update(self._detail.status.id)

    def update(self, layer_id: str) -> None:
        self._prepare(partial(changes.refresh, self._api, layer_id, carry_on=True))

    @action("layers.rollback", "Go back to a version", icon="clock-counter-clockwise", when="has_copy")
    def roll_back(self) -> None:
        layer = self._detail.status
        made_at = {each.name: each.created_at for each in layer.exports}
        made_at |= {each.id: each.created_at for each in layer.checkpoints}
        items = [
            ListItem(each.name, each.name, f"As it was made · {relative(each.created_at)}", "copy")
            for each in layer.exports
        ]
        items += [
            ListItem(each.id, each.note or "Saved version", f"{each.export} · {relative(each.created_at)}", "flag")
            for each in layer.checkpoints
        ]
        Picker(self._page, "versions", sorted(items, key=lambda item: made_at[item.id])[::-1], self.roll_back_to)

    def roll_back_to(self, point: str) -> None:
        self._prepare(partial(changes.roll_back, self._api, self._detail.status.id, point))

    def prepare_again(self) -> None:
        if review := self._review_pane.reviewing:
            self._prepare(partial(changes.prepare_again, self._api, review.id))

    @action("layers.publish", "Confirm", icon="check", when="can_publish")
    def publish(self) -> None:
        if review := self._review_pane.reviewing:
            work = partial(customising.confirm, self._api, review.id, review.revision, review.review_hash)
            self._review_pane.leave(lambda: self._model.change(work, self._switched))

    @action("layers.discard", "Discard this version", icon="trash", when="has_candidate")
    def discard(self) -> None:
        review = self._review_pane.reviewing
        if review is None:
            return

        def discard() -> None:
            self._model.change(partial(changes.discard, self._api, review.id), self._trashed)

        if self._review_pane.dirty:
            text = "What you typed and have not applied is lost. The rest stays in the trash for 30 days."
            confirm(self._page, "Discard this version?", text, "Discard", discard, danger=True)
        else:
            discard()

    @action("layers.use", "Use only this copy", icon="arrows-left-right", when="can_use_only_copy")
    def use(self, version: str = "") -> None:
        self._model.change(partial(customising.use, self._api, self._detail.status.id, version), self._switched)

    @action("layers.undo", "Undo the last change of version", icon="arrow-counter-clockwise", when="can_undo")
    def undo(self) -> None:
        layer_id = self._detail.status.id

        def undone(name: str) -> None:
            self._page.shell.toast(f"Hermes uses {name} again.")
            self._model.choose(layer_id)

        self._model.change(partial(customising.undo, self._api, layer_id), undone)

    @action("layers.forget", "Forget this copy", icon="trash", when="has_layer")
    def forget(self) -> None:
        layer = self._detail.status
        text = "It becomes an ordinary skill, and gets no more updates. You can take that back for 30 days."

        def forget() -> None:
            self._model.change(partial(changes.forget, self._api, layer.id), self._trashed)

        confirm(self._page, f"Forget {layer.label}?", text, "Forget", forget, danger=True)

    @action("layers.trash", "Restore a copy from the trash", icon="arrow-counter-clockwise", when="can_change")
    def restore_from_trash(self) -> None:
        offer_trash(self._page, ("layer", "candidate"), lambda restored: self._page.show_target(restored.id))

    @action("layers.import", "Import from Skill Layers", icon="download-simple", when="can_change")
    def import_(self) -> None:
        def imported(report: ImportedLayers) -> None:
            text = " ".join([f"Imported {count(len(report.imported), 'customised skill')}.", *report.problems])
            self._page.banners.post("outcome", text, "warn" if report.problems else "good")

        self._page.banners.dismiss("import")
        self._model.change(partial(importing.import_layers, self._api), imported)

    def _prepare(self, work: Callable[[], PreparedCandidate]) -> None:
        self._review_pane.leave(partial(self._model.prepare, work))

    def _trashed(self, answer: DiscardedCandidate | ForgottenLayer) -> None:
        def undo() -> None:
            work = partial(skill_changes.bring_back, self._api, answer.trash_id)
            self._model.change(work, lambda restored: self._page.show_target(restored.id))

        self._page.banners.post("outcome", "It stays in the trash for 30 days.", "accent", {"Undo": undo})

    def _switched(self, copy: CopyInUse) -> None:
        self._page.banners.post(
            "outcome", copy.message, "warn" if copy.kept or copy.callers else "good", {"Undo": self.undo}
        )
        self._page.setFocus()
