"""clew.log, where unexpected errors are kept, with their secrets masked."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from engine.storage.files import MIB, private_dir
from engine.storage.redact import redact


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class _LateFile(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            private_dir(Path(self.baseFilename).parent)
        except OSError:
            return
        super().emit(record)


def keep_log(path: Path) -> None:
    """Log to this file, which is made when there is something to say, and to standard error."""
    for handler in (
        _LateFile(path, maxBytes=MIB, backupCount=1, encoding="utf-8", delay=True),
        logging.StreamHandler(),
    ):
        handler.setFormatter(_RedactingFormatter("%(asctime)s %(name)s %(message)s"))
        for package in ("app", "engine"):
            logging.getLogger(package).addHandler(handler)
