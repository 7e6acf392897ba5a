"""Looks up the routines that Run routine nodes refer to."""

from contextlib import suppress

from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.flow.ports import Port
from engine.flow.targets import RunTarget, RunTargets, name_digest, not_chosen
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.steps.permission import refuse_unless_ready
from engine.nodes.steps.routine import Routine
from engine.nodes.steps.store import RoutineStore


class RoutineTargets:
    def __init__(self, profile: ProfileParts) -> None:
        self._profile = profile
        self._store = RoutineStore(profile.data_dir)

    def routine(self, reference: str) -> Routine:
        try:
            return self._store.find(reference)
        except (ClewError, OSError) as error:
            raise InvalidInput(explain(error)) from None

    def find(self, reference: str) -> RunTarget:
        if not reference.strip():
            return not_chosen("routine")
        with suppress(InvalidInput):
            return self._as_target(self.routine(reference))
        # So that the fault is worded as a front end finds it.
        return self.all().find(reference)

    def all(self) -> RunTargets:
        listing = self._store.listing()
        by_id, by_name = {}, {}
        for routine in listing.routines:
            by_id[routine.id] = target = self._as_target(routine)
            key = name_digest("routine", routine.name)
            by_name[key] = self._fault_of(routine.name) if key in by_name else target
        damaged = {path.stem for path in self._store.folder.glob("*.json")} - by_id.keys()
        by_id |= {routine_id: self._fault_of(routine_id) for routine_id in damaged}
        return RunTargets("routine", by_id, by_name, " ".join(listing.problems[:3]))

    def _as_target(self, routine: Routine) -> RunTarget:
        problem = ""
        try:
            refuse_unless_ready(self._profile, routine)
        except Refused as refusal:
            problem = str(refusal)
        inputs = tuple(Port(name, "text") for name in routine.parameters)
        return RunTarget(routine.id, routine.name, inputs, problem=problem)

    def _fault_of(self, reference: str) -> RunTarget:
        """For a name that several routines have, or the id of a damaged one."""
        try:
            return self._as_target(self.routine(reference))
        except InvalidInput as error:
            return RunTarget(problem=str(error))
