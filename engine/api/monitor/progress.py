"""How far each running run is."""

import threading
from contextlib import closing, suppress

from msgspec.structs import replace

from engine.api.core.context import OpenProfile
from engine.api.monitor.model import RunProgress
from engine.errors import ClewError
from engine.records.steps import ACTIVE, Step
from engine.records.store import RunStore
from engine.records.view import RunView

_COUNTING_FACTS = ("count", "round", "routed")


class ProgressReader:
    """Keeps a view of each run that was last asked for, with no values, so that each step is read once."""

    def __init__(self, profile: OpenProfile) -> None:
        self._data_dir = profile.home.data_dir
        self._views: dict[str, RunView] = {}
        self._lock = threading.Lock()

    def read(self, run_ids: list[str]) -> dict[str, RunProgress]:
        with self._lock, closing(RunStore(self._data_dir)) as store:
            known, self._views = self._views, {}
            for run_id in run_ids:
                # One damaged or pruned record must not hide the other runs.
                with suppress(ClewError, OSError):
                    view = known.get(run_id)
                    update = store.read(run_id, view.cursor if view else None)
                    update = replace(update, steps=list(map(_without_values, update.steps)))
                    if view:
                        view.fold(update)
                    self._views[run_id] = view or RunView.of(update)
            return {run_id: _progress_of(view) for run_id, view in self._views.items()}


def _without_values(step: Step) -> Step:
    facts = step.facts and {name: value for name, value in step.facts.items() if name in _COUNTING_FACTS}
    return replace(step, outputs=None, facts=facts)


def _progress_of(view: RunView) -> RunProgress:
    statuses = {key: view.status(key) for key, node in view.nodes.items() if node.steps}
    under_way = {key: view.items(key) for key, status in statuses.items() if status in ACTIVE}
    ended = sum(status not in ("queued", *ACTIVE) for status in statuses.values())
    share = (ended + sum(done / max(1, items) for done, items in under_way.values())) / max(1, len(view.nodes))
    progress = RunProgress(ended, len(view.nodes), min(1, share))
    if not under_way:
        return progress
    key = max(under_way, key=lambda key: (bool(view.nodes[key].active), len(view.setup.loops[key])))
    items_ended, items = under_way[key] if view.setup.loops[key] else (0, 0)
    return replace(progress, at_work=view.setup.title(key), items_ended=items_ended, items=items)
