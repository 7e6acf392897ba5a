"""A step's checkpoint: what must hold after it for the next step to run."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.bridge.results import failure_of, text_of
from engine.errors import InvalidInput, explain
from engine.flow.tool_step import EXPECTED, check_expectation

KINDS = {
    "exit_ok": "It exits with 0",
    "not_error": "It reports no error",
    "file_exists": "A file exists",
    "output_contains": "It says",
}
# From here up, a status says that the command timed out, could not be started or was killed.
_DID_NOT_RUN = 124


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    kind: str
    expect: str = ""
    """The path or the text, for the kinds that need one."""

    def checked(self) -> "Checkpoint":
        if self.kind not in KINDS:
            raise InvalidInput(f"There is no checkpoint {self.kind!r}. There are: {', '.join(KINDS)}.")
        check_expectation(self.kind, self.expect)
        return self if self.kind in EXPECTED else Checkpoint(self.kind)

    def __str__(self) -> str:
        return f"{self.kind}: {self.expect}" if self.expect else self.kind

    def fault(self, tool: str, result: Any, folder: str, exists: Callable[[str], bool] | None = None) -> str | None:
        """Why it does not hold. A call that failed passes none, whatever it printed or left on disk.

        `exists` looks for a file where commands run, if that is not this machine.
        """
        status = result.get("exit_code") if isinstance(result, dict) else None
        ran_to_its_end = type(status) is int and 0 < status < _DID_NOT_RUN
        # For commands such as grep and diff, whose status is an answer.
        excused = self.kind == "not_error" and tool == "terminal" and ran_to_its_end
        if failure := failure_of(result | {"exit_code": 0} if excused else result):
            return failure
        if self.kind == "exit_ok" and (type(status) is not int or status != 0):
            return f"{tool} gave no exit status."
        if self.kind == "file_exists" and exists:
            return None if exists(self.expect) else f"There is no file {self.expect} where Hermes runs commands."
        if self.kind == "file_exists":
            try:
                (Path(folder) / Path(self.expect).expanduser()).stat()
            except (OSError, RuntimeError, ValueError) as error:
                return explain(error)
        if self.kind == "output_contains":
            output = text_of(result)
            if not any(self.expect in text for text in texts_in(result if output is None else output)):
                return f"The output does not contain {self.expect!r}."
        return None


def default_checkpoint(tool: str) -> Checkpoint:
    return Checkpoint("exit_ok" if tool == "terminal" else "not_error")


def texts_in(value: Any) -> Iterator[str]:
    """Every text of a JSON value, and none of its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
