"""Lets another process bring up the open window."""

from engine.api.profiles import ProfileInfo

_PATIENCE_MS = 3000


def server_name(profile: ProfileInfo) -> str:
    return f"clew-{profile.key}"


def raise_window(profile: ProfileInfo, flow_id: str) -> bool:
    """Bring the profile's open window to the front. False if no window has this profile open."""
    from PySide6.QtNetwork import QLocalSocket

    socket = QLocalSocket()
    socket.connectToServer(server_name(profile))
    if not socket.waitForConnected(_PATIENCE_MS):
        return False
    socket.write(f"{flow_id}\n".encode())
    socket.waitForBytesWritten(_PATIENCE_MS)
    socket.disconnectFromServer()
    return True
