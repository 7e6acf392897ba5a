"""Pointing the crons and webhooks that use a layer's source, or an older export, at its preferred one."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.client import Bridge
from engine.errors import ClewError, Conflict, explain
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.home.skills import Resolution, SkillSet, scan_skills
from engine.home.skills.usage import loads_skills
from engine.home.webhooks import read_routes, update_route
from engine.layers.errors import LayerError
from engine.layers.model import Layer, Move
from engine.layers.on_disk import LayerOnDisk
from engine.layers.store import Store
from engine.storage.files import digest


class RepointPlan(Struct, frozen=True):
    """The moves that would point everything at the export `target`."""

    target: str
    moves: tuple[Move, ...] = ()
    problems: tuple[str, ...] = ()
    review_hash: str = digest([])
    """Of the possible moves."""

    @property
    def possible(self) -> list[Move]:
        return [move for move in self.moves if not move.blocked]


def plan_for(store: Store, layer: Layer, skills: SkillSet | None = None) -> RepointPlan:
    home, target = store.home, layer.preferred
    skills = skills or scan_skills(home, remember=False)
    if not target or skills.resolve(target).status != "found":
        return RepointPlan(target, problems=(skills.resolve(target).message,) if target else ())
    source = LayerOnDisk(store, layer, skills).source_id
    older = {export.name for export in layer.exports} - {target}

    def moved(names: Sequence[str], resolve: Callable[[str], Resolution]) -> tuple[str, ...]:
        def is_outdated(name: str) -> bool:
            found = resolve(name)
            if found.skill is None:
                return name in older and not found.is_bundle
            return found.skill.id == source or found.skill.name in older

        after = [target if is_outdated(name) else name for name in names]
        return tuple(names if after == list(names) else dict.fromkeys(after))

    moves, routes = [], read_routes(home)
    problems = list(routes.problems)
    try:
        for job in read_jobs(home).jobs:
            moves.append(Move("cron", job.id, job.name, job.skills, moved(job.skills, skills.resolve)))
    except (ClewError, OSError) as error:
        problems.append(explain(error))
    for route in filter(loads_skills, routes.routes):
        blocked = "It is a static route. Change it in config.yaml." if route.static else ""
        blocked = blocked or skills.resolve_for_webhook(target).message
        after = moved(route.skills, skills.resolve_for_webhook)
        moves.append(Move("webhook", route.id, route.name, route.skills, after, blocked))
    plan = RepointPlan(target, tuple(move for move in moves if move.before != move.after), tuple(problems))
    return replace(plan, review_hash=digest(plan.possible))


class PartlyRepointed(Conflict):
    """A move failed, and some that were made before it could not be taken back."""


class Repointer:
    """Makes a plan's moves, and takes them back."""

    def __init__(self, home: Home, bridge: Bridge) -> None:
        self._store = Store(home)
        self._crons = CronEditor(home, bridge)

    def apply(self, layer_id: str, moves: Sequence[Move]) -> None:
        """Make all of the reviewed moves, or none."""
        with self._store.lock():
            layer = self._store.find(layer_id)
            if not set(moves) <= set(plan_for(self._store, layer).possible):
                raise LayerError("STALE_INPUT", "A cron, a webhook or the layer changed meanwhile. Review it again.")
            # Stored first, so that whatever a crash leaves can be undone.
            earlier, layer.repointed = layer.repointed, list(moves) or layer.repointed
            self._store.save(layer)
            try:
                self.make_all(moves)
            except PartlyRepointed:
                raise
            except (ClewError, OSError):
                layer.repointed = earlier
                self._store.save(layer)
                raise

    def make_all(self, moves: Sequence[Move]) -> None:
        """Make all of these moves, or none. The caller holds the store's lock."""
        try:
            for move in moves:
                self._make(move)
        except (ClewError, OSError) as error:
            if left := self.take_back(moves):
                raise PartlyRepointed(" ".join([explain(error), *left.values()])) from error
            raise

    def undo(self, layer_id: str) -> list[Move]:
        """Take back the last repointing, and give what was taken back. Skills that were changed since stay."""
        with self._store.lock():
            layer = self._store.find(layer_id)
            moves = layer.repointed
            if not moves:
                raise LayerError("INVALID_STATE", f"{layer.label} has no repointing to undo.")
            left = self.take_back(moves)
            layer.repointed = list(left)
            self._store.save(layer)
        if left:
            raise Conflict(" ".join([f"Undid {len(moves) - len(left)} of {len(moves)}.", *left.values()]))
        return moves

    def take_back(self, moves: Sequence[Move]) -> dict[Move, str]:
        """Gives those that could not be taken back, and why."""
        left = {}
        for move in moves:
            try:
                if self._skills_of(move) not in (None, move.before):
                    self._make(replace(move, before=move.after, after=move.before))
            except (ClewError, OSError) as error:
                left[move] = explain(error)
        return left

    def _skills_of(self, move: Move) -> tuple[str, ...] | None:
        home = self._store.home
        if move.kind == "cron":
            return next((job.skills for job in read_jobs(home).jobs if job.id == move.id), None)
        return next((route.skills for route in read_routes(home).routes if route.id == move.id), None)

    def _make(self, move: Move) -> None:
        changes = {"skills": list(move.after)}
        changed = Conflict(f"The skills of the {move.kind} {move.name} were changed since, and are left as they are.")
        if move.kind == "cron":
            job = read_jobs(self._store.home).find(move.id)
            if job.skills != move.before:
                raise changed
            self._crons.update(job, changes)
        else:
            route = read_routes(self._store.home).find(move.id)
            if route.skills != move.before:
                raise changed
            update_route(self._store.home, route, changes)
