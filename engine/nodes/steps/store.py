"""The user's routines on disk: one private file each."""

import re
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, InvalidInput, NotFound, explain
from engine.flow.values import check_size
from engine.nodes.steps.parameters import check_name
from engine.nodes.steps.routine import Routine
from engine.storage.files import MIB, new_id, pretty_json, read_json, utc_stamp, write_atomic
from engine.storage.locks import locked

VERSION = 1
MAX_STEPS = 1000
MAX_FILE_BYTES = 8 * MIB
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,40}")
_ID = re.compile(r"rt_[0-9a-f]{10}")


class Shelf(Struct, frozen=True):
    routines: list[Routine]
    problems: list[str]
    """Files that can't be read. They hide no other."""


def routine_name(typed: str) -> str:
    name = "-".join(typed.lower().split())
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{typed[:60]!r} can't name a routine. Use 1 to 41 of a-z, 0-9, _ and -, starting with a letter or digit."
        )
    return name


class RoutineStore:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "routines"
        self._lock = data_dir / "locks" / "routines.lock"
        self._known: dict[Path, tuple[tuple[int, int, int], Routine]] = {}

    def shelf(self) -> Shelf:
        routines, problems = [], []
        for path in self.folder.glob("*.json"):
            try:
                routines.append(self._read(path))
            except FileNotFoundError:
                continue
            except (ClewError, OSError) as error:
                problems.append(explain(error))
        return Shelf(sorted(routines, key=lambda routine: routine.name), sorted(problems))

    def stored(self, routine_id: str) -> Routine | None:
        try:
            return self._read(self._path(routine_id)) if _ID.fullmatch(routine_id) else None
        except FileNotFoundError:
            return None

    def named(self, name: str) -> Routine | None:
        return next((routine for routine in self.shelf().routines if routine.name == name), None)

    def find(self, reference: str) -> Routine:
        """By id or by name."""
        if routine := self.stored(reference) or self.named("-".join(reference.lower().split())):
            return routine
        missing = f"There is no routine {reference[:60]!r}. `clew routine list` shows them."
        raise NotFound(" ".join([missing, *self.shelf().problems[:3]]))

    def save(self, routine: Routine, base: Routine | None) -> Routine:
        """`base` is the stored routine that this replaces. Any change to it since then refuses the save."""
        routine_id = base.id if base else new_id("rt", 10)
        saved = replace(routine, id=routine_id, name=routine_name(routine.name), updated_at=utc_stamp())
        data = _encode(_checked(saved))
        with locked(self._lock):
            if self.stored(saved.id) != base:
                raise Conflict(f"The routine {saved.name} was changed or deleted elsewhere. Nothing was saved.")
            if (namesake := self.named(saved.name)) and namesake.id != saved.id:
                raise Conflict(f"There is a routine named {saved.name} already. Choose another name.")
            write_atomic(self._path(saved.id), data)
        return saved

    def remove(self, routine: Routine) -> None:
        with locked(self._lock):
            self._path(routine.id).unlink(missing_ok=True)

    def _path(self, routine_id: str) -> Path:
        return self.folder / f"{routine_id}.json"

    def _read(self, path: Path) -> Routine:
        status = path.stat()
        mark = (status.st_mtime_ns, status.st_size, status.st_ino)
        known = self._known.get(path)
        if known is None or known[0] != mark:
            known = self._known[path] = (mark, _decode(path))
        return known[1]


def _encode(routine: Routine) -> bytes:
    data = pretty_json({"version": VERSION, **msgspec.to_builtins(routine)}) + b"\n"
    if len(data) > MAX_FILE_BYTES:
        number = max(range(len(routine.steps)), key=lambda n: len(msgspec.json.encode(routine.steps[n])))
        raise InvalidInput(f"A routine takes at most {MAX_FILE_BYTES // MIB} MiB. Step {number} is its largest.")
    return data


def _decode(path: Path) -> Routine:
    document = read_json(path, MAX_FILE_BYTES)
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InvalidInput(f"{path} was written by a newer Clew. Upgrade Clew to open it.")
    try:
        if not _ID.fullmatch(path.stem):
            raise InvalidInput("Its name must be rt_ and ten hexadecimal digits.")
        return _checked(replace(msgspec.convert(document, Routine), id=path.stem))
    except (msgspec.ValidationError, InvalidInput) as error:
        raise InvalidInput(f"{path} is not a routine: {error}") from None


def _checked(routine: Routine) -> Routine:
    if not 0 < len(routine.steps) <= MAX_STEPS:
        raise InvalidInput(f"A routine has 1 to {MAX_STEPS:,} steps, and this one would have {len(routine.steps):,}.")
    ids = Counter(step.id for step in routine.steps)
    for name in routine.parameters:
        check_name(name)
    for number, step in enumerate(routine.steps):
        try:
            check_size(step.args)
            step.checkpoint.checked()
            if ids[step.id] > 1 or not re.fullmatch(r"s\w+", step.id):
                raise InvalidInput("Its id must start with s, and be its own.")
            if unknown := set(step.parameters) - routine.parameters.keys():
                raise InvalidInput(f"The routine has no parameter {min(unknown)}.")
        except InvalidInput as error:
            raise InvalidInput(f"Step {number} ({step.tool}): {error}") from None
    return routine
