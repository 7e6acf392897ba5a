"""What every command shares: its options, its connection to the engine, and how it prints."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec
from msgspec.structs import replace

from engine.api import Actor, Api, ConnectionState, actor_at_shell, notices, open_api
from engine.api.masking import redact, redact_value
from engine.discovery import modules_of
from engine.errors import ClewError, InvalidInput, Refused, explain

if TYPE_CHECKING:
    from app.shell.connections.places import Workplace

Options = argparse.Namespace
Handler = Callable[[Options, "Console"], int | None]
AddVerb = Callable[..., argparse.ArgumentParser]

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A pipe often ends at a terminal, which these would steer.
_ESCAPES = re.compile(r"[\x1b\x9b\x9d]")
_NAMED_COMMAND = re.compile(r"(?<![\w`])`((?:clew|hermes|\|) [^`\n]+)`")
# Those that work on a home.
_ADVISED_COMMAND = re.compile(
    r"(?:`|: )clew (?:budget|connect|cron|disconnect|doctor|flow|layers|routine|secret|settings|skill|watch|webhook)"
    r"\b(?!.*--remote)"
)
_CELL_WIDTH = 100
_COLOURS = {"good": "32", "bad": "31", "warn": "33", "busy": "36", "dim": "2", "bold": "1"}
_TONES = {
    **dict.fromkeys(("done", "ok", "cached"), "good"),
    **dict.fromkeys(("error", "failed", "interrupted", "missing", "blocked"), "bad"),
    **dict.fromkeys(("warning", "waiting", "cancelled", "undelivered", "suspect", "paused"), "warn"),
    **dict.fromkeys(("skipped", "queued", "never", "never run", "completed"), "dim"),
    "running": "busy",
}


class Parser(argparse.ArgumentParser):
    typed_verb = ""
    """For a noun's parser: the word that follows the noun. Making every verb's parser takes a tenth of a start."""

    def error(self, message: str) -> NoReturn:
        raise InvalidInput(f"{message}. See `{self.prog} --help`.")


def common_options() -> Parser:
    """Accepted before or after any word."""
    parser = Parser(prog="clew", add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    group = parser.add_argument_group("options of every command")
    group.add_argument("--home", metavar="FOLDER", help="the Hermes home; else HERMES_HOME, else Hermes' default")
    group.add_argument("--profile", metavar="NAME", help="a profile of that home")
    group.add_argument(
        "--remote",
        metavar="ADDRESS",
        help="where that home is: ssh://[USER@]HOST[:PORT], docker://NAME or exec:COMMAND",
    )
    group.add_argument("--demo", action="store_true", help="use a writable copy of the demo home")
    group.add_argument("--json", action="store_true", help="print one JSON document and nothing else")
    group.add_argument("--reveal", action="store_true", help="do not mask values that look like secrets")
    return parser


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.encode(errors="replace").decode()


def verbs_of(parser: argparse.ArgumentParser) -> AddVerb:
    """Gives `add(handler, *positionals)`. A handler's name is the verb and its docstring is the help."""
    verbs = parser.add_subparsers(metavar="VERB", required=True)
    typed, unused = getattr(parser, "typed_verb", ""), Parser(add_help=False, conflict_handler="resolve")

    def add(handler: Handler, *positionals: str) -> argparse.ArgumentParser:
        name = _verb_name(handler)
        if typed and name != typed:
            return unused
        verb = verbs.add_parser(name, help=handler.__doc__, description=handler.__doc__, parents=[common_options()])
        verb.set_defaults(handler=handler)
        for positional in positionals:
            bare = positional.rstrip("?")
            verb.add_argument(bare, metavar=bare.upper(), nargs="?" if positional.endswith("?") else None)
        return verb

    return add


def add_verbs_in(package: str, parser: argparse.ArgumentParser) -> None:
    """Calls `add_verbs` of the package's modules. Once the typed verb is there, the rest are not loaded."""
    add, typed, added = verbs_of(parser), getattr(parser, "typed_verb", ""), set()

    def add_and_note(handler: Handler, *positionals: str) -> argparse.ArgumentParser:
        added.add(_verb_name(handler))
        return add(handler, *positionals)

    # `run` is likely to be in `running`.
    for module in modules_of(package, first=typed):
        module.add_verbs(add_and_note)
        if typed in added:
            return


def _verb_name(handler: Handler) -> str:
    return handler.__name__.strip("_").replace("_", "-")


