"""The middle of the Layers page for one layer: tabs for its candidate, your edits, and the source's update."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from app.common.actions import Actions
from app.editing.files_pane import ChangedFilesPane
from app.pages.layers.actions import LayerActions
from app.pages.layers.inspector import KINDS
from app.pages.layers.model import LayersModel
from app.pages.layers.review_pane import ReviewPane
from app.text.words import count
from engine.api.layers import survey
from engine.api.layers.reports import LayerSummary
from engine.api.layers.survey import LayerComparison, LayerDetail
from engine.api.skill_changes import ChangedFile
from widgets.notices import Banners, EmptyState
from widgets.parts import ElidedLabel, StatusPill, action_button, button, column, frame, icon_button, row
from widgets.theme import Space

LAYER_MENU = (
    *("layers.edit", "layers.checkpoint", "layers.refresh", "layers.rollback", "-"),
    *("layers.use", "layers.undo", "layers.restore", "-", "layers.forget"),
)
_REVIEW_TAB, _EDITS_TAB, _UPDATE_TAB = range(3)


def look_of(layer: LayerSummary) -> tuple[str, str]:
    """A layer's status, and the words for it."""
    if layer.waiting:
        return "waiting", layer.state_in_words
    if layer.problem:
        return "error", "Needs attention"
    if not layer.preferred:
        return "warning", "Not confirmed"
    if layer.source_holds_edit:
        return "warning", "The original still has your edit"
    return "ok" if layer.state_in_words == "Up to date" else "warning", layer.state_in_words


class Differences(QStackedWidget):
    """The files that differ in one comparison, or else a note that none does."""

    def __init__(self, model: LayersModel, comparison: LayerComparison, empty: EmptyState) -> None:
        super().__init__()
        self._model, self._comparison = model, comparison
        self.files = ChangedFilesPane("layers-differences", model.worker)
        self.addWidget(empty)
        self.addWidget(self.files)

    def show_files(self, files: list[ChangedFile], old_title: str, new_title: str) -> None:
        fetch = partial(survey.compared_file, self._model.api.revealing(), self._comparison, self._model.chosen)
        self.files.show_files(files, old_title, new_title, fetch)
        self.setCurrentIndex(1 if files else 0)


