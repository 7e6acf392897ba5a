"""This machine's side of setting up a server."""

import shlex
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue

import msgspec
from msgspec import Struct

from engine import VERSION
from engine.api import plugin, profiles
from engine.api.core.actor import Actor
from engine.api.core.client import Api
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, InvalidInput, NotFound, Refused
from engine.remote.address import SERVER_FOLDER, parse_address
from engine.remote.askpass import SshPrompt
from engine.remote.client import open_remote
from engine.remote.dialling import Dialler, ProcessPipe
from engine.remote.errors import CannotConnect
from engine.remote.setup.installer import MARK, SetupOrder, digest_of_files
from engine.remote.setup.parcel import Parcel, own_parcel, pip_files, zipped

# As SERVE_SCRIPT, it holds nothing that a login shell would change. The real script is the first line of its input.
_FIRST_SCRIPT = 'read -r script && eval "$(printf %b "$script")"'
_OWN_FOLDER = "engine/remote/setup"
_LOGIN_S = 150
_SILENCE_S = 1800
_MAX_PRINTED_BYTES = 1024 * 1024
_MAX_TEXT = 1500


class SetupFailed(ClewError):
    """The server lacks something. The Clew that it had is unchanged."""

    code = "setup_failed"


class SetupProgress(Struct, frozen=True):
    step: str
    detail: str = ""
    """Such as the library that is being fetched."""


class _Installed(Struct, frozen=True):
    command: str
    python: str
    changed: bool


class SetupResult(Struct, frozen=True):
    address: str
    version: str
    command: str
    """Its path on the server."""
    python: str
    changed: bool
    """False if the server had this Clew already."""
    notes: list[str]
    """What is left for the user to do."""


class ServerSetup:
    """Installs or upgrades Clew on one server. Show `plan`, and after a yes call `run`, once and off the GUI thread.

    `home`, `profile` and `answer` are as for `open_remote`. `python` names the server's Python, in place of a search.
    """

    def __init__(
        self,
        actor: Actor,
        address: str,
        home: str | None = None,
        profile: str | None = None,
        answer: Callable[[SshPrompt], str | None] | None = None,
        python: str = "",
    ) -> None:
        if actor.is_agent or actor.read_only:
            raise Refused("Only the user can set up a server, with `clew remote setup` or in the window.")
        self._address = parse_address(address)
        if self._address.kind == "exec":
            raise InvalidInput("Clew sets up a server over ssh:// or docker://. Behind exec:, install Clew yourself.")
        self._actor, self._home, self._profile, self._answer, self._python = actor, home, profile, answer, python
        self._stop = Cancellation()

    @property
    def plan(self) -> str:
        return (
            f"This copies Clew {VERSION} from this machine to {self._address}, into ~/{SERVER_FOLDER}. The server "
            "downloads its libraries from its package index, which take about 200 MB; if it has uv and no fit Python, "
            "a Python too. It needs no root, and leaves Hermes' installation alone.\n"
            "An earlier Clew in that folder is replaced once the new one works. Runs that are under way go on, and "
            "its schedules, routes and plugin use the new one."
        )

    def run(self, on_progress: Callable[[SetupProgress], object]) -> SetupResult:
        """Raises CannotConnect, SetupFailed or Cancelled. `on_progress` is called on this thread."""
        on_progress(SetupProgress(f"Connecting to {self._address.name}"))
        parcel = own_parcel()
        with ExitStack() as owned:
            dialler = Dialler(self._address, {})
            if self._answer:
                owned.enter_context(dialler.asking(self._answer))
            try:
                installed = self._install(dialler, parcel, on_progress)
            except CannotConnect:
                # A container has named the owner of its home.
                if dialler.address == self._address:
                    raise
                installed = self._install(dialler, parcel, on_progress)
        on_progress(SetupProgress("Connecting to the new Clew"))
        notes = self._shake_hands()
        return SetupResult(str(self._address), VERSION, installed.command, installed.python, installed.changed, notes)

    def stop(self) -> None:
        """From any thread. The server keeps the Clew that it had, unless the new one has just taken its place."""
        self._stop.cancel()

    def _install(self, dialler: Dialler, parcel: Parcel, on_progress: Callable[[SetupProgress], object]) -> _Installed:
        self._stop.raise_if_cancelled()
        name, step = self._address.name, ""
        with closing(_Exchange(dialler.dial(_FIRST_SCRIPT))) as exchange, self._stop.waking(exchange.close):
            exchange.send(self._opening(parcel))
            while line := exchange.next_line(_SILENCE_S if step else _LOGIN_S):
                self._stop.raise_if_cancelled()
                word, _, text = line.partition(" ")
                match word:
                    case "step":
                        on_progress(SetupProgress(step := text))
                    case "detail":
                        on_progress(SetupProgress(step, text))
                    case "send":
                        files = parcel.source if text == "source" else _read_pip()
                        exchange.send(_with_size(zipped(files)))
                    case "no_python":
                        raise SetupFailed(self._no_python(parcel, text))
                    case "failed":
                        raise SetupFailed(f"Clew could not be set up on {name}, and nothing was replaced. {text}")
                    case "done":
                        with suppress(msgspec.DecodeError):
                            return msgspec.json.decode(text, type=_Installed)
            self._stop.raise_if_cancelled()
            raise self._explain(dialler, exchange, has_begun=bool(step))

    def _opening(self, parcel: Parcel) -> bytes:
        """The script that finds Python, the installer, and its order."""
        variables = {
            "mark": MARK,
            "folder": SERVER_FOLDER,
            "chosen": self._python,
            "hermes_home": self._home or "",
            "oldest": str(parcel.oldest_python),
            "newest": str(parcel.newest_python),
        }
        script = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items()).encode()
        script += parcel.source[f"{_OWN_FOLDER}/find_python.sh"].replace(b"\r\n", b"\n")
        order = SetupOrder(
            folder=SERVER_FOLDER,
            version=VERSION,
            source=digest_of_files(parcel.source),
            requirements=parcel.requirements,
            pins=parcel.pins,
            pythons=_pythons(parcel),
        )
        one_line = script.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
        installer = _with_size(parcel.source[f"{_OWN_FOLDER}/installer.py"])
        return one_line + b"\n" + installer + msgspec.json.encode(order) + b"\n"

    def _no_python(self, parcel: Parcel, unfit: str) -> str:
        what = f"{self._python} is no" if self._python else "There is no"
        return " ".join(
            f"{what} Python on {self._address.name} that Clew can run on. {unfit} Install Python {_pythons(parcel)} "
            "there, or uv, which needs no root. If it has one, name that with --python.".split()
        )

    def _explain(self, dialler: Dialler, exchange: "_Exchange", has_begun: bool) -> CannotConnect:
        name, cause = self._address.name, dialler.explain(exchange.pipe, exchange.printed)
        if not has_begun and cause.fault not in ("not_installed", "no_answer", "lost"):
            return cause
        words = exchange.pipe.ending()[1].strip() or exchange.printed.decode(errors="replace").strip()
        said = f' It said: "{" ".join(words.splitlines()[-2:])[-_MAX_TEXT:]}"' if words else ""
        if has_begun:
            return CannotConnect("lost", f"The setup of {name} was cut short.{said} Nothing is half done. Try again.")
        return CannotConnect(
            "no_answer",
            f"The setup did not start on {name}.{said} It needs `sh`, and a login that starts no other program.",
        )

    def _shake_hands(self) -> list[str]:
        """Also renews the plugin of each profile. Gives the notes."""
        api = open_remote(self._actor, str(self._address), self._home, self._profile, answer=self._answer)
        with api, self._stop.waking(api.close):
            try:
                names = profiles.names(api)
            except NotFound as error:
                # The new engine has answered, and only its home is missing.
                return [str(error)]
            notes = [note for name in names if (note := self._renew(api, name))]
        self._stop.raise_if_cancelled()
        return notes

    def _renew(self, api: Api, profile: str) -> str:
        try:
            with api.in_profile(profile) as opened:
                renewal = plugin.renew(opened)
        except ClewError as error:
            return f"The plugin of the profile {profile} could not be renewed: {error}"
        if renewal.uses_other_clew:
            home = ["--home", self._home] if self._home else []
            command = shlex.join(["clew", "--remote", str(self._address), *home, "--profile", profile, "connect"])
            return f"The plugin or a schedule of the profile {profile} runs another Clew there. `{command}` moves them."
        if renewal.changed:
            return f"The plugin of the profile {profile} was renewed. Restart its gateway for the new tools."
        return ""