class Console:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.options = Options()
        self._link_status = "online"
        self._has_advised_a_command = False
        self.failure: Callable[[ClewError | OSError], Any] = _failure
        """Makes the JSON document of an error. A noun with a `failure` of its own replaces it."""

    @cached_property
    def actor(self) -> Actor:
        actor = actor_at_shell(_has_terminal())
        if "reveal" in self.options:
            return replace(actor, masking="none")
        return actor if sys.stdout.isatty() else replace(actor, masking="result")

    @cached_property
    def api(self) -> Api:
        given = vars(self.options)
        home, profile, demo = given.get("home"), given.get("profile"), given.get("demo", False)
        if "remote" not in given:
            return open_api(self.actor, home, profile, demo)
        from app.text.words import use_clock
        from engine.remote.client import open_remote

        api = open_remote(self.actor, given["remote"], home, profile, demo)
        use_clock(api.now)
        self._link_status = "connecting"
        api.subscribe(ConnectionState, self._tell_of_link)
        return api

    def _tell_of_link(self, state: ConnectionState) -> None:
        if state.status == "offline" and self._link_status != "offline":
            self.note(f"clew: {state.detail} Trying again.", "warn")
        elif state.status == "online" and self._link_status == "offline":
            self.note("clew: The link is back.", "dim")
        self._link_status = state.status

    def open_for_window(self) -> tuple[Api, "Workplace"]:
        """The home that the options name. A link begins to connect, and asks its questions in dialogs."""
        from app.shell.connections.places import place_at

        given = vars(self.options)
        place = place_at(given.get("remote"), given.get("home"))
        self.api = place.open(given.get("profile"), given.get("demo", False))
        self._link_status = "connecting" if place.address else "online"
        return self.api, place

    @property
    def remote_option(self) -> str:
        """To add to a command that the user is to paste into this machine's shell."""
        import shlex
        import subprocess

        words = ["--remote", self.api.connection.address]
        for name in ("home", "profile"):
            words += [f"--{name}", getattr(self.options, name)] if name in self.options else []
        words += ["--demo"] if "demo" in self.options else []
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    @property
    def has_person(self) -> bool:
        return self.actor.is_person

    @property
    def feeds_program(self) -> bool:
        """Standard output is a pipe or a file, and no agent reads it."""
        return not sys.stdout.isatty() and not self.actor.is_agent

    def result(self, document: Any, for_people: Callable[[], object] | str) -> None:
        """Print the command's one JSON document, as the API gave it, or else the same for a person."""
        if self.as_json:
            sys.stdout.flush()
            sys.stdout.buffer.writelines((msgspec.json.encode(document, enc_hook=str), b"\n"))
        elif isinstance(for_people, str):
            self.say(for_people)
        else:
            for_people()

    def say(self, text: str = "", tone: str = "") -> None:
        text = self.safe(text)
        # Several lines are a user's own text, such as a script.
        print(_paint(text if "\n" in text else _with_code(text, sys.stdout), tone, sys.stdout))

    def give(self, text: str) -> None:
        """Print a run's result."""
        if not self.feeds_program:
            self.say(text)
            return
        text = text if "reveal" in self.options else _ESCAPES.sub("\ufffd", text)
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")

    def note(self, text: str, tone: str = "") -> None:
        """Progress and warnings, which stay out of stdout."""
        print(_paint(_with_code(self.safe(text), sys.stderr), tone, sys.stderr), file=sys.stderr, flush=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Any]], empty: str) -> None:
        """Its cells come masked from the API. One that is a status gets that status' colour."""
        shown = cache(lambda text: _one_line(_inert(text)))
        cells = [[shown("" if cell is None else str(cell)) for cell in row] for row in rows]
        if not cells:
            self.say(empty)
            return
        widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
        coloured = sys.stdout.isatty()
        for row, tones in ((headings, ["bold"] * len(headings)), *zip(cells, cells, strict=True)):
            padded = map(str.ljust, row, widths)
            print("  ".join(map(partial(_paint, stream=sys.stdout), padded, tones) if coloured else padded).rstrip())

    def confirm(self, question: str) -> bool:
        """Only a person at a terminal can say yes."""
        return self.ask(f"{question} [y/N]").strip().lower() in ("y", "yes")

    def ask(self, question: str) -> str:
        if not self.has_person:
            raise Refused("This needs a person's answer. Run it at a terminal, or use the window.")
        print(self.safe(question), end=" ", file=sys.stderr, flush=True)
        return sys.stdin.readline().removesuffix("\n")

    def safe(self, text: str) -> str:
        """A line for a person. It may quote what was typed, or a result that was left whole for a pipe."""
        if "remote" in self.options and _ADVISED_COMMAND.search(text):
            self._has_advised_a_command = True
        return _inert(text if "reveal" in self.options else redact(text))

    def fail(self, error: ClewError | OSError) -> int:
        if self.as_json:
            # It may quote what was typed, which no use case has masked.
            self.result(redact_value(self.failure(error)), "")
        self.note(f"clew: {explain(error)}", "bad")
        return getattr(error, "exit_status", 2 if isinstance(error, FileNotFoundError) else 1)

    def close(self) -> None:
        if "api" in vars(self):
            # Otherwise they stay on the server, until somebody has been told.
            if self._link_status == "online":
                with suppress(ClewError):
                    for notice in notices.take(self.api):
                        self.note(f"clew: {notice.message}", "warn")
            if self._has_advised_a_command:
                # As it stands, it would work on this machine's home.
                self.note(f"To a `clew` command named above, add: {self.remote_option}", "dim")
            self.api.close()


def _has_terminal() -> bool:
    try:
        # On Windows NUL passes for a terminal too, but only a real one has a size.
        os.get_terminal_size(sys.stderr.fileno())
    except (OSError, ValueError):
        return False
    return sys.stdin is not None and sys.stdin.isatty()


def _inert(text: str) -> str:
    """Text from files and tools can't steer the terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _CELL_WIDTH else f"{line[: _CELL_WIDTH - 1]}…"


def _paint(text: str, tone: str, stream: Any) -> str:
    colour = _COLOURS.get(_TONES.get(tone.lower(), tone))
    return f"\033[{colour}m{text}\033[0m" if colour and _has_colour(stream) else text


def _with_code(text: str, stream: Any) -> str:
    """On a terminal, a command that a message names is underlined. Elsewhere only its backticks can mark it."""
    return _NAMED_COMMAND.sub("\033[4m\\1\033[24m", text) if "`" in text and _has_colour(stream) else text


def _has_colour(stream: Any) -> bool:
    # Windows' old console prints the codes.
    plain = os.environ.get("NO_COLOR") or (os.name == "nt" and "WT_SESSION" not in os.environ)
    return stream.isatty() and not plain


def _failure(error: ClewError | OSError) -> dict[str, Any]:
    details = {key: getattr(error, key) for key in ("issues", "index", "calls") if hasattr(error, key)}
    status = {"status": "invalid"} if getattr(error, "exit_status", 1) == 2 else {}
    return {"error": explain(error), "code": getattr(error, "code", "io"), **status, **details}
