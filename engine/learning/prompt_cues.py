"""What a job's prompt says that its history may not show: a condition, a limit, or a wish for fresh words.

A cue only makes the learner more careful, or chooses among readings that all fit the history.
"""

import re
from collections.abc import Collection

from msgspec import Struct

from engine.learning.terms import NUMBER, stems_in, terms_in

_CONDITION = re.compile(
    r"(?i)(?<!--)(?<!--older-)\b(?:if|unless|whether|compared?|up or down|higher or lower|otherwise|else|in case"
    r"|should (?:it|the|any|there)"
    r"|when(?:ever)?(?! (?:you(?:'re| are) |it is )?(?:done|finished))"
    r"|only (?:the|those|ones|for|on)|except|exceeds?|(?:above|below|over|under|than) \W?\d|silent|alert|warn|flag"
    r"|that (?:are|is|have|has|need)|overdue|older|stale|expir\w+"
    r"|wenn|falls|si|sinon|se|caso|если|jika|kalau)\b|如果|否则|若|場合|[<>≥≤] ?\d"
)
_ACTION = re.compile(
    r"(?i)\b(?:restart|start|stop|kill|delete|remove|clean|prune|fix|repair|create|file an?|open an?"
    r"|commit|push|run|retry|publish|deploy|send (?:it )?to|reboot|archive"
    r"|move|copy|write|append|save|install|upgrade|update|renew|rotate|post|email|investigate|look|read|fetch)\b"
)
_FRESH_WORDS = re.compile(
    r"(?i)\b(?:summar\w+|digest|analy[sz]\w+|assess\w*|comment|suggest\w*|recommend\w*|advi[cs]e|explain|translate"
    r"|highlights?|insights?|interesting|important|poem|haiku|joke|story|quote|fact|tip|idea|riddle|trivia|recipe"
    r"|random|teach|motivat\w+|inspir\w+|affirmation"
    r"|different|unique|creative|invent|pick|choose|(?:word|question|phrase) of the day)s?\b"
)
_AGE = re.compile(
    r"(?i)\b(?:older|old|stale|ago|expir\w+|overdue|due|recent\w*|within|since|(?:last|past|next) \d+"
    r"|(?:is|are|from|for|dated|not|no)(?: \w+)? (?:today|tomorrow|yesterday))\b"
)
_CHANGE = re.compile(
    r"(?i)\b(?:chang\w+|mov(?:es|ed)|differs?|(?:by|of) more than|than (?:last|before|yesterday)|average)\b"
)
_LIMIT = re.compile(
    r"(?i)(?:\b(?:above|below|over|under|than|exceeds?|reach(?:es)?|hits?|least|most|past|beyond|threshold|limit)\b"
    rf"(?: is| of|:)?|[<>≥≤]=?) *[$€£]?(-?\d{{1,3}}(?:,\d{{3}})+|-?{NUMBER}) ?(%|[a-z]+)?"
    rf"|({NUMBER}) ?(%|[a-z]+)? (?:\w+ )?or (?:more|less|higher|lower|above|below|fewer)"
)
_SCALED_UNIT = re.compile(r"[kmgt]i?b?|bytes?|ms|s|sec\w*|min\w*|h|hours?|days?|weeks?")
_ABOUT_FAILURE = re.compile(r"(?i)fail|error|wrong|problem|succe|works?\b|worked|went|goes|otherwise|else")
_LEFT_OPEN = re.compile(r"(?i)\b(?:do (?:whatever|what (?:it|they) \w+|anything that)|as you see fit|decide what to)")
_DAY_OF_MONTH = re.compile(
    r"(?i)\b(?:\d\d?(?:st|nd|rd|th)|(?:first|last|end|start|beginning)(?: \w+)? of (?:the|each|every|a) \w+|every other"
    r"|odd|even (?:day|week)s?|holidays?|birthdays?|january|february|march|april|june|july|august|\w+(?:em|to)ber)\b"
)
_WHOLE_DATE = re.compile(r"\b(?:until|since|till) [\w ,]+\d{4}")
_SINGLES_OUT = re.compile(r"(?i)^\W*(?:on|in|at)\b|\b(?:also|only|except|instead|additionally|too|skip|but)\b")
_MEASURES_CHANGE = re.compile(
    r"(?i)\b(?:(?:by|of) (?:more than|over|at least)|average|(?:mov|chang|drop|ris|fall)\w* (?:\w+ )?\d)"
)
_WEEKDAY = re.compile(r"(?i)\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\bweekend")


