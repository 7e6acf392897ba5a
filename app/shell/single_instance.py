"""Lets another process bring up the open window."""

from engine.home.profiles import Home
from engine.storage.files import digest

_PATIENCE_MS = 3000


def server_name(home: Home) -> str:
    return f"clew-{digest(str(home.data_dir.resolve()))[:20]}"


def raise_window(home: Home, flow_id: str) -> bool:
    """False if no window has this profile open."""
    from PySide6.QtNetwork import QLocalSocket

    socket = QLocalSocket()
    socket.connectToServer(server_name(home))
    if not socket.waitForConnected(_PATIENCE_MS):
        return False
    socket.write(f"{flow_id}\n".encode())
    socket.waitForBytesWritten(_PATIENCE_MS)
    socket.disconnectFromServer()
    return True
