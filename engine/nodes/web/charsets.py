"""The text of an answer, in the charset that it or its server declares."""

import codecs
import re
from contextlib import suppress

from engine.storage.byte_order_marks import byte_order_mark, marked_encoding

_IN_HEADER = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_IN_DOCUMENT = re.compile(r"""<(?:\?xml[^>]*?encoding|meta[^>]*?charset)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
# On the web these names stand for their supersets.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}


def decoded(content: bytes, content_type: str) -> str:
    """As a browser reads it, except that valid UTF-8 is taken for UTF-8 when a server's default says Latin-1."""
    if marked := marked_encoding(content):
        return content.removeprefix(byte_order_mark(content)).decode(marked, "replace")
    declared = []
    for found in (_IN_HEADER.search(content_type), _IN_DOCUMENT.search(content[:4096].decode("latin-1"))):
        with suppress(LookupError):
            declared += [codecs.lookup(found[1]).name] if found else []
    charsets = [_SUPERSETS.get(name, name) for name in declared]
    # Every byte is valid in Windows-1252, so it proves nothing and comes last.
    for charset in (*(name for name in charsets if name != "cp1252"), "utf-8"):
        with suppress(UnicodeError, LookupError):
            return content.decode(charset)
    with suppress(UnicodeError, LookupError):
        return content.decode("cp1252" if "cp1252" in charsets or not charsets else charsets[0], "replace")
    return content.decode("cp1252", "replace")
