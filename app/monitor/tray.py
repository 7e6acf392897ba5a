"""The tray icon and the notifications. Of several Clews on one profile, one has them."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QProcess, QRectF, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QPainter
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from app.common.background import Background
from app.monitor.cron_feed import CronFeed
from app.monitor.news import News, Notification, summary
from app.monitor.run_feed import RunFeed
from app.text.words import count
from engine.storage.files import private_dir
from widgets.theme import colour, draw_icon, status_look

# What comes within this time makes one notification.
_GATHER_MS = 500
_BETWEEN_NOTIFICATIONS_MS = 5000
_SENDER = ("--app-name=Clew", "--icon=clew", "--hint=string:desktop-entry:clew")


class Tray(QObject):
    opened = Signal(str)
    """The user wants the monitor, on this run if one is named."""
    notified = Signal(str, str)

    def __init__(self, parent: QObject, runs: RunFeed, crons: CronFeed, data_dir: Path | None) -> None:
        """With no `data_dir`, nothing is written."""
        super().__init__(parent)
        self._runs, self._crons, self._news = runs, crons, News()
        self._lock_path = data_dir and data_dir / "locks" / "tray.lock"
        self._lock = QLockFile(str(self._lock_path))
        self._lock.setStaleLockTime(0)
        self._gathered: list[Notification] = []
        self._last_run = ""
        self._status: str | None = None
        self._unseen_failure = self._stopped = False
        self._background = Background(self, lambda message: None, threads=1)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._announce)
        self.menu = QMenu()
        self.menu.addAction("Open the monitor", self._open)
        self.notifying = self.menu.addAction("Notifications")
        self.notifying.setCheckable(True)
        self.notifying.setChecked(bool(QSettings().value("notifications", True, bool)))
        self.notifying.toggled.connect(lambda on: QSettings().setValue("notifications", on))
        self.icon = QSystemTrayIcon(self)
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._activated)
        self.icon.messageClicked.connect(lambda: self._open(self._last_run))
        runs.listed.connect(self._hear_runs)
        crons.changed.connect(self._hear_crons)
        self._redraw()
        if QSystemTrayIcon.isSystemTrayAvailable():
            self._if_ours(lambda: None)

    def acknowledge(self) -> None:
        self._unseen_failure = False
        self._redraw()

    def stop(self) -> None:
        self._stopped = True
        self._timer.stop()
        self._background.drain()
        self._lock.unlock()
        self.icon.hide()
        self.menu.deleteLater()

    def _hear_runs(self) -> None:
        if overview := self._runs.overview:
            notices = self._news.of_runs(overview)
            if QApplication.activeWindow():
                # The user is looking at the window that runs it.
                notices = [notice for notice in notices if notice.pid != os.getpid()]
            self._unseen_failure |= not {notice.run for notice in notices}.isdisjoint(r.id for r in overview.failures)
            self._gather(notices)

    def _hear_crons(self) -> None:
        self._gather(self._news.of_crons(self._crons.checkup, self._crons.problem))

    def _gather(self, notices: list[Notification]) -> None:
        self._redraw()
        if self.notifying.isChecked():
            self._gathered += notices
        if self._gathered and not self._timer.isActive():
            self._timer.start(_GATHER_MS)

    def _announce(self) -> None:
        if notices := self._gathered:
            self._gathered = []
            self._timer.start(_BETWEEN_NOTIFICATIONS_MS)
            self._last_run = notices[0].run if len(notices) == 1 else ""
            self._if_ours(lambda: self._notify(*summary(notices)))

    def _if_ours(self, then: Callable[[], None]) -> None:
        def claim() -> bool:
            if self._lock_path is None or self._lock.isLocked():
                return True
            private_dir(self._lock_path.parent)
            return self._lock.tryLock(0) or self._lock.error() != QLockFile.LockError.LockFailedError

        def claimed(ours: object) -> None:
            if ours and not self._stopped:
                self.icon.setVisible(QSystemTrayIcon.isSystemTrayAvailable())
                then()

        # Where no lock can be made, two notifications are better than none.
        self._background.run(claim, claimed, claimed)

    def _notify(self, title: str, text: str) -> None:
        if self.icon.isVisible():
            self.icon.showMessage(title, text, QSystemTrayIcon.MessageIcon.Warning)
            # Where the tray shows no messages, Qt draws a balloon that is pale yellow in any theme.
            for balloon in QApplication.topLevelWidgets():
                if balloon.inherits("QBalloonTip"):
                    balloon.setStyleSheet("* { color: black; background: none; border: none; }")
        else:
            if sys.platform == "linux":
                # GNOME has notifications but no tray. This program reads backslashes in the text as escapes.
                QProcess.startDetached("notify-send", [*_SENDER, "--", title, text.replace("\\", "\\\\")])
            # That program, or a desktop that listens to it, may be missing.
            for window in QApplication.topLevelWidgets():
                if window.isVisible():
                    QApplication.alert(window)
        self.notified.emit(title, text)

    def _redraw(self) -> None:
        overview, checkup = self._runs.overview, self._crons.checkup
        waiting = len(overview.waiting) if overview else 0
        running = sum(run.status == "running" for run in overview.runs) if overview else 0
        troubled = len(checkup.in_trouble) if checkup else 0
        facts = [
            ("waiting", waiting and f"{count(waiting, 'question')} waiting"),
            ("error", self._unseen_failure and "A run failed"),
            ("error", troubled and f"{count(troubled, 'cron')} in trouble"),
            ("warning", (self._crons.problem or (checkup and checkup.scheduler)) and "Crons are not running"),
            ("running", running and f"{count(running, 'run')} going on"),
        ]
        self.icon.setToolTip("\n".join(["Clew", *(str(words) for _, words in facts if words)]))
        status = next((status for status, words in facts if words), "")
        if status != self._status:
            self._status = status
            self.icon.setIcon(_badged(status))

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            self._open()

    def _open(self, run_id: str = "") -> None:
        self.opened.emit(run_id)


def _badged(status: str) -> QIcon:
    picture = QApplication.windowIcon().pixmap(64, 64)
    if status:
        name, tone = status_look(status)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour("surface"))
            painter.drawEllipse(corner := QRectF(24, 24, 40, 40))
            draw_icon(painter, corner, name, colour(tone), 38)
    return QIcon(picture)
