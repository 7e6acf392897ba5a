"""Lets an `execute_code` step carry on in the Python process of the step before it, as calls in one chat do.

Hermes 0.22 keeps one such kernel for each approval key. Hermes 0.19 keeps none.
"""

import os
from contextlib import suppress
from typing import Any

from . import private
from .calls import HermesChanged, Refusal

_LOST = (
    "It uses what an earlier Python step left in memory, and that is gone or has changed since. "
    "Run it again from that step, or put both into one step."
)
_key_after: dict[str, str] = {}
"""The approval key of each kernel, by the id of the last cell that ran in it."""


def report_exit_status() -> None:
    """Patch Hermes to report a kernel's exit status.

    Hermes calls any `sys.exit` in a kernel a success, and drops what it was given.
    """
    with suppress(HermesChanged):
        result_of = private.CELL_RESULT.get()

        def with_exit_status(kernel: Any, key: Any, status: str, payload: dict[str, Any], **options: Any) -> Any:
            result = result_of(kernel, key, status, payload, **options)
            if payload.get("status") == "exit":
                given = str(payload.get("traceback")).removeprefix("SystemExit: ")
                result["kernel"]["exit_is_known"] = True
                if given not in ("0", "None", "False"):
                    result.update(status="error", exit_code=1, error=f"The code ended with sys.exit({given}).")
            return result

        private.CELL_RESULT.replace(with_exit_status)


def take(cell: str, needed: bool) -> str | None:
    """The key of the kernel that is still as `cell` left it. Only one call gets it."""
    key = _key_after.pop(cell, None)
    if key is None and needed:
        raise Refusal(_LOST)
    return key


def keep(key: str, result: Any, needed: bool) -> str:
    """The id by which a later step may take this kernel. Empty if there is none to take."""
    kernel = result.get("kernel") if isinstance(result, dict) else None
    if not isinstance(kernel, dict):
        return ""
    # Hermes keeps only a few kernels, and another one for each working folder.
    if needed and not kernel.get("reused"):
        end(key)
        raise Refusal(_LOST)
    _key_after[cell := os.urandom(8).hex()] = key
    return cell


def end_all() -> None:
    for key in list(_key_after.values()):
        end(key)


def end(key: str) -> None:
    """End the kernel of an approval key, if it has one."""
    from tools.approval import clear_session

    clear_session(key)
