"""The base class of the editor's features."""

from typing import ClassVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from app.pages.flows.host import EditorHost
from app.pages.flows.session import Session
from engine.flow.graph import Vertex
from widgets.canvas import Card, CardState


class EditorFeature(QObject):
    """One thing that the editor can do, with its actions, its buttons and its marks on cards. See `feature_list`."""

    leads_inspector: ClassVar[bool] = False
    """Its section goes above the form."""
    node_menu: ClassVar[tuple[str, ...]] = ()
    canvas_menu: ClassVar[tuple[str, ...]] = ()
    flow_menu: ClassVar[tuple[str, ...]] = ()

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.editor = editor
        self.canvas = editor.canvas
        self.page = editor.page
        self.api = editor.page.api
        self.commands = editor.page.commands
        self.commands.bind(self)

    @property
    def session(self) -> Session:
        assert self.editor.session
        return self.editor.session

    @property
    def has_flow(self) -> bool:
        return self.editor.session is not None and self.page.review is None

    @property
    def can_edit(self) -> bool:
        return self.has_flow and not self.page.read_only

    @property
    def has_selection(self) -> bool:
        return self.can_edit and bool(self.canvas.selection)

    @property
    def has_one_node(self) -> bool:
        return self.can_edit and len(self.canvas.selection) == 1

    def refresh(self) -> None:
        """The flow was edited or saved, or its run advanced. Keep it cheap: a run calls it many times a second."""

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        """The cards, with this feature's marks and buttons on them."""
        return cards

    def dress_states(self, states: dict[str, CardState | None]) -> dict[str, CardState | None]:
        """The same for what a run shows on cards, by node id."""
        return states

    def clicked(self, node_id: str, key: str) -> bool:
        """A card, or a result or button on it, was clicked. True if this feature dealt with it."""
        return False

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        """A section for the inspector: for one node, or with None for the flow."""
        return None

    def trouble(self) -> tuple[str, str] | None:
        """The tone and the words of what is wrong in its section for the flow, for while that is out of sight."""
        return None
