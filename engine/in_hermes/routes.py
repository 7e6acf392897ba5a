"""Runs a webhook route's script as the gateway does."""

import json
import logging
import subprocess
import threading
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from .calls import BridgeCall, method

_one_at_a_time = threading.Lock()
_ERRORS_KEPT = 8000


@method
def run_script(call: BridgeCall, script: str, payload_json: str, timeout_s: int) -> dict[str, Any]:
    """Payloads travel as text, which keeps numbers that the bridge's JSON has no room for."""
    from gateway.platforms import webhook_filters

    ended: list[subprocess.CompletedProcess[str]] = []
    complaints: list[str] = []

    # Hermes keeps the script's exit status and errors to itself.
    def run(*arguments: Any, **options: Any) -> subprocess.CompletedProcess[str]:
        ended.append(subprocess.run(*arguments, **options))
        return ended[0]

    def overhear(record: logging.LogRecord) -> bool:
        complaints.append(record.getMessage().removeprefix("[webhook] "))
        return False

    watched = SimpleNamespace(**vars(subprocess) | {"run": run})
    with _one_at_a_time, patch.object(webhook_filters, "subprocess", watched):
        webhook_filters.logger.addFilter(overhear)
        try:
            processor = webhook_filters.WebhookRouteProcessor(script_timeout_seconds=timeout_s)
            is_kept, payload = processor.run_route_script(script, json.loads(payload_json))
        except TypeError:
            is_kept, payload, complaints = False, None, ["text can be added only to a payload that is an object"]
        finally:
            webhook_filters.logger.removeFilter(overhear)
    if ended and ended[0].returncode:
        why = f"The script ended with status {ended[0].returncode}, so Hermes drops the event."
    elif complaints:
        why = f"Hermes drops the event: {complaints[-1]}."
    else:
        why = "The script dropped the event: it printed nothing, or asked for silence."
    errors = ended[0].stderr[-_ERRORS_KEPT:] if ended else ""
    return {"payload_json": json.dumps(payload if is_kept else None), "why": "" if is_kept else why, "errors": errors}
