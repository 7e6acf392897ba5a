"""Starts the program that reaches a server, and explains why it did not."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.api.core.events import ConnectionFault
from engine.remote.address import NOT_INSTALLED_STATUS, OWNER_MARK, SERVE_SCRIPT, Address, command_line
from engine.remote.errors import CannotConnect
from engine.remote.pipes import READ_BYTES

if TYPE_CHECKING:
    from engine.remote.askpass import Askpass, SshPrompt

_LAST_WORDS_BYTES = 4096
_QUOTED_CHARACTERS = 400
_EXIT_S = 2
# What ssh and docker say, the kind of fault, and the remedy. Both speak only English.
_KNOWN_FAULTS: tuple[tuple[str, ConnectionFault, str], ...] = (
    (
        r"REMOTE HOST IDENTIFICATION HAS CHANGED",
        "host_key",
        "Its host key has changed. If you know why, remove the old one with `ssh-keygen -R`.",
    ),
    (r"Host key verification failed", "host_key", "Connect once with `ssh` at a terminal, and check its host key."),
    (
        r"Permission denied \(|Too many authentication failures",
        "login",
        "It refused the login. Check the user's name, and that `ssh` gets in with your key.",
    ),
    (r"No such container|is not running|is paused", "unreachable", "Check its name and its state with `docker ps`."),
    (r"[Dd]ocker daemon|docker API", "unreachable", "Check that Docker runs, and that you may use it."),
    (r"ssh: |timed out", "unreachable", "Check its name and port, and that it is up."),
    (r"Connection (?:closed|reset|to .* closed)|Broken pipe|closed by remote host", "lost", "Try again."),
)


class ProcessPipe:
    """The standard input and output of ssh, docker or the user's command."""

    def __init__(self, command: list[str] | str, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **environment},
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
            | (getattr(subprocess, "CREATE_NO_WINDOW", 0) if "SSH_ASKPASS" in environment else 0),
        )
        self._last_words = b""
        self._listener = threading.Thread(target=self._listen, name="link log", daemon=True)
        self._listener.start()

    def read(self) -> bytes:
        assert self._process.stdout
        if not (data := self._process.stdout.read(READ_BYTES)):
            self._process.stdout.close()
        return data

    def write(self, data: bytes) -> None:
        assert self._process.stdin
        rest = memoryview(data)
        while rest:
            rest = rest[self._process.stdin.write(rest) :]

    def close(self) -> None:
        threading.Thread(target=self._reap, name="link reaper", daemon=True).start()

    def kill(self) -> None:
        self._process.kill()

    def ending(self) -> tuple[int | None, str]:
        """Its exit status, if it ends soon, and the last that it wrote to standard error."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_S)
        # A master process of ssh keeps the stream open.
        self._listener.join(0.3)
        return self._process.poll(), self._last_words.decode(errors="replace")

    def _reap(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(_EXIT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _listen(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            while data := stream.read(READ_BYTES):
                self._last_words = (self._last_words + data)[-_LAST_WORDS_BYTES:]


class Dialler:
    def __init__(self, address: Address, environment: Mapping[str, str]) -> None:
        self.address = address
        self._environment = environment
        self._latest: ProcessPipe | None = None
        self._declined: ProcessPipe | None = None

    def asking(self, answer: Callable[["SshPrompt"], str | None]) -> "Askpass":
        """Until the result is closed, ssh's questions go to `answer`."""
        from engine.remote.askpass import Askpass

        def answer_or_end(prompt: "SshPrompt") -> str | None:
            pipe, given = self._latest, answer(prompt)
            # With no answer ssh would try an empty password, which a server counts as a failed login.
            if given is None and prompt.kind != "notice" and pipe:
                self._declined = pipe
                pipe.kill()
            return given

        askpass = Askpass(answer_or_end)
        self._environment = {**self._environment, **askpass.environment}
        return askpass

    def dial(self, script: str = SERVE_SCRIPT) -> ProcessPipe:
        command = self.address.target if self.address.kind == "exec" else command_line(self.address, script)
        if isinstance(command, list) and not shutil.which(command[0]):
            program = "OpenSSH's client" if self.address.kind == "ssh" else "Docker"
            raise CannotConnect("program", f"There is no `{command[0]}` on this machine. Install {program}.")
        if os.name != "nt":
            # It stays on the terminal, to ask for a passphrase. But after Ctrl+C it must live to carry the Stop.
            line, words = (command, []) if isinstance(command, str) else ('exec "$@"', command)
            command = ["/bin/sh", "-c", f"trap '' INT; {line}", "sh", *words]
        self._latest = ProcessPipe(command, self._environment)
        return self._latest

    def explain(self, pipe: ProcessPipe, printed: bytes) -> CannotConnect:
        """Why a pipe ended with no greeting. `printed` is what came in its place."""
        status, words = pipe.ending()
        name = self.address.name
        if pipe is self._declined:
            return CannotConnect("login", f"The login to {name} was not completed, since its question had no answer.")
        if self.address.kind == "docker" and (owner := re.search(rf"^{OWNER_MARK} ([0-9]+)$", words, re.MULTILINE)):
            self.address = replace(self.address, user=owner[1])
            return CannotConnect("lost", f"The Hermes home in {name} belongs to the user {owner[1]}.")
        said = _quoted(words) or _quoted(printed[-_LAST_WORDS_BYTES:].decode(errors="replace"))
        if status == NOT_INSTALLED_STATUS:
            if self.address.kind == "exec":
                return CannotConnect("not_installed", f"The command was not found.{said} It must start `clew serve`.")
            return CannotConnect(
                "not_installed", f"Clew is not installed on {name}.{said} {setup_advice(self.address)}"
            )
        for pattern, fault, remedy in _KNOWN_FAULTS:
            if re.search(pattern, words):
                advice = self._check() if fault == "lost" and self.address.kind == "exec" else remedy
                return CannotConnect(fault, f"Could not connect to {name}.{said} {advice}")
        if not said:
            return CannotConnect("lost", f"The connection to {name} ended before Clew answered. {self._check()}")
        return CannotConnect("no_answer", f"Clew did not answer on {name}.{said} {self._check()}")

    def silence(self, seconds: float, printed: bytes) -> CannotConnect:
        said = _quoted(printed[-_LAST_WORDS_BYTES:].decode(errors="replace"))
        message = f"Clew did not answer on {self.address.name} within {seconds:g} s.{said} {self._check()}"
        return CannotConnect("no_answer", message)

    def _check(self) -> str:
        if self.address.kind == "exec":
            return "The command must start `clew serve` with no terminal, and pass its input and output on unchanged."
        return f"Check that its shell starts no other program and asks nothing. {setup_advice(self.address)}"


def setup_advice(address: Address) -> str:
    if address.kind == "exec":
        return "Install this version of Clew there."
    return f"`clew remote setup {address}` installs this version of Clew there."


def _quoted(text: str) -> str:
    lines = [line for line in text.strip().splitlines() if not line.startswith("Warning: Permanently added")]
    words = " ".join(" ".join(lines[-3:]).split())[-_QUOTED_CHARACTERS:]
    return f' It said: "{words}"' if words else ""
