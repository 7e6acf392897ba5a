"""The `clew` command. It imports only the noun that was asked for, to start quickly."""

import argparse
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from app.cli import nouns
from app.cli.commands import Console, Parser, common_options
from engine import VERSION
from engine.errors import Cancelled, ClewError, InvalidInput

_WINDOW = "open"
_ENDING_SOON = {"flow", "routine", "skill", "cron", "webhook", "watch", "agent"}


def noun_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(nouns.__path__)]


def build_parser(names: Sequence[str], typed_verb: str = "") -> argparse.ArgumentParser:
    parser = Parser(
        prog="clew",
        description="A workbench for Hermes Agent. With no command, or with a flow or a page, it opens the window.",
        parents=[common_options()],
    )
    parser.add_argument("--version", action="version", version=f"Clew {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in names:
        noun = importlib.import_module(f"{nouns.__name__}.{name}")
        of_noun = commands.add_parser(name, help=noun.__doc__, description=noun.__doc__, parents=[common_options()])
        of_noun.typed_verb = typed_verb
        noun.configure(of_noun)
    return parser


def main(arguments: Sequence[str]) -> int:
    console = Console(as_json="--json" in arguments)
    try:
        options = _parse(list(arguments), console)
        console.options = options
        return options.handler(options, console) or 0
    except (ClewError, OSError) as error:
        return console.fail(error) if not isinstance(error, BrokenPipeError) else 1
    except ModuleNotFoundError as error:
        if error.name != "PySide6":
            raise
        advice = "Open one on your own machine, with `clew --remote ADDRESS`."
        return console.fail(ClewError(f"This Clew has no window. {advice}"))
    except KeyboardInterrupt:
        return console.fail(Cancelled("Stopped."))
    finally:
        console.close()


def _parse(arguments: list[str], console: Console) -> argparse.Namespace:
    _, rest = common_options().parse_known_args(arguments)
    names = noun_names()
    # `clew layers` alone names the page.
    if rest and rest[0] in names and (rest != ["layers"] or console.as_json):
        console.failure = getattr(importlib.import_module(f"{nouns.__name__}.{rest[0]}"), "failure", console.failure)
        if rest[1:] and not rest[1].startswith("-"):
            # A mistake is explained by the whole parser, which can list the verbs.
            with suppress(InvalidInput):
                return build_parser(rest[:1], rest[1]).parse_args(arguments)
        return build_parser(rest[:1]).parse_args(arguments)
    if rest and rest[0] in ("-h", "--help", "--version"):
        return build_parser(names).parse_args(arguments)
    return build_parser([_WINDOW]).parse_args([_WINDOW, *arguments])


def run() -> NoReturn:
    # Windows would give a pipe or a file its old code page, which lacks most characters.
    encoding = "utf-8" if os.name == "nt" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    if "CLEW_ASKPASS" in os.environ:
        from engine.remote.askpass import pass_question_on

        status = pass_question_on(" ".join(sys.argv[1:]))
    else:
        if _ENDING_SOON.intersection(sys.argv[1:2]):
            # Looking for cycles among what the imports make would take a tenth of its time.
            gc.set_threshold(1_000_000)
        status = main(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # A call that ignores its interrupt would hold up an ordinary exit. All records are committed by now.
        os._exit(status)
