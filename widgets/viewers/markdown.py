"""The view that renders Markdown from files, tools and models: no raw HTML, and nothing loads by itself."""

from typing import Any

from markdown_it import MarkdownIt
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QTextBrowser

from widgets.theme import Space, colour, themes
from widgets.theme.tokens import MONO

_OPENABLE = ("http", "https", "mailto")
_RENDERERS = {
    breaks: MarkdownIt("commonmark", {"html": False, "breaks": breaks})
    .enable(["table", "strikethrough"])
    .disable("image")
    for breaks in (True, False)
}


class MarkdownView(QTextBrowser):
    def __init__(self, text: str = "", keeps_line_breaks: bool = True) -> None:
        """A chat's line breaks are meant. Those of a document are only where its lines were wrapped."""
        super().__init__(openLinks=False)
        self._renderer = _RENDERERS[keeps_line_breaks]
        self.setAccessibleName("Text")
        self.setProperty("role", "plain")
        self.document().setDocumentMargin(Space.L)
        self.anchorClicked.connect(self._open)
        themes.changed.connect(self._render)
        self.show_markdown(text)

    def show_markdown(self, text: str) -> None:
        self._text = text
        self._render()

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        return b""

    def _render(self) -> None:
        shade, line, mono = (
            colour("hover").name(),
            colour("border_strong").name(),
            ", ".join(f"'{name}'" for name in MONO),
        )
        self.document().setDefaultStyleSheet(
            f"p, li {{ line-height: 135%; }} a {{ color: {colour('accent').name()}; }}"
            f"code, pre {{ font-family: {mono}; background: {shade}; }} pre {{ white-space: pre-wrap; }}"
            f"table {{ border-collapse: collapse; }} td, th {{ border: 1px solid {line}; padding: 4px 8px; }}"
            f"blockquote {{ color: {colour('muted').name()}; }}"
        )
        self.setHtml(self._renderer.render(self._text))

    def _open(self, url: QUrl) -> None:
        if url.scheme().lower() in _OPENABLE:
            QDesktopServices.openUrl(url)
