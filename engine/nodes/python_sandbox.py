"""Runs a Python node's code in pydantic-monty, whose worker processes have no files, network or environment.

The clock and the random numbers follow from the run, so code that is run again for a resume gives the same value.
"""

import atexit
import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from pydantic_monty import Monty, MontyError, MontyRuntimeError, MontySession, MontySyntaxError, OSPolicy

from engine.errors import ClewError, InvalidInput
from engine.flow.values import all_media, check_size, defuse, media_of
from engine.nodes.definition import Call, Values
from engine.nodes.file_data.tables import MAX_CELLS
from engine.nodes.foreign_values import as_json_value
from engine.storage.files import MIB, size_in_words
from engine.storage.redact import start_with_whole_secrets

MAX_MEMORY = 1024 * MIB
MAX_RESULT_BYTES = 128 * MIB
MAX_PRINTED = 64 * 1024
_BRIEF_S = 0.05
_BRIEF_INPUT_BYTES = 64 * 1024
_USES_PER_SESSION = 500
_MOST_WORKERS = 64
# These modules keep state, which fresh globals do not reset.
_KEEPS_STATE = re.compile(r"\b(?:random|uuid|secrets|decimal|os|sys)\b")
_HARNESS = """
import json

# Other objects would leave the sandbox as the text that describes them.
PASSED_AS_THEY_ARE = (
    "NoneType bool int float str bytes set frozenset date time datetime timedelta Decimal UUID PosixPath".split()
)

def listed(value, depth=0):
    if depth > 100:
        raise ValueError("the result of main holds itself, or is nested too deeply")
    if isinstance(value, dict):
        return {key: listed(part, depth + 1) for key, part in value.items()}
    kind = type(value).__name__.rpartition(".")[2]
    if kind in PASSED_AS_THEY_ARE or hasattr(value, "_asdict") or hasattr(value, "__dataclass_fields__"):
        return value
    try:
        parts = iter(value)
    except TypeError:
        raise TypeError(f"the result of main holds a value of the type {kind}, which JSON can't") from None
    return [listed(part, depth + 1) for part in parts]

def run(code, inputs):
    names = {"__name__": "flow"}
    exec(code, names)
    value = names["main"](**json.loads(inputs))
    try:
        return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError):
        return [listed(value)]
"""
_slow_code: set[int] = set()
"""The hashes of code whose last call was not brief."""


