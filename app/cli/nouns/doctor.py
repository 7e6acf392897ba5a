"""Explain what Clew found on this machine, what is missing, and the remedy."""

import argparse
import importlib.util
import os
import sys
from collections.abc import Iterator

from app.cli.commands import Console, Options
from engine.api.doctor import Finding, examine


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=doctor)


def doctor(options: Options, console: Console) -> int:
    findings = [*examine(console.api), *_window()]

    def for_people() -> None:
        for finding in findings:
            console.say(
                f"{finding.status:<8} {finding.name}: {finding.detail}",
                "" if finding.status == "ok" else finding.status,
            )
            if finding.remedy:
                console.say(f"{'':<8} → {finding.remedy}")

    console.result(
        {"ok": all(finding.status in ("ok", "warning") for finding in findings), "checks": findings}, for_people
    )
    return 1 if any(finding.status == "error" for finding in findings) else 0


def _window() -> Iterator[Finding]:
    """What the window needs of this machine, which need not be the one that Hermes lives on."""
    if not importlib.util.find_spec("PySide6"):
        yield Finding("Window", "ok", "none, as on a server: open one on your own machine with `clew --remote`")
        return
    # Qt Multimedia reports each optional library that it does without.
    os.environ.setdefault("QT_LOGGING_RULES", "qt.multimedia.*=false")
    for name, module in (("Window", "PySide6.QtWidgets"), ("Audio and video", "PySide6.QtMultimedia")):
        try:
            importlib.import_module(module)
            yield Finding(name, "ok", "its libraries load")
        except ImportError as error:
            yield Finding(name, "missing", str(error), "Install the system libraries: packaging/start does.")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        yield Finding("Display", "warning", "there is none", "Only the window and the viewer need one.")
