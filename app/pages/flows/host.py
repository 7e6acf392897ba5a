"""The interfaces through which the parts of the Flows page call the page and its editor, without an import cycle."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from PySide6.QtCore import QPointF, Signal
from PySide6.QtWidgets import QBoxLayout, QTabWidget, QWidget

from app.common.background import Background
from app.pages.flows.session import Session
from app.shell.page import Page
from engine.api.flows import FlowEntry, NamedFlow
from engine.flow.catalog import NodeCatalog
from engine.flow.graph import Vertex
from engine.flow.model import Flow
from engine.flow.operations import Applied, Op
from widgets.canvas import Canvas
from widgets.notices import Banners

AnyFeature = TypeVar("AnyFeature")


class InspectorHost(Protocol):
    """The right pane."""

    @property
    def vertex(self) -> Vertex | None:
        """The one node that is selected."""

    def rebuild_sections(self) -> None:
        """Build the sections again, when a feature has something new to say in its own."""

    def focus_form(self) -> None: ...

    def lend_form(self) -> QWidget:
        """All that the pane shows, to be shown elsewhere until `take_back_form`."""

    def take_back_form(self) -> None: ...


class LibraryHost(Protocol):
    """The list of flows."""

    entries: list[FlowEntry]

    def add(self, make: Callable[[], Flow | NamedFlow]) -> None:
        """Make a flow off the GUI thread, then open it."""


class EditorHost(QWidget):
    """The editor, as its features see it."""

    session_changed = Signal()

    page: "FlowsHost"
    session: Session | None
    """The flow that is showing."""
    canvas: Canvas
    banners: Banners
    """About the flow that is showing. They go when another is opened."""
    pointer: QPointF | None
    """Where the canvas' menu was opened, while it is open."""
    status: QBoxLayout
    tools: QBoxLayout
    main_tools: QBoxLayout
    """The three places in the bar, from left to right. `tools` move into the menu when room is short."""

    def feature(self, kind: type[AnyFeature]) -> AnyFeature:
        raise NotImplementedError

    def edit(self, title: str, ops: Sequence[Op], series: str = "") -> Applied | None:
        """One undoable step. A refused edit says why, and gives None."""
        raise NotImplementedError

    def say_refused(self, cause: str) -> None:
        """Tell the user why an edit was not made. The cause may quote the flow, so it is masked."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def redraw_states(self, node_ids: Iterable[str] | None) -> None:
        """Draw what the run shows on these cards, or with None on all."""
        raise NotImplementedError


class FlowsHost(Page):
    """The page, as its panes, features and reviews see it."""

    writer: Background
    """Every call that touches flow files goes through here, in order."""
    catalog: NodeCatalog
    """The node types. It is there before any flow is."""
    sessions: dict[str, Session]
    """The flows that have been opened, by id."""
    review: QWidget | None
    tabs: QTabWidget
    """The left pane."""
    editor: EditorHost
    inspector: InspectorHost
    library: LibraryHost

    def open_flow(self, flow_id: str, focus: bool = False, then: Callable[[], object] | None = None) -> None:
        raise NotImplementedError

    def open_any(self) -> None:
        """If no flow is showing or on its way, open the last one used, or else the newest."""
        raise NotImplementedError

    def close_flow(self, flow_id: str) -> None:
        raise NotImplementedError

    def use_catalog(self, catalog: NodeCatalog) -> None:
        """Switch to this catalog at once, without waiting for the event that announces it."""
        raise NotImplementedError

    def cover(self, widget: QWidget | None) -> None:
        """Give the whole page to a part of the editor, which stays in use. None goes back."""
        raise NotImplementedError

    def show_review(self, review: QWidget | None) -> None:
        """Cover the editor with a look at past runs or versions. None goes back."""
        raise NotImplementedError
