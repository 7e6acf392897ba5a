"""Open the monitor: every run live, and the health of the crons."""

import argparse

from app.cli.commands import Console, Options
from engine.api import profiles
from engine.errors import NotFound


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--screen", metavar="NAME or NUMBER", help="the screen to show it on, counted from 1")
    parser.add_argument("--full-screen", action=argparse.BooleanOptionalAction, help="else as it was last time")
    parser.set_defaults(handler=open_monitor)


def open_monitor(options: Options, console: Console) -> int:
    from app.shell.startup import start_qt

    application = start_qt()
    from app.cli.main_window import new_main_window
    from app.monitor.placement import prefer
    from app.monitor.standalone import Standalone

    names = [screen.name() for screen in application.screens()]
    known = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
    if options.screen and options.screen.lower() not in known:
        listed = ", ".join(f"{number} ({name})" for number, name in enumerate(names, 1))
        raise NotFound(f"There is no screen {options.screen!r}. There are: {listed}.")
    prefer(screen=options.screen and known[options.screen.lower()], full_screen=options.full_screen)
    api = console.window_api()
    profile = profiles.current(api)
    monitor = Standalone(api, profile, lambda: new_main_window(api.in_profile(profile.name)))
    monitor.show()
    status = application.exec()
    monitor.finish()
    return status
