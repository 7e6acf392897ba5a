"""Saves and changes routines, and records who allowed their blocked tools.

A person who picks the steps of their own chat thereby allows them.
What an agent saved, or an import brought, waits for a review.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from engine.errors import Conflict, InvalidInput, Refused
from engine.flow.model import Flow
from engine.learning.transcript import ChatTranscript
from engine.nodes.services import Services
from engine.nodes.steps.checkpoints import Checkpoint, default_checkpoint
from engine.nodes.steps.permission import blocked_steps, claim_of, refuse_flaws, waiting_steps
from engine.nodes.steps.routine import RUN_TYPE, Routine, RoutineStep, flow_of
from engine.nodes.steps.store import RoutineStore, as_name, routine_name
from engine.routines.wiring import traced, wired
from engine.routines.words import free_name
from engine.storage.files import new_id


class RoutineService:
    """The routines of one profile, for a person or for an agent."""

    def __init__(self, services: Services, by_agent: bool = False, store: RoutineStore | None = None) -> None:
        self._services = services
        self._by_agent = by_agent
        self.store = store or RoutineStore(services.data_dir)

    def find(self, reference: str, read_only: bool = False) -> Routine:
        """A routine by id or by name, with its dependencies. If they had to be traced, they are stored."""
        return traced(self._services.home, self.store, self.store.find(reference), keep=not read_only)

    def save(
        self,
        name: str,
        transcript: ChatTranscript,
        numbers: Sequence[int] | None = None,
        checkpoints: Mapping[int, Checkpoint] | None = None,
        overwrite: bool = False,
    ) -> Routine:
        """Make a routine of a chat's calls. `numbers` and the keys of `checkpoints` count those calls."""
        numbers = transcript.suggested if numbers is None else numbers
        if not numbers:
            raise Refused("There is nothing to save: no tool call of that chat succeeded, or none was picked.")
        # Only saving needs these.
        from engine.routines.answers import answer_of
        from engine.routines.suggestions import suggested_parameters

        picked = {n: self._step(transcript, n, (checkpoints or {}).get(n)) for n in numbers}
        home = self._services.home
        steps = wired(transcript, picked, home)
        base = self.store.named(routine_name(name)) if overwrite else None
        if base and self._by_agent and not base.by_agent:
            raise Conflict(
                f"The routine {base.name} is the user's, and an agent can't replace it. Choose another name."
            )
        made = Routine(
            name=name,
            by_agent=self._by_agent,
            chat=transcript.chat.id,
            folder=transcript.folder,
            steps=steps,
            is_traced=True,
            answer=answer_of(transcript, dict(zip(picked, steps, strict=True)), home),
        )
        said = "\n".join(call.typed for call in transcript.calls[: max(picked) + 1] if call.typed)
        made = replace(made, suggestions=suggested_parameters(made, said))
        return self._write(made, base, {step.id for step in steps}, trash_base=True)

    def update(self, base: Routine, changed: Routine) -> Routine:
        """Store an edit. A step that was allowed stays so through a person's edit."""
        if self._by_agent and not base.by_agent:
            raise Refused(f"The routine {base.name} is the user's, and an agent can't change it.")
        waiting = {base.steps[number].id for number in waiting_steps(self._services, base)}
        allowed = {step.id for step in base.steps} - waiting
        if routine_name(changed.name) != base.name:
            self._refer_by_id(base)
        return self._write(replace(changed, by_agent=self._by_agent), base, allowed)

    def allow(self, routine: Routine) -> Routine:
        """Allow its blocked tools. Call only for a person's own answer to a review of its waiting steps."""
        return self._write(replace(routine, by_agent=False), routine, {step.id for step in routine.steps})

    def delete(self, routine: Routine) -> None:
        if self._by_agent and not routine.by_agent:
            raise Refused(f"The routine {routine.name} is the user's, and an agent can't delete it.")
        self._refer_by_id(routine)
        self._services.grants.revoke(routine.id)
        self.store.remove(routine)

    def restore(self, reference: str) -> Routine:
        """Bring one back, under another name if its own is taken. Its blocked tools wait for a review."""
        entry = self.store.find_trashed(reference)
        routine, present = entry.routine, self.store.stored(entry.routine.id)
        if self._by_agent and not (routine.by_agent and (present is None or present.by_agent)):
            raise Refused(f"The routine {routine.name} is the user's, and an agent can't restore it.")
        taken = {other.name for other in self.store.listing().routines if other.id != routine.id}
        restored = self.store.restore(entry, present.name if present else free_name(routine.name, taken))
        self._services.grants.revoke(restored.id)
        return restored

    def to_flow(self, routine: Routine) -> Flow:
        """Make a flow of its steps, with no grants."""
        refuse_flaws(routine)
        flow = replace(flow_of(routine), description=f"Made from the routine {routine.name}.")
        return self._services.library.add(flow, "agent" if self._by_agent else "user")

    def allow_flow(self, routine: Routine, flow: Flow) -> None:
        """Allow the blocked tools of what `to_flow` gave. Call only for a person's own answer to a review."""
        self._give(flow.id, routine, (routine.steps[number] for number in blocked_steps(self._services, routine)))

    def _step(self, transcript: ChatTranscript, number: int, checkpoint: Checkpoint | None) -> RoutineStep:
        if not 0 <= number < len(transcript.calls):
            raise InvalidInput(f"The chat has no call {number}. It made {len(transcript.calls)}, counted from 0.")
        call = transcript.calls[number]
        unproven = "It did not succeed in this chat." if self._by_agent and call.outcome != "done" else ""
        if cause := call.inexact or call.obstacle or unproven:
            raise Refused(f"Nothing was saved, because of step {number} ({call.tool}). {cause} Leave that step out.")
        return RoutineStep(
            new_id("s", 8), call.tool, call.args, (checkpoint or default_checkpoint(call.tool)).checked()
        )

    def _refer_by_id(self, routine: Routine) -> None:
        """Make Run routine nodes name it by id, so that they keep it whatever gets its name next."""
        library = self._services.library
        for flow in (library.get(entry.id) for entry in library.entries() if not entry.problem):
            pointed = {
                key: replace(node, params=node.params | {"routine": routine.id})
                for key, node in flow.nodes.items()
                if node.type == RUN_TYPE and as_name(str(node.params.get("routine"))) == routine.name
            }
            if pointed:
                library.save(replace(flow, nodes=flow.nodes | pointed), flow)

    def _write(self, routine: Routine, base: Routine | None, allowed: set[str], trash_base: bool = False) -> Routine:
        saved = self.store.save(routine, base, trash_base)
        self._services.grants.revoke(saved.id)
        if not self._by_agent:
            blocked = (saved.steps[number] for number in blocked_steps(self._services, saved))
            self._give(saved.id, saved, (step for step in blocked if step.id in allowed))
        return saved

    def _give(self, flow_id: str, routine: Routine, steps: Iterable[RoutineStep]) -> None:
        self._services.grants.give_all(flow_id, [claim_of(routine, step) for step in steps])
