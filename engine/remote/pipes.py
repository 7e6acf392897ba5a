"""A pipe: bytes both ways, until it breaks."""

import socket
from contextlib import suppress
from typing import Protocol

READ_BYTES = 256 * 1024


class Pipe(Protocol):
    def read(self) -> bytes:
        """Whatever has arrived. Empty at its end."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None:
        """It must not block, and may be called while another thread reads or writes."""


class SocketPipe:
    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    def read(self) -> bytes:
        return self._socket.recv(READ_BYTES)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
