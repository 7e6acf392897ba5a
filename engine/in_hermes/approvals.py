"""Routes Hermes' approvals to a person, and proves that it does."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import private
from .calls import BridgeCall, HermesChanged, moved

# Checked, never run. Several, since the user may have allowed one kind of command for good.
_DANGEROUS_SAMPLES = (
    "rm -rf ./clew-guard-proof",
    "chmod -R 777 ./clew-guard-proof",
    "git reset --hard clew-guard-proof",
)


def prove_guard() -> None:
    """Raises unless a dangerous command is held for a person."""
    from tools import approval

    # "smart" lets a model approve and "off" asks nobody. In this process only a person may.
    private.APPROVAL_MODE.replace(lambda: "manual")
    moved("resolve_gateway_approval", "tools.approval")
    call = BridgeCall(0, lambda message: None)
    with asking(call, key_of(call)):
        # With no listener the command is refused at once, and no plugin is told of a request.
        approval.unregister_gateway_notify(key_of(call))
        verdicts = (approval.check_all_command_guards(sample, "local") for sample in _DANGEROUS_SAMPLES)
        if not any(verdict.get("approved") is False for verdict in verdicts):
            raise HermesChanged("it let a dangerous command pass unasked, by `command_allowlist` or through a plugin")


def key_of(call: BridgeCall) -> str:
    return f"clew-{os.getpid()}-{call.id}"


@contextmanager
def asking(call: BridgeCall, key: str) -> Iterator[None]:
    """Approvals raised on this thread go to the call's owner."""
    from tools import approval

    def ask(request: dict[str, Any]) -> None:
        call.ask({name: str(request.get(name, "")) for name in ("command", "description")})

    # Hermes takes any answer that it doesn't know as a yes.
    call.on_answer = lambda approved: approval.resolve_gateway_approval(key, "once" if approved else "deny")
    moved("set_current_session_key", "tools.approval_context", "tools.approval")(key)
    approval.register_gateway_notify(key, ask)
    try:
        yield
    finally:
        approval.unregister_gateway_notify(key)
