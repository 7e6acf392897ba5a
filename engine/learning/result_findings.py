"""Finds the pieces of a text that came from earlier results: by a JSON path, a line or a pattern, or by counting."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from engine.flow.values import to_text
from engine.learning.examples import Example, as_data, column_of, field_of, grouped, literal
from engine.learning.findings import BY_NAME, BY_POSITION, COMPUTED, ValueFinding
from engine.learning.terms import NUMBER, stands_in

_MOST_ITEMS, _MOST_KEYS, _MOST_LINES, _DEEPEST, _LONGEST_LINE = 10, 100, 60, 6, 400
_SHAPE_WIDTH = 40
_PLAIN_NUMBER = re.compile(rf"-?{NUMBER}")
_PIECES = (
    (re.compile(r"(?:(?<=[:=] )|(?<==))\s*(\S.*?)\s*$"), r"(\S.*?)\s*$"),
    (re.compile(r"(?<!\S)(?![\d.]+%)([\w/~$€£]\S*(?<![,;:.)\]\"']))(?!\S)"), r"(\S+)"),
    (re.compile(r"""([^\s,;=|"'()\[\]{}<>]*[^\s,;=|"'()\[\]{}<>.:])"""), ""),
    (re.compile(r"(?<=/)([^\s/]+)(?!\S)"), r"([^\s/]+)(?!\S)"),
    (re.compile(rf"(?<![\w.])(-?{NUMBER})"), rf"(-?{NUMBER})"),
    (re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3})+(?:\.\d+)?)"), r"(\d[\d,]*(?:\.\d+)?)"),
    (re.compile(r"(?<=[,|\t])\s*([^,|\t]* [^,|\t]*?)\s*(?=[,|\t]|$)"), r"([^,|\t\n]+?)\s*(?=[,|\t]|$)"),
)
"""What a model may copy from a line, and the pattern that takes such a piece from another."""
_LABEL_BEFORE = re.compile(r"(?:[^\W\d][\w-]* ){0,2}[^\W\d][\w-]*[^\w\n]+$")
_LABEL_AFTER = re.compile(r" ?(?:%|°|[^\W\d]+(?: [^\W\d]+)?)")


def result_findings(example: Example, text: str) -> Iterator[ValueFinding]:
    for name, value in reversed(example.values.items()):
        yield from (each for each in _in_value(name, value, name, text, 0) if stands_in(each.text, text))


def _in_value(expression: str, value: Any, label: str, text: str, depth: int) -> Iterator[ValueFinding]:
    if isinstance(value, str) and (whole := value.strip()):
        is_field = (depth or expression == "item") and whole == value and "\n" not in value
        yield from _spellings(
            ValueFinding(whole, expression if is_field else f"{expression} | trim", label, expression), value
        )
    expression, value = as_data(expression, value)
    if depth > _DEEPEST:
        return
    if isinstance(value, dict):
        for key in list(value)[:_MOST_KEYS]:
            yield from _in_value(
                field_of(expression, key), value[key], f"{label if depth else ''} {key}", text, depth + 1
            )
    elif isinstance(value, list):
        yield from _in_list(expression, value, label, text, depth)
    elif isinstance(value, str):
        if not depth or re.search(r"\s", value):
            yield from _in_text(expression, value, label, text)
    elif value is not None:
        yield from _spellings(ValueFinding(to_text(value), expression, label, expression), value)


def _spellings(found: ValueFinding, value: Any) -> Iterator[ValueFinding]:
    """The value as it is, and as a writer may put it."""
    yield found
    if len(found.text) > _LONGEST_LINE or isinstance(value, bool):
        return
    if _PLAIN_NUMBER.fullmatch(found.text):
        number, base = float(found.text), found.expression + (" | number" if isinstance(value, str) else "")
        ways = [(f"{number:.{places}f}", f"'%.{places}f' | format({base})") for places in (0, 1, 2)]
        ways += [(f"{number:,.{places}f}", f"{base} | format_number({places})") for places in (0, 2, 1)]
        if abs(number) >= 1000:
            ways.insert(0, (f"{number:,}".removesuffix(".0"), f"'{{:,}}'.format({base})"))
        # A new value may have a comma where none of the history's was large enough for one.
        others = [(written, way) for written, way in ways if written != found.text or "." in written]
    else:
        written, base = found.text, found.expression
        others = [(written.rpartition("/")[2], f"{base} | split('/') | last")] if "/" in written else []
        if name := re.fullmatch(r"(?:.*/)?([^/\s]+)\.\w{1,5}", written):
            others.append((name[1], rf"{base} | regex_replace('^.*/|[.][^.]*$')"))
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d", written):
            others.append((written[:10], f"{grouped(base)}[:10]"))
        if re.fullmatch(r"[0-9a-f]{40}", written):
            others.append((written[:7], f"{grouped(base)}[:7]"))
        others += [(getattr(written, way)(), f"{base} | {way}") for way in ("upper", "lower", "capitalize")]
        others = [(spelling, way) for spelling, way in others if spelling != written]
    for spelling, way in others:
        yield replace(found, text=spelling, expression=way, rank=found.rank + 1)


