"""The tray icon and the notifications. Of several Clews on one profile, one has them."""

import sys
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QDir, QLockFile, QObject, QProcess, QRectF, QSettings, QStandardPaths, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QPainter
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from app.common.background import Background
from app.common.events import Subscriptions
from app.monitor.cron_feed import CronFeed
from app.monitor.run_feed import RunFeed
from app.text.words import count
from engine.api import Api, ConnectionState
from engine.api.cron_health import CronHealth
from engine.api.notifications import Notification
from engine.api.profiles import ProfileInfo
from engine.api.runs import Overview
from widgets.theme import colour, draw_icon, follow_theme, status_look

# What comes within this time makes one notification.
_GATHER_MS = 500
_BETWEEN_NOTIFICATIONS_MS = 5000
_NAMED_IN_A_SUMMARY = 4
_CLICKABLE_AT_ONCE = 20
# Over D-Bus, Qt hears of a click only on a critical notification.
_URGENCY = QSystemTrayIcon.MessageIcon.Critical if sys.platform == "linux" else QSystemTrayIcon.MessageIcon.Warning
_SENDER = ("--app-name=Clew", "--icon=clew", "--hint=string:desktop-entry:clew")


class Tray(QObject):
    opened = Signal()
    """The user wants the monitor."""
    notification_clicked = Signal(Notification)
    notified = Signal(str, str)

    def __init__(self, parent: QObject, api: Api, profile: ProfileInfo, runs: RunFeed, crons: CronFeed) -> None:
        super().__init__(parent)
        self._runs, self._crons, self._profile = runs, crons, profile
        self._is_offline = False
        # On this machine and not in the home, since it is this desktop that must not be told twice.
        self._lock_folder = QDir(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.CacheLocation))
        self._lock = QLockFile(self._lock_folder.filePath(f"tray-{profile.key}.lock"))
        self._lock.setStaleLockTime(0)
        self._gathered: list[Notification] = []
        self._latest = Notification("", "")
        self._senders: deque[QProcess] = deque()
        """Each waits for a click on its notification."""
        self._status: str | None = None
        self._unseen_failure = self._stopped = False
        self._background = Background(self, lambda message: None, threads=1)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._announce)
        self.menu = QMenu()
        follow_theme(self.menu)
        self.menu.addAction("Open the monitor", self.opened.emit)
        self.notifying = self.menu.addAction("Notifications")
        self.notifying.setCheckable(True)
        self.notifying.setChecked(bool(QSettings().value("notifications", True, bool)))
        self.notifying.toggled.connect(lambda on: QSettings().setValue("notifications", on))
        self.icon = QSystemTrayIcon(self)
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._activated)
        self.icon.messageClicked.connect(lambda: self.notification_clicked.emit(self._latest))
        runs.listed.connect(self._redraw)
        crons.changed.connect(self._redraw)
        self._subscriptions = Subscriptions(self._background)
        self._subscriptions.listen(api, Notification, self._gather)
        self._subscriptions.listen(api, ConnectionState, self._show_link)
        self._redraw()
        if QSystemTrayIcon.isSystemTrayAvailable():
            self._if_ours(lambda: None)

    def acknowledge(self) -> None:
        """The user has seen the failures."""
        self._unseen_failure = False
        self._redraw()

    def stop(self) -> None:
        self._stopped = True
        self._subscriptions.close()
        self._timer.stop()
        self._end_senders(keep=0)
        self._background.drain(wait=True)
        self._lock.unlock()
        self.icon.hide()
        self.menu.deleteLater()

    def _show_link(self, state: ConnectionState) -> None:
        self._is_offline = state.status != "online"
        self._redraw()

    def _gather(self, notification: Notification) -> None:
        if notification.ran_here and QApplication.activeWindow():
            # The user is looking at the window that runs it.
            return
        if notification.is_failed_run:
            self._unseen_failure = True
            self._redraw()
        if self.notifying.isChecked():
            self._gathered.append(notification)
            if not self._timer.isActive():
                self._timer.start(_GATHER_MS)

    def _announce(self) -> None:
        if gathered := self._gathered:
            self._gathered = []
            self._timer.start(_BETWEEN_NOTIFICATIONS_MS)
            self._if_ours(lambda: self._notify(summary(gathered)))

    def _if_ours(self, then: Callable[[], None]) -> None:
        """Go on unless another Clew notifies for this profile."""

        def claim() -> bool:
            if self._lock.isLocked():
                return True
            self._lock_folder.mkpath(".")
            return self._lock.tryLock(0) or self._lock.error() != QLockFile.LockError.LockFailedError

        def claimed(ours: object) -> None:
            if ours and not self._stopped:
                self.icon.setVisible(QSystemTrayIcon.isSystemTrayAvailable())
                then()

        # Where no lock can be made, two notifications are better than none.
        self._background.run(claim, claimed, claimed)

    def _notify(self, notification: Notification) -> None:
        self._latest, title, text = notification, notification.title, notification.text
        if self._profile.address:
            title = f"{self._profile.place}: {title}"
        if self.icon.isVisible():
            self.icon.showMessage(title, text, _URGENCY)
        else:
            if sys.platform == "linux":
                self._send_without_tray(notification, title)
            # That program, or a desktop that listens to it, may be missing.
            for window in QApplication.topLevelWidgets():
                if window.isVisible():
                    QApplication.alert(window)
        self.notified.emit(title, text)

    def _send_without_tray(self, notification: Notification, title: str) -> None:
        """GNOME has notifications but no tray. This program prints the name of the action that was clicked."""
        # It reads backslashes in the text as escapes.
        arguments = [*_SENDER, "--", title, notification.text.replace("\\", "\\\\")]
        sender = QProcess(self)

        def ended(exit_code: int) -> None:
            if sender.readAllStandardOutput().trimmed() == b"default":
                self.notification_clicked.emit(notification)
            elif exit_code:
                # Before version 0.7.10 it has no actions.
                QProcess.startDetached("notify-send", arguments)

        sender.finished.connect(ended)
        sender.start("notify-send", ["--action=default=Open", *arguments])
        self._senders.append(sender)
        self._end_senders(keep=_CLICKABLE_AT_ONCE)

    def _end_senders(self, keep: int) -> None:
        while len(self._senders) > keep:
            sender = self._senders.popleft()
            sender.finished.disconnect()
            sender.finished.connect(sender.deleteLater)
            if sender.state() == QProcess.ProcessState.NotRunning:
                sender.deleteLater()
            sender.kill()

    def _redraw(self) -> None:
        overview, health = self._runs.overview or Overview(), self._crons.health or CronHealth()
        running = sum(run.status == "running" for run in overview.runs)
        # The most urgent first.
        facts = [
            (self._is_offline, "offline", "Offline"),
            (overview.waiting, "waiting", f"{count(len(overview.waiting), 'question')} waiting"),
            (self._unseen_failure, "error", "A run failed"),
            (health.in_trouble, "error", f"{count(len(health.in_trouble), 'cron')} in trouble"),
            (health.problem or health.scheduler, "warning", "Crons are not running"),
            (running, "running", f"{count(running, 'run')} going on"),
        ]
        self.icon.setToolTip(
            "\n".join([f"Clew · {self._profile.place}", *(words for applies, _, words in facts if applies)])
        )
        status = next((status for applies, status, _ in facts if applies), "")
        if status != self._status:
            self._status = status
            self.icon.setIcon(_badged(status))

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            self.opened.emit()


def summary(gathered: list[Notification]) -> Notification:
    """One notification for them all, with nothing that a desktop would take for markup."""
    one = gathered[0]
    if len(gathered) > 1:
        titles = list(dict.fromkeys(notification.title for notification in gathered))
        one = Notification(f"{count(len(gathered), 'thing')} need a look", "\n".join(titles[:_NAMED_IN_A_SUMMARY]))
    plain = str.maketrans("<>", "‹›")
    return replace(one, title=one.title[:120].translate(plain), text=one.text[:300].translate(plain))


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
