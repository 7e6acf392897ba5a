"""The Build with Hermes dialog: describe a flow, look at what the model proposes, and accept it or ask again."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QProgressBar, QTabWidget, QWidget

from app.common.background import Background
from app.common.events import Subscriptions
from app.common.text_views import new_diff_pane, new_editor
from app.runs.flow_cards import cards_of, frames_of, wires_of
from app.text.words import count
from engine.api import Api, Progress, build
from engine.api.build import ComparedProposal, PromptMessage, Proposal
from engine.api.masking import redact
from engine.errors import Cancelled, ClewError
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.flow.values import to_text
from widgets.canvas import Canvas
from widgets.code import CodeEditor
from widgets.composer import Composer
from widgets.dialogs import Dialog
from widgets.notices import Banners
from widgets.parts import button, label, row

_ROOMY = QSize(1100, 640)
_CANVAS_ROOM = (1100, 360)
"""What a small screen leaves for the canvas."""
_EXAMPLE = "For example: search the web for a topic, have a model summarise the hits, and show the summary."


class BuildDialog(Dialog):
    def __init__(
        self, parent: QWidget, api: Api, flow: Flow, graph_of: Callable[[Flow], Graph], take: Callable[[Flow], object]
    ) -> None:
        """`flow` is unmasked. `take` gets the accepted flow; if it raises, the dialog stays and says why."""
        self.request = Composer("Description", "What should change?" if flow.nodes else _EXAMPLE, 3, 6)
        self.banners = Banners()
        self.tabs = QTabWidget()
        self._progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self._notice = label(_notice_about(flow, ""), "small", wrap=True)
        small_print = row(self._notice, button("See what is sent", self._show_sent, "quiet"))
        small_print.setStretch(0, 1)
        title = f"Change {flow.name} with Hermes" if flow.nodes else "Build a flow with Hermes"
        content = (self.banners, self.tabs, self.request, small_print, self._progress)
        super().__init__(parent, redact(title), *content, verb="Accept", width=640)
        # What is accepted is edited and saved, so it must hold the flow's secrets and no masks.
        self._api = api.revealing()
        self._start, self._graph_of, self._take = flow, graph_of, take
        self.proposal: Proposal | None = None
        self._task: Api | None = None
        self._background = Background(self, partial(self.banners.post, "error"))
        self._subscriptions = Subscriptions(self._background)
        self._subscriptions.listen(api, Progress, self._show_progress)
        self._background.run(
            partial(build.model_name, api), lambda model: self._notice.setText(_notice_about(flow, model))
        )
        self.canvas, self._diff = Canvas("Proposed flow"), new_diff_pane()
        # With no parent until a proposal comes, they would outlive the dialog.
        for later in (self.canvas, self._diff):
            later.setParent(self.tabs)
            later.hide()
        self._sent: CodeEditor | None = None
        self.state = label(role="small")
        self._build, self._stop = button("Build", self.build, "primary"), button("Stop", self.stop)
        for position, widget in ((0, self.state), (3, self._stop), (3, self._build)):
            self.buttons.insertWidget(position, widget)
        self.submit = self._accept
        self.request.submitted.connect(self.build)
        self.request.textChanged.connect(self._refresh)
        self.request.dismissed.connect(self.reject)
        self.finished.connect(self.stop)
        self.finished.connect(lambda: self._subscriptions.close())
        self._refresh()
        self.resize(self.minimumWidth(), self.heightForWidth(self.minimumWidth()))
        self.request.setFocus()

    @property
    def _base(self) -> Flow:
        """The flow that the next request is about: a further one refines what was proposed."""
        return self.proposal.flow if self.proposal else self._start

    def build(self) -> None:
        request, base = self.request.toPlainText().strip(), self._base
        if not request or self._task:
            return
        self._task = self._api.new_task()
        self.banners.dismiss("error")
        self.state.setText("Asking the model…")
        self._background.run(partial(build.propose, self._task, base, request, self._start), self._show, self._failed)
        self._refresh()

    def stop(self) -> None:
        if self._task:
            self._task.stop()

    def _show_progress(self, progress: Progress) -> None:
        if self._task and progress.task == self._task.task:
            self.state.setText(progress.text)

    def _accept(self) -> None:
        if self.proposal:
            try:
                self._take(self.proposal.flow)
            except ClewError as error:
                self._background.report(error)
            else:
                self.accept()

    def _failed(self, error: Exception) -> None:
        self._task = None
        self.state.setText("Stopped." if isinstance(error, Cancelled) else "")
        if not isinstance(error, Cancelled):
            self._background.report(error)
        self._refresh()

    def _show(self, compared: ComparedProposal) -> None:
        proposal, changes = compared.proposal, compared.changes
        self.proposal, self._task = proposal, None
        graph = self._graph_of(proposal.flow)
        marks = dict.fromkeys(changes.changed, "changed")
        if self._start.nodes:
            marks |= dict.fromkeys(changes.added, "new")
        cards = [replace(card, mark=marks.get(card.id, "")) for card in cards_of(graph, room=_CANVAS_ROOM)]
        self.canvas.show_graph(cards, wires_of(graph), frames_of(graph))
        self._diff.show_texts(_outline(self._start), _outline(proposal.flow), "flow.yaml", "Now", "Proposed")
        self.tabs.insertTab(0, self.canvas, "Canvas")
        self.tabs.insertTab(1, self._diff, "Every change")
        self.tabs.setCurrentIndex(0)
        counts = {"added": changes.added, "changed": changes.changed, "removed": changes.removed}
        said = ", ".join(f"{count(len(ids), 'node')} {verb}" for verb, ids in counts.items() if ids)
        self.state.setText(f"{said or 'No node changed'}, by {proposal.model}")
        self.banners.dismiss("summary", "faults")
        if proposal.summary:
            self.banners.post("summary", proposal.summary, "accent")
        if proposal.faults:
            self.banners.post("faults", f"Still to fix before it can run: {' '.join(proposal.faults)}", "warn")
        self.request.clear()
        self.request.setPlaceholderText("Accept it, or describe a further change.")
        self._refresh()
        self._grow()
        self.canvas.fit()

    def _show_sent(self) -> None:
        def show(messages: list[PromptMessage]) -> None:
            if self._sent is None:
                self._sent = new_editor("What is sent", read_only=True)
                self.tabs.addTab(self._sent, "What is sent")
            self._sent.set_text("\n\n".join(f"# {each.role}\n\n{each.content}" for each in messages), "sent.txt")
            self.tabs.setCurrentWidget(self._sent)
            self._refresh()
            self._grow()

        base, request = self._base, self.request.toPlainText()
        self._background.run(partial(build.prompt, self._api, base, request), show)

    def _grow(self) -> None:
        owner = self.parentWidget()
        assert owner
        room = owner.window().geometry().adjusted(80, 40, -80, -40)
        if self.height() < room.height():
            # A window manager's late answer to an earlier resize would undo a mere request.
            self.setMinimumSize(room.size().boundedTo(_ROOMY))
            self.setGeometry(room)

    def _refresh(self) -> None:
        working, typed = self._task is not None, bool(self.request.toPlainText().strip())
        self.tabs.setVisible(self.tabs.count() > 0)
        self._progress.setVisible(working)
        self._stop.setVisible(working)
        self._build.setVisible(not working and (typed or self.proposal is None))
        self._build.setEnabled(typed)
        self.verb.setVisible(self.proposal is not None and not working)
        self.request.setReadOnly(working)


def _notice_about(flow: Flow, model: str) -> str:
    sent = "your description, this flow with its secrets masked," if flow.nodes else "your description,"
    return f"Hermes sends {sent} and the list of node types to {model or 'its main model'}. Nothing is run."


def _outline(flow: Flow) -> str:
    """All that a flow does, as lines that compare well."""
    if not flow.nodes:
        return ""
    names = {key: f"{node.title or node.type} ({key})" for key, node in flow.nodes.items()}
    fields = {key: {"type": node.type, **node.params, **node.extra} for key, node in flow.nodes.items()}
    wires: dict[str, list[str]] = {key: [] for key in flow.nodes}
    for edge in flow.edges:
        wires.get(edge.target, []).append(f"  {edge.target_port} ← {names.get(edge.source)}.{edge.source_port}")
    lines = [f"name: {flow.name}", f"description: {flow.description}"]
    for key in flow.nodes:
        settings = (f"  {name}: {to_text(value)}".replace("\n", "\n    ") for name, value in fields[key].items())
        lines += ["", f"{names[key]}:", *settings, *wires[key]]
    return "\n".join(lines) + "\n"
