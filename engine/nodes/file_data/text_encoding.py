"""Turns a file's bytes into text, and text into bytes that fit that file."""

import codecs
import re

from msgspec import Struct

from engine.errors import InvalidInput
from engine.nodes.file_data.options import FileOptions
from engine.storage.byte_order_marks import byte_order_mark, marked_encoding

# Damaged UTF-8, or another script's code page: Western text has neither.
_NOT_WESTERN = rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]|[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]"


class TextStyle(Struct, frozen=True):
    """How a file spells its text."""

    encoding: str = "utf-8"
    line_end: str = "\n"


def decoded(data: bytes, options: FileOptions) -> tuple[str, TextStyle]:
    """The text, with no BOM and with plain line feeds where the file ends its lines otherwise."""
    mark = byte_order_mark(data)
    encoding = marked_encoding(data) or options.encoding or "utf-8"
    try:
        text = data[len(mark) :].decode(encoding)
    except LookupError:
        raise _unknown_encoding(encoding) from None
    except UnicodeDecodeError as error:
        if mark or options.encoding or b"\0" in data or re.search(_NOT_WESTERN, data):
            line = error.object.count(b"\n", 0, error.start) + 1
            cause = _not_text(options) if b"\0" in data and not mark else None
            raise cause or InvalidInput(
                f"{options.name} is not {encoding.upper()} text (line {line}). "
                "Save it as UTF-8, or name its Encoding, such as windows-1251 or shift_jis."
            ) from None
        encoding, text = "cp1252", data.decode("cp1252")
        options.notes.append(f"{options.name} is not UTF-8, and was read as Windows-1252.")
    if "\0" in text:
        raise _not_text(options)
    first_end = re.search(r"\r\n|\n|\r", text) if "\r" in text else None
    line_end = first_end[0] if first_end else "\n"
    if line_end == "\r" and "\n" in text:
        line_end = "\n"
    return text if line_end == "\n" else text.replace(line_end, "\n"), TextStyle(_without_mark(encoding), line_end)


def encoded(text: str, style: TextStyle, name: str) -> bytes:
    if style.line_end != "\n":
        text = re.sub(r"\r?\n", style.line_end, text)
    try:
        return text.encode(style.encoding)
    except LookupError:
        raise _unknown_encoding(style.encoding) from None
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{name} is in the encoding {style.encoding}, which has no {text[error.start]!r}. Nothing was written."
        ) from None


def _without_mark(encoding: str) -> str:
    """So that what is appended does not begin with a BOM."""
    name = codecs.lookup(encoding).name
    return {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(name, name)


def _unknown_encoding(encoding: str) -> InvalidInput:
    return InvalidInput(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or windows-1252.")


def _not_text(options: FileOptions) -> InvalidInput:
    return InvalidInput(
        f"{options.name} is not text: it holds zero bytes. Use a File node for pictures and other binary files. "
        "If it is UTF-16 with no BOM, set the Encoding to utf-16-le."
    )
