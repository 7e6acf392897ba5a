"""Faults that a user can understand and act on. Any other exception is a bug in Clew."""

import errno

_REMEDIES = {
    errno.ENOSPC: "Make room on that disk, and try again.",
    errno.EROFS: "Make that folder writable, and try again.",
    errno.EACCES: "Check the owner and the permissions of it and its folder.",
}


class ClewError(Exception):
    code = "error"
    exit_status = 1


class InvalidInput(ClewError):
    code = "bad_request"
    exit_status = 2


class NotFound(ClewError):
    code = "not_found"
    exit_status = 2


class Conflict(ClewError):
    """What is stored is no longer what the change started from."""

    code = "conflict"


class Refused(ClewError):
    """A rule or a missing consent forbids the action."""

    code = "refused"


class Cancelled(ClewError):
    code = "cancelled"


class Disconnected(Cancelled):
    """The front end itself closed the connection that a call was waiting for."""


class DiskError(ClewError):
    """An OSError, as it leaves the API."""

    code = "io"

    @classmethod
    def of(cls, error: OSError) -> "DiskError":
        fault = cls(explain(error))
        fault.exit_status = 2 if isinstance(error, FileNotFoundError) else 1
        return fault


def explain(error: BaseException) -> str:
    """The cause of any exception, as one message for a person."""
    if isinstance(error, ClewError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        return f"{cause} {_REMEDIES[error.errno]}" if error.errno in _REMEDIES else cause
    return f"{type(error).__name__}: {error}"