class PromptLimit(Struct, frozen=True):
    """A number that the prompt compares something with."""

    value: float
    unit: str
    """`%`, a unit of size or time, or empty."""


class PromptCues:
    def __init__(self, prompt: str, skills: str = "") -> None:
        self.text = text = f"{prompt}\n{skills}"
        self._prompt = prompt
        self.terms, self.stems = terms_in(text), stems_in(text)
        all_sentences = re.split(r"(?<=[.!?;])\s+|\n+", text)
        sentences = [each for each in all_sentences if _CONDITION.search(each)]
        special = [each for each in all_sentences if each in sentences or _SINGLES_OUT.search(each)]
        self.unreadable = ""
        """What it says in another language. That may hold any condition."""
        self.leaves_it_open = not skills and bool(_LEFT_OPEN.search(prompt))
        """What is to be done is the agent's choice, or stands in something that it reads."""
        self.has_condition = bool(sentences)
        self.acts_on_condition = any(map(_calls_for_action, sentences))
        """Some condition calls for more than a message."""
        self.limits = list(dict.fromkeys(_limit(found) for each in sentences for found in _LIMIT.findall(each)))
        self.minds_only_failure = not self.limits and all(map(_ABOUT_FAILURE.search, sentences))
        self.minds_age = any(map(_AGE.search, sentences))
        self.minds_today = self.says(r"today|of the day|tonight|tomorrow|this (?:week|month)|due|upcoming|birthdays?")
        self.seeks_extreme = self.says(
            r"(?:cheap|bigg|larg|high|low|small|dear|long|short|fast|slow)est|(?<!at )(?:most|least)|best|worst"
        )
        self.minds_change = any(map(_CHANGE.search, sentences))
        self.measures_change = any(map(_MEASURES_CHANGE.search, sentences))
        self.wants_fresh_words = bool(_FRESH_WORDS.search(prompt))
        days = {day.lower() for day in _WEEKDAY.findall(text)}
        self.minds_the_day = len(days) > 1 or any(map(_WEEKDAY.search, special))
        """Something depends on the day of the week."""
        self.minds_the_date = any(_DAY_OF_MONTH.search(_WHOLE_DATE.sub("", each)) for each in special)
        self.special_days = _days_singled_out(" ".join(special))
        """As `%A` or `%d` spells them. Empty if the prompt's rule is not that simple."""
        self.acts_by_calendar = any(
            _ACTION.search(each) and (_WEEKDAY.search(each) or _DAY_OF_MONTH.search(each)) for each in special
        )

    def heed_unmade_commands(self, made: Collection[str]) -> None:
        """A command in the prompt that no run made is for some other case. `made` has the terms of all calls."""
        for command in re.findall(r"`([^`\n]+ [^`\n]+)`", self._prompt):
            words = re.findall(r"(?<!\S)-*([a-z][a-z-]*)(?!\S)", command)
            if made and not terms_in(" ".join(words)) <= set(made):
                self.has_condition = self.acts_on_condition = True

    def heed_unreadable(self, text: str) -> None:
        """Where Clew can't read the prompt, it takes any result and any day to call for something else."""
        if text:
            self.unreadable, self.minds_only_failure = text, False
            self.has_condition = self.acts_on_condition = True

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"(?i)\b(?:{pattern})\b", self.text))


def _days_singled_out(text: str) -> set[str]:
    weekdays = {day.capitalize() for day in _WEEKDAY.findall(text)}
    dates = _DAY_OF_MONTH.findall(text)
    if "Weekend" in weekdays or (weekdays and dates) or not all(date[0].isdigit() for date in dates):
        return set()
    return weekdays | {date[:-2].zfill(2) for date in dates}


def _calls_for_action(sentence: str) -> bool:
    """What comes before the condition counts only in `Restart it if …`, and not in `Run df, and tell me if …`."""
    condition = _CONDITION.search(sentence)
    assert condition
    last_clause = re.split(r",|\band\b|\bthen\b", sentence[: condition.start()])[-1].strip()
    return bool(_ACTION.match(last_clause)) or any(
        _ACTION.match(clause.strip())
        for clause in re.split(r"[,:]|\b(?:and|then|otherwise|else)\b", sentence[condition.start() :])
    )


def _limit(found: tuple[str, ...]) -> PromptLimit:
    number, unit = found[0] or found[2], (found[1] or found[3]).lower()
    unit = "%" if unit in ("%", "percent", "pct") else unit if _SCALED_UNIT.fullmatch(unit) else ""
    return PromptLimit(float(number.replace(",", "")), unit)
