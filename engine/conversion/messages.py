"""Compares a flow's message with the agent's. An agent words the same thing anew each time, so facts count most."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from msgspec import Struct

from engine.home.crons.cron_expression import DAYS, MONTHS
from engine.learning.language import is_in_other_language
from engine.learning.terms import ENGLISH_CALENDAR_WORDS, SMALL_WORDS

_TERM = re.compile(r"(?:(?<![\w%)-])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|[^\W\d_]+|[📈📉▲▼]")
_LIST_NUMBER = re.compile(r"(?m)^[\s*_#]*\d{1,2}[.)]\s")
_TIME_OF_DAY = re.compile(r"\b\d\d?:\d\d(?::\d\d)?")
_ALARM = re.compile(
    r"fail\w*|errors?|down|offline|unreachable|unhealthy|missing|denied|broken|inactive|expired|unable|cannot|couldn"
)
_WARNING = re.compile(r"warn\w*|alerts?|critical|urgent|overdue|problems?|attention")
_WARNING_SIGN = re.compile("[⚠🚨❌🔴❗]")
_NEGATIONS = ("no", "not", "without", "nothing", "none", "never", "0", "zero", "isn", "wasn", "didn", "hasn")
_GOOD = re.compile(
    r"ok|okay|fine|up|running|healthy|done|complete\w*|finish\w*|succe\w+|found|available|active|synced|work\w*"
)
_OPPOSITES = (
    ("up", "down"),
    ("above", "below"),
    ("over", "under"),
    ("higher", "lower"),
    ("rose", "fell"),
    ("open", "closed"),
    ("yes", "no"),
    ("📈", "📉"),
    ("▲", "▼"),
)
_STEM, _TELLING_LETTERS, _ALIGNED = 5, 4, 200
_NAMED = 4


class RunTexts(Struct, frozen=True):
    """What the agent read and wrote in one run."""

    data: str
    """The script's output and the results of its calls."""
    answer: str
    """Empty if it stayed silent."""
    time: datetime