class _Printed:
    """What the code prints, up to the limit."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._length = 0

    def add(self, stream: str, text: str) -> None:
        if self._length <= MAX_PRINTED:
            self._parts.append(text)
            self._length += len(text)

    def record_in(self, call: Call) -> None:
        if text := "".join(self._parts):
            rest = "\n… The rest of what it printed is left out." if len(text) > MAX_PRINTED else ""
            call.info["printed"] = start_with_whole_secrets(text, MAX_PRINTED) + rest


class _KeptSession:
    """A session for brief calls, which the items of a loop share. Each call has globals of its own."""

    def __init__(self, call: Call) -> None:
        self.clock, self.uses = call.clock, 0
        self.session = _new_session(call, _BRIEF_S).__enter__()
        try:
            self.session.feed_run(_HARNESS)
        except MontyError:
            self.close()
            raise

    def close(self) -> None:
        self.session.__exit__(None, None, None)


_idle: list[_KeptSession] = []


def try_briefly(call: Call) -> Values | None:
    """None if it is not done at once, or fails. `run_code` then does it again, and says why."""
    code, printed = call.params["code"], _Printed()
    if hash(code) in _slow_code or len(inputs := _inputs_text(call)) > _BRIEF_INPUT_BYTES:
        return None
    try:
        with _brief_session(call) as session:
            answer = session.feed_run(
                "run(code, inputs)", inputs={"code": code, "inputs": inputs}, print_callback=printed.add
            )
        outputs = {"value": _value_of(answer, call)}
    except (MontyError, InvalidInput, OSError):
        return None
    printed.record_in(call)
    return outputs


def run_code(call: Call) -> Values:
    code, printed, began = call.params["code"], _Printed(), time.perf_counter()
    given = {"code": code, "inputs": _inputs_text(call)}
    try:
        with _new_session(call, call.timeout_s) as session:
            session.feed_run(_HARNESS)
            worker = session.worker_pid
            with call.cancellation.waking(lambda: _end_worker(worker)):
                answer = session.feed_run("run(code, inputs)", inputs=given, print_callback=printed.add)
    except MontyError as error:
        call.cancellation.raise_if_cancelled()
        raise _explained(error, call) from None
    finally:
        printed.record_in(call)
        (_slow_code.add if time.perf_counter() - began > _BRIEF_S else _slow_code.discard)(hash(code))
    return {"value": _value_of(answer, call)}


@cache
def _pool() -> Monty:
    # A bundle has the program beside its libraries.
    bundle = getattr(sys, "_MEIPASS", None)
    program = Path(bundle, "monty.exe" if os.name == "nt" else "monty") if bundle else None
    pool = Monty(binary_path=program, max_processes=_MOST_WORKERS).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def _new_session(call: Call, seconds: float) -> MontySession:
    policy: OSPolicy = {
        "datetime": call.clock.now(),
        "sleep": "zero",
        "random_start": {"seed": f"{call.run_id} {call.flow_id} {call.vertex.node.id} {call.item}"},
    }
    if zone := getattr(call.clock.now().tzinfo, "key", None):
        policy["timezone"] = zone
    # A little less than the node has, so that the error can name the line.
    limit = max(seconds - 0.25, seconds * 0.8)
    return _pool().checkout(limits={"max_feed_duration_secs": limit, "max_memory": MAX_MEMORY}, os_policy=policy)


@contextmanager
def _brief_session(call: Call) -> Iterator[MontySession]:
    kept = None
    with suppress(IndexError):
        kept = _idle.pop()
    keeps_state = _keeps_state(call.params["code"])
    if kept and (keeps_state or kept.clock is not call.clock or kept.uses >= _USES_PER_SESSION):
        kept.close()
        kept = None
    kept = kept or _KeptSession(call)
    kept.uses += 1
    try:
        yield kept.session
    except BaseException:
        kept.close()
        raise
    if keeps_state or _idle:
        kept.close()
    else:
        _idle.append(kept)


@lru_cache(maxsize=64)
def _keeps_state(code: str) -> bool:
    return bool(_KEEPS_STATE.search(code))


def _end_worker(process_id: int | None) -> None:
    if process_id:
        with suppress(OSError):
            os.kill(process_id, signal.SIGTERM)


def _inputs_text(call: Call) -> str:
    return msgspec.json.encode(call.inputs).decode()


def _value_of(answer: Any, call: Call) -> Any:
    """The harness gives JSON text, or else the value itself in a list."""
    if not isinstance(answer, str):
        answer = msgspec.json.encode(as_json_value(answer[0], "The result of main")).decode()
    if len(answer) > MAX_RESULT_BYTES:
        size, limit = size_in_words(len(answer)), size_in_words(MAX_RESULT_BYTES)
        raise InvalidInput(f"The result of main is {size}; the limit is {limit}.")
    try:
        value = msgspec.json.decode(answer)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput(f"The result of main can't be used: {error}.") from None
    if len(answer) > 128:
        check_size(value, MAX_CELLS, MAX_RESULT_BYTES)
    return _with_only_given_media(value, all_media(call.inputs)) if '"$' in answer else value


def _with_only_given_media(value: Any, given: list[dict[str, Any]]) -> Any:
    """Code may pass on a file that it was given, but can't make one up."""
    if media_of(value) in given:
        return value
    if isinstance(value, dict):
        keys = defuse(dict.fromkeys(value))
        return {key: _with_only_given_media(part, given) for key, part in zip(keys, value.values(), strict=False)}
    return [_with_only_given_media(part, given) for part in value] if isinstance(value, list) else value


def _explained(error: MontyError, call: Call) -> ClewError:
    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return ClewError(f"The code ended its sandbox, most likely by its time or its memory. {error}")
    own = [frame.line for frame in error.traceback() if frame.filename == "<string>"]
    where, cause = f"Line {own[-1]}: " if own else "", error.display("type-msg")
    match error.exception():
        case TimeoutError() if "limit" in cause:
            cause = f"It timed out after {call.timeout_s:g} s. If it needs longer, raise the node's Timeout."
        case MemoryError():
            cause = f"It needs more memory than the limit of {size_in_words(MAX_MEMORY)}."
        case ImportError() if "'io'" in cause:
            cause += ". The sandbox needs none for CSV: write csv.DictReader(text.splitlines(True))."
        case ImportError():
            cause += ". The sandbox has only part of Python's library. A Command node can run any program."
        case PermissionError():
            cause += ". The sandbox has no files. Wire a Read file or Write file node."
    return InvalidInput(where + cause[:2000])