def _in_list(expression: str, items: list[Any], label: str, text: str, depth: int) -> Iterator[ValueFinding]:
    yield ValueFinding(str(len(items)), f"{expression} | length", label, f"{expression} length", COMPUTED)
    yield from _totals(expression, items, label)
    for index in (*range(min(len(items), _MOST_ITEMS)), *([-1] if len(items) > 1 else [])):
        for found in _in_value(f"{grouped(expression)}[{index}]", items[index], label, text, depth + 1):
            # It may stand for all of a list that happened to have this length.
            is_all = len(items) == 1 or (index > 0 and index == len(items) - 1)
            needs = (*found.needs, f"{expression} | length <= {len(items)}") if is_all else found.needs
            yield replace(found, rank=max(found.rank, BY_POSITION) + (index not in (0, -1)), needs=needs)


def _totals(expression: str, items: list[Any], label: str) -> Iterator[ValueFinding]:
    """Sums, extremes and counts, of the list or of a field of its items."""
    if items and all(type(item) in (int, float) for item in items):
        totals = {"sum": sum(items), "max": max(items), "min": min(items), "average": sum(items) / len(items)}
        for way, total in totals.items():
            name = f"{label} {way} {'total' if way == 'sum' else ''}"
            found = ValueFinding(to_text(total), f"{expression} | {way}", name, f"{expression} {way}", COMPUTED + 1)
            yield from _spellings(found, total)
    if not items or not all(isinstance(item, dict) for item in items):
        return
    for key in [key for key in list(items[0])[:_MOST_KEYS] if all(key in item for item in items)]:
        column, values = column_of(expression, key), [item[key] for item in items]
        if all(type(value) in (int, float) for value in values):
            yield from _totals(column, values, key)
            ordered = sorted(items, key=lambda item: item[key])
            for end, best in (("last", ordered[-1]), ("first", ordered[0])) if len(items) > 1 else ():
                for name in (name for name, value in best.items() if isinstance(value, str)):
                    way = field_of(f"{expression} | sort(attribute={literal(key)}) | {end}", name)
                    yield ValueFinding(best[name], way, f"{label} {name}", way, COMPUTED + 2)
        elif all(isinstance(value, dict) for value in values):
            yield from _totals(column, values, key)
        elif all(isinstance(value, str | bool) for value in values) and len(kinds := sorted(set(values), key=str)) < 5:
            for kind in kinds:
                way = f"{column} | select('==', {literal(kind)}) | length"
                yield ValueFinding(str(values.count(kind)), way, f"{key} {kind}", way, COMPUTED + 2)


def _in_text(expression: str, source: str, label: str, text: str) -> Iterator[ValueFinding]:
    lines, listed = source.strip().splitlines(), f"{expression} | trim | lines"
    yield ValueFinding(str(len(lines)), f"{listed} | length", label, f"{expression} length", COMPUTED + 3)
    yield from _in_table(listed, lines)
    shapes = [re.sub(r"\d+", "0", line[:_SHAPE_WIDTH]) for line in lines]
    counts = Counter(shapes)
    # In a long text, only a line at an end or one with a label of its own can be found again.
    labelled = (
        n for n, shape in enumerate(shapes) if counts[shape] == 1 and re.match(r"\W*[^\W\d][\w .-]*[:=]", shape)
    )
    ends = (n for n in range(len(lines)) if len(lines) <= _MOST_LINES or n < _MOST_ITEMS or n >= len(lines) - 3)
    for number in sorted({*ends, *islice(labelled, _MOST_LINES)}):
        if len(line := lines[number]) > _LONGEST_LINE:
            continue
        indexes = [index for index in (number, number - len(lines)) if -3 < index < _MOST_ITEMS]
        at_line = [f"({listed})[{index}]" for index in indexes]
        is_all = len(lines) == 1 or 0 < number == len(lines) - 1
        for way in at_line if len(lines) > 1 else ():
            needs = (f"{listed} | length <= {len(lines)}",) if is_all and not way.endswith("[-1]") else ()
            yield ValueFinding(line.strip(), f"{way} | trim", label, f"{expression} {number}", BY_POSITION, needs)
        for order, (piece, taking) in enumerate(_PIECES):
            for found in piece.finditer(line):
                is_number = bool(_PLAIN_NUMBER.fullmatch(found[1]))
                spelled = (
                    _spellings(ValueFinding(found[1], ""), found[1]) if is_number else [ValueFinding(found[1], "")]
                )
                # A bare number is taken as one, so that a word in its place fails.
                if (not is_number or order == 4) and any(stands_in(each.text, text) for each in spelled):
                    for taken in _ways_to(expression, source, at_line, line, found, taking):
                        yield from _spellings(replace(taken, place=f"{expression} {number} {found.start(1)}"), found[1])


