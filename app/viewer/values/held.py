"""How the window names a value that the engine holds, and words what it is."""

from msgspec import Struct
from msgspec.structs import replace

from app.text.words import count
from engine.api import Api
from engine.api.values import ValueEntry, ValueOutline
from engine.flow.field_paths import FieldPath

_TONES = {"number": "blue", "boolean": "purple", "null": "muted", "list": "muted", "object": "muted", "file": "teal"}
_NOUNS = {"list": "item", "object": "field", "text": "character"}


class HeldValue(Struct, frozen=True):
    api: Api
    """It masks or reveals."""
    handle: str
    path: FieldPath = ()

    def part(self, path: FieldPath) -> "HeldValue":
        return replace(self, path=(*self.path, *path))


def size_in_words(outline: ValueOutline) -> str:
    if outline.kind == "text" and outline.rows:
        return "JSON in text"
    return count(outline.size, _NOUNS[outline.kind]) if outline.kind in _NOUNS else ""


def entry_text(entry: ValueEntry) -> str:
    """On one line."""
    if entry.kind == "list":
        return f"{count(entry.size, 'item')}  [{_one_line(entry.text)}]" if entry.size else "[]"
    if entry.kind == "object":
        return f"{{{_one_line(entry.text)}}}"
    return _one_line(entry.text) if entry.text.strip() else f'"{_one_line(entry.text)}"'


def entry_tone(entry: ValueEntry) -> str:
    return _TONES.get(entry.kind, "text" if entry.text.strip() else "muted")


def _one_line(text: str) -> str:
    return text.replace("\r", "").replace("\n", " ↵ ").replace("\t", " ")
