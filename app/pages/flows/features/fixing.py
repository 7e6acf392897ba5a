"""Tells the chat which flow, node and error are on screen, and offers Fix with Hermes."""

from msgspec.structs import replace

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.text.on_screen import OnScreen
from engine.records.view import RunView

_MOST_ISSUES = 10


class Fixing(EditorFeature):
    node_menu = ("flow.fix",)
    flow_menu = ("flow.fix",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        editor.canvas.selection_changed.connect(self.refresh)
        editor.session_changed.connect(self.refresh)

    @property
    def has_fault(self) -> bool:
        return self.can_edit and bool(self._on_screen().error)

    def refresh(self) -> None:
        if self.page.review is None:
            self.page.set_on_screen(self._on_screen() if self.editor.session else None)

    @action("flow.fix", "Fix with Hermes", icon="sparkle", when="has_fault")
    def fix(self) -> None:
        self._ask(self._on_screen())

    def fix_run(self, view: RunView, node_id: str | None) -> None:
        """Whatever is selected, the chat is told of this run and of the node at which it failed."""
        shown = self._describe(node_id)
        error = _error_of(view, node_id) if node_id else ""
        self._ask(replace(shown, run=view.header.id, error=error or view.header.error or view.header.warning))

    def _ask(self, failure: OnScreen) -> None:
        # The agent reads the stored flow.
        self.session.save()
        self.page.fix_with_hermes(failure)

    def _on_screen(self) -> OnScreen:
        selection = self.canvas.selection
        return self._describe(selection[0] if len(selection) == 1 else None)

    def _describe(self, node_id: str | None) -> OnScreen:
        flow, graph = self.session.flow, self.session.graph
        vertex = graph.vertices.get(node_id or "")
        view = self.session.run.view_of(vertex.node.id) if vertex else self.session.run.view
        issues = [issue for issue in graph.errors if vertex is None or issue.node == node_id][:_MOST_ISSUES]
        failure = "" if view is None else _error_of(view, vertex.node.id) if vertex else view.header.error
        return OnScreen(
            "flow",
            flow.name,
            flow.id,
            part=vertex.title if vertex else "",
            part_id=vertex.node.id if vertex else "",
            run=view.header.id if view else "",
            error="\n".join(filter(None, [failure, *map(graph.describe, issues)])),
        )


def _error_of(view: RunView, node_id: str) -> str:
    return str(view.facts(node_id).get("error") or "") if node_id in view.nodes else ""
