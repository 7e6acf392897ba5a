"""The card canvas that every page draws on. Only this folder imports NodeGraphQt."""

from widgets.canvas.data import Card, CardState, Frame, Pin, PortRef, Row, Wire
from widgets.canvas.view import Canvas

__all__ = ["Canvas", "Card", "CardState", "Frame", "Pin", "PortRef", "Row", "Wire"]
