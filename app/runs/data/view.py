"""A node's input beside its output, under a bar that says where they are from and steps through a loop's items."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QShortcut
from PySide6.QtWidgets import QFrame, QSplitter, QStackedWidget, QWidget

from app.runs.data.at_hand import DataAtHand
from app.runs.data.panes import InputPane, OutputPane
from app.runs.results import open_in_window
from app.text.words import count, relative
from app.viewer.values.browser import ValueBrowser
from app.viewer.values.held import HeldValue, entry_tone
from app.viewer.values.table import TableRow, ValueTable
from engine.api import Api
from engine.api.masking import redact
from engine.api.node_data import ItemsTable, NodeData
from engine.api.values import ValueEntry
from engine.flow.graph import Vertex
from engine.flow.ports import AFTER
from engine.records.steps import ACTIVE, ItemPath, item_number, status_word
from widgets.dialogs import confirm
from widgets.notices import Banners
from widgets.parts import ElidedLabel, StatusPill, button, column, frame, icon_button, label, row, tooltip
from widgets.theme import Space, set_icon

_STATUS_TONES = {"Failed": "bad", "Done": "good", "Reused": "teal"}
_PANE_WIDTH = 230
_WIDTH_FOR_ORIGIN = 560


class NodeDataView(QFrame):
    asked_again = Signal(str, str)
    """A run's id, and the `NODE:ITEMS` to resume it with."""
    size_toggled = Signal()
    escaped = Signal()
    said = Signal(str)

    def __init__(self, api: Api) -> None:
        super().__init__()
        self.setProperty("role", "pane")
        self.setAccessibleName("Input and output")
        self.at_hand = DataAtHand(self, api)
        self.input, self.output = InputPane(self.at_hand), OutputPane(self.at_hand)
        self.items = ValueBrowser("Items", open_in_window)
        self.items.heading.addWidget(ElidedLabel("Failed items come first. Double-click one to see it.", "small"), 1)
        self.items.on_open = self._open_item
        self.items.table.tone_of = _status_tone
        self.items.table.verticalHeader().hide()
        self.items.table.setDragEnabled(False)
        self.items.table.setSelectionBehavior(ValueTable.SelectionBehavior.SelectRows)
        self.items.table.setSelectionMode(ValueTable.SelectionMode.ExtendedSelection)
        self.items.table.selectionModel().selectionChanged.connect(self._show_bar)
        self.sides = QSplitter(handleWidth=1, childrenCollapsible=False)
        for pane in (self.input, self.output):
            pane.setMinimumWidth(_PANE_WIDTH // 2)
            self.sides.addWidget(pane)
        self.sides.setSizes([_PANE_WIDTH * 10] * 2)
        self.faces = QStackedWidget()
        self.faces.addWidget(self.sides)
        self.faces.addWidget(self.items)
        self.is_large = False
        self._is_stale = False
        self._may_ask_again = False
        self._listed: object = None
        self._build_bar()
        self._notices = Banners()
        self._notices.hide()
        layout = column(self.bar, frame(column(self._notices, self.faces, spacing=0)), spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.output)
        self.at_hand.changed.connect(self.refresh)
        for browser in (self.input, self.output, self.items):
            browser.said.connect(self.said)

    def _build_bar(self) -> None:
        self.title, self.origin, self.pill = ElidedLabel(role="strong"), ElidedLabel(role="small"), StatusPill()
        self.stale = StatusPill()
        self.previous = icon_button("caret-left", "Previous item (Alt+Left)", partial(self._step, "previous"))
        self.next = icon_button("caret-right", "Next item (Alt+Right)", partial(self._step, "next"))
        self.counter = label(role="small")
        self.counter.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.failed = button("", partial(self._step, "next_failed"), "quiet")
        self.failed.setToolTip("Go to the next item that failed")
        set_icon(self.failed, "x-circle-fill", "bad")
        self.all_items = icon_button("table", "All items as a table", self._show_faces)
        self.all_items.setCheckable(True)
        self._stepper = frame(row(self.all_items, self.previous, self.counter, self.next, self.failed, spacing=0))
        self.ask_again = button("Ask again", self._ask_again, "quiet", "arrows-clockwise")
        self.ask_again.setToolTip("Ask again: make this call anew, and let its run go on from there")
        self.enlarge = icon_button("arrows-out-simple", "Open large (Shift+Enter)", self.size_toggled.emit)
        self.buttons = row(spacing=Space.XS)
        """For its owner's."""
        # What comes and goes with an item stands after the arrows, which stay under the pointer.
        about = row(self.pill, self.stale, self.origin, None)
        self.leading = row(spacing=0)
        parts = (self.leading, self.title, self._stepper, about, self.ask_again, self.buttons, self.enlarge)
        self.bar = frame(row(*parts, spacing=Space.XS, margins=(Space.S, Space.XS)), "bar")
        self.bar.setMinimumWidth(1)
        for keys, tool in (("Alt+Left", self.previous), ("Alt+Right", self.next)):
            QShortcut(keys, self).activated.connect(tool.click)

    def set_state(self, is_stale: bool, may_ask_again: bool) -> None:
        if (is_stale, may_ask_again) != (self._is_stale, self._may_ask_again):
            self._is_stale, self._may_ask_again = is_stale, may_ask_again
            self._show_bar()

    def set_large(self, is_large: bool, settings: QWidget | None = None) -> None:
        """`settings` goes between input and output. Its owner takes it back."""
        self.is_large = is_large
        self._notices.setVisible(is_large)
        if settings:
            self.sides.insertWidget(1, settings)
        self.sides.setSizes([_PANE_WIDTH * 10] * self.sides.count())
        name = "Back to the canvas (Esc)" if is_large else "Open large (Shift+Enter)"
        set_icon(self.enlarge, "arrows-in-simple" if is_large else "arrows-out-simple")
        self.enlarge.setAccessibleName(name)
        self.enlarge.setToolTip(tooltip(name))
        self._show_bar()

    def show_result(self, node_id: str, key: str) -> None:
        """Turn to what was clicked on the selected node's card."""
        kind, _, rest = key.partition(":")
        self.all_items.setChecked(kind == "more")
        if kind == "item":
            self.at_hand.show_item(tuple(map(int, rest.split("."))))
        elif kind in ("port", "index"):
            self.output.choose(node_id, (node_id, rest.partition(":")[2] if kind == "index" else rest))
        if self.at_hand.data:
            self.refresh()

    def chosen_item(self) -> ItemPath:
        """The one on show or, in the table of items, the current row's. It is shown by itself from now on."""
        table = self.items.table
        chosen = table.rows.row(table.currentIndex().row()) if self._shows_items and table.selected_rows() else None
        item = _item_of(chosen) if chosen else self.at_hand.item
        self.all_items.setChecked(False)
        if item:
            self.at_hand.show_item(item)
        return item

    def refresh(self) -> None:
        subject = self.at_hand.subject
        self.input.setHidden(subject is not None and self._has_no_input(subject.vertex))
        self.input.refresh()
        self.output.refresh()
        self._show_faces()

    def resizeEvent(self, event: QResizeEvent) -> None:
        # The buttons need the room more.
        self.origin.setVisible(self.width() >= _WIDTH_FOR_ORIGIN)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        else:
            super().keyPressEvent(event)

    def _has_no_input(self, vertex: Vertex) -> bool:
        """Nor is there a field of another node to drag from."""
        if vertex.spec.role == "input" and not vertex.inputs:
            return True
        data = self.at_hand.data
        return all(port == AFTER for port in vertex.inputs.values()) and not (data and data.earlier)

    @property
    def _shows_items(self) -> bool:
        return self.all_items.isChecked() and bool(self.at_hand.data and self.at_hand.data.place)

    def _show_faces(self) -> None:
        data = self.at_hand.data
        self.faces.setCurrentWidget(self.items if self._shows_items else self.sides)
        listed = (data.node, data.run, data.place.total) if data and data.place and self._shows_items else None
        if listed and listed != self._listed:
            self.items.say("")
            self.at_hand.read_items(self._show_items)
        self._listed = listed
        self._show_bar()

    def _show_items(self, table: ItemsTable) -> None:
        self.items.show_value(
            HeldValue(self.at_hand.api, table.handle), replace(table.outline, looks=["table"]), "", None
        )

    def _show_bar(self) -> None:
        subject, data = self.at_hand.subject, self.at_hand.data
        place, is_one = data.place if data else None, not self._shows_items
        self.title.setText(redact(subject.vertex.title) if subject else "")
        self.title.setVisible(self.is_large or place is None)
        status, words = _status_of(data) if data and is_one else ("", "")
        self.pill.set(status, words)
        self.pill.setVisible(bool(words))
        self.stale.set("warning", "Out of date", "It, or a node before it, was changed after this result was made.")
        self.stale.setVisible(self._is_stale)
        self.origin.setText(_origin_of(data) if data else "")
        self._stepper.setVisible(place is not None)
        if data and place:
            nested = f" ({item_number(data.item)})" if len(data.item) > 1 else ""
            self.counter.setText(f"{place.number:,} of {place.total:,}{nested}")
            widest = re.sub(r"\d", "0", f"{place.total:,} of {place.total:,}{nested}")
            self.counter.setFixedWidth(self.counter.fontMetrics().horizontalAdvance(widest) + Space.XS)
            self.previous.setEnabled(place.previous is not None)
            self.next.setEnabled(place.next is not None)
            self.failed.setText(f"{place.failed:,}")
            self.failed.setAccessibleName(f"{count(place.failed, 'item')} failed")
            self.failed.setVisible(bool(place.failed) and is_one)
            for part in (self.previous, self.counter, self.next):
                part.setVisible(is_one)
        can_ask = bool(data and data.is_call and data.run and data.run.status not in ACTIVE)
        chosen = 1 if is_one else sum(map(len, self.items.table.selected_rows()))
        self.ask_again.setVisible(can_ask and self._may_ask_again)
        self.ask_again.setEnabled(bool(chosen))
        words = f"Ask again for {count(chosen, 'item')}" if chosen and not is_one else "Ask again"
        self.ask_again.setText("" if is_one and place and not self.is_large else words)
        self.ask_again.setAccessibleName(words)

    def _step(self, way: str) -> None:
        data = self.at_hand.data
        if data and data.place and (item := getattr(data.place, way)) is not None:
            self.at_hand.show_item(item)

    def _with_chosen_items(self, then: Callable[[list[ItemPath]], object]) -> None:
        table = self.items.table
        numbers = [n for part in table.selected_rows() for n in part]
        table.rows.with_rows(numbers, lambda rows: then(sorted(map(_item_of, rows))))

    def _open_item(self) -> None:
        self.chosen_item()
        self.faces.setCurrentWidget(self.sides)
        self.output.setFocus()

    def _ask_again(self) -> None:
        subject, data = self.at_hand.subject, self.at_hand.data
        if subject is None or data is None or data.run is None:
            return
        run_id, node = data.run.id, " > ".join([*(subject.run.path if subject.run else ()), data.node])

        def ask(items: list[ItemPath]) -> None:
            redo = f"{node}:{','.join(map(item_number, items))}" if items[0] else node
            which = "" if not items[0] else f" for item {item_number(items[0])}"
            which = f" for {count(len(items), 'item')}" if len(items) > 1 else which
            text = (
                f"{redact(subject.vertex.title)} really runs again{which}. The run then goes on from there with the "
                "new result, and keeps what its other calls gave."
            )
            if self._is_stale:
                text += " The flow has changed since that run, so every call that the change touches is made again too."
            confirm(self, "Ask again?", text, "Ask again", lambda: self.asked_again.emit(run_id, redo))

        if self._shows_items:
            self._with_chosen_items(ask)
        else:
            ask([data.item])


def _item_of(row_of_item: TableRow) -> ItemPath:
    return tuple(int(number) - 1 for number in row_of_item.cells["Item"].text.split("."))


def _status_tone(entry: ValueEntry) -> str:
    return _STATUS_TONES.get(entry.text, "muted") if entry.key == "Status" else entry_tone(entry)


def _status_of(data: NodeData) -> tuple[str, str]:
    if data.origin in ("pin", "typed"):
        return "", ""
    if "would" in data.facts:
        return "completed", "Not done"
    return data.status, status_word(data.status)


def _origin_of(data: NodeData) -> str:
    if data.run is None:
        return {"pin": "Pinned", "typed": "As typed"}.get(data.origin or "", "")
    by_trigger = data.run.origin not in ("window", "cli", "chat")
    what = "Dry run" if data.run.dry_run else "Triggered" if by_trigger else "Ran"
    if data.status in ACTIVE:
        return f"Started {relative(data.run.attempt_started)}"
    return f"{'Tried' if data.origin == 'try' else what} {relative(data.run.attempt_started)}"
