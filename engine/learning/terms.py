"""Words and numbers in a text, and the few kinds of word that tell the learner something."""

import re
from collections.abc import Iterator
from functools import lru_cache

from engine.flow.step_dates import SHORT_MONTH, SHORT_WEEKDAY
from engine.home.crons.cron_expression import DAYS, MONTHS

NUMBER = r"\d+(?:\.\d+)?"
TROUBLE = (
    r"error|fail|fatal|warn|denied|cannot|unable|not found|no such|refused|timed out|critical|conflict|rejected"
    r"|corrupt|skipp|\bdown\b|ok\W+false|success\W+false"
)
"""What a program prints when something is wrong, though it ends well."""
_TERM = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|[\u3040-\u9fff]|[^\W\d_][^\W_]*")
SMALL_WORDS = frozenset(
    """a an the and or but of to in on at by for from with as is are was were be been it its this that these those you
    your i we our me my has have had do does did will would can there here now so then than also just s t""".split()  # noqa: SIM905
)
ENGLISH_CALENDAR_WORDS = frozenset({*DAYS, *MONTHS} - {"may"})
CALENDAR_WORDS = ENGLISH_CALENDAR_WORDS.union(
    """jan feb apr jun jul aug sep oct nov dec montag dienstag mittwoch donnerstag freitag samstag sonntag
    lunes martes miércoles jueves viernes sábado domingo lundi mardi mercredi jeudi vendredi samedi dimanche
    feira senin selasa rabu kamis jumat sabtu minggu 星 周 曜""".split()  # noqa: SIM905
)
DATE = re.compile(r"(?<!\d)(?:20\d\d[-/_.]?[01]\d[-/_.]?[0-3]\d|\d\d?[./-]\d\d?[./-]20\d\d|1[6-9]\d{8}(?!\d))")
MOMENT = (
    r"\d{4}-\d\d-\d\d(?:[T _]\d\d[:-]\d\d(?:[:-]\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    rf"|(?:[A-Z][a-z]{{2}},? )?(?:{SHORT_MONTH} +\d\d?|\d\d? {SHORT_MONTH})\b|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
)
_DAY = re.compile(
    r"\b(?:\d{4}[-/]\d\d[-/]\d\d|\d\d[-/]\d\d\b|\d\d?/\d\d?/\d+|\d\d?\.\d\d?\.(?:\d{4}|(?!\d))"
    rf"|{SHORT_WEEKDAY}\b)"
)
_ALARM = re.compile(
    r"(?i)(?<!\bno )(?<!\b0 )(?<!without )\b(?:fail\w*|errors?|warn\w*|alert|critical|urgent|down|offline|unreachable"
    r"|unhealthy|missing|broken|expired|overdue|unable|problems?)\b(?!:? (?:0|none)\b)|⚠|🚨|❌"
)
_GRADED = re.compile(
    r"(?i)\b(?:high\w*|low(?:er)?|rose|fell|ris\w+|fall\w*|increas\w+|decreas\w+|dropp\w+|above|below|better|worse"
    r"|warm|cold|hot|good(?! (?:morning|evening|night|afternoon))|bad|plenty|almost|nearly"
    r"|unchanged|up(?= (?:by|from|\0%)))\b"
)
_FINE = re.compile(r"(?i)\b(?:ok(?:ay)?|fine|healthy|normal|nothing|none|no|all (?:\w+ )?(?:up|clear|good|well))\b")


@lru_cache(maxsize=2048)
def terms_in(text: str) -> frozenset[str]:
    """Its words in lower case, and its numbers without thousands marks."""
    return frozenset(term.replace(",", "") for term in _TERM.findall(text.casefold()))


def is_number(term: str) -> bool:
    return term[0].isdecimal()


def words_in(text: str) -> set[str]:
    """Those that mean something by themselves."""
    return {term for term in terms_in(text) if not is_number(term) and term not in SMALL_WORDS}


def labels_in(text: str) -> set[str]:
    """The words that name a value, as keys do in JSON."""
    return words_in(" ".join(re.findall(r'(?<![\w-])[\w-]++(?=\\?"? ?[:=])', text)))


def stems_in(text: str) -> set[str]:
    """Rough enough that `file` meets `files`, and `usage` meets `used`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return {re.sub(r"(?<=\w\w)(?:age|ing|ed|es|e|s)$", "", word)[:5] for word in words_in(spaced)}


def days_named_in(text: str) -> set[str]:
    """Its dates, with or without a year, and its names of days and months."""
    return {*_DAY.findall(text), *(terms_in(text) & CALENDAR_WORDS)}


def sounds_alarm(text: str) -> bool:
    return bool(_ALARM.search(text))


def grades_in(text: str) -> set[str]:
    """The words with which it rates or compares something."""
    return {word.lower() for word in _GRADED.findall(text)}


def gives_verdict(text: str) -> bool:
    return bool(_ALARM.search(text) or _GRADED.search(text) or _FINE.search(text))


def places_of(value: str, text: str) -> Iterator[int]:
    """Where the value stands whole, and not as a part of a word or a number."""
    start = text.find(value) if value else -1
    while start >= 0:
        end = start + len(value)
        before, after = text[max(start - 2, 0) : start], text[end : end + 2]
        is_escape = before in ("\\n", "\\t")
        if (is_escape or not _runs_on(value[0], before[::-1], True)) and not _runs_on(value[-1], after, False):
            yield start
        start = text.find(value, start + 1)


def stands_in(value: str, text: str) -> bool:
    return next(places_of(value, text), None) is not None


def _runs_on(edge: str, beyond: str, is_start: bool) -> bool:
    """`beyond` leads away from the value. A unit may follow a number."""
    if not beyond or not edge.isalnum() or beyond[0] >= "\u3040":
        return False
    if edge.isdigit():
        is_fraction = beyond[0] in ".," and beyond[1:].isdigit()
        return (
            beyond[0].isdigit()
            or (is_fraction and beyond[0] == ".")
            or (is_start and beyond[0].isalpha() and beyond[0] not in "vT")
        )
    return beyond[0].isalnum()
