"""The program that installs Clew on a server. It runs there before Clew does, so it has only the standard library.

    bin/clew             starts the current release. Replacing this one file is the upgrade
    releases/NAME/       source/, start.py, a link to its libraries, and the lock `in-use` that its processes hold
    libraries/NAME/      a virtual environment, which releases share while they need the same

It reads an order, and then the parts that it asks for. The end of standard input stops it.
"""

import errno
import hashlib
import io
import json
import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypedDict

MARK = "clew-setup "
"""Begins each line for the client. A word follows, and then a text."""
ROOM_FOR_LIBRARIES = 400 * 10**6
GRACE_S = 600
"""How long a release is kept after it was replaced: a process that is just starting has not locked it yet."""
_PART_WAIT_S = 900
_START = """\
import fcntl, os, sys

release = os.path.dirname(os.path.abspath(__file__))
fcntl.flock(os.open(os.path.join(release, "in-use"), os.O_RDONLY), fcntl.LOCK_SH)
sys.path.insert(0, os.path.join(release, "source"))
import app.__main__
"""
_CHECK = "import sys; sys.path.insert(0, sys.argv[1]); from engine.remote.setup.self_check import check; check()"
_NO_WHEEL = re.compile(r"No matching distribution found for (\S+)|ResolutionImpossible")
_NO_INDEX = re.compile(r"connection broken|Could not fetch URL|ConnectionError|timed out|SSLError|ProxyError")


class SetupOrder(TypedDict):
    folder: str
    """Within the user's home."""
    version: str
    source: str
    """The digest of its files."""
    requirements: list[str]
    pins: str
    """The versions that Clew is tested with, as pip's constraints."""
    pythons: str
    """The versions that Clew names, in words."""


class _Failed(Exception):
    """Says what is missing on the server, and the remedy."""


class _Stopped(Exception):
    pass


def files_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)


def digest_of_files(files: dict[str, bytes]) -> str:
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(json.dumps(sums, sort_keys=True).encode()).hexdigest()


class _Client:
    """The Clew at the other end of standard input and output."""

    def __init__(self) -> None:
        self.has_left = threading.Event()
        self._parts: SimpleQueue[bytes | None] = SimpleQueue()
        self._child: subprocess.Popen[str] | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, word: str, text: str) -> None:
        try:
            print(f"{MARK}{word} {' '.join(text.splitlines())}", flush=True)
        except OSError:
            self.leave()

    def unpack(self, part: str, into: Path) -> None:
        self.tell("send", part)
        with suppress(Empty):
            if content := self._parts.get(timeout=_PART_WAIT_S):
                zipfile.ZipFile(io.BytesIO(content)).extractall(into)
                return
        raise _Stopped

    def run(self, *command: str | Path, hear: Callable[[str], object] = len) -> tuple[bool, str]:
        """Runs a program until it ends or the client leaves. Gives whether it succeeded, and what it printed."""
        lines = []
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as self._child:
            if self.has_left.is_set():
                self._child.kill()
            for line in self._child.stdout or ():
                lines.append(line)
                hear(line)
        self.raise_if_left()
        return not self._child.returncode, "".join(lines)

    def raise_if_left(self) -> None:
        if self.has_left.is_set():
            raise _Stopped

    def leave(self) -> None:
        self.has_left.set()
        self._parts.put(None)
        if self._child:
            self._child.kill()

    def _listen(self) -> None:
        with suppress(OSError, ValueError):
            while len(content := sys.stdin.buffer.read(size := int(sys.stdin.buffer.readline()))) == size:
                self._parts.put(content)
        self.leave()


