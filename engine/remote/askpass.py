"""Brings ssh's questions, such as a passphrase or an unknown host key, to a front end that has no terminal.

ssh runs Clew as its SSH_ASKPASS, and that process asks the one that started ssh. No answer is kept or written down.
"""

import os
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from engine.home.clew_command import clew_command

_ADDRESS, _KEY = "CLEW_ASKPASS", "CLEW_ASKPASS_KEY"
_MAX_BYTES = 64 * 1024


class SshPrompt(Struct, frozen=True):
    text: str
    """ssh's own words. A server can choose some of them, so show them as plain text."""
    kind: Literal["secret", "confirm", "notice"]
    """Answer "yes" to confirm. A notice, such as to touch a security key, needs no answer."""


class Askpass:
    def __init__(self, answer: Callable[[SshPrompt], str | None]) -> None:
        self._answer = answer
        self._key = os.urandom(24).hex()
        self._folder = Path(tempfile.mkdtemp(prefix="clew-ask-"))
        self._listener = Listener(authkey=self._key.encode())
        self._is_closed = False
        self.environment = {"SSH_ASKPASS_REQUIRE": "force", **self._program()}
        """For ssh."""
        threading.Thread(target=self._accept, name="askpass", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        self._is_closed = True
        # Only a caller wakes the thread that waits for one.
        with suppress(OSError):
            Client(self._listener.address).close()
        self._listener.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _program(self) -> dict[str, str]:
        """ssh takes a program with no arguments, so a variable tells Clew what it is run for."""
        way_back = {_ADDRESS: str(self._listener.address), _KEY: self._key}
        if os.name == "nt":
            return {"SSH_ASKPASS": str(Path(sys.executable).with_name("clew.exe")), **way_back}
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in way_back.items())
        script = self._folder / "askpass"
        script.write_text(f'#!/bin/sh\n{exports}exec {shlex.join(clew_command())} "$@"\n')
        script.chmod(0o700)
        return {"SSH_ASKPASS": str(script)}

    def _accept(self) -> None:
        while not self._is_closed:
            with suppress(OSError, EOFError, AuthenticationError):
                threading.Thread(target=self._reply, args=(self._listener.accept(),), daemon=True).start()

    def _reply(self, asker: Any) -> None:
        with suppress(OSError, EOFError), asker:
            prompt = msgspec.json.decode(asker.recv_bytes(_MAX_BYTES), type=SshPrompt)
            asker.send_bytes(msgspec.json.encode(self._answer(prompt)))


def pass_question_on(text: str) -> int:
    """The process that ssh runs. It prints the answer, and gives the exit status."""
    hint = os.environ.get("SSH_ASKPASS_PROMPT")
    # ssh gives no hint for a host key.
    confirms = hint == "confirm" or "(yes/no" in text
    prompt = SshPrompt(text, "notice" if hint == "none" else "confirm" if confirms else "secret")
    with suppress(OSError, EOFError), Client(os.environ[_ADDRESS], authkey=os.environ[_KEY].encode()) as asked:
        asked.send_bytes(msgspec.json.encode(prompt))
        if (answer := msgspec.json.decode(asked.recv_bytes(_MAX_BYTES), type=str | None)) is not None:
            sys.stdout.buffer.write(f"{answer}\n".encode())
            return 0
    return 1
