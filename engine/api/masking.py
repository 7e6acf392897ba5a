"""Masks text that never came from a use case, or that was revealed for editing: what the user types, and logs.

All else is masked before it leaves the API.
"""

from engine.storage.redact import MASK, STAND_IN, names_secret, redact, redact_value, secret_spans

__all__ = ["MASK", "STAND_IN", "names_secret", "redact", "redact_value", "secret_spans"]
