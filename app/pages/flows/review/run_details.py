"""Beside a past run: its totals, and the selected node's input and output."""

import time
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from app.pages.flows.review.frame import ReviewFrame
from app.runs.data.at_hand import DataSubject
from app.runs.data.node_pane import NodePane
from app.runs.data.panes import figure_rows, spending_of
from app.runs.data.view import NodeDataView
from app.text.clock import clock_time
from app.text.origins import origin_in_words
from app.text.words import count, duration
from engine.api.node_data import RecordedRun
from engine.records.view import RunView
from widgets.parts import column, frame, label, scrolled
from widgets.theme import Space


def run_summary(view: RunView) -> QWidget:
    header = view.header
    facts = {
        "Started": time.strftime("%a %d %b %Y, %H:%M:%S", time.localtime(header.started)),
        "From": origin_in_words(header.origin),
        "Dry run": header.dry_run and "Nothing was written or sent",
        "Waits until": header.status == "waiting" and header.wakes_at and clock_time(header.wakes_at),
        "Took": header.ms and duration(header.ms / 1000),
        "Revision": header.flow_revision,
        "Resumed": header.attempt > 1 and count(header.attempt - 1, "time"),
        **spending_of(view.spent()),
    }
    fault = [label(header.error[:2000], "bad", True)] if header.error else []
    fault += [label(header.warning[:2000], "warn", True)] if header.warning else []
    title = label("This run", "title")
    title.setToolTip(f"Id: {header.id}")
    hint = label("Select a card to see what went in and what came out.", "small", True)
    return scrolled(frame(column(title, *fault, *figure_rows(facts), hint, None, margins=Space.L)))


class PastNodeData(QObject):
    """The editor's view of a node's data, under the canvas of a past run."""

    def __init__(self, review: ReviewFrame) -> None:
        super().__init__(review)
        self._review = review
        self.view = NodeDataView(review.page.api)
        self.view.hide()
        self._pane = NodePane("past run data", review.canvas, self.view)
        self.view.size_toggled.connect(lambda: self.show_large(not self.view.is_large))
        self.view.escaped.connect(lambda: self.show_large(False))
        self.view.said.connect(review.page.shell.toast)
        review.canvas.activated.connect(self._activated)

    def show_node(self, view: RunView, path: tuple[str, ...], node_id: str) -> None:
        """`view` is of the sub-flow that `path` leads into. With no node the pane goes."""
        at_hand, page = self.view.at_hand, self._review.page
        run, shown = RecordedRun(view.header.id, path), at_hand.subject
        if not node_id:
            if self.view.is_large:
                self.show_large(False)
            at_hand.select(None)
        elif shown and (shown.run, shown.node_id) == (run, node_id):
            at_hand.reload()
        else:
            if shown and shown.run != run:
                at_hand.forget_item()
            at_hand.select(DataSubject(page.catalog.graph(view.setup.flow), node_id, run))
        self.view.set_state(is_stale=False, may_ask_again=not page.read_only)
        self._pane.want(bool(node_id))

    def show_large(self, is_large: bool) -> None:
        if is_large != self.view.is_large:
            self._pane.want(True, at_once=True)
            self.view.set_large(is_large)
            for part in (self._review.list, self._review.side, self._pane.panes.above):
                part.setVisible(not is_large)
        (self.view if is_large else self._review.canvas).setFocus()

    def _activated(self, node_id: str) -> None:
        subject = self.view.at_hand.subject
        if subject and subject.node_id == node_id and not subject.vertex.spec.runs:
            self._pane.after_release(partial(self.show_large, True))
