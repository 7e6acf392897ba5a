"""This checkout's `clew serve`, for a Clew under Wine, which has no ssh. A script carries its pipe over loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from tests.installed.machine import clean
from tests.installed.steps import run
from tests.support.hermes import REPO

_RELAY = """
import os, socket, sys, threading

line = socket.create_connection(("127.0.0.1", {port}))
line.sendall({key!r})

def pass_up():
    while data := sys.stdin.buffer.raw.read(65536):
        line.sendall(data)
    line.shutdown(socket.SHUT_WR)

threading.Thread(target=pass_up, daemon=True).start()
while data := line.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
os._exit(0)
"""


class LinuxServer:
    """`relay` is where to write the script that takes the place of ssh. Only that script is let in."""

    def __init__(self, home, relay):
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        self._home, self._key = home, os.urandom(16)
        self._clew = clean(REPO, f"HOME={home}", f"TMPDIR={home}", sys.executable, "-m", "app")
        self._listener = socket.create_server(("127.0.0.1", 0))
        relay.write_text(_RELAY.format(port=self._listener.getsockname()[1], key=self._key))
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *fault):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        # An engine waits for a client that was killed.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self._home):
                    process.terminate()

    def ask(self, *words):
        return json.loads(run(*self._clew, *words, "--json"))

    def _accept(self):
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as line:
                    if line.recv(len(self._key), socket.MSG_WAITALL) == self._key:
                        subprocess.Popen([*self._clew, "serve"], stdin=line, stdout=line)
