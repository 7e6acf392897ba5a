"""A writable copy of the demo home, made once."""

import shutil
import time
from pathlib import Path

import platformdirs

import resources
from engine.home.profiles import Home
from engine.storage.files import private_dir
from engine.storage.locks import locked

_DEMO_FLOWS = (
    *("blog-post-writer", "web-research-digest", "json-loop-collect", "local-list-cleanup"),
    *("sales-by-region", "bill-reminders", "approve-expenses", "tidy-contacts"),
)


def demo_home() -> Home:
    folder = platformdirs.user_data_path("clew", appauthor=False) / "demo-home"
    unfinished = folder.with_suffix(".unfinished")
    if not folder.exists() or unfinished.exists():
        with locked(folder.with_suffix(".lock")):
            if not folder.exists() or unfinished.exists():
                # Some parts record paths, so it can't be made elsewhere and then moved.
                unfinished.touch()
                shutil.rmtree(folder, ignore_errors=True)
                _fill(folder)
                unfinished.unlink()
    return Home(folder, demo=True)


def _fill(folder: Path) -> None:
    from engine.demo import crons, layers, routines, skill_counts
    from engine.flow.library import Library
    from engine.flow.templates import Templates
    from engine.storage.grants import Grants

    source = resources.ROOT / "demo"
    # Contents only: an installed copy may be read-only.
    for path in source.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            target = folder / path.relative_to(source)
            shutil.copyfile(path, private_dir(target.parent) / target.name)
    data_dir = folder / "plugin-data" / "clew"
    library, templates = Library(data_dir, Grants(data_dir)), Templates(data_dir)
    for name in _DEMO_FLOWS:
        library.add(templates.get(name).flow)
    crons.fill(folder, time.time())
    skill_counts.seed(Home(folder, demo=True))
    layers.seed(Home(folder, demo=True))
    routines.seed(Home(folder, demo=True))
