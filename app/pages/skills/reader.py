"""A skill's instructions as rendered Markdown, beside an outline of its headings."""

from bisect import bisect_right
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from widgets.parts import column, frame, named, row, tooltip
from widgets.theme import Size, Space, font

if TYPE_CHECKING:
    from widgets.viewers.markdown import MarkdownView

_FIRST_SCREEN, _LONGEST = 1600, 100_000
_REST_AFTER_MS = 150
_OUTLINE_WIDTH, _ROW_HEIGHT, _DEEPEST = 190, 24, 3
_CUT_SHORT = "\n\n---\n\nThe rest is in the SKILL.md tab."


class SkillReader(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._text: str | None = None
        self._place = 0
        self._headings: list[int] = []
        """Where in the document each row of the outline is."""
        self.outline = named("Outline", QListWidget())
        self.outline.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.outline.setTextElideMode(Qt.TextElideMode.ElideRight)
        self._side = frame(column(self.outline, margins=(Space.XS, Space.M)))
        self._side.setFixedWidth(_OUTLINE_WIDTH)
        self._row = row(self._side, spacing=0)
        self.setLayout(self._row)
        self._rest = QTimer(self, singleShot=True, interval=_REST_AFTER_MS)
        self._rest.timeout.connect(self._show_whole)
        self.outline.currentRowChanged.connect(self._go_to_heading)
        self.outline.clicked.connect(lambda index: self._go_to_heading(index.row()))

    @cached_property
    def view(self) -> "MarkdownView":
        """Made when it is first needed: the list does not wait for the Markdown parser to load."""
        from widgets.viewers.markdown import MarkdownView

        view = named("Instructions", MarkdownView(keeps_line_breaks=False))
        view.verticalScrollBar().valueChanged.connect(self._mark_heading)
        self._row.insertWidget(0, view, 1)
        return view

    def show_text(self, text: str, keep_place: bool) -> None:
        """A long text shows its start at once, so that going through the list stays quick."""
        if text == self._text:
            return
        self._text, self._place = text, self.view.verticalScrollBar().value() if keep_place else 0
        if keep_place or len(text) <= _FIRST_SCREEN:
            self._show_whole()
        else:
            self._headings = []
            self.outline.clear()
            self.view.show_markdown(text[:_FIRST_SCREEN])
            self._rest.start()

    def _show_whole(self) -> None:
        self._rest.stop()
        text = self._text or ""
        self.view.show_markdown(text[:_LONGEST] + _CUT_SHORT if len(text) > _LONGEST else text)
        self._fill_outline()
        self.view.verticalScrollBar().setValue(self._place)
        self._mark_heading()

    def _fill_outline(self) -> None:
        self._headings = []
        self.outline.clear()
        block = self.view.document().begin()
        while block.isValid():
            if 0 < (level := block.blockFormat().headingLevel()) <= _DEEPEST:
                item = QListWidgetItem(f"    {block.text()}" if level == _DEEPEST else block.text(), self.outline)
                item.setFont(font(Size.SMALL + 1, bold=level == 1))
                item.setSizeHint(QSize(0, _ROW_HEIGHT))
                item.setToolTip(tooltip(block.text()))
                self._headings.append(block.position())
            block = block.next()
        self._side.setVisible(len(self._headings) > 1)

    def _go_to_heading(self, place: int) -> None:
        if 0 <= place < len(self._headings):
            document = self.view.document()
            area = document.documentLayout().blockBoundingRect(document.findBlock(self._headings[place]))
            self.view.verticalScrollBar().setValue(int(area.top()) - Space.S)
            with QSignalBlocker(self.outline):
                self.outline.setCurrentRow(place)

    def _mark_heading(self) -> None:
        position = self.view.cursorForPosition(QPoint(Space.XL, Space.XL)).position()
        with QSignalBlocker(self.outline):
            self.outline.setCurrentRow(max(bisect_right(self._headings, position) - 1, 0))
