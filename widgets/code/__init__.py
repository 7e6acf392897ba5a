"""The code editor, and the syntax colours and masks that the diff pane shares with it."""

from widgets.code.editor import CodeEditor

__all__ = ["CodeEditor"]
