"""The old place of the Ask agent box."""

from app.editing.ask_box import AskBox

__all__ = ["AskBox"]
