"""Masks a run's record for a program that reads its results."""

from typing import Any

from engine.storage.redact import redact_value, value_without_secrets
from engine.storage.secret_settings import kind_of_name


def record_for_program(record: dict[str, Any]) -> dict[str, Any]:
    """Outputs lose only known secrets and unmistakable keys. Errors, notes and the rest are masked as on a screen."""
    masked = redact_value({name: part for name, part in record.items() if name not in ("nodes", "outputs")})
    if "outputs" in record:
        # What was typed into an input titled Password is no result.
        is_secret = record.get("type") == "input.text" and kind_of_name(record.get("title", "")) == "secret"
        masked["outputs"] = redact_value(record)["outputs"] if is_secret else value_without_secrets(record["outputs"])
    if "nodes" in record:
        masked["nodes"] = {node_id: record_for_program(node) for node_id, node in record["nodes"].items()}
    return masked
