"""The user's routines on disk: one private file each."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, InvalidInput, NotFound, explain
from engine.flow.step_parameters import check_name
from engine.flow.values import check_size
from engine.nodes.steps.routine import Routine
from engine.storage.files import MIB, change_mark, new_id, pretty_json, read_json, utc_stamp, write_atomic
from engine.storage.locks import locked
from engine.storage.trash_folder import TrashedFile, TrashFolder

VERSION = 3
"""2 added dependencies, and 3 dates and the answer, which an older Clew would ignore."""
MAX_STEPS = 1000
MAX_FILE_BYTES = 8 * MIB
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,40}")
_ID = re.compile(r"rt_[0-9a-f]{10}")


class RoutineListing(Struct, frozen=True):
    """Every stored routine, by name."""

    routines: list[Routine]
    problems: list[str]
    """Files that can't be read. They hide no other."""


class TrashedRoutine(Struct, frozen=True):
    """A routine that was deleted, or replaced by a new save under its name."""

    id: str
    """In the trash."""
    deleted_at: float
    routine: Routine


def is_routine_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def as_name(typed: str) -> str:
    return "-".join(typed.lower().split())


def routine_name(typed: str) -> str:
    name = as_name(typed)
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{typed[:60]!r} can't name a routine. Use 1 to 41 of a-z, 0-9, _ and -, starting with a letter or digit."
        )
    return name


class RoutineStore:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "routines"
        self._lock = data_dir / "locks" / "routines.lock"
        self._trash = TrashFolder(self.folder, "routine")
        self._known: dict[Path, tuple[tuple[int, int, int], Routine]] = {}

    def listing(self) -> RoutineListing:
        routines, problems = [], []
        for path in self.folder.glob("*.json"):
            try:
                routines.append(self._read(path))
            except FileNotFoundError:
                continue
            except (ClewError, OSError) as error:
                problems.append(explain(error))
        return RoutineListing(sorted(routines, key=lambda routine: routine.name), sorted(problems))

    def stored(self, routine_id: str) -> Routine | None:
        try:
            return self._read(self._path(routine_id)) if is_routine_id(routine_id) else None
        except FileNotFoundError:
            return None

    def named(self, name: str) -> Routine | None:
        found = [routine for routine in self.listing().routines if routine.name == name]
        if len(found) > 1:
            ids = " and ".join(sorted(routine.id for routine in found))
            raise InvalidInput(f"Several routines are named {name}: {ids}. Rename one, by its id.")
        return found[0] if found else None

    def find(self, reference: str) -> Routine:
        """Find a routine by id or by name."""
        if routine := self.stored(reference) or self.named(as_name(reference)):
            return routine
        missing = f"There is no routine {reference[:60]!r}. `clew routine list` shows them."
        raise NotFound(" ".join([missing, *self.listing().problems[:3]]))

    def save(self, routine: Routine, base: Routine | None, trash_base: bool = False) -> Routine:
        """Store a routine in place of `base`, or as a new one. Any change to `base` since then refuses the save."""
        routine_id = base.id if base else new_id("rt", 10)
        saved = replace(routine, id=routine_id, name=routine_name(routine.name), updated_at=utc_stamp())
        data = _encode(_checked(saved))
        with locked(self._lock):
            if self.stored(saved.id) != base:
                raise Conflict(f"The routine {saved.name} was changed or deleted elsewhere. Nothing was saved.")
            if (namesake := self.named(saved.name)) and namesake.id != saved.id:
                raise Conflict(f"There is a routine named {saved.name} already. Choose another name.")
            self._write(saved.id, data, trash_base)
        return saved

    def upgrade(self, routine: Routine, base: Routine) -> None:
        """Stores what Clew itself has added to `base`, unless that has changed meanwhile. It counts as no edit."""
        data = _encode(_checked(routine))
        with locked(self._lock):
            if self.stored(base.id) == base:
                write_atomic(self._path(base.id), data)

    def remove(self, routine: Routine) -> None:
        with locked(self._lock):
            with suppress(FileNotFoundError):
                self._trash.put(self._path(routine.id))
            self._trash.empty_old()

    def trashed(self) -> list[TrashedRoutine]:
        """The routines in the trash, the last deleted first. A damaged one is left out."""
        found = []
        for file in self._trash.files():
            with suppress(ClewError, OSError):
                found.append(_trashed(file))
        return found

    def find_trashed(self, reference: str) -> TrashedRoutine:
        """Find a deleted routine by its id in the trash, its own id or its name. Of several, the last deleted."""
        for entry in self.trashed():
            if reference in (entry.id, entry.routine.id) or entry.routine.name == as_name(reference):
                return entry
        raise NotFound(f"The trash holds no routine {reference[:60]!r}. `clew routine trash` lists it.")

    def restore(self, entry: TrashedRoutine, name: str) -> Routine:
        """Bring one back under this name. What had replaced it goes to the trash in turn."""
        restored = replace(entry.routine, name=routine_name(name))
        with locked(self._lock):
            file = self._trash.find(entry.id, lambda file: "")
            if (namesake := self.named(restored.name)) and namesake.id != restored.id:
                raise Conflict(f"There is a routine named {restored.name} already. Choose another name.")
            self._write(restored.id, _encode(restored), trash_old=True)
            file.path.unlink(missing_ok=True)
        return restored

    def _write(self, routine_id: str, data: bytes, trash_old: bool) -> None:
        path = self._path(routine_id)
        old = self._trash.put(path) if trash_old and path.exists() else None
        try:
            write_atomic(path, data)
        except OSError:
            if old:
                self._trash.take_back(old, path)
            raise
        self._trash.empty_old()

    def _path(self, routine_id: str) -> Path:
        return self.folder / f"{routine_id}.json"

    def _read(self, path: Path) -> Routine:
        mark = change_mark(path)
        known = self._known.get(path)
        if known is None or known[0] != mark:
            known = self._known[path] = (mark, _decode(path, path.stem))
        return known[1]


