"""Learns one template from what the agent wrote in the same place in several runs.

Each way of getting a piece of one run's text is tried on all the others. What no way explains stays as it was typed.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct

from engine.flow.values import to_text
from engine.learning.clock_findings import clock_findings
from engine.learning.examples import Example, as_typed, slot
from engine.learning.findings import BY_POSITION, COMPUTED, ValueFinding
from engine.learning.lists import lists_in
from engine.learning.prompt_cues import PromptCues
from engine.learning.result_findings import result_findings
from engine.learning.terms import is_number, places_of, stands_in, stems_in, terms_in, words_in

WritingKind = Literal["command", "address", "prose", "json prose"]
"""An address is any argument that says what to work on, such as a path. `json prose` stands inside a JSON string."""
_SEEDS, _MOST_RIVALS, _MOST_LISTS, _LONGEST = 5, 2, 80, 20_000
_MOST_TRIED = 12
_IN_JSON_STRING = re.compile(r'[{,]\s*"[^"]*"\s*:\s*"[^"]*$')
_STARTS_A_COMMAND = re.compile(r"(?:^|[;&|(\n])\s*$")
_IS_A_SETTING = re.compile(r"(?:\s-[\w-]*[= ]?[+-]?|\b(?:sleep|chmod|exit) |&|limit=)$")
GAP = "\0"
AS_WORDS = "| join(' ') }}"
"""How a value ends that is a list of a command's words."""


class LearnedText(Struct, frozen=True):
    template: str
    typed: str
    """Its fixed part, with GAP in place of each value."""
    values: tuple[str, ...] = ()
    """The template's pieces that give values."""
    needs: tuple[str, ...] = ()
    """Conditions without which it might give a wrong text."""
    words_by_position: int = 0
    """How many of its values are words that nothing but their position names."""


class _Span(Struct, frozen=True):
    start: int
    end: int
    finding: ValueFinding
    affinity: int
    """How many words the value's label shares with what stands around it."""
    support: int
    varies: bool

    @property
    def order(self) -> tuple[int, ...]:
        return (self.start - self.end, -self.support, -self.affinity, self.finding.rank)


