"""A node's input and output, under the canvas or opened large, as their user sees and works them."""

from PySide6.QtWidgets import QLabel

from app.runs.data.view import NodeDataView


class NodeDataObject:
    def __init__(self, within, user):
        """`within` is the window, or the past runs."""
        self._user = user
        self.view = user.find(NodeDataView, within=within)
        self.input, self.output, self.items = self.view.input, self.view.output, self.view.items

    def wait_for(self, node_id, item=None, origin=None):
        def has_come():
            data = self.view.at_hand.data
            return data and data.node == node_id and item in (None, data.item) and origin in (None, data.origin)

        self._user.until(has_come)
        self._user.settle(self.view)
        return self

    @property
    def bar_texts(self):
        pills = [pill.text for pill in (self.view.pill, self.view.stale) if pill.isVisible()]
        return pills + [line.text() for line in self.view.bar.findChildren(QLabel) if line.isVisible()]

    @property
    def details(self):
        return "\n".join(line.text() for line in self.output.details.findChildren(QLabel) if line.isVisible())

    @staticmethod
    def row(pane, number):
        """The texts of a table's row, by column. Empty until its page has come."""
        row = pane.table.rows.row(number) if pane.face is pane.table and number < pane.table.rows.total else None
        return {name: cell.text for name, cell in row.cells.items()} if row else {}

    @staticmethod
    def cell(pane, number, column):
        """A place on the screen."""
        table = pane.table
        index = table.rows.index(number, table.rows.columns.index(column))
        table.scrollTo(index)
        return table.viewport().mapToGlobal(table.visualRect(index).center())
