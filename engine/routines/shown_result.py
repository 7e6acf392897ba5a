"""A result as a chat's model saw it: the pieces that it could copy, and how a replay finds each again."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from engine.flow.step_dependencies import Dependency, Precision, whole_value_pattern
from engine.learning.transcript import A_PICTURE, ChatCall
from engine.nodes.steps.result_fields import (
    CLOCK,
    DATE,
    SLOT,
    digest_of,
    digest_of_namesakes,
    fields_of,
    has_digit,
    shape_of,
    values_in_lines,
)

PROSE_BYTES = 40
"""From this many bytes of words on, a text is taken to say something of its own."""
_ATOM = re.compile(r"\d+\.\d+(?![^\W_])|[^\W_]+")
_WORD = re.compile(r"""[^\s"'`()\[\]{}<>,;|]+""")
_LABELLED = re.compile(r"[^\W\d][^:=,\t]{0,60}(?::\s|=)\s*[\"']?(.+?)[\"',;]*")
_LINE_NUMBER = re.compile(r"^ *\d+\|", re.MULTILINE)
_LISTS_NAMES = re.compile(
    r"(?:(?:cd [^;&|]+|pwd)\s*(?:&&|;)\s*)*(?:ls|ll|dir|find|fd|tree)\b(?![^;&|]* -\w*[tS])[^;&|]*"
)
_LONGEST_PATTERN = 200


def atoms_in(text: str) -> set[str]:
    """Its words and numbers, in any letter case."""
    return set(_ATOM.findall(text.casefold()))


class ResultPiece(Struct, frozen=True):
    """A part of a result that a model might copy, and where it stands."""

    value: str
    field: str
    line: str = ""
    """Empty if the piece is the whole field."""
    is_labelled: bool = False

    @property
    def is_whole_field(self) -> bool:
        return not self.line

    @property
    def list_field(self) -> str:
        """The start of the fields of the list that it is in, if it is in one."""
        before, bracket, _ = self.field.partition("[")
        return before if bracket else ""

    @property
    def stands_alone(self) -> bool:
        return (self.is_whole_field or self.is_labelled) and "[" not in self.field


