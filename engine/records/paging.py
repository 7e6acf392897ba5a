"""Shows a value of any size a page at a time. Only what is on the page is masked, except for a search."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput, NotFound
from engine.flow.field_paths import FieldPath
from engine.flow.values import media_of, read_as_json, to_text
from engine.records.abridging import Abridger, text_start
from engine.records.masking import BulkMasker
from engine.storage.redact import MASK, redact, secret_spans, start_with_whole_secrets

PAGE_ROWS = 100
MOST_FIELDS = 100
"""Of one row of a page."""
MOST_FOUND = 1000
WHOLE_TEXT = 40_000
"""A text up to this long is sent whole."""

ValueKind = Literal["text", "number", "boolean", "null", "list", "object", "file"]
ValueLook = Literal["table", "tree", "markdown", "text", "media"]

_CELL_LENGTH = 200
_MOST_FILES = 200
_SECRET_MARGIN = 8000
_LINE = re.compile(r".{0,120}\n|.{1,120}(?: |\Z)|.{120}")
_MARKDOWN = re.compile(r"^(?:#{1,6} |```|> |[-*] \S|\d\. \S|\|.+\|$)|\*\*\S|\]\(http", re.MULTILINE)
_KINDS: dict[type, ValueKind] = {str: "text", int: "number", float: "number", bool: "boolean", list: "list"}


class ValueEntry(Struct, frozen=True, array_like=True, gc=False):
    """A row, a field or a line."""

    key: str | int
    kind: ValueKind
    text: str
    """The start of its value."""
    size: int = 0
    """Of a list or an object."""
    parts: "list[ValueEntry]" = []
    """For a row of a page: its first fields or items."""


class ValuePage(Struct, frozen=True):
    total: int
    """How many rows there are, or how many the search found."""
    entries: list[ValueEntry]


class FoundField(Struct, frozen=True):
    path: FieldPath
    entry: ValueEntry


class ValueOutline(Struct, frozen=True):
    """What it takes to show a value at once."""

    kind: ValueKind
    size: int
    """Items, fields or characters."""
    looks: list[ValueLook]
    """The ways to show it, the fitting one first."""
    rows: ValuePage | None = None
    lines: ValuePage | None = None
    """The first page of a long text."""
    text: str | None = None
    """A short text, whole."""
    files: list[dict[str, Any]] = []


class PagedValue:
    """A value, or a part of one, with what has been worked out about it."""

    def __init__(self, value: Any, around: tuple[tuple[dict[str, str], str], ...] = (), is_read: bool = False) -> None:
        """`around` has, for each object that it lies in, the fields that name that object, and its key there.

        `is_read` says that it was read from a text, and so is no file whatever it looks like.
        """
        self.value, self._around, self._is_read = value, around, is_read
        self._parts: dict[str | int, PagedValue] = {}
        self._found: tuple[object, Sequence[int]] = (None, ())

    @classmethod
    def of_output(cls, value: Any, title: str) -> "PagedValue":
        """All that a node titled Password gives is a secret."""
        return cls(value, (({"title": title}, "outputs"), ({}, "value")))

    @cached_property
    def data(self) -> Any:
        """The list or object that it is or, as a text, holds. Otherwise the value."""
        if not isinstance(self.value, str) or self._masked("x") != "x":
            return self.value
        with suppress(InvalidInput, msgspec.DecodeError, RecursionError):
            if len(self.value) > WHOLE_TEXT:
                found = msgspec.json.decode(self.value)
            else:
                found = read_as_json(self.value) if self.value.lstrip().startswith(("{", "[", "```")) else None
            if isinstance(found, dict | list):
                return found
        return self.value

    def part(self, path: FieldPath) -> "PagedValue":
        if not path:
            return self
        key, data = path[0], self.data
        if (part := self._parts.get(key)) is None:
            try:
                real = key if isinstance(data, list) or key in data else _key_masked_as(data, key)
                around = (*self._around, (_naming(data), real)) if isinstance(data, dict) else self._around
                part = PagedValue(data[real], around, self._is_read or data is not self.value)  # type: ignore[arg-type]
            except (LookupError, TypeError):
                raise NotFound("That field is not there. If its name is masked, reveal the secrets first.") from None
            self._parts = {key: part}
        return part.part(path[1:])

    def beside(self, value: Any) -> "PagedValue":
        """Another value, which is masked as if it stood in this one's place."""
        return PagedValue(value, self._around, self._is_read)

    @property
    def may_hold_files(self) -> bool:
        return not self._is_read

    def whole(self, masks: bool) -> Any:
        return self._masked(self.value) if masks else self.value

    def sample(self, masks: bool, most_values: int) -> tuple[Any, bool]:
        """Its start, and whether that is less than all. A long text that holds JSON gives the start of that."""
        is_long = isinstance(self.value, str) and 2000 < len(self.value) < most_values * 1000
        abridger = Abridger(redact if masks else str, most_values, 50)
        start = abridger.start_of(self.data if is_long else self.value)
        start = self._masked(start) if masks else start
        return to_text(start) if is_long else start, abridger.has_cut

    def outline(self, masks: bool) -> ValueOutline:
        value, data = self.value, self.data
        kind = "object" if self._is_read and media_of(value) else _kind_of(value)
        size = len(value) if isinstance(value, str | list | dict) else 0
        looks: list[ValueLook] = ["text"]
        rows = lines = text = None
        if files := self._files():
            looks = ["media"] if kind == "file" else ["media", "table"]
            files = self._masked(files) if masks else files
        elif isinstance(data, dict | list) and data:
            looks = ["table", "tree", "text"] if isinstance(data, list) else ["tree", "table", "text"]
            rows = self.rows(0, "", masks)
        if isinstance(value, str) and size > WHOLE_TEXT:
            lines = None if rows else self.lines(0, "", masks)
        elif isinstance(value, str) or not (rows or files):
            text = to_text(self.whole(masks)) if value is not None else "null"
            if isinstance(value, str) and not rows:
                looks = ["markdown", "text"] if _MARKDOWN.search(text) else ["text", "markdown"]
        return ValueOutline(kind, size, looks, rows, lines, text, [file["$media"] for file in files])

    def rows(self, start: int, search: str, masks: bool) -> ValuePage:
        """The items of a list or the fields of an object. With `search`, those that hold it in any letter case."""
        data = self.data
        if not isinstance(data, dict | list):
            return ValuePage(0, [])
        places = self._places_of(search, masks) if search else range(len(data))
        shown = places[start : start + PAGE_ROWS]
        mask = redact if masks else str
        if isinstance(data, list):
            items = [data[place] for place in shown]
            starts = [_start(item, 2, mask) for item in items]
            keyed = zip(shown, self._masked(starts) if masks else starts, strict=True)
        else:
            keys = self._keys
            items = [data[keys[place]] for place in shown]
            fields = {keys[place]: _start(item, 2, mask) for place, item in zip(shown, items, strict=True)}
            keyed = (self._masked(fields | _naming(data, fields)) if masks else fields).items()  # type: ignore[assignment]
        return ValuePage(
            len(places), [_entry(key, cut, item, 1) for (key, cut), item in zip(keyed, items, strict=False)]
        )

    def lines(self, start: int, search: str, masks: bool) -> ValuePage:
        """The value as text, with long lines broken. Each key is a line's number, or 0 where a line goes on."""
        is_masked_whole = masks and (bool(search) or not isinstance(self.value, str) or self._masked("x") != "x")
        text = self._masked_text if is_masked_whole else self._text
        if not search:
            return ValuePage(text.count, text.entries(range(text.count)[start : start + PAGE_ROWS], masks))
        if self._found[0] != (asked := ("lines", search, masks)):
            self._found = (asked, text.lines_with(search))
        found = self._found[1]
        return ValuePage(len(found), text.entries(found[start : start + PAGE_ROWS], masks, numbers_all=True))

    def fields_with(self, search: str, masks: bool) -> list[FoundField]:
        """The first fields, at any depth, whose name or value holds this text."""
        needle = search.casefold()

        def walk(value: Any, path: FieldPath) -> Iterator[FoundField]:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                is_nested = isinstance(item, dict | list)
                if (isinstance(key, str) and needle in key.casefold()) or (not is_nested and _holds(item, needle)):
                    yield FoundField((*path, key), _entry(key, _start(item, 1, str), item, 0))
                elif is_nested:
                    yield from walk(item, (*path, key))

        data = self._masked_data if masks else self.data
        return list(islice(walk(data, ()), MOST_FOUND)) if isinstance(data, dict | list) else []

    def _places_of(self, search: str, masks: bool) -> Sequence[int]:
        """It looks in the masked value, or else a search would tell what a mask hides."""
        if self._found[0] != (asked := ("rows", search, masks)):
            data, needle = self._masked_data if masks else self.data, search.casefold()
            rows = map(list, data.items()) if isinstance(data, dict) else data
            self._found = (asked, [place for place, row in enumerate(rows) if _holds(row, needle)])
        return self._found[1]

    def _files(self) -> list[dict[str, Any]]:
        values = self.value[:_MOST_FILES] if isinstance(self.value, list) else [self.value]
        return values if not self._is_read and all(map(media_of, values)) else []

    def _masked(self, part: Any) -> Any:
        """Masks something as it would be masked in this value's place."""
        for naming, key in reversed(self._around):
            part = {key: part} | {name: text for name, text in naming.items() if name != key}
        part = BulkMasker([part]).masked(part)
        for _ in self._around:
            part = next(iter(part.values()))
        return part

    @cached_property
    def _keys(self) -> list[str]:
        return list(self.data)

    @cached_property
    def _masked_data(self) -> Any:
        return self._masked(self.data)

    @cached_property
    def _text(self) -> "_BrokenText":
        return _BrokenText(to_text(self.value))

    @cached_property
    def _masked_text(self) -> "_BrokenText":
        return _BrokenText(to_text(self._masked_data if self.data is self.value else self._masked(self.value)))


