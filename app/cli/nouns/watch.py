"""Have Hermes report trouble and enforce budgets while Clew is closed."""

import argparse
import sys

from app.cli.commands import Console, Options, verbs_of
from engine.api.watch import setup


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(install).add_argument(
        "--deliver", metavar="TARGETS", required=True, help="where the reports go, such as telegram or discord:123"
    )
    add(remove)
    add(status)
    add(check).add_argument("--as-job", action="store_true", help=argparse.SUPPRESS)


def install(options: Options, console: Console) -> None:
    """Add the one Hermes job that watches all profiles, or change where it delivers. It uses no model."""
    change = setup.install(console.api, options.deliver)
    what = "Each minute it looks at all profiles, and reports new trouble once, and its end."
    console.result(change, f"The watch is the job {change.job_id}. {what}")
    console.note(setup.GATEWAY_CAVEAT)
    for warning in change.warnings:
        console.note(warning, "warn")


def remove(options: Options, console: Console) -> None:
    """Take the watch's job away."""
    change = setup.remove(console.api)
    console.result(change, "The watch is removed." if change.job_id else "The watch is not installed.")
    for warning in change.warnings:
        console.note(warning, "warn")


def status(options: Options, console: Console) -> None:
    """Say whether the watch is installed, and whom it tells."""
    found = setup.status(console.api)
    state = f"It delivers to {', '.join(found.deliver)}." if found.is_active else "It is paused."
    installed = f"The watch is the job {found.job_id}, in the profile {found.profile}. {state}"
    console.result(found, installed if found.job_id else "The watch is not installed. See `clew watch install --help`.")


def check(options: Options, console: Console) -> None:
    """Show what the watch's next pass would report. It changes nothing."""
    from engine.api.watch import passes

    if not options.as_job:
        text = passes.preview(console.api)
        console.result({"report": text}, lambda: console.give(text or "Nothing is new."))
    elif text := passes.report(console.api):
        sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
