"""The Layers page: the layers, the chosen one's review or differences, and its history."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.common.background import Background
from app.common.watching import HomeWatcher
from app.extensions.layers import show_alert
from app.pages.layers.inspector import LayerInspector
from app.pages.layers.layer_view import MENU, MENU_END, Differences, LayerView, look_of
from app.pages.layers.survey import Detail, Survey, survey
from app.pages.layers.workflow import LayerActions
from app.shell.page import Page
from app.text.words import count
from engine.errors import ClewError
from engine.home.skills import Skill
from engine.importers.skill_layers import waiting_layers
from engine.layers.layers import Layers
from engine.layers.review import CandidateReview
from engine.storage.redact import redact
from widgets.item_list import ItemList, ListItem
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import ElidedLabel, action_button, button, column, frame, label, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_WATCHED = ("cron/jobs.json", "webhook_subscriptions.json", "config.yaml")
_EDITED = (
    "This skill came with Hermes and has been edited, so Hermes has stopped updating it. "
    "Move the edit into a layer to keep it and take updates again."
)


class LayersPage(Page):
    def __init__(self, shell: "MainWindow") -> None:
        super().__init__(shell)
        self.layers = Layers(self.workspace.home)
        self.found: Survey | None = None
        self.working = False
        self._chosen = self._candidate = ""
        self._worker = Background(self, self.complain, threads=1)
        """Changes and the readings after them go through here, in order."""
        self._watcher = HomeWatcher(self)
        self._watcher.changed.connect(self.reload)
        self.workflow = LayerActions(self)
        self.commands.bind(self.workflow)
        self._build()
        self.update_controls()
        if not self.read_only:
            self._worker.run(self._start, self._started)
        self.reload()

    def _build(self) -> None:
        self.list = ItemList("layers", EmptyState("stack", "No layers", "Each one is your own copy of a skill."))
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.list.setMinimumWidth(190)
        self.list.search_row.addWidget(action_button(self.commands["layers.derive"]))
        self.list.search_row.addWidget(action_button(self.commands["layers.trash"]))
        self.list.chosen.connect(self.show_target)
        self.list.menu_requested.connect(self._show_menu)
        self.view = LayerView(self)
        self.review_pane = self.view.review_pane
        self.inspector = LayerInspector(self)
        text = "A layer is your own copy of a skill. Edit it freely, and merge the source's updates when they come."
        choices = {} if self.read_only else {"Derive from a skill": self.workflow.derive}
        self._empty = EmptyState("stack", "Keep your edits, take the updates", text, choices)
        self._edited_name = ElidedLabel(role="title")
        self._move = button("Move the edit into a layer", self.commands["layers.move"].trigger, "primary", "stack")
        later = "Moving the edit compares it with the version that Hermes ships. Nothing changes until you publish."
        self._edit = Differences(EmptyState("git-diff", "Edited before Clew first saw it", later))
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
        self.setLayout(column(Panes("layers", (self.list, 230), (frame(middle), 0), (self.inspector, 270))))
        self.setFocusProxy(self.list.view)

    @property
    def detail(self) -> Detail | None:
        return self.found.detail if self.found else None

    @property
    def edited_skill(self) -> Skill | None:
        found = self.found
        return next((skill for skill in found.edited if skill.id == found.chosen), None) if found else None

    @property
    def reviewing(self) -> CandidateReview | None:
        """The revision that is on the screen."""
        return self.view.reviewing if self.detail else None

    @property
    def can_change(self) -> bool:
        return not self.read_only and not self.working

    def show_target(self, target: str) -> None:
        """A layer's id or label, or an edited skill's id."""

        def show() -> None:
            self._chosen, self._candidate = target, ""
            self.view.start_over()
            self.list.select(target)
            self.banners.dismiss("error", "outcome")
            self.reload()

        self.list.select(self._chosen)
        self.leave(show)

    def open_candidate(self, candidate_id: str) -> None:
        def show() -> None:
            self._candidate = candidate_id
            self.change(lambda: None, lambda _: self.view.tabs.setCurrentIndex(0))

        self.leave(show)

    def reopen(self) -> None:
        self.open_candidate("")

    def leave(self, then: Callable[[], object]) -> None:
        if self.review_pane.review:
            self.review_pane.leave(then)
        else:
            then()

    def reload(self) -> None:
        chosen = self._chosen

        def show(found: Survey) -> None:
            if chosen == self._chosen and not self.working:
                self._show(found, own_change=False)

        self._worker.run(partial(self._survey, chosen, self._candidate), show, key="survey")

    def change(self, work: Callable[[], Any], then: Callable[[Any], object] | None = None, shows: bool = False) -> None:
        """Make one change, and show the layers as it left them. With `shows`, go to the candidate that it prepared."""
        chosen, candidate = self._chosen, self._candidate

        def run() -> tuple[Any, Survey]:
            answer = work()
            wanted = (answer["layer_id"], answer["candidate_id"]) if shows else (chosen, candidate)
            return answer, self._survey(*wanted)

        def done(outcome: tuple[Any, Survey]) -> None:
            self.working = False
            if shows or chosen == self._chosen:
                self._show(outcome[1], own_change=True)
                if shows:
                    self.view.tabs.setCurrentIndex(0)
                    self.review_pane.take_focus()
                if then:
                    then(outcome[0])
            else:
                self.reload()

        def failed(error: Exception) -> None:
            self.working = False
            self._worker.report(error)
            self.reload()

        if not self.working:
            self.working = True
            self.banners.dismiss("error", "outcome")
            self.update_controls()
            self._worker.run(run, done, failed)

    def update_controls(self) -> None:
        self.commands.refresh()
        self._move.setEnabled(self.workflow.has_edited_skill)
        self.inspector.setVisible(self.detail is not None and self.reviewing is None)
        self.view.update_controls()

    def unfinished_work(self) -> str:
        typed = self.review_pane.review is not None and self.review_pane.dirty
        return f"What you typed in {self.review_pane.path} will be lost." if typed else ""

    def shut_down(self) -> None:
        self._watcher.stop()
        self._worker.drain()

    def _survey(self, chosen: str, candidate: str) -> Survey:
        return survey(self.workspace.home, chosen, candidate, remember=not self.read_only)

    def _start(self) -> tuple[list[str], int]:
        recovered, waiting = self.layers.recover(), 0
        # A store that can't be read says so when the user asks to import it.
        with suppress(ClewError):
            waiting = waiting_layers(self.workspace.home)
        return recovered, waiting

    def _started(self, outcome: tuple[list[str], int]) -> None:
        recovered, waiting = outcome
        if recovered:
            self.banners.post("recovered", " ".join(recovered), "accent")
        if waiting:
            text = f"The Skill Layers plugin has {count(waiting, 'layer')} to bring over. Its store is only read."
            self.banners.post("import", text, "accent", {"Import": self.workflow.import_})

    def _show(self, found: Survey, own_change: bool) -> None:
        self.found, self._chosen = found, found.chosen
        detail, home = found.detail, self.workspace.home
        self._candidate = detail.review.candidate.id if detail and detail.review else ""
        self.list.set_items([*map(_layer_item, found.layers), *map(_edited_item, found.edited)])
        self.list.select(found.chosen)
        self.banners.dismiss("problems")
        if found.problems:
            self.banners.post("problems", redact(" ".join(found.problems)), "bad")
        if detail:
            self.view.show_detail(detail, own_change)
            self.inspector.show_detail(detail)
        else:
            self.review_pane.review = None
        if skill := self.edited_skill:
            self._edited_name.setText(skill.name)
            self._edit.show_files(found.edit, "As Hermes installed it", "With your edit")
        self._middle.setCurrentWidget(self.view if detail else self._edited if skill else self._empty)
        self.update_controls()
        show_alert(self.shell, found.layers)
        self._watcher.watch([self.layers.store.folder, *(home.path / name for name in _WATCHED)], found.skills.roots)

    def _show_menu(self, row_id: str, point: QPoint) -> None:
        if self.found and row_id == self.found.chosen:
            self.commands.menu(*(("layers.move",) if self.edited_skill else (*MENU, *MENU_END))).popup(point)


def _layer_item(layer: dict[str, Any]) -> ListItem:
    status, words = look_of(layer)
    subtitle = f"From {layer['source_name']}" if words in ("Up to date", "Update available") else words
    badge = "update" if layer["update_available"] else ""
    keywords = f"{layer['source']} {layer['preferred']}".lower()
    return ListItem(layer["id"], redact(layer["label"]), subtitle, status=status, badge=badge, keywords=keywords)


def _edited_item(skill: Skill) -> ListItem:
    return ListItem(
        skill.id, skill.name, "Edited in place", "pencil-simple", "warn", group="No longer updated by Hermes"
    )
