"""Open the window. The word `open` may be left out."""

import argparse

from app.cli.commands import Console, Options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="FLOW or PAGE", help="a flow's file, name or id, or a page")
    parser.set_defaults(handler=open_window)


def open_window(options: Options, console: Console) -> int:
    from app.shell.startup import show_window

    return show_window(console.workspace, options.target)
