"""The Flows page's palette, forms and dialogs, as somebody who builds a flow works them."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit, QScrollArea

from tests.support.pages.flows import FlowsPageObject
from tests.support.user import on_canvas
from widgets.dialogs import Dialog
from widgets.picker import Picker


class NodeFormsPage(FlowsPageObject):
    def found_by(self, words):
        """The node types that the Nodes tab lists for a search, in its order."""
        palette = self.show_palette()
        palette.search.setText(words)
        return [item.id for item in palette.visible_items]

    def add(self, words, after=None):
        """Picks the palette's first match. `after` is the "node port" from which a wire is dropped. Gives the id."""
        self._user.focus(self.window)
        if after:
            node_id, name = after.split()
            spot = self.canvas.card_area(node_id).topRight() + QPointF(70, 57)
            self.canvas.look_at(spot, 1)
            self._user.drag(self.output_of(node_id, name), on_canvas(self.canvas, spot))
        else:
            self.canvas.setFocus()
            self._user.press("n")
        before = set(self.flow.nodes)
        self.pick(words)
        (added,) = self._user.until(lambda: self.flow.nodes.keys() - before)
        return added

    def pick(self, words):
        picker = self._user.find(Picker)
        self._user.until(lambda: picker.list.visible_items)
        self._user.type(f"{words}\n")

    def field(self, setting):
        """Its control, scrolled into sight."""
        return self._in_sight(self.inspector.form.editors[setting].widget)

    def has_field(self, setting):
        return self.inspector.form.editors[setting].widget.isVisible()

    def fill(self, setting, text):
        self._user.click(self.field(setting))
        self._user.press("ctrl+a")
        self._user.type(text)

    def enter(self, setting):
        """Puts the cursor into its first part, as Tab would."""
        self.field(setting).setFocus()

    def choose(self, setting, value):
        (known,) = [one.choices for one in self.inspector.form.fields if one.name == setting]
        self.enter(setting)
        assert isinstance(self.window.focusWidget(), QComboBox)
        self._user.press("Home", *["Down"] * known.index(value))

    def push(self, name):
        self._user.click(self._in_sight(self._user.find(QAbstractButton, name, self.inspector)))

    def params(self, node_id):
        return self.flow.nodes[node_id].params

    def inputs(self, node_id):
        """The ports that take a row on a card."""
        return [pin.name for pin in self.cards[node_id].inputs]

    @property
    def wires(self):
        return sorted((edge.source, edge.target, edge.target_port) for edge in self.flow.edges)

    @property
    def faults(self):
        return [
            one.text()
            for one in self.inspector.findChildren(QLabel)
            if one.isVisible() and one.property("role") == "bad"
        ]

    def dialog(self, title=None):
        dialog = self._user.find(Dialog, title)
        self._user.focus(dialog)
        return dialog

    def browse_to(self, start, *names):
        """In the open picker of paths: types a folder's path, and goes on from there by these names."""
        dialog = self.dialog()
        self._user.until(lambda: dialog.listing)
        self._user.click(self._user.find(QLineEdit, "Folder", dialog))
        self._user.press("ctrl+a")
        for typed in (start, *names[:-1]):
            before = dialog.listing
            self._user.type(f"{typed}\n")
            self._user.until(lambda before=before: dialog.listing is not before)
        self._user.type(f"{names[-1]}\n")

    def words_of(self, dialog):
        return "\n".join(line.text() for line in dialog.findChildren(QLabel) if line.isVisible())

    def answer(self, dialog, verb):
        self._user.push(verb, dialog)
        self._user.focus(self.window)

    def ending_of(self, start):
        """Calls what starts a run or its next attempt, and gives the status with which that ends."""
        before = self._session.run.view and self._session.run.view.header
        start()
        return self._user.until(
            lambda: self._session.run.view and self._session.run.view.header != before and self.ending, 90
        )

    def _in_sight(self, widget):
        self._user.settle(widget)
        areas = self.window.findChildren(QScrollArea)
        next(area for area in areas if area.isAncestorOf(widget)).ensureWidgetVisible(widget)
        return widget
