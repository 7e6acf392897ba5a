"""Finds what the model took from earlier results for the arguments of each call.

Something counts as taken if a result was the first to hold it: neither the user nor an earlier call had said it.
Where that is in doubt, or nothing was taken from an inspection, a changed result stops the call.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.step_dates import StepDates, with_dates
from engine.flow.step_dependencies import NUMBER, Dependency, Precision, whole_value_pattern
from engine.learning.argument_texts import ArgumentText, argument_texts, bare_numbers, destroys
from engine.learning.call_purpose import purpose_of
from engine.learning.transcript import ChatCall, ChatTranscript
from engine.nodes.steps.result_fields import CLOCK, DATE, has_digit
from engine.routines.dates import ChatCalendar
from engine.routines.decisions import decisions
from engine.routines.shown_result import PROSE_BYTES, ResultPiece, ShownResult, atoms_in, without_dates_and_times

_MAX_SOURCES = 12
"""The most results that one call is compared with. The latest come first."""
_MAX_COPIES = 30
"""With more copied pieces than this, the call depends on the whole result."""
_SAYS_NOTHING_NEW = ("write_file", "patch", "memory", "todo", "todo_list", "tool_search", "tool_describe")
_LONE_NUMBER = re.compile(r"(?<![^\s\"'=:(,])\d+(?![^\s\"',);])")
_OPTION_NUMBER = re.compile(r"(?:\s-[\w-]+|\bsleep)[= ]\d+")
_SETTINGS_NUMBER = re.compile(r"[012]|10+|1024|[67][045]{2}")
_STARTS_A_COMMAND = re.compile(r"(?:^|[;&|(`\n]|\b(?:sudo|xargs|env|exec|time|nohup|then|do|else)\s)\s*['\"]?$")


class Trace(Struct, frozen=True):
    """Something that a call took from an earlier result."""

    source: int
    """The number of the call whose result it was."""
    dependency: Dependency
    """Without its step, which exists only once the call is kept."""


class ChatTraces(Struct, frozen=True):
    """By the number of a call, what it took from earlier results and from the clock."""

    from_results: list[list[Trace]]
    dates: list[StepDates]


def trace(transcript: ChatTranscript, last: int, calendar: ChatCalendar | None = None) -> ChatTraces:
    """Trace the chat up to the call `last`. With no `calendar`, a date is like any other value."""
    tracer = _Tracer(transcript.folder, calendar)
    calls = transcript.calls[: last + 1]
    traces = [tracer.take(number, call) for number, call in enumerate(calls)]
    for number, source, check in decisions(calls, tracer.dates, list(tracer.unused.values())):
        traces[number].append(Trace(source, check))
    return ChatTraces(traces, tracer.dates)


class _Tracer:
    def __init__(self, folder: str, calendar: ChatCalendar | None) -> None:
        self._calendar = calendar
        self._dated: StepDates = {}
        self.dates: list[StepDates] = []
        self._typed = set[str]()
        self._given = atoms_in(folder)
        """What the user typed, and what the model wrote before any result held it."""
        self._holders: defaultdict[str, deque[ShownResult]] = defaultdict(lambda: deque(maxlen=_MAX_SOURCES))
        self._data: deque[ShownResult] = deque(maxlen=_MAX_SOURCES)
        self._unseen: list[ShownResult] = []
        self._message = -1
        self._calls: list[ChatCall] = []
        self.unused: dict[int, ShownResult] = {}
        """By the number of its call, each result that nothing has been taken from."""

    def take(self, number: int, call: ChatCall) -> list[Trace]:
        # The model made the calls of one message before it saw any of their results.
        if call.message != self._message:
            self._message = call.message
            self._learn_results()
        typed = atoms_in(call.typed)
        self._typed |= typed
        self._given |= typed
        texts = argument_texts(call.args)
        # A patch fails by itself when the text that it replaces has changed.
        known = atoms_in(str(call.args.get("old_string", ""))) if call.tool == "patch" else set[str]()
        dates = self._dates_of(call, texts)
        traces = list(dict.fromkeys(self._traces(call, texts, known, dates)))
        followed = {each.dependency.value for each in traces if each.dependency.follows != "no"}
        self.dates.append({written: way for written, way in dates.items() if written not in followed})
        self._dated |= self.dates[-1]
        texts = [_undated(text, dates) for text in texts]
        if call.suggested:
            self._mark_as_used(traces)
        traces += self._doubtful(texts)
        self._calls.append(call)
        self._given |= {atom for text in texts for atom in _said_in(text) if atom not in self._holders}
        if call.tool == "clarify":
            self._given |= atoms_in(call.result)
        elif call.tool not in _SAYS_NOTHING_NEW and call.outcome in ("done", "failed"):
            self._unseen.append(ShownResult(number, call))
        return traces

    def _dates_of(self, call: ChatCall, texts: list[ArgumentText]) -> StepDates:
        """A date that a result showed first is data, unless the user asked for that day or a clock told it."""
        if self._calendar is None:
            return {}
        self._calendar.hear(call.typed)
        # What a patch replaces is in the file already.
        text = "\n".join(each.text for each in texts if each.text != call.args.get("old_string"))
        dates = {}
        for written, day in self._calendar.days_in(text, call.at).items():
            near = {result for atom in atoms_in(written) for result in self._holders.get(atom, ())}
            shown = (self._calls[result.number] for result in near if result.holds(written))
            is_data = any(day.is_shifted or purpose_of(source) != "none" for source in shown)
            if written in self._dated or day.is_hinted or not is_data:
                dates[written] = day.expression
        return dates

    def _mark_as_used(self, traces: list[Trace]) -> None:
        for each in traces:
            # That a word is still mentioned says little about the rest of a result.
            is_a_mention = each.dependency.kind == "name" and not each.dependency.digest
            if not is_a_mention or purpose_of(self._calls[each.source]) == "views":
                self.unused.pop(each.source, None)

    def _learn_results(self) -> None:
        for result in self._unseen:
            self.unused[result.number] = result
            for atom in result.atoms:
                self._holders[atom].append(result)
            if result.is_data:
                self._data.append(result)
        self._unseen.clear()

    def _traces(self, call: ChatCall, texts: list[ArgumentText], known: set[str], dates: StepDates) -> Iterator[Trace]:
        atoms = set().union(*(atoms_in(text.text) for text in texts))
        fresh = atoms - self._given - known
        holders = {result for atom in fresh for result in self._holders.get(atom, ())}
        sources = sorted(holders, key=lambda result: -result.number)[:_MAX_SOURCES]

        def on_whole(result: ShownResult, value: str = "", precision: Precision = "none", field: str = "") -> Trace:
            return Trace(result.number, result.as_a_whole(value, precision, self._typed, field))

        rest = texts
        for value, places in _copies(sources, atoms, fresh).items():
            if value not in dates and _is_within(value, dates):
                rest_of_it = (_undated(text, dates).text for text in rest)
                if not any(map(whole_value_pattern(value).search, rest_of_it)):
                    continue
            using = [text for text in rest if whole_value_pattern(value).search(text.text)]
            places = [(result, piece) for result, piece in places if any(_counts(piece, text) for text in using)]
            # A result that is just this value, or labels it, is a likelier source than one that mentions it.
            likeliest = [(result, piece) for result, piece in places if piece.stands_alone] or places
            is_a_date = bool(dates) and not any(
                whole_value_pattern(value).search(_undated(t, dates).text) for t in using
            )
            for result, piece in likeliest:
                if dependency := result.locate(piece, self._typed, in_code=all(text.is_code for text in using)):
                    follows = dependency.follows != "no" and not destroys(call.tool, texts)
                    dependency = _following(dependency, using) if follows else _not_following(dependency)
                    if is_a_date and dependency.kind == "name":
                        # The day chose it among its namesakes.
                        yield Trace(result.number, replace(dependency, digest=""))
                        self.unused.pop(result.number, None)
                    elif not is_a_date or dependency.follows != "no" or not _is_within(value, dates):
                        yield Trace(result.number, dependency)
                elif not (is_a_date and _is_within(value, dates)):
                    yield on_whole(result, value, _precision_of(value), piece.list_field)
            if places:
                rest = [text.without(value) for text in rest]

        rest = [_undated(text, dates) for text in rest]
        fresh &= set().union(*(atoms_in(text.text) for text in rest))
        written = " ".join(text.written for text in rest)
        for result in sources:
            if precision := _dated_by(result, fresh):
                yield on_whole(result, precision=precision)
            elif _is_reworked(result, fresh, written):
                yield on_whole(result)
        yield from (on_whole(result, value) for result, value in self._worked_out(written, fresh))
        bare = (number for text in rest for number in bare_numbers(text) if not _SETTINGS_NUMBER.fullmatch(number))
        for result, value in self._worked_out(" ".join(bare), fresh):
            if value and purpose_of(self._calls[result.number]) in ("asks", "views"):
                yield on_whole(result, value)

    def _doubtful(self, texts: list[ArgumentText]) -> Iterator[Trace]:
        """Traces for numbers that had been said before and that a result gave too, so may come from either."""
        written = " ".join(text.written for text in texts)
        numbers = set(filter(has_digit, atoms_in(written) & self._given))
        holders = {result for atom in numbers for result in self._holders.get(atom, ())}
        for result in sorted(holders, key=lambda result: -result.number)[:_MAX_SOURCES]:
            for piece in result.pieces_among(numbers, numbers)[:_MAX_COPIES]:
                found = whole_value_pattern(piece.value).search(written) and result.locate(
                    piece, self._typed, in_code=False
                )
                if found and found.kind == "value":
                    yield Trace(result.number, _not_following(found))

    def _worked_out(self, written: str, fresh: set[str]) -> Iterator[tuple[ShownResult, str]]:
        """The results from which the model may have worked out a number or a text that nobody had said."""
        timeless = without_dates_and_times(written)
        new = atoms_in(timeless) & fresh
        numbers = (
            found[0]
            for found in re.finditer(r"(?<![\w.#\\])\d+(?:[.,]\d+)*", timeless)
            if not new.isdisjoint(atoms_in(found[0]))
        )
        number = next((number for number in numbers if whole_value_pattern(number).search(written)), "")
        is_prose = sum(len(atom.encode()) for atom in new) >= PROSE_BYTES
        # A listing mostly shows the way to the data, and the chat's own files change it.
        for result in [result for result in self._data if not result.is_listing] or self._data:
            if is_prose and result.can_be_retold:
                yield result, ""
            elif number and result.can_be_counted:
                yield result, number


def _undated(text: ArgumentText, dates: StepDates) -> ArgumentText:
    blanks = dict.fromkeys(dates, " ")
    return replace(text, text=with_dates(text.text, blanks), written=with_dates(text.written, blanks))


def _is_within(value: str, dates: StepDates) -> bool:
    return any(value in written for written in dates)


def _copies(
    sources: list[ShownResult], atoms: set[str], fresh: set[str]
) -> dict[str, list[tuple[ShownResult, ResultPiece]]]:
    """The pieces of results that the arguments may hold, longest first."""
    found = defaultdict(list)
    for result in sources:
        pieces = result.pieces_among(atoms, fresh)
        if len(pieces) > _MAX_COPIES:
            pieces = [piece for piece in pieces if piece.is_whole_field][:_MAX_COPIES]
        for piece in pieces:
            found[piece.value].append((result, piece))
    return dict(sorted(found.items(), key=lambda entry: -len(entry[0])))


def _counts(piece: ResultPiece, text: ArgumentText) -> bool:
    """Whether finding the piece in this text shows a copy. Small numbers and common words are everywhere."""
    value = piece.value
    if whole_value_pattern(value).search(text.written):
        return True
    if not text.is_code:
        return piece.stands_alone or not text.is_setting
    if NUMBER.fullmatch(value) and (len(value) < 3 or _SETTINGS_NUMBER.fullmatch(value)):
        return piece.stands_alone and value in _LONE_NUMBER.findall(text.text)
    places = whole_value_pattern(value).finditer(text.text)
    return piece.stands_alone or not value.isalpha() or not all(_starts_a_command(place) for place in places)


def _starts_a_command(place: re.Match[str]) -> bool:
    return bool(_STARTS_A_COMMAND.search(place.string[max(place.start() - 80, 0) : place.start()]))


def _following(dependency: Dependency, using: list[ArgumentText]) -> Dependency:
    """The dependency, set to follow its source if there is no doubt about what the value stands for."""
    value = dependency.value
    pattern = whole_value_pattern(value)
    places = [(text, place) for text in using for place in pattern.finditer(text.text)]
    is_common = len(value) < 4 or value.isalpha()
    if is_common and len(places) > 1:
        return _not_following(dependency)
    for text, place in places:
        is_written = bool(pattern.search(text.written))
        if text.is_setting or (is_common and not is_written and value != text.text):
            return _not_following(dependency)
        if text.is_code and (
            not re.fullmatch(r"[\w@%+=:,./-]+", value) or (_starts_a_command(place) and not is_written)
        ):
            return _not_following(dependency)
    # Between quotes or commas, other punctuation would break the JSON or the CSV around it.
    is_free = all(
        text.is_prose and not {*text.text[max(place.start() - 1, 0) : place.end() + 1 : len(value) + 1]} & {*"\"',"}
        for text, place in places
    )
    return replace(dependency, follows="any" if is_free else "alike")


def _not_following(dependency: Dependency) -> Dependency:
    return replace(dependency, follows="no")


def _precision_of(value: str) -> Precision:
    return "clock" if CLOCK.search(value) else "date" if DATE.search(value) else "none"


def _dated_by(result: ShownResult, fresh: set[str]) -> Precision | None:
    """Whether the arguments hold a date of this result in another form, which its year gives away."""
    return "date" if result.is_a_time and any(re.fullmatch(r"20\d\d", atom) for atom in result.atoms & fresh) else None


def _is_reworked(result: ShownResult, fresh: set[str], written: str) -> bool:
    """Whether the call repeats so much of the result that it must have been made from it."""
    shared = result.timeless_atoms & fresh
    if len(shared) > _MAX_COPIES:
        return True
    if result.is_listing:
        return False
    words = [atom for atom in shared & atoms_in(written) if len(atom) > 3 or has_digit(atom)]
    numbers = [atom for atom in shared if NUMBER.fullmatch(atom) and not _SETTINGS_NUMBER.fullmatch(atom)]
    return len(words) > 1 or len(numbers) > 1


def _said_in(text: ArgumentText) -> Iterator[str]:
    """The words and numbers that a text states. The 2 of `$2` or `-n 2` is not among them."""
    if text.is_setting:
        return iter(())
    atoms = atoms_in(text.text)
    if not text.is_code:
        return iter(atoms)
    lone = _LONE_NUMBER.findall(_OPTION_NUMBER.sub(" ", text.text))
    return chain((atom for atom in atoms if len(atom) > 2 or not atom.isdigit()), lone)
