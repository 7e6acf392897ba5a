"""Routes Hermes' approvals to a person, and proves that it does."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import private
from .calls import Call, moved

# Checked, never run. Several, since the user may have allowed one kind of command for good.
_DANGEROUS_SAMPLES = (
    "rm -rf ./clew-guard-proof",
    "chmod -R 777 ./clew-guard-proof",
    "git reset --hard clew-guard-proof",
)


def prove_guard() -> str:
    """Empty when a dangerous command is held for a person; otherwise why that can't be shown."""
    try:
        from tools import approval

        # "smart" lets a model approve and "off" asks nobody. In this process only a person may.
        private.APPROVAL_MODE.replace(lambda: "manual")
        with asking(Call(0, lambda message: None)) as key:
            # With no listener the command is refused at once, and no plugin is told of a request.
            approval.unregister_gateway_notify(key)
            verdicts = (approval.check_all_command_guards(sample, "local") for sample in _DANGEROUS_SAMPLES)
            held = any(verdict.get("approved") is False for verdict in verdicts)
        return (
            "" if held and callable(approval.resolve_gateway_approval) else "Hermes approved a dangerous sample unasked"
        )
    except Exception as error:
        return f"{type(error).__name__}: {error}"


@contextmanager
def asking(call: Call) -> Iterator[str]:
    """Approvals raised on this thread go to the call's owner."""
    from tools import approval

    key = f"clew-{os.getpid()}-{call.id}"

    def ask(request: dict[str, Any]) -> None:
        call.ask({name: str(request.get(name, "")) for name in ("command", "description")})

    # Hermes takes any answer that it doesn't know as a yes.
    call.on_answer = lambda approved: approval.resolve_gateway_approval(key, "once" if approved else "deny")
    moved("set_current_session_key", "tools.approval_context", "tools.approval")(key)
    approval.register_gateway_notify(key, ask)
    try:
        yield key
    finally:
        approval.unregister_gateway_notify(key)