def _in_table(listed: str, lines: list[str]) -> Iterator[ValueFinding]:
    """Totals of the columns of plain CSV."""
    rows = [line.split(",") for line in lines]
    if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return
    needs = (f"{listed} | map('split', ',') | map('length') | max == {len(rows[0])}",)
    yield ValueFinding(str(len(rows) - 1), f"{listed} | length - 1", "rows", f"{listed} rows", COMPUTED + 2)
    for place, heading in enumerate(rows[0]):
        if all(_PLAIN_NUMBER.fullmatch(row[place].strip()) for row in rows[1:]):
            column = f"({listed})[1:] | map('split', ',') | map(attribute={place}) | map('number')"
            for found in _totals(column, [float(row[place]) for row in rows[1:]], heading):
                yield replace(found, needs=needs)


def _ways_to(
    expression: str, source: str, at_line: list[str], line: str, found: re.Match[str], taking: str
) -> Iterator[ValueFinding]:
    before, after = line[: found.start(1)], line[found.end(1) :]
    label = " ".join([*re.findall(r"[^\W\d]+", before)[-2:], *re.findall(r"%|[^\W\d]+", after)[:1]])
    if pattern := naming_pattern(source, line, found.span(1), taking):
        yield ValueFinding(
            found[1], first_match(expression, pattern), label, rank=BY_NAME + 2, is_labelled=found.re is _PIECES[0][0]
        )
    taking = taking or _up_to(after)
    word_start = re.search(r"\S*$", before)
    assert word_start
    skipped = len(before[: word_start.start()].split())
    by_column = rf"^\s*(?:\S+\s+){{{skipped}}}" if skipped else r"^\s*"
    cells = rf"^(?:[^,]*,){{{before.count(',')}}}\s*" if before.rstrip().endswith(",") else ""
    for way in at_line:
        pattern = (cells or by_column + _like(word_start[0])) + taking
        yield ValueFinding(found[1], first_match(way, pattern), label, rank=BY_POSITION + 2)


def naming_pattern(source: str, line: str, span: tuple[int, int], taking: str) -> str:
    """A short pattern that finds this piece of the line, and nothing else in the source. Empty if there is none."""
    before, value, after = line[: span[0]], line[span[0] : span[1]], line[span[1] :]
    taking = taking or _up_to(after)
    label, unit = _LABEL_BEFORE.search(before[-80:]), _LABEL_AFTER.match(after)
    patterns = [_like(label[0]) + taking] if label else []
    patterns += [taking + _like(unit[0])] if unit and taking.startswith("(-?") else []
    patterns += (
        [rf"^\s*{_like(before.lstrip())}{taking}"] if re.search(r"[^\W\d]", before) and len(before) < 100 else []
    )
    patterns += [rf"{taking}{_like(after.rstrip())}\s*$"] if after.strip() and len(after) < 40 else []
    patterns += [rf"^\s*{taking}"] if not before.strip() else []
    for pattern in patterns:
        pattern = f"(?m){pattern}" if pattern.startswith("^") or "$" in pattern else pattern
        if [found[1] for found in islice(re.finditer(pattern, source), 2)] == [value]:
            return pattern
    return ""


def first_match(expression: str, pattern: str) -> str:
    """It fails where nothing matches, and so never gives a blank."""
    return f"({expression} | regex_findall({literal(pattern)}))[0]"


def _up_to(after: str) -> str:
    return rf"([^\s{re.escape(after[0])}]+)" if after.strip(".: \t")[:1] == after[:1] != "" else r"(\S*[^\s.:,;])"


def _like(text: str) -> str:
    """A pattern for the text with any numbers and blanks."""
    parts = re.split(rf"(\s+|(?<![^\W\d]){NUMBER})", text)
    return "".join(
        (r"\s+" if part.isspace() else r"[\d.]+") if place % 2 else re.escape(part) for place, part in enumerate(parts)
    )
