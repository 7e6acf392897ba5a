"""The card canvas that every page draws on. Only this folder imports NodeGraphQt."""

from widgets.canvas.data import Card, CardState, GroupFrame, Pin, PortRef, Row, Wire
from widgets.canvas.view import Canvas

__all__ = ["Canvas", "Card", "CardState", "GroupFrame", "Pin", "PortRef", "Row", "Wire"]