class MessageJudge:
    """Tells a fact from wording by all of a job's runs: a fact comes from its run's data or clock."""

    def __init__(self, prompt: str, runs: Sequence[RunTexts]) -> None:
        self._task = prompt.casefold()
        self._prompt = set(_terms(prompt))
        self._data = {run: set(_terms(run.data)) for run in runs}
        self._constant = set.intersection(*self._data.values())
        # A word that the agent also writes when its data lacks it is the agent's own.
        self._own_words = SMALL_WORDS | {
            term for run, data in self._data.items() for term in set(_terms(run.answer)) - data if not _is_number(term)
        }
        spoken = [(set(_terms(run.answer)), run.time) for run in runs if run.answer]
        self._always_said = self._prompt.intersection(*(terms for terms, _ in spoken)) - SMALL_WORDS
        self._is_a_watch = len(spoken) < len(runs)
        self._always_dated = all(_names_the_day(terms, time) for terms, time in spoken)

    def fault_of_text(self, run: RunTexts, message: str) -> str:
        """Why a message that no model writes does not say what the agent's said. Empty if it does."""
        given = set(_terms(message))
        if lacking := {term for term in self._always_said if not _holds(given, term)}:
            return f"The flow's message lacks {_listed(lacking)}."
        if self._always_dated and not _names_the_day(given, run.time):
            return "The flow's message lacks the date."
        return self.fault_of_wording(run, message, run.answer) or self._hidden_verdict(run, message)

    def _hidden_verdict(self, run: RunTexts, message: str) -> str:
        """Other words may be the agent's view of that run's data, such as "stronger" where it was "weaker"."""
        ours, theirs, data = _terms(message), _terms(run.answer), self._data[run]
        if ours == theirs or not data - self._constant:
            return ""
        if is_in_other_language(" ".join(term for term in theirs if term not in data)):
            return "The agent used other words, and only in English can Clew tell that they mean the same."
        changes = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
        if len(ours) == len(theirs) and len(changes) == 1:
            mine, other = changes[0]
            if not (
                _is_number(mine) or SMALL_WORDS & {mine, other} or mine[:_TELLING_LETTERS] == other[:_TELLING_LETTERS]
            ):
                return f"The flow's message has “{mine}” where the agent's has “{other}”."
        return ""

    def fault_of_wording(self, run: RunTexts, message: str, agents: str) -> str:
        """Why two texts of one run do not say the same, such as the messages of a commit. Empty if they do."""
        ours, theirs = _terms(message), _terms(agents)
        if ours == theirs and (self._is_a_watch or _warns(message) == _warns(agents)):
            return ""
        if len(ours) == len(theirs) and (changed := self._changed_fact(run, ours, theirs)):
            return changed
        said, given = set(_terms(_without_seconds(agents))), set(ours)
        data, clock = self._data[run], _clock_terms(run.time)
        varying = data - self._constant
        facts = {term for term in said if _is_number(term) or (term in varying and term not in self._own_words)}
        # The agent may quote the prompt or add the date in one run, and not in the next.
        optional = (self._prompt | clock | self._constant) - varying
        if lacking := {fact for fact in facts - optional if not _holds(given, fact)}:
            return f"The flow's message lacks {_listed(lacking)}."
        if asked := self._other_part_of_prompt(ours, theirs):
            return f"The flow's message lacks {_listed(asked)}, which the job's prompt speaks of."
        known = data | clock | self._prompt | set(theirs)
        claims = {term for term in _terms(_without_seconds(message)) if self._is_claim(term)}
        if unfounded := {claim for claim in claims if not _holds(known, claim)}:
            return f"The flow's message has {_listed(unfounded)}, which nothing in that run gave."
        if untold := {term for term in (given & varying) - said - self._own_words - clock if not _is_number(term)}:
            return f"The flow's message has {_listed(untold)}, which the agent left out."
        quotable = {term for term in data - self._own_words - self._prompt - clock if not _is_number(term)}
        if (given - said) & quotable and (other := (said - given) & quotable):
            return f"The flow's message quotes another part of the results, and lacks {_listed(other)}."
        # Where a job is mostly silent, any message is a warning.
        warns_alike = self._is_a_watch or _warns(message) == _warns(agents)
        if (
            not warns_alike
            or _sounds_alarm(ours, _ALARM) != _sounds_alarm(theirs, _ALARM)
            or _contradict(given, set(theirs))
        ):
            return "The flow's message tells of another outcome than the agent's."
        ours_in_stems, theirs_in_stems = _stems(ours), _stems(theirs)
        shared = len(ours_in_stems & theirs_in_stems)
        if not facts & given & varying and 4 * shared < max(1, min(len(ours_in_stems), len(theirs_in_stems))):
            return "The flow's message is about something else than the agent's."
        return ""

    def fault_of_prompt(self, run: RunTexts, written: str, prompt: str) -> str:
        """Why a model that is given this could not have written what the agent wrote. Empty if it could."""
        given, said, data = set(_terms(prompt)), set(_terms(written)), self._data[run]
        clock = {term for days in (-1, 0, 1) for term in _clock_terms(run.time + timedelta(days))}
        dated = {str(run.time.year), str(run.time.day)}
        facts = (said & data) - self._own_words - self._prompt - (clock if dated <= given else set())
        if lacking := {fact for fact in facts if not _holds(given, fact)}:
            return f"The model is not given {_listed(lacking)}, which the agent's message used."
        # A verdict or a sum quotes nothing, yet it rests on the results.
        if (varying := data - self._constant - self._prompt - clock) and varying.isdisjoint(given):
            return "The model is not given the results that the agent read."
        needs_date = _names_the_day(said - self._prompt - data, run.time) or self._prompt & ENGLISH_CALENDAR_WORDS
        has_weekday = prompt.casefold().count(weekday := _weekday(run.time)) > self._task.count(weekday)
        if needs_date and not (dated <= given or has_weekday):
            return "The model is not given the date, which the agent knew."
        if (task := _stems(self._prompt)) and task.isdisjoint(_stems(given)):
            return "The model is not told the job's task."
        return ""

    def _other_part_of_prompt(self, ours: list[str], theirs: list[str]) -> set[str]:
        """Where the prompt says "this on Mondays, else that", two messages that are much alike say different things."""
        asked = {term for term in self._prompt - SMALL_WORDS if len(term) >= _TELLING_LETTERS}
        only_ours, only_theirs = asked & set(ours) - set(theirs), asked & set(theirs) - set(ours)
        if set(ours) <= set(theirs):
            return only_theirs if len(only_theirs) > 1 else set()
        changes = SequenceMatcher(None, ours[:_ALIGNED], theirs[:_ALIGNED]).get_opcodes()
        if sum(change != "equal" for change, *_ in changes) == 1 and only_ours:
            return only_theirs
        return set()

    def _is_claim(self, term: str) -> bool:
        """A number, the name of a day or a month, or a word that some run's data gave."""
        is_from_data = term not in self._own_words and any(term in data for data in self._data.values())
        return _is_number(term) or term in ENGLISH_CALENDAR_WORDS or is_from_data

    def _changed_fact(self, run: RunTexts, ours: list[str], theirs: list[str]) -> str:
        """For messages that differ in their facts alone, where a value in the wrong place shows."""
        pairs = [(mine, other) for mine, other in zip(ours, theirs, strict=True) if mine != other]
        if all(self._is_claim(term) for pair in pairs for term in pair):
            for mine, other in pairs:
                if not (_holds({mine}, other) or _holds({other}, mine)):
                    return f"The flow's message has “{mine}” where the agent's has “{other}”."
        return ""


