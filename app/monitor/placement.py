"""Keeps a window on the screen that was chosen for it, through restarts and unplugging."""

from PySide6.QtCore import QEvent, QObject, QRect, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget

# Longer than the moves that a window system makes by itself when screens come and go.
_SETTLE_MS = 400
_SHARE_OF_SCREEN = 0.85


class Placement(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._settings = QSettings(self)
        self._settings.beginGroup("monitor")
        self._wanted = str(self._settings.value("screen", ""))
        self.full_screen = bool(self._settings.value("full_screen", False, bool))
        self.on_top = bool(self._settings.value("on_top", False, bool))
        self._moved = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._moved.timeout.connect(self.remember)
        self._replugged = QTimer(self, singleShot=True, interval=_SETTLE_MS // 4)
        self._replugged.timeout.connect(self._return_home)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.screenAdded.connect(self._screens_changed)
        application.screenRemoved.connect(self._screens_changed)
        window.installEventFilter(self)

    def show(self) -> None:
        """On the chosen screen; while that is not there, on the main one."""
        window, screen = self._window, self._wanted_screen() or QGuiApplication.primaryScreen()
        # A window manager moves no window that is full screen, and reads "on top" when one is shown.
        window.hide()
        window.setWindowFlag(Qt.WindowType.WindowStaysOnTopHint, self.on_top)
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.setScreen(screen)
        window.setGeometry(self._place_on(screen))
        window.showFullScreen() if self.full_screen else window.show()

    def move_to(self, screen_name: str) -> None:
        self.remember()
        self._wanted = screen_name
        self._settings.setValue("screen", self._wanted)
        self.show()
        self._window.activateWindow()

    def set_full_screen(self, full_screen: bool) -> None:
        self.remember()
        self.full_screen = full_screen
        self._settings.setValue("full_screen", full_screen)
        self._window.showFullScreen() if full_screen else self._window.showNormal()

    def set_on_top(self, on_top: bool) -> None:
        self.remember()
        self.on_top = on_top
        self._settings.setValue("on_top", on_top)
        self._window.windowHandle().setFlag(Qt.WindowType.WindowStaysOnTopHint, on_top)

    def remember(self) -> None:
        window = self._window
        if not window.isVisible() or self._replugged.isActive():
            return
        screen = window.screen()
        if self._wanted_screen() or not self._wanted:
            self._wanted = screen.name()
            self._settings.setValue("screen", self._wanted)
        if window.windowState() == Qt.WindowState.WindowNoState:
            self._settings.setValue(_key(screen), window.geometry().translated(-screen.geometry().topLeft()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Move, QEvent.Type.Resize):
            self._moved.start()
        elif event.type() == QEvent.Type.Close:
            self.remember()
            self._settings.sync()
        return False

    def _wanted_screen(self) -> QScreen | None:
        return next((screen for screen in QGuiApplication.screens() if screen.name() == self._wanted), None)

    def _place_on(self, screen: QScreen) -> QRect:
        room, stored = screen.availableGeometry(), self._settings.value(_key(screen))
        if isinstance(stored, QRect) and room.contains(place := stored.translated(screen.geometry().topLeft())):
            return place
        size: QSize = (
            stored.size().boundedTo(room.size()) if isinstance(stored, QRect) else room.size() * _SHARE_OF_SCREEN
        )
        place = QRect(room.topLeft(), size)
        place.moveCenter(room.center())
        return place

    def _screens_changed(self) -> None:
        self._replugged.start()

    def _return_home(self) -> None:
        screen = self._wanted_screen() or QGuiApplication.primaryScreen()
        if self._window.isVisible() and not screen.geometry().contains(self._window.geometry().center()):
            self.show()


def prefer(**choices: object) -> None:
    """For the monitor that opens next. None leaves a choice as it was."""
    for name, value in choices.items():
        if value is not None:
            QSettings().setValue(f"monitor/{name}", value)


def _key(screen: QScreen) -> str:
    return f"place_{screen.name().encode().hex()}"
