"""The page's actions."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox

from app.common.actions import action
from app.pages.layers.survey import Detail
from app.pages.layers.trash_picker import offer_trash
from app.text.words import count, relative
from engine.home.skills import Skill
from engine.importers.skill_layers import ImportedLayers, import_store
from engine.layers import edited
from engine.layers.layers import LayerReport
from engine.layers.model import Move
from engine.layers.repointing import Repointer
from engine.storage.redact import redact
from widgets.dialogs import Dialog, ask_text, confirm
from widgets.item_list import ListItem
from widgets.parts import caption, column, frame, label, row, scrolled
from widgets.picker import Picker
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.layers.page import LayersPage


class LayerActions:
    def __init__(self, page: "LayersPage") -> None:
        self._page, self._layers, self._home = page, page.layers, page.workspace.home
        self._repointer = Repointer(self._home, page.workspace.bridge)

    @property
    def _detail(self) -> Detail:
        assert self._page.detail
        return self._page.detail

    @property
    def can_change(self) -> bool:
        return self._page.can_change

    @property
    def has_layer(self) -> bool:
        return self.can_change and self._page.detail is not None

    @property
    def has_copy(self) -> bool:
        return self.has_layer and bool(self._detail.layer.preferred)

    @property
    def has_candidate(self) -> bool:
        return self.has_layer and self._page.reviewing is not None

    @property
    def can_publish(self) -> bool:
        review = self._page.reviewing
        ready = review is not None and review.candidate.state == "ready" and not review.stale
        return ready and self.can_change and not self._page.view.outdated

    @property
    def can_repoint(self) -> bool:
        return self.has_layer and bool(self._detail.plan.possible)

    @property
    def can_undo_repoint(self) -> bool:
        return self.has_layer and bool(self._detail.layer.repointed)

    @property
    def can_restore_source(self) -> bool:
        return self.has_copy and self._detail.status["source_holds_edit"]

    @property
    def has_edited_skill(self) -> bool:
        return self.can_change and self._page.edited_skill is not None

    @action("layers.derive", "Derive a layer from a skill", "Ctrl+N", icon="plus", when="can_change")
    def derive(self) -> None:
        skills = self._page.found.skills if self._page.found else None
        if skills is not None:
            items = [
                ListItem(each.id, each.name, redact(each.description), "book-open", badge="external" * each.external)
                for each in skills.skills
            ]
            Picker(self._page, "skills", items, lambda skill_id: self.derive_from(skills.find(skill_id)))

    def derive_from(self, skill: Skill) -> None:
        def derive(name: str) -> None:
            self._page.change(partial(self._layers.derive, skill.id, name), shows=True)

        self._page.leave(lambda: ask_text(self._page, f"Name your layer of {skill.name}", "Derive", derive, skill.name))

    @action("layers.move", "Move the edit into a layer", icon="stack", when="has_edited_skill")
    def move_edit(self) -> None:
        if skill := self._page.edited_skill:
            originals = partial(edited.originals, self._home)
            self._page.change(partial(self._layers.move_edit, skill.id, None, originals), shows=True)

    @action("layers.restore", "Restore the shipped skill", icon="arrow-u-up-left", when="can_restore_source")
    def restore_source(self) -> None:
        layer, page = self._detail.layer, self._page
        text = (
            f"Your edit is published as {layer.preferred}. This replaces the edited {layer.source_name} with the "
            "version that Hermes ships, and Hermes will update it again. Whatever still loads it will run without "
            "your edit, so repoint first."
        )
        restore = partial(edited.restore_source, self._home, layer.id)
        then = partial(page.change, restore, lambda name: page.shell.toast(f"Hermes updates {name} again."))
        confirm(page, f"Restore {layer.source_name}?", text, "Restore", then).rejected.connect(page.reload)

    @action("layers.edit", "Edit your copy", "Ctrl+E", icon="pencil-simple", when="has_copy")
    def edit(self) -> None:
        from app.pages.skills.page import SkillsPage

        skills = self._page.shell.go("skills")
        assert isinstance(skills, SkillsPage)
        skills.edit_skill(self._detail.layer.preferred)

    @action("layers.checkpoint", "Make a checkpoint", "Ctrl+S", icon="flag", when="has_copy")
    def checkpoint(self) -> None:
        page, layer = self._page, self._detail.layer

        def keep(note: str) -> None:
            page.change(
                partial(self._layers.checkpoint, layer.id, note), lambda _: page.shell.toast("Checkpoint made.")
            )

        ask_text(page, "A note to know this checkpoint by (optional)", "Make checkpoint", keep)

    @action("layers.refresh", "Refresh against the source", "Ctrl+R", icon="git-merge", when="has_copy")
    def refresh(self) -> None:
        layer = self._detail.layer
        # One that is under way is gone on with, so that its resolutions are not left behind.
        begun = [
            each for each in layer.candidates if each.kind == "refresh" and each.inputs.layer_revision == layer.revision
        ]
        work = partial(self._layers.prepare_again, begun[-1].id) if begun else partial(self._layers.refresh, layer.id)
        self._page.leave(lambda: self._page.change(work, shows=True))

    @action("layers.rollback", "Roll back", icon="clock-counter-clockwise", when="has_copy")
    def roll_back(self) -> None:
        layer = self._detail.layer
        points = [(each.created_at, each.name, each.name, "As published", "copy") for each in layer.exports]
        points += [(p.created_at, p.id, p.note or "Checkpoint", p.export, "flag") for p in layer.checkpoints]
        items = [
            ListItem(point, title, f"{words} · {relative(when)}", icon)
            for when, point, title, words, icon in sorted(points, key=lambda point: point[0])[::-1]
        ]
        Picker(self._page, "checkpoints", items, self.roll_back_to)

    def roll_back_to(self, point: str) -> None:
        work = partial(self._layers.rollback, self._detail.layer.id, point)
        self._page.leave(lambda: self._page.change(work, shows=True))

    def prefer(self, export: str) -> None:
        self._page.change(partial(self._layers.prefer, self._detail.layer.id, export))

    def prepare_again(self) -> None:
        if review := self._page.reviewing:
            work = partial(self._layers.prepare_again, review.candidate.id)
            self._page.leave(lambda: self._page.change(work, shows=True))

    @action("layers.publish", "Publish", icon="upload-simple", when="can_publish")
    def publish(self) -> None:
        if review := self._page.reviewing:
            reviewed = review.candidate
            work = partial(self._layers.publish, reviewed.id, reviewed.revision, reviewed.review_hash)
            self._page.leave(lambda: self._page.change(work, self._published))

    @action("layers.discard", "Discard the candidate", icon="trash", when="has_candidate")
    def discard(self) -> None:
        if review := self._page.reviewing:
            candidate = review.candidate
            discard = partial(self._page.change, partial(self._layers.discard, candidate.id), self._trashed)
            if self._page.review_pane.dirty:
                text = "What you typed and have not applied is lost. The rest stays in the trash for 30 days."
                confirm(self._page, "Discard this candidate?", text, "Discard", discard, danger=True)
            else:
                discard()

    @action("layers.repoint", "Repoint crons and webhooks", icon="arrows-left-right", when="can_repoint")
    def repoint(self) -> None:
        layer, plan = self._detail.layer, self._detail.plan
        boxes, rows = {}, column(spacing=Space.XS)
        for move in plan.moves:
            box = boxes[move] = QCheckBox(caption(redact(f"{move.kind.title()}: {move.name[:60]}")))
            box.setChecked(not move.blocked)
            box.setEnabled(not move.blocked)
            words = label(
                move.blocked or redact(f"{', '.join(move.before)}  →  {', '.join(move.after)}"), "small", wrap=True
            )
            words.setContentsMargins(Space.XL, 0, 0, Space.S)
            rows.addLayout(row(box, None))
            rows.addWidget(words)
        rows.addStretch()
        notes = [label(redact(problem), "bad", wrap=True) for problem in plan.problems[:3]]
        lead = label("Only the skills that each one loads change. It can be undone.", "muted", wrap=True)
        dialog = Dialog(
            self._page, f"Point these at {plan.target}", lead, scrolled(frame(rows)), *notes, verb="Repoint"
        )

        def apply() -> None:
            if moves := [move for move, box in boxes.items() if box.isChecked()]:
                self._page.change(partial(self._repointer.apply, layer.id, moves), lambda _: repointed(moves))

        def repointed(moves: list[Move]) -> None:
            text = f"Pointed {_counted(moves)} at {plan.target}."
            self._page.banners.post("outcome", text, "good", {"Undo": self.undo_repoint})

        dialog.accepted.connect(apply)
        dialog.verb.setFocus()

    @action("layers.unpoint", "Undo the last repointing", icon="arrow-counter-clockwise", when="can_undo_repoint")
    def undo_repoint(self) -> None:
        page = self._page
        work = partial(self._repointer.undo, self._detail.layer.id)
        page.change(work, lambda moves: page.shell.toast(f"Pointed {_counted(moves)} back."))

    @action("layers.forget", "Forget this layer", icon="trash", when="has_layer")
    def forget(self) -> None:
        layer = self._detail.layer
        text = "It stays in the trash for 30 days, with its checkpoints. Its published copies stay as ordinary skills."
        forget = partial(self._page.change, partial(self._layers.forget, layer.id), self._trashed)
        confirm(self._page, f"Forget {layer.label}?", text, "Forget", forget, danger=True)

    @action("layers.trash", "Restore a layer from the trash", icon="arrow-counter-clockwise", when="can_change")
    def restore_from_trash(self) -> None:
        offer_trash(self._page, ("layer", "candidate"), lambda restored: self._page.show_target(restored.id))

    def _trashed(self, answer: LayerReport) -> None:
        def undo() -> None:
            self._page.change(partial(self._layers.bring_back, answer["trash_id"]), self._page.show_target)

        self._page.banners.post("outcome", "It stays in the trash for 30 days.", "accent", {"Undo": undo})

    @action("layers.import", "Import from Skill Layers", icon="download-simple", when="can_change")
    def import_(self) -> None:
        def imported(report: ImportedLayers) -> None:
            text = " ".join([f"Imported {count(len(report.imported), 'layer')}.", *report.problems])
            self._page.banners.post("outcome", redact(text), "warn" if report.problems else "good")

        self._page.banners.dismiss("import")
        self._page.change(partial(import_store, self._home), imported)

    def _published(self, published: LayerReport) -> None:
        text, choices = f"Published {published['name']}.", {"Edit it": self.edit}
        if self._page.detail and (moves := self._detail.plan.possible):
            text += f" {_counted(moves)} still {'uses' if len(moves) == 1 else 'use'} the source or an earlier copy."
            choices = {"Repoint…": self.repoint}
        self._page.banners.post("outcome", text, "good", choices)
        self._page.setFocus()


def _counted(moves: list[Move]) -> str:
    """Such as "2 crons and 1 webhook"."""
    return " and ".join(count(number, kind) for kind, number in Counter(move.kind for move in moves).items())