class _Installer:
    def __init__(self, order: SetupOrder, client: _Client) -> None:
        self._order, self._client = order, client
        self.folder = Path.home() / order["folder"]
        self._launcher, self._work = self.folder / "bin" / "clew", self.folder / "work"
        self._releases, self._libraries = self.folder / "releases", self.folder / "libraries"
        # Not the Python of Hermes' environment, but the one that this was made from.
        self._python: str = getattr(sys, "_base_executable", sys.executable)
        self._needs = json.dumps([self._python, sys.version_info[:2], order["requirements"], order["pins"]])

    def install(self) -> dict[str, object]:
        for folder in (self._launcher.parent, self._releases, self._libraries):
            folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("a") as lock:
            if not _try_lock(lock.fileno()):
                self._client.tell("step", "Waiting for another setup to end")
                while not _try_lock(lock.fileno()):
                    self._client.has_left.wait(0.2)
                    self._client.raise_if_left()
            try:
                self._clear_away()
                self._work.mkdir()
                # A server's /tmp is often small.
                os.environ["TMPDIR"] = str(self._work)
                changed = self._bring_up_to_date()
            finally:
                self._clear_away()
        return {"command": str(self._launcher), "python": platform.python_version(), "changed": changed}

    def _bring_up_to_date(self) -> bool:
        current = self._current()
        if current and _numbers_of(theirs := current.name.partition("-")[0]) > _numbers_of(self._order["version"]):
            raise _Failed(
                f"It has Clew {theirs}, whose data this older Clew may not read. Upgrade Clew on your own machine. "
                f"To go back all the same, delete {self._launcher} first."
            )
        libraries = (current / "libraries").resolve() if current else None
        if libraries and _text_of(libraries / "needs") != self._needs:
            libraries = None
        if current and libraries and self._has_this_source(current) and not self._fault_of(current, libraries):
            return False
        release = self._new_release()
        if not libraries or self._fault_of(release, libraries):
            libraries = self._new_libraries()
            if fault := self._fault_of(release, libraries):
                raise _Failed(
                    f"Clew does not start on Python {platform.python_version()}: {fault} Check that programs may run "
                    f"from {self.folder}, or name a Python {self._order['pythons']} with --python."
                )
        (release / "libraries").symlink_to(os.path.relpath(libraries, release.resolve()))
        self._switch_to(release, current)
        return True

    def _current(self) -> Path | None:
        launcher = _text_of(self._launcher)
        return next((each for each in self._releases.iterdir() if f"/releases/{each.name}/" in launcher), None)

    def _has_this_source(self, release: Path) -> bool:
        source = release / "source"
        files = {path.relative_to(source).as_posix(): path.read_bytes() for path in files_in(source)}
        is_whole = _text_of(release / "start.py") == _START and (release / "in-use").exists()
        starts = _text_of(self._launcher) == _launcher_of(release) and os.access(self._launcher, os.X_OK)
        return is_whole and starts and digest_of_files(files) == self._order["source"]

    def _fault_of(self, release: Path, libraries: Path) -> str:
        """Why a release can't run on these libraries. Empty if it can."""
        self._client.tell("step", "Checking that Clew starts")
        try:
            works, printed = self._client.run(libraries / "bin/python", "-I", "-c", _CHECK, release / "source")
        except OSError as error:
            return f"{error}."
        return "" if works else f'"{_last_lines(printed, 1)}"'

    def _new_release(self) -> Path:
        self._client.tell("step", "Sending Clew")
        release = Path(tempfile.mkdtemp(prefix=f"{self._order['version']}-", dir=self._releases))
        self._client.unpack("source", release / "source")
        (release / "start.py").write_text(_START)
        (release / "in-use").touch()
        os.utime(release / "in-use", (0, 0))
        return release

    def _new_libraries(self) -> Path:
        if (free := shutil.disk_usage(self.folder).free) < ROOM_FOR_LIBRARIES:
            raise _Failed(
                f"The disk of {self.folder} has {free // 10**6} MB free, and installing needs "
                f"{ROOM_FOR_LIBRARIES // 10**6} MB. Make room there."
            )
        self._client.tell("step", f"Installing libraries for Python {platform.python_version()}")
        libraries = Path(tempfile.mkdtemp(prefix="python-", dir=self._libraries))
        # Debian's Python has no ensurepip, and uv's no pip. So the client sends its own.
        works, printed = self._client.run(self._python, "-I", "-m", "venv", "--without-pip", libraries)
        if not works:
            raise _Failed(f'{self._python} could not make an environment: "{_last_lines(printed, 2)}"')
        self._client.unpack("pip", self._work)
        (self._work / "pins.txt").write_text(self._order["pins"])
        works, printed = self._pip(libraries, "--constraint", self._work / "pins.txt")
        if not works and self._order["pins"] and _NO_WHEEL.search(printed) and not _NO_INDEX.search(printed):
            self._client.tell("step", "Not every tested version is offered for this machine. Trying the nearest")
            works, printed = self._pip(libraries)
        if not works:
            raise _Failed(self._explain_pip(printed))
        (libraries / "needs").write_text(self._needs)
        return libraries

    def _pip(self, libraries: Path, *options: str | Path) -> tuple[bool, str]:
        def hear(line: str) -> None:
            if found := re.match(r"Collecting ([\w.-]+)", line):
                self._client.tell("detail", f"Fetching {found[1]}")
            elif line.startswith("Installing collected"):
                self._client.tell("detail", "Unpacking")

        # The user's pip.conf still names the index. Wheels alone need no compiler, and run no code to install.
        return self._client.run(
            *(libraries / "bin/python", "-I", "-u", self._work / "pip", "install", "--only-binary=:all:"),
            *("--no-user", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--retries=2"),
            *options,
            *self._order["requirements"],
            hear=hear,
        )

    def _explain_pip(self, printed: str) -> str:
        if os.strerror(errno.ENOSPC) in printed or os.strerror(errno.EDQUOT) in printed:
            return f"The disk of {self.folder} is full. Make room there."
        if _NO_INDEX.search(printed):
            return (
                "It could not reach the package index, from which Clew's libraries come. Give it access, or name a "
                "proxy, a mirror or a folder of wheels in its ~/.config/pip/pip.conf."
            )
        if found := _NO_WHEEL.search(printed):
            library = " ".join(platform.libc_ver()).strip() or ("musl" if sys.platform == "linux" else sys.platform)
            return (
                f"Its package index has no build of {found[1] or 'a library'} for Python {platform.python_version()} "
                f"on {platform.machine()} with {library}. Check the index in its pip.conf. Clew needs a 64-bit "
                f"system; if its Python is not {self._order['pythons']}, name one that is with --python."
            )
        return f'pip could not install the libraries: "{_last_lines(printed, 3)}"'

    def _switch_to(self, release: Path, replaced: Path | None) -> None:
        launcher, python = self._work / "clew", self._work / "python"
        launcher.write_text(_launcher_of(release))
        launcher.chmod(0o755)
        python.write_text(self._python)
        # After a power cut, the launcher must not name files that never reached the disk.
        with suppress(FileNotFoundError):
            self._client.run("sync", "-f", self.folder)
        self._client.raise_if_left()
        if replaced:
            (replaced / "in-use").touch()
        launcher.replace(self._launcher)
        python.replace(self.folder / "python")

    def _clear_away(self) -> None:
        """Removes what failed, and what was replaced and is no longer run."""
        shutil.rmtree(self._work, ignore_errors=True)
        current = self._current()
        for release in list(self._releases.iterdir()):
            if release != current and not _may_be_running(release):
                shutil.rmtree(release, ignore_errors=True)
        needed = {(release / "libraries").resolve() for release in self._releases.iterdir()}
        for libraries in list(self._libraries.iterdir()):
            if libraries.resolve() not in needed:
                shutil.rmtree(libraries, ignore_errors=True)


def _numbers_of(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _launcher_of(release: Path) -> str:
    python, start = shlex.quote(f"{release}/libraries/bin/python"), shlex.quote(f"{release}/start.py")
    return f'#!/bin/sh\n# `clew remote setup` wrote this.\nexec {python} -I -X utf8 {start} "$@"\n'


def _may_be_running(release: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError), (release / "in-use").open("r+") as lock:
        return time.time() - os.fstat(lock.fileno()).st_mtime < GRACE_S or not _try_lock(lock.fileno())
    return False


def _try_lock(descriptor: int) -> bool:
    # The client imports this module too, and may be on Windows.
    import fcntl

    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _text_of(path: Path) -> str:
    with suppress(FileNotFoundError):
        return path.read_text(errors="replace")
    return ""


def _last_lines(printed: str, count: int) -> str:
    return " ".join(printed.strip().splitlines()[-count:])[-600:]


def _main() -> int:
    order: SetupOrder = json.loads(sys.stdin.buffer.readline())
    client = _Client()
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: client.leave())
    installer = _Installer(order, client)
    try:
        client.tell("done", json.dumps(installer.install()))
        return 0
    except _Failed as error:
        client.tell("failed", str(error))
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Make room there." if is_full else "The user needs a home folder that it can write to."
        client.tell("failed", f"{error.filename or installer.folder}: {error.strerror}. {remedy}")
    except _Stopped:
        pass
    return 1


if __name__ == "__main__":
    # An ordinary exit would wait for the thread that reads standard input.
    os._exit(_main())
