"""Writes real clips. `python -m tests.support.clips OUT.mp4` writes one."""

import math
import struct
import subprocess
import sys
import wave

from tests.support.hermes import REPO

COLOURS = ("#d02020", "#20b040", "#2040d0")
"""A clip shows each for a second."""


def write_clip(path):
    """An mp4 of 320 × 180, encoded by Qt's FFmpeg in a process of its own."""
    subprocess.run([sys.executable, "-m", __name__, str(path)], cwd=REPO, check=True, capture_output=True, timeout=120)
    return path


def write_tone(path, seconds=2):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"".join(struct.pack("<h", int(8000 * math.sin(n / 3))) for n in range(8000 * seconds)))
    return path


def _record(path, rate=10):
    from PySide6.QtCore import QFileInfo, QUrl
    from PySide6.QtGui import QColor, QGuiApplication, QImage
    from PySide6.QtMultimedia import QMediaCaptureSession, QMediaFormat, QMediaRecorder, QVideoFrame, QVideoFrameInput

    application = QGuiApplication(["clip", "-platform", "offscreen"])
    frames = []
    for index in range(rate * len(COLOURS)):
        image = QImage(320, 180, QImage.Format.Format_RGB32)
        image.fill(QColor(COLOURS[index // rate]))
        frames.append(QVideoFrame(image))
        frames[-1].setStreamFrameRate(rate)
        frames[-1].setStartTime(index * 1_000_000 // rate)
        frames[-1].setEndTime((index + 1) * 1_000_000 // rate)
    frames.append(QVideoFrame())
    session, source, recorder = QMediaCaptureSession(), QVideoFrameInput(), QMediaRecorder()
    session.setVideoFrameInput(source)
    session.setRecorder(recorder)
    encoding = QMediaFormat(QMediaFormat.FileFormat.MPEG4)
    encoding.setVideoCodec(QMediaFormat.VideoCodec.MPEG4)
    recorder.setMediaFormat(encoding)
    recorder.setAutoStop(True)
    recorder.setOutputLocation(QUrl.fromLocalFile(QFileInfo(path).absoluteFilePath()))

    def feed():
        while frames and source.sendVideoFrame(frames[0]):
            frames.pop(0)

    source.readyToSendVideoFrame.connect(feed)
    recorder.errorOccurred.connect(lambda: application.exit(1))
    recorder.recorderStateChanged.connect(lambda state: state == state.StoppedState and application.quit())
    recorder.record()
    return application.exec()


if __name__ == "__main__":
    sys.exit(_record(sys.argv[1]))
