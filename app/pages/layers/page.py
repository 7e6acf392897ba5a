"""The Layers page: the layers, the chosen one's review or differences, and its history."""

from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.editing.skill_links import UPDATE_LAYER
from app.pages.layers.actions import LayerActions
from app.pages.layers.inspector import LayerInspector
from app.pages.layers.layer_view import LAYER_MENU, Differences, LayerView, look_of
from app.pages.layers.model import LayersModel
from app.pages.layers.review_pane import ReviewPane
from app.shell.page import Page
from app.shell.window import MainWindow
from app.text.on_screen import OnScreen
from app.text.words import count
from engine.api.layers import changes, importing
from engine.api.layers.reports import LayerSummary
from engine.api.layers.survey import EditedSkill, LayersChanged
from widgets.item_list import ItemList, ListItem
from widgets.list_width import fit_to_names
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import ElidedLabel, action_button, button, column, frame, label, row
from widgets.theme import Space

_EDITED = (
    "This skill came with Hermes and has been edited, so Hermes has stopped updating it. "
    "Customise moves your edit into a copy, which can take updates."
)


class LayersPage(Page):
    def __init__(self, shell: MainWindow) -> None:
        super().__init__(shell)
        self.model = LayersModel(self)
        self.review_pane = ReviewPane(self.model)
        self._actions = LayerActions(self, self.model, self.review_pane)
        self.commands.bind(self._actions)
        self._build()
        self._update_controls()
        self.view.tabs.currentChanged.connect(self._update_controls)
        self.model.target_chosen.connect(self._start_over)
        self.model.change_started.connect(self._change_started)
        self.model.surveyed.connect(self._show)
        self.model.candidate_opened.connect(self.view.show_review_tab)
        self.model.candidate_prepared.connect(self.view.show_review_tab)
        self.model.candidate_prepared.connect(self.review_pane.take_focus)
        self.subscriptions.listen(self.api, LayersChanged, lambda _: self.model.reload())
        if not self.read_only:
            self.background.run(partial(changes.recover, self.api), self._tell_of_recovery)
            self.background.run(partial(importing.waiting, self.api), self._offer_import)
        self.model.reload()

    def _build(self) -> None:
        self.list = ItemList(
            "copies", EmptyState("stack", "No copies", "The skills that you customise are listed here.")
        )
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.list.setMinimumWidth(190)
        self.list.search_row.addWidget(action_button(self.commands["layers.derive"]))
        self.list.search_row.addWidget(action_button(self.commands["layers.trash"]))
        self.list.chosen.connect(self.show_target)
        self.list.menu_requested.connect(self._show_menu)
        self.view = LayerView(self.model, self.review_pane, self._actions, self.commands)
        self.inspector = LayerInspector(self, self._actions)
        text = "Customise gives Hermes your own copy of a skill. When the original changes, Update merges the two."
        choices = {} if self.read_only else {"Customise a skill": self._actions.derive}
        self._empty = EmptyState("stack", "Keep your edits, take the updates", text, choices)
        self._edited_name = ElidedLabel(role="title")
        self._move = button("Customise", self.commands["layers.move"].trigger, "primary", "stack")
        later = "Customise compares it with the version that Hermes ships. Nothing changes until you confirm."
        self._edit = Differences(
            self.model, "edit_in_place", EmptyState("git-diff", "Edited before Clew first saw it", later)
        )
        heading = column(
            row(self._edited_name, None, self._move), label(_EDITED, "muted", wrap=True), margins=(Space.L, Space.S)
        )
        edited = column(frame(heading, "bar"), spacing=0)
        edited.addWidget(self._edit, 1)
        self._edited = frame(edited)
        self._middle = QStackedWidget()
        for face in (QWidget(), self._empty, self.view, self._edited):
            self._middle.addWidget(face)
        middle = column(self.banners, spacing=0)
        middle.addWidget(self._middle, 1)
        panes = Panes("layers", (self.list, 230), (frame(middle), 0), (self.inspector, 270))
        fit_to_names(panes, self.list)
        self.setLayout(column(panes))
        self.setFocusProxy(self.list.view)

    def show_target(self, target: str) -> None:
        """A layer's id or label, an edited skill's id, or UPDATE_LAYER and a layer's id."""
        if target.startswith(UPDATE_LAYER):
            self._actions.update(target.removeprefix(UPDATE_LAYER))
        else:
            self.list.select(self.model.chosen)
            self.review_pane.leave(partial(self.model.choose, target))

    def unfinished_work(self) -> str:
        return f"What you typed in {self.review_pane.path} will be lost." if self.review_pane.dirty else ""

    def shut_down(self) -> None:
        self.model.worker.drain()

    def _start_over(self, target: str) -> None:
        self.view.start_over()
        self.list.select(target)
        self.banners.dismiss("error", "outcome")

    def _change_started(self) -> None:
        self.banners.dismiss("error", "outcome")
        self._update_controls()

    def _update_controls(self) -> None:
        self.commands.refresh()
        self._move.setEnabled(self._actions.has_edited_skill)
        self.inspector.setVisible(self.model.detail is not None and self.review_pane.reviewing is None)
        self.view.update_controls()

    def _tell_of_recovery(self, recovered: list[str]) -> None:
        if recovered:
            self.banners.post("recovered", " ".join(recovered), "accent")

    def _offer_import(self, waiting: int) -> None:
        if waiting:
            text = f"The Skill Layers plugin has {count(waiting, 'customised skill')} to bring over."
            self.banners.post("import", text, "accent", {"Import": self._actions.import_})

    def _show(self, own_change: bool) -> None:
        found = self.model.found
        self.list.set_items([*map(_layer_item, found.layers), *map(_edited_item, found.edited)])
        self.list.select(found.chosen)
        self.banners.dismiss("problems")
        if found.problems:
            self.banners.post("problems", " ".join(found.problems), "bad")
        if found.detail:
            self.view.show_detail(found.detail, own_change)
            self.inspector.show_detail(found.detail)
        else:
            self.review_pane.review = None
        if skill := self.model.edited_skill:
            self._edited_name.setText(skill.name)
            self._edit.show_files(found.files.edit_in_place, "As Hermes installed it", "With your edit")
        self._middle.setCurrentWidget(self.view if found.detail else self._edited if skill else self._empty)
        self._update_controls()
        if layer := found.detail.status if found.detail else None:
            self.set_on_screen(OnScreen("layer", layer.label, layer.id, error=layer.problem or ""))
        else:
            self.set_on_screen(OnScreen("skill", skill.name, skill.id) if skill else None)

    def _show_menu(self, row_id: str, point: QPoint) -> None:
        if row_id == self.model.found.chosen:
            self.commands.menu(*(("layers.move",) if self.model.edited_skill else LAYER_MENU)).popup(point)


def _layer_item(layer: LayerSummary) -> ListItem:
    status, words = look_of(layer)
    subtitle = f"From {layer.source_name}" if words in ("Up to date", "Update available") else words
    badge = "Update" if layer.update_available else ""
    keywords = f"{layer.source} {layer.preferred}".lower()
    return ListItem(layer.id, layer.label, subtitle, status=status, badge=badge, keywords=keywords)


def _edited_item(skill: EditedSkill) -> ListItem:
    return ListItem(
        skill.id, skill.name, "Edited in place", "pencil-simple", "warn", group="No longer updated by Hermes"
    )
