"""The process in which one client's session lives, from its first pipe until its last run has ended."""

import os
import signal
import socket
import threading
from contextlib import suppress

from engine.api.core.actor import is_under_agent
from engine.api.core.context import OpenProfile
from engine.api.core.local import LocalConnection
from engine.errors import InvalidInput, NotFound
from engine.home.crons.schedule import name_own_zone
from engine.home.profiles import Home, default_root, find_home
from engine.remote.handshake import Hello, sources_digest
from engine.remote.pipes import SocketPipe
from engine.remote.relay import socket_name, sockets_folder
from engine.remote.session import ServedSession
from engine.storage.log_file import keep_log
from engine.storage.watching import look_more_often


def serve_session(name: str, home: str | None, profile: str | None, demo: bool) -> None:
    """Standard input is the socket to listen on. The home and the profile count if the client names none."""
    try:
        listener = socket.socket(fileno=0).dup()
    except OSError:
        raise InvalidInput("`clew engine` is started by `clew serve`.") from None
    # Until here, a failure to start was heard by the client.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 2):
        os.dup2(nowhere, stream)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    def open_home(hello: Hello) -> LocalConnection:
        found = _home_for(hello.home or home, hello.profile or profile, hello.demo or (demo and not hello.home))
        keep_log(found.data_dir / "clew.log")
        return LocalConnection(OpenProfile(found, client_machine=hello.machine))

    session = ServedSession(open_home, is_known=lambda secret: socket_name(secret) == name, by_agent=is_under_agent())
    look_more_often()
    name_own_zone()
    sources_digest()
    threading.Thread(target=_accept, args=(listener, session), name="accept", daemon=True).start()
    try:
        try:
            session.wait_until_left()
        finally:
            (sockets_folder() / name).unlink(missing_ok=True)
        session.finish()
    finally:
        session.close()


def _accept(listener: socket.socket, session: ServedSession) -> None:
    with suppress(OSError):
        while True:
            pipe = SocketPipe(listener.accept()[0])
            threading.Thread(target=session.attach, args=(pipe,), name="pipe", daemon=True).start()


def _home_for(folder: str | None, profile: str | None, demo: bool) -> Home:
    """The demo never stands in for a server's home."""
    if demo:
        from engine.demo.home import demo_home

        return demo_home().with_profile(profile) if profile else demo_home()
    if found := find_home(folder, profile):
        return found
    raise NotFound(f"There is no Hermes home at {os.environ.get('HERMES_HOME') or default_root()}.")
