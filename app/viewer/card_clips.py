"""Fetches the audio and video that a user starts on a card, and has them played there."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject

from app.common.background import Background
from app.viewer.files import local_path_of, viewing
from engine.api import Api
from engine.errors import InvalidInput
from widgets.canvas import Canvas

if TYPE_CHECKING:
    from widgets.canvas.player import CardPlayer


class CardClips(QObject):
    def __init__(self, canvas: Canvas, api: Api, complain: Callable[[str], object]) -> None:
        super().__init__(canvas)
        self._canvas, self._api, self._complain = canvas, api, complain
        self._background = Background(self, complain, threads=1)
        self._player: CardPlayer | None = None
        canvas.play_requested.connect(self._play)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide and self._player:
            self._player.stop()
        return False

    def _play(self, card_id: str, clip: str, share: float | None) -> None:
        item = self._canvas.board.cards[card_id]
        if self._player is None or not self._player.holds(item, clip):
            self._background.run(lambda: self._fetch(clip), lambda path: self._start(card_id, clip, path), key="clip")
        elif share is None:
            self._player.play_or_pause()
        else:
            self._player.seek(share)

    def _fetch(self, clip: str) -> Path:
        from widgets.viewers.playback import load_multimedia

        path = local_path_of(self._api, clip)
        with viewing(path) as kind:
            if kind not in ("audio", "video"):
                raise InvalidInput(f"{path.name} holds neither audio nor video.")
            load_multimedia()
        return path

    def _start(self, card_id: str, clip: str, path: Path) -> None:
        from widgets.canvas.player import CardPlayer

        if self._player is None:
            self._player = CardPlayer(self)
            self._player.failed.connect(self._complain)
        if (item := self._canvas.board.cards.get(card_id)) and self._canvas.isVisible():
            self._player.play(item, clip, path)
