"""The diff pane."""

from widgets.diff.pane import DiffPane

__all__ = ["DiffPane"]
