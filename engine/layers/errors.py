"""`LayerError`, with the error codes that scripts written for Skill Layers test for."""

from typing import Literal

from engine.errors import ClewError

Code = Literal[
    "CONFLICTS_UNRESOLVED",
    "DESTINATION_EXISTS",
    "IDEMPOTENCY_CONFLICT",
    "INVALID_STATE",
    "LIMIT_EXCEEDED",
    "PATH_UNSAFE",
    "PERMISSION_REQUIRED",
    "SOURCE_MOVED",
    "STALE_INPUT",
    "STORAGE_ERROR",
    "UNSUPPORTED_SOURCE",
]


class LayerError(ClewError):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
