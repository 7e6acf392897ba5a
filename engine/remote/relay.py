"""`clew serve`: joins standard input and output to the client's engine, and starts that if it is not there.

The engine has a process of its own, so nothing that it prints can reach the pipe, and it outlives this one.
"""

import hashlib
import os
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from engine.api.core.actor import is_under_agent
from engine.errors import ClewError, InvalidInput, Refused
from engine.home.clew_command import clew_command
from engine.remote.handshake import HELLO_MARK, read_greeting
from engine.remote.pipes import READ_BYTES

CALLER_MARK = b"clew-caller "
"""Begins the line in which the relay tells the engine who runs it. The client's own bytes come after."""
_LAST_WORDS_S = 5


class _SessionSecret(Struct):
    session: str


class _StandardStreams:
    def read(self) -> bytes:
        return os.read(0, READ_BYTES)

    def write(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def close(self) -> None:
        pass


def relay(options: Sequence[str]) -> None:
    """`options` are for a new engine: the home and the profile to open if the client names none."""
    if os.name == "nt":
        raise ClewError("`clew serve` needs Linux or macOS. On Windows, run it in WSL or a container.")
    client, arrived = _StandardStreams(), bytearray()
    hello = b"" if os.isatty(0) else read_greeting(client, HELLO_MARK, arrived) or b""
    try:
        secret = msgspec.json.decode(hello, type=_SessionSecret).session
    except (ValueError, msgspec.DecodeError):
        raise InvalidInput("`clew serve` talks only to another Clew. Run `clew --remote ADDRESS` there.") from None
    with _engine_of(secret, options) as engine:
        caller = b"agent" if is_under_agent() else b"other"
        first = b"".join((CALLER_MARK, caller, b"\n", HELLO_MARK, hello, b"\n", arrived))
        upstream = threading.Thread(target=_pass_up, args=(client, engine, first), daemon=True)
        upstream.start()
        try:
            while data := engine.recv(READ_BYTES):
                client.write(data)
        except BrokenPipeError:
            # The client has left, and its goodbye may be yet to read.
            upstream.join(_LAST_WORDS_S)
        except OSError:
            pass


def socket_name(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:32]


def sockets_folder() -> Path:
    """Not in XDG_RUNTIME_DIR, which goes when the user's last login ends."""
    folder = Path(tempfile.gettempdir()) / f"clew-{os.geteuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise Refused(f"{folder} is not a folder of this user's alone. Remove it, or set TMPDIR to another place.")
    return folder


def _engine_of(secret: str, options: Sequence[str]) -> socket.socket:
    import fcntl

    folder, name, engine = sockets_folder(), socket_name(secret), socket.socket(socket.AF_UNIX)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with socket.socket(socket.AF_UNIX) as listener:
            # A socket's whole path may be only about 100 bytes long.
            with chdir(folder):
                with suppress(FileNotFoundError, ConnectionRefusedError):
                    engine.connect(name)
                    return engine
                engine.close()
                Path(name).unlink(missing_ok=True)
                listener.bind(name)
                listener.listen()
                engine = socket.socket(socket.AF_UNIX)
                engine.connect(name)
            subprocess.Popen(
                [*clew_command(), *options, "engine", name],
                stdin=listener.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
            return engine
    finally:
        os.close(lock)


def _pass_up(client: _StandardStreams, engine: socket.socket, data: bytes) -> None:
    with suppress(OSError):
        while data:
            engine.sendall(data)
            data = client.read()
    with suppress(OSError):
        engine.shutdown(socket.SHUT_WR)