class _BrokenText:
    """A text, and where each of its lines on the screen starts."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = list(accumulate(map(len, _LINE.findall(text)), initial=0))
        self.count = len(self._starts) - 1

    def lines_with(self, search: str) -> list[int]:
        found = re.finditer(re.escape(search), self._text, re.IGNORECASE)
        return list(dict.fromkeys(bisect_right(self._starts, match.start()) - 1 for match in found))

    def entries(self, places: Sequence[int], masks: bool, numbers_all: bool = False) -> list[ValueEntry]:
        """Lines that are not next to each other must be of a text that is masked already."""
        text, starts = self._text, self._starts
        spans: list[tuple[int, int]] = []
        if masks and places and not numbers_all:
            spans = self._secrets_around(starts[places[0]], starts[places[-1] + 1])
        entries, number, counted = [], 1, 0
        for place in places:
            start, end = starts[place], starts[place + 1]
            number, counted = number + text.count("\n", counted, start), start
            line = text[start:end]
            for low, high in reversed(spans):
                if low < end and high > start:
                    line = line[: max(0, low - start)] + MASK + line[high - start :]
            begins = numbers_all or not start or text[start - 1] == "\n"
            entries.append(ValueEntry(number if begins else 0, "text", line.rstrip("\r\n")))
        return entries

    def _secrets_around(self, start: int, end: int) -> list[tuple[int, int]]:
        """Where the secrets are that reach into this stretch, however far outside it they begin or end."""
        if not start:
            return secret_spans(start_with_whole_secrets(self._text, end + _SECRET_MARGIN))
        for low, high in self._long_secrets:
            if low < end and high > start:
                start, end = min(start, low), max(end, high)
        first = max(0, start - _SECRET_MARGIN)
        return [(first + low, first + high) for low, high in secret_spans(self._text[first : end + _SECRET_MARGIN])]

    @cached_property
    def _long_secrets(self) -> list[tuple[int, int]]:
        """Those that the margin may not hold. It takes a pass over the whole text, which the first page is spared."""
        return [(low, high) for low, high in secret_spans(self._text) if high - low > _SECRET_MARGIN // 2]


def _kind_of(value: Any) -> ValueKind:
    if isinstance(value, dict):
        return "file" if media_of(value) else "object"
    return _KINDS.get(type(value), "null")


def _naming(data: dict[str, Any], without: Any = ()) -> dict[str, str]:
    """The fields by which masking judges an object's other fields."""
    return {
        key: data[key][:_CELL_LENGTH] for key in ("name", "title") if key not in without and type(data.get(key)) is str
    }


