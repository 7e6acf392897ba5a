"""A flow's past runs: any of them on the canvas, with the graph as it was."""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from app.common.events import Subscriptions
from app.pages.flows.features.answering import Answering
from app.pages.flows.host import FlowsHost
from app.pages.flows.review.frame import ReviewFrame
from app.pages.flows.review.run_details import PastNodeData, run_summary
from app.runs.ask_again import AskAgainFinder
from app.runs.control import RunControl
from app.runs.flow_cards import ENDINGS, cards_of, frames_of, state_of, wires_of
from app.runs.follower import RunFollower
from app.runs.repeated_query import RepeatedQuery
from app.runs.results import inner_view, is_value_on_card, open_result
from app.text.on_screen import OnScreen
from app.text.origins import origin_in_words
from app.text.words import count, duration, relative
from app.viewer.card_clips import CardClips
from app.viewer.thumbnails import Thumbnails
from engine.api import runs
from engine.api.runs import RUNS_KEPT, WHAT_IS_KEPT, NodeComparison
from engine.records.header import RunHeader
from engine.records.steps import INSIDE
from engine.records.view import RunView
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import StatusPill, button, tooltip


class RunsReview(ReviewFrame):
    def __init__(self, page: FlowsHost, flow_id: str, run_id: str = "", path: tuple[str, ...] = ()) -> None:
        """With no `run_id` it opens on the newest. `path` leads into sub-flows."""
        first_action = {} if page.read_only else {"Run it": self._run}
        super().__init__(page, "runs", EmptyState("clock-counter-clockwise", "No runs yet", WHAT_IS_KEPT, first_action))
        self._api, self._flow_id, self._chosen, self._path = page.api, flow_id, run_id, path
        self._headers: list[RunHeader] = []
        self._drawn: RunHeader | None = None
        self._differences: dict[str, NodeComparison] = {}
        self._thumbnails = Thumbnails(self, page.api)
        CardClips(self.canvas, page.api, page.shell.toast)
        self._thumbnails.arrived.connect(lambda _: self._show_states())
        self._control = RunControl(self, page.api, self.background.report)
        self._control.busy_changed.connect(self._show_buttons)
        self._ask_again = AskAgainFinder(self, page.api)
        self._ask_again.found.connect(self._show_buttons)
        self._follower = RunFollower(self, page.api)
        self._follower.opened.connect(self._opened)
        self._follower.advanced.connect(self._advanced)
        self._follower.failed.connect(self.background.report)
        self._listing = RepeatedQuery(self, partial(runs.listed, page.api, flow_id), self._list, self.background.report)
        self._subscriptions = Subscriptions(self.background)
        self._subscriptions.listen(page.api, runs.RunsChanged, lambda _: self._listing.ask())
        self.destroyed.connect(self._subscriptions.close)
        self.node_data = PastNodeData(self)
        self.node_data.view.asked_again.connect(lambda run_id, redo: self.resume([redo]))
        self._build_bar()
        self.list.chosen.connect(self._choose)
        self.other.activated.connect(self._compare)
        self.canvas.selection_changed.connect(self._show_details)
        self.canvas.clicked.connect(self._clicked)
        self.canvas.activated.connect(self._step_in)
        self.show_side(None)
        self._listing.ask()
        if run_id:
            self._follower.follow_run(run_id)

    def _build_bar(self) -> None:
        self._pill = StatusPill()
        self.status.addWidget(self._pill)
        self._stop_all = button("Stop all waiting", self.stop_waiting, icon="stop-fill")
        self._stop_all.setToolTip("Each can be resumed for 30 days, and then asks again.")
        self._ask_again_button = button("Ask again", self.ask_again, icon="arrows-clockwise")
        self._resume = button("Resume", self.resume, "primary", "play-fill")
        self._deliver = button("Deliver again", self.deliver, "primary", "paper-plane-tilt")
        self._fix = button("Fix with Hermes", self.page.fix_with_hermes, icon="sparkle")
        for widget in (self._fix, self._stop_all, self._ask_again_button, self._resume, self._deliver):
            self.buttons.addWidget(widget)
            widget.hide()

    @property
    def run(self) -> RunView | None:
        return self._follower.view

    @property
    def view(self) -> RunView:
        """The run, or the sub-flow of it that was stepped into."""
        assert self.run
        return inner_view(self.run, self._path)

    def back(self) -> None:
        if self._path and self.run:
            self._path = self._path[:-1]
            self._draw()
        else:
            super().back()

    def resume(self, redo: Sequence[str] = ()) -> None:
        """A library flow is resumed in its editor, as it is now. Any other goes on here, as it was."""
        run_id, page = self.view.header.id, self.page
        if any(entry.id == self._flow_id for entry in page.library.entries):
            page.show_review(None)
            page.open_flow(self._flow_id, True, lambda: page.editor.feature(Answering).resume(run_id, redo))
        else:
            self._control.resume(run_id, redo=redo)

    def ask_again(self) -> None:
        if offer := self._ask_again.offer_for(self.run):
            self.resume(offer.redo)

    def deliver(self) -> None:
        self._control.deliver(self.view.header.id)

    def stop_waiting(self) -> None:
        self.background.run(partial(runs.stop_waiting, self._api, self._flow_id))

    def _run(self) -> None:
        self.back()
        self.page.commands["run.all"].trigger()

    def _choose(self, run_id: str) -> None:
        self._chosen, self._path = run_id, ()
        self._follower.follow_run(run_id)

    def _list(self, headers: list[RunHeader]) -> None:
        if headers and headers == self._headers:
            return
        self._headers = headers
        self.list.set_items(
            [
                ListItem(
                    run.id,
                    _name(run),
                    f"{relative(run.started)} · from {origin_in_words(run.origin)}",
                    status=_status(run),
                )
                for run in headers
            ]
        )
        if headers and not self._chosen:
            self._choose(headers[0].id)
        self.list.select(self._chosen)
        self._list_others(keep=self.other.currentData())
        self._show_buttons()

    def _list_others(self, keep: str = "") -> None:
        """The runs to compare with."""
        self.other.clear()
        self.other.addItem("Nothing", "")
        for header in self._headers[: 2 * RUNS_KEPT]:
            if header.id != self._chosen:
                self.other.addItem(f"{_name(header)} · {relative(header.started)}", header.id)
        self.other.setCurrentIndex(max(0, self.other.findData(keep)))

    def _opened(self) -> None:
        self._differences = {}
        self.banners.dismiss("compare", "error")
        self._list_others()
        self._draw()

    def _advanced(self, node_ids: set[str]) -> None:
        if self.view.header != self._drawn:
            self._draw(fit=False)
        else:
            self._show_states(None if self._path else node_ids)
            if self._path or not node_ids.isdisjoint(self.canvas.selection):
                self.node_data.view.at_hand.reload_soon()

    def _draw(self, fit: bool = True) -> None:
        view = self.view
        self._drawn, graph = view.header, self.page.catalog.graph(view.setup.flow)
        cards = [
            replace(
                card,
                problem="",
                dimmed=card.id not in view.nodes,
                mark="differs" if card.id in self._differences and not self._path else card.mark,
                buttons=(("step_in", "Step in"),) if card.id in view.inner else (),
            )
            for card in cards_of(graph)
        ]
        self.canvas.show_graph(cards, wires_of(graph), frames_of(graph))
        self.heading.setText(
            f"{view.header.flow_name} {INSIDE} {graph.flow.name}" if self._path else view.header.flow_name
        )
        self._pill.set(_status(view.header), _name(view.header))
        self._show_states()
        self._show_buttons()
        self._show_details()
        if fit:
            self.canvas.fit()

    def _show_states(self, node_ids: Iterable[str] | None = None) -> None:
        view = self.view
        states = {key: state_of(view, key) for key in (view.setup.flow.nodes if node_ids is None else node_ids)}
        self.canvas.show_states(self._thumbnails.dress(view, states))

    def _show_buttons(self) -> None:
        may_act = not self.page.read_only and not self._control.busy
        header, offer = self.run.header if self.run else None, self._ask_again.offer_for(self.run)
        waiting = sum(listed.status == "waiting" for listed in self._headers)
        self._stop_all.setText(f"Stop all {waiting:,} waiting")
        self._stop_all.setVisible(may_act and waiting > 1)
        self._fix.setVisible(may_act and header is not None and header.status == "error")
        if header:
            shown = OnScreen("flow", header.flow_name, header.flow_id, "A past run", run=header.id, error=header.error)
            self.page.set_on_screen(shown)
        self._resume.setVisible(may_act and self.run is not None and self.run.can_be_resumed)
        self._deliver.setVisible(may_act and header is not None and header.undelivered)
        self._ask_again_button.setVisible(may_act and offer is not None)
        if offer:
            self._ask_again_button.setText(offer.verb)
            self._ask_again_button.setToolTip(tooltip(offer.cause))

    def _compare(self) -> None:
        run, other_id = self.run, self.other.currentData()

        def show(comparisons: list[NodeComparison]) -> None:
            if run is not self.run:
                return
            self._differences, self._path = {node.node: node for node in comparisons if not node.same}, ()
            self.banners.dismiss("compare")
            if other_id:
                self.banners.post(
                    "compare",
                    f"The runs differ in {len(self._differences)} of {count(len(comparisons), 'node')}.",
                    "accent",
                )
            self._draw(fit=False)

        if run:
            compare = partial(runs.compare, self._api, other_id, run.header.id)
            self.background.run(lambda: compare() if other_id else [], show, key="compare")

    def _show_details(self) -> None:
        if self.run is None:
            return
        view, selection = self.view, self.canvas.selection
        node_id = selection[0] if len(selection) == 1 and selection[0] in view.nodes else ""
        self.node_data.show_node(view, self._path, node_id)
        if not self.node_data.view.is_large:
            self.show_side(run_summary(view))
        differing = [node for node in self._differences.values() if node_id in ("", node.node) and not self._path]
        self.diff.setVisible(bool(differing))
        if differing:
            old = "".join(f"═══ {node.title}\n{node.before}" for node in differing)
            new = "".join(f"═══ {node.title}\n{node.after}" for node in differing)
            self.diff.show_texts(old, new, "", self.other.currentText(), "This run")

    def _clicked(self, node_id: str, key: str) -> None:
        if key == "step_in":
            self._step_in(node_id)
        elif key and (questions := self.view.questions(node_id)):
            if not self.page.read_only:
                self._control.ask(self.view.header, questions[0])
        elif is_value_on_card(self.view, node_id, key):
            self.canvas.select([node_id])
            self.node_data.view.show_result(node_id, key)
        elif key and self.run:
            open_result(self.canvas, self._api, self.run, node_id, key, self._path)

    def _step_in(self, node_id: str) -> None:
        if node_id in self.view.inner:
            self._path = (*self._path, node_id)
            self.canvas.show_graph([], [])
            self._draw()


def _status(header: RunHeader) -> str:
    if header.status == "done" and header.dry_run:
        return "completed"
    return "warning" if header.undelivered or (header.status == "done" and header.warning) else header.status


def _name(header: RunHeader) -> str:
    if header.undelivered:
        return "Not delivered"
    if header.status == "done":
        return f"{'Dry run' if header.dry_run else 'Done'} in {duration(header.ms / 1000)}"
    return ENDINGS.get(header.status, "Running")
