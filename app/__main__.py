"""Runs the `clew` command, as `python -m app`."""

from app.cli.main import run

run()
