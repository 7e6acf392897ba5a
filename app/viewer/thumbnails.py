"""Small pictures for the results on cards, made off the GUI thread."""

import os
import subprocess
import tempfile
from collections import OrderedDict
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QImage

from app.common.background import Background
from app.viewer.files import local_path_of, viewing
from engine.api import Api
from engine.api.masking import redact
from engine.api.own_media import clew_command
from engine.errors import ClewError, explain
from engine.flow.values import MEDIA_KINDS, media_of
from engine.records.card_results import results_of
from engine.records.view import RunView
from widgets.canvas import CardState, Row

SIZE = QSize(424, 240)
"""Twice a card's picture, for zooming and for dense screens."""
KEPT = 120
_PATIENCE_S = 60


class Thumbnails(QObject):
    arrived = Signal(object)
    """The ids of nodes to dress again."""

    def __init__(self, owner: QObject, api: Api) -> None:
        super().__init__(owner)
        self._api = api
        # A thread each, so that one large image is in memory at a time, and images don't wait for a slow model.
        self._images, self._others = (Background(self, lambda message: None, threads=1) for _ in range(2))
        self._made: OrderedDict[str, QImage | str] = OrderedDict()
        """By path: the picture, or why there is none."""
        self._waiting: dict[str, set[str]] = {}
        self._blank = QImage(1, 1, QImage.Format.Format_ARGB32)
        self._blank.fill(Qt.GlobalColor.transparent)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def dress(self, view: RunView | None, states: dict[str, CardState | None]) -> dict[str, CardState | None]:
        """Gives each row that stands for a file its picture, or room for one that is being made."""
        dressed = {}
        for node_id, state in states.items():
            if view and state and state.rows and node_id in view.nodes:
                files = {key: media for key, _, value in results_of(view, node_id)[0] if (media := _pictured(value))}
                if files:
                    rows = (self._row(row, files[row.key], node_id) if row.key in files else row for row in state.rows)
                    dressed[node_id] = replace(state, rows=tuple(rows))
        return states | dressed

    def _row(self, row: Row, media: dict[str, Any], node_id: str) -> Row:
        path, kind = media["path"], media["kind"]
        row = replace(row, clip=path) if kind in ("audio", "video") else row
        if kind == "audio":
            return row
        if (made := self._made.get(path)) is not None:
            self._made.move_to_end(path)
            return replace(row, text=made, clip="") if isinstance(made, str) else replace(row, image=made)
        if path not in self._waiting:
            worker, make = (self._images, _make_here) if kind == "image" else (self._others, _make_apart)
            keep = partial(self._keep, path, kind)
            worker.run(
                lambda: make(local_path_of(self._api, path)),
                keep,
                lambda error: keep(redact(explain(error))),
            )
        self._waiting.setdefault(path, set()).add(node_id)
        return replace(row, image=self._blank)

    def _keep(self, path: str, kind: str, made: QImage | str) -> None:
        self._made[path] = made
        if len(self._made) > KEPT:
            self._made.popitem(last=False)
        self.arrived.emit(self._waiting.pop(path))
        if kind == "model3d":
            self._others.run(_prepare_for_models)


def _pictured(value: Any) -> dict[str, Any] | None:
    media = media_of(value[0] if isinstance(value, list) and value else value)
    return media if media and media.get("kind") in MEDIA_KINDS and media.get("path") else None


def _make_here(path: Path) -> QImage:
    from widgets.viewers.files import still_of

    with viewing(path):
        return still_of(path, "image", SIZE)[0]


def _make_apart(path: Path) -> QImage:
    """In a process of its own: FFmpeg and OpenGL drivers are slow to load, large, and may crash on a bad file."""
    with tempfile.TemporaryDirectory(prefix="clew-") as folder:
        picture = Path(folder) / "thumbnail.png"
        options = ["--json", "--snapshot", str(picture), "--size", f"{SIZE.width()}x{SIZE.height()}"]
        try:
            done = subprocess.run(
                [*clew_command(), "view", str(path), *options],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_S,
                # No icon in the macOS Dock, and no console on Windows.
                env=os.environ | {"QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM": "1"},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except subprocess.TimeoutExpired:
            raise ClewError(f"{path.name} gave no picture in {_PATIENCE_S} s.") from None
        if picture.exists():
            return QImage(str(picture))
    raise ClewError(msgspec.json.decode(done.stdout)["error"] if done.stdout else f"{path.name} gave no picture.")


def _prepare_for_models() -> None:
    """A model on a card is about to be clicked, and these imports are a third of the wait for its first frame."""
    import trimesh.exchange.gltf  # noqa: F401

    import widgets.viewers.model.loading  # noqa: F401
