"""The three-way merge of one text. Conflicts are data: no marker is ever written into a file."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from engine.line_diff import DiffLines, Hunk, common_end, common_start, hunks_between

Value = TypeVar("Value")


class TextConflict(Struct, frozen=True):
    """Lines that the two sides changed in different ways."""

    base: bytes
    yours: bytes
    theirs: bytes

    @property
    def both(self) -> bytes:
        return self.yours + (_line_end(self.theirs) if self.theirs and _is_open(self.yours) else b"") + self.theirs


MergePiece = bytes | TextConflict


def lines_of(text: bytes) -> DiffLines[bytes]:
    """Split a text into lines. Only a line feed ends a line, as for git."""
    return DiffLines(BytesIO(text).readlines())


def changed_side(base: Value, yours: Value, theirs: Value) -> Value:
    """The side that a merge takes: yours, unless only theirs changed."""
    return theirs if yours == base else yours


def merge_text(base: bytes, yours: bytes, theirs: bytes) -> list[MergePiece]:
    """Merged text and clashes by turns, starting and ending with text.

    An editor that adds a BOM or saves with other line ends changes no line: each is merged as a trait of the file.
    """
    texts = [base, yours, theirs]
    bom = changed_side(*(text.startswith(BOM_UTF8) for text in texts))
    texts = [text.removeprefix(BOM_UTF8) for text in texts]
    crlf = [b"\r" in text and text.count(b"\r\n") == text.count(b"\n") > 0 for text in texts]
    if any(crlf) and all(uniform or b"\r\n" not in text for text, uniform in zip(texts, crlf, strict=True)):
        line_end = b"\r\n" if changed_side(*crlf) else b"\n"
        texts = [text.replace(b"\r\n", b"\n").replace(b"\n", line_end) for text in texts]
    pieces = _merge_lines(*map(lines_of, texts))
    assert isinstance(pieces[0], bytes)
    return [BOM_UTF8 + pieces[0], *pieces[1:]] if bom else pieces


def combined(base: str, yours: str, theirs: str) -> str | None:
    """Two edits of one text together, or None if they clash."""
    pieces = merge_text(*(text.encode(errors="surrogatepass") for text in (base, yours, theirs)))
    return None if clashes_in(pieces) else join(pieces, {}).decode(errors="surrogatepass")


def merge_without_base(yours: bytes, theirs: bytes) -> list[MergePiece]:
    """Merge two texts that have no base. Every difference is a clash, since an addition looks like a deletion."""
    mine, other = lines_of(yours), lines_of(theirs)
    pieces: list[MergePiece] = []
    done = 0
    for hunk in hunks_between(mine, other):
        sides = mine.all[hunk.old_start : hunk.old_end], other.all[hunk.new_start : hunk.new_end]
        pieces += [b"".join(mine.all[done : hunk.old_start]), TextConflict(b"", *map(b"".join, sides))]
        done = hunk.old_end
    return [*pieces, b"".join(mine.all[done:])]


def clashes_in(pieces: Sequence[MergePiece]) -> list[TextConflict]:
    return [piece for piece in pieces if isinstance(piece, TextConflict)]


def join(pieces: Sequence[MergePiece], chosen: Mapping[int, bytes]) -> bytes:
    """Join the pieces into one text.

    `chosen` has the text for each clash, counted from 1. Yours stands in for the rest.
    """
    parts = []
    for index, piece in enumerate(pieces):
        if isinstance(piece, TextConflict):
            text = chosen.get(index // 2 + 1, piece.yours)
            # Typed text must not run into the line after it.
            runs_on = _is_open(text) and (pieces[index + 1] or index + 2 < len(pieces))
            piece = text + _line_end(piece.yours + piece.theirs) if runs_on else text
        parts.append(piece)
    return b"".join(parts)


def _merge_lines(base: DiffLines[bytes], yours: DiffLines[bytes], theirs: DiffLines[bytes]) -> list[MergePiece]:
    pieces: list[MergePiece] = []
    merged: list[bytes] = []
    done = 0
    for start, end, your_span, their_span in _regions(hunks_between(base, yours), hunks_between(base, theirs)):
        merged += base.all[done:start]
        done = end
        if their_span is None or your_span is None:
            merged += yours.all[your_span] if your_span else theirs.all[their_span or slice(0)]
            continue
        mine, other = yours.all[your_span], theirs.all[their_span]
        if mine == other:
            merged += mine
            continue
        most = min(len(mine), len(other))
        head = common_start(mine, 0, other, 0, most)
        tail = common_end(mine, len(mine), other, len(other), most - head)
        sides = (b"".join(side[head : len(side) - tail]) for side in (mine, other))
        pieces += [b"".join([*merged, *mine[:head]]), TextConflict(b"".join(base.all[start:end]), *sides)]
        merged = list(mine[len(mine) - tail :])
    return [*pieces, b"".join([*merged, *base.all[done:]])]


def _regions(yours: list[Hunk], theirs: list[Hunk]) -> Iterator[tuple[int, int, slice | None, slice | None]]:
    """Stretches of the base where changes overlap or touch, with what each side that changed has there."""
    hunks = sorted([(*astuple(hunk), 0) for hunk in yours] + [(*astuple(hunk), 1) for hunk in theirs])
    index = 0
    while index < len(hunks):
        start = end = hunks[index][0]
        starts: list[int | None] = [None, None]
        shifts = [0, 0]
        while index < len(hunks) and hunks[index][0] <= end:
            old_start, old_end, new_start, new_end, side = hunks[index]
            if starts[side] is None:
                starts[side] = new_start - (old_start - start)
            shifts[side] = new_end - old_end
            end = max(end, old_end)
            index += 1
        yield (
            start,
            end,
            None if starts[0] is None else slice(starts[0], end + shifts[0]),
            None if starts[1] is None else slice(starts[1], end + shifts[1]),
        )


def _is_open(text: bytes) -> bool:
    return bool(text) and not text.endswith(b"\n")


def _line_end(text: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in text else b"\n"
