"""The Flows page's files, pictures and pickers, and the large viewer, as their user sees and works them."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from app.viewer.window import ValueWindow
from tests.support.media_flows import click_part
from tests.support.pages.flows import FlowsPageObject


class MediaFlowsPage(FlowsPageObject):
    def drop(self, point, *paths):
        """`point` is in the flow's own coordinates."""
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        at = QPointF(self.canvas.mapFromScene(point))
        for event in (QDragEnterEvent(at, *how), QDropEvent(at, *how)):
            QApplication.sendEvent(self.canvas.viewport(), event)

    def click(self, node_id, key):
        """A button or a result on a card."""
        click_part(self._user, self.canvas, node_id, key)

    def run(self):
        """Runs the flow to its end, and gives the status."""
        before = self._session.run.view
        self.do("run.all")
        return self._user.until(lambda: self._session.run.view is not before and self.ending, 90)

    def rows(self, node_id):
        """The results on a card."""
        state = self.state(node_id)
        return state.rows if state else ()


class ViewerPage:
    def __init__(self, user, window=None):
        self._user, self.window = user, window or user.find(ValueWindow)
        user.focus(self.window)

    @property
    def file_name(self):
        return (self.window.media or {}).get("file")

    @property
    def facts(self):
        return self.window.facts.text()

    @property
    def text(self):
        face = getattr(self.window.view, "face", None)
        return face.toPlainText() if hasattr(face, "toPlainText") else ""

    @property
    def problem(self):
        return self.window.problem

    @property
    def player(self):
        return getattr(self.window.view, "player", None)

    def can(self, command):
        return self.window.commands[f"viewer.{command}"].isEnabled()

    def view(self, kind):
        return self._user.find(kind, within=self.window)

    def push(self, caption):
        self._user.push(caption, self.window)

    def save(self, caption, path):
        self.push(caption)
        self._user.focus(self._user.find(QFileDialog))
        self._user.press("ctrl+a")
        self._user.type(f"{path}\n")
        self._user.until(path.exists)

    def close(self):
        self.window.close()
