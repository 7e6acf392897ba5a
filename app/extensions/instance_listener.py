"""Brings the window to the front when a chat says /flow open."""

import re
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from app.shell.single_instance import server_name

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_REQUEST = re.compile(rb"([\w-]{0,80})\n")


class InstanceListener(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self.server = QLocalServer(self)
        # With this option, listening takes the name over from an older window, or from one that crashed.
        self.server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self.server.newConnection.connect(self._accept)
        window.profile_changed.connect(self._listen)
        window.closing.connect(self.server.close)
        window.installEventFilter(self)
        self._listen()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Of several windows on one profile, the one used last answers."""
        if event.type() == QEvent.Type.WindowActivate and not self.server.hasPendingConnections():
            self._listen()
        return False

    def _listen(self) -> None:
        self.server.close()
        self.server.listen(server_name(self._window.profile))

    def _accept(self) -> None:
        while socket := self.server.nextPendingConnection():
            socket.setReadBufferSize(256)
            socket.readyRead.connect(lambda socket=socket: self._read(socket))
            socket.disconnected.connect(socket.deleteLater)

    def _read(self, socket: QLocalSocket) -> None:
        if socket.canReadLine() and (request := _REQUEST.fullmatch(socket.readLine().data())):
            window = self._window
            if request[1]:
                window.go("flows", request[1].decode())
            window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
            window.show()
            window.raise_()
            window.activateWindow()


def install(window: "MainWindow") -> InstanceListener:
    return InstanceListener(window)
