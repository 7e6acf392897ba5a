"""A writable copy of the demo home, made once."""

import os
import shutil
import time
from pathlib import Path

import platformdirs

import resources
from engine.home.profiles import Home
from engine.storage.files import private_dir
from engine.storage.locks import locked

_SKILLS_AGE_S = 90 * 86400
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
    from engine.demo import crons, flow_history, layers, routines, skill_counts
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
    flows = {name: library.add(templates.get(name).flow) for name in _DEMO_FLOWS}
    now, team = time.time(), folder / "profiles" / "team"
    converted = crons.fill(folder, now)
    crons.sign_routes(folder, now)
    crons.fill(team, now)
    _lengthen(team / "skills" / "github" / "review-guide" / "SKILL.md")
    # No run is learned from that is older than its job's skills.
    for skill in folder.rglob("SKILL.md"):
        os.utime(skill, (now, now - _SKILLS_AGE_S))
    skill_counts.seed(Home(folder, demo=True))
    layers.seed(Home(folder, demo=True))
    routines.seed(Home(folder, demo=True))
    flow_history.seed(Home(folder, demo=True), flows, converted, now)


def _lengthen(skill: Path) -> None:
    """Gives it the long table that makes it costly to load."""
    reviewers = ("Ines", "Mira", "Tomas", "Ada")
    rows = (
        f"| service-{n:04} | {reviewers[n % 4]} | {1 + n % 3} working days | Only before a release |\n"
        for n in range(900)
    )
    skill.write_bytes(skill.read_bytes() + "".join(rows).encode())
