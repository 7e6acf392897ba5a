"""The middle of the page for one layer: its candidate, your edits, and the source's update."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from app.pages.layers.files_pane import FilesPane
from app.pages.layers.inspector import KINDS
from app.pages.layers.review_pane import ReviewPane
from app.pages.layers.survey import Detail
from app.text.words import count
from engine.layers.changes import FileChange
from engine.layers.reports import Report, standing
from engine.layers.review import CandidateReview
from engine.storage.redact import redact
from widgets.notices import Banners, EmptyState
from widgets.parts import ElidedLabel, StatusPill, action_button, button, column, frame, icon_button, row
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.layers.page import LayersPage

MENU = ("layers.edit", "layers.checkpoint", "layers.refresh", "layers.rollback", "-")
MENU_END = ("layers.repoint", "layers.unpoint", "layers.restore", "-", "layers.forget")


def look_of(layer: Report) -> tuple[str, str]:
    """A status and its words."""
    if layer["problem"] and not layer["waiting"]:
        return "error", "Needs attention"
    words = standing(layer)
    return "waiting" if layer["waiting"] else "ok" if words == "Up to date" else "warning", words


class Differences(QStackedWidget):
    def __init__(self, empty: EmptyState) -> None:
        super().__init__()
        self.files = FilesPane("layers-differences")
        self.addWidget(empty)
        self.addWidget(self.files)

    def show_files(self, files: list[FileChange], old_title: str, new_title: str) -> None:
        self.setCurrentIndex(bool(files))
        self.files.show_files(files, old_title, new_title)


class LayerView(QWidget):
    def __init__(self, page: "LayersPage") -> None:
        super().__init__()
        self._page, commands, workflow = page, page.commands, page.workflow
        self._layer_id = ""
        self.title, self.pill, self.banners = ElidedLabel(role="title"), StatusPill(), Banners()
        self.review_pane = ReviewPane(page)
        self._publish = button("Publish", commands["layers.publish"].trigger, "primary", "upload-simple")
        self._discard = button("Discard", commands["layers.discard"].trigger)
        self._refresh = button("Refresh", commands["layers.refresh"].trigger, "primary", "git-merge")
        self._tools = [action_button(commands[f"layers.{name}"]) for name in ("edit", "checkpoint", "rollback")]
        self._more = icon_button("dots-three", "More for this layer", self._show_menu)
        editing = {} if page.read_only else {"Edit your copy": workflow.edit}
        self.edits = Differences(
            EmptyState("pencil-simple", "No edits", "What you or the agent change in the copy shows here.", editing)
        )
        self.update_ = Differences(
            EmptyState("check-circle", "Nothing new", "When the source changes, the difference shows here.")
        )
        self.tabs = QTabWidget()
        # Or the review, even while it is hidden, would squeeze the panes on either side.
        self.tabs.setMinimumWidth(400)
        for pane, title in ((self.review_pane, "Review"), (self.edits, "Your edits"), (self.update_, "Source update")):
            self.tabs.addTab(pane, title)
        self.tabs.currentChanged.connect(page.update_controls)
        parts = (self.title, self.pill, None, *self._tools, self._more, self._refresh, self._discard, self._publish)
        layout = column(frame(row(*parts, margins=(Space.L, Space.S)), "bar"), self.banners, spacing=0)
        layout.addWidget(self.tabs, 1)
        self.setLayout(layout)

    @property
    def reviewing(self) -> CandidateReview | None:
        return self.review_pane.review if self.tabs.currentWidget() is self.review_pane else None

    @property
    def outdated(self) -> bool:
        """The candidate on the screen is not the one in the store."""
        detail, shown = self._page.detail, self.reviewing
        return bool(shown and detail and detail.review and detail.review.candidate != shown.candidate)

    def start_over(self) -> None:
        """The next layer that is shown opens at what most needs the user's eye, even if it is this one."""
        self._layer_id = ""

    def show_detail(self, detail: Detail, own_change: bool) -> None:
        layer, review, shown = detail.layer, detail.review, self.review_pane.review
        arrived, self._layer_id = layer.id != self._layer_id, layer.id
        self.title.setText(redact(layer.label))
        self.edits.show_files(detail.edits, f"{layer.source_name}, as last taken in", layer.preferred)
        self.update_.show_files(detail.update, f"{layer.source_name}, as last taken in", f"{layer.source_name} now")
        same = review and shown and review.candidate.id == shown.candidate.id
        # Swapping it silently could have the user publish what they never saw.
        outside = review and shown and not (own_change or arrived) and review.candidate != shown.candidate
        text = "This candidate was changed outside this window." if outside else ""
        self.banners.keep("outside", text, "warn", {"Show it": self._page.reopen})
        if review and not outside:
            self.review_pane.show_review(review)
            self.tabs.setTabText(0, f"Review {review.candidate.name}")
        elif not review:
            self.review_pane.review = None
        self.tabs.setTabVisible(0, review is not None)
        for index in (1, 2):
            self.tabs.setTabVisible(index, bool(layer.preferred))
        if review and (arrived or (own_change and not same)):
            self.tabs.setCurrentIndex(0)
        elif not review and (arrived or shown):
            self.tabs.setCurrentIndex(2 if detail.update else 1)
        self._explain(detail)

    def update_controls(self) -> None:
        commands, review, detail = self._page.commands, self.reviewing, self._page.detail
        for control, name in ((self._publish, "publish"), (self._discard, "discard"), (self._refresh, "refresh")):
            control.setEnabled(commands[f"layers.{name}"].isEnabled())
        for control in (self._publish, self._discard):
            control.setVisible(review is not None)
        self._refresh.setVisible(review is None and bool(detail and detail.status["update_available"]))
        for tool in self._tools:
            tool.setVisible(review is None)
        if review:
            self.review_pane.update_controls()
        if self._page.working:
            self.pill.set("running", "Working…")
        elif review and review.stale:
            self.pill.set("warning", "Stale")
        elif review and review.candidate.conflicts:
            self.pill.set("warning", f"Conflicts in {count(len(review.candidate.conflicts), 'file')}")
        elif review:
            ready = not review.candidate.problem
            self.pill.set(
                "ok" if ready else "error", f"{KINDS[review.candidate.kind]}, {'ready' if ready else 'blocked'}"
            )
        elif detail:
            self.pill.set(*look_of(detail.status))

    def _explain(self, detail: Detail) -> None:
        review, workflow = detail.review, self._page.workflow
        text, tone, choices = "", "warn", {}
        if review and review.stale:
            text = f"{review.stale} Resolutions that still apply will be kept."
            choices = {"Prepare it again": workflow.prepare_again}
        elif problem := (review.candidate.problem if review else detail.status["problem"]):
            text, tone = problem, "bad"
        elif review and review.candidate.kind == "move" and not review.candidate.base:
            text = "The version that you edited is gone, so each difference from the shipped skill is yours to decide."
        elif review and review.candidate.kind == "derive":
            tone, name = "accent", review.candidate.name
            text = f"Publish makes the new skill {name}, for you to edit. {detail.layer.source_name} stays as it is."
        elif not review and detail.status["source_holds_edit"]:
            text = f"{detail.layer.source_name} still has your edit, so Hermes does not update it."
            choices = {"Restore the shipped skill…": workflow.restore_source}
        self.banners.keep("state", redact(text), tone, {} if self._page.read_only else choices)
        self.banners.keep("warnings", redact(" ".join(review.warnings)) if review else "", "warn")

    def _show_menu(self) -> None:
        self._page.commands.menu(*MENU, *MENU_END).popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))
