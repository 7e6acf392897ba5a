"""One value, as rendered Markdown, a JSON tree or text."""

from typing import Any

from PySide6.QtWidgets import QPlainTextEdit, QTabWidget

from widgets.theme import Size, Space, font
from widgets.viewers.json_tree import JsonTree
from widgets.viewers.markdown import MarkdownView

MAX_RENDERED = 100_000
MAX_SHOWN = 400_000


class ValueView(QTabWidget):
    def __init__(self, value: Any, text: str) -> None:
        """`text` is the value as text. `value` is parsed already, where it is JSON."""
        super().__init__()
        if isinstance(value, dict | list):
            self.addTab(JsonTree(value), "Tree")
        elif isinstance(value, str) and len(text) <= MAX_RENDERED:
            self.addTab(MarkdownView(text), "Formatted")
        cut = (
            f"\n\n… the first {MAX_SHOWN:,} of {len(text):,} characters. Copy gives all."
            if len(text) > MAX_SHOWN
            else ""
        )
        self.plain = QPlainTextEdit(text[:MAX_SHOWN] + cut, readOnly=True)
        self.plain.setAccessibleName("Plain text")
        self.plain.setFont(font(Size.SMALL + 1, mono=True))
        self.plain.setProperty("role", "plain")
        self.plain.document().setDocumentMargin(Space.L)
        self.addTab(self.plain, "Text")