def _key_masked_as(data: dict[str, Any], shown: str | int) -> str:
    fitting = [key for key in data if redact(key) == shown] if MASK in str(shown) else []
    if len(fitting) != 1:
        raise KeyError(shown)
    return fitting[0]


def _start(value: Any, depth: int, mask: Any) -> Any:
    """As much of a value as its entry shows: its parts, and the first few of theirs."""
    if isinstance(value, str):
        return text_start(value, _CELL_LENGTH, mask)
    most = (0, 4, MOST_FIELDS)[depth]
    if isinstance(value, list):
        return [_start(item, depth - 1, mask) for item in value[:most]]
    if not isinstance(value, dict) or media_of(value):
        return value
    fields = {key: _start(item, depth - 1, mask) for key, item in islice(value.items(), most)}
    return fields | _naming(value, fields) if fields and len(fields) < len(value) else fields


def _entry(key: str | int, start: Any, whole: Any, depth: int) -> ValueEntry:
    kind = _kind_of(whole)
    if kind not in ("list", "object"):
        return ValueEntry(key, kind, _summary(start, whole))
    parts: list[ValueEntry] = []
    if depth:
        keyed = start.items() if kind == "object" else enumerate(start)
        wholes = islice(whole.values() if kind == "object" else whole, MOST_FIELDS)
        parts = [_entry(name, cut, item, 0) for (name, cut), item in zip(keyed, wholes, strict=False)]
    return ValueEntry(key, kind, _summary(start, whole), len(whole), parts)


def _summary(start: Any, whole: Any) -> str:
    if type(start) is str:
        return start
    if not isinstance(start, dict | list):
        return "null" if start is None else to_text(start)
    if media := media_of(start):
        return str(media.get("file", "file"))
    if isinstance(start, dict):
        shown = [f"{key}: {_short(item)}" for key, item in islice(start.items(), 4)]
    else:
        shown = [_short(item) for item in start[:4]]
    return ", ".join([*shown, "…"] if len(whole) > len(shown) else shown)[:_CELL_LENGTH]


def _short(value: Any) -> str:
    return "[…]" if isinstance(value, list) else "{…}" if _kind_of(value) == "object" else _summary(value, value)


def _holds(value: Any, needle: str) -> bool:
    if type(value) is str:
        return needle in value.casefold()
    if isinstance(value, dict | list):
        return any(_holds(item, needle) for item in (value.values() if isinstance(value, dict) else value))
    return needle in ("null" if value is None else to_text(value))
