"""The byte order mark (BOM) with which a file or an answer says how its text is encoded."""

import codecs

# That of UTF-32 LE starts with that of UTF-16 LE, and so comes first.
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def byte_order_mark(data: bytes) -> bytes:
    """Empty if there is none."""
    return next((mark for mark in _ENCODINGS if data.startswith(mark)), b"")


def marked_encoding(data: bytes) -> str | None:
    """The encoding of what follows the mark."""
    return _ENCODINGS.get(byte_order_mark(data))
