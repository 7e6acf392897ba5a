"""Opens the flow as a form with only its inputs and results."""

from typing import Any

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from widgets.parts import action_button


class RunAsForm(EditorFeature):
    flow_menu = ("run.form",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._typed: dict[str, dict[str, Any]] = {}
        """By flow. It may hold secrets, so it is never stored."""
        editor.tools.addWidget(action_button(self.commands["run.form"]))

    @action("run.form", "Run form", "Ctrl+Alt+R", icon="clipboard-text", when="has_flow")
    def open_form(self) -> None:
        from app.pages.flows.run_form import RunForm

        self.page.show_review(RunForm(self.editor, self._typed.setdefault(self.session.flow.id, {})))