class TemplateLearner:
    """`known` is what the agent had before any result: its prompt, and the fixed parts of its earlier calls."""

    def __init__(
        self, examples: Sequence[Example], texts: Sequence[str], kind: WritingKind, cues: PromptCues, known: str
    ) -> None:
        self._examples, self._texts, self._kind, self._cues, self._known = examples, texts, kind, cues, known
        pairs = list(zip(examples, texts, strict=True))
        self._sample = pairs[:: math.ceil(len(pairs) / _MOST_TRIED)]
        """Those on which each finding is tried. A whole template is tried on all."""
        self._tried: dict[tuple[str, int], tuple[int, bool]] = {}
        self._places: dict[int, list[tuple[int, str, ValueFinding]]] = {}
        self._blocks: list[ValueFinding] | None = None

    def exact(self) -> LearnedText | None:
        """A template that gives every one of the texts."""
        return next(filter(self._gives_all, self.drafts()), None)

    def drafts(self, least_share: float = 1) -> Iterator[LearnedText]:
        """One for each of a few texts. A value in it is also in this share of all the texts."""
        shapes = [re.sub(r"\d+", "0", text) for text in self._texts]
        counts, seen = Counter(shapes), set[str]()
        for seed in sorted(range(len(shapes)), key=lambda number: -counts[shapes[number]])[:_SEEDS]:
            if len(self._texts[seed]) <= _LONGEST or counts[shapes[seed]] > 1:
                draft = self._draft(seed, max(1, round(least_share * len(self._sample))))
                if draft.template not in seen:
                    seen.add(draft.template)
                    yield draft

    def _gives_all(self, draft: LearnedText) -> bool:
        pairs = zip(self._examples, self._texts, strict=True)
        return all((example.text_of(draft.template) or "").strip() == text.strip() for example, text in pairs)

    def _draft(self, seed: int, least: int) -> LearnedText:
        text, places = self._texts[seed], self._places_in(seed)
        chosen: list[_Span] = []
        needs: list[str] = []
        # The longest first, so that the many small findings inside a copied passage are never tried.
        for length in sorted({len(written) for _, written, _ in places}, reverse=True):
            free = [
                (start, found)
                for start, written, found in places
                if len(written) == length
                and not any(each.start < start + length and start < each.end for each in chosen)
            ]
            spans = [span for start, found in free if (span := self._span(text, start, start + length, found, least))]
            for span in sorted(spans, key=lambda span: span.order):
                if not any(each.start < span.end and span.start < each.end for each in chosen):
                    chosen.append(span)
                    needs += [*span.finding.needs, *_agreement(span, spans)]
        return self._joined(text, sorted(chosen, key=lambda span: span.start), needs)

    def _places_in(self, seed: int) -> list[tuple[int, str, ValueFinding]]:
        """Where the text has something that a finding gives."""
        if seed in self._places:
            return self._places[seed]
        example, text = self._examples[seed], self._texts[seed]
        findings = [*self._list_blocks(), *result_findings(example, text), *clock_findings(example, text, self._cues)]
        self._places[seed] = [
            (start, written, found)
            for found in findings
            for written in [(example.text_of(found.expression) or "") if found.is_block else found.text]
            for start in islice(places_of(written, text), 50)
        ]
        return self._places[seed]

    def _joined(self, text: str, spans: list[_Span], needs: list[str]) -> LearnedText:
        typed = [
            text[start:end]
            for start, end in zip([0, *(s.end for s in spans)], [*(s.start for s in spans), len(text)], strict=True)
        ]
        values = [self._piece(span, text[: span.start]) for span in spans]
        template = "".join(as_typed(fixed) + value for fixed, value in zip(typed, [*values, ""], strict=True))
        held = [need for need in dict.fromkeys(needs) if all(each.value_of(need) is True for each in self._examples)]
        placed = sum(span.finding.rank >= BY_POSITION and bool(words_in(span.finding.text)) for span in spans)
        return LearnedText(template, GAP.join(typed), tuple(values), tuple(held), placed)

    def _piece(self, span: _Span, before: str) -> str:
        found = span.finding
        if found.is_block:
            return found.expression
        is_in_json = self._kind == "json prose" or _IN_JSON_STRING.search(before[-300:])
        needs_escape = is_in_json and not found.is_clock and not found.text.replace(".", "").isdigit()
        return slot(in_json_string(found.expression) if needs_escape else found.expression)

    def _span(self, text: str, start: int, end: int, found: ValueFinding, least: int) -> _Span | None:
        support, varies = self._support(found, least)
        if support < least:
            return None
        around = " ".join([*text[:start].rpartition("\n")[2].split()[-2:], *text[end:].partition("\n")[0].split()[:1]])
        affinity = len(stems_in(found.label) & stems_in(around)) + ("%" in found.label and text[end : end + 1] == "%")
        affinity += found.label == "clock"
        affinity += text[:start].endswith(("$", "€", "£")) and found.expression.endswith("format_number(2)")
        if not varies and not found.is_block and not self._may_be_copied(found, text[:start], affinity):
            return None
        return _Span(start, end, found, affinity, support, varies)

    def _support(self, found: ValueFinding, least: int) -> tuple[int, bool]:
        """In how many of the sample's texts its value stands, and whether that value differs between them."""
        if (key := (found.expression, least)) not in self._tried:
            template, values = found.expression if found.is_block else slot(found.expression), []
            for number, (example, text) in enumerate(self._sample, 1):
                if (value := example.text_of(template)) is not None and (
                    stands_in(value, text) or (found.is_block and not value)
                ):
                    values.append(value)
                elif value is None or number - len(values) > len(self._sample) - least:
                    values = []
                    break
            self._tried[key] = len(values), len(set(values)) > 1
        return self._tried[key]

    def _may_be_copied(self, found: ValueFinding, before: str, affinity: int) -> bool:
        """For a value that never changed, which the agent may as well have known by itself."""
        value, is_prose = found.text, self._kind.endswith("prose")
        if found.is_clock:
            is_typed_date = stands_in(value, self._known) and (found.label != "clock" or value.isalpha())
            return not is_typed_date and (len(value) > 4 or is_prose or bool(affinity) or before.endswith("/"))
        if self._kind == "command" and (
            _STARTS_A_COMMAND.search(before)
            or (_IS_A_SETTING.search(before) and not affinity and value.isalnum() and len(value) < 6)
        ):
            return False
        is_figure = all(map(is_number, terms_in(value))) and bool(terms_in(value))
        if stands_in(value.casefold(), self._known.casefold()):
            return is_figure and is_prose and bool(affinity)
        if is_figure:
            is_list_number = not before.rpartition("\n")[2].strip() and len(value) == 1 and before != ""
            return bool(affinity) or (not is_list_number if is_prose else value not in "012" and found.rank < COMPUTED)
        is_a_word = value.replace(" ", "").isalpha()
        is_a_piece = "regex_findall" in found.expression and not found.is_labelled
        if not words_in(value) or (
            is_a_word
            and is_a_piece
            and not (affinity and found.rank < BY_POSITION and before.rstrip().endswith((":", " is")))
        ):
            return False
        return found.rank <= BY_POSITION or (is_prose and (not is_a_piece or any(map(str.isdigit, value))))

    def _list_blocks(self) -> list[ValueFinding]:
        """A `for` block or a join, for each list whose items the texts go through."""
        if self._blocks is None:
            self._blocks = []
            if self._kind in ("prose", "command") and "item" not in self._examples[0].values:
                by_length = sorted(range(len(self._texts)), key=lambda number: -len(self._texts[number]))[:3]
                for listed in islice(lists_in([self._examples[n] for n in by_length], self._cues), _MOST_LISTS):
                    self._blocks += self._blocks_of(listed.expression, by_length)
        return self._blocks

    def _blocks_of(self, listed: str, numbers: list[int]) -> Iterator[ValueFinding]:
        needs, items, lines = (f"{listed} is not empty",), list[Example](), list[str]()
        for number in numbers:
            example, text = self._examples[number], self._texts[number]
            if not isinstance(values := example.value_of(listed), list) or len(values) > len(text):
                return
            if values and number == numbers[0]:
                for way in _joins(listed, values, text):
                    yield ValueFinding("", slot(way), place=listed, rank=1, needs=needs, is_block=True)
            if self._kind == "command":
                return
            found = _lines_about(values, text.splitlines())
            items += [example.only(item=value) for value in values[: len(found)]]
            lines += found
        is_one_line = len(lines) <= len(numbers) and ("| lines |" in listed or "selectattr" in listed)
        if len(lines) < 2 or is_one_line:
            return
        is_numbered = all(re.match(r"\d+[.)] ", line) for line in lines)
        lines = [line.lstrip("0123456789") for line in lines] if is_numbered else lines
        row = TemplateLearner(items[:30], lines[:30], "prose", self._cues, self._known).exact()
        if row and row.values:
            body = ("{{ loop.index }}" if is_numbered else "") + row.template
            block = f"{{% for item in {listed} %}}{body}{{% if not loop.last %}}\n{{% endif %}}{{% endfor %}}"
            yield ValueFinding("", block, place=listed, rank=1, needs=needs, is_block=True)


