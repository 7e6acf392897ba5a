"""A value's files as tiles. Opening one shows or plays it in the large viewer."""

from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from app.common.background import Background
from app.viewer.files import local_path_of, viewing
from engine.api import Api
from widgets.parts import tooltip
from widgets.theme import Space, icon

_TILE, _PICTURE = QSize(132, 96), QSize(720, 720)
_ICONS = {"image": "image", "audio": "speaker-high", "video": "play-circle", "model3d": "cube"}


class FileTiles(QListWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._pictures = Background(self, lambda message: None, threads=1)
        self._files: list[dict[str, Any]] = []

    def show_files(self, api: Api, files: list[dict[str, Any]]) -> None:
        self._files = files
        self.clear()
        for file in files:
            tile = QListWidgetItem(icon(_ICONS.get(file.get("kind", ""), "file")), str(file.get("file", "file")))
            tile.setToolTip(tooltip(f"{tile.text()}\nDouble-click to open it."))
            self.addItem(tile)
        self._fit_tiles()
        self._picture_from(api, files, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_tiles()

    def _fit_tiles(self) -> None:
        """A single picture fills the pane."""
        around = QSize(Space.L, self.fontMetrics().height() + Space.L)
        fills = len(self._files) == 1 and self._files[0].get("kind") == "image"
        size = (self.size() - around * 1.5).expandedTo(_TILE) if fills else _TILE
        self.setIconSize(size)
        self.setGridSize(size + around)

    def _picture_from(self, api: Api, files: list[dict[str, Any]], start: int) -> None:
        """One after the other, for as long as these files are on show."""
        place = next((place for place in range(start, len(files)) if files[place].get("kind") == "image"), None)
        if place is None:
            return

        def show(picture: QImage | Exception) -> None:
            if files is self._files:
                if isinstance(picture, QImage):
                    self.item(place).setIcon(QIcon(QPixmap.fromImage(picture)))
                self._picture_from(api, files, place + 1)

        size = _PICTURE if len(files) == 1 else _TILE * 2
        self._pictures.run(partial(_picture_of, api, files[place].get("path", ""), size), show, show)


def _picture_of(api: Api, engine_path: str, size: QSize) -> QImage:
    from widgets.viewers.files import still_of

    with viewing(path := local_path_of(api, engine_path)):
        return still_of(path, "image", size)[0]
