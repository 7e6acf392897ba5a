"""Tells the chat which flow, node and error are on screen, and offers Fix with Hermes."""

from msgspec.structs import replace

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.showing_data import ShowingData
from app.pages.flows.host import EditorHost
from app.pages.flows.on_screen import ask_to_fix, describe
from app.text.on_screen import OnScreen
from widgets.parts import button


class Fixing(EditorFeature):
    node_menu = ("flow.fix",)
    flow_menu = ("flow.fix",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        data = editor.findChild(ShowingData)
        assert data
        self._at_hand = data.at_hand
        self._button = button("Fix with Hermes", self.fix, icon="sparkle")
        # At the far end, where no notice lies over it in the large view.
        data.view.output.remedies.addWidget(self._button)
        self._button.hide()
        self._at_hand.changed.connect(self.refresh)
        editor.canvas.selection_changed.connect(self.refresh)
        editor.session_changed.connect(self.refresh)

    @property
    def has_fault(self) -> bool:
        return self.can_edit and bool(self._on_screen().error)

    def refresh(self) -> None:
        self._button.setVisible(self.can_edit and bool(self._error_at_hand()))
        if self.page.review is None:
            self.page.set_on_screen(self._on_screen() if self.editor.session else None)

    @action("flow.fix", "Fix with Hermes", icon="sparkle", when="has_fault")
    def fix(self) -> None:
        ask_to_fix(self.page, self.session, self._on_screen())

    def _on_screen(self) -> OnScreen:
        selection = self.canvas.selection
        shown = describe(self.session, selection[0] if len(selection) == 1 else None)
        subject = self._at_hand.subject
        is_its_own = subject is not None and subject.node_id == shown.part_id
        return replace(shown, error=error) if is_its_own and (error := self._error_at_hand()) else shown

    def _error_at_hand(self) -> str:
        """That of the item or the try whose data is on show."""
        data = self._at_hand.data
        return str(data.facts.get("error") or "") if data and data.status == "error" else ""
