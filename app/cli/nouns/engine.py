"""Hold one remote client's calls, runs and chats. `clew serve` starts it."""

import argparse

from app.cli.commands import Console, Options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("socket", metavar="SOCKET")
    parser.set_defaults(handler=engine)


def engine(options: Options, console: Console) -> None:
    from engine.remote.engine_process import serve_session

    given = vars(options)
    serve_session(options.socket, given.get("home"), given.get("profile"), given.get("demo", False))
