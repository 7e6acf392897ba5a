"""Sends a run's message to the targets that lack it, and keeps on record which ones still do."""

from collections.abc import Sequence

from engine.errors import Conflict
from engine.nodes.services import Services
from engine.records.store import RunHeader, RunStore
from engine.run.delivery import message_of, send
from engine.storage.locks import locked


def deliver(services: Services, store: RunStore, run_id: str, message: str) -> str:
    """Gives what went wrong, if anything."""
    return _send_to(services, store, run_id, store.header(run_id).unsent, message)


def deliver_late(services: Services, store: RunStore, ending: RunHeader, targets: Sequence[str]) -> str:
    """For a job's or a route's run whose last node ends after a resume or an answer, when Hermes no longer waits."""
    view = store.view(ending.id)
    view.update(ending)
    return _send_to(services, store, ending.id, targets, message_of(view, store))


def deliver_again(services: Services, store: RunStore, run_id: str, to_all: bool = False) -> tuple[list[str], str]:
    """Sends a finished run's result to the targets that it did not reach, or to all of its targets.

    Gives those targets, and what went wrong, if anything. No node runs again.
    """
    with locked(services.data_dir / "locks" / "deliver.lock"):
        view = store.view(run_id)
        header, every = view.header, view.setup.options.deliver
        if header.status != "done":
            raise Conflict(f"Run {run_id} has no result to deliver: its status is {header.status}.")
        if not every:
            raise Conflict(f"Run {run_id} has no targets. `clew flow status {run_id}` shows its result.")
        if header.unsent and not header.undelivered:
            raise Conflict(f"The result of run {run_id} is being delivered right now.")
        if not header.unsent and not to_all:
            raise Conflict(f"The result of run {run_id} has been handed over already. Pass --all to send it again.")
        targets = list(every if to_all else header.unsent)
        return targets, _send_to(services, store, run_id, targets, message_of(view, store))


def _send_to(services: Services, store: RunStore, run_id: str, targets: Sequence[str], message: str) -> str:
    failures: dict[str, str] = {}
    for index, target in enumerate(targets):
        if failure := send(services, [target], message):
            failures[target] = failure
        # After each, so that a kill does not make the earlier targets get it twice.
        store.record_delivery(run_id, [*failures, *targets[index + 1 :]], " ".join(failures.values()))
    return " ".join(failures.values())
