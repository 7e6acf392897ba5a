"""Moves the canvas so that an open card is wholly in sight."""

from widgets.canvas import Canvas


def show_whole(canvas: Canvas, card_id: str) -> None:
    """Bring a card wholly into view: at full size where it fits, so that its text is sharp."""
    room, area = canvas.viewport().size(), canvas.card_area(card_id)
    if canvas.zoom != 1 or not canvas.visible_area().contains(area):
        canvas.look_at(area.center(), min(1, room.width() / area.width(), room.height() / area.height()))