class ShownResult:
    """The result of one call, indexed by its words and numbers."""

    def __init__(self, number: int, call: ChatCall) -> None:
        self.number = number
        self._succeeded = call.outcome == "done"
        self.fields = fields_of(as_replayed(call))
        self._text = "\n".join(self.fields.values())
        self._is_a_picture = call.told == A_PICTURE
        self.atoms = set[str]() if self._is_a_picture else atoms_in(self._text)
        is_a_page = call.tool == "read_file" and isinstance(call.told, dict) and call.told.get("truncated")
        self.lines_seen = len(self._text.splitlines()) if is_a_page else 0
        finds_files = call.tool == "search_files" and call.args.get("target") == "files"
        self.is_listing = finds_files or bool(_LISTS_NAMES.fullmatch(str(call.args.get("command", "")).strip()))
        """A list of files, in no order that means anything."""
        self._wholes: dict[tuple[str, Precision, str], str] = {}

    @cached_property
    def timeless_atoms(self) -> set[str]:
        return atoms_in(without_dates_and_times(self._text))

    @property
    def line_count(self) -> int:
        return len(self._text.splitlines())

    @property
    def is_data(self) -> bool:
        return self._succeeded and bool(self.timeless_atoms)

    @property
    def can_be_retold(self) -> bool:
        return self._is_a_picture or (len(self._text.encode(errors="replace")) >= PROSE_BYTES and not self.is_listing)

    @property
    def is_a_time(self) -> bool:
        return len(self.timeless_atoms) < 4 and bool(DATE.search(self._text))

    @cached_property
    def can_be_counted(self) -> bool:
        return (
            self._is_a_picture
            or "\n" in self._text
            or any(atom.replace(".", "").isdigit() for atom in self.timeless_atoms)
        )

    def holds(self, text: str) -> bool:
        return text in self._text

    def pieces_among(self, atoms: set[str], fresh: set[str]) -> list[ResultPiece]:
        """The pieces made only of `atoms`, with one of `fresh`. Of equal ones, the first that stands alone wins."""
        found: dict[str, ResultPiece] = {}
        places = sorted({place for atom in fresh & self.atoms for place in self._places.get(atom, ())})
        for piece in (self._pieces[place] for place in places):
            known = found.get(piece.value)
            if (known is None or piece.stands_alone > known.stands_alone) and atoms_in(piece.value) <= atoms:
                found[piece.value] = piece
        return list(found.values())

    def as_a_whole(self, value: str, precision: Precision, typed: set[str], field: str) -> Dependency:
        chosen_by = " ".join(sorted(self._words[atom] for atom in self._words.keys() & typed)[:40])
        if (key := (field, precision, chosen_by)) not in self._wholes:
            self._wholes[key] = digest_of(self.fields, field, precision, self.lines_seen, chosen_by)
        return Dependency(
            "",
            "result",
            value,
            field=field,
            digest=self._wholes[key],
            precision=precision,
            lines=self.lines_seen,
            chosen_by=chosen_by,
        )

    def locate(self, piece: ResultPiece, typed: set[str], in_code: bool) -> Dependency | None:
        """How a replay finds the piece again. None if only the whole result says why the model picked it."""
        value, text = piece.value, self.fields[piece.field]
        if self.is_listing:
            return Dependency("", "name", value, digest=digest_of_namesakes(self.fields, value))
        is_a_heading = piece.line == " ".join(text.partition("\n")[0].split()) and "\n" in text and "," in piece.line
        if is_a_heading and not has_digit(piece.line):
            return Dependency("", "name", value)
        if "[" in piece.field:
            return None
        if piece.is_whole_field:
            return None if self.lines_seen else Dependency("", "value", value, "any", piece.field)
        line = whole_value_pattern(value).sub(SLOT, piece.line, 1)
        if self._is_found_by(line, piece, typed):
            # In a longer output, a line with no label may mean something else the next time.
            is_plain = piece.is_labelled or "\n" not in text or _is_named(line, typed)
            return Dependency("", "value", value, "any" if is_plain else "no", piece.field, line)
        is_a_mention = in_code and value != piece.line and not has_digit(value) and not self._is_a_row(piece)
        return Dependency("", "name", value) if is_a_mention else None

    def _is_found_by(self, line: str, piece: ResultPiece, typed: set[str]) -> bool:
        if len(line) > _LONGEST_PATTERN or values_in_lines(self.fields[piece.field], line) != [piece.value]:
            return False
        # One row of a table may have been picked for being the largest or the latest, unless the user named it.
        return _is_named(line, typed) or not self._is_a_row(piece)

    def _is_a_row(self, piece: ResultPiece) -> bool:
        alike = self._shapes[piece.field].count(shape_of(piece.line))
        return alike > (2 if piece.is_labelled else 1)

    @cached_property
    def _shapes(self) -> dict[str, list[str]]:
        return {field: list(map(shape_of, text.splitlines())) for field, text in self.fields.items()}

    @cached_property
    def _words(self) -> dict[str, str]:
        """By atom, as the result spells it."""
        return {word.casefold(): word for word in _ATOM.findall(" ".join([self._text, *self.fields]))}

    @cached_property
    def _pieces(self) -> list[ResultPiece]:
        first: dict[tuple[str, bool], ResultPiece] = {}
        for field, text in self.fields.items():
            for piece in _pieces_of(field, text):
                first.setdefault((piece.value, piece.stands_alone), piece)
        return list(first.values())

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """By atom, the pieces that hold it."""
        places: dict[str, list[int]] = {}
        for place, piece in enumerate(self._pieces):
            for atom in atoms_in(piece.value):
                places.setdefault(atom, []).append(place)
        return places


def _pieces_of(field: str, text: str) -> Iterator[ResultPiece]:
    yield ResultPiece(text, field)
    for raw in text.splitlines():
        line = " ".join(raw.split())
        if labelled := _LABELLED.fullmatch(line[: _LONGEST_PATTERN * 10]):
            yield ResultPiece(labelled[1], field, line, is_labelled=True)
        timeless = without_dates_and_times(line)
        words = [word.rstrip(".:!?") for word in _WORD.findall(timeless)]
        names = [word for word in words if not word.isalpha()]
        values = [
            line,
            *(cell.strip(' "') for cell in re.split(r"[,\t|]", raw) if len(cell) <= 60 and not CLOCK.search(cell)),
            *DATE.findall(line),
            *CLOCK.findall(line),
            *names,
            *(name.rpartition("/")[2] for name in names),
            *filter(has_digit, _ATOM.findall(timeless)),
        ]
        yield from (ResultPiece(value, field, line) for value in values if value)


def _is_named(line: str, typed: set[str]) -> bool:
    return any(atom in typed and len(atom) > 1 and not has_digit(atom) for atom in atoms_in(line))


def without_dates_and_times(text: str) -> str:
    return DATE.sub(" ", CLOCK.sub(" ", text))


def as_replayed(call: ChatCall) -> Any:
    """Its result in the form that a replay gets."""
    return _without_line_numbers(call.told) if call.tool == "read_file" else call.told


def _without_line_numbers(told: Any) -> Any:
    if isinstance(told, dict) and isinstance(told.get("content"), str):
        return {"content": _LINE_NUMBER.sub("", told["content"]), "total_lines": 0}
    return ""