class _Exchange:
    """Talks to the installer. Threads of its own read and write, so that a Stop never waits for the link."""

    def __init__(self, pipe: ProcessPipe) -> None:
        self.pipe = pipe
        self.printed = b""
        """The end of what came in place of the installer's lines, such as a login's banner."""
        self._lines: SimpleQueue[str] = SimpleQueue()
        threading.Thread(target=self._read, name="setup reader", daemon=True).start()

    def send(self, data: bytes) -> None:
        def write() -> None:
            # The reader hears of a broken pipe.
            with suppress(OSError, ValueError):
                self.pipe.write(data)

        threading.Thread(target=write, name="setup writer", daemon=True).start()

    def next_line(self, seconds: float) -> str:
        """Empty if the installer has ended, or says nothing for this long."""
        with suppress(Empty):
            return self._lines.get(timeout=seconds)
        return ""

    def close(self) -> None:
        self._lines.put("")
        self.pipe.close()

    def _read(self) -> None:
        rest, count = b"", 0
        with suppress(OSError, ValueError):
            while count < _MAX_PRINTED_BYTES and (data := self.pipe.read()):
                count += len(data)
                *lines, rest = (rest + data).split(b"\n")
                for line in lines:
                    if line.startswith(MARK.encode()):
                        self._lines.put(line.decode(errors="replace").removeprefix(MARK)[:_MAX_TEXT])
                    else:
                        self.printed = (self.printed + line + b"\n")[-_MAX_TEXT:]
        self._lines.put("")


def _read_pip() -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in pip_files().items()}


def _with_size(content: bytes) -> bytes:
    return b"%d\n%b" % (len(content), content)


def _pythons(parcel: Parcel) -> str:
    return f"3.{parcel.oldest_python} to 3.{parcel.newest_python}"
