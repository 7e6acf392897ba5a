"""The base class of the pages that show a list, the chosen thing as a pipeline of cards, and an inspector."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from msgspec.structs import replace
from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from app.editing import EditPanel, EditTarget
from app.pipeline.canvas import PipelineCanvas
from app.pipeline.cards import preview, without_repeats
from app.pipeline.inspector import FactTable, Problems
from app.shell.page import Page
from app.shell.window import MainWindow
from app.text.on_screen import OnScreen
from engine.api import gateway
from engine.api.pipelines import AttachedSkill
from engine.errors import ClewError, NotFound, explain
from widgets.canvas import Canvas, Card
from widgets.focus import focus_in_sight
from widgets.item_list import ItemList, ListItem
from widgets.list_width import fit_to_names
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import ElidedLabel, StatusPill, column, frame, label, scrolled, tooltip
from widgets.theme import Space
from widgets.title_bar import TitleBar

_NARROWEST_FOR_CARD_AND_INSPECTOR = 1080
_WIDE_LIST = 770
_UNREAD, _EMPTY, _LISTED, _UNREADABLE = range(4)


class CardPanel(Protocol):
    """What an open card holds."""

    @property
    def dirty(self) -> bool: ...
    @property
    def saved(self) -> SignalInstance: ...
    @property
    def closed(self) -> SignalInstance: ...
    def open_in(self, canvas: Canvas, card_id: str) -> None: ...
    def leave(self, then: Callable[[], object]) -> None: ...
    def fold(self) -> None: ...


class PipelinePage(Page):
    kind = ""
    """What the chat calls one of the listed things."""
    chosen = Signal()
    """`current` has been set."""

    def __init__(self, shell: MainWindow, noun: str, empty: EmptyState) -> None:
        super().__init__(shell)
        self._noun = noun
        self.current = ""
        self.loaded = False
        self.panel: CardPanel | None = None
        self._wanted = ""
        self._wide_list: QWidget | None = None
        self._narrow_sizes: list[int] = []
        self._reading = self._stale = False
        self._items: dict[str, ListItem] = {}
        self._notes: Sequence[str] = ()
        self.list = ItemList(noun)
        self.canvas = PipelineCanvas("Steps")
        self.views = QTabWidget(tabBarAutoHide=True)
        self.views.addTab(self.canvas, "Steps")
        self.title, self.status = ElidedLabel(role="title"), StatusPill()
        self.header = TitleBar(self.title, self.status)
        self.problems = Problems(self._show_cause, None if self.read_only else self.fix_with_hermes)
        self.problems.changed.connect(self._tell_chat)
        self.facts = FactTable()
        self.details = column(self.problems, None, spacing=Space.L + Space.XS, margins=Space.L)
        self._build(noun, empty)
        self.list.chosen.connect(self.choose)
        self.list.activated.connect(self._enter_pipeline)
        self.canvas.opened.connect(self.open_card)

    def _build(self, noun: str, empty: EmptyState) -> None:
        self.list.setContentsMargins(0, Space.S + 2, 0, 0)
        self.list.setMinimumWidth(200)
        self.views.setMinimumWidth(320)
        self.title.setMinimumHeight(30)
        self._inspector = scrolled(frame(self.details))
        self._inspector.setMinimumWidth(240)
        middle = frame(column(self.header, self.views, spacing=0))
        self._faces = QStackedWidget()
        self._lists = column(self.list)
        panes = self._panes = Panes(noun, (frame(self._lists), 290), (middle, 0), (self._inspector, 290))
        fit_to_names(panes, self.list)
        unreadable = EmptyState(
            "warning", f"The {noun} can't be read", "They appear here as soon as the file is fixed."
        )
        for face in (label(), empty, panes, unreadable):
            self._faces.addWidget(face)
        self.stack = column(self.banners, self._faces, spacing=0)
        self.stack.setStretchFactor(self._faces, 1)
        self.setLayout(self.stack)
        self.setFocusProxy(self.list.view)

    def read(self) -> Any:
        """Read all that the page shows. It runs off the GUI thread."""
        raise NotImplementedError

    def take(self, found: Any) -> None:
        """Keep what `read` gave, and call `show_items`."""
        raise NotImplementedError

    def id_of(self, reference: str) -> str:
        """The id of the listed thing that has this id or name. Raises NotFound."""
        if reference in self._items:
            return reference
        named = [item.id for item in self._items.values() if item.title.casefold() == reference.strip().casefold()]
        if len(named) != 1:
            raise NotFound(f"{'More than one' if named else 'None'} of the {self._noun} is {reference!r}.")
        return named[0]

    def show_current(self) -> None:
        """Call `show_pipeline`, and fill the inspector."""
        raise NotImplementedError

    def target_of(self, card_id: str) -> EditTarget | None:
        """The text that a card opens to."""
        raise NotImplementedError

    def describe_current(self) -> OnScreen:
        """What the chat is told of the chosen thing."""
        opened = self.canvas.board.cards.get(self.canvas.open_card)
        return OnScreen(
            self.kind,
            self._items[self.current].title,
            self.current,
            part=opened.card.title if opened else "",
            error="\n".join(problem.message for problem in self.problems.faults),
        )

    def revealed_texts(self) -> Iterable[str]:
        """Fetch the inspector's texts again, with their secrets. It runs off the GUI thread."""
        return ()

    def fetch_revealed(self, then: Callable[[Iterable[str]], object]) -> None:
        self.background.run(lambda: list(self.revealed_texts()), then, key="reveal")

    def reload(self) -> None:
        """Read again. One reading at a time, so that a stream of changes can't keep every result from showing."""

        def done(found: Any) -> None:
            over()
            self.banners.dismiss("unreadable")
            self.take(found)

        def failed(error: Exception) -> None:
            over()
            if isinstance(error, ClewError | OSError):
                kept = " What you see is from before." if self._items else ""
                self.banners.post("unreadable", explain(error) + kept, closable=False)
                if not self._items:
                    self._faces.setCurrentIndex(_UNREADABLE)
            else:
                self.background.report(error)

        def over() -> None:
            self._reading = False
            if self._stale:
                self.reload()

        self._stale = self._reading
        if not self._reading:
            self._reading = True
            self.background.run(self.read, done, failed)

    def gateway_remedy(self, fault: str) -> dict[str, Callable[[], object]]:
        """The choice for a notice that tells the user to start Hermes' gateway."""

        def start() -> None:
            self.shell.toast("Starting Hermes' gateway…")
            self.background.run(
                lambda: gateway.start(self.api), lambda status: self.shell.toast("Hermes' gateway is running.")
            )

        return {"Start the gateway": start} if "gateway start`" in fault and not self.read_only else {}

    def show_items(self, items: Sequence[ListItem], notes: Sequence[str], unreadable: bool = False) -> None:
        self.loaded, self._items = True, {item.id: item for item in items}
        if notes != self._notes:
            self._notes = notes
            self.banners.dismiss("notes")
            if notes:
                self.banners.post("notes", text := "\n".join(notes[:4]), "warn", self.gateway_remedy(text))
        self.filter_list()
        self.banners.dismiss("gone")
        if self.current not in self._items and self.panel and self.panel.dirty:
            self.banners.post("gone", f"{self.title.text()} was removed. Copy your text before you go on.", "warn")
            return
        old_face, face = self._faces.currentIndex(), _LISTED if items else _UNREADABLE if unreadable else _EMPTY
        # Until its first reading, the page has nothing that could hold the focus.
        has_focus = self.isVisible() and (old_face == _UNREAD or self.isAncestorOf(self.window().focusWidget()))
        self._faces.setCurrentIndex(face)
        if has_focus and face != old_face:
            focus_in_sight(self)
        if self.current in self._items:
            self.show_current()
        else:
            self._select(next((item.id for item in self.list.visible_items or items), ""))
        if self._wanted and not self._reading:
            wanted, self._wanted = self._wanted, ""
            try:
                self._go_to(self.id_of(wanted))
            except ClewError as error:
                self.background.report(error)

    def filter_list(self) -> None:
        self.list.set_items([item for item in self._items.values() if self.passes(item.id)])

    def passes(self, item_id: str) -> bool:
        """Whether the page's own filter lets it into the list."""
        return True

    def show_target(self, target: str) -> None:
        try:
            self._go_to(self.id_of(target))
        except ClewError:
            # It may have been made a moment ago.
            self._wanted = target
            self.reload()

    def clear_filters(self) -> None:
        self.list.search.clear()

    def choose(self, item_id: str) -> None:
        if item_id != self.current:
            if self.panel and self.panel.dirty:
                self.list.select(self.current)
            self.after_leaving(lambda: self._select(item_id))

    def after_leaving(self, then: Callable[[], object]) -> None:
        """Folds the open card first, asking if that would lose something typed."""

        def go_on() -> None:
            if self.panel:
                self.panel.fold()
            then()

        if self.panel:
            self.panel.leave(go_on)
        else:
            then()

    def show_pipeline(self, title: str, status: str, words: str, stages: list[list[Card]]) -> None:
        self.title.setText(preview(title))
        self.title.setToolTip(tooltip(title if title == self.current else f"{preview(title)}\nId: {self.current}"))
        self.status.set(status, preview(words))
        open_card = self.canvas.open_card
        if self.panel and not any(card.id == open_card for stage in stages for card in stage):
            if self.panel.dirty:
                return
            self.panel.fold()
        named_once = [[without_repeats(card, self.problems.listed) for card in stage] for stage in stages]
        self.canvas.show_pipeline(self.current, named_once)
        if isinstance(self.panel, EditPanel) and (target := self.target_of(open_card)):
            self.panel.retarget(target)

    def open_card(self, card_id: str) -> None:
        """Open a card to its text, or fold it if it is open."""
        if card_id == self.canvas.open_card:
            self.after_leaving(lambda: None)
        elif target := self.target_of(card_id):
            self.open_panel(card_id, lambda: EditPanel(self, target))

    def open_panel(self, card_id: str, make: Callable[[], CardPanel]) -> None:
        def show() -> None:
            if card_id in self.canvas.board.cards:
                self.views.setCurrentWidget(self.canvas)
                panel = self.panel = make()
                panel.saved.connect(self.reload)
                panel.closed.connect(self._panel_closed)
                self._make_room()
                self.banners.fold_away()
                panel.open_in(self.canvas, card_id)
                self.panel_opened(card_id)
                self._tell_chat()

        if card_id != self.canvas.open_card:
            self.after_leaving(show)

    def panel_opened(self, card_id: str) -> None:
        pass

    def go_to_skill(self, skills: Sequence[AttachedSkill], name: str) -> None:
        skill = next(skill for skill in skills if skill.name == name)
        if skill.skill_id:
            self.shell.go("skills", skill.skill_id)
        else:
            self.shell.toast(preview(skill.message or "That is a bundle or a plugin's skill, which has no page."))

    def add_details(self, section: QWidget) -> None:
        self.details.insertWidget(self.details.count() - 1, section)

    def show_wide_list(self, wide: QWidget | None) -> None:
        """Put such as a table in the list's place. With None, the list is back."""
        if old := self._wide_list:
            old.hide()
        if wide:
            self._narrow_sizes = self._panes.sizes()
            self._lists.addWidget(wide)
            wide.show()
        self._wide_list = wide
        self.list.setHidden(wide is not None)
        # The table has the status, and the title needs the room.
        self.status.setHidden(wide is not None)
        self._make_room()
        self._lists.activate()
        if wide:
            inspector = 0 if self._inspector.isHidden() else 290
            self._panes.arrange(f"{self._noun}-wide", [_WIDE_LIST, self.width() - _WIDE_LIST - inspector, inspector])
        else:
            self._panes.arrange(self._noun, self._narrow_sizes)
        self.setFocusProxy(wide or self.list.view)
        self.setFocus()

    def unfinished_work(self) -> str:
        return f"Your edit of {self.title.text()} is not saved." if self.panel and self.panel.dirty else ""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._make_room()

    def _make_room(self) -> None:
        """Beside the chat on a small screen, an open card would be too small to read."""
        needs_room = self.panel is not None or self._wide_list is not None
        least = _NARROWEST_FOR_CARD_AND_INSPECTOR + (_WIDE_LIST - 200 if self._wide_list else 0)
        self._inspector.setHidden(needs_room and self.width() < least)

    def _go_to(self, item_id: str) -> None:
        if item_id not in {item.id for item in self.list.visible_items}:
            self.clear_filters()
        self.choose(item_id)

    def _select(self, item_id: str) -> None:
        if self.panel:
            self.panel.fold()
        self.banners.dismiss("error", "gone", "undo")
        self.current = item_id if item_id in self._items else ""
        self.list.select(self.current)
        # Until its own problems are known, those of the one before must not pass for them.
        self.set_on_screen(None)
        if self.current:
            self.show_current()
        self.chosen.emit()
        self.commands.refresh()

    def _tell_chat(self) -> None:
        self.set_on_screen(self.describe_current() if self.current in self._items else None)

    def _show_cause(self, card_id: str) -> None:
        self.views.setCurrentWidget(self.canvas)
        if card_id != self.canvas.open_card:
            self.open_card(card_id)

    def _enter_pipeline(self) -> None:
        self.views.setCurrentWidget(self.canvas)
        self.canvas.setFocus()
        self.canvas.select(self.canvas.selection or list(self.canvas.board.cards)[:1])

    def _panel_closed(self) -> None:
        self.panel = None
        self._make_room()
        if self.on_screen:
            self.set_on_screen(replace(self.on_screen, part=""))
