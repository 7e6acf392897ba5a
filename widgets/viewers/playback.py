"""Loads Qt Multimedia, whose system libraries may be missing, and takes a poster frame from a clip."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop, QLoggingCategory, Qt, QTimer, QUrl
from PySide6.QtGui import QImage

from widgets.viewers.errors import Unviewable

if TYPE_CHECKING:
    from PySide6.QtMultimedia import QMediaPlayer

_PATIENCE_MS = 30_000
_POSTER_AT_MS = 1000


def load_multimedia() -> None:
    # Qt's FFmpeg backend reports on every file and every missing device.
    QLoggingCategory.setFilterRules("qt.multimedia.*=false")
    try:
        import PySide6.QtMultimediaWidgets  # noqa: F401
    except ImportError as error:
        raise Unviewable(
            f"Audio and video need a library that is missing: {error}. On Debian or Ubuntu, install libpulse0, "
            "libva2, libva-drm2, libxrandr2 and libgssapi-krb5-2."
        ) from None


def fault_of(player: "QMediaPlayer") -> str:
    if not player.isAvailable():
        return "Qt's FFmpeg backend did not load, so audio and video can't be played. `clew doctor` says more."
    return f"It can't be played, and may be damaged or cut short: {player.errorString().rstrip('.')}."


def poster_frame(path: Path) -> QImage:
    """A frame from a little way in, since many clips start black. It runs an event loop until that comes."""
    load_multimedia()
    from PySide6.QtMultimedia import QMediaPlayer, QVideoFrame, QVideoSink

    loop, player, sink = QEventLoop(), QMediaPlayer(), QVideoSink()
    frames: list[QImage] = []

    def advance(status: QMediaPlayer.MediaStatus) -> None:
        if status == QMediaPlayer.MediaStatus.LoadedMedia and player.hasVideo():
            player.mediaStatusChanged.disconnect(advance)
            player.setPosition(min(_POSTER_AT_MS, player.duration() // 3))
            player.play()
        elif status == QMediaPlayer.MediaStatus.LoadedMedia:
            loop.quit()

    def arrived(frame: QVideoFrame) -> None:
        if frame.isValid() and not frames:
            frames.append(frame.toImage())
            loop.quit()

    player.setVideoSink(sink)
    sink.videoFrameChanged.connect(arrived, type=Qt.ConnectionType.QueuedConnection)
    player.mediaStatusChanged.connect(advance)
    player.errorOccurred.connect(loop.quit)
    player.playingChanged.connect(lambda playing: None if playing else loop.quit())
    QTimer.singleShot(_PATIENCE_MS, loop, loop.quit)
    player.setSource(QUrl.fromLocalFile(path.absolute()))
    if player.isAvailable() and player.error() == QMediaPlayer.Error.NoError:
        loop.exec()
    problem = fault_of(player) if player.errorString() or not player.isAvailable() else "It has no picture."
    player.stop()
    if not frames or frames[0].isNull():
        raise Unviewable(problem)
    return frames[0]
