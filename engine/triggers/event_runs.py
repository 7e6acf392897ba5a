"""The runs that a trigger's cron job starts: one for each event, and one of a flow at a time."""

import time
from contextlib import AbstractContextManager, ExitStack, suppress

from msgspec.structs import replace

from engine.errors import ClewError, Conflict, NotFound, Refused, explain
from engine.flow.graph import Vertex
from engine.flow.model import Flow
from engine.flow.wording import one_line
from engine.home.crons.output_text import run_was_silent
from engine.home.installed_hermes import installed_hermes
from engine.nodes.triggers.kinds import FOLDER, polled_trigger
from engine.nodes.triggers.source import MAX_CHAIN, Findings, TriggerEvent
from engine.nodes.triggers.store import TriggerStore, WaitingEvent
from engine.records.header import RunHeader
from engine.records.options import RunOptions
from engine.run.delivery import MAX_CHARACTERS, defused, message_of, outcome_text
from engine.run.limits import refuse_ungranted
from engine.run.outbox import deliver
from engine.run.resume import UnknownOutcomes
from engine.run.runner import Run
from engine.storage.files import digest
from engine.storage.locks import locked
from engine.triggers.active_flows import is_active
from engine.triggers.looking import source_key
from engine.triggers.routes import record_unstarted
from engine.triggers.schedules import job_options, run_job
from engine.triggers.scripts import Link
from engine.triggers.trigger_consent import NEEDS_ACTIVATING, missing_trigger_consent
from engine.triggers.wakeups import after_attempt, execute_unattended
from engine.workspace import Workspace

_TURN_S = 3000
# Hermes ends a script after an hour, so no further run starts after this.
_POLL_S = 600
_LONGEST_LABEL = 40
_FINE = ("done", "waiting")


def run_on_schedule(workspace: Workspace, flow: Flow, link: Link) -> tuple[bool, str]:
    fresh = workspace.catalog.graph(flow).vertices[link.node].params["fresh"]
    # The blank sets a test value aside, so that the node reads the clock.
    options = replace(job_options(workspace, link), trigger=link.node, inputs={link.node: ""}, fresh=fresh)
    with _turn_of(workspace, flow):
        return run_job(workspace, link, options)


def _turn_of(workspace: Workspace, flow: Flow) -> AbstractContextManager[None]:
    return locked(workspace.data_dir / "locks" / f"triggered-{flow.id}.lock", _TURN_S)


