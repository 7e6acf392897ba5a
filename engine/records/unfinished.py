"""Finds a flow's unfinished run. A failure stays in sight until its work is done, whatever other parts run."""

from contextlib import suppress

from engine.errors import ClewError
from engine.records.steps import RESUMABLE
from engine.records.store import RunStore
from engine.records.view import RunView


def unfinished_run(store: RunStore, flow_id: str) -> RunView | None:
    """The run that did not finish, if all runs since were done, but covered only other parts of the flow."""
    headers = [header for header in store.recent(flow_id) if not header.dry_run]
    if not any(header.status in RESUMABLE for header in headers) or headers[0].status != "done":
        return None
    covered: set[str] = set()
    for header in headers:
        setup = store.setup(header.id)
        if header.status in RESUMABLE and not store.is_taken_over(header.id):
            view = store.view(header.id)
            left = {key for key in view.nodes if view.status(key) in RESUMABLE or "error" in view.facts(key)}
            if (left - covered) & store.setup(headers[0].id).flow.nodes.keys():
                return view
        elif header.status == "done":
            covered |= setup.loops.keys()
        if not setup.options.is_partial:
            break
    return None


def flow_statuses(store: RunStore) -> dict[str, str]:
    """The status that each flow shows: that of its latest run, or of its unfinished one."""
    statuses = store.latest_statuses()
    for flow_id in {header.flow_id for header in store.listed() if header.status in RESUMABLE}:
        with suppress(ClewError):
            if unfinished := unfinished_run(store, flow_id):
                statuses[flow_id] = unfinished.header.status
    return statuses
