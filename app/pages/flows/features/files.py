"""The editor's feature for File nodes: browsing for a file, and dropping files on the canvas."""

from functools import partial
from pathlib import PureWindowsPath

from msgspec.structs import replace
from PySide6.QtCore import QMimeData, QPointF
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.granting import Granting
from app.pages.flows.host import EditorHost
from engine.api.masking import redact
from engine.errors import ClewError, explain
from engine.flow.graph import Vertex
from engine.flow.interface import FILE
from engine.flow.operations import Op
from widgets.canvas import Card
from widgets.canvas.card_layout import WIDTH
from widgets.dialogs import choose_file
from widgets.parts import button, column, frame, label

MAX_DROPPED = 50
_PITCH = 340


class Files(EditorFeature):
    leads_inspector = True
    node_menu = ("node.browse",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.canvas.dropped.connect(self._dropped)
        if not self.page.read_only:
            self.page.background.run(self._sweep)

    @property
    def is_file_node(self) -> bool:
        return self.has_one_node and self.session.flow.nodes[self.canvas.selection[0]].type == FILE

    @action("node.browse", "Browse for a file…", icon="folder-open", when="is_file_node")
    def browse(self, node_id: str = "") -> None:
        from app.common.uploads import pick_file
        from engine.api.own_media import suffixes_of

        session = self.session
        vertex = session.graph.vertices[node_id or self.canvas.selection[0]]

        def show(path: str) -> None:
            if session is self.editor.session:
                self.editor.banners.dismiss("file")
                self.editor.edit("Pick a file", [_set_path(vertex.node.id, path)])
                session.recheck()

        def picked(path: str) -> None:
            pick = partial(pick_file, self.api, session.flow.id, vertex.node.id, path)
            self.page.writer.run(pick, show, lambda error: self._refuse([explain(error)]))

        patterns = " ".join(f"*{suffix}" for suffix in suffixes_of(vertex.params["kind"]))
        choose_file(self.editor, "Choose a file", picked, patterns and f"Fitting files ({patterns});;All files (*)")

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        vertices = self.session.graph.vertices
        return [self._dress(card, vertices[card.id]) if card.icon == "file" else card for card in cards]

    def clicked(self, node_id: str, key: str) -> bool:
        if key == "browse" and self.can_edit:
            self.browse(node_id)
        return key == "browse"

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or vertex.node.type != FILE or not self.can_edit:
            return None
        hint = label("Or drop a file of up to 25 MiB on the card. It is then copied in.", "small", wrap=True)
        if not self.api.is_remote:
            return frame(column(button("Browse…", self.browse, icon="folder-open"), hint))
        there = button("Browse where Hermes lives…", partial(self._browse_engine, vertex), icon="hard-drives")
        return frame(column(there, button("Copy from this computer…", self.browse, icon="upload-simple"), hint))

    def _browse_engine(self, vertex: Vertex) -> None:
        from app.editing.path_dialog import PathDialog

        session, node_id = self.session, vertex.node.id

        def picked(path: str) -> None:
            if session is self.editor.session and self.editor.edit("Pick a file", [_set_path(node_id, path)]):
                self.editor.feature(Granting).grant(node_id)

        PathDialog(self.editor, self.api, session.flow.id, "", False, picked, is_absolute=True)

    def _dress(self, card: Card, vertex: Vertex) -> Card:
        if vertex.node.type != FILE:
            return card
        # Windows' rules take either kind of slash.
        name = PureWindowsPath(vertex.params["path"].strip()).name
        browse = (("browse", "Browse…"),) if self.can_edit and (card.problem or not name) else ()
        return replace(card, body=redact(name) or "Drop a file here, or:", buttons=(*browse, *card.buttons))

    def _dropped(self, data: QMimeData, point: QPointF) -> None:
        if not data.hasUrls() or not self.can_edit:
            return
        paths = [url.toLocalFile() or url.toString() for url in data.urls()]
        if len(paths) > MAX_DROPPED:
            self._refuse([f"Drop at most {MAX_DROPPED} files at once."])
            return
        session = self.session
        files = (key for key, node in session.flow.nodes.items() if node.type == FILE)
        under = next((key for key in files if self.canvas.card_area(key).contains(point)), "")

        def place(outcome: tuple[list[str], list[str]]) -> None:
            if session is self.editor.session:
                copies, faults = outcome
                self._refuse(faults)
                self._place(copies, under, point)

        self.page.background.run(lambda: self._copy_in(paths), place)

    def _copy_in(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """Gives the paths of the copies, and why the other files were refused."""
        from app.common.uploads import upload_file

        copies, faults = [], []
        for path in paths:
            try:
                copies.append(upload_file(self.api, path))
            except (ClewError, OSError) as error:
                faults.append(explain(error))
        return copies, faults

    def _place(self, copies: list[str], under: str, point: QPointF) -> None:
        """The first file goes into the File card that it was dropped on. Each other one gets a card."""
        ops: list[Op] = []
        for index, copy in enumerate(copies):
            x, y = round(point.x() - WIDTH / 2), round(point.y() - 24 + _PITCH * index)
            new = {"op": "add_node", "type": FILE, "ref": f"file{index}", "x": x, "y": y, "params": {"path": copy}}
            ops.append(_set_path(under, copy) if under and not index else new)
        if ops and (applied := self.editor.edit("Drop a file", ops)):
            self.canvas.select([*filter(None, [under]), *applied.refs.values()])

    def _refuse(self, faults: list[str]) -> None:
        if faults:
            self.editor.banners.post("file", redact(" ".join(faults)))
        else:
            self.editor.banners.dismiss("file")

    def _sweep(self) -> None:
        from engine.api import media

        media.sweep_uploads(self.api)


def _set_path(node_id: str, path: str) -> Op:
    return {"op": "update_node", "node": node_id, "params": {"path": path}}
