"""An Api that talks to a session in this process through a real pipe, which a test can cut."""

import socket
import threading
from contextlib import ExitStack

from engine.api import Actor
from engine.api.core.context import OpenProfile
from engine.api.core.local import LocalConnection
from engine.remote.address import Address
from engine.remote.client import api_over
from engine.remote.errors import CannotConnect
from engine.remote.link import LinkTimes, RemoteLink
from engine.remote.pipes import SocketPipe
from engine.remote.relay import CALLER_MARK
from engine.remote.session import ServedSession

PERSON = Actor("person")
QUICK = LinkTimes(pauses_s=(0, 0.005))


class FragilePipe(SocketPipe):
    """It breaks once `budget` more bytes have passed, either way. While it is `silent`, it swallows them."""

    def __init__(self, connected, server):
        super().__init__(connected)
        self.budget, self.silent, self._server = None, False, server

    def read(self):
        while (data := super().read()) and self.silent:
            pass
        self._server.traffic += data
        return self._passing(data, lambda part: None)

    def write(self, data):
        if not self.silent:
            self._passing(data, super().write)

    def _passing(self, data, use):
        if self.budget is None or len(data) < self.budget:
            self.budget = self.budget and self.budget - len(data)
            use(data)
            return data
        part, self.budget = data[: self.budget], 0
        use(part)
        self.close()
        return part


class PipedServer:
    """Stands where ssh, `clew serve` and the engine's process would. It shares the test's workspace."""

    address = Address("ssh", "server")

    def __init__(self, workspace, caller=b"other"):
        self.workspace, self.caller = workspace, caller
        self.pipes, self.sessions, self.traffic = [], [], bytearray()
        self.is_reachable = True
        self.start_engine()

    def start_engine(self):
        """The next pipe leads to a new one, as after a crash."""
        profile = OpenProfile(self.workspace.home, self.workspace, "laptop")
        self.sessions.append(ServedSession(lambda hello: LocalConnection(profile), lambda secret: True))

    def api(self, actor=PERSON, times=QUICK):
        owned = ExitStack()
        owned.callback(self.close)
        return api_over(RemoteLink(self, None, None, False, times), actor, owned)

    def dial(self):
        if not self.is_reachable:
            raise CannotConnect("unreachable", "Could not connect to server.")
        near, far = socket.socketpair()
        near.sendall(CALLER_MARK + self.caller + b"\n")
        threading.Thread(target=self.sessions[-1].attach, args=(SocketPipe(far),), daemon=True).start()
        self.pipes.append(FragilePipe(near, self))
        return self.pipes[-1]

    def cut(self):
        self.pipes[-1].close()

    def explain(self, pipe, printed):
        return CannotConnect("lost", "The pipe ended.")

    def silence(self, seconds, printed):
        return CannotConnect("no_answer", "The pipe is silent.")

    def close(self):
        for session in self.sessions:
            session.close()
            session.finish()
