"""Open the window. The word `open` may be left out."""

import argparse

from app.cli.commands import Console, Options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="FLOW or PAGE", help="a flow's file, name or id, or a page")
    parser.set_defaults(handler=open_window)


def open_window(options: Options, console: Console) -> int:
    from app.shell.process_tuning import freeze_after_start_up
    from app.shell.startup import report_exceptions, start_qt

    api, place = console.open_for_window()
    application = start_qt()
    from app.cli.main_window import new_main_window

    window = new_main_window(api, place)
    report_exceptions(window.profile, lambda text: window.background.post(lambda: window.complain(text)))
    window.open_target(options.target)
    window.show()
    freeze_after_start_up()
    return application.exec()
