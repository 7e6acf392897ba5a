"""One value, in the view that fits it, with search, copy and copy path."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSizePolicy,
    QStackedWidget,
    QTextEdit,
    QWidget,
)

from app.common.background import Background
from app.text.words import count
from app.viewer.values.fields import FieldRef, start_drag
from app.viewer.values.file_tiles import FileTiles
from app.viewer.values.held import HeldValue, ShownValue, length_in_words
from app.viewer.values.table import ValueTable
from app.viewer.values.tree import ValueTree
from engine.api.values import MOST_FOUND, FoundField, ValueLook, ValueOutline, ValuePage
from engine.flow.expressions.spelling import spelled
from engine.flow.field_paths import FieldPath
from widgets.forms.field import field_tool
from widgets.parts import ElidedLabel, ToolButton, column, frame, label, named, row
from widgets.theme import Size, Space, colour, font

_LOOKS: dict[ValueLook, str] = {
    "media": "Files",
    "table": "Table",
    "tree": "Tree",
    "markdown": "Formatted",
    "text": "Text",
}
_SEARCH_PAUSE_MS = 180
_COPY_PATH, _USE, _OPEN, _UP = "Ctrl+Shift+C", "I", "Return", "Backspace"

WindowOpener = Callable[[QWidget, str, HeldValue, int], object]
"""Takes the parent, a title, a value, and which of its files to show first."""


def view_tab(title: str, name: str) -> ToolButton:
    tab = named(name, ToolButton())
    tab.setText(title)
    tab.setCheckable(True)
    tab.setProperty("role", "view")
    # In a narrow pane the heading gives way, since a cut word such as "T…e" can't be read.
    tab.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return tab


class ValueBrowser(QFrame):
    field_chosen = Signal(object)
    """The keyboard's way to drag a field. Gives a FieldRef."""
    said = Signal(str)
    """For a toast."""
    went_to = Signal()
    """`value` is another, a part of it, or revealed."""

    def __init__(self, name: str, open_window: WindowOpener) -> None:
        super().__init__()
        self._name, self._open_window = name, open_window
        self.background = Background(self, self.say, threads=2)
        self.value: ShownValue | None = None
        self.outline: ValueOutline | None = None
        self.look: ValueLook = "text"
        self.field: FieldRef | None = None
        """Where the value comes from, if its fields can be used in a setting."""
        self.on_open: Callable[[], object] = self.open_part
        self._root_name = ""
        self._trail: list[FieldPath] = []
        self._chosen_looks: dict[ValueLook, ValueLook] = {}
        """What the user chose in place of each fitting look."""
        self.table, self.tree = ValueTable(f"{name} table", self.background), ValueTree(f"{name} tree", self.background)
        self.text = named(f"{name} text", QPlainTextEdit(readOnly=True))
        self.text.setProperty("role", "plain")
        self.text.setFont(font(Size.SMALL + 1, mono=True))
        self.text.document().setDocumentMargin(Space.M)
        self.tiles = FileTiles(f"{name} files")
        self.message = label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setMargin(Space.L)
        self._formatted: Any = None
        self.faces = QStackedWidget()
        for face in (self.message, self.table, self.tree, self.text, self.tiles):
            self.faces.addWidget(face)
            face.installEventFilter(self)
        for view in (self.table, self.tree, self.tiles):
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            view.customContextMenuRequested.connect(partial(self._show_menu, view.viewport()))
            view.doubleClicked.connect(self._double_clicked)
        self.table.dragged.connect(self._drag)
        self.tree.dragged.connect(self._drag)
        self._build()

    def _build(self) -> None:
        self.tabs: dict[ValueLook, ToolButton] = {}
        for look, title in _LOOKS.items():
            tab = self.tabs[look] = view_tab(title, f"{self._name} as {title}")
            tab.clicked.connect(partial(self.choose_look, look))
        self._find = field_tool("magnifying-glass", f"Search the {self._name.lower()} (Ctrl+F)", self.begin_search)
        self._more = field_tool("dots-three-bold", f"Copy or save the {self._name.lower()}", self._show_more)
        self.heading: QBoxLayout = row(spacing=Space.XS)
        """For its owner to say what the value is."""
        self.tools: QBoxLayout = row(*self.tabs.values(), spacing=2)
        top = row(self.heading, self.tools, self._find, self._more, spacing=Space.XS, margins=(Space.S, Space.XS))
        top.setStretch(0, 1)
        self.search = named(f"Search the {self._name.lower()}", QLineEdit(placeholderText="Search all of it"))
        self.search.setClearButtonEnabled(True)
        self.search.installEventFilter(self)
        self.found = label(role="small")
        self._search_line = frame(row(self.search, self.found, margins=(Space.S, Space.XS)))
        self._search_line.hide()
        self._pause = QTimer(self, singleShot=True, interval=_SEARCH_PAUSE_MS)
        self._pause.timeout.connect(self._show_look)
        self.search.textEdited.connect(lambda: self._pause.start())
        self._up = field_tool("arrow-left", "Back to the whole value (Backspace)", self.go_up)
        self.place, self.size_label = ElidedLabel(role="small"), label(role="small")
        bottom = row(self._up, self.place, self.size_label, spacing=Space.XS, margins=(Space.S, 2))
        bottom.setStretch(1, 1)
        self._bottom = frame(bottom)
        bar = frame(top, "bar")
        bar.setMinimumHeight(bar.fontMetrics().height() + Space.L)
        layout = column(bar, self._search_line, self.faces, self._bottom, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.table.selectionModel().selectionChanged.connect(self._show_place)
        self.tree.itemSelectionChanged.connect(self._show_place)
        self.say("")

    def show_value(self, value: ShownValue, outline: ValueOutline | None, name: str, field: FieldRef | None) -> None:
        """`name` is what an expression calls it; empty if none can. The same value again stays as it is scrolled."""
        self._root_name, self.field = name, field
        if self.value and self.value.handle == value.handle:
            self._show_place()
        else:
            self._trail = []
            self._go(value, outline)

    def say(self, text: str) -> None:
        """In place of a value."""
        self.message.setText(text)
        self.show_instead(self.message)

    def show_instead(self, widget: QWidget) -> None:
        self.value = self.outline = None
        if self.faces.indexOf(widget) < 0:
            self.faces.addWidget(widget)
        self._turn_to(widget)
        self._show_tools()

    def choose_look(self, look: ValueLook, *_: object) -> None:
        if self.outline:
            self.look = self._chosen_looks[self.outline.looks[0]] = look
            self._show_look()

    def begin_search(self) -> None:
        self._search_line.show()
        self.search.setFocus()
        self.search.selectAll()

    def end_search(self) -> None:
        had_text = bool(self.search.text())
        self.search.clear()
        self.face.setFocus()
        self._search_line.hide()
        if had_text:
            self._show_look()

    @property
    def face(self) -> QWidget:
        """The view that is showing."""
        return self.faces.currentWidget() or self.message

    @property
    def path(self) -> FieldPath:
        """Of what is selected, within what is on show."""
        face = self.face
        if face is self.tiles and self.outline and self.outline.kind == "list" and self.tiles.selectedItems():
            return (self.tiles.currentRow(),)
        return (face.current_path() if isinstance(face, ValueTable | ValueTree) else None) or ()

    def copy(self, whole: bool = False) -> None:
        def put(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.said.emit(f"Copied {count(len(text), 'character')}.")

        face = self.face
        if not whole and face is self.table and self.table.rows.are_lines and self.table.selectedIndexes():
            if line := self.table.rows.cell(self.table.currentIndex()):
                put(line.text)
        elif self.value:
            part = self.value.part(() if whole else self.path)
            self.background.run(part.text, put)

    def copy_path(self) -> None:
        if self.value and self._root_name:
            QGuiApplication.clipboard().setText(text := self._path_text(self.path))
            self.said.emit(f"Copied {text[:200]}")

    def use_field(self) -> None:
        if self.value and self.field:
            self.field_chosen.emit(replace(self.field, path=self.value.part(self.path).path))

    def open_part(self) -> None:
        """A long text, a nested list or a file is seen whole by going into it."""
        if self.value and self.face is self.tiles:
            self.open_in_viewer()
        elif self.value and (path := self.path):
            self._trail.append(self.value.path)
            self.search.clear()
            self._go(self.value.part(path), None)

    def go_up(self) -> None:
        if self.value and self._trail:
            self._go(replace(self.value, path=self._trail.pop()), None)

    def open_in_viewer(self) -> None:
        if isinstance(self.value, HeldValue):
            first = max(0, self.tiles.currentRow()) if self.look == "media" else 0
            self._open_window(self.window(), self._root_name or self._name, self.value, first)

    def reveal(self) -> None:
        if self.value:
            self._go(self.value.revealed(), None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.KeyRelease:
            return False
        keys = QKeySequence(event.keyCombination()).toString()
        acts: dict[str, Callable[[], object]] = {"Ctrl+F": self.begin_search, _COPY_PATH: self.copy_path}
        if self._search_line.isVisible():
            acts["Esc"] = self.end_search
        if watched is self.search:
            acts |= dict.fromkeys(("Down", _OPEN), self._go_to_match)
        elif watched in (self.table, self.tree, self.tiles):
            acts |= {"Ctrl+C": self.copy, _USE: self.use_field, _OPEN: self.on_open, _UP: self.go_up}
        else:
            acts |= {_USE: self.use_field, _UP: self.go_up}
        if keys in acts and event.type() == QEvent.Type.KeyPress:
            acts[keys]()
        event.setAccepted(keys in acts or event.isAccepted())
        return keys in acts

    def _go(self, value: ShownValue, outline: ValueOutline | None) -> None:
        def show(outline: ValueOutline) -> None:
            if self.value is value:
                chosen = self._chosen_looks.get(outline.looks[0])
                self.outline, self.look = outline, chosen if chosen and chosen in outline.looks else outline.looks[0]
                self._show_look()

        self.value, self.outline = value, None
        self.went_to.emit()
        if outline:
            show(outline)
        else:
            self.background.run(value.outline, show, key="look")

    def _show_look(self) -> None:
        value, outline, look, search = self.value, self.outline, self.look, self.search.text()
        if value is None or outline is None:
            return
        self._show_tools()
        self.found.setText("")

        def later(read: Callable[[], Any], show: Callable[[Any], object]) -> None:
            def arrived(answer: Any) -> None:
                if (self.value, self.look, self.search.text()) == (value, look, search):
                    show(answer)

            self.found.setText("Searching…" if search else "")
            self.background.run(read, arrived, key="look")

        def show_page(page: ValuePage) -> None:
            longest = max(page.total, outline.size // (20 if look == "text" else 1))
            self.table.show_pages(page, read_page, look == "text", search, longest)
            self._show_results(self.table, page.total, "line" if look == "text" else "row")

        def show_found(found: list[FoundField]) -> None:
            self.tree.show_found(value, found)
            self._show_results(self.tree, len(found), "field")
            if len(found) == MOST_FOUND:
                self.found.setText(f"The first {MOST_FOUND:,}")

        def read_page(start: int) -> ValuePage:
            return (value.lines if look == "text" else value.rows)(start, search)

        if look == "media" and isinstance(value, HeldValue):
            self.tiles.show_files(value.api, outline.files)
            self._turn_to(self.tiles)
        elif look in ("text", "markdown") and outline.text is not None:
            self._show_text(outline.text, search)
        elif look == "tree" and search:
            later(partial(value.fields_with, search), show_found)
        elif look == "tree" and outline.rows:
            self.tree.show_value(value, outline.rows)
            self._turn_to(self.tree)
        elif not search and (first := outline.lines if look == "text" else outline.rows):
            show_page(first)
        else:
            later(partial(read_page, 0), show_page)

    def _show_results(self, view: QWidget, number: int, noun: str) -> None:
        self.found.setText(count(number, noun) if self.search.text() else "")
        self.message.setText("Nothing holds that.")
        self._turn_to(view if number else self.message)

    def _show_text(self, text: str, search: str) -> None:
        view: QPlainTextEdit | QTextEdit = self.text
        if self.look == "markdown":
            if self._formatted is None:
                from widgets.viewers.markdown import MarkdownView

                self._formatted = named(f"{self._name}, formatted", MarkdownView())
                self._formatted.installEventFilter(self)
                self.faces.addWidget(self._formatted)
            self._formatted.show_markdown(text)
            view = self._formatted
        else:
            self.text.setPlainText(text)
        self.text.setPlaceholderText("Empty text")
        marks: list[QTextEdit.ExtraSelection] = []
        cursor = QTextCursor(view.document())
        while search and len(marks) < MOST_FOUND and not (cursor := view.document().find(search, cursor)).isNull():
            mark: Any = QTextEdit.ExtraSelection()
            mark.cursor = cursor
            mark.format.setBackground(colour("warn", 70))
            marks.append(mark)
        view.setExtraSelections(marks)
        self._turn_to(view)
        if search:
            self.found.setText(f"{len(marks):,} found")
            view.find(search)

    def _go_to_match(self) -> None:
        face = self.face
        if not isinstance(face, QPlainTextEdit | QTextEdit):
            face.setFocus()
        elif not face.find(self.search.text()):
            face.moveCursor(QTextCursor.MoveOperation.Start)
            face.find(self.search.text())

    def _turn_to(self, face: QWidget) -> None:
        had_focus = self.face.hasFocus()
        self.faces.setCurrentWidget(face)
        self.setFocusProxy(face)
        if had_focus:
            face.setFocus()
        self._show_place()

    def _show_tools(self) -> None:
        looks = self.outline.looks if self.outline else []
        for look, tab in self.tabs.items():
            tab.setVisible(look in looks and len(looks) > 1)
            tab.setChecked(look == self.look)
        self._find.setEnabled(bool(looks) and self.look != "media")
        self._more.setEnabled(bool(looks))
        self._bottom.setVisible(bool(looks))
        self._up.setVisible(bool(self._trail))
        self.size_label.setText(length_in_words(self.outline) if self.outline else "")

    def _show_place(self) -> None:
        self.place.setText(self._path_text(self.path) if self.value and self._root_name else "")

    def _path_text(self, path: FieldPath) -> str:
        return spelled(self._root_name, self.value.part(path).path if self.value else ())

    def _double_clicked(self) -> None:
        branch = self.tree.currentItem() if self.face is self.tree else None
        if not (branch and branch.childIndicatorPolicy() == branch.ChildIndicatorPolicy.ShowIndicator):
            self.on_open()

    def _drag(self, path: FieldPath) -> None:
        if self.value and self.field:
            start_drag(self, replace(self.field, path=self.value.part(path).path), self._path_text(path))

    def _show_more(self) -> None:
        self._show_menu(self._more, self._more.rect().bottomLeft())

    def _show_menu(self, anchor: QWidget, where: QPoint) -> None:
        is_part, is_masked = bool(self.path), bool(self.value and self.value.is_masked)
        entries: list[tuple[str, Callable[[], object], object]] = [
            (f"Use in a setting\t{_USE}", self.use_field, self.field),
            ("Open\tEnter", self.on_open, is_part),
            ("Copy\tCtrl+C", self.copy, is_part),
            (f"Copy path\t{_COPY_PATH}", self.copy_path, self._root_name),
            ("Copy all", partial(self.copy, whole=True), True),
            ("Open in a window, to save", self.open_in_viewer, isinstance(self.value, HeldValue)),
            ("Reveal secrets", self.reveal, is_masked),
        ]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for title, act, is_offered in entries:
            if is_offered:
                menu.addAction(title).triggered.connect(lambda _=False, act=act: act())
        menu.popup(anchor.mapToGlobal(where))
