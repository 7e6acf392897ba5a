"""Collects a run's steps and writes them in batches."""

from collections.abc import Callable
from time import perf_counter

from engine.run.steps import Step
from engine.run.store import RunStore

Listener = Callable[[list[Step]], object]


class Journal:
    def __init__(self, store: RunStore, run_id: str, listener: Listener | None) -> None:
        self._store = store
        self._run_id = run_id
        self._listener = listener
        self._batches = 0
        self.steps: list[Step] = []
        self.began = perf_counter()

    def flush(self) -> None:
        if self.steps:
            batch = self.steps.copy()
            self.steps.clear()
            self._batches += 1
            try:
                self._store.append(self._run_id, self._batches, batch)
            finally:
                # What could not be written is still shown.
                if self._listener:
                    self._listener(batch)
