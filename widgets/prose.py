"""Shows a message in which backticks mark commands and names. All else in it stays text."""

import html
import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from widgets.theme.tokens import MONO

_CODE = re.compile(r"(?<![\w`])`([^`\n]{1,300})`(?![\w`])")
_FAMILIES = ",".join(f"'{family}'" for family in MONO)
# A grey that is seen through, so that it suits both themes and a notice of any tone.
_CODE_STYLE = f"font-family:{_FAMILIES}; background-color:rgba(128,134,150,0.18)"


def with_quotes(message: str) -> str:
    """For a place that has one typeface, such as a card or a row."""
    return _CODE.sub(r"“\1”", message) if "`" in message else message


def as_html(message: str) -> str:
    marked = _CODE.sub(lambda code: f'<span style="{_CODE_STYLE}">{code[1]}</span>', html.escape(message, quote=False))
    return f"<span style='white-space:pre-wrap'>{marked}</span>"


class ProseLabel(QLabel):
    """A label that draws what stands between backticks as code. Never use it for a command that is to be approved."""

    def __init__(self, text: str = "", wrap: bool = True) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self._message = ""
        self.setText(text)

    def text(self) -> str:
        return self._message

    def setText(self, text: str) -> None:
        self._message = text
        if "`" in text and _CODE.search(text):
            # In this order, the text before is never read as markup.
            super().setText(as_html(text))
            self.setTextFormat(Qt.TextFormat.RichText)
        else:
            self.set_verbatim(text)

    def set_verbatim(self, text: str) -> None:
        """Show every character as it is."""
        self._message = text
        self.setTextFormat(Qt.TextFormat.PlainText)
        super().setText(text)

    def clear(self) -> None:
        self.setText("")