def _encode(routine: Routine) -> bytes:
    data = pretty_json({"version": VERSION, **msgspec.to_builtins(routine)}) + b"\n"
    if len(data) > MAX_FILE_BYTES:
        number = max(range(len(routine.steps)), key=lambda n: len(msgspec.json.encode(routine.steps[n])))
        raise InvalidInput(f"A routine takes at most {MAX_FILE_BYTES // MIB} MiB. Step {number} is its largest.")
    return data


def _trashed(file: TrashedFile) -> TrashedRoutine:
    return TrashedRoutine(file.id, file.deleted_at, _decode(file.path, file.original_id))


def _decode(path: Path, routine_id: str) -> Routine:
    document = read_json(path, MAX_FILE_BYTES)
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InvalidInput(f"{path} was written by a newer Clew. Upgrade Clew to open it.")
    try:
        if not is_routine_id(routine_id):
            raise InvalidInput("Its name must be rt_ and ten hexadecimal digits.")
        return _checked(replace(msgspec.convert(document, Routine), id=routine_id))
    except (msgspec.ValidationError, InvalidInput) as error:
        raise InvalidInput(f"{path} is not a routine: {error}") from None


def _checked(routine: Routine) -> Routine:
    if not 0 < len(routine.steps) <= MAX_STEPS:
        raise InvalidInput(f"A routine has 1 to {MAX_STEPS:,} steps, and this one would have {len(routine.steps):,}.")
    ids = Counter(step.id for step in routine.steps)
    for name in routine.parameters:
        check_name(name)
    earlier = set[str]()
    for number, step in enumerate(routine.steps):
        try:
            check_size(step.args)
            step.checkpoint.checked()
            if ids[step.id] > 1 or not re.fullmatch(r"s\w+", step.id):
                raise InvalidInput("Its id must start with s, and be its own.")
            if unknown := set(step.parameters) - routine.parameters.keys():
                raise InvalidInput(f"The routine has no parameter {min(unknown)}.")
            if missing := {dependency.step for dependency in step.dependencies} - earlier:
                raise InvalidInput(f"It depends on {min(missing)}, which is no step before it.")
            earlier.add(step.id)
        except InvalidInput as error:
            raise InvalidInput(f"Step {number} ({step.tool}): {error}") from None
    if routine.answer and (
        missing := {routine.answer.step, *routine.answer.reads} - earlier - routine.parameters.keys()
    ):
        raise InvalidInput(f"Its answer uses {min(missing)}, which is no step or parameter.")
    return routine
