"""Open the monitor: every run live, and the health of the crons."""

import argparse

from app.cli.commands import Console, Options
from engine.api import Api, profiles
from engine.errors import Cancelled, NotFound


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
    from app.shell.connections.connecting import ConnectDialog
    from app.text.words import use_clock

    names = [screen.name() for screen in application.screens()]
    known = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
    if options.screen and options.screen.lower() not in known:
        listed = ", ".join(f"{number} ({name})" for number, name in enumerate(names, 1))
        raise NotFound(f"There is no screen {options.screen!r}. There are: {listed}.")
    prefer(screen=options.screen and known[options.screen.lower()], full_screen=options.full_screen)
    api, place = console.open_for_window()
    monitor: Standalone | None = None

    def show(api: Api, profile: profiles.ProfileInfo) -> None:
        nonlocal monitor
        use_clock(api.now)
        monitor = Standalone(api, place.naming(profile), lambda: new_main_window(api.in_profile(profile.name), place))
        monitor.show()

    if api.is_remote:
        _dialog = ConnectDialog(None, place, show, api)
    else:
        show(api, profiles.current(api))
    status = application.exec()
    if monitor is None:
        raise Cancelled(f"The monitor did not connect to {place.name}.")
    monitor.finish()
    return status
