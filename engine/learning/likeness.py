"""Writes the conditions under which a new result is like those of some past runs.

A flow repeats the agent's verdict only on such a result.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, Literal

from engine.flow.values import to_text
from engine.learning.examples import as_data, column_of, field_of, grouped, literal
from engine.learning.figures import Figure, FigureBounds, compared
from engine.learning.prompt_cues import PromptCues
from engine.learning.result_findings import first_match, naming_pattern
from engine.learning.terms import MOMENT, NUMBER, TROUBLE, days_named_in

Care = Literal["settled", "trouble", "words", "all"]
"""What must stay as it was: nothing, the lack of trouble, also any fixed wording, or the numbers too."""
_MOST_KINDS = 5
_MOST_FORMS, _MOST_KEYS, _DEEPEST, _LONGEST_LINE = 30, 40, 5, 400
_VARYING = re.compile(
    rf"(?P<time>{MOMENT})|(?P<id>\b(?=\w*\d)(?=\w*[a-f])[0-9a-f]{{7,}}\b)"
    rf"|(?P<number>(?<![\w.])-?{NUMBER}(?![.]?\d))|(?P<blank>\s+)|(?P<copy>\0)"
)
_PATTERNS = {"time": r"[\w:.,+ -]+?", "id": r"\w+", "number": r"-?[\d.]+", "blank": r"\s+", "copy": r".+?"}
_STATE_KEY = re.compile(r"(?i)status|state$|result|health|conclusion|outcome|severity|error|fail|exit_code")
_SAYS_NOTHING = re.compile(r"(?i)(?:^|[\W_])(?:id|pid|seq|ts|uptime|timestamp|epoch|at|run|tick)\W*$")


class Likeness:
    """Gathers the conditions for several results, since a limit in the prompt is for one of them."""

    def __init__(self, cues: PromptCues) -> None:
        self._cues = cues
        self._tests: list[str] = []
        self._figures: list[Figure] = []
        self._care: Care = "all"
        self._copied: Collection[str] = ()
        self.is_whole = True
        """False if some result is free text, of which only a reader can say whether it is as usual."""

    def add(self, name: str, values: Sequence[Any], care: Care, copied: Collection[str] = ()) -> None:
        """`copied` are the pieces that the flow passes on, whatever they are."""
        self._care, self._copied = care, copied
        if care == "settled":
            return
        if care == "trouble":
            self._add_states(name, values, name, 0)
        else:
            self._add_value(name, values, name, 0)

    def conditions(self) -> list[str]:
        return list(dict.fromkeys([*self._tests, *FigureBounds(self._figures, self._cues).conditions()]))

    def _add_states(self, expression: str, values: Sequence[Any], label: str, depth: int) -> None:
        """Of JSON, only the fields that say how something stands, and that have always said the same."""
        read = [as_data(expression, value) for value in values]
        if all(isinstance(value, dict) for _, value in read) and depth < _DEEPEST:
            for key in [key for key in read[0][1] if all(key in value for _, value in read)][:_MOST_KEYS]:
                self._add_states(field_of(expression, key), [value[key] for _, value in read], key, depth + 1)
        elif all(isinstance(value, list) for _, value in read):
            items = [item for _, value in read for item in value]
            keys = list(items[0]) if items and all(isinstance(item, dict) for item in items) else []
            for key in [key for key in keys[:_MOST_KEYS] if all(key in item for item in items)]:
                column, cells = column_of(read[0][0], key), [item[key] for item in items]
                if key == "result" and all(isinstance(cell, str) for cell in cells):
                    if not set(cells) <= set(self._copied):
                        self._add_lack_of_trouble(f"{column} | join(' ')", cells)
                elif all(isinstance(cell, dict) for cell in cells) and depth < _DEEPEST:
                    self._add_states(column, [cells], key, depth + 1)
                elif self._is_steady_state(key, cells):
                    self._tests.append(f"{column} | reject('==', {literal(cells[0])}) is empty")
        elif not depth:
            self._add_lack_of_trouble(expression, values)
        elif self._is_steady_state(label, values):
            self._tests.append(f"{expression} == {literal(values[0])}")

    def _is_steady_state(self, key: str, values: Sequence[Any]) -> bool:
        first = values[0]
        is_state = isinstance(first, bool) or (isinstance(first, str | int) and bool(_STATE_KEY.search(key)))
        return is_state and all(value == first for value in values) and to_text(first) not in self._copied

    def _add_value(self, expression: str, values: Sequence[Any], label: str, depth: int) -> None:
        read = [as_data(expression, value) for value in values]
        kinds = {float if type(value) is int else type(value) for _, value in read}
        if kinds in ({dict}, {list}):
            expression, values = read[0][0], [value for _, value in read]
        if depth > _DEEPEST or (
            self._care != "all" and all(to_text(value).strip() in self._copied for value in values)
        ):
            return
        if kinds == {dict}:
            self._add_object(expression, values, depth)
        elif kinds == {list}:
            self._add_list(expression, values, label, depth)
        elif kinds == {float}:
            self._add_figure(Figure(expression, list(values), label))
        elif all(isinstance(value, str) for value in values):
            self._add_text(expression, values, label)
        elif kinds <= {bool, type(None)}:
            self._tests.append(_among(expression, values))
        else:
            self._add_free_text(expression, values)

    def _add_object(self, expression: str, values: Sequence[dict[str, Any]], depth: int) -> None:
        keys = list(dict.fromkeys(key for value in values for key in value))
        shared = [key for key in keys if all(key in value for value in values)]
        if self._care == "all":
            self.is_whole &= len(keys) <= _MOST_KEYS and keys == shared
            self._tests.append(f"{expression} | keys | reject('in', {literal(keys)}) is empty")
            self._tests.append(f"{expression} | length >= {len(shared)}")
        for key in shared[:_MOST_KEYS]:
            self._add_value(field_of(expression, key), [value[key] for value in values], key, depth + 1)

    def _add_list(self, expression: str, lists: Sequence[list[Any]], label: str, depth: int) -> None:
        lengths, items = {len(each) for each in lists}, [item for each in lists for item in each]
        if not items:
            self._tests.append(f"{expression} is empty")
            return
        self._add_count(f"{expression} | length", sorted(lengths), f"{label} count")
        if all(isinstance(item, dict) for item in items):
            keys = list(dict.fromkeys(key for item in items for key in item))
            shared = [key for key in keys if all(key in item for item in items)][:_MOST_KEYS]
            self.is_whole &= keys == shared or self._care != "all"
            for key in shared:
                self._add_column(column_of(expression, key), [[item[key] for item in each] for each in lists], key)
        else:
            self._add_column(expression, lists, label)

    def _add_count(self, expression: str, lengths: list[int], label: str) -> None:
        if self._care == "all" and len(lengths) == 1:
            self._tests.append(f"{expression} == {lengths[0]}")
        elif self._care == "all" and any(not limit.unit for limit in self._cues.limits):
            self._add_figure(Figure(expression, list(lengths), label))
        elif lengths[0]:
            self._tests.append(f"{expression} > 0")

    def _add_column(self, expression: str, lists: Sequence[list[Any]], label: str) -> None:
        items = [item for each in lists for item in each]
        kinds = set(map(to_text, items))
        if self._care == "all" and (self._cues.minds_today or self._cues.minds_age):
            self.is_whole &= not any(days_named_in(item) for item in items if isinstance(item, str))
        if all(type(item) in (int, float) for item in items):
            self._add_figure(Figure(expression, items, label, is_list=True))
        elif all(isinstance(item, dict) for item in items) and expression.count("map(") < _DEEPEST:
            self._add_list(expression, lists, label, 0)
        elif any(isinstance(item, dict | list) for item in items):
            self._add_free_text(expression, lists)
        elif self._care != "all" and kinds <= set(self._copied):
            return
        elif (
            self._care == "all"
            and len(kinds) > 1
            and all(each == lists[0] for each in lists)
            and len(lists[0]) <= _MOST_FORMS
        ):
            self._tests.append(f"{expression} == {literal(lists[0])}")
        elif all(isinstance(item, str) for item in items):
            self._add_text(f"{expression} | join('\\n')", ["\n".join(each) for each in lists], label, is_column=True)
        elif len(kinds) <= 2:
            self._tests.append(f"{expression} | reject('in', {literal(list(dict.fromkeys(items)))}) is empty")

    def _add_text(self, expression: str, texts: Sequence[str], label: str, is_column: bool = False) -> None:
        lines = [[line.strip() for line in text.splitlines() if line.strip()] for text in texts]
        if not any(lines):
            self._tests.append(f"{expression} is empty")
            return
        is_dated = (self._cues.minds_age and re.search(MOMENT, texts[0])) or (
            self._cues.minds_today and days_named_in(texts[0])
        )
        if self._care == "all" and is_dated:
            self.is_whole = False
        too_long = any(
            len(each) > 20 * _MOST_FORMS or any(len(line) > _LONGEST_LINE for line in each) for each in lines
        )
        forms = [] if too_long else [[self._form_of(line) for line in each] for each in lines]
        counts = Counter(form for each in forms for form in set(each))
        rare = sum(count == 1 for count in counts.values()) if len(texts) > 1 else 0
        has_one_form = all(set(each) == counts.keys() for each in forms)
        is_open = rare > max(1, len(texts) // 3) if self._care == "all" else not has_one_form
        if too_long or len(counts) > _MOST_FORMS or is_open:
            is_a_name = (
                bool(re.search(r"(?i)(?:id|name|url|path|file|host|sha|hash)s?$", label)) and expression != label
            )
            if not is_a_name:
                self._add_free_text(expression, texts)
            return
        is_fixed = all(each == forms[0] for each in forms) and not is_column and len(forms[0]) <= _MOST_FORMS
        if len({text.strip() for text in texts}) == 1 and counts.keys() == {_escaped(texts[0].strip())}:
            self._tests.append(
                f"{expression} | lines | reject('==', {literal(texts[0].splitlines()[0])}) is empty"
                if is_column
                else f"{expression} | trim == {literal(texts[0].strip())}"
            )
        elif is_fixed:
            whole = r"\s+".join(forms[0])
            self._tests.append(f"{expression} | trim is matching({literal(f'^{whole}$')})")
        else:
            listed = f"{expression} | lines | map('trim') | select"
            any_form = literal(f"^(?:{'|'.join(counts)})$")
            self._tests.append(f"{listed} | reject('matching', {any_form}) is empty")
            if self._care == "all" and 1 < len(counts) <= _MOST_KINDS:
                # A kind of line that was usual in small numbers may be the alarm in large ones.
                usual = max(counts, key=lambda form: sum(each.count(form) for each in forms))
                for form in (form for form in counts if form != usual):
                    count = f"{listed} | select('matching', {literal(f'^{form}$')}) | length"
                    seen: list[float] = [each.count(form) for each in forms]
                    self._add_figure(Figure(count, seen, " ".join(re.findall(r"[^\W\d]{3,}", form)) or "lines"))
            if not is_column:
                self._add_count(f"{listed} | length", sorted(set(map(len, lines))), f"{label} count")
        self._add_figures_of_lines(expression, texts, lines, label, is_fixed)

    def _add_figures_of_lines(
        self, expression: str, texts: Sequence[str], lines: list[list[str]], label: str, is_fixed: bool
    ) -> None:
        found: defaultdict[tuple[str, int], list[tuple[str, re.Match[str]]]] = defaultdict(list)
        for text, each in zip(texts, lines, strict=True):
            for line in each:
                numbers = [piece for piece in _VARYING.finditer(self._masked(line)) if piece["number"]]
                for place, piece in enumerate(numbers):
                    found[self._form_of(line), place].append((text, piece))
        for (form, place), pieces in found.items():
            text, first = pieces[0]
            line, parts = first.string, form.split(_PATTERNS["number"])
            taking = f"({_PATTERNS['number']})"
            short = naming_pattern(text, line, first.span(), rf"(-?{NUMBER})") if is_fixed else ""
            if (
                short
                and all(re.findall(short, other) == [piece[0]] for other, piece in pieces)
                and len(pieces) == len(texts)
            ):
                way, is_list = f"{first_match(expression, short)} | number", False
            else:
                pattern = (
                    _PATTERNS["number"].join(parts[: place + 1]) + taking + _PATTERNS["number"].join(parts[place + 1 :])
                )
                whole = literal(rf"(?m)^\s*{pattern}\s*$")
                way, is_list = f"{expression} | regex_findall({whole}) | map('number')", True
            unit = re.match(r" ?(%|[A-Za-z]+)?", line[first.end() :])
            words = " ".join(re.findall(r"[^\W\d]+", line[: first.start()])[-3:]) or label
            seen = [float(piece[0]) for _, piece in pieces]
            self._add_figure(
                Figure(
                    way,
                    seen,
                    "" if line == first[0] and expression == label else words,
                    ((unit and unit[1]) or "").lower(),
                    is_list,
                    expression + form,
                )
            )

    def _masked(self, line: str) -> str:
        for value in self._copied:
            if value in line and not re.fullmatch(rf"-?{NUMBER}\w?%?", value):
                line = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "\0", line)
        return line

    def _form_of(self, line: str) -> str:
        """A pattern for the line with any numbers, times and ids."""
        line, form, end = self._masked(line), "", 0
        for piece in _VARYING.finditer(line):
            form += re.escape(line[end : piece.start()]) + _PATTERNS[str(piece.lastgroup)]
            end = piece.end()
        return form + re.escape(line[end:])

    def _add_free_text(self, expression: str, values: Sequence[Any]) -> None:
        self.is_whole &= self._care != "all"
        self._add_lack_of_trouble(expression, values)

    def _add_lack_of_trouble(self, expression: str, values: Sequence[Any]) -> None:
        texts = [to_text(value).lower() for value in values]
        unseen = "|".join(word for word in TROUBLE.split("|") if not any(re.search(word, text) for text in texts))
        text = expression if all(isinstance(value, str) for value in values) else f"{expression} | string"
        if unseen:
            self._tests.append(f"not {text} | regex_test({literal(f'(?i){unseen}')})")

    def _add_figure(self, figure: Figure) -> None:
        if self._care == "all" and not _SAYS_NOTHING.search(figure.label):
            self._figures.append(figure)
            self.is_whole &= not self._cues.measures_change or len(set(figure.seen)) == 1
        elif set(figure.seen) == {0} and "0" not in self._copied:
            self._tests += compared(figure, "==", 0)
        elif min(figure.seen) > 0 and not any(to_text(value) in self._copied for value in figure.seen):
            self._tests += compared(figure, ">", 0)


def _among(expression: str, values: Sequence[Any]) -> str:
    kinds = list(dict.fromkeys(values))
    return f"{grouped(expression)} is {literal(kinds[0])}" if len(kinds) == 1 else f"{expression} in {literal(kinds)}"


def _escaped(text: str) -> str:
    return r"\s+".join(map(re.escape, text.split()))
