"""Plays audio and video. Call `playback.load_multimedia` before importing this."""

from pathlib import Path

from PySide6.QtCore import QSettings, QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtMultimedia import QAudioOutput, QMediaPlayer
from PySide6.QtMultimediaWidgets import QVideoWidget
from PySide6.QtWidgets import QSlider, QStyle, QWidget

from widgets.parts import Glyph, column, frame, label, named, row
from widgets.theme import set_icon
from widgets.viewers.media_view import MediaView
from widgets.viewers.playback import fault_of

_SKIP_MS = 5000
_SKIPS = {Qt.Key.Key_Left: -_SKIP_MS, Qt.Key.Key_Right: _SKIP_MS}
_VOLUME_STEPS = {Qt.Key.Key_Down: -10, Qt.Key.Key_Up: 10}


class Slider(QSlider):
    """A slider on which a click goes straight to its place."""

    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumHeight(24)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), round(event.position().x()), self.width()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)


class PlayerView(MediaView):
    def __init__(self, path: Path, has_picture: bool) -> None:
        super().__init__()
        self._path = path
        self.player, self.sound = QMediaPlayer(self), QAudioOutput(self)
        self.player.setAudioOutput(self.sound)
        self._play = self.tool("play-fill", "Play or pause", self.play_or_pause, "Space")
        self._clock = label(role="muted")
        self.seek, self.volume = Slider("Position"), Slider("Volume")
        self.seek.setSingleStep(_SKIP_MS)
        self.volume.setMaximum(100)
        self.volume.setFixedWidth(90)
        self._mute = self.switch("speaker-high", "Mute", self._set_muted, "M")
        repeat = self.switch("repeat", "Repeat", lambda on: self.player.setLoops(-1 if on else 1), "R")
        tools = [self._play, self.seek, self._clock, repeat, self._mute, self.volume]
        surface: QWidget
        if has_picture:
            surface = QVideoWidget()
            self.player.setVideoOutput(surface)
            surface.videoSink().videoSizeChanged.connect(self._describe, Qt.ConnectionType.QueuedConnection)
            tools.append(self.tool("camera", "Save this frame", self._take_snapshot, "S"))
        else:
            surface = frame(column(None, row(None, Glyph("music-notes", "teal", 96), None), None))
        self.arrange(named("Video" if has_picture else "Audio", surface), *tools)
        self.volume.valueChanged.connect(self._set_volume)
        self.volume.setValue(int(str(QSettings().value("volume", 80))))
        self._set_volume(self.volume.value())
        self.seek.valueChanged.connect(self.player.setPosition)
        self.player.positionChanged.connect(self._show_position)
        self.player.durationChanged.connect(self._show_position)
        self.player.playingChanged.connect(self._show_playing)
        self.player.mediaStatusChanged.connect(self._rewind, Qt.ConnectionType.QueuedConnection)
        self.player.errorOccurred.connect(self._fail)

    def start(self) -> None:
        if not self.player.isAvailable():
            self._fail()
            return
        self.player.setSource(QUrl.fromLocalFile(self._path.absolute()))
        self.player.play()

    def stop(self) -> None:
        QSettings().setValue("volume", self.volume.value())
        with QSignalBlocker(self.player):
            self.player.stop()

    def play_or_pause(self) -> None:
        (self.player.pause if self.player.isPlaying() else self.player.play)()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _SKIPS:
            self.seek.setValue(self.player.position() + _SKIPS[key])
        elif key in _VOLUME_STEPS:
            self.volume.setValue(self.volume.value() + _VOLUME_STEPS[key])
        else:
            event.ignore()

    def _show_position(self) -> None:
        position, duration = self.player.position(), self.player.duration()
        self._clock.setText(f" {_minutes(position)} / {_minutes(duration)} ")
        with QSignalBlocker(self.seek):
            self.seek.setMaximum(duration)
            if not self.seek.isSliderDown():
                self.seek.setValue(position)

    def _show_playing(self, playing: bool) -> None:
        set_icon(self._play, "pause-fill" if playing else "play-fill")

    def _rewind(self, status: QMediaPlayer.MediaStatus) -> None:
        # A player that has ended shows black, and no frame when it seeks. A paused one does.
        if status == QMediaPlayer.MediaStatus.EndOfMedia and not self.player.isPlaying():
            self.player.pause()

    def _describe(self) -> None:
        """Not from the metadata: a phone stores an upright clip on its side."""
        if not (size := self.player.videoSink().videoSize()).isEmpty():
            self.described.emit(f"{size.width()} × {size.height()}")

    def _set_volume(self, percent: int) -> None:
        self.sound.setVolume((percent / 100) ** 2)  # Nearer to how loud it seems.

    def _set_muted(self, muted: bool) -> None:
        self.sound.setMuted(muted)
        set_icon(self._mute, "speaker-x" if muted else "speaker-high")

    def _take_snapshot(self) -> None:
        if (shown := self.player.videoSink().videoFrame()).isValid():
            self.snapshot_taken.emit(shown.toImage())

    def _fail(self) -> None:
        self.failed.emit(fault_of(self.player))


def _minutes(milliseconds: int) -> str:
    return "{}:{:02}".format(*divmod(round(milliseconds / 1000), 60))
