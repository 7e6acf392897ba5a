"""Collects a run's steps and writes them in batches."""

from collections.abc import Callable
from time import perf_counter

from engine.records.steps import Step
from engine.records.store import RunHeader, RunStore

StepListener = Callable[[list[Step]], object]


class Journal:
    """The steps of one attempt that have yet to be written, and its clock."""

    def __init__(self, store: RunStore, header: RunHeader, listener: StepListener | None) -> None:
        self._store = store
        self._header = header
        self._listener = listener
        self._batch = 0
        self.steps: list[Step] = []
        self.began = perf_counter()

    def now(self) -> float:
        return perf_counter() - self.began

    def flush(self) -> None:
        if self.steps:
            batch = self.steps.copy()
            self.steps.clear()
            self._batch += 1
            try:
                self._store.append(self._header, self._batch, batch)
            finally:
                # What could not be written is still shown.
                if self._listener:
                    self._listener(batch)