def _terms(text: str) -> list[str]:
    """Its words in lower case, and its numbers in one spelling."""
    found = _TERM.findall(_LIST_NUMBER.sub(" ", text).casefold())
    return [_plain_number(term) if _is_number(term) else term for term in found]


def _is_number(term: str) -> bool:
    return term[-1].isdecimal()


def _plain_number(number: str) -> str:
    whole, _, fraction = number.replace(",", "").partition(".")
    return f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".removesuffix(".")


def _holds(terms: set[str], fact: str) -> bool:
    """Whether the terms have the fact, or a number that rounds to it."""
    if fact in terms or not _is_number(fact):
        return fact in terms
    places = len(fact.partition(".")[2])
    return any(_plain_number(f"{float(term):.{places}f}") == fact for term in terms if "." in term)


def _without_seconds(text: str) -> str:
    """Seconds differ between the start of a run and the moment at which its agent looked at the clock."""
    return _TIME_OF_DAY.sub(lambda time: ":".join(time[0].split(":")[:2]), text)


def _weekday(time: datetime) -> str:
    return DAYS[time.isoweekday() % 7]


def _clock_terms(time: datetime) -> set[str]:
    month, weekday = MONTHS[time.month - 1], _weekday(time)
    numbers = (time.year, time.month, time.day, time.hour, time.hour % 12 or 12, time.minute)
    return {*map(str, numbers), str((time + timedelta(minutes=1)).minute), month, month[:3], weekday, weekday[:3]}


def _names_the_day(terms: set[str], time: datetime) -> bool:
    has_month = not terms.isdisjoint((str(time.year), MONTHS[time.month - 1]))
    return _weekday(time) in terms or (has_month and str(time.day) in terms)


def _warns(text: str) -> bool:
    terms = _terms(text)
    return bool(_WARNING_SIGN.search(text)) or _sounds_alarm(terms, _WARNING) or _sounds_alarm(terms, _ALARM)


def _sounds_alarm(terms: list[str], alarm: re.Pattern[str]) -> bool:
    """`No errors` is good news, and `not running` is bad."""
    for place, term in enumerate(terms):
        is_negated = any(word in _NEGATIONS for word in terms[max(0, place - 2) : place])
        is_none = terms[place + 1 : place + 2] in (["0"], ["none"])
        if alarm.fullmatch(term) and not is_negated and not is_none:
            return True
        if _GOOD.fullmatch(term) and "not" in terms[max(0, place - 1) : place]:
            return True
    return False


def _contradict(ours: set[str], theirs: set[str]) -> bool:
    only_ours, only_theirs = ours - theirs, theirs - ours
    return any(not only_ours.isdisjoint(pair) and not only_theirs.isdisjoint(pair) for pair in _OPPOSITES)


def _stems(terms: Iterable[str]) -> set[str]:
    return {term[:_STEM] for term in terms if term not in SMALL_WORDS}


def _listed(terms: set[str]) -> str:
    more = f" and {len(terms) - _NAMED:,} more" if len(terms) > _NAMED else ""
    return ", ".join(f"“{term}”" for term in sorted(terms)[:_NAMED]) + more
