"""A query that is asked again after each change, however fast the changes come."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, QTimer

from app.common.background import Background

Result = TypeVar("Result")


class RepeatedQuery(Generic[Result]):
    """One call is under way at a time, and each is heard from. All that is asked meanwhile makes one more."""

    def __init__(
        self,
        owner: QObject,
        query: Callable[[], Result],
        done: Callable[[Result], object],
        failed: Callable[[Exception], object],
        rest_ms: int = 0,
    ) -> None:
        """`query` runs off the GUI thread. `rest_ms` is the least time between two calls."""
        self._query, self._done, self._failed = query, done, failed
        self._background = Background(owner, lambda message: None, threads=1)
        self._is_wanted = False
        self._rest = QTimer(owner, singleShot=True, interval=rest_ms)
        self._rest.timeout.connect(self._call_if_due)

    def ask(self) -> None:
        self._is_wanted = True
        self._call_if_due()

    def close(self) -> None:
        """No call is made after the one that is under way."""
        self._background.drain()

    def _call_if_due(self) -> None:
        if self._is_wanted and not self._background.busy and not self._rest.isActive():
            self._is_wanted = False
            self._background.run(self._query, self._answered, self._refused)

    def _answered(self, result: Result) -> None:
        self._rest.start()
        self._done(result)

    def _refused(self, error: Exception) -> None:
        self._rest.start()
        self._failed(error)
