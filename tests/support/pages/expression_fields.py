"""The settings that take expressions, as somebody who maps data works them."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QPlainTextEdit

from tests.support.pages.node_forms import NodeFormsPage
from widgets.forms.completion_list import CompletionList


class ExpressionFieldsPage(NodeFormsPage):
    def box(self, setting, index=0):
        """One of its text boxes that are in sight."""
        field = self.field(setting)
        return [
            box
            for box in (field, *field.findChildren(QPlainTextEdit))
            if box.isVisible() and isinstance(box, QPlainTextEdit)
        ][index]

    def behind(self, setting, text):
        """The place on the screen behind this text of a setting."""
        box = self.box(setting)
        cursor = box.textCursor()
        cursor.setPosition(box.toPlainText().index(text) + len(text))
        return box.viewport().mapToGlobal(box.cursorRect(cursor).center() + QPoint(1, 0))

    def drag_field(self, start, end):
        """`end` is a widget or a place. Qt holds its caller until the drop, so one command makes all of the drag."""
        end = end if isinstance(end, QPoint) else end.mapToGlobal(end.rect().center())
        points = [start + (end - start) * share for share in (0.05, 0.2, 0.6, 0.99, 1)]
        moves = [word for point in points for word in ("mousemove", point.x(), point.y(), "sleep", 0.15)]
        self._user.send(
            "mousemove", start.x(), start.y(), "mousedown", 1, "sleep", 0.1, *moves, "mouseup", 1, "sleep", 0.2
        )

    def result(self, setting):
        """What stands under it: the value or a message, and the caveat."""
        below = self.inspector.form.editors[setting].below
        return (below.text or below.message.text(), below.caveat.text()) if below.isVisible() else ("", "")

    def coloured(self, setting):
        return [one.cursor.selectedText() for one in self.box(setting).extraSelections()]

    @property
    def completions(self):
        shown = [one for one in self.window.findChildren(CompletionList) if one.isVisible()]
        return [row.label for one in shown for row in one.rows]
