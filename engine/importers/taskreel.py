"""Brings in the routines of the Taskreel plugin. Its database is only read."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound
from engine.flow.tool_step import EXPECTED
from engine.flow.values import check_size
from engine.home.profiles import Home
from engine.home.state_db import connect_read_only
from engine.learning.chats import usual_folder
from engine.nodes.steps.checkpoints import KINDS, Checkpoint, default_checkpoint
from engine.nodes.steps.routine import IMPORTED_FROM, Routine, RoutineStep
from engine.nodes.steps.store import RoutineStore, routine_name
from engine.routines.words import free_name
from engine.storage.files import digest, new_id, parse_json

_CUT_TEXT = 500
_CUT_LIST = 40
_KEPT_STEPS = 40


class ImportedRoutine(Struct, frozen=True):
    """What became of one of Taskreel's routines."""

    name: str
    status: str
    """imported, flagged, present or error."""
    notes: list[str] = []


def taskreel_file(home: Home) -> Path:
    return home.path / "plugin-data" / "taskreel" / "data.db"


def import_routines(
    home: Home, store: RoutineStore, path: Path | None = None, called: str = ""
) -> list[ImportedRoutine]:
    """Copy each routine. Nothing is overwritten, nothing comes twice, and no blocked tool is allowed."""
    path = path or taskreel_file(home)
    if not path.is_file():
        raise NotFound(f"There is no Taskreel database at {path}.")
    try:
        with connect_read_only(path) as db:
            rows = db.execute("SELECT name, steps_json FROM routines ORDER BY name").fetchall()
            exact = _exact_calls(db)
    except sqlite3.Error as error:
        raise InvalidInput(f"{called or path} can't be read as Taskreel's database: {error}.") from None
    folder, reports = usual_folder(home), []
    for name, steps in rows:
        try:
            reports.append(_import(store, str(name), str(steps), exact, folder))
        except ClewError as error:
            reports.append(ImportedRoutine(str(name), "error", [str(error)]))
    return reports


def _checkpoint_from(stored: Any, tool: str) -> Checkpoint:
    """From `{kind, path?, text?}`. Not yet checked."""
    if not isinstance(stored, dict) or not stored.get("kind"):
        return default_checkpoint(tool)
    kind = str(stored["kind"])
    return Checkpoint(kind, str(stored.get(EXPECTED.get(kind)) or ""))


def _import(store: RoutineStore, name: str, stored: str, exact: set[str], folder: str) -> ImportedRoutine:
    origin, present = f"{IMPORTED_FROM}{name}:{digest(stored)[:8]}", store.listing().routines
    if earlier := next((routine for routine in present if routine.chat == origin), None):
        return ImportedRoutine(earlier.name, "present")
    entries = check_size(parse_json(stored, "Its list of steps"))
    if not isinstance(entries, list):
        raise InvalidInput("Its steps are not a list.")
    steps = tuple(_step(number, entry, exact) for number, entry in enumerate(entries))
    notes = [f"Step {number} ({step.tool}): {step.flaw}" for number, step in enumerate(steps) if step.flaw]
    if len(steps) == _KEPT_STEPS and not exact:
        notes.append(
            f"Taskreel's first release kept only the last {_KEPT_STEPS} steps, so earlier ones may be missing."
        )
    wanted = routine_name(name)
    free = free_name(wanted, {routine.name for routine in present})
    saved = store.save(Routine(name=free, chat=origin, folder=folder, steps=steps), None)
    renamed = [f"The name {wanted} was taken."] if free != wanted else []
    return ImportedRoutine(saved.name, "flagged" if notes else "imported", notes + renamed)


def _step(number: int, entry: Any, exact: set[str]) -> RoutineStep:
    if not (isinstance(entry, dict) and isinstance(entry.get("tool"), str) and isinstance(entry.get("args"), dict)):
        raise InvalidInput(f"Step {number} has no tool or no arguments.")
    tool, args = entry["tool"], entry["args"]
    checkpoint = _checkpoint_from(entry.get("checkpoint"), tool)
    damage = "" if digest([tool, args]) in exact else next(_damage(args), "")
    flaw = damage and f"Taskreel's first release stored it with {damage}."
    return RoutineStep(
        new_id("s", 8), tool, args, checkpoint if checkpoint.kind in KINDS else Checkpoint("not_error"), flaw=flaw
    )


def _damage(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        if "[REDACTED]" in value:
            yield "a secret replaced by a mask"
        if len(value) >= _CUT_TEXT and value.endswith("…"):
            yield f"a text cut at {_CUT_TEXT} characters"
    elif isinstance(value, dict | list):
        if isinstance(value, list) and len(value) == _CUT_LIST:
            yield f"a list that may be cut at {_CUT_LIST} items"
        for item in value.values() if isinstance(value, dict) else value:
            yield from _damage(item)


def _exact_calls(db: sqlite3.Connection) -> set[str]:
    """Digests of the calls that were recorded exactly. Later releases mark those, though not their routines."""
    if "lossy" not in {column["name"] for column in db.execute("PRAGMA table_info(steps)")}:
        return set()
    exact = set()
    for tool, args in db.execute("SELECT tool_name, args_json FROM steps WHERE lossy = 0"):
        try:
            exact.add(digest([tool, parse_json(str(args), "")]))
        except InvalidInput:
            continue
    return exact
