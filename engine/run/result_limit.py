"""The limit on what the local nodes of one run may make in all. Each value has a limit too, but a loop makes many."""

import sys
from typing import Any

from engine.errors import InvalidInput
from engine.records.steps import Step
from engine.storage.files import MIB, size_in_words

MAX_RESULT_BYTES = 256 * MIB
_LARGE_LENGTH = 256
_SIZED = (str, list, dict)


class ResultLimit:
    """Adds up the memory that large results take, each once however many steps pass it on."""

    def __init__(self) -> None:
        self._counted: dict[int, Any] = {}
        """By `id`, which is a value's own only while it is held."""
        self._bytes = 0

    def count(self, steps: list[Step]) -> None:
        for step in steps:
            if step.outputs is None:
                continue
            for value in step.outputs.values():
                if type(value) in _SIZED and len(value) > _LARGE_LENGTH and id(value) not in self._counted:
                    self._counted[id(value)] = value
                    # What has been paid for never stops a run.
                    if not step.facts or "signature" not in step.facts:
                        self._bytes += sys.getsizeof(value)
        if self._bytes > MAX_RESULT_BYTES:
            raise InvalidInput(
                f"The results of one run may take {size_in_words(MAX_RESULT_BYTES)} in all. "
                "Look for a node in a loop that copies a large value for each item."
            )
