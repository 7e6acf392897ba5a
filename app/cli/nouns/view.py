"""Open an image, a sound, a video, a 3D model or a text file in the viewer."""

import argparse
import re
from pathlib import Path

from app.cli.commands import Console, Options
from engine.errors import InvalidInput

_MAX_SIDE = 8192


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("--snapshot", metavar="OUT.png", type=Path, help="save a picture of it, and open no window")
    parser.add_argument(
        "--size", metavar="WxH", type=_size, default=(1280, 960), help="what the snapshot fits in; 1280x960 if left out"
    )
    parser.set_defaults(handler=view)


def view(options: Options, console: Console) -> int:
    from app.shell.startup import start_qt
    from app.viewer.files import viewing

    path = options.file.expanduser().absolute()
    if options.snapshot:
        return _snapshot(path, options.snapshot.expanduser().absolute(), options.size, console)
    with viewing(path) as kind:
        application = start_qt()
    from app.viewer.window import open_file

    window = open_file(path, kind)
    application.exec()
    if window.problem and (window.media or {}).get("path") == str(path):
        raise InvalidInput(window.problem)
    return 0


def _snapshot(path: Path, target: Path, size: tuple[int, int], console: Console) -> int:
    from app.shell.startup import start_qt
    from app.viewer.files import save_png, viewing

    with viewing(path) as kind:
        if target.exists() and target.samefile(path):
            raise InvalidInput(f"The snapshot would replace {path.name} itself. Give it another name.")
        start_qt()
        from PySide6.QtCore import QSize

        from widgets.viewers.files import still_of

        image, facts = still_of(path, kind, QSize(*size))
    save_png(image, target)
    for note in facts.get("notes", ()):
        console.note(note, "warn")
    record = {"kind": kind, "snapshot": target, "width": image.width(), "height": image.height(), **facts}
    console.result(record, f"Saved {target}")
    return 0


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,5})[x×](\d{1,5})", text.lower())
    if not sides or not all(0 < int(side) <= _MAX_SIDE for side in sides.groups()):
        raise argparse.ArgumentTypeError(f"give it as 800x600, with sides of up to {_MAX_SIDE}")
    return int(sides[1]), int(sides[2])
