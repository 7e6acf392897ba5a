"""Getting the agent's help with a flow: Build with Hermes, and Discuss in chat."""

from functools import partial

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.text.drafts import about_flow
from engine.api import flows, grants
from engine.errors import Conflict
from engine.flow.graph import Graph
from engine.flow.merge import merge_flows
from engine.flow.model import Flow
from widgets.parts import action_button


class Asking(EditorFeature):
    flow_menu = ("flow.build", "flow.discuss")
    canvas_menu = ("flow.build",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        editor.tools.addWidget(action_button(self.commands["flow.build"]))

    @property
    def writable(self) -> bool:
        return not self.page.read_only

    @action("flow.build", "Build with Hermes…", "Ctrl+B", icon="sparkle", when="can_edit")
    def build(self) -> None:
        from app.pages.flows.build_dialog import BuildDialog

        session, start = self.session, self.session.flow

        def take(proposed: Flow) -> None:
            try:
                flow = proposed if session.flow.same_content(start) else merge_flows(start, proposed, session.flow)
            except Conflict:
                raise Conflict("The flow changed meanwhile, in the same places. Cancel, and ask again.") from None
            # The model wrote this, so the user is asked again for whatever was granted.
            self.page.writer.run(partial(grants.revoke, self.api, start.id), lambda _: session.recheck())
            session.replace("Build with Hermes", flow)
            session.changed_elsewhere.emit([key for key, node in flow.nodes.items() if start.nodes.get(key) != node])

        BuildDialog(self.editor, self.api, start, self._graph_of, take)

    @action("flow.build_new", "New flow with Hermes…", "Ctrl+Shift+B", icon="sparkle", when="writable")
    def build_new(self) -> None:
        from app.pages.flows.build_dialog import BuildDialog

        def take(proposed: Flow) -> None:
            self.page.library.add(partial(flows.add, self.api.revealing(), proposed))

        BuildDialog(self.page, self.api, Flow(), self._graph_of, take)

    @action("flow.discuss", "Discuss in chat", icon="chat-circle-text", when="can_edit")
    def discuss(self) -> None:
        session, flow = self.session, self.session.flow

        def draft(stored: Flow | None) -> None:
            if stored and stored.same_content(flow):
                self.page.shell.draft_requested.emit(about_flow(stored.name, stored.id))
            else:
                self.page.shell.toast("The flow could not be saved, so the agent would not see it as you do.")

        session.save()
        # The writer keeps its order, so this sees the outcome of the save.
        self.page.writer.run(partial(flows.stored, self.api.revealing(), flow.id), draft)

    def _graph_of(self, flow: Flow) -> Graph:
        """By the node types that the page has now: a proposal may use a tool that was listed only meanwhile."""
        return self.page.catalog.graph(flow)