class EventRuns:
    """One poll's work on the events that wait.

    An event leaves the queue only when its run's outcome is handed over. So after a kill, the next poll finds the run
    and finishes it, or delivers its result, and starts no second one.
    """

    def __init__(self, workspace: Workspace, flow: Flow, vertex: Vertex, link: Link, store: TriggerStore) -> None:
        self._workspace, self._flow, self._vertex, self._store = workspace, flow, vertex, store
        self._options = replace(job_options(workspace, link), trigger=link.node, fresh=vertex.params["fresh"])
        self._messages: dict[str, str] = {}
        """By run id, for those that did not fail."""
        self._failures: dict[str, str] = {}
        self._troubles: list[str] = []

    def work_off(self, troubles: list[str]) -> tuple[bool, str]:
        """Whether the job succeeded, and what Hermes is to deliver. `troubles` are those of the look before."""
        self._troubles = list(troubles)
        own_lock = (
            self._workspace.data_dir / "locks" / f"poll-{digest([self._flow.id, self._vertex.node.id])[:16]}.lock"
        )
        with ExitStack() as held:
            try:
                held.enter_context(locked(own_lock, 0))
            except Conflict:
                # An earlier poll is still at work on them.
                return not troubles, " ".join(troubles)
            handled: list[int] = []
            try:
                with _turn_of(self._workspace, self._flow):
                    self._run_waiting(handled)
            except (ClewError, OSError) as error:
                waiting = self._store.state().waiting - len(handled)
                self._troubles.append(f"{explain(error)} Events that wait for a later poll: {waiting:,}.")
            outcome = self._hand_over()
            self._store.note_poll(" ".join([*self._failures.values(), *self._troubles]))
            self._store.finish(handled)
            return outcome

    def _run_waiting(self, handled: list[int]) -> None:
        self._require_ready()
        most, deadline = self._vertex.params.get("max_items"), time.monotonic() + _POLL_S
        started = 0
        while started != most and (waiting := self._store.next_event(handled[-1] if handled else 0)):
            if time.monotonic() > deadline or sum(map(len, self._messages.values())) > MAX_CHARACTERS:
                break
            if not is_active(self._workspace.data_dir, self._flow.id):
                break
            if waiting.run_id:
                self._take_over(waiting)
            else:
                self._run(waiting)
                started += 1
            handled.append(waiting.number)

    def _require_ready(self) -> None:
        """Raises for what would fail every event alike. They wait until it is mended."""
        workspace = self._workspace
        refuse_ungranted(workspace, run := workspace.prepare_run(self._flow, self._options_for(TriggerEvent("", "{}"))))
        if missing_trigger_consent(workspace, workspace.catalog.graph(run.setup.flow), self._vertex.node.id):
            raise Refused(f"{self._vertex.title}: {NEEDS_ACTIVATING}")
        if self._vertex.spec.id == FOLDER:
            from engine.nodes.triggers import folder

            folder.check(polled_trigger(workspace, self._flow.id, self._vertex))

    def _options_for(self, event: TriggerEvent) -> RunOptions:
        return replace(self._options, inputs={self._vertex.node.id: event.value}, chain=event.chain)

    def _run(self, waiting: WaitingEvent) -> None:
        event, options = waiting.event, self._options_for(waiting.event)
        if event.chain > MAX_CHAIN:
            self._troubles.append(f"A chain of flows stops at {MAX_CHAIN}, so nothing ran after {event.label}.")
            return
        try:
            run = self._workspace.prepare_run(self._flow, options)
        except ClewError as error:
            # The flow is ready, so the fault is this event's, which must not hold up the others.
            run_id = record_unstarted(self._workspace, self._flow, options, explain(error))
            self._failures[run_id] = f"{event.label}: {explain(error)}"
            return
        run.begin()
        self._store.assign(waiting.number, run.header.id)
        after_attempt(self._workspace, header := execute_unattended(self._workspace, run))
        self._note(event, header)

    def _take_over(self, waiting: WaitingEvent) -> None:
        """Deal with the run of a poll that was killed."""
        try:
            header = self._workspace.runs.header(waiting.run_id)
        except NotFound:
            # It ended so long ago that it is no longer kept.
            return
        # Once only, since the run itself may be what kills the poll.
        if header.status == "interrupted" and header.attempt == 1:
            with suppress(ClewError):
                refuse_ungranted(self._workspace, run := self._resumption(header.id))
                header = execute_unattended(self._workspace, run)
        after_attempt(self._workspace, header)
        was_sent = header.attempt > 1 and self._options.deliver and not header.unsent
        if header.status != "running" and not (header.status == "done" and was_sent):
            self._note(waiting.event, header)

    def _resumption(self, run_id: str) -> Run:
        """Raises if a call was under way that may have had an effect. A person must resume that."""
        workspace = self._workspace
        try:
            return workspace.prepare_resume(run_id, self._flow)
        except UnknownOutcomes as unknown:
            vertices = workspace.catalog.graph(workspace.runs.setup(run_id).flow).vertices
            nodes = [vertices.get(call.id.partition("#")[0]) for call in unknown.calls]
            if not all(vertex and workspace.catalog.code_of(vertex).effects == "none" for vertex in nodes):
                raise
        return workspace.prepare_resume(run_id, self._flow, {"*": "repeat"})

    def _note(self, event: TriggerEvent, header: RunHeader) -> None:
        runs = self._workspace.runs
        if header.status in _FINE:
            self._messages[header.id] = message_of(runs.view(header.id), runs)
        else:
            self._failures[header.id] = f"{one_line(event.label, _LONGEST_LABEL)}: {outcome_text(runs.view(header.id))}"
        if self._vertex.spec.id == FOLDER and (memory := self._store.memory(source := source_key(self._vertex))):
            from engine.nodes.triggers import folder

            trigger = polled_trigger(self._workspace, self._flow.id, self._vertex)
            self._store.take(source, memory, Findings([], folder.without_departed(trigger, memory, event)))

    def _hand_over(self) -> tuple[bool, str]:
        runs, hermes = self._workspace.runs, installed_hermes(self._workspace.home)
        # One result's [SILENT] would silence them all.
        said = {key: text for key, text in self._messages.items() if text and not run_was_silent(text, text, hermes)}
        failures = [*self._failures.values(), *self._troubles]
        for run_id in (*self._messages, *self._failures):
            # A success with no targets may have been pruned by now.
            with suppress(NotFound):
                # Hermes delivers only the first words of a job that fails, so Clew sends the good results itself.
                if failures and run_id in said:
                    deliver(self._workspace, runs, run_id, said[run_id])
                else:
                    runs.record_delivery(run_id)
        if len(failures) > 1:
            failures[0] = f"(1 of {len(failures)} failures) {failures[0]}"
        return not failures, defused("\n\n".join(failures)) if failures else "\n\n".join(said.values())
