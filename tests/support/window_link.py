"""A window's connection through the real pipe, which notes all that crosses and each call of the GUI thread."""

import os
import threading
import traceback
from contextlib import ExitStack

from msgspec.structs import replace

from app.shell.connections.places import AT_THE_WINDOW
from engine.api.core import serialised
from engine.remote.client import api_over
from engine.remote.link import RemoteLink
from engine.remote.messages import CallUseCase
from tests.support.hermes import REPO
from tests.support.piped import QUICK, PipedServer

# The rest work on this machine, so that both ways are tested. TEST_LINK=all sends them all through the pipe.
THROUGH_THE_PIPE = ("test_crons_page", "test_webhooks_page", "test_flow_library", "test_flows_page")


def goes_through_the_pipe(module):
    return os.environ.get("TEST_LINK") == "all" or module.__name__.rpartition(".")[2] in THROUGH_THE_PIPE


class WatchedLink(RemoteLink):
    def __init__(self, server):
        self.arrived, self.sent, self.calls, self.on_gui_thread = [], [], [], []
        """Messages as they are before they are compressed, and the names of the use cases."""
        super().__init__(server, None, None, False, replace(QUICK, is_patient=True))

    def ask(self, message, content, changes, task):
        self.sent.append(content)
        if isinstance(message, CallUseCase):
            self.calls.append(serialised.decode_request(content).name)
        if threading.current_thread() is threading.main_thread():
            stack = traceback.extract_stack()
            self.on_gui_thread += [str(call) for call in stack if call.filename.startswith(str(REPO / "app"))]
        return super().ask(message, content, changes, task)

    def _receive(self, data):
        self.arrived.append(data)
        super()._receive(data)


class WindowServer(PipedServer):
    def window_api(self):
        self.link = WatchedLink(self)
        return api_over(self.link, AT_THE_WINDOW, ExitStack())

    def go_down(self):
        self.is_reachable = False
        self.cut()

    def come_back(self):
        self.is_reachable = True

    def has_carried(self, text):
        return any(text.encode() in message for message in (*self.link.arrived, *self.link.sent))
