"""How the window reads a value a page at a time, and words what it is."""

from msgspec import Struct
from msgspec.structs import replace

from app.text.words import count
from engine.api import Api, values
from engine.api.own_media import PagedValue
from engine.api.values import FoundField, ValueEntry, ValueOutline, ValuePage
from engine.flow.field_paths import FieldPath
from engine.flow.values import to_text

_TONES = {"number": "blue", "boolean": "purple", "null": "muted", "list": "muted", "object": "muted", "file": "teal"}
_NOUNS = {"list": "item", "object": "field", "text": "character"}


class HeldValue(Struct, frozen=True):
    """A value that the engine holds. Reading it may block."""

    api: Api
    """It masks or reveals."""
    handle: str
    path: FieldPath = ()

    def part(self, path: FieldPath) -> "HeldValue":
        return replace(self, path=(*self.path, *path))

    @property
    def is_masked(self) -> bool:
        return self.api.actor.masking != "none"

    def revealed(self) -> "HeldValue":
        return replace(self, api=self.api.masked_as("none"))

    def outline(self) -> ValueOutline:
        return values.outline(self.api, self.handle, self.path)

    def rows(self, start: int, search: str = "") -> ValuePage:
        return values.rows(self.api, self.handle, self.path, start, search)

    def lines(self, start: int, search: str = "") -> ValuePage:
        return values.lines(self.api, self.handle, self.path, start, search)

    def fields_with(self, search: str) -> list[FoundField]:
        return values.fields_with(self.api, self.handle, self.path, search)

    def text(self) -> str:
        return to_text(values.whole(self.api, self.handle, self.path))


class FileText(Struct, frozen=True):
    """The text of a file that was read here, paged as a HeldValue is."""

    handle: PagedValue
    path: FieldPath = ()
    is_masked: bool = True

    def part(self, path: FieldPath) -> "FileText":
        return replace(self, path=(*self.path, *path))

    def revealed(self) -> "FileText":
        return replace(self, is_masked=False)

    def outline(self) -> ValueOutline:
        return self.handle.part(self.path).outline(self.is_masked)

    def rows(self, start: int, search: str = "") -> ValuePage:
        return self.handle.part(self.path).rows(start, search, self.is_masked)

    def lines(self, start: int, search: str = "") -> ValuePage:
        return self.handle.part(self.path).lines(start, search, self.is_masked)

    def fields_with(self, search: str) -> list[FoundField]:
        return self.handle.part(self.path).fields_with(search, self.is_masked)

    def text(self) -> str:
        return to_text(self.handle.part(self.path).whole(self.is_masked))


ShownValue = HeldValue | FileText


def length_in_words(outline: ValueOutline) -> str:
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
