"""Thumbnails and clips on cards, and the large viewer behind each result."""

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.runs.results import RESULT_KEYS, open_result
from app.viewer.card_clips import CardClips
from app.viewer.thumbnails import Thumbnails
from widgets.canvas import CardState


class Pictures(EditorFeature):
    node_menu = ("node.play",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.thumbnails = Thumbnails(self, self.api)
        self.thumbnails.arrived.connect(editor.redraw_states)
        CardClips(self.canvas, self.api, editor.say_refused)

    @property
    def clip(self) -> str:
        """The first that the selected card shows."""
        selection = self.canvas.selection if self.has_flow else []
        item = self.canvas.board.cards.get(selection[0]) if len(selection) == 1 else None
        return next((row.clip for row in item.state.rows if row.clip), "") if item and item.state else ""

    @action("node.play", "Play or pause on the card", "K", icon="play", when="clip", on="canvas")
    def play(self) -> None:
        self.canvas.play_requested.emit(self.canvas.selection[0], self.clip, None)

    def dress_states(self, states: dict[str, CardState | None]) -> dict[str, CardState | None]:
        return self.thumbnails.dress(self.session.run.view, states)

    def clicked(self, node_id: str, key: str) -> bool:
        view = self.session.run.view_of(node_id)
        if view is None or node_id not in view.nodes or key.partition(":")[0] not in RESULT_KEYS:
            return False
        open_result(self.canvas, self.api, view, node_id, key)
        return True