def in_json_string(expression: str) -> str:
    return f"({expression} | string | tojson)[1:-1]"


def _agreement(chosen: _Span, spans: list[_Span]) -> list[str]:
    """Where the history can't tell which of two values was meant, the flow is sure only while they are equal."""
    found = chosen.finding
    rivals = {
        span.finding.place: span.finding.expression
        for span in reversed(spans)
        if (span.start, span.affinity, span.support) == (chosen.start, chosen.affinity, chosen.support)
        and span.finding.place != found.place
        and not (span.finding.is_block or found.is_block)
        and (span.finding.rank <= BY_POSITION or found.rank > BY_POSITION)
        and "| length" not in span.finding.expression
        and (not span.varies or (found.rank >= COMPUTED and "| sort(" in found.expression))
        and (found.rank >= COMPUTED or span.finding.rank < COMPUTED)
    }
    return [f"({found.expression}) | string == ({rival}) | string" for rival in list(rivals.values())[:_MOST_RIVALS]]


def _joins(listed: str, items: list[object], text: str) -> Iterator[str]:
    columns = {listed: items}
    if all(isinstance(item, dict) for item in items):
        rows = [item for item in items if isinstance(item, dict)]
        columns = {
            f"{listed} | map(attribute={key!r})": [row.get(key) for row in rows]
            for key in rows[0]
            if key.isidentifier()
        }
    for column, values in columns.items():
        if all(isinstance(value, str | int) and value != "" for value in values):
            for mark in (", ", "; ", " ", ",")[: 4 if len(values) > 1 else 0]:
                if stands_in(mark.join(map(str, values)), text):
                    yield f"{column} | join({mark!r})"


def _lines_about(items: list[object], lines: list[str]) -> list[str]:
    """The run of lines that has one for each item, in order. Empty if there is none."""
    if not 0 < len(items) <= len(lines):
        return []
    terms = [terms_in(to_text(item)) for item in items]
    common = frozenset.intersection(*terms) if len(terms) > 1 else frozenset()
    best, most = [], 0
    for start in range(min(len(lines) - len(items) + 1, 60)):
        window = lines[start : start + len(items)]
        shared = [len((own - common) & terms_in(line)) for own, line in zip(terms, window, strict=True)]
        if all(shared) and sum(shared) > most:
            best, most = window, sum(shared)
    return best
