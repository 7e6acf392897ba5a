"""Plays one clip at a time on a card. Call `playback.load_multimedia` before importing this."""

from pathlib import Path

from PySide6.QtCore import QObject, QSettings, QSize, Qt, QUrl, Signal
from PySide6.QtGui import QImage
from PySide6.QtMultimedia import QAudioOutput, QMediaPlayer, QVideoFrame, QVideoSink

from widgets.canvas.card import CardItem
from widgets.canvas.data import Playback
from widgets.viewers.playback import fault_of

_FRAME = QSize(640, 360)


class CardPlayer(QObject):
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._item: CardItem | None = None
        self._clip = ""
        self._frame: QImage | None = None
        self._player, self._sound, self._sink = QMediaPlayer(self), QAudioOutput(self), QVideoSink(self)
        self._player.setAudioOutput(self._sound)
        self._player.setVideoSink(self._sink)
        self._sink.videoFrameChanged.connect(self._take_frame, Qt.ConnectionType.QueuedConnection)
        self._player.positionChanged.connect(self._show)
        self._player.playingChanged.connect(self._show)
        self._player.errorOccurred.connect(self._fail, Qt.ConnectionType.QueuedConnection)

    def holds(self, item: CardItem, clip: str) -> bool:
        return item is self._item and clip == self._clip

    def play(self, item: CardItem, clip: str, path: Path) -> None:
        self.stop()
        self._item, self._clip = item, clip
        self._sound.setVolume((int(str(QSettings().value("volume", 80))) / 100) ** 2)
        self._player.setSource(QUrl.fromLocalFile(path.absolute()))
        self._player.play()
        if not self._player.isAvailable():
            self._fail()

    def play_or_pause(self) -> None:
        (self._player.pause if self._player.isPlaying() else self._player.play)()

    def seek(self, share: float) -> None:
        self._player.setPosition(round(share * self._player.duration()))

    def stop(self) -> None:
        item, self._item, self._frame = self._item, None, None
        if item:
            self._player.stop()
            self._player.setSource(QUrl())
            item.playback = None
            item.update()

    def _take_frame(self) -> None:
        # The newest, so that frames don't pile up while the window is busy.
        frame: QVideoFrame = self._sink.videoFrame()
        if self._item and frame.isValid():
            self._frame = frame.toImage().scaled(_FRAME, Qt.AspectRatioMode.KeepAspectRatio)
            self._show()

    def _show(self) -> None:
        if (item := self._item) is None:
            return
        rows = item.state.rows if item.state and item.scene() and item.isVisible() else ()
        if all(row.clip != self._clip for row in rows):
            self.stop()
            return
        player = self._player
        item.playback = Playback(self._clip, player.isPlaying(), player.position(), player.duration(), self._frame)
        item.update()

    def _fail(self) -> None:
        fault = fault_of(self._player)
        self.stop()
        self.failed.emit(fault)
