"""The commands of the Layers page, and the dialogs that they open."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox

from app.common.actions import action
from app.editing.skill_links import EDIT_SKILL
from app.editing.skill_trash import offer_trash
from app.pages.layers.model import LayersModel
from app.pages.layers.review_pane import ReviewPane
from app.shell.page import Page
from app.text.words import count, relative
from engine.api import skill_changes
from engine.api.layers import changes, importing, repointing, survey
from engine.api.layers.changes import DiscardedCandidate, ForgottenLayer, PreparedCandidate, PublishedCopy
from engine.api.layers.importing import ImportedLayers
from engine.api.layers.repointing import Move
from engine.api.layers.survey import DerivableSkill, LayerDetail
from widgets.dialogs import Dialog, ask_text, confirm
from widgets.item_list import ListItem
from widgets.parts import caption, column, frame, label, row, scrolled
from widgets.picker import Picker
from widgets.theme import Space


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
    def can_repoint(self) -> bool:
        return self.has_layer and bool(self._detail.plan.possible)

    @property
    def can_undo_repoint(self) -> bool:
        return self.has_layer and bool(self._detail.repointed)

    @property
    def can_restore_source(self) -> bool:
        return self.has_copy and self._detail.status.source_holds_edit

    @property
    def has_edited_skill(self) -> bool:
        return self.can_change and self._model.edited_skill is not None

    def open_candidate(self, candidate_id: str = "") -> None:
        self._review_pane.leave(partial(self._model.open_candidate, candidate_id))

    @action("layers.derive", "Derive a layer from a skill", "Ctrl+N", icon="plus", when="can_change")
    def derive(self) -> None:
        def offer(skills: list[DerivableSkill]) -> None:
            by_id = {skill.id: skill for skill in skills}
            items = [
                ListItem(each.id, each.name, each.description, "book-open", badge="external" if each.external else "")
                for each in skills
            ]
            Picker(self._page, "skills", items, lambda skill_id: self._ask_for_label(by_id[skill_id]))

        self._page.background.run(partial(survey.derivable_skills, self._api), offer, key="derive")

    def derive_from(self, skill_id: str) -> None:
        find = partial(survey.derivable_skills, self._api, only=skill_id)
        self._page.background.run(find, lambda skills: self._ask_for_label(skills[0]), key="derive")

    @action("layers.move", "Move the edit into a layer", icon="stack", when="has_edited_skill")
    def move_edit(self) -> None:
        if skill := self._model.edited_skill:
            self._prepare(partial(changes.move_edit, self._api, skill.id))

    @action("layers.restore", "Restore the shipped skill", icon="arrow-u-up-left", when="can_restore_source")
    def restore_source(self) -> None:
        layer, page = self._detail.status, self._page
        text = (
            f"Your edit is published as {layer.preferred}. This replaces the edited {layer.source_name} with the "
            "version that Hermes ships, and Hermes will update it again. Whatever still loads it will run without "
            "your edit, so repoint first."
        )

        def restore() -> None:
            work = partial(changes.restore_source, self._api, layer.id)
            self._model.change(work, lambda name: page.shell.toast(f"Hermes updates {name} again."))

        confirm(page, f"Restore {layer.source_name}?", text, "Restore", restore).rejected.connect(self._model.reload)

    @action("layers.edit", "Edit your copy", "Ctrl+E", icon="pencil-simple", when="has_copy")
    def edit(self) -> None:
        self._page.shell.go("skills", EDIT_SKILL + self._detail.status.preferred)

    @action("layers.checkpoint", "Make a checkpoint", "Ctrl+S", icon="flag", when="has_copy")
    def checkpoint(self) -> None:
        page, layer = self._page, self._detail.status

        def keep(note: str) -> None:
            work = partial(changes.checkpoint, self._api, layer.id, note)
            self._model.change(work, lambda _: page.shell.toast("Checkpoint made."))

        ask_text(page, "A note to know this checkpoint by (optional)", "Make checkpoint", keep)

    @action("layers.refresh", "Refresh against the source", "Ctrl+R", icon="git-merge", when="has_copy")
    def refresh(self) -> None:
        self._prepare(partial(changes.refresh, self._api, self._detail.status.id, carry_on=True))

    @action("layers.rollback", "Roll back", icon="clock-counter-clockwise", when="has_copy")
    def roll_back(self) -> None:
        layer = self._detail.status
        made_at = {each.name: each.created_at for each in layer.exports}
        made_at |= {each.id: each.created_at for each in layer.checkpoints}
        items = [
            ListItem(each.name, each.name, f"As published · {relative(each.created_at)}", "copy")
            for each in layer.exports
        ]
        items += [
            ListItem(each.id, each.note or "Checkpoint", f"{each.export} · {relative(each.created_at)}", "flag")
            for each in layer.checkpoints
        ]
        Picker(self._page, "checkpoints", sorted(items, key=lambda item: made_at[item.id])[::-1], self.roll_back_to)

    def roll_back_to(self, point: str) -> None:
        self._prepare(partial(changes.roll_back, self._api, self._detail.status.id, point))

    def prefer(self, export: str) -> None:
        self._model.change(partial(changes.prefer, self._api, self._detail.status.id, export))

    def prepare_again(self) -> None:
        if review := self._review_pane.reviewing:
            self._prepare(partial(changes.prepare_again, self._api, review.id))

    @action("layers.publish", "Publish", icon="upload-simple", when="can_publish")
    def publish(self) -> None:
        if review := self._review_pane.reviewing:
            work = partial(changes.publish, self._api, review.id, review.revision, review.review_hash)
            self._review_pane.leave(lambda: self._model.change(work, self._published))

    @action("layers.discard", "Discard the candidate", icon="trash", when="has_candidate")
    def discard(self) -> None:
        review = self._review_pane.reviewing
        if review is None:
            return

        def discard() -> None:
            self._model.change(partial(changes.discard, self._api, review.id), self._trashed)

        if self._review_pane.dirty:
            text = "What you typed and have not applied is lost. The rest stays in the trash for 30 days."
            confirm(self._page, "Discard this candidate?", text, "Discard", discard, danger=True)
        else:
            discard()

    @action("layers.repoint", "Repoint crons and webhooks", icon="arrows-left-right", when="can_repoint")
    def repoint(self) -> None:
        layer, plan = self._detail.status, self._detail.plan
        possible_boxes, rows = [], column(spacing=Space.XS)
        for move in plan.moves:
            box = QCheckBox(caption(f"{move.kind.title()}: {move.name[:60]}"))
            box.setChecked(not move.blocked)
            box.setEnabled(not move.blocked)
            if not move.blocked:
                possible_boxes.append(box)
            words = label(move.blocked or f"{', '.join(move.before)}  →  {', '.join(move.after)}", "small", wrap=True)
            words.setContentsMargins(Space.XL, 0, 0, Space.S)
            rows.addLayout(row(box, None))
            rows.addWidget(words)
        rows.addStretch()
        notes = [label(problem, "bad", wrap=True) for problem in plan.problems[:3]]
        lead = label("Only the skills that each one loads change. It can be undone.", "muted", wrap=True)
        dialog = Dialog(
            self._page, f"Point these at {plan.target}", lead, scrolled(frame(rows)), *notes, verb="Repoint"
        )

        def apply() -> None:
            if ticked := [place for place, box in enumerate(possible_boxes) if box.isChecked()]:
                work = partial(repointing.apply, self._api, layer.id, plan.review_hash, ticked)
                self._model.change(work, lambda _: repointed([plan.possible[place] for place in ticked]))

        def repointed(moves: list[Move]) -> None:
            text = f"Pointed {_counted(moves)} at {plan.target}."
            self._page.banners.post("outcome", text, "good", {"Undo": self.undo_repoint})

        dialog.accepted.connect(apply)
        dialog.verb.setFocus()

    @action("layers.unpoint", "Undo the last repointing", icon="arrow-counter-clockwise", when="can_undo_repoint")
    def undo_repoint(self) -> None:
        work = partial(repointing.undo, self._api, self._detail.status.id)
        self._model.change(work, lambda moves: self._page.shell.toast(f"Pointed {_counted(moves)} back."))

    @action("layers.forget", "Forget this layer", icon="trash", when="has_layer")
    def forget(self) -> None:
        layer = self._detail.status
        text = "It stays in the trash for 30 days, with its checkpoints. Its published copies stay as ordinary skills."

        def forget() -> None:
            self._model.change(partial(changes.forget, self._api, layer.id), self._trashed)

        confirm(self._page, f"Forget {layer.label}?", text, "Forget", forget, danger=True)

    @action("layers.trash", "Restore a layer from the trash", icon="arrow-counter-clockwise", when="can_change")
    def restore_from_trash(self) -> None:
        offer_trash(self._page, ("layer", "candidate"), lambda restored: self._page.show_target(restored.id))

    @action("layers.import", "Import from Skill Layers", icon="download-simple", when="can_change")
    def import_(self) -> None:
        def imported(report: ImportedLayers) -> None:
            text = " ".join([f"Imported {count(len(report.imported), 'layer')}.", *report.problems])
            self._page.banners.post("outcome", text, "warn" if report.problems else "good")

        self._page.banners.dismiss("import")
        self._model.change(partial(importing.import_layers, self._api), imported)

    def _prepare(self, work: Callable[[], PreparedCandidate]) -> None:
        self._review_pane.leave(partial(self._model.prepare, work))

    def _ask_for_label(self, skill: DerivableSkill) -> None:
        def derive(name: str) -> None:
            self._model.prepare(partial(changes.derive, self._api, skill.id, name))

        question = f"Name your layer of {skill.name}"
        self._review_pane.leave(lambda: ask_text(self._page, question, "Derive", derive, skill.name))

    def _trashed(self, answer: DiscardedCandidate | ForgottenLayer) -> None:
        def undo() -> None:
            work = partial(skill_changes.bring_back, self._api, answer.trash_id)
            self._model.change(work, lambda restored: self._page.show_target(restored.id))

        self._page.banners.post("outcome", "It stays in the trash for 30 days.", "accent", {"Undo": undo})

    def _published(self, published: PublishedCopy) -> None:
        text, choices = f"Published {published.name}.", {"Edit it": self.edit}
        if self._model.detail and (moves := self._detail.plan.possible):
            text += f" {_counted(moves)} still {'uses' if len(moves) == 1 else 'use'} the source or an earlier copy."
            choices = {"Repoint…": self.repoint}
        self._page.banners.post("outcome", text, "good", choices)
        self._page.setFocus()


def _counted(moves: list[Move]) -> str:
    """Such as "2 crons and 1 webhook"."""
    return " and ".join(count(number, kind) for kind, number in Counter(move.kind for move in moves).items())