class LayerView(QWidget):
    def __init__(self, model: LayersModel, review_pane: ReviewPane, actions: LayerActions, commands: Actions) -> None:
        super().__init__()
        self._model, self._review_pane, self._actions, self._commands = model, review_pane, actions, commands
        self._layer_id = ""
        self.title, self.pill, self.banners = ElidedLabel(role="title"), StatusPill(), Banners()
        self._publish = button("Confirm", commands["layers.publish"].trigger, "primary", "check")
        self._discard = button("Discard", commands["layers.discard"].trigger)
        self._refresh = button("Update", commands["layers.refresh"].trigger, "primary", "git-merge")
        self._tools = [action_button(commands[f"layers.{name}"]) for name in ("edit", "checkpoint", "rollback")]
        self._more = icon_button("dots-three", "More for this copy", self._show_menu)
        editing = {} if model.read_only else {"Edit your copy": actions.edit}
        no_edits = EmptyState(
            "pencil-simple", "No edits", "What you or the agent change in the copy shows here.", editing
        )
        no_update = EmptyState("check-circle", "Nothing new", "When the original changes, the difference shows here.")
        self.edits, self.source_update = Differences(model, "edits", no_edits), Differences(model, "update", no_update)
        self.tabs = QTabWidget()
        # Or the review, even while it is hidden, would squeeze the panes on either side.
        self.tabs.setMinimumWidth(400)
        for pane, title in (
            (review_pane, "Review"),
            (self.edits, "Your edits"),
            (self.source_update, "Changes to the original"),
        ):
            self.tabs.addTab(pane, title)
        self.tabs.currentChanged.connect(self._tab_changed)
        parts = (self.title, self.pill, None, *self._tools, self._more, self._refresh, self._discard, self._publish)
        layout = column(frame(row(*parts, margins=(Space.L, Space.S)), "bar"), self.banners, spacing=0)
        layout.addWidget(self.tabs, 1)
        self.setLayout(layout)

    def start_over(self) -> None:
        """The next layer that is shown opens at what most needs the user's eye, even if it is this one."""
        self._layer_id = ""

    def show_review_tab(self) -> None:
        self.tabs.setCurrentIndex(_REVIEW_TAB)

    def show_detail(self, detail: LayerDetail, own_change: bool) -> None:
        layer, review, shown, files = detail.status, detail.review, self._review_pane.review, self._model.found.files
        arrived, self._layer_id = layer.id != self._layer_id, layer.id
        self.title.setText(layer.label)
        base_title = f"{layer.source_name}, as last taken in"
        self.edits.show_files(files.edits, base_title, layer.preferred)
        self.source_update.show_files(files.update, base_title, f"{layer.source_name} now")
        same = review and shown and review.id == shown.id
        # Swapping it silently could have the user publish what they never saw.
        outside = review and shown and not (own_change or arrived) and review.review_hash != shown.review_hash
        text = "This candidate was changed outside this window." if outside else ""
        self.banners.keep("outside", text, "warn", {"Show it": partial(self._actions.open_candidate, "")})
        if review and files.candidate and not outside:
            self._review_pane.show_review(review, files.candidate)
            self.tabs.setTabText(_REVIEW_TAB, f"Review {review.name}")
        elif not review:
            self._review_pane.review = None
        self.tabs.setTabVisible(_REVIEW_TAB, review is not None)
        for index in (_EDITS_TAB, _UPDATE_TAB):
            self.tabs.setTabVisible(index, bool(layer.preferred))
        if review and (arrived or (own_change and not same)):
            self.show_review_tab()
        elif not review and (arrived or shown):
            self.tabs.setCurrentIndex(_UPDATE_TAB if files.update else _EDITS_TAB)
        self._explain(detail)

    def update_controls(self) -> None:
        review, detail = self._review_pane.reviewing, self._model.detail
        for control, name in ((self._publish, "publish"), (self._discard, "discard"), (self._refresh, "refresh")):
            control.setEnabled(self._commands[f"layers.{name}"].isEnabled())
        for control in (self._publish, self._discard):
            control.setVisible(review is not None)
        self._refresh.setVisible(review is None and bool(detail and detail.status.update_available))
        for tool in self._tools:
            tool.setVisible(review is None)
        if review:
            self._review_pane.update_controls()
        if self._model.working:
            self.pill.set("running", "Working…")
        elif review and review.stale:
            self.pill.set("warning", "Out of date")
        elif review and review.files_in_conflict:
            self.pill.set("warning", f"Conflicts in {count(review.files_in_conflict, 'file')}")
        elif review and review.problem:
            self.pill.set("error", f"{KINDS[review.kind]}, blocked")
        elif review:
            self.pill.set("ok", f"{KINDS[review.kind]}, ready")
        elif detail:
            self.pill.set(*look_of(detail.status))

    def _tab_changed(self, index: int) -> None:
        self._review_pane.is_current_tab = index == _REVIEW_TAB

    def _explain(self, detail: LayerDetail) -> None:
        layer, review = detail.status, detail.review
        text, tone, choices = "", "warn", {}
        if review and review.stale:
            text = f"{review.stale} Your decisions are kept where they still apply."
            choices = {"Merge again": self._actions.prepare_again}
        elif problem := (review.problem if review else layer.problem):
            text, tone = problem, "bad"
        elif review and review.kind == "move" and not review.has_base:
            text = "The version that you edited is gone, so each difference from the original is yours to decide."
        elif review and not review.files_in_conflict:
            users = f", for {', '.join(use.name for use in detail.users[:3])}" if detail.users else ""
            more = f" and {len(detail.users) - 3:,} more" if detail.users[3:] else ""
            text = f"Once you confirm, Hermes uses {review.name}{users and users + more + ' too'}. You can undo that."
            tone = "accent"
        elif not review and detail.is_disabled:
            text, choices = "Your copy is disabled, so Hermes does not use it.", {"Use this copy": self._actions.use}
        elif not review and layer.source_holds_edit:
            text = f"{layer.source_name} still has your edit, so Hermes does not update it."
            choices = {"Restore the original…": self._actions.restore_source}
        elif not review and layer.preferred and detail.also_offered:
            text = f"Beside your copy, the agent is offered {', '.join(detail.also_offered)}."
            choices = {"Use only this copy": self._actions.use}
        self.banners.keep("state", text, tone, {} if self._model.read_only else choices)
        self.banners.keep("warnings", " ".join(review.warnings) if review else "", "warn")

    def _show_menu(self) -> None:
        self._commands.menu(*LAYER_MENU).popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))
