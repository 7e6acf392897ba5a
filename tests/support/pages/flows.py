"""The Flows page, as its user sees and works it."""

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QLabel

from tests.support.flows import build
from tests.support.user import card_part, card_title, on_canvas, port

GREETING = build(
    {"name": ("input.text", {"value": "Ada"}), "greet": ("text.template", {"template": "Hi {{text}}"})},
    "name.text greet.text",
)


class FlowsPageObject:
    def __init__(self, window, user):
        self.window, self._user = window, user

    @classmethod
    def showing(cls, flow, open_window, user, workspace):
        """Stores the flow, and opens a window on it."""
        page = cls(open_window(workspace.library.add(flow).id), user)
        page.wait_for_flow()
        user.settle(page.canvas)
        return page

    @property
    def _page(self):
        return self.window.pages["flows"]

    @property
    def _session(self):
        return self._page.editor.session

    # The widgets that a user points at.

    @property
    def canvas(self):
        return self._page.editor.canvas

    @property
    def inspector(self):
        return self._page.inspector

    @property
    def left_pane(self):
        return self._page.tabs

    @property
    def flow_list(self):
        return self._page.library.list

    @property
    def notices(self):
        return self._page.banners

    @property
    def review(self):
        """The past runs or the versions, while they cover the editor."""
        return self._page.review

    def show_palette(self):
        self.left_pane.setCurrentIndex(1)
        return self._page.node_palette

    def title_of(self, node_id):
        return card_title(self.canvas, node_id)

    def part_of(self, node_id, key):
        return card_part(self.canvas, node_id, key)

    def input_of(self, node_id, name):
        return port(self.canvas, node_id, name, False)

    def output_of(self, node_id, name):
        return port(self.canvas, node_id, name, True)

    def at(self, x, y):
        """A place in the flow's own coordinates."""
        return on_canvas(self.canvas, QPointF(x, y))

    def in_view(self, x, y):
        """A place in pixels from the canvas' corner."""
        return self.canvas.mapToGlobal(QPoint(x, y))

    # What it shows.

    @property
    def flow(self):
        """The flow on the canvas, with its unsaved edits. None if there is none."""
        return self._session and self._session.flow

    @property
    def saved_flow(self):
        """The save that the window last knew of."""
        return self._session.base

    @property
    def is_saved(self):
        return not self._session.dirty

    @property
    def is_idle(self):
        """No flow is being read or written."""
        return not self._page.writer.busy

    @property
    def would_lose_work(self):
        return "could not be kept" in self._page.unfinished_work()

    @property
    def selection(self):
        return self.canvas.selection

    @property
    def cards(self):
        """What each card shows of its node, by node id, once it has caught up with the typing."""
        if self._page.editor._typing_pause.isActive():
            self._page.editor.redraw()
        return {key: item.card for key, item in self.canvas.board.cards.items()}

    @property
    def places(self):
        return {key: (item.x(), item.y()) for key, item in self.canvas.board.cards.items()}

    def lit_ports(self, node_id):
        return self.canvas.board.cards[node_id].lit

    def state(self, node_id):
        """What a card shows of the run."""
        return self.canvas.board.cards[node_id].state

    @property
    def ending(self):
        """The status of the run on show, once this window has stopped executing it."""
        run = self._session.run
        return run.view and not run.active and run.view.header.status

    def notice(self, key):
        """The text of a banner, of the page or of the flow."""
        for banners in (self._page.banners, self._page.editor.banners):
            if key in banners.shown:
                return banners.text(key)
        return ""

    @property
    def inspector_texts(self):
        return [line.text() for line in self.inspector.findChildren(QLabel) if line.isVisible()]

    def can(self, command):
        return self._page.commands[command].isEnabled()

    # What a user does.

    def do(self, command):
        """As from a menu."""
        self._page.commands[command].trigger()

    def edit(self, *ops):
        """Stands for the clicks and typing that would make these operations. False if they are refused."""
        return self._page.editor.edit("Edit", list(ops)) is not None

    def select(self, node_id):
        # The panes of the node that was selected before may cover it.
        self._user.settle(self.canvas)
        if not self.canvas.rect().contains(self.canvas.mapFromGlobal(self.title_of(node_id))):
            self.canvas.reveal(node_id)
        self._user.click(self.title_of(node_id))

    def save(self):
        self._user.press("ctrl+s")
        self._user.until(lambda: self.is_saved)

    def wait_for_flow(self):
        self._user.until(lambda: self.flow and self.is_idle)
        return self.flow

    def wait_for_ending(self, seconds=30):
        return self._user.until(lambda: self.ending, seconds)
